"""FITS files. astropy parses headers and compressed tiles; plain pixels are read by offset."""

from aflakpy.formats.fits.reader import open_fits
from aflakpy.formats.fits.tables import read_fits_table
from aflakpy.formats.fits.writer import write_fits

__all__ = ["open_fits", "read_fits_table", "write_fits"]
