"""Small radio cubes that differ in frame, convention, line or beam."""

import numpy as np
from astropy.coordinates import SkyCoord

from aflakpy.formats.fits import open_fits
from tests.support.cubes import write_cube

C_KMS = 299_792.458
CO_1_0, CO_2_1 = 115.2712018e9, 230.538e9


def line_cube(folder, centre=1500.0, **cards):
    """Return 1 Jy/beam at `centre` km/s, in the middle of 81 channels of 2 km/s."""
    usual = {
        "CTYPE3": "VRAD", "CUNIT3": "km/s", "CRVAL3": centre, "CRPIX3": 41.0, "CDELT3": 2.0,
        "SPECSYS": "LSRK", "RESTFRQ": CO_1_0, "BUNIT": "Jy/beam", "BMAJ": 3e-4, "BMIN": 3e-4,
        "CRPIX1": 5.0, "CRPIX2": 5.0,
    }  # fmt: skip
    line = np.exp(-0.5 * ((np.arange(81) - 40) / 4) ** 2)
    path = folder / f"{len(list(folder.iterdir()))}.fits"
    return open_fits(write_cube(path, line[:, None, None] * np.ones((9, 9)), usual | cards))


def towards_the_apex(cube):
    """Return what LSRK adds in km/s: the Sun moves at 20 towards 18h, +30 degrees of 1900."""
    apex = SkyCoord("18h", "30d", frame="fk4", equinox="B1900")
    return 20 * np.cos(cube.sky.wcs.pixel_to_world(4, 4).separation(apex.icrs).rad)
