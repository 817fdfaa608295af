"""A made-up galaxy whose emission lines are known, in a file laid out as MaNGA's cubes are."""

import numpy as np
from astropy.io import fits

from tests.support.line_peer import NITROGEN, C

FIRST_WAVELENGTH = 3622.0  # Angstrom; each channel is one more
H_ALPHA = 6764.5  # as observed: the middle of the channels 3133:3153 of the aflak paper's band
DO_NOT_USE = 1024


def synthetic_cube(folder, *, size, channels):
    """Write FLUX, IVAR, MASK, and TRUTH: H-alpha's peak, centre and sigma, and the continuum.

    Outside a round field of view the flux has no weight and the truth is NaN.
    """
    north, west = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    is_seen = north**2 + west**2 < 0.9
    radius = np.hypot(west, 1.5 * north)
    speed = 160 * west / np.sqrt(radius**2 + 0.1)
    continuum = 0.1 + 0.7 / (1 + (radius / 0.25) ** 2)
    peak = 0.2 + 4 * np.exp(-((radius / 0.35) ** 2))
    centre, sigma = H_ALPHA * (1 + speed / C), 2.2 - 0.5 * radius

    wavelength = FIRST_WAVELENGTH + np.arange(channels).reshape(-1, 1, 1)
    clean = continuum * (1 - 5e-5 * (wavelength - H_ALPHA))
    for shift, strength in zip((1, *NITROGEN), (1, 0.36, 0.12), strict=True):
        offset = (wavelength / shift - centre) / sigma
        clean += strength * peak * np.exp(-(offset**2) / 2)
    variance = 3e-4 * (1 + clean)
    flux = clean + np.sqrt(variance) * np.random.default_rng(0).standard_normal(clean.shape)

    middle, spaxel = (size + 1) / 2, 0.5 / 3600
    sky = {
        "CTYPE1": "RA---TAN", "CUNIT1": "deg", "CRVAL1": 210.0, "CRPIX1": middle, "CD1_1": -spaxel,
        "CTYPE2": "DEC--TAN", "CUNIT2": "deg", "CRVAL2": 35.0, "CRPIX2": middle, "CD2_2": spaxel,
    }  # fmt: skip
    spectral = {
        "CTYPE3": "WAVE", "CUNIT3": "Angstrom", "CRVAL3": FIRST_WAVELENGTH, "CRPIX3": 1.0,
        "CD3_3": 1.0, "BUNIT": "1E-17 erg/s/cm^2/Ang/spaxel",
    }  # fmt: skip
    flags = np.broadcast_to(np.where(is_seen, 0, DO_NOT_USE), flux.shape)
    truth = np.where(is_seen, [peak, centre, sigma, continuum], np.nan)
    hdus = [
        fits.PrimaryHDU(header=fits.Header({"INSTRUME": "MaNGA", "OBJECT": "synthetic disc"})),
        fits.ImageHDU(np.float32(is_seen * flux), fits.Header(sky | spectral), "FLUX"),
        fits.ImageHDU(np.float32(is_seen / variance), name="IVAR"),
        fits.ImageHDU(np.int32(flags), name="MASK"),
        fits.ImageHDU(truth, fits.Header(sky), "TRUTH"),
    ]
    fits.HDUList(hdus).writeto(folder / "cube.fits", overwrite=True)
    return folder / "cube.fits"
