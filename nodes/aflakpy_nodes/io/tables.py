"""Tables."""

from aflakpy import (
    FITS_SUFFIXES,
    InputFile,
    Table,
    load_sample,
    node,
    parse_ecsv,
    parse_table,
    read_fits_table,
    read_text,
    reader,
    reading,
)


@reader(".csv", ".tsv", ".ecsv", *FITS_SUFFIXES, default=True)
@node("io.read_table", version=1)
def read_table(file: InputFile, *, hdu: str = "", encoding: str = "utf-8-sig") -> Table:
    """Open a CSV, ECSV or FITS table.

    In CSV, fields are parted by tabs, semicolons, commas or spaces, and a heading may give its
    unit, as in "flux [Jy]". Decimal commas are understood. Empty numbers become NaN.

    Parameters
    ----------
    file
        The table.
    hdu
        The name or number of a FITS file's HDU, in place of its first table.
    encoding
        Of a text file, such as cp1252 or utf-16. The default is UTF-8.

    Returns
    -------
    result
        The columns, with their units.
    """
    if file.sample:
        return load_sample(file.sample, Table)
    with reading(file.path, "a table"):
        if file.path.name.lower().endswith(FITS_SUFFIXES):
            return read_fits_table(file.path, hdu)
        text = read_text(file.path, encoding)
        return parse_ecsv(text) if text.lstrip().startswith("# %ECSV") else parse_table(text)
