"""`aflakpy provenance`"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from aflakpy.cli.columns import echo_sections, echo_warnings
from aflakpy.formats.records import read_record
from aflakpy.provenance.lineage import Lineage
from aflakpy.run.reproduce import lineage_in
from aflakpy.runtime.errors import AflakError, describe

_SEARCHES = {
    "node": "A node's id.",
    "macro": "A macro's name or UUID.",
    "input": "An input file's name or SHA-256.",
    "author": "Anyone who is credited.",
    "instrument": "The instrument or telescope of an input.",
}


@click.group("provenance")
def command() -> None:
    """Read the records that results carry."""


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the record itself, as PROV-JSON.")
def show(file: Path, as_json: bool) -> None:
    """Show a result's lineage, the people to credit, and the versions used."""
    lineage = lineage_in(file)
    if as_json:
        click.echo(json.dumps(read_record(file), indent=2))
        return
    sections: dict[str, list[Any]] = {
        "Lineage": [(line,) for line in lineage.tree()],
        "Credit": [(name, "; ".join(parts)) for name, parts in lineage.people.items()],
        "Macros": lineage.macros(),
        "Software": list(lineage.libraries.items()),
    }
    echo_sections(sections)


def _criteria(function: Callable[..., None]) -> Callable[..., None]:
    for name, help in reversed(_SEARCHES.items()):
        function = click.option(f"--{name}", multiple=True, metavar="TEXT", help=help)(function)
    return function


@command.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@_criteria
def search(folder: Path, **criteria: tuple[str, ...]) -> None:
    """List the results under FOLDER whose lineage holds all the texts given, in any case."""
    for path in sorted(folder.rglob("*")):
        if not path.is_file():
            continue
        try:
            record = read_record(path)
            lineage = Lineage(record) if record else None
        except (AflakError, OSError) as error:
            echo_warnings([f"{path} is passed over. {describe(error)}"])
            continue
        wanted = ((kind, text.casefold()) for kind, texts in criteria.items() for text in texts)
        if lineage and all(
            any(text in term.casefold() for term in lineage.terms(kind)) for kind, text in wanted
        ):
            click.echo(click.format_filename(path))
