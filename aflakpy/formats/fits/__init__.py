"""FITS files. astropy parses headers and compressed tiles; plain pixels are read by offset."""

from aflakpy.formats.fits.reader import list_fits, open_fits
from aflakpy.formats.fits.tables import read_fits_table
from aflakpy.formats.fits.writer import write_fits

FITS_SUFFIXES = tuple(
    plain + packing for plain in (".fits", ".fit", ".fts") for packing in ("", ".gz", ".bz2", ".fz")
)

__all__ = ["FITS_SUFFIXES", "list_fits", "open_fits", "read_fits_table", "write_fits"]
