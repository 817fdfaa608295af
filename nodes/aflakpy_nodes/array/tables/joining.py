"""Joins two tables by their keys."""

from typing import Any

import numpy as np

from aflakpy import AflakError, Numbers, Table, warn
from aflakpy_nodes.array.tables.formulas import Computed, evaluate
from aflakpy_nodes.array.tables.keys import comparable, equal_rows, is_text
from aflakpy_nodes.array.tables.spelling import column_named, listed

_DIGITS = 13  # that survive a change of unit


def join(first: Table, second: Table, on: str, second_on: str, keep: Any) -> Table:
    ours = listed(first, on or second_on) or [_common_column(first, second)]
    theirs = listed(second, second_on) or ours
    if len(ours) != len(theirs):
        raise AflakError(f'"on" has {len(ours)} columns, but "second_on" has {len(theirs)}.')
    keys, shared = [], {}
    for own, other in zip(ours, theirs, strict=True):
        key, other_key = _key(first, own, "first"), _key(second, other, "second")
        try:
            values, other_values = _in_one_unit(key, other_key)
            keys.append(comparable(values, other_values))
        except AflakError as error:
            raise AflakError(f'Cannot match "{own}" with "{other}". {error}') from None
        if (name := column_named(first, own)) and name == column_named(second, other):
            shared[name] = other_values
    rows, others = equal_rows(keys)
    if len(first) and len(second) and not len(rows):
        warn(f'No "{", ".join(ours)}" of the first table is in the second.')
    elif len(rows) and keep != "unmatched":
        repeated = rows[1:] == rows[:-1]
        if repeated.any() and (np.bincount(others)[others[1:][repeated]] > 1).any():
            warn("A key repeats in both tables, so each of its rows is paired with each.")
    second = Table({**second.columns, **shared}, second.units)
    return first.joined(second, (rows, others), keep, shared=list(shared))


def _common_column(first: Table, second: Table) -> str:
    common = [name for name in first.columns if name in second.columns]
    if len(common) != 1:
        found = f"Both have: {', '.join(common)}." if common else "They have no name in common."
        raise AflakError(f'Set "on" to the column that pairs the tables\' rows. {found}')
    return common[0]


def _key(table: Table, formula: str, which: str) -> Computed:
    try:
        return evaluate(table, formula)
    except AflakError as error:
        raise AflakError(f'"{which}": {error}') from None


def _in_one_unit(key: Computed, other: Computed) -> tuple[Numbers, Numbers]:
    if is_text(key.values) or is_text(other.values) or key.unit == other.unit:
        return key.values, other.values
    if key.unit is None or other.unit is None:
        warn(f'A key without a unit is taken to be in "{key.unit or other.unit}", as the other is.')
        return key.values, other.values
    if not other.unit.is_equivalent(key.unit):
        raise AflakError(f'One is in "{key.unit}" and the other in "{other.unit}".')
    converted = other.unit.to(key.unit, other.values.astype(np.float64))
    if np.float32 in (key.values.dtype, other.values.dtype):
        return _rounded(key.values, 6), _rounded(converted, 6)
    return _rounded(key.values, _DIGITS), _rounded(converted, _DIGITS)


def _rounded(values: Numbers, digits: int) -> Numbers:
    """Round to significant digits, so that 656.3 nm is 6563 Angstrom."""
    values = values.astype(np.float64)
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)) + 10.0**-digits)
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        rounded = np.rint(values * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, values)
