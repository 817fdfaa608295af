"""Puts the results of many runs in one table, with their units and errors."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.table import Table, one_after_another, with_blanks
from aflakpy.data.units import is_logarithmic, unit_to_text, with_slopes
from aflakpy.runtime.context import ensure_room
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import is_scalar, kind_of, to_text


class Cell(NamedTuple):
    value: Any = None  # a number or a text; None for a run that gave nothing
    unit: u.UnitBase = u.dimensionless_unscaled
    error: float | None = None

    @classmethod
    def of(cls, value: object) -> "Cell | None":
        """Return None for what is not a single value."""
        if isinstance(value, Array) and not value.ndim:
            error = float(np.sqrt(value.read_variance())) if value.has_variance else None
            return cls(float(value.data), value.unit, error)
        if isinstance(value, u.Quantity):
            return cls(float(value.value), value.unit) if value.isscalar else None
        if value is None or isinstance(value, numbers.Real | np.generic):
            return cls(value.item() if isinstance(value, np.generic) else value)
        if isinstance(value, InputFile):
            return cls(value.path.name)
        return cls(to_text(value)) if is_scalar(value) else None

    def to(self, unit: u.UnitBase) -> "Cell":
        if self.value is None or self.unit == unit:
            return self
        value, slope = map(float, with_slopes(self.value, self.unit, unit))
        return Cell(value, unit, None if self.error is None else self.error * slope)


def cell_columns(cells: Sequence[Cell]) -> dict[str, tuple[NDArray[Any], u.UnitBase]]:
    """Return a result's columns by suffix. Numbers take the first one's unit, if they all can."""
    known, bare = [cell for cell in cells if cell.value is not None], u.dimensionless_unscaled
    if any(isinstance(cell.value, str) for cell in known):
        texts = ("" if c.value is None else f"{c.value} {unit_to_text(c.unit)}" for c in cells)
        return {"": (np.array([text.rstrip() for text in texts]), bare)}
    stated = dict.fromkeys(cell.unit for cell in known)
    unit = next(iter(stated), bare)
    is_mixed = not all(other.is_equivalent(unit) for other in stated)
    cells = cells if is_mixed or len(stated) < 2 else [cell.to(unit) for cell in cells]

    def column(numbers: list[Any]) -> tuple[NDArray[Any], u.UnitBase]:
        if all(isinstance(n, int) for n in numbers if n is not None) and known:
            # As floats, long identifiers would lose their last digits.
            whole = [False if n is None else n for n in numbers]
            return np.ma.array(whole, mask=[n is None for n in numbers]), bare if is_mixed else unit
        return np.array([np.nan if n is None else n for n in numbers]), bare if is_mixed else unit

    columns = {"": column([cell.value for cell in cells])}
    if any(cell.error is not None for cell in cells):
        columns["_error"] = column([cell.error for cell in cells])
    if is_mixed:
        columns["_unit"] = np.array([unit_to_text(cell.unit) for cell in cells]), bare
    return columns


def gathered(results: Sequence[tuple[str, Any]]) -> Table:
    """Put results side by side. Each has a name, and an item for every run or a table of them.

    An item is a single value or a table, or None for a run that gave nothing. A run has as many
    rows as its tables, and its single values are repeated in each.
    """
    tables = [items for _, items in results if _has_tables(items)]
    lengths = np.full((1 + len(tables), len(results[0][1])), -1)
    for row, items in zip(lengths, tables, strict=False):
        row[:] = [-1 if table is None else len(table) for table in items]
    most = lengths.max(axis=0)
    if ((lengths >= 0) & (lengths != most)).any():
        raise AflakError("The tables of one item differ in length, so cannot stand side by side.")
    counts = np.maximum(most, 1)  # a run that found nothing is still shown
    runs, columns, units = (
        np.repeat(np.arange(len(counts)), counts),
        dict[str, Any](),
        dict[str, Any](),
    )
    for name, items in results:
        if _has_tables(items):
            part = _piled(items, counts)
        else:
            part = (items if isinstance(items, Table) else _of_cells(name, items)).take(runs)
        names = part.names_beside(columns.keys())
        columns |= {names[own]: column for own, column in part.columns.items()}
        units |= {names[own]: unit for own, unit in part.units.items()}
    return Table(columns, units)


def _has_tables(items: Any) -> bool:
    are_tables = (
        {isinstance(item, Table) for item in items if item is not None}
        if isinstance(items, list)
        else set()
    )
    return are_tables == {True}


def _of_cells(name: str, items: Sequence[object]) -> Table:
    cells = []
    for item in items:
        if (cell := Cell.of(item)) is None:
            advice = " Gather a stack or a plot." if isinstance(item, Array) else ""
            raise AflakError(
                f'Each "{name}" is a whole {kind_of(item)}, and fills no cell.{advice}'
            )
        cells.append(cell)
    found = {name + suffix: pair for suffix, pair in cell_columns(cells).items()}
    return Table(
        {n: with_blanks(np.ma.getdata(c), np.ma.getmaskarray(c)) for n, (c, _) in found.items()},
        {n: unit for n, (_, unit) in found.items() if unit != u.dimensionless_unscaled},
    )


def _piled(tables: Sequence[Table | None], counts: NDArray[np.intp]) -> Table:
    """Join columns by name, in the unit of the first table that has each. The rest are blank.

    A column whose units cannot be converted keeps its numbers, beside a column of their units.
    """
    present = [table for table in tables if table is not None]
    ensure_room(2 * sum(len(t) * t.row_size for t in present), f"{int(counts.sum()):,} rows")
    names = dict.fromkeys(name for table in present for name in table.columns)
    columns, units = dict[str, NDArray[Any]](), dict[str, u.UnitBase]()
    for name in names:
        has = [table is not None and name in table.columns and len(table) > 0 for table in tables]
        owners = [t for t, is_in in zip(tables, has, strict=True) if t is not None and is_in]
        owners = owners or [next(table for table in present if name in table.columns)]
        unit, stated = owners[0].units.get(name), [table.units.get(name) for table in owners]
        if all(_converts(own, unit) for own in dict.fromkeys(stated)):
            parts = {name: [_in_unit(table, name, unit) for table in owners]}
            units |= {} if unit is None else {name: unit}
        else:
            texts = ("" if own is None else unit_to_text(own) for own in stated)
            beside = Table({f"{name}_unit": np.zeros(0)}).names_beside(names)[f"{name}_unit"]
            parts = {
                name: [table.columns[name] for table in owners],
                beside: [np.full(len(t), text) for t, text in zip(owners, texts, strict=True)],
            }
        filled = np.repeat(has, counts)
        piled = Table({key: one_after_another(pieces) for key, pieces in parts.items()})
        columns |= piled.rows_or_blanks(np.where(filled, np.cumsum(filled) - 1, -1)).columns
    return Table(columns, units)


def _converts(own: u.UnitBase | None, unit: u.UnitBase | None) -> bool:
    return own is unit if own is None or unit is None else bool(own.is_equivalent(unit))


def _in_unit(table: Table, name: str, unit: u.UnitBase | None) -> NDArray[Any]:
    if (own := table.units.get(name)) == unit or own is None:
        return table.columns[name]
    if is_logarithmic(own, unit):  # errors then convert by the slope at their values
        for other in table.columns:
            if table.error_name(other) == name and table.units.get(other) == own:
                slopes = with_slopes(table.numbers(other), own, unit)[1]
                return np.asarray(table.numbers(name) * slopes)
    return np.asarray(with_slopes(table.numbers(name), own, unit)[0])
