"""Tables of text, as spreadsheets and scripts save them."""

import contextlib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.table import Table
from aflakpy.formats.tables.advice import advice, offering
from aflakpy.formats.tables.cells import MISSING, is_number, readings, typed_columns
from aflakpy.formats.tables.dialect import (
    GAPS,
    SPACES,
    Dialect,
    Row,
    cut_at_gutters,
    cut_at_rule,
    find_dialect,
    is_rule,
)
from aflakpy.formats.tables.headings import named_columns
from aflakpy.formats.tables.layout import Layout, find_layout, wrong_width
from aflakpy.formats.tables.notes import find_notes
from aflakpy.formats.tables.summaries import is_mean, is_total, likely_summaries
from aflakpy.formats.unpacking import MAX_BYTES, read_bytes
from aflakpy.runtime.context import ensure_room, progress, warn
from aflakpy.runtime.errors import AflakError

_BYTES_PER_CHARACTER, _BYTES_PER_CELL = 8, 100  # of memory, while a table is parsed
_ROWS_BETWEEN_CHECKS = 1 << 15
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*')  # Excel's
_FRACTION = re.compile(r"[-+]?(?:\d*\.\d*|\d+(?=e))(?:e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_LONG_RULE = re.compile(r"\s*[-=_]{20,}\s*")


def read_text(path: Path, encoding: str | None = None, most: int = MAX_BYTES) -> str:
    """Return the content of a text file, perhaps gzipped, unless it has more than `most` bytes.

    A node that has an `encoding` setting passes it, and the error names it. Otherwise it is UTF-8.
    """
    return decoded(read_bytes(path, most), path, encoding)


def decoded(content: bytes, path: Path, encoding: str | None) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8-sig").read()
    except LookupError:
        raise AflakError(f'"{encoding}" is not the name of an encoding.') from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        name = (encoding or "utf-8").removesuffix("-sig").upper()
        setting = "" if encoding is None else ', or set "encoding", such as to cp1252 or utf-16'
        raise AflakError(f"{path} is not text in the {name} encoding. Save it as {name}{setting}.")
    return text


def ensure_room_for_cells(text: str) -> None:
    # To find that a mark is absent is ten times as quick as to count none.
    lines, spaces, *marks = (text.count(mark) if mark in text else 0 for mark in "\n ,;\t|")
    cells = lines + sum(marks) + min(spaces, len(text) // 8)
    size = _BYTES_PER_CHARACTER * len(text) + _BYTES_PER_CELL * cells
    ensure_room(size, f"A table of {lines:,} lines")


def parse_table(
    text: str,
    *,
    delimiter: str = "",
    decimal: str = "",
    heading: int | None = None,
    comment: str = "#",
    missing: Sequence[str] = (),
) -> Table:
    """Read a table from delimited text. What is not given is settled from the text.

    `heading` is the line of the headings, from 1, or 0 for none. `decimal` is the decimal mark of
    numbers that can be read in two ways. `missing` holds further marks for a missing number.
    """
    lines, dialect, layout = _settled(text, delimiter, heading, comment)
    names, units = named_columns(layout.headings or [""] * layout.width, layout.units)
    usual_decimal = "," if dialect.delimiter == ";" else ""

    def columns_of(lines: list[str]) -> dict[str, NDArray[Any]]:
        # Floats are converted as they are split only where no cell can say otherwise of them.
        has_commas = dialect.delimiter != "," and "," in text
        is_plain = not (missing or has_commas or (decimal or usual_decimal) == ",")
        found = dict(zip(names, _columns(lines, dialect, layout, is_plain), strict=True))
        cells = {name: column for name, column in found.items() if isinstance(column, list)}
        for name in cells:
            if bare := _without_per_cent(cells[name]):
                cells[name], units[name] = bare, u.percent
        typed = typed_columns(cells, decimal, missing, usual_decimal)
        return {name: typed[name] if name in typed else np.asarray(found[name]) for name in names}

    columns = None
    for summary in likely_summaries(lines, dialect, layout):
        above = columns_of(lines[: summary[0].line])
        if any(is_total(row, above.values()) or is_mean(row, above.values()) for row in summary):
            warn(f"The totals or statistics from line {summary[0].line + 1} on are left out.")
            columns = above
            break
    columns = columns or columns_of(lines)
    if layout.doubt:
        warn(layout.doubt)
    for name, stated in zip(names, layout.headings, strict=False):
        if not stated and columns[name].dtype.kind == "f" and np.isnan(columns[name]).all():
            del columns[name]  # a margin
    return Table(columns, {name: unit for name, unit in units.items() if name in columns})


def parse_rows(text: str) -> tuple[list[list[str]], str]:
    """Return the headings and the rows below them, all of one length, and their delimiter."""
    with offering(()):
        lines, dialect, layout = _settled(text, "", None, "#")
        columns = _split_by_csv(lines, dialect, layout)
    if summary := next(likely_summaries(lines, dialect, layout), None):
        last, above = summary[-1], (_likely_numbers(cells[:-1]) for cells in columns)
        if "sum" not in last.cells and is_total(last, above):  # "sum" may be a setting's value
            warn(f"Line {last.line + 1} holds totals, and is left out.")
            columns = [cells[:-1] for cells in columns]
    if dialect.delimiter == ";":  # with which 1.500 is likely thousands, unless 0.5 is there too
        dotted = [
            found
            for cells in columns
            for c in cells
            if "." in (found := readings(c)).get(".", "") and "," not in c
        ]
        if dotted and all(len(found) > 1 for found in dotted):
            raise _two_readings(dotted[0]["."], dotted[0])
    rows = zip(*columns, strict=True)
    return [*filter(None, [layout.headings]), *map(list, rows)], dialect.delimiter


def plain_number(text: str, has_decimal_comma: bool) -> str:
    """Rewrite a spreadsheet's lone number for Python. One such as 1,500 is refused."""
    found = readings(text)
    if len(set(found.values())) > 1 and "," in text:
        raise _two_readings(text, found)
    return found.get(".") or (found.get(",", text) if has_decimal_comma or "." in text else text)


def _two_readings(text: str, found: dict[str, str]) -> AflakError:
    small, large = sorted(map(float, found.values()), key=abs)
    return AflakError(
        f'"{text}" may be {small:g} or {large:.0f}. Write it with another count of decimals.'
    )


def _settled(
    text: str, delimiter: str, heading: int | None, comment: str
) -> tuple[list[str], Dialect, Layout]:
    ensure_room_for_cells(text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.removeprefix("\ufeff").split("\n")
    if declared := _DECLARED.fullmatch(lines[0].strip(" ")):
        delimiter, lines[0] = delimiter or declared[1], ""
    is_framed = any(map(is_rule, lines[:3]))
    is_closing = is_rule if is_framed else _LONG_RULE.fullmatch
    while lines and (not lines[-1].strip(" \t,;\x1a") or is_closing(lines[-1])):
        lines.pop()
    lines = lines if delimiter else cut_at_gutters(cut_at_rule(lines), comment)
    dialect = find_dialect(lines, delimiter, comment)
    layout = find_layout(lines, dialect, heading)
    if (notes := find_notes(lines, dialect, layout)) is not None:
        warn(
            f'Line {notes + 1}, "{lines[notes].strip():.40}", and any below are left out as notes.'
        )
        del lines[notes:]
        while not lines[-1].strip(" \t,;"):
            lines.pop()
    return lines, dialect, layout


def _columns(
    lines: list[str], dialect: Dialect, layout: Layout, is_plain: bool
) -> Sequence[list[str] | NDArray[np.float64]]:
    """Return each column as cells, or as floats if NumPy, which is far faster, can be trusted."""
    body = "\n".join(lines[layout.start :])
    is_bare = '"' not in body and not (dialect.comment and dialect.comment in body)
    is_splittable = dialect.delimiter != GAPS and (dialect.delimiter != SPACES or body.isascii())
    del body
    rows = dialect.sample(lines, layout.start) if is_bare and is_splittable else []
    if rows and all(len(row.cells) == layout.width for row in rows):
        floats = [
            is_plain and all(map(is_number, cells)) and any(map(_FRACTION.fullmatch, cells))
            for cells in zip(*(row.cells for row in rows), strict=True)
        ]
        for are_floats in dict.fromkeys([tuple(floats), (False,) * layout.width]):
            with contextlib.suppress(ValueError):
                return list(_split_by_numpy(lines[layout.start :], dialect, are_floats))
    return _split_by_csv(lines, dialect, layout)


def _split_by_numpy(
    lines: list[str], dialect: Dialect, are_floats: Sequence[bool]
) -> Iterator[list[str] | NDArray[np.float64]]:
    """Raises ValueError at anything that needs a closer look."""
    dtype = np.dtype([("", float if is_float else object) for is_float in are_floats])
    delimiter = None if dialect.delimiter == SPACES else dialect.delimiter
    parts = []
    for first in range(0, len(lines), _ROWS_BETWEEN_CHECKS):
        progress(first, len(lines))
        if any(map(str.strip, some := lines[first : first + _ROWS_BETWEEN_CHECKS])):
            parts.append(np.loadtxt(some, dtype, comments=None, delimiter=delimiter, ndmin=1))
    for number, name in enumerate(dtype.names or ()):
        if are_floats[number]:
            yield np.concatenate([part[name] for part in parts])
            continue
        cells = [cell.strip() for part in parts for cell in part[name].tolist()]
        if number == 0 and not any(are_floats) and "" in cells:
            raise ValueError("a row may be blank")
        yield cells


def _split_by_csv(lines: list[str], dialect: Dialect, layout: Layout) -> list[list[str]]:
    width, flat = layout.width, []
    for count, (line, cells) in enumerate(dialect.rows(lines, layout.start)):
        if not count % _ROWS_BETWEEN_CHECKS:
            progress(line, len(lines))
        if len(cells) != width:
            row = Row(line, [cell.strip() for cell in cells])
            is_remark = len(cells) > width and dialect.is_comment(cells[width])
            if not row.fits(width) and not (is_remark and dialect.delimiter in (SPACES, GAPS)):
                raise wrong_width(line, row.width if len(cells) > width else len(cells), width)
            del cells[width:]
        flat += cells
    columns = [list(map(str.strip, flat[n::width])) for n in range(width)]
    if dialect.comment and not (flat and all(map(is_number, columns[0][:20]))):
        _warn_of_hidden_rows(lines, dialect, layout)
    return columns


def _warn_of_hidden_rows(lines: list[str], dialect: Dialect, layout: Layout) -> None:
    """Among names, "#12" or "#ff0000" may be one more, and not a row that was commented out."""
    uncommenting = Dialect(dialect.delimiter, "")
    for number in range(layout.start, len(lines)):
        line = lines[number]
        is_tight = line.startswith(dialect.comment) and line[len(dialect.comment) :][:1].strip()
        if is_tight and dialect.is_comment(line):
            rows = uncommenting.sample([line])
            if rows and rows[0].fits(layout.width):
                warn(
                    f"Line {number + 1} starts with {dialect.comment}, and is left out like any "
                    "other that does."
                    + advice("comment", 'Empty the setting "comment" if they are data.')
                )
                return


def _without_per_cent(cells: list[str]) -> list[str] | None:
    """Return the bare numbers, if all have the sign that a spreadsheet saves with them."""
    filled = (cell for cell in cells if cell not in MISSING)
    if not all(cell.endswith("%") and is_number(cell[:-1].rstrip()) for cell in filled):
        return None
    bare = [cell.removesuffix("%").rstrip() for cell in cells]
    return None if bare == cells else bare


def _likely_numbers(cells: Sequence[str]) -> NDArray[np.float64]:
    return np.array([float(next(iter(readings(cell).values()), "nan")) for cell in cells])
