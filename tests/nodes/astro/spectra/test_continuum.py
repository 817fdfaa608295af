import numpy as np
import pytest

from aflakpy import Band
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of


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
