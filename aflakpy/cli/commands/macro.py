"""`aflakpy macro`"""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import click

from aflakpy.cli.columns import echo_columns, echo_sections, echo_warnings
from aflakpy.disk.atomic import write_bytes
from aflakpy.disk.settings import Settings
from aflakpy.formats.document import MACRO_SUFFIX
from aflakpy.graph.differences import differences
from aflakpy.graph.interface import output_port, parameter_ports
from aflakpy.graph.model import Graph
from aflakpy.library import checkouts, macro_library, publishing, requirements, sharing, updates
from aflakpy.library.macro_library import Choice, ConflictError, Entry
from aflakpy.packs.registry import installed
from aflakpy.run.export.folder import refuse_existing
from aflakpy.run.opening import locate_graph, open_graph
from aflakpy.runtime.errors import AflakError, UsageError

_LIST_SECONDS = 15  # a listing does not wait long for a repository

_within = click.option("--in", "graph", metavar="GRAPH", help="Take the macro from this graph.")
_collections = click.option(
    "--from",
    "locations",
    multiple=True,
    metavar="COLLECTION",
    help="Look here, not in those subscribed to.",
)
_on_conflict = click.option(
    "--on-conflict",
    "choice",
    type=click.Choice(get_args(Choice)),
    help="If yours has the same UUID but differs: keep yours, update it, or keep both.",
)


@click.group("macro")
def command() -> None:
    """Keep, compare and share macros.

    A MACRO is a file, or a name or UUID in the library. A COLLECTION is a folder or a git
    repository.
    """


@command.command("list")
@click.option("--offline", is_flag=True, help="Do not look at the collections.")
def list_macros(offline: bool) -> None:
    """List the library, and mark what a collection that you subscribe to has newer."""
    own = macro_library.entries()
    found = sharing.catalogue([] if offline else Settings.load().collections, _LIST_SECONDS)
    compared = updates.comparisons(own, found.entries)
    _echo_entries(own, {uuid: comparison.mark for uuid, comparison in compared.items()})
    echo_warnings(found.warnings)
    if any(comparison.is_newer for comparison in compared.values()):
        click.echo('"aflakpy macro diff NAME" shows a change; "aflakpy macro update" takes them.')


@command.command()
@click.argument("macro")
@_within
def show(macro: str, graph: str | None) -> None:
    """Describe a macro, its ports and the packs that it needs."""
    found = _resolved(macro, graph)
    about, outputs = found.about, (output_port(found, id, installed()) for id in found.outputs)
    echo_columns(
        [(key.capitalize(), getattr(about, key)) for key in ("name", "version", "author", "uuid")]
    )
    echo_columns([(line,) for line in about.description.splitlines()])
    sections = {
        "Inputs": [
            (port.name, str(port.type), port.help)
            for port in parameter_ports(found, installed()).values()
        ],
        "Outputs": [(port.name, str(port.type), port.help) for port in outputs],
        "Macros inside": [
            (m.about.name, m.about.version, m.about.author) for m in found.macros.values()
        ],
        "Packs": [
            (each.pack, requirements.origin_of(each), ", ".join(each.uses))
            for each in requirements.requirements(found, installed())
        ],
    }
    echo_sections(sections)
    echo_warnings(requirements.shortfalls(found, installed()))


@command.command()
@click.argument("macro")
@_within
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The file to write.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def export(macro: str, graph: str | None, output: Path | None, overwrite: bool) -> None:
    """Write a macro, with all those inside it, to one file."""
    found = _resolved(macro, graph)
    output = output or Path(macro_library.slug(found.about.name) + MACRO_SUFFIX)
    if not overwrite:
        refuse_existing([output])
    write_bytes(output, macro_library.exported(found, installed()))
    click.echo(f"Wrote {click.format_filename(output)}")
    _echo_shared_packs(found)


@command.command("import")
@click.argument("macro")
@_within
@_on_conflict
def import_macro(macro: str, graph: str | None, choice: Choice | None) -> None:
    """Add a macro to your library."""
    found = requirements.recorded(_resolved(macro, graph), installed())
    _add(partial(macro_library.add, found), choice)


@command.command()
@click.argument("macro")
@click.argument("other", required=False)
@_within
@_collections
def diff(macro: str, other: str | None, graph: str | None, locations: tuple[str, ...]) -> None:
    """Show what changes from MACRO to OTHER, or to the collection's copy.

    For a file or a graph's macro that the library has too, it shows what changes from the
    library's copy, unless you give --from.
    """
    first = _resolved(macro, graph)
    own = macro_library.with_uuid(first.about.uuid, macro_library.entries())
    if other:
        lines = differences(first, _resolved(other, None))
    elif own and not locations and (graph or _is_another_file(macro, own)):
        lines = differences(own.macro, first)
    else:
        places = locations or sharing.sources_of(first, Settings.load().collections)
        offered = macro_library.with_uuid(first.about.uuid, _offered(locations, _required(places)))
        if offered is None:
            raise AflakError(f'No collection has "{first.about.name}" ({first.about.uuid}).')
        echo_columns([(f"From yours to the copy in {offered.source}:",)])
        lines = differences(first, offered.macro)
    echo_columns([(line,) for line in lines or ["No differences."]])


@command.command()
@click.argument("macro")
@click.argument("collection")
@_within
@click.option("--version", help="Give it this version.")
@click.option("--update", is_flag=True, help="Replace an earlier version that you have not had.")
def publish(
    macro: str, collection: str, graph: str | None, version: str | None, update: bool
) -> None:
    """Put a macro in a collection. Changed content needs a later version."""
    found = _resolved(macro, graph)
    try:
        done = publishing.publish(found, collection, installed(), update=update, version=version)
    except publishing.VersionError as error:
        example = shlex.quote(error.free_version)
        advice = f"Publish it under a later version, such as --version {example}."
        raise AflakError(f"{error}\n{advice}") from None
    except ConflictError as conflict:
        raise AflakError(f"{conflict}\nPass --update to replace it.") from None
    echo_columns([(done,)])
    _echo_shared_packs(found)


