"""Line fits on starlight that their model of it follows poorly."""

import numpy as np
import pytest

from aflakpy_nodes import astro
from tests.support.line_peer import bump
from tests.support.starlight import in_air, starlight

X = np.arange(4750, 7200, 1.25)
LINES = {6562.8: 6, 6583.45: 4, 6548.05: 4 / 2.96, 4861.33: 2, 5006.84: 3, 4958.91: 1}


def observed(light, error, seed):
    noise = np.random.default_rng(seed).normal(0, error, len(X))
    return in_air(X, light + noise, np.full(len(X), error**2))


def test_a_bright_bulge_of_cool_stars_keeps_its_balmer_absorption():
    gas = sum(bump(X, flux, rest * 1.02, rest / 2500) for rest, flux in LINES.items())
    fluxes = []
    for seed in range(5):
        light = starlight(X, np.random.default_rng(seed).dirichlet(np.ones(42)), 0.02, 0, 140, 2.7)
        spectrum = observed(light / np.median(light) + gas, 0.002, seed)
        row = astro.measure_lines(spectrum, "Hb, [O III], Ha, [N II], [S II]", redshift=0.02).row
        fluxes.append([row.numbers(f"{name}_flux")[0] for name in ("Halpha", "Hbeta")])
    assert np.median(fluxes, axis=0) == pytest.approx([6, 2], abs=0.6)  # the stars hide 1.5


def test_a_peak_beside_a_deeper_dip_is_not_given_as_a_flux():
    star = 1 + bump(X, 1, 6562.8 * 1.02, 2) - bump(X, 2, 6583.45 * 1.02, 2)
    fit = astro.fit_lines(observed(star, 0.01, 0), redshift=0.02, absorption=0)
    assert np.isnan(fit.flux.data)
