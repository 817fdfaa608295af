"""Spectra of galaxies with known lines, on a flat continuum or on real stellar populations."""

import astropy.units as u
import numpy as np
from astropy.io import fits
from scipy.ndimage import gaussian_filter1d

from aflakpy import LINES, Array, LinearAxis, SpectralAxis
from tests.support.line_peer import C, bump
from tests.support.outside import shared

RATIOS = {
    "H-alpha": 1, "H-beta": 0.3, "H-gamma": 0.13, "[N II] 6583": 0.45, "[N II] 6548": 0.15,
    "[O III] 5007": 0.298, "[O III] 4959": 0.1, "[S II] 6716": 0.2, "[S II] 6731": 0.15,
    "[O II] 3726": 0.21, "[O II] 3729": 0.29,
}  # fmt: skip


def population(gyr, dispersion=80):
    """Return a MaStar population as a function of wavelength, near 1 in the visible."""
    path = shared(f"data/templates/mastar_ssp/MaStar-SSP-A{gyr:06.3f}-Z+0.00.fits.gz")
    flux, header = fits.getdata(path, header=True)
    x = 10 ** (header["CRVAL1"] + header["CDELT1"] * np.arange(len(flux)))
    flux = gaussian_filter1d(flux.astype(float), dispersion / (C * np.log(x[1] / x[0])))
    return lambda rest: np.interp(rest, x, flux) / np.median(flux[(x > 5400) & (x < 5600)])


def spectrum(x, redshift, h_alpha=30.0, dispersion=70.0, stars=np.ones_like, ratios=RATIOS):
    y = stars(x / (1 + redshift))
    for name, ratio in ratios.items():
        centre = LINES[name] * (1 + redshift)
        y = y + bump(x, h_alpha * ratio, centre, centre * dispersion / C)
    return y


def observed(values, x, noise, seed=0, *, stated=True):
    """Return an array of these values, whose first axis is x, with noise added."""
    values = values + noise * np.random.default_rng(seed).standard_normal(values.shape)
    axes = (SpectralAxis.from_centres(x, u.Angstrom), *[LinearAxis()] * (values.ndim - 1))
    return Array.of(values, axes=axes, variance=noise**2 if stated else None)


def rotating(x, redshift, count=60, **options):
    """Return spectra as `[channel, spectrum]`, whose velocities run over 300 km/s."""
    redshifts = (1 + redshift) * (1 + np.linspace(-150, 150, count) / C) - 1
    return np.transpose([spectrum(x, z, **options) for z in redshifts])
