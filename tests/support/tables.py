"""Small tables, written in place."""

import astropy.units as u
import numpy as np

from aflakpy import Table


def table_of(columns=None, /, **more):
    """Return a table of lists, arrays and quantities."""
    columns = (columns or {}) | more
    units = {name: c.unit for name, c in columns.items() if isinstance(c, u.Quantity)}
    return Table({name: np.asarray(column) for name, column in columns.items()}, units)


def cells(table, name):
    """Return a column as a list, with None for NaN."""
    return [None if cell != cell else cell for cell in table.columns[name].tolist()]
