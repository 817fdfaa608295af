"""`aflakpy reproduce`"""

from pathlib import Path

import click

from aflakpy.cli.columns import echo_columns
from aflakpy.cli.options import fetch_option, set_option
from aflakpy.cli.progress import node_progress
from aflakpy.packs.registry import installed
from aflakpy.run.reproduce import reproduce
from aflakpy.runtime.errors import AflakError


@click.command("reproduce")
@click.argument("result", type=click.Path(path_type=Path))
@set_option
@fetch_option
def command(result: Path, parameters: dict[str, str]) -> None:
    """Run the graph that a result carries, and compare.

    Inputs are sought by name and SHA-256: here, beside the result, and where they were last seen.
    """
    with node_progress() as watcher:
        verdict = reproduce(result, parameters, installed(), watcher)
    if verdict.differences:
        raise AflakError("\n  ".join([f"{result} was not reproduced.", *verdict.lines]))
    echo_columns([(line,) for line in (f"{result} is reproduced: the data agree.", *verdict.lines)])
