"""FITS tables, with their nulls as blanks and their ragged columns padded."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.table import Table, with_blanks
from aflakpy.formats.fits.hdus import Hdu, astropy_hdus, list_hdus
from aflakpy.formats.fits.roles import Contents
from aflakpy.formats.fits.storage import Storage, open_storage
from aflakpy.formats.tables.advice import advice
from aflakpy.runtime.context import ensure_room, warn
from aflakpy.runtime.errors import AflakError

_MOST_COLUMNS = 999
_MOST_PADDING = 1 << 24  # cells, beyond ten times those that hold something
_HOUSEKEEPING = ("PROVENANCE", "ASDF", "LDAC_IMHEAD", "WCS-TAB", "WCS-TABLE")


def read_fits_table(path: Path, wanted: str = "") -> Table:
    """Read the table with this name or number, or else the file's first."""
    from aflakpy.formats.tables.headings import column_units
    from aflakpy.formats.tables.sky_columns import in_icrs, meta_in

    storage = open_storage(path)
    contents = Contents(list_hdus(storage))
    tables = [hdu for hdu in contents.hdus if hdu.is_table]
    if not tables:
        raise AflakError(f"{path} has no table.")
    if wanted.strip():
        try:
            table = contents.chosen(wanted, tables, "table").hdu
        except AflakError as error:
            raise AflakError(f"Cannot read {path}: {error}.") from None
    else:
        table, *others = [hdu for hdu in tables if hdu.name not in _HOUSEKEEPING] or tables[:1]
        if others:
            warn(
                f"HDU {contents.spelling(table)} is read, the first of {len(others) + 1} tables."
                + advice(
                    "hdu", f'For another, set "hdu", such as to {contents.spelling(others[0])}.'
                )
            )
    columns = read_columns(storage, table)
    numbered = enumerate(column_names(table), 1)
    texts = {name: table.text(f"TUNIT{n}") for n, name in numbered if name in columns}
    read = Table(columns, column_units(texts))
    if not any(name.endswith(".ra") for name in columns):
        return read
    with astropy_hdus(storage) as opened:
        return in_icrs(read, meta_in(opened[table.index].header.get("COMMENT", ())))


def column_names(table: Hdu) -> list[str]:
    """Return a name for each column. One that has none, or another's, goes by its number."""
    count = table.get("TFIELDS")
    names: dict[str, None] = {}
    for number in range(1, min(count, _MOST_COLUMNS) + 1 if isinstance(count, int) else 1):
        name = table.text(f"TTYPE{number}") or f"col{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


def read_columns(storage: Storage, hdu: Hdu) -> dict[str, NDArray[Any]]:
    names = column_names(hdu)
    stored = hdu.number("NAXIS1", 0) * hdu.number("NAXIS2", 0) + hdu.number("PCOUNT", 0)
    has_text = any("A" in hdu.text(f"TFORM{n + 1}") for n in range(len(names)))
    ensure_room(stored * (10 if has_text else 3), f"The table in HDU {hdu}")
    columns = {}
    with astropy_hdus(storage) as opened:
        table = opened[hdu.index]
        for number, name in enumerate(names, 1):
            if hdu.get(f"TTYPE{number}") != name:
                table.header[f"TTYPE{number}"] = name
            if re.match(
                r"\d*[PQ]", hdu.text(f"TFORM{number}")
            ):  # astropy scales only its first row
                table.header.remove(f"TSCAL{number}", ignore_missing=True)
                table.header.remove(f"TZERO{number}", ignore_missing=True)
        for number, name in enumerate(names):
            if (values := _column(table, hdu, number)) is None:
                warn(f'The column "{name}" is left out: its rows differ too much in length.')
            else:
                columns[name] = values
    return columns


def _column(table: Any, hdu: Hdu, number: int) -> NDArray[Any] | None:
    column, values = table.columns[number], np.asarray(table.data.field(number))
    if values.dtype.kind == "O":
        return _padded(
            column, values, hdu.number(f"TSCAL{number + 1}", 1), hdu.number(f"TZERO{number + 1}", 0)
        )
    if values.dtype.kind in "SU":
        return _text(values)
    values = values.astype(values.dtype.newbyteorder("="))
    records = table.data.view(np.ndarray)
    stored = records[records.dtype.names[number]]  # before TSCAL and TZERO
    if stored.dtype.kind == "S":  # in an ASCII table
        null = str(column.null or "").strip().encode()
        return with_blanks(values, np.isin(np.char.strip(stored), (null, b"")))
    if column.format.endswith("L"):
        return with_blanks(values, (stored == 0).reshape(values.shape))
    if stored.dtype.kind in "iu" and isinstance(column.null, int) and stored.size == values.size:
        # Some writers give the null of an unsigned column as its value, which no stored one equals.
        limits = np.iinfo(stored.dtype)
        compared = stored if limits.min <= column.null <= limits.max else values
        return with_blanks(values, (compared == column.null).reshape(values.shape))
    return values


def _padded(column: Any, rows: NDArray[Any], scale: float, zero: float) -> NDArray[Any] | None:
    """Return a column of variable length as text, or as rows that end in blanks."""
    if column.format.p_format == "A":
        return _text(np.array(["".join(row) for row in rows], str))
    lengths = np.array([np.size(row) for row in rows], int)
    longest = int(lengths.max(initial=0))
    if len(rows) * longest > 10 * lengths.sum() + _MOST_PADDING:
        return None
    ensure_room(len(rows) * longest * 20, f'The column "{column.name}"')
    cells = np.concatenate([np.ravel(row) for row in rows if np.size(row)] or [np.zeros(0)])
    missing = np.arange(longest) >= lengths[:, None]
    values = np.zeros(missing.shape, cells.dtype.newbyteorder("="))
    values[~missing] = cells
    if isinstance(column.null, int) and column.format.p_format in "BIJK":
        missing |= values == column.null
    if (scale, zero) == (1, 2**63) and values.dtype == np.int64:
        values = values.astype(np.uint64) ^ np.uint64(2**63)
    elif (scale, zero) != (1, 0):
        values = values * np.float64(scale) + zero
    return with_blanks(values, missing)


def _text(values: NDArray[Any]) -> NDArray[Any]:
    """astropy leaves as bytes a column that is not ASCII."""
    is_bytes = values.dtype.kind == "S"
    return np.char.rstrip(np.char.decode(values, errors="replace") if is_bytes else values)
