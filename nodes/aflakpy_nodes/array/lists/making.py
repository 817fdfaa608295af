"""Lists of numbers, and of what a table holds."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import AflakError, InputFile, Items, Range, Table, node
from aflakpy_nodes.array.tables.nodes import Column


@node("array.number_list", version=1, title="List of numbers")
def number_list(
    first: float | Quantity = 0.0,
    last: float | Quantity = 1.0,
    count: Annotated[int, Range(1, 100_000)] = 5,
    *,
    spacing: Literal["even", "logarithmic"] = "even",
) -> list[Any]:
    """Make numbers for For each, between ends that can be linked.

    Parameters
    ----------
    first, last
        The ends, which are included. If only one has a unit, it is the other's too.
    count
        How many.
    spacing
        Equal steps, or equal ratios.

    Returns
    -------
    result
        The numbers. If all are whole and have no unit, they suit a count or a channel too.
    """
    unit = getattr(first, "unit", getattr(last, "unit", None))
    try:
        low, high = (float(Quantity(end, unit).value) for end in (first, last))
    except u.UnitsError:
        raise AflakError(f'"first" is {first}, which cannot be compared with {last}.') from None
    if not np.isfinite([low, high]).all() or (spacing == "logarithmic" and low * high <= 0):
        raise AflakError(f"No {spacing} steps lead from {first} to {last}.")
    steps = (np.linspace if spacing == "even" else np.geomspace)(low, high, count)
    values = [float(f"{step:.15g}") for step in steps]  # so 0.3 is not 0.30000000000000004
    if unit is not None:
        return [value * unit for value in values]
    return list(map(int, values)) if all(value.is_integer() for value in values) else values


@node("array.column_values", version=1)
def column_values(table: Table, column: Column) -> list[Any]:
    """List the values of a column, for For each. What is gathered then has the table's columns.

    Parameters
    ----------
    table
        The table.
    column
        Its name.

    Returns
    -------
    result
        A number, a quantity or a text for each row. A blank is an item that has failed.
    """
    values = [_value(table, table.name_of(column), row) for row in range(len(table))]
    return _by_row(table, values, column)


@node("array.cell", version=1)
def cell(table: Table, column: Column, row: Annotated[int, Range(min=0)] = 0) -> object:
    """Take one value of a table, such as of the row that For each is at.

    Parameters
    ----------
    table
        The table.
    column
        The name of the column.
    row
        Counted from 0.

    Returns
    -------
    result
        A number, a quantity or a text. A blank is an error.
    """
    if row >= len(table):
        raise AflakError(f"There is no row {row}: the table has {len(table)}, counted from 0.")
    if (value := _value(table, table.name_of(column), row)) is None:
        raise AflakError(f'"{column}" is blank.')
    return value


@node("array.files_in_table", version=1, title="Files of a table")
def files_in_table(table: Table, column: Column, folder: InputFile) -> list[InputFile]:
    """List the files that a column names, for For each.

    Parameters
    ----------
    table
        The table.
    column
        The one with the files' names.
    folder
        The folder that holds them, and that the names start from. None may lie outside it.

    Returns
    -------
    result
        A file for each row.
    """
    if not folder.path.is_dir():
        raise AflakError(f"{folder} is not a folder.")
    start, files = Path(os.path.normpath(folder.path)), list[InputFile | None]()
    for name in map(str, table.column(column)):
        path = Path(os.path.normpath(start / name.strip()))
        if not path.is_relative_to(start):
            raise AflakError(f'The table names "{name[:80]}", which is outside {folder}.')
        files.append(InputFile(str(path)) if name.strip() else None)
    return _by_row(table, files, column)


def _by_row(table: Table, values: list[Any], column: str) -> Items:
    labels = [f"row {number + 1}" for number in range(len(table))]
    errors = [f'"{column}" is blank.' if value is None else "" for value in values]
    return Items(values, labels, {"": table}, table.name_of(column), errors)


def _value(table: Table, name: str, row: int) -> object:
    """Return None for a blank."""
    value = table.columns[name][row]
    if np.ndim(value):
        raise AflakError(f'"{name}" has several values in each row.')
    value = value.item() if isinstance(value, np.generic) else value
    if value != value or value == "":
        return None
    return (
        value * table.units[name] if name in table.units and not isinstance(value, str) else value
    )
