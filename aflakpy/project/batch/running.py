"""One batch from start to end: the lock, the runs and the summary."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from aflakpy.engine.plan import Plan
from aflakpy.formats.atomic import write_files
from aflakpy.formats.document import dumps
from aflakpy.formats.ecsv import write_ecsv
from aflakpy.project.analysis import Analysis
from aflakpy.project.batch import folders
from aflakpy.project.batch.cluster import run_on_cluster
from aflakpy.project.batch.jobs import Job, Settings
from aflakpy.project.batch.local import default_workers, run_locally
from aflakpy.project.batch.summary import summarise
from aflakpy.project.batch.worker import Recipe, Report, packed
from aflakpy.project.parameters import output_ids
from aflakpy.values.errors import AflakError

SUMMARY = "summary.ecsv"
_LOCK_SECONDS = 2  # for the workers of a batch that was just killed to notice


def run_batch(
    analysis: Analysis,
    jobs: Sequence[Job],
    settings: Settings,
    folder: Path,
    *,
    outputs: tuple[str, ...] = (),
    png: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    budget: int | None = None,
    on_report: Callable[[Job, Report], None] = lambda _job, _report: None,
) -> None:
    """`on_report` is called once for each job, as they end."""
    graph, folder = analysis.graph, folder.absolute()
    if not output_ids(graph, outputs):
        raise AflakError("The graph has no output node, so there is nothing to compute.")
    Plan(graph, analysis.registry)  # which imports the packs, once for all local workers
    plugins = list(map(str, analysis.registry.plugins))
    recipe = packed(
        Recipe(
            secrets.token_hex(8), dumps(graph, None), settings, outputs, png, str(folder), plugins
        )
    )
    alike: dict[str, list[Job]] = {}  # a table may repeat a row
    for job in jobs:
        alike.setdefault(job.folder, []).append(job)
    groups, reports = list(alike.values()), {}
    orders, memory = [packed(group[0]) for group in groups], analysis.engine.budget
    endings = (
        run_on_cluster(recipe, orders, scheduler, budget)
        if scheduler
        else run_locally(recipe, orders, workers or default_workers(memory), memory)
    )
    with _claimed(folder), contextlib.closing(endings):
        for number, content in endings:
            for job in groups[number]:
                reports[job.folder] = msgspec.msgpack.decode(content, type=Report)
                on_report(job, reports[job.folder])
        table = summarise(graph, settings, jobs, [reports[job.folder] for job in jobs], folder)
        write_files({folder / SUMMARY: partial(write_ecsv, table)})


@contextlib.contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """While a batch is under way there is no summary, since the old one would soon be untrue."""
    folder.mkdir(parents=True, exist_ok=True)
    summary = folder / SUMMARY
    try:
        with FileLock(folder / ".lock", timeout=_LOCK_SECONDS):
            if summary.exists() and b"{name: status," not in summary.read_bytes():
                raise AflakError(f"{summary} is not a batch's summary. Choose another -o.")
            summary.unlink(missing_ok=True)
            folders.clear_leftovers(folder)
            try:
                yield
            finally:
                folders.clear_leftovers(folder)
    except Timeout:
        raise AflakError(f"Another batch is writing to {folder}.") from None
