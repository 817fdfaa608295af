"""The equivalent-width map as a spectral-cube user would write it: CUBE OUTPUT."""

import sys
import warnings

import numpy as np
from astropy import units as u
from astropy.io import fits
from spectral_cube import LazyMask, SpectralCube

DO_NOT_USE = 1024


def open_cube(path):
    """Return the flux with MaNGA's mask, which is read only where it is needed."""
    warnings.simplefilter("ignore")
    cube = SpectralCube.read(path, hdu="FLUX")
    flags, ivar = fits.getdata(path, "MASK"), fits.getdata(path, "IVAR")
    cube = cube.with_mask(LazyMask(lambda f: f & DO_NOT_USE == 0, data=flags, wcs=cube.wcs))
    return cube.with_mask(LazyMask(lambda weight: weight != 0, data=ivar, wcs=cube.wcs))


def band(cube, start, stop):
    part = cube[start:stop]
    axis = part.spectral_axis.to_value(u.Angstrom)
    return part.mean(axis=0), axis.mean(), abs(axis[1] - axis[0]) * len(axis)


def equivalent_width(blue, line, red):
    share = (line[1] - blue[1]) / (red[1] - blue[1])
    continuum = (1 - share) * blue[0].value + share * red[0].value
    return (1 - line[0].value / np.where(continuum > 0, continuum, np.nan)) * line[2]


if __name__ == "__main__":
    cube = open_cube(sys.argv[1])
    blue, line, red = band(cube, 3098, 3118), band(cube, 3133, 3153), band(cube, 3173, 3193)
    fits.writeto(sys.argv[2], equivalent_width(blue, line, red), line[0].header, overwrite=True)
