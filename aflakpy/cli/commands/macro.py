"""`aflakpy macro`"""

import sys
from pathlib import Path
from typing import get_args

import click

from aflakpy.cli.columns import echo_columns, echo_sections, echo_warnings
from aflakpy.formats.atomic import write_bytes
from aflakpy.formats.document import MACRO_SUFFIX
from aflakpy.graph.differences import differences
from aflakpy.graph.interface import output_port, parameter_ports
from aflakpy.graph.model import Graph
from aflakpy.library import macro_library, sharing
from aflakpy.library.macro_library import Choice, ConflictError, Entry
from aflakpy.packs.registry import installed
from aflakpy.run.export.folder import refuse_existing
from aflakpy.run.opening import locate_graph, open_graph
from aflakpy.runtime.errors import AflakError, UsageError
from aflakpy.user.settings import Settings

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
def list_macros() -> None:
    """List the library: the macros that are built in, and your own."""
    _echo_entries(macro_library.entries())


@command.command()
@click.argument("macro")
@_within
def show(macro: str, graph: str | None) -> None:
    """Describe a macro and its ports."""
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
    }
    echo_sections(sections)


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
    write_bytes(output, macro_library.exported(found))
    click.echo(f"Wrote {click.format_filename(output)}")


@command.command("import")
@click.argument("macro")
@_within
@_on_conflict
def import_macro(macro: str, graph: str | None, choice: Choice | None) -> None:
    """Add a macro to your library."""
    _add(_resolved(macro, graph), choice)


@command.command()
@click.argument("macro")
@click.argument("other", required=False)
@_within
def diff(macro: str, other: str | None, graph: str | None) -> None:
    """Show what changes from MACRO to OTHER, or from the library's copy to MACRO."""
    first = _resolved(macro, graph)
    if other:
        lines = differences(first, _resolved(other, None))
    elif own := macro_library.with_uuid(first.about.uuid, macro_library.entries()):
        lines = differences(own.macro, first)
    else:
        raise AflakError(f'The library has no macro with the UUID of "{first.about.name}".')
    echo_columns([(line,) for line in lines or ["No differences."]])


@command.command()
@click.argument("macro")
@click.argument("collection")
@_within
@click.option("--update", is_flag=True, help="Replace the collection's copy if it differs.")
def publish(macro: str, collection: str, graph: str | None, update: bool) -> None:
    """Put a macro in a collection."""
    try:
        echo_columns([(sharing.publish(_resolved(macro, graph), collection, update=update),)])
    except ConflictError as conflict:
        raise AflakError(f"{conflict}\nPass --update to replace it.") from None


@command.command()
@click.argument("words", nargs=-1)
@_collections
def search(words: tuple[str, ...], locations: tuple[str, ...]) -> None:
    """Find macros in the library and the collections by name, description, author or node."""
    shared = sharing.offered(locations or Settings.load().collections)
    _echo_entries(
        sharing.search(words, shared if locations else [*macro_library.entries(), *shared])
    )


@command.command()
@click.argument("name")
@_collections
@_on_conflict
def install(name: str, locations: tuple[str, ...], choice: Choice | None) -> None:
    """Add a macro from a collection to your library."""
    places = locations or Settings.load().collections
    if not places:
        raise UsageError('Name a collection with --from, or run "aflakpy macro subscribe" first.')
    offered = sharing.offered(places)
    _add(macro_library.only_one(name, macro_library.matching(name, offered), offered).macro, choice)


@command.command()
@click.argument("collection", required=False)
@click.option("--remove", is_flag=True, help="Unsubscribe from it.")
def subscribe(collection: str | None, remove: bool) -> None:
    """Remember a collection for search and install, and list those remembered."""
    settings = Settings.load()
    if collection:
        location = sharing.normalised(collection)
        sharing.offered([] if remove else [location])
        others = [other for other in settings.collections if other != location]
        settings.collections = others if remove else [*others, location]
        settings.save()
    echo_columns([(location,) for location in settings.collections])


def _resolved(macro: str, graph: str | None) -> Graph:
    if graph is None and not Path(macro).is_file():
        known = macro_library.entries()
        return macro_library.only_one(macro, macro_library.matching(macro, known), known).macro
    path = locate_graph(graph or macro)
    opened, notes = open_graph(path, installed())
    echo_warnings(notes)
    if graph is None:
        return macro_library.as_macro(opened, path.stem)
    inside = [Entry(each, Path(), f"revision {each.revision}") for each in opened.macros.values()]
    return macro_library.only_one(macro, macro_library.matching(macro, inside), inside).macro


def _add(macro: Graph, choice: Choice | None) -> None:
    try:
        echo_columns([(macro_library.add(macro, choice)[1],)])
    except ConflictError as conflict:
        if not sys.stdin.isatty():
            raise AflakError(
                f"{conflict}\nChoose with --on-conflict keep, update or both."
            ) from None
        echo_columns([(line,) for line in str(conflict).splitlines()])
        _add(macro, click.prompt("Choose", "keep", type=click.Choice(get_args(Choice))))


def _echo_entries(entries: list[Entry]) -> None:
    abouts = ((entry.macro.about, entry.source) for entry in entries)
    echo_columns(
        [(a.name, a.version, a.uuid[:8], a.author, source, a.summary) for a, source in abouts]
    )
