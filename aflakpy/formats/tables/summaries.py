"""Finds the totals, means and deviations that spreadsheets and ImageJ put below a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.formats.tables.cells import readings
from aflakpy.formats.tables.dialect import Dialect, Row
from aflakpy.formats.tables.layout import Layout

_MOST_LINES = 12
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)
_MEAN = re.compile(r"(?:mean|average|avg)\.?(?: ?\(n ?= ?\d+\))?:?", re.IGNORECASE)
_OTHER = re.compile(
    r"(?:s\.?d|std?\.? ?dev(?:iation)?|std|standard (?:deviation|error)|s\.?e\.?m?|median|variance"
    r"|std\.? ?err(?:or)?|range|iqr|q[13]|\d\d ?% ?ci"
    r"|min(?:imum)?|max(?:imum)?|count|n|%? ?(?:cv|rsd) ?%?)\.?:?",
    re.IGNORECASE,
)


def likely_summaries(lines: Sequence[str], dialect: Dialect, layout: Layout) -> Iterator[list[Row]]:
    """Yield the runs of last rows that call themselves statistics, the longest first."""
    rows: list[Row] = []
    for line in range(len(lines) - 1, max(layout.start + 1, len(lines) - _MOST_LINES), -1):
        if not lines[line].strip(" \t,;"):
            continue
        found = dialect.sample([lines[line]])
        if not (found and found[0].fits(layout.width) and _says(found[0], _TOTAL, _MEAN, _OTHER)):
            break
        rows.insert(0, Row(line, found[0].cells))
    runs = (rows[first:] for first in range(len(rows)))
    return (run for run in runs if any(_says(row, _TOTAL, _MEAN) for row in run))


def is_total(row: Row, above: Iterable[NDArray[Any]]) -> bool:
    """Return whether a row calls itself a total, and is that of a column above it."""
    pairs = _with_numbers(row, above) if _says(row, _TOTAL) else ()
    return any(_states(cell, column.sum()) for cell, column in pairs)


def is_mean(row: Row, above: Iterable[NDArray[Any]]) -> bool:
    """The same of a mean. A constant column proves nothing."""
    pairs = _with_numbers(row, above) if _says(row, _MEAN) else ()
    return any(np.ptp(column) and _states(cell, column.mean()) for cell, column in pairs)


def _says(row: Row, *labels: re.Pattern[str]) -> bool:
    return any(label.fullmatch(cell) for cell in row.cells for label in labels)


def _with_numbers(row: Row, above: Iterable[NDArray[Any]]) -> Iterator[tuple[str, NDArray[Any]]]:
    for cell, column in zip(row.cells, above, strict=False):
        if column.dtype.kind in "if" and len(valid := column[np.isfinite(column)]):
            yield cell.removesuffix("%").rstrip(), valid


def _states(cell: str, value: float) -> bool:
    """A cell may be rounded to its last decimal."""
    for text in readings(cell).values():
        decimals = re.search(r"\.(\d+)$", text)
        rounding = 0.6 * 10.0 ** -len(decimals[1]) if decimals else 0
        if np.isclose(float(text), value, 1e-4, rounding):
            return True
    return False
