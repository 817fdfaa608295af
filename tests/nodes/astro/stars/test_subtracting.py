"""The fluxes of the gas that is left, against their scatter about the truth."""

import numpy as np
import pytest

from aflakpy_nodes import astro
from tests.support.line_peer import bump
from tests.support.starlight import C, galaxy_spectra, in_air, miles_folder

X, FLUXES = np.arange(4750, 7200, 1.25), {6562.8: 15, 4861.33: 5}


def pulls(dispersion):
    stars, velocities, _ = galaxy_spectra(X, 80, 40, seed=3)
    light = stars.data.copy()
    for rest, flux in FLUXES.items():
        width = np.hypot(rest * 1.03 * dispersion / C, 2.9 / 2.355)
        light += bump(X[:, None], flux, rest * 1.03 * (1 + velocities / C), width)
    data, templates = in_air(X, light, stars.variance), astro.read_templates(miles_folder())
    fit = astro.fit_stars(data, templates, 0.03, 2.9)
    gas = astro.subtract_stars(data, templates, fit.velocity, fit.dispersion, 2.9).gas
    fluxes = astro.fit_lines(gas, "H-alpha, H-beta", redshift=0.03).fluxes
    return (fluxes.data - np.c_[[*FLUXES.values()]]) / np.sqrt(fluxes.variance)


def test_balmer_fluxes_scatter_by_their_errors():
    assert np.sqrt(np.mean(pulls(60) ** 2)) == pytest.approx(1, abs=0.2)


def test_the_stars_do_not_take_the_wings_of_a_bulge_s_lines():
    assert abs(pulls(180).mean()) < 0.5
