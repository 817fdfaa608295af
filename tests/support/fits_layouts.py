"""Small FITS files, laid out as a pipeline lays out its own."""

import warnings

import numpy as np
from astropy.io import fits
from astropy.table import Table

from aflakpy import AflakWarning
from aflakpy.formats.fits import open_fits

ONE = np.ones((4, 5), np.float32)


def image(data, name=None, version=None, **cards):
    hdu = fits.ImageHDU(data, name=name, ver=version)
    hdu.header.update(cards)
    return hdu


def table(columns, name=None, units={}, **cards):  # noqa: B006
    hdu = fits.table_to_hdu(Table(columns))
    for number, column in enumerate(columns, 1):
        if column in units:
            hdu.header[f"TUNIT{number}"] = units[column]
    hdu.header.update(cards | ({"EXTNAME": name} if name else {}))
    return hdu


def saved(folder, *extensions, data=None, **cards):
    primary = fits.PrimaryHDU(data)
    primary.header.update(cards)
    path = folder / f"{len(list(folder.iterdir()))}.fits"
    fits.HDUList([primary, *extensions]).writeto(path)
    return path


def opened(path, **options):
    """Return the array, and all that was said of it."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", AflakWarning)
        array = open_fits(path, **options)
    return array, " ".join(str(each.message) for each in said)
