"""Tables as ECSV."""

import io
import json
from typing import Any, BinaryIO

import numpy as np
from astropy.units import UnrecognizedUnit

from aflakpy.values.errors import AflakError
from aflakpy.values.library_warnings import quietly
from aflakpy.values.table import Table
from aflakpy.values.units import parse_standard_unit

RECORD_LINE = "\n# meta:\n#   provenance: "


def parse_ecsv(text: str) -> Table:
    from astropy.io import ascii

    try:
        with quietly():
            table = ascii.read(text.splitlines(), format="ecsv", guess=False)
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
    text = io.StringIO()
    table.to_astropy().write(text, format="ascii.ecsv")
    header, schema, rows = text.getvalue().partition("\n# schema: ")
    # JSON is YAML too, and on one line it can be read back without a YAML parser.
    meta = RECORD_LINE + json.dumps(record) if record else ""
    stream.write((header + meta + schema + rows).encode())
