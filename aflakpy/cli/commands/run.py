"""`aflakpy run`"""

from pathlib import Path

import click

from aflakpy.cli.columns import echo_warnings
from aflakpy.cli.options import (
    also_option,
    fetch_option,
    fits_option,
    folder_option,
    memory_option,
    only_option,
    png_option,
    set_option,
)
from aflakpy.cli.progress import node_progress
from aflakpy.run.analysis import load
from aflakpy.run.export.folder import export, refuse_foreseen
from aflakpy.run.parameters import output_ids, refuse_unset, with_input
from aflakpy.runtime.errors import AflakError


@click.command("run")
@click.argument("graph")
@set_option
@fits_option
@folder_option
@only_option
@png_option
@also_option
@memory_option
@fetch_option
@click.option("--overwrite", is_flag=True, help="Replace results that exist.")
def command(
    graph: str,
    parameters: dict[str, str],
    fits: str | None,
    folder: Path,
    only: tuple[str, ...],
    png: bool,
    also: tuple[str, ...],
    budget: int | None,
    overwrite: bool,
) -> None:
    """Compute a graph's outputs and write them to files.

    GRAPH is a graph file, a macro file, a file of the original aflak, or the name of a sample or of
    a macro in the library.
    """
    analysis = load(graph, budget=budget)
    if fits:
        analysis.graph = with_input(analysis.graph, fits, analysis.registry)
    ids = output_ids(analysis.graph, only)
    if not ids:
        raise AflakError(f"{graph} has no output node, so there is nothing to compute.")
    configured = analysis.configured(parameters)
    refuse_unset(configured, (), ids.values(), analysis.registry)
    if not overwrite:
        refuse_foreseen(configured, ids.values(), folder, analysis.registry)
    with node_progress() as watcher:
        results = analysis.compute(only, parameters, watcher)
    written, removed = export(results, folder, png=png, also=also, overwrite=overwrite)
    echo_warnings(dict.fromkeys([*results.warnings, *results.context.warnings]))
    for path in written:
        click.echo(f"Wrote {click.format_filename(path)}")
    for path in removed:
        click.echo(f"Removed {click.format_filename(path)}, which an earlier run wrote")
