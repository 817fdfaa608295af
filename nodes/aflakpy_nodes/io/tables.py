"""Tables."""

from typing import Annotated, Literal

import aflakpy
from aflakpy import (
    FITS_SUFFIXES,
    TABLE_SUFFIXES,
    InputFile,
    Range,
    Suggestions,
    Table,
    list_fits,
    load_sample,
    node,
    reader,
    reading,
)

_MARKS = {
    "auto": "", "comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|", "point": ".",
}  # fmt: skip


def _tables_of(file: InputFile) -> dict[str, str]:
    is_fits = not file.sample and file.path.name.lower().endswith(FITS_SUFFIXES)
    return list_fits(file.path, tables=True) if is_fits else {}


@reader(*TABLE_SUFFIXES, *FITS_SUFFIXES, default=True)
@node("io.read_table", version=2)
def read_table(
    file: InputFile,
    *,
    hdu: Annotated[str, Suggestions(_tables_of)] = "",
    sheet: str = "",
    encoding: str = "utf-8-sig",
    delimiter: Literal["auto", "comma", "semicolon", "tab", "space", "bar"] = "auto",
    decimal: Literal["auto", "point", "comma"] = "auto",
    heading: Annotated[int, Range(0)] | None = None,
    comment: str = "#",
    missing: str = "",
    readme: InputFile | None = None,
) -> Table:
    """Open a table: delimited text, ECSV, IPAC, CDS, SExtractor, VOTable, Excel or FITS.

    The format is told from the content, which may be gzipped. A heading may give its unit, as in
    "flux [Jy]", and so may a row below it. Missing numbers become NaN.

    Parameters
    ----------
    file
        The table.
    hdu
        The name or number of a FITS file's HDU, in place of its first table.
    sheet
        The name of a workbook's sheet, or of a VOTable's or VizieR's table, or its number from 1.
    encoding
        Of a text file, such as cp1252 or utf-16. The default is UTF-8.
    delimiter
        What parts the fields of a text file.
    decimal
        The decimal mark of numbers that can be read in two ways, such as 1,500.
    heading
        The line or row of the headings, from 1, or 0 if there are none. If it holds something
        else, the rows start below it.
    comment
        What starts a line that is not data. Leave it empty if none does.
    missing
        Further marks for a missing number, parted by spaces, such as "-999 99.0".
    readme
        The ReadMe that describes the columns of a CDS catalogue's file.

    Returns
    -------
    result
        The columns, with their units.
    """
    if file.sample:
        return load_sample(file.sample, Table)
    with reading(file.path, "a table"):
        return aflakpy.open_table(
            file.path,
            hdu=hdu,
            sheet=sheet,
            readme=readme.path if readme else None,
            encoding=encoding,
            delimiter=_MARKS[delimiter],
            decimal=_MARKS[decimal],
            heading=heading,
            comment=comment.strip(),
            missing=[mark.rstrip(",") for mark in missing.split()],
        )
