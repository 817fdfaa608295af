"""The table with one row for each run. It names files without the folders that they share."""

import csv
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.gathering import Cell, cell_columns, gathered
from aflakpy.data.table import Table
from aflakpy.data.units import parse_standard_unit
from aflakpy.disk.atomic import write_files
from aflakpy.disk.settings import Settings
from aflakpy.engine.plan import Plan
from aflakpy.formats.delimited import read_text
from aflakpy.formats.document import dumps
from aflakpy.formats.ecsv import parse_ecsv, write_ecsv
from aflakpy.formats.records import lineage_if_any
from aflakpy.formats.spreadsheet import csv_of
from aflakpy.graph.interface import value_port
from aflakpy.graph.macros import without_folders
from aflakpy.graph.model import Graph
from aflakpy.network.addresses import without_secrets
from aflakpy.provenance.document import compact
from aflakpy.provenance.exports import summary_record
from aflakpy.provenance.privacy import without_paths
from aflakpy.run.analysis import Analysis
from aflakpy.run.batch.folders import Scalar
from aflakpy.run.batch.jobs import Assignments, Job
from aflakpy.run.batch.worker import Report
from aflakpy.run.export.writers import with_sidecar
from aflakpy.run.parameters import takes_a_file
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import to_text

SUMMARY = "summary.ecsv"

_NUMBERS = ("int", "float", "bool")
_LAST_COLUMNS = ("warnings", "error")


def write_summary(
    path: Path,
    analysis: Analysis,
    settings: Assignments,
    jobs: Sequence[Job],
    reports: list[Report],
    tables: Sequence[str] = (),
    *,
    as_csv: bool = False,
) -> None:
    """Write the summary, and beside it each of the outputs `tables`, with the rows of all runs."""
    graph = analysis.configured(settings)
    plan = Plan(analysis.configured(settings | jobs[0].varied), analysis.registry)
    record_of = partial(
        summary_record,
        graph_text=dumps(without_folders(graph)[0], None).decode(),
        about=graph.about,
        author=Settings.load().author,
        runs=len(jobs),
        nodes=dict.fromkeys(step.type for step in plan.steps.values() if step.type),
        inputs=dict.fromkeys(input for report in reports for input in report.inputs),
    )

    def write(place: Path, table: Table) -> None:
        write_files({place: partial(write_ecsv, table, record=compact(record_of(place.name)))})
        if as_csv:
            copy, content = place.with_suffix(".csv"), csv_of(table)
            write_files(
                with_sidecar(copy, lambda s: s.write(content), compact(record_of(copy.name)))
            )

    write(path, summary := summarise(analysis.graph, settings, jobs, reports))
    varied = {"folder", *(name for job in jobs for name in (*job.varied, *job.remarks))}
    runs = Table({name: column for name, column in summary.columns.items() if name in varied})
    for name in tables:
        with analysis.engine.new_context().active():
            files = (path.parent / job.folder / f"{name}.ecsv" for job in jobs)
            own = [
                None if report.error else parse_ecsv(read_text(file))
                for file, report in zip(files, reports, strict=True)
            ]
            errors = summary.column("error").tolist()
            write(gathered_path(path, name), gathered([("", runs), (name, own), ("error", errors)]))


def gathered_path(summary: Path, output: str) -> Path:
    return summary.with_stem(f"{summary.stem}-{output}")


def is_gathered(path: Path) -> bool:
    lineage = lineage_if_any(path)
    return bool(lineage and lineage.is_summary)


def is_summary(path: Path) -> bool:
    with path.open("rb") as stream:
        return b"{name: status," in stream.read(1000)


def listed_folders(path: Path) -> Iterator[str]:
    """Yield the folders of the runs that a summary, if there is one, gives as done."""
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as lines:
            rows = csv.reader(
                (line[:200] for line in lines if line.startswith("ok ")), delimiter=" "
            )
            yield from (row[1] for row in rows)


def summarise(
    graph: Graph, settings: Assignments, jobs: Sequence[Job], reports: Sequence[Report]
) -> Table:
    pairs = list(zip(jobs, reports, strict=True))
    columns: dict[str, NDArray[Any]] = {
        "status": np.array(["failed" if report.error else "ok" for report in reports]),
        "folder": np.array(["" if report.error else job.folder for job, report in pairs]),
    }
    units: dict[str, u.UnitBase] = {}
    errors = [report.error for report in reports]

    def heading(name: str, what: str) -> str:
        return f"{name} ({what})" if name in (*columns, *_LAST_COLUMNS) else name

    for node in graph.parameters.values():
        default = settings.get(node.name, "" if node.value is None else to_text(node.value))
        texts = [job.varied.get(node.name, default) for job in jobs]
        values: Sequence[object] = texts
        if takes_a_file(node.kind):
            values = short = _without_common_folder(texts)
            errors = [e.replace(a, b) for e, a, b in zip(errors, texts, short, strict=True)]
        elif node.kind in _NUMBERS and all(texts):
            values = [value_port("", node).coerce(text) for text in texts]
        columns[heading(node.name, "parameter")] = np.array(values)
    for name in dict.fromkeys(name for job in jobs for name in job.remarks):
        columns[heading(name, "table")] = np.array([job.remarks.get(name, "") for job in jobs])
    results = dict.fromkeys(name for report in reports for name in report.scalars)
    for name in results:
        scalars = (report.scalars.get(name, Scalar(None)) for report in reports)
        cells = [Cell(each.value, parse_standard_unit(each.unit), each.error) for each in scalars]
        for suffix, (column, unit) in cell_columns(cells).items():
            is_taken = bool(suffix) and name + suffix in results
            title = f"{name}{suffix} (of {name})" if is_taken else heading(name + suffix, "result")
            columns[title] = column
            units |= {} if unit == u.dimensionless_unscaled else {title: unit}
    known = [file.location for file in without_folders(graph)[1]]
    columns["warnings"] = np.array([_one_line(" ".join(report.warnings)) for report in reports])
    columns["error"] = np.array([_one_line(without_paths(error, known)) for error in errors])
    return Table(columns, units)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _without_common_folder(texts: list[str]) -> list[str]:
    """Files that share no folder of their own keep only as much of their paths as parts them."""
    texts = list(map(without_secrets, texts))
    paths = {text: Path(text) for text in texts if text and InputFile(text).is_path}
    if not paths:
        return texts
    common = Path(os.path.commonpath([path.parent for path in paths.values()]))
    parts = {text: path.relative_to(common).parts for text, path in paths.items()}
    depth = max(map(len, parts.values()))
    if common == common.parent or common in Path(os.path.expanduser("~")).parents:  # noqa: PTH111
        distinct = (
            n for n in range(1, depth) if len({p[-n:] for p in parts.values()}) == len(parts)
        )
        depth = next(distinct, depth)
    short = {text: os.path.join(*own[-depth:]) for text, own in parts.items()}  # noqa: PTH118
    return [short.get(text, text).encode(errors="replace").decode() for text in texts]
