"""The numbers of a plot, from a table's columns and formulas."""

import re
from datetime import datetime
from typing import NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Floats, Indices, Numbers, Table, scene, unit_label, warn
from aflakpy_nodes.array.tables.formulas import evaluate
from aflakpy_nodes.array.tables.keys import Cells, is_text
from aflakpy_nodes.array.tables.spelling import column_named, listed

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Coordinate(NamedTuple):
    """Where each row lies along one axis. It is NaN for a row that cannot be drawn."""

    name: str
    values: Floats
    errors: Floats
    unit: u.UnitBase | None
    categories: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, formula: str, error: str | None, is_log: bool) -> "Coordinate":
        """With an empty `error` they are found by name, and with None there are none."""
        found = evaluate(table, formula, with_errors=error == "")
        name = column_named(table, formula) or formula.replace("`", "").strip()
        errors = np.full(len(table), np.nan) if found.errors is None else found.errors
        if is_text(found.values):
            if is_log:
                raise AflakError(f'"{name}" is text, which cannot go on a log axis.')
            if elapsed := _elapsed(found.values):
                first, times = elapsed
                return cls(f"{name} since {first}", times.value, errors, times.unit)
            names, places = _distinct(found.values)
            filled = np.where(found.values == "", np.nan, places)
            return cls(name, filled, errors, None, tuple(names.tolist()))
        if error:
            stated = evaluate(table, error)
            if is_text(stated.values):
                raise AflakError(f'"{error}" is text, and cannot be an error.')
            factor = _factor(error, stated.error_unit or found.error_unit, name, found.error_unit)
            errors = stated.values.astype(np.float64) * factor
        values = found.values.astype(np.float64)
        values[np.isinf(values) | (is_log & (values <= 0))] = np.nan
        return cls(name, values, np.where(np.isinf(errors), np.nan, errors), found.unit)

    @property
    def unit_text(self) -> str:
        text = "" if self.unit is None else unit_label(self.unit)
        return "" if self.name.endswith(f"({text})") else text


def default_axes(table: Table, x: str, y: str) -> tuple[str, list[str]]:
    """Return the formula of x and those of y, with columns in the place of any that are empty."""
    errors = {name: table.error_name(name) for name in table.columns} if not (x and y) else {}
    names = [n for n in errors if table.columns[n].ndim == 1 and n not in errors.values()]
    ys = listed(table, y)
    if not x.strip():
        used = [column_named(table, each) for each in ys]
        is_alone = not ys and len(names) == 1
        x = "row" if is_alone else next((name for name in names if name not in used), "row")
    if not ys:
        numbers = [name for name in names if table.columns[name].dtype.kind in "iuf"]
        others = [name for name in numbers if name != column_named(table, x)]
        ys = sorted(others, key=lambda name: errors[name] is None)[:1]
    if not ys:
        raise AflakError('The table has no other column of numbers. Set "y".')
    return x, ys


def series_of(table: Table, x: Coordinate, ys: list[Coordinate], by: str) -> dict[str, Floats]:
    """Return the rows of x, y and their errors, by label."""
    if len(ys) > (1 if by.strip() else scene.COLOURS):
        raise AflakError(f'"y" may have {scene.COLOURS} columns, or one if "by" is set.')
    series: dict[str, Floats] = {}
    for y in ys:
        if len(ys) > 1 and y.categories:
            raise AflakError(f'"{y.name}" is text, and cannot share an axis.')
        factor = _factor(y.name, y.unit, ys[0].name, ys[0].unit)
        values = np.array([x.values, y.values * factor, x.errors, y.errors * factor])
        drawn = ~np.isnan(values[:2]).any(axis=0)
        if left_out := len(table) - np.count_nonzero(drawn):
            warn(
                f'"{y.name}" is not drawn in {left_out:,} of the {len(table):,} rows, which are '
                "blank or off a log axis."
            )
        groups = _groups(table, by) if by.strip() and len(table) else {y.name: drawn}
        series |= {label: values.compress(drawn & rows, axis=1) for label, rows in groups.items()}
    return series


def _factor(name: str, unit: u.UnitBase | None, leader: str, wanted: u.UnitBase | None) -> float:
    unit, wanted = (u.one if each is None else each for each in (unit, wanted))
    if unit == wanted:
        return 1.0
    if not isinstance(unit, u.UnitBase) or not unit.is_equivalent(wanted):
        units = (f'is in "{each}"' if each != u.one else "has no unit" for each in (unit, wanted))
        raise AflakError(f'"{name}" {next(units)}, but "{leader}" {next(units)}.')
    return float(unit.to(wanted))


def _elapsed(texts: Numbers) -> tuple[str, u.Quantity] | None:
    """If all are ISO dates and times, return the earliest, and each one's time since then."""
    filled = np.flatnonzero(texts != "")
    if not len(filled) or not all(map(_DATE.match, texts[filled])):
        return None
    try:
        moments = list(map(datetime.fromisoformat, texts[filled].tolist()))
        first = min(moments)
    except (ValueError, TypeError):  # only some have a time zone
        return None
    seconds = np.full(len(texts), np.nan) << u.s
    seconds[filled] = [(moment - first).total_seconds() for moment in moments] << u.s
    unit = next((unit for unit in (u.d, u.h, u.min) if np.nanmax(seconds) >= 3 * unit), u.s)
    return str(texts[filled[moments.index(first)]]), seconds.to(unit)


def _distinct(values: Numbers) -> tuple[Numbers, Indices]:
    """Return the values as they first appear, and each row's place among them."""
    distinct, first, places = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order], np.argsort(order)[places]


def _groups(table: Table, by: str) -> dict[str, Numbers]:
    values = evaluate(table, by).values
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_crowded = len(distinct) > scene.COLOURS
    kept = np.sort(np.argsort(-counts, kind="stable")[: scene.COLOURS - is_crowded])
    groups = {"others": ~np.isin(places, kept)} if is_crowded else {}  # first, so beneath the rest
    for place, is_blank in zip(kept, Cells.of(distinct[kept]).blank, strict=True):
        text = "blank" if is_blank else str(distinct[place])
        groups[text if is_text(values) else f"{by}: {text.removesuffix('.0')}"] = places == place
    return groups
