"""Tables of text, as spreadsheets and scripts save them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.table import Table
from aflakpy.data.units import parse_unit
from aflakpy.runtime.context import ensure_room, progress
from aflakpy.runtime.errors import AflakError

MAX_BYTES = 256 << 20

_BYTES_PER_CHARACTER, _BYTES_PER_CELL = 8, 100  # of memory, while a table is parsed
_ROWS_BETWEEN_CHECKS = 4096

_NUMBER = re.compile(
    r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII
)
_WHOLE = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_IDENTIFIER = re.compile(r"0\d+|\d{19,}", re.ASCII)  # which would not survive being a number
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?:(?:(,)\d{3})+\.\d+|(?:(\.)\d{3})+,\d+|(?:(['\xa0\u202f])\d{3})+(?:[.,]\d+)?)"
)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_TITLE_LINES = 5
_WITH_UNIT = re.compile(r"(.+?)\s*\[(.+)\]")
_QUOTED = re.compile(r'"[^"]*"')
_BLANKS = {"", "NA", "N/A", "n/a", "--", "NULL", "null", "#N/A", "#DIV/0!", "#NUM!", "#VALUE!"}


def read_text(path: Path, encoding: str = "utf-8-sig", most: int = MAX_BYTES) -> str:
    """Return a text file's content, unless it has more than `most` bytes."""
    try:
        if (size := path.stat().st_size) > most:
            raise AflakError(f"{path} is over the limit of {most >> 20} MiB for such a file.")
        ensure_room(_BYTES_PER_CHARACTER * size, f"Reading {path}")
        text = path.read_text(encoding=encoding)
    except OSError as error:
        raise AflakError(f"Cannot read {path}: {error.strerror}.") from error
    except LookupError:
        raise AflakError(f'"{encoding}" is not the name of an encoding.') from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        name = encoding.removesuffix("-sig").upper()
        raise AflakError(f"{path} is not text in the {name} encoding. Save it as {name}.")
    return text


def ensure_room_for_cells(text: str) -> None:
    cells = sum(map(text.count, "\n,;\t")) + min(text.count(" "), len(text) // 8)
    size = _BYTES_PER_CHARACTER * len(text) + _BYTES_PER_CELL * cells
    ensure_room(size, f"A table of {text.count(chr(10)):,} lines")


def text_column(cells: Sequence[str]) -> NDArray[np.str_]:
    """Return the cells as a column, in which each takes the room of the longest."""
    longest = max(map(len, cells), default=0)
    what = f"A column of {len(cells):,} texts, the longest of {longest:,} characters,"
    ensure_room(4 * longest * len(cells), what)
    return np.array(cells, dtype=str)


def parse_rows(text: str) -> tuple[list[list[str]], str]:
    """Return the rows that are not blank or comments, all of one length, and their delimiter."""
    ensure_room_for_cells(text)
    lines = text.split("\n")
    start = _first_line(lines)
    first = _QUOTED.sub("x", lines[start]) if start < len(lines) else ""
    if declared := re.fullmatch(r"sep=(.)", first):  # Excel's
        delimiter, start = declared[1], start + 1
    else:
        is_spaced = len(first.split()) > 1 and not _WITH_UNIT.fullmatch(first.strip())
        delimiter = _delimiter(first, " " if is_spaced else ",")
    body = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            if not reader.line_num % _ROWS_BETWEEN_CHECKS:
                progress(reader.line_num, len(lines))
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1] and (not rows or len(cells) > len(rows[0])):
                cells.pop()
            if not any(cells) or (
                cells[0].startswith("# ") and rows and len(cells) != len(rows[0])
            ):
                continue
            if rows and len(cells) != len(rows[0]):
                raise csv.Error(f"it has {len(cells)} fields, but the first row has {len(rows[0])}")
            rows.append(cells)
    except csv.Error as error:
        raise AflakError(f"Line {start + reader.line_num} cannot be read: {error}.") from None
    if not rows:
        raise AflakError("It holds no rows.")
    return rows, delimiter


