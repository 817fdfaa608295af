import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakWarning, Band
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of
from tests.support.files import real
from tests.support.outside import real_fits


def test_the_continuum_is_not_pulled_up_by_lines():
    x, rng = np.arange(400.0)[:, None, None], np.random.default_rng(0)
    truth = 3 + 0.004 * x - 1e-5 * x**2 + np.zeros((400, 4, 4))
    lines = sum(40 * np.exp(-0.5 * ((x - centre) / 4) ** 2) for centre in (90, 200, 230))
    fit = astro.fit_continuum(cube_of(truth + lines + rng.normal(0, 0.1, truth.shape)), degree=2)
    assert_agree(fit.continuum.data, truth, rtol=1e-7, atol=0.06)


def test_a_fit_in_a_window_is_in_the_cube_s_own_channels():
    fit = astro.fit_continuum(cube_of(2 + 0.1 * np.arange(30)), Band(10, 20))
    assert fit.coefficients.data.ravel() == pytest.approx([2, 0.1])
    np.testing.assert_allclose(fit.residual.data, 0, atol=1e-12)


@pytest.mark.parametrize("degree", [0, 1])
def test_a_line_too_faint_to_clip_is_not_fitted_through(degree):
    z, y, x = np.indices((80, 40, 40)) - np.reshape([40, 20, 20], (3, 1, 1, 1))
    line = 2 * np.exp(-0.5 * ((z / 6) ** 2 + (x**2 + y**2) / 36))
    cube = cube_of(5 + line + np.random.default_rng(0).standard_normal(line.shape))
    continuum = astro.fit_continuum(cube, degree=degree).continuum.data
    assert np.average(continuum, weights=line) == pytest.approx(5, abs=0.04)


@pytest.mark.parametrize("band", ["24:63", ":"])
def test_moment_maps_keeps_the_h_i_when_it_subtracts_a_continuum(band):
    name, free = "wsrt_wein069_hi.fits", np.r_[:24, 63:83]
    cube = real(name, as_cube=True)
    total = cube.data.sum(axis=(1, 2), dtype=float)
    line = total - np.polyval(np.polyfit(free, total[free], 1), np.arange(83))
    maps = aflakpy.load("moment_maps").run(cube=real_fits(name), band=band, continuum_degree=1)
    flux = np.sum(maps["moment0"].data) / abs(cube.spectral.steps[0])
    assert flux == pytest.approx(line[24:63].sum(), rel=0.1 if band == ":" else 0.03)


CHANNEL = np.arange(64.0)[:, None, None]
SKY = np.exp(-0.5 * np.sum((np.indices((32, 32)) - 15.5) ** 2, axis=0) / 5**2)


def bump(sigma, centre=31.5):
    return np.exp(-0.5 * ((CHANNEL - centre) / sigma) ** 2)


def radio_cube(profile):
    values = 30 + profile * SKY + np.random.default_rng(1).standard_normal((64, 32, 32))
    return cube_of(values, 1400 + 0.05 * np.arange(64), u.MHz, "FREQ")


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize(
    "profile",
    [
        pytest.param(10 * bump(8), id="wide"),
        pytest.param(100 * bump(10), id="wide and bright"),
        pytest.param(20.0 * (abs(CHANNEL - 31.5) < 20), id="flat over 40 channels"),
        pytest.param(10 * bump(5, 6), id="at one end"),
        pytest.param(-2 * bump(4), id="faint absorption"),
        pytest.param(-20 * bump(9), id="wide absorption"),
        pytest.param(20 * bump(3, 18) - 5 * bump(3, 45), id="both signs"),
    ],
)
def test_a_radio_line_keeps_its_flux(profile, degree):
    residual = astro.fit_continuum(radio_cube(profile), degree=degree).residual.data
    weights = SKY / np.sum(SKY**2)
    assert np.sum(residual * weights) == pytest.approx(profile.sum(), rel=0.1)


def test_optical_absorption_keeps_its_flux():
    line = -5 * bump(4) * SKY
    cube = cube_of(30 + line + np.random.default_rng(1).standard_normal(line.shape))
    continuum = astro.fit_continuum(cube).continuum.data
    assert np.average(continuum, weights=line) == pytest.approx(30, abs=0.08)  # a tenth of the flux


def test_a_line_that_leaves_no_channel_free_is_blank():
    with pytest.warns(AflakWarning, match="no channels that are free"):
        fit = astro.fit_continuum(radio_cube(50 * bump(20)))
    assert np.isnan(fit.residual.data[:, SKY > 0.3]).all()
    assert np.isfinite(fit.residual.data[:, SKY < 0.01]).all()


def test_a_bandpass_that_rolls_off_is_no_line():
    edges = -20 * (bump(1.5, 0) + bump(1.5, 63))
    assert np.mean(astro.fit_continuum(radio_cube(edges)).continuum.data) == pytest.approx(
        30, abs=0.1
    )


def test_a_curve_across_a_wide_band_is_not_taken_for_a_line():
    x = np.linspace(3600, 10_000, 800)
    values = (x[:, None, None] / 6000) ** -0.5 + np.random.default_rng(0).normal(
        0, 0.05, (800, 6, 6)
    )
    line = np.polyval(np.polyfit(x, values.mean(axis=(1, 2)), 1), x)
    found = astro.fit_continuum(cube_of(values, x)).continuum.data.mean(axis=(1, 2))
    assert found == pytest.approx(line, abs=0.01)