@command.command()
@click.argument("words", nargs=-1)
@_collections
def search(words: tuple[str, ...], locations: tuple[str, ...]) -> None:
    """Find macros in the library and the collections by name, description, author or node."""
    shared = _offered(locations, Settings.load().collections)
    _echo_entries(
        sharing.search(words, shared if locations else [*macro_library.entries(), *shared])
    )


@command.command()
@click.argument("name")
@_collections
@_on_conflict
def install(name: str, locations: tuple[str, ...], choice: Choice | None) -> None:
    """Add a macro from a collection to your library."""
    offered = _offered(locations, _required(locations or Settings.load().collections))
    _add(partial(updates.install, _named(name, offered)), choice)


@command.command()
@click.argument("names", nargs=-1)
@_collections
@_on_conflict
def update(names: tuple[str, ...], locations: tuple[str, ...], choice: Choice | None) -> None:
    """Take the newer versions of these macros, or of all, from the collections.

    A macro that you have edited is left alone, unless you choose otherwise.
    """
    library, places = macro_library.entries(), locations or Settings.load().collections
    own = [_named(name, library) for name in names] or library
    if names and not locations:
        places = [place for entry in own for place in sharing.sources_of(entry.macro, places)]
    found = sharing.catalogue(dict.fromkeys(_required(places)))
    compared = updates.comparisons(own, found.entries)
    absent = [entry.macro.about for entry in own if entry.macro.about.uuid not in compared]
    if names:
        echo_warnings(found.warnings)
        failures = [f'No collection has "{about.name}".' for about in absent]
    else:
        echo_warnings(found.unreadable)
        failures = list(found.unreachable)
    is_any_newer = any(comparison.is_newer for comparison in compared.values())
    for comparison in compared.values():
        try:
            _update(comparison, choice)
        except AflakError as error:  # the others are still taken
            failures.append(str(error))
    if failures:
        raise AflakError("\n".join(failures))
    if not is_any_newer:
        click.echo("No collection has anything newer.")


@command.command()
@click.argument("collection", required=False)
@click.option("--remove", is_flag=True, help="Unsubscribe from it.")
def subscribe(collection: str | None, remove: bool) -> None:
    """Remember a collection for search, install and update, and list those remembered."""
    settings = Settings.load()
    if collection:
        location = checkouts.normalised(collection)
        sharing.whole_catalogue([] if remove else [location])
        others = [each for each in settings.collections if checkouts.normalised(each) != location]
        settings.collections = others if remove else [*others, location]
        settings.save()
    echo_columns([(location,) for location in settings.collections])


def _resolved(macro: str, graph: str | None) -> Graph:
    if graph is None and not Path(macro).is_file():
        return _named(macro, macro_library.entries()).macro
    path = locate_graph(graph or macro)
    opened, notes = open_graph(path, installed())
    echo_warnings(notes)
    if graph is None:
        return macro_library.as_macro(opened, path.stem)
    inside = [Entry(each, Path(), f"revision {each.revision}") for each in opened.macros.values()]
    return _named(macro, inside).macro


def _named(name: str, among: list[Entry]) -> Entry:
    return macro_library.only_one(name, macro_library.matching(name, among), among)


def _is_another_file(macro: str, own: Entry) -> bool:
    return Path(macro).is_file() and not own.path.samefile(macro)


def _required(places: Sequence[str]) -> Sequence[str]:
    if not places:
        raise UsageError('Name a collection with --from, or run "aflakpy macro subscribe" first.')
    return places


def _offered(named: Sequence[str], usual: Sequence[str]) -> list[Entry]:
    """A collection that is named must be there. Of the usual ones, any that is will do."""
    found = sharing.whole_catalogue(named) if named else sharing.catalogue(usual)
    echo_warnings(found.warnings)
    return found.entries


def _add(add: Callable[[Choice | None], tuple[Graph, str]], choice: Choice | None) -> None:
    try:
        kept, done = add(choice)
    except ConflictError as conflict:
        if not sys.stdin.isatty():
            raise AflakError(
                f"{conflict}\nChoose with --on-conflict keep, update or both."
            ) from None
        echo_columns([(line,) for line in str(conflict).splitlines()])
        _add(add, click.prompt("Choose", "keep", type=click.Choice(get_args(Choice))))
    else:
        echo_columns([(done,)])
        echo_columns([(requirements.summary(kept, installed()),)])
        echo_warnings(requirements.shortfalls(kept, installed()))


def _update(comparison: updates.Comparison, choice: Choice | None) -> None:
    install = partial(updates.install, comparison.offered)
    if comparison.is_newer:
        _add(install, choice if comparison.may_be_edited else None)
    elif comparison.is_same:
        install()  # which only notes that yours is unedited
    else:
        echo_columns([(f'Left alone: "{comparison.own.macro.about.name}" ({comparison.mark}).',)])


def _echo_shared_packs(macro: Graph) -> None:
    echo_columns([(requirements.summary(macro, installed()),)])
    echo_warnings(requirements.sharing_warnings(macro, installed()))


def _echo_entries(entries: list[Entry], marks: Mapping[str, str] = {}) -> None:
    rows = []
    for macro, _, source in entries:
        about = macro.about
        mark = f"[{marks[about.uuid]}] " if marks.get(about.uuid) else ""
        credit = about.version, about.uuid[:8], about.author, source
        rows.append((about.name, *credit, mark + about.summary))
    echo_columns(rows)
