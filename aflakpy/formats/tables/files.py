"""Opens a table's file, in whichever format its content shows."""

from pathlib import Path
from typing import Any

from aflakpy.data.table import Table
from aflakpy.formats.delimited import decoded, parse_table, read_text
from aflakpy.formats.ecsv import parse_ecsv
from aflakpy.formats.fits import FITS_SUFFIXES, read_fits_table
from aflakpy.formats.tables.advice import offering
from aflakpy.formats.tables.choosing import chosen_text
from aflakpy.formats.tables.described import described_format, parse_described, parse_with_readme
from aflakpy.formats.unpacking import read_bytes
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import held_at

_FITS = b"SIMPLE  ="
_XML = (b"<?xml", b"<!--", b"<!DOCTYPE", b"<VOTABLE", b"<html")
_UNREAD: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as .xlsx, with no password",
    b"BZh91AY": "packed by bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed by xz. Unpack it, or use gzip",
    b"PAR1\x15": "a Parquet file. Save it as ECSV or FITS",
    b"\x89HDF": "an HDF5 file. Save it as ECSV or FITS",
    (b'{"', b"{\n", b"{\r", b"[{", b"[\n", b"[\r"): "JSON. Save it as CSV",
    (b"\\begin{", b"\\documentclass"): "LaTeX. Save it as CSV",
}


def open_table(path: Path, **settings: Any) -> Table:
    """Read a table from a file of any format.

    The settings are `hdu`, `sheet`, `readme`, `encoding` and those of `parse_table`. A message
    names only the ones that were passed, so a node passes those that it has.
    """
    with offering(settings):
        return _opened(path, **settings)


def _opened(
    path: Path,
    *,
    hdu: str = "",
    sheet: str = "",
    readme: Path | None = None,
    encoding: str | None = None,
    **dialect: Any,
) -> Table:
    if isinstance(held := held_at(path), Table):
        return held
    if held is not None or path.name.lower().endswith(FITS_SUFFIXES):
        return read_fits_table(path, hdu)
    with path.open("rb") as stream:
        is_fits = stream.read(len(_FITS)) == _FITS  # for which there is no limit of size
    if is_fits or (content := read_bytes(path)).startswith(_FITS):
        return read_fits_table(path, hdu)
    if reason := next((why for start, why in _UNREAD.items() if content.startswith(start)), ""):
        raise AflakError(f"it is {reason}")
    if content.startswith(b"PK\x03\x04"):
        from aflakpy.formats.tables.workbook import sheet_text

        dialect["delimiter"] = "\t"
        return parse_table(sheet_text(content, sheet), **dialect)
    if (markup := content.removeprefix(b"\xef\xbb\xbf").lstrip()).startswith(_XML):
        from aflakpy.formats.tables.votable import parse_votable

        return parse_votable(markup, sheet)
    text = decoded(content, path, encoding).removeprefix("\ufeff")
    del content, markup
    if readme:
        return parse_with_readme(text, path.name, read_text(readme, encoding))
    if text[:1000].lstrip().startswith("# %ECSV"):
        return parse_ecsv(text)
    is_stated = dialect.get("delimiter") or dialect.get("heading") is not None
    if not is_stated and (format := described_format(text)):
        return parse_described(text, format)
    return parse_table(chosen_text(text, sheet), **dialect)
