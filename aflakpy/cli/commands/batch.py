"""`aflakpy batch`"""

import sys
from collections import Counter
from pathlib import Path

import click

from aflakpy.cli.columns import echo_warnings
from aflakpy.cli.options import (
    also_option,
    assignments,
    fetch_option,
    folder_option,
    memory_option,
    only_option,
    png_option,
    set_option,
)
from aflakpy.run.analysis import load
from aflakpy.run.batch.jobs import Choices, Job
from aflakpy.run.batch.running import run_batch
from aflakpy.run.batch.summary import SUMMARY
from aflakpy.run.batch.worker import Report
from aflakpy.run.opening import locate_graph
from aflakpy.runtime.errors import AflakError, printable

_MOST_WARNINGS = 10


@click.command("batch")
@click.argument("graph")
@click.option(
    "--each",
    multiple=True,
    metavar="NAME=GLOB",
    callback=assignments,
    help="Run on each file that matches, or that is in a folder.",
)
@click.option(
    "--sweep",
    multiple=True,
    metavar="NAME=A,B,C",
    callback=assignments,
    help="Run with each value.",
)
@click.option(
    "--table",
    type=click.Path(path_type=Path),
    help="Run for each row of a CSV whose headings are parameters.",
)
@set_option
@folder_option
@only_option
@click.option(
    "--gather",
    multiple=True,
    metavar="OUTPUT",
    help="Also put this table of every run into one, summary-OUTPUT.ecsv.",
)
@png_option
@also_option
@click.option(
    "-j",
    "--jobs",
    "workers",
    type=click.IntRange(1),
    help="How many local workers; by default one for each core.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Use the workers of a Dask scheduler.")
@memory_option
@fetch_option
@click.option("--overwrite", is_flag=True, help="Replace another graph's runs and summary too.")
def command(
    graph: str,
    each: dict[str, str],
    sweep: dict[str, str],
    table: Path | None,
    parameters: dict[str, str],
    folder: Path,
    only: tuple[str, ...],
    gather: tuple[str, ...],
    png: bool,
    also: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
    budget: int | None,
    overwrite: bool,
) -> None:
    """Run a graph for every combination of files, rows and values, each into its own folder.

    Run it again to do only what is missing or out of date.
    """
    analysis = load(graph, budget=budget)
    choices = Choices(analysis.graph, analysis.registry, folder)
    for name, pattern in each.items():
        choices.add_files(name, pattern)
    if table:
        choices.add_table(table)
    for name, values in sweep.items():
        choices.add_sweep(name, values)
    settings = choices.checked(parameters)
    jobs = choices.jobs(settings)
    echo_warnings([*analysis.notes, *choices.notes])
    echo_warnings(
        f'"{n}" is not a parameter, and is only copied to the summary.' for n in choices.unused
    )
    tally, warnings = Counter[str](), Counter[str]()
    is_terminal = sys.stderr.isatty()

    def note(job: Job, report: Report) -> None:
        tally["up to date" if report.was_done else "failed" if report.error else "done"] += 1
        warnings.update(report.warnings)
        if report.error:
            line = printable(f"Failed: {job.folder}: {' '.join(report.error.split())}")
            click.echo(f"\r\033[K{line}" if is_terminal else line, err=True)
        bar.update(1)

    with click.progressbar(
        length=len(jobs), show_pos=True, file=sys.stderr, hidden=not is_terminal
    ) as bar:
        run_batch(
            analysis,
            locate_graph(graph),
            jobs,
            settings,
            folder,
            outputs=only,
            gather=gather,
            png=png,
            also=also,
            overwrite=overwrite,
            workers=workers,
            scheduler=scheduler,
            budget=budget,
            on_report=note,
        )
    echo_warnings(f"In {n} of the runs: {text}" for text, n in warnings.most_common(_MOST_WARNINGS))
    counts = ", ".join(f"{count} {state}" for state, count in sorted(tally.items()))
    click.echo(f"{counts}. Wrote {click.format_filename(folder / SUMMARY)}")
    if tally["failed"]:
        raise AflakError(f"{tally['failed']} of {len(jobs)} runs failed.")
