"""Tables and curves as the CSV that a spreadsheet opens."""

import csv
import io
import re
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import LinearAxis
from aflakpy.data.table import Table
from aflakpy.data.units import parse_unit, unambiguous_text
from aflakpy.runtime.context import progress

_ROWS_AT_ONCE = 10_000
_FORMULA = re.compile(r"(?![-+][\d.:\s]*$)\s*[-+=@]")  # but a declination may have a sign
_STATED_UNIT = re.compile(r"\((.+)\)$")


def csv_of(table: Table) -> bytes:
    """Return one row of headings with their units, and a column for each element of a row."""
    columns = [
        (_heading(name, index, table.units.get(name, u.one)), column[:, *index])
        for name, column in table.columns.items()
        for index in np.ndindex(column.shape[1:])
    ]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(_inert(heading) for heading, _ in columns)
    for first in range(0, len(table), _ROWS_AT_ONCE):
        progress(first, len(table))
        cells = (_cells(column[first : first + _ROWS_AT_ONCE]) for _, column in columns)
        writer.writerows(zip(*cells, strict=True))
    return text.getvalue().encode("utf-8-sig", "replace")  # by its mark Excel knows UTF-8


def curve_as_table(curve: Array, name: str) -> Table:
    """Return the places along an array's one axis, its values, and any errors."""
    [axis], unit = curve.axes, u.one
    places: NDArray[Any] = np.arange(curve.shape[0])
    title = getattr(axis, "name", "") or "Index"
    if isinstance(axis, SpectralAxis):
        places, unit = axis.centres, axis.unit
    elif isinstance(axis, LinearAxis) and axis.labels:
        places = np.array(axis.labels)
    elif isinstance(axis, LinearAxis) and axis.name:
        places, unit = axis.first + axis.step * places, parse_unit(axis.unit)
    name = f"{name}_2" if name == title else name
    values, variance = curve.read_both()
    columns = {title: places, name: values}
    if variance is not None:
        columns[f"{name}_error"] = np.sqrt(variance)
    return Table(columns, dict.fromkeys(columns, curve.unit) | {title: unit})


def _heading(name: str, index: tuple[int, ...], unit: u.UnitBase) -> str:
    name = "_".join([name, *map(str, index)])
    stated = _STATED_UNIT.search(name)
    is_said = unit == u.one or (stated and parse_unit(stated[1]) == unit)
    return name if is_said else f"{name} [{unambiguous_text(unit)}]"


def _cells(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind == "f":
        return list(np.where(np.isnan(values), "", values.astype(str)).tolist())
    texts = values.astype(str).tolist()
    return list(texts if values.dtype.kind in "biu" else map(_inert, texts))


def _inert(text: str) -> str:
    """A spreadsheet would run some text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