def _first_line(lines: list[str]) -> int:
    """Pass over comments, and over a title above a row of headings."""
    filled = (n for n, line in enumerate(lines) if line.strip(" \r\t;,")[:1] not in ("", "#"))
    opening = list(itertools.islice(filled, _TITLE_LINES + 2))
    for number, below in itertools.pairwise(opening):
        cells, under = (_cells(lines[n]) for n in (number, below))
        if lines[number].startswith("sep=") or len(cells) > 1:
            is_heading = len(cells) >= len(under) > 1 and not _NUMBER.fullmatch(cells[-1])
            return number if is_heading else opening[0]
    return next(iter(opening), len(lines))


def _delimiter(line: str, otherwise: str) -> str:
    return next((mark for mark in "\t;," if mark in line), otherwise)


def _cells(line: str) -> list[str]:
    bare = _QUOTED.sub("x", line)
    parts = bare.split(_delimiter(bare, ","))
    return [part.strip() for part in parts if part.strip()]


def plain_number(text: str, has_decimal_comma: bool) -> str:
    """Rewrite a spreadsheet's number for Python. Thousands are taken only where certain."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(text):
        return text.replace(grouped[1] or grouped[2] or grouped[3], "").replace(",", ".")
    return _DECIMAL_COMMA.sub(".", text) if has_decimal_comma and "," in text else text


def parse_table(text: str) -> Table:
    """Read a table from delimited text.

    A first row of numbers is data. A heading may give its unit, as in `flux [Jy]`.
    """
    rows, delimiter = parse_rows(text)
    has_commas_free = delimiter != ","
    headings = [f"col{n}" for n in range(1, len(rows[0]) + 1)]
    if _typed(rows[0], has_commas_free).dtype.kind == "U":
        headings = [cell or default for cell, default in zip(rows.pop(0), headings, strict=True)]
    matches = [_WITH_UNIT.fullmatch(heading) for heading in headings]
    names = [
        match[1] if match else heading for match, heading in zip(matches, headings, strict=True)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise AflakError(f'Two columns are named "{repeated[0]}".')
    cells = {name: [row[n] for row in rows] for n, name in enumerate(names)}
    columns: dict[str, NDArray[Any]] = {}
    for name, column in cells.items():
        progress(len(columns), len(cells))
        columns[name] = _typed(column, has_commas_free)
        ensure_room(sum(c.nbytes for c in columns.values()), "Its columns")
    if has_commas_free:
        floats = {name: cells[name] for name in names if columns[name].dtype.kind == "f"}
        columns |= {name: text_column(cells[name]) for name in _ambiguous(floats)}
    return Table(columns, {match[1]: parse_unit(match[2]) for match in matches if match})


def _ambiguous(columns: dict[str, list[str]]) -> Iterator[str]:
    """Beside decimal commas, 131.500 may well be thousands. As text, it cannot be misread."""
    if any("," in cell for cells in columns.values() for cell in cells):
        for name, cells in columns.items():
            dotted = [cell for cell in cells if "." in cell]
            if dotted and all(map(_MAYBE_THOUSANDS.fullmatch, dotted)):
                yield name


def _typed(cells: list[str], has_commas_free: bool) -> NDArray[Any]:
    """A decimal comma is taken only where commas do not part the fields and no point is used."""
    has_decimal_comma = has_commas_free and all(
        "." not in c or c.rfind(",") > c.rfind(".") for c in cells
    )
    texts = [plain_number(cell, has_decimal_comma) for cell in cells]
    filled = [text for text in texts if text not in _BLANKS]
    if not all(map(_NUMBER.fullmatch, filled)) or any(map(_IDENTIFIER.fullmatch, filled)):
        return text_column(cells)
    if all(map(_WHOLE.fullmatch, filled)):
        if len(filled) == len(texts):
            return np.array(list(map(int, texts)), dtype=np.int64)
        if any(abs(int(text)) > 2**53 for text in filled):
            return text_column(cells)
    return np.array([np.nan if text in _BLANKS else float(text) for text in texts])
