"""`sample:galaxy`: a rotating spiral as an integral-field spectrograph would see it."""

from dataclasses import replace

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import LINES, Array, Sky, SkyAxis, SpectralAxis, sample

Floats = NDArray[np.float64]

SIZE = 96
REDSHIFT = 0.03
WAVELENGTHS = np.arange(6640.0, 7000.0)  # Angstrom, vacuum
_INCLINATION, _POSITION_ANGLE = np.radians(48), np.radians(32)
_C = 299_792.458
_SKY_NOISE = 0.012


@sample("galaxy")
def galaxy() -> Array:
    """An old bulge, two arms of H II regions and a weak active nucleus, in a hexagonal bundle."""
    rng = np.random.default_rng(2019)
    y, x = (np.indices((SIZE, SIZE)) - (SIZE - 1) / 2) / (SIZE / 2)
    major = x * np.cos(_POSITION_ANGLE) + y * np.sin(_POSITION_ANGLE)
    minor = (y * np.cos(_POSITION_ANGLE) - x * np.sin(_POSITION_ANGLE)) / np.cos(_INCLINATION)
    radius, azimuth = np.hypot(major, minor), np.arctan2(minor, major)

    arms = np.exp(2.5 * (np.cos(2 * (azimuth - _winding(radius))) - 1))
    stars = 1.1 * np.exp(-radius / 0.5) * (1 + 0.35 * arms) + 3 * np.exp(-np.hypot(x, y) / 0.07)
    gas = (0.25 + 1.5 * arms) * np.exp(-radius / 0.6) * np.tanh(radius / 0.25) ** 2
    gas += _knots(rng, major, minor)
    nucleus = 2.5 * np.exp(-(x**2 + y**2) / (2 * 0.035**2))
    velocity = 210 * np.tanh(radius / 0.2) * np.sin(_INCLINATION) * np.cos(azimuth)
    dispersion = 55 + 70 * np.exp(-radius / 0.12)
    nitrogen = gas * (0.5 - 0.28 * np.tanh(radius)) + 1.3 * nucleus

    wave = WAVELENGTHS[:, None, None]
    flux = stars * (wave / 6760) ** (0.8 - 2.2 * np.tanh(radius / 0.4))

    def add_line(name: str, peak: Floats, sigma: Floats | float) -> None:
        observed = LINES[name] * (1 + REDSHIFT)
        near = np.abs(WAVELENGTHS - observed) < 40
        offset = (wave[near] / observed - 1) * _C - velocity
        flux[near] += peak * np.exp(-0.5 * (offset / sigma) ** 2)

    add_line("H-alpha", -0.16 * stars, 220.0)
    add_line("H-alpha", 3 * gas + nucleus, dispersion)
    add_line("[N II] 6583", 3 * nitrogen, dispersion)
    add_line("[N II] 6548", nitrogen, dispersion)
    add_line("[S II] 6716", 0.55 * gas + 0.7 * nucleus, dispersion)
    add_line("[S II] 6731", 0.4 * gas + 0.7 * nucleus, dispersion)

    variance = _SKY_NOISE**2 + 2e-4 * flux
    flux += np.sqrt(variance) * rng.standard_normal(flux.shape, dtype=np.float32)
    flux[:, np.maximum(abs(y), abs(x) * np.sqrt(3) / 2 + abs(y) / 2) > 0.85] = np.nan
    sky = _sky()
    cube = Array.of(
        flux.astype(np.float32),
        axes=(SpectralAxis.from_centres(WAVELENGTHS, u.Angstrom), SkyAxis(sky, 1), SkyAxis(sky, 0)),
        unit="1e-17 erg/s/cm2/Angstrom/pixel",
        variance=variance,
    )
    return replace(cube, header=(("OBJECT", "synthetic spiral", ""), ("Z", REDSHIFT, "redshift")))


def _winding(radius: Floats) -> Floats:
    return 2.6 * np.log(radius + 0.05)


def _knots(rng: np.random.Generator, major: Floats, minor: Floats) -> Floats:
    radii = rng.uniform(0.22, 1.05, 70)
    angles = _winding(radii) + np.pi * rng.integers(2, size=70) + rng.normal(0, 0.14, 70)
    peaks = rng.lognormal(-0.1, 0.45, 70) * np.exp(-radii / 0.6)
    across = major[..., None] - radii * np.cos(angles)
    up = (minor[..., None] - radii * np.sin(angles)) * np.cos(_INCLINATION)
    knots: Floats = (peaks * np.exp(-(across**2 + up**2) / (2 * 0.026**2))).sum(axis=-1)
    return knots


def _sky() -> Sky:
    step, centre = 0.4 / 3600, (SIZE + 1) / 2
    return Sky({
        "CTYPE1": "RA---TAN", "CUNIT1": "deg", "CRVAL1": 150.0, "CRPIX1": centre,
        "CTYPE2": "DEC--TAN", "CUNIT2": "deg", "CRVAL2": 2.5, "CRPIX2": centre,
        "CD1_1": -step, "CD1_2": 0.0, "CD2_1": 0.0, "CD2_2": step, "RADESYS": "ICRS",
    })  # fmt: skip
