"""The table with one row for each run. It names files without the folders that they share."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.graph.model import Graph
from aflakpy.project.batch.folders import STAGED
from aflakpy.project.batch.jobs import FILE_KINDS, Job, Settings
from aflakpy.project.batch.worker import Report
from aflakpy.values.files import InputFile
from aflakpy.values.kinds import class_named, convert, to_text
from aflakpy.values.table import Table
from aflakpy.values.units import parse_unit

_NUMBERS = ("int", "float", "bool")


def summarise(
    graph: Graph, settings: Settings, jobs: Sequence[Job], reports: Sequence[Report], batch: Path
) -> Table:
    pairs = list(zip(jobs, reports, strict=True))
    ours = re.compile(rf"{re.escape(str(batch))}.({re.escape(STAGED)}\w+.)?")
    errors = [ours.sub("", " ".join(report.error.split())) for report in reports]
    columns: dict[str, NDArray[Any]] = {
        "status": np.array(["ok" if report.receipt else "failed" for report in reports]),
        "folder": np.array([job.folder if report.receipt else "" for job, report in pairs]),
    }
    units: dict[str, u.UnitBase] = {}

    def heading(name: str, what: str) -> str:
        return f"{name} ({what})" if name in (*columns, "error") else name

    for node in graph.parameters.values():
        default = settings.get(node.name, "" if node.value is None else to_text(node.value))
        texts = [job.varied.get(node.name, default) for job in jobs]
        values: Sequence[object] = texts
        if node.kind in FILE_KINDS:
            values = short = _without_common_folder(texts)
            errors = [e.replace(a, b) for e, a, b in zip(errors, texts, short, strict=True)]
        elif node.kind in _NUMBERS and all(texts):
            values = [convert(text, class_named(node.kind) or str) for text in texts]
        columns[heading(node.name, "parameter")] = np.array(values)
    for name in dict.fromkeys(name for job in jobs for name in job.remarks):
        columns[heading(name, "table")] = np.array([job.remarks.get(name, "") for job in jobs])
    scalars = [report.receipt.scalars if report.receipt else {} for report in reports]
    for name in dict.fromkeys(name for found in scalars for name in found):
        title = heading(name, "result")
        columns[title], unit = _column([found.get(name, (None, "")) for found in scalars])
        units |= {title: unit} if unit else {}
    return Table(columns | {"error": np.array(errors)}, units)


def _without_common_folder(texts: list[str]) -> list[str]:
    paths = [text for text in texts if text and InputFile(text).sample is None]
    common = os.path.commonpath([Path(path).parent for path in paths]) if paths else ""
    short = {path: os.path.relpath(path, common) for path in paths}
    return [short.get(text, text).encode(errors="replace").decode() for text in texts]


def _column(cells: list[tuple[Any, str]]) -> tuple[NDArray[Any], u.UnitBase | None]:
    """Numbers take the first one's unit. If they cannot, each is written out with its own."""
    known = [(value, unit) for value, unit in cells if value is not None]
    unit = parse_unit(known[0][1] if known else "")
    if any(isinstance(v, str) or not parse_unit(own).is_equivalent(unit) for v, own in known):
        return np.array(["" if v is None else f"{v} {own}".strip() for v, own in cells]), None
    values = [
        np.nan if v is None else v if parse_unit(own) == unit else parse_unit(own).to(unit, v)
        for v, own in cells
    ]
    return np.array(values), None if unit == u.dimensionless_unscaled else unit
