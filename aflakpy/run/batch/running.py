"""One batch from start to end: the lock, the runs and the summary."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from aflakpy.disk.atomic import clear_abandoned
from aflakpy.engine.plan import Plan
from aflakpy.formats.document import dumps
from aflakpy.formats.records import sidecar_of
from aflakpy.graph.interface import output_port
from aflakpy.network.permission import may_fetch, typed_addresses
from aflakpy.run.analysis import Analysis
from aflakpy.run.batch.cluster import run_on_cluster
from aflakpy.run.batch.folders import running
from aflakpy.run.batch.jobs import Assignments, Job
from aflakpy.run.batch.local import default_workers, run_locally
from aflakpy.run.batch.ownership import owner_of, refuse_foreign_runs
from aflakpy.run.batch.summary import SUMMARY, gathered_path, is_gathered, is_summary, write_summary
from aflakpy.run.batch.worker import Recipe, Report, packed
from aflakpy.run.export.folder import refuse_existing
from aflakpy.run.parameters import output_ids, refuse_unset
from aflakpy.runtime.errors import AflakError, UsageError
from aflakpy.runtime.termination import uninterrupted, unwinding_on_termination

_LOCK_SECONDS = 2  # for the workers of a batch that was just killed to notice


def run_batch(
    analysis: Analysis,
    source: Path,
    jobs: Sequence[Job],
    settings: Assignments,
    folder: Path,
    *,
    outputs: tuple[str, ...] = (),
    gather: tuple[str, ...] = (),
    png: bool = False,
    also: tuple[str, ...] = (),
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    budget: int | None = None,
    on_report: Callable[[Job, Report], None] = lambda _job, _report: None,
) -> None:
    """Run the graph that was read from `source`. `on_report` is called as each job ends."""
    graph, folder = analysis.graph, folder.absolute()
    if not output_ids(graph, outputs):
        raise AflakError("The graph has no output node, so there is nothing to compute.")
    for name, id in output_ids(graph, gather).items() if gather else ():
        is_table = output_port(graph, id, analysis.registry).kind == "Table"
        if not is_table or name not in (outputs or gather):
            raise UsageError(f'"{name}" cannot be gathered: it is not a table that the runs write.')
    varied = {*settings, *(name for job in jobs for name in job.varied)}
    refuse_unset(graph, varied, output_ids(graph, outputs).values(), analysis.registry)
    Plan(graph, analysis.registry)  # which imports the packs, once for all local workers
    owner, plugins = owner_of(graph, source, folder), list(map(str, analysis.registry.plugins))
    content, id = dumps(graph, None), secrets.token_hex(8)
    recipe = packed(
        Recipe(
            id,
            content,
            owner,
            settings,
            outputs,
            png,
            str(folder),
            plugins,
            may_fetch(),
            typed_addresses(),
            also,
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
    summary = folder / SUMMARY
    with (
        unwinding_on_termination(),
        _claimed(folder),
        running(folder, id),
        contextlib.closing(endings),
    ):
        if not overwrite:
            if summary.exists() and not is_summary(summary):
                raise AflakError(f"{summary} is not a batch's summary. Choose another -o.")
            for path in (gathered_path(summary, name) for name in gather):
                if path.exists() and not is_gathered(path):
                    raise AflakError(f"{path} is not a batch's table. Choose another -o.")
            refuse_foreign_runs(folder, list(alike), owner, analysis, varied)
        earlier = (gathered_path(summary, name) for name in analysis.outputs)
        summaries = [summary, *(path for path in earlier if path.exists() and is_gathered(path))]
        copies = [
            path.with_suffix(".csv")
            for path in (summary, *(gathered_path(summary, n) for n in gather))
        ]
        if ".csv" in also and not overwrite:
            refuse_existing(path for path in copies if not is_gathered(path))
        ours = [path.with_suffix(".csv") for path in summaries]
        summaries += [
            file for path in ours if is_gathered(path) for file in (path, sidecar_of(path)) if file
        ]
        for number, content in endings:
            report = msgspec.msgpack.decode(content, type=Report)
            while summaries and not report.was_done:  # they are no longer true
                summaries.pop().unlink(missing_ok=True)
            for job in groups[number]:
                reports[job.folder] = report
                on_report(job, report)
        in_order = [reports[job.folder] for job in jobs]
        write_summary(summary, analysis, settings, jobs, in_order, gather, as_csv=".csv" in also)


@contextlib.contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=_LOCK_SECONDS):
            clear_abandoned(folder)
            try:
                yield
            finally:
                with uninterrupted():
                    clear_abandoned(folder)
    except Timeout:
        raise AflakError(f"Another batch is writing to {folder}.") from None
