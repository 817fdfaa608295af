import astropy.units as u
import numpy as np
import pytest
from scipy.optimize import curve_fit

from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of
from tests.support.line_peer import bump


@pytest.mark.parametrize("order", [1, -1])
def test_blended_gaussians_are_found_without_a_guess_on_either_kind_of_axis(order):
    rng, x = np.random.default_rng(4), np.linspace(-100, 100, 201)[::order]
    centres = rng.uniform(-40, 0, 50) + np.array([[0], [22]])
    clean = 0.3 + sum(
        bump(x[:, None], area, m, s) for area, m, s in zip((30, 60), centres, (5, 8), strict=True)
    )
    cube = cube_of((clean + rng.normal(0, 0.02, clean.shape))[:, None], x, u.km / u.s, "VRAD")
    fit = astro.fit_gaussians(cube, count=2)
    assert_agree(fit.centre.data[:, 0], centres, rtol=1e-7, atol=0.3)
    assert_agree(fit.flux.data[:, 0].T, np.tile((30, 60), (50, 1)), rtol=1e-7, atol=1.5)
    assert_agree(fit.model.data[:, 0], clean, rtol=1e-7, atol=0.04)


def test_one_spectrum_with_a_dip_is_fitted_as_curve_fit_fits_it():
    x = 5000.0 + np.arange(80)
    y = 2 - bump(x, 4, 5031.3, 3) + np.random.default_rng(0).normal(0, 0.03, 80)
    fit = astro.fit_gaussians(cube_of(y)[:, 0, 0], absorption=True)
    best, covariance = curve_fit(lambda x, a, m, s, c: bump(x, a, m, s) + c, x, y, (-4, 5031, 3, 2))
    assert [float(part.data) for part in fit[:3]] == pytest.approx(best[:3], rel=1e-5)
    assert [float(part.variance) for part in fit[:3]] == pytest.approx(
        np.diag(covariance)[:3], rel=1e-3
    )
