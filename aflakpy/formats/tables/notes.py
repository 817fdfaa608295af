"""Finds the notes that people and instruments leave below a table."""

import re
from collections.abc import Sequence

from aflakpy.formats.tables.cells import MISSING, is_number
from aflakpy.formats.tables.dialect import Dialect, Row
from aflakpy.formats.tables.layout import Layout

_MOST_LINES = 200
_LIKE_A_NUMBER = re.compile(r"[-+<>]?\.?\d")


def find_notes(lines: Sequence[str], dialect: Dialect, layout: Layout) -> int | None:
    """Return the line at which notes start, if there are any."""
    start = max(layout.start, len(lines) - _MOST_LINES)
    if any(line.count('"') % 2 for line in lines[start:]):  # a cell may span lines
        return None
    rows = [Row(n, r.cells) for n in range(start, len(lines)) for r in dialect.sample([lines[n]])]
    full = [row for row in rows if row.fits(layout.width) and row.width > 1]
    numeric = [row for row in rows if is_number(row.cells[0])]
    if not full:
        return None
    if 2 * len(numeric) >= len(full) and numeric[-1] is not rows[-1]:
        first = rows[rows.index(numeric[-1]) + 1]
        if not first.fits(layout.width) and _is_words(first):
            return first.line
    if full[-1] is not rows[-1]:  # a sentence that stands apart, and fills no other column
        first = rows[rows.index(full[-1]) + 1]
        is_apart = not lines[first.line - 1].strip(" \t,;")
        if is_apart and first.width == 1 and first.cells[0].count(" ") > 1 and _is_words(first):
            return first.line
    return None


def _is_words(row: Row) -> bool:
    return row.cells[0] not in MISSING and not any(map(_LIKE_A_NUMBER.match, row.cells))
