"""Turns columns of cells into numbers, or keeps them as text."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.table import with_blanks
from aflakpy.formats.tables.advice import advice
from aflakpy.runtime.context import ensure_room, progress, warn
from aflakpy.runtime.errors import AflakError

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!")
_BLANKS = frozenset(
    ("", "NA", "N/A", "n/a", "nan", "NaN", "NAN", "--", "NULL", "null", *SPREADSHEET_ERRORS)
)
# These say that a number is missing only among numbers: a column of nothing else is text.
MISSING = _BLANKS | {
    "?", "??", "-", "---", "----", ".", "..", "...", "\N{HORIZONTAL ELLIPSIS}", "\N{EN DASH}",
    "\N{EM DASH}", "na", "n.a.", "N.A.", "n.d.", "<NA>", "None", "none", "Null", "-nan", "missing",
    "INDEF", "~", "\\N", "\\nodata", *("*" * width for width in range(1, 25)),
}  # fmt: skip

_GROUPERS = "'\N{RIGHT SINGLE QUOTATION MARK}\xa0\u2009\u202f"
_OTHER_MARK = {".": ",", ",": "."}


def _number_pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"(?:\d++|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}{_GROUPERS}]\d{{3}})+)"
    # Fortran's exponent needs its sign, as 12D3 is more likely a name.
    exponent = r"(?:e[-+\N{MINUS SIGN}]?\d++|d[-+]\d++)?"
    digits = rf"(?:{whole}(?:[{decimal}]\d*+)?|[{decimal}]\d++){exponent}"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:{digits}|inf(?:inity)?)", re.IGNORECASE | re.ASCII)


_NUMBERS = {decimal: _number_pattern(decimal) for decimal in ".,"}
_TO_PYTHON = {
    decimal: str.maketrans(f"{decimal}\N{MINUS SIGN}dD", ".-ee", _OTHER_MARK[decimal] + _GROUPERS)
    for decimal in ".,"
}
_PLAIN = re.compile(r"[-+.\deE\n]*", re.ASCII)
_WHOLE = re.compile(r"[-+\d\n]*", re.ASCII)
_PADDED = re.compile(r"\n[-+]?0\d")
_SAMPLE = 200


def is_number(cell: str) -> bool:
    return bool(_NUMBERS["."].fullmatch(cell) or _NUMBERS[","].fullmatch(cell))


def readings(cell: str) -> dict[str, str]:
    """Return a number as Python writes it, under each decimal mark that it may have."""
    return {m: cell.translate(_TO_PYTHON[m]) for m in _NUMBERS if _NUMBERS[m].fullmatch(cell)}


def text_column(cells: Sequence[str]) -> NDArray[np.str_]:
    """Return the cells as a column, in which each takes the room of the longest."""
    longest = max(map(len, cells), default=0)
    what = f"A column of {len(cells):,} texts, the longest of {longest:,} characters,"
    ensure_room(4 * longest * len(cells), what)
    return np.array(cells, dtype=str)


def typed_columns(
    cells: Mapping[str, list[str]], decimal: str, missing: Collection[str], usual_decimal: str
) -> dict[str, NDArray[Any]]:
    """Return each column as integers, floats or text.

    Where a column's numbers can be read in two ways, `decimal` decides, then the other columns,
    and then the mark that is usual with the file's delimiter, if there is one.
    """
    columns = {name: _Column(name, column, missing) for name, column in cells.items()}
    certain = [each for each in columns.values() if len(each.marks) == 1 and each.has_marks]
    seen = {each.marks[0] for each in certain}
    has_thousands_points = seen == {","} and any("." in each.joined for each in certain)
    typed: dict[str, NDArray[Any]] = {}
    size = 0
    for name, column in columns.items():
        progress(len(typed), len(columns))
        mark = next(iter(column.marks), "")
        if column.is_ambiguous:
            mark = decimal or _settled(column, seen, usual_decimal, has_thousands_points)
        typed[name] = column.values(mark)
        ensure_room(size := size + typed[name].nbytes, "Its columns")
    return typed


class _Column:
    """Cells, and the decimal marks under which all of them are numbers or missing."""

    def __init__(self, name: str, cells: list[str], missing: Collection[str]) -> None:
        self.name, self.cells = name, cells
        self.missing = MISSING.union(missing)
        self.sentinels = [float(text) for mark in missing if (text := readings(mark).get("."))]
        is_full = self.missing.isdisjoint(cells)
        self.filled = cells if is_full else [cell for cell in cells if cell not in self.missing]
        self.joined = "\n".join(self.filled)
        self.is_plain = bool(_PLAIN.fullmatch(self.joined))
        self.marks = [mark for mark in _NUMBERS if self._fits(mark)]
        self.has_marks = "." in self.joined or "," in self.joined
        self.is_ambiguous = len(self.marks) > 1 and self.has_marks
        if not self.filled and not _BLANKS.union(missing).issuperset(cells):
            self.marks = []

    def _fits(self, mark: str) -> bool:
        if self.is_plain and (mark == "." or "." not in self.joined):  # converting will tell
            return all(map(is_number, self.filled[:_SAMPLE]))
        return all(map(_NUMBERS[mark].fullmatch, self.filled))

    def values(self, mark: str) -> NDArray[Any]:
        numbers = None
        if mark:
            with contextlib.suppress(ValueError):
                if (numbers := self._numbers(mark)) is None:
                    return text_column([c if c not in self.missing else "" for c in self.cells])
        if numbers is None:
            self._warn_of_strays()
            return text_column(self.cells)
        blank = np.zeros(len(self.cells), bool)
        if len(numbers) < len(self.cells):
            blank = np.fromiter(map(self.missing.__contains__, self.cells), bool, len(blank))
            numbers, present = np.zeros(len(blank), numbers.dtype), numbers
            numbers[~blank] = present
        return with_blanks(numbers, blank | np.isin(numbers, self.sentinels))

    def _numbers(self, mark: str) -> NDArray[Any] | None:
        """Return None for identifiers, which would not survive being numbers."""
        joined, texts = self.joined, self.filled
        if not (self.is_plain and mark == "."):
            joined = joined.translate(_TO_PYTHON[mark])
            texts = joined.split("\n")
        is_whole = _WHOLE.fullmatch(joined)
        if is_whole and _PADDED.search(f"\n{joined}"):
            return None
        if not is_whole or "\n-0\n" in f"\n{joined}\n":  # the degrees of -0 30 keep their sign
            return np.fromiter(map(float, texts), np.float64, len(texts))
        try:
            return np.fromiter(map(int, texts), np.int64, len(texts))
        except OverflowError:
            return None

    def _warn_of_strays(self) -> None:
        """A few words among numbers are more likely slips than meant."""
        sample = self.filled[:: max(1, len(self.filled) // _SAMPLE)]
        if 2 * sum(map(is_number, sample)) <= len(sample):
            return
        mend = advice("missing", 'If that marks a missing number, set "missing".')
        strays = (
            f'row {row} has "{cell:.40}".{mend}'
            for row, cell in enumerate(self.cells, 1)
            if cell not in self.missing and not is_number(cell)
        )
        if reason := next(strays, "its decimal marks differ." if "," in self.joined else ""):
            warn(f'The column "{self.name}" is read as text, since {reason}')


def _settled(column: _Column, seen: set[str], usual: str, has_thousands_points: bool) -> str:
    """Return the decimal mark of a column such as 1,500 or 131.500, or refuse it."""
    if "," in column.joined:
        if len(marks := seen | set(usual)) == 1:
            return marks.pop()
    elif "," not in (seen or usual):
        return "."
    elif has_thousands_points:
        return ","
    row, cell = next((n, c) for n, c in enumerate(column.cells, 1) if _has_two_readings(c))
    small, large = sorted(readings(cell).values(), key=lambda text: abs(float(text)))
    raise AflakError(
        f'"{cell}" in row {row} of the column "{column.name}" may be {float(small):g} or {large}.'
        + (
            advice("decimal", 'Set "decimal" to point or comma.')
            or " Save the file with decimal points and no other marks."
        )
    )


def _has_two_readings(cell: str) -> bool:
    return len(set(readings(cell).values())) > 1
