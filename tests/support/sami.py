"""The cubes of SAMI's galaxy 209807, and the survey's own maps of it."""

import numpy as np
from astropy.io import fits

from tests.support.outside import real_fits, shared

REDSHIFT = 0.05386
_WITH_THE_CUBES = {"Halpha": "halpha", "gas-velocity": "gas_velocity"}


def red_arm():
    return real_fits("sami_209807_sectors_red.fits.gz")


def blue_arm():
    return shared("data/sami/209807_A_sectors_blue.fits.gz")


def map_file(name):
    if name in _WITH_THE_CUBES:
        return real_fits(f"sami_209807_{_WITH_THE_CUBES[name]}_map.fits")
    model = "two-moment" if name.startswith("stellar") else "1-comp"
    return shared(f"data/sami/209807_A_{name}_sectors_{model}.fits")


def survey_map(name, hdu=0):
    return fits.getdata(map_file(name), hdu).reshape(-1, 50, 50)[0]


def brighter_half():
    h_alpha = survey_map("Halpha")
    return h_alpha > np.nanmedian(h_alpha)
