"""Small cubes, in memory and on disk."""

import astropy.units as u
import numpy as np
from astropy.io import fits

from aflakpy import Array, LinearAxis, SpectralAxis
from aflakpy.formats.fits import open_fits, write_fits

SKY_CARDS = {
    "CTYPE1": "RA---TAN", "CRVAL1": 30.0, "CRPIX1": 2.0, "CDELT1": -1e-4, "CUNIT1": "deg",
    "CTYPE2": "DEC--TAN", "CRVAL2": 60.0, "CRPIX2": 3.0, "CDELT2": 1e-4, "CUNIT2": "deg",
}  # fmt: skip
WAVE_CARDS = {
    "CTYPE3": "WAVE",
    "CRVAL3": 5000.0,
    "CRPIX3": 1.0,
    "CDELT3": 2.0,
    "CUNIT3": "Angstrom",
}


def cube_of(values, centres=None, axis_unit=u.Angstrom, kind="WAVE", **options):
    """Return a cube; a plain list of values becomes the spectrum of its one spaxel."""
    values = np.asarray(values)
    values = values.reshape(-1, 1, 1) if values.ndim == 1 else values
    centres = 5000.0 + np.arange(len(values)) if centres is None else centres
    axis = SpectralAxis.from_centres(centres, axis_unit, kind)
    return Array.of(values, axes=(axis, LinearAxis(), LinearAxis()), **options)


def write_cube(path, data, cards=None, **extensions):
    header = fits.Header(SKY_CARDS | WAVE_CARDS | {"BUNIT": "Jy"} | (cards or {}))
    hdus = [fits.PrimaryHDU(np.asarray(data), header)]
    hdus += [fits.ImageHDU(np.asarray(pixels), name=name) for name, pixels in extensions.items()]
    fits.HDUList(hdus).writeto(path, overwrite=True)
    return path


def radio_cube(folder):
    """Return noise on a patch of sky, in 53 channels from 2500 to 5880 m/s."""
    cards = {
        "CTYPE1": "RA---SFL", "CRVAL1": 51.4, "CRPIX1": 50.0, "CDELT1": -0.0064,
        "CTYPE2": "DEC--SFL", "CRVAL2": 30.6, "CRPIX2": 50.0, "CDELT2": 0.0064,
        "CTYPE3": "VOPT", "CRVAL3": 3150.0, "CRPIX3": 11.0, "CDELT3": 65.0, "CUNIT3": "m/s",
    }  # fmt: skip
    return open_fits(write_cube(folder / "radio.fits", noisy(53, 100, 100, blanks=0), cards))


def noisy(*shape, seed=0, blanks=0.1):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < blanks, np.nan, rng.normal(5, 1, shape))


def reread(data, path):
    with path.open("wb") as stream:
        write_fits(data, stream)
    return open_fits(path)


def gaussian(centre, sigma, kind="WAVE"):
    x = np.arange(6540, 6590, 0.25)
    return cube_of(np.exp(-0.5 * ((x - centre) / sigma) ** 2), x, kind=kind)
