"""Computing columns, and filtering, sorting and joining rows."""

from typing import Annotated, Literal

import numpy as np

from aflakpy import AflakError, Suggestions, Table, node, unit_label, warn


def _columns(table: Table) -> dict[str, str]:
    return {n: unit_label(table.units[n]) if n in table.units else "" for n in table.columns}


Column = Annotated[str, Suggestions(_columns)]


@node("array.compute_column", version=1)
def compute_column(
    table: Table, name: str, formula: str, *, unit: str = "", errors: bool = True
) -> Table:
    """Add a column that is worked out from the others, with its unit and its errors.

    A formula is written as in Expression, with the names of columns. An awkward name goes in
    backticks, text goes in quotes, and a number may have a unit, as in flux / 3 mJy. Whole numbers
    stay exact. What depends on a blank is blank.

    Parameters
    ----------
    table
        The table.
    name
        Of the new column. One that has this name already is replaced, with its errors.
    formula
        Such as -2.5 * log10(flux / 3631 Jy), or where(`B-V` > 0.8, "red", "blue").
    unit
        To convert the result to, or to give it if it has none.
    errors
        Whether to add NAME_error, from columns named like flux_error, flux_err or e_flux. Those of
        different columns count as independent.

    Returns
    -------
    result
        The table with the new column.
    """
    from aflakpy_nodes.array.tables.formulas import evaluate

    if not (name := name.strip()):
        raise AflakError('Give the new column a "name".')
    computed = evaluate(table, formula, unit=unit, with_errors=errors)
    columns = {**table.columns, name: computed.values}
    units = {**table.units, name: computed.unit}
    outdated = table.error_name(name) if name in table.columns else None
    if outdated:
        del columns[outdated]
    result = Table(columns, {n: each for n, each in units.items() if each is not None})
    if computed.errors is not None and not any(result.error_name(n) == name for n in columns):
        if f"{name}_error" in columns:
            raise AflakError(f'The table has "{name}_error" already. Choose another "name".')
        columns[f"{name}_error"], units[f"{name}_error"] = computed.errors, computed.error_unit
    elif outdated:
        warn(f'"{outdated}" is left out, since "{name}" has been replaced.')
    return Table(columns, {n: units[n] for n in columns if units.get(n) is not None})


@node("array.filter_rows", version=1)
def filter_rows(table: Table, condition: str = "") -> Table:
    """Keep the rows that meet a condition.

    A row for which a blank leaves it undecided is left out, with a warning. isblank(x) tests for
    one, and matches(name, "NGC*") for a pattern. row counts from 1.

    Parameters
    ----------
    table
        The table.
    condition
        A formula, as in Compute column: flux > 3 mJy and class in ("QSO", "AGN"). If it is empty,
        all rows are kept.

    Returns
    -------
    result
        Those rows, in their order.
    """
    from aflakpy_nodes.array.tables.formulas import evaluate

    if not condition.strip():
        return table
    met = evaluate(table, condition).values
    if met.dtype.kind != "b":
        if met.dtype.kind == "U" or not np.isin(met[~np.isnan(met)], (0, 1)).all():
            raise AflakError(f'"{condition}" is not true or false. Compare it, as with > or ==.')
        if undecided := np.count_nonzero(np.isnan(met)):
            warn(f"A blank leaves out {undecided:,} of the {len(table):,} rows.")
        met = met == 1
    return table.take(np.flatnonzero(met))


@node("array.sort_rows", version=1)
def sort_rows(table: Table, by: Column, *, descending: bool = False) -> Table:
    """Put the rows in order.

    Blanks come last, and rows that tie stay in their order.

    Parameters
    ----------
    table
        The table.
    by
        Columns or formulas, parted by commas. Later ones settle ties, and a minus reverses one, as
        in field, -flux.
    descending
        Whether the largest come first.

    Returns
    -------
    result
        The same rows.
    """
    from aflakpy_nodes.array.tables.formulas import evaluate
    from aflakpy_nodes.array.tables.keys import sorted_rows
    from aflakpy_nodes.array.tables.spelling import column_named, listed

    keys = []
    for key in listed(table, by):
        is_reversed = key.startswith("-") and column_named(table, key[1:]) is not None
        values = evaluate(table, key[1:] if is_reversed else key).values
        keys.append((values, is_reversed != descending))
    if not keys:
        raise AflakError('Set "by" to the column to sort by.')
    return table.take(sorted_rows(keys))


@node("array.join_tables", version=1)
def join_tables(
    first: Table,
    second: Table,
    on: Annotated[str, Suggestions(lambda first: _columns(first))] = "",
    *,
    second_on: Annotated[str, Suggestions(lambda second: _columns(second))] = "",
    keep: Literal["matched", "all of first", "all of both", "unmatched"] = "matched",
) -> Table:
    """Put side by side the rows of two tables that have the same key.

    Units are converted, and identifiers are compared to their last digit. A blank matches nothing.
    A key that repeats gives a row for each pair. Other columns of one name gain _1 and _2.

    Parameters
    ----------
    first, second
        The tables.
    on
        The key: columns or formulas, parted by commas. row pairs them by position. If it is empty,
        the tables must have just one column in common.
    second_on
        The second table's key, if it is named differently.
    keep
        Which rows. Those with no partner are filled with blanks. "unmatched" gives only the first
        table's rows that have none.

    Returns
    -------
    result
        The rows in the first table's order, and then any that only the second has.
    """
    from aflakpy_nodes.array.tables.joining import join

    return join(first, second, on, second_on, keep)
