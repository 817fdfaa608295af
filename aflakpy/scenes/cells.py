"""The rows of a table as text."""

import re

import numpy as np
from numpy.typing import NDArray

from aflakpy.scenes.scene import Cells
from aflakpy.scenes.ticks import with_error

_LONG_UNIT = re.compile(r"(.+) (\[[^][]{12,}\])")


def heading_rows(cells: Cells) -> list[list[str]]:
    """Return the headings, with a second row for any units that would widen their columns."""
    parts = [m.groups() if (m := _LONG_UNIT.fullmatch(h)) else (h, "") for h in cells.headings]
    names, units = [name for name, _ in parts], [unit for _, unit in parts]
    return [names, units] if any(units) else [names]


def row_text(cells: Cells, row: int) -> list[str]:
    texts = [_text(column[row]) for column in cells.columns]
    for number, errors in cells.errors.items():
        value, error = cells.columns[number][row], errors[row]
        if np.isfinite(value) and 0 < error < np.inf:
            texts[number] = with_error(float(value), float(error))
        elif not np.isnan(error):
            texts[number] += f" ± {_text(error)}"
    return texts


def _text(cell: object) -> str:
    if isinstance(cell, np.float64) and cell.is_integer() and abs(cell) <= 2**53:
        return f"{cell:.0f}"  # identifiers are floats in a column that has blanks
    return f"{cell:.7g}" if isinstance(cell, np.floating) else str(cell)


def matching_rows(cells: Cells, query: str) -> NDArray[np.intp]:
    """Return the rows in which every word of `query` appears, in any letter case."""
    keep = np.ones(len(cells.columns[0]) if cells.columns else 0, dtype=bool)
    words = query.lower().split()
    texts = [np.char.lower(c.astype(str)) for c in cells.columns if c.ndim == 1] if words else []
    for word in words:
        keep &= np.any([np.char.find(text, word) >= 0 for text in texts], axis=0)
    return np.flatnonzero(keep)
