"""Tables as ECSV."""

import io
import json
import re
from typing import Any, BinaryIO

from astropy.units import UnrecognizedUnit
from numpy.typing import NDArray

from aflakpy.data.table import Table
from aflakpy.data.units import parse_standard_unit
from aflakpy.runtime.context import progress
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly

RECORD_LINE = "\n# meta:\n#   provenance: "
_BYTES_AT_ONCE = 1 << 20
_FRAGILE = re.compile(r"^\s|\s$|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def parse_ecsv(text: str) -> Table:
    """Read a table, with its units, from the text of an ECSV file."""
    from astropy.io import ascii
    from astropy.table import MaskedColumn

    from aflakpy.formats.delimited import ensure_room_for_cells
    from aflakpy.formats.tables.described import astropy_lines, from_astropy

    class Outputter(ascii.ecsv.EcsvOutputter):  # type: ignore[misc]
        """Leaves a sky position or a time as the plain columns that the file has."""

        __call__ = ascii.core.TableOutputter.__call__

    ensure_room_for_cells(text)
    lines = astropy_lines(text.replace("\r\n", "\n"))
    try:
        with quietly():
            table = ascii.read(lines, format="ecsv", guess=False, outputter_cls=Outputter)
    except MemoryError:
        raise
    except Exception as error:  # astropy raises nearly anything at a damaged header
        raise AflakError(f"It is not valid ECSV: {error}") from None
    for name in table.colnames if "__serialized_columns__" in table.meta else ():
        if (mask := f"{name}.mask") in table.colnames:
            table[name] = MaskedColumn(table[name], mask=table.columns.pop(mask))
    return from_astropy(table, _unit)


def _unit(_name: str, unit: Any) -> Any:
    return parse_standard_unit(str(unit)) if isinstance(unit, UnrecognizedUnit) else unit


def on_one_line(heading: str) -> str:
    """Join a heading that was wrapped in its cell. ECSV cannot hold a name with a line break."""
    lines = heading.splitlines()
    return heading if lines == [heading] else " ".join(filter(None, map(str.strip, lines)))


def write_ecsv(table: Table, stream: BinaryIO, record: str = "") -> None:
    """Write some rows at a time, since astropy needs thirty times their size to format them."""

    names = {name: on_one_line(name) for name in table.columns}
    if len(set(names.values())) < len(names):
        raise AflakError("Two columns' names differ only in a line break, which ECSV cannot hold.")
    table = Table(
        {names[name]: column for name, column in table.columns.items()},
        {names.get(name, name): unit for name, unit in table.units.items()},
    )
    fragile = [name for n, name in enumerate(table.columns) if _is_fragile(table.columns[name], n)]

    def text_of(rows: slice) -> str:
        columns = {name: column[rows] for name, column in table.columns.items()}
        part = Table(
            columns | {name: columns[name].astype(object) for name in fragile}, table.units
        )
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


def _is_fragile(column: NDArray[Any], place: int) -> bool:
    """Return whether readers would trim its text or take it for comments, unless it is in JSON."""
    if column.dtype.kind != "U" or column.ndim > 1:
        return False
    return any(_FRAGILE.search(cell) or (not place and cell.startswith("#")) for cell in column)
