"""Tables as ECSV."""

import io
import json
from typing import Any, BinaryIO

import numpy as np
from astropy.units import UnrecognizedUnit

from aflakpy.data.table import Table
from aflakpy.data.units import parse_standard_unit
from aflakpy.formats.delimited import ensure_room_for_cells
from aflakpy.runtime.context import ensure_room, progress
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly

RECORD_LINE = "\n# meta:\n#   provenance: "
_BYTES_AT_ONCE = 1 << 20


def parse_ecsv(text: str) -> Table:
    """Read a table, with its units, from the text of an ECSV file."""
    from astropy.io import ascii

    ensure_room_for_cells(text)
    lines = text.splitlines()
    longest = max((len(line) for line in lines if not line.startswith("#")), default=0)
    what = f"A table of {len(lines):,} lines, the longest of {longest:,} characters,"
    ensure_room(8 * longest * len(lines), what)
    try:
        with quietly():
            table = ascii.read(lines, format="ecsv", guess=False)
    except MemoryError:
        raise
    except Exception as error:  # astropy raises nearly anything at a damaged header
        raise AflakError(f"It is not valid ECSV: {error}") from None
    columns, units = {}, {}
    for name, column in table.columns.items():
        values: Any = np.ma.asarray(getattr(column, "value", column))
        if values.dtype.kind not in "biufSU":
            values = values.astype(str)
        if np.ma.is_masked(values):
            is_text = values.dtype.kind in "SU"
            values = values.filled("") if is_text else values.astype(np.float64).filled(np.nan)
        columns[name] = np.asarray(values)
        if (unit := getattr(column, "unit", None)) is not None:
            is_known = not isinstance(unit, UnrecognizedUnit)
            units[name] = unit if is_known else parse_standard_unit(str(unit))
    return Table(columns, units)


def write_ecsv(table: Table, stream: BinaryIO, record: str = "") -> None:
    """Write some rows at a time, since astropy needs thirty times their size to format them."""

    def text_of(rows: slice) -> str:
        part = Table({name: column[rows] for name, column in table.columns.items()}, table.units)
        part.to_astropy().write(text := io.StringIO(), format="ascii.ecsv")
        return text.getvalue()

    heading = text_of(slice(0))
    before, schema, after = heading.partition("\n# schema: ")
    # JSON is YAML too, and on one line it can be read back without a YAML parser.
    meta = RECORD_LINE + json.dumps(record) if record else ""
    stream.write((before + meta + schema + after).encode())
    size = sum(column.nbytes for column in table.columns.values())
    step = max(1, len(table) * _BYTES_AT_ONCE // max(1, size))
    for first in range(0, len(table), step):
        progress(first, len(table))
        lines = text_of(slice(first, first + step)).split("\n", heading.count("\n"))
        stream.write(lines[-1].encode())
