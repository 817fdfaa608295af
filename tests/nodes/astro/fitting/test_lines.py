import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

from aflakpy import AflakError
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from tests.support.cubes import cube_of
from tests.support.line_peer import C, bump
from tests.support.synthetic import synthetic_cube


@pytest.mark.parametrize("has_errors", [True, False])
def test_quoted_errors_match_the_scatter_about_the_truth(tmp_path, has_errors):
    path = synthetic_cube(tmp_path, size=48, channels=3200)
    (peak, centre, sigma, _), z = fits.getdata(path, "TRUTH"), 6764.5 / 6564.61 - 1
    cube = open_fits(path)
    fit = astro.fit_lines(cube if has_errors else cube.without_variance(), redshift=z)
    truths = peak * sigma * np.sqrt(2 * np.pi), C * (centre / 6764.5 - 1), C * sigma / 6764.5
    # Without stated errors the noise is taken as even, which holds only where the line is faint.
    judged = np.isfinite(peak) & (has_errors | (peak < 0.35))
    for result, truth in zip(fit[:3], truths, strict=True):
        pulls = ((result.data - truth) / np.sqrt(result.variance))[judged]
        assert len(pulls) > 400
        assert np.sqrt(np.mean(pulls**2)) == pytest.approx(1, abs=0.15)
    assert set(np.unique(fit.flags.data[judged])) == {0}
    assert set(np.unique(fit.flags.data[np.isnan(peak)])) == {1}


def test_noise_and_absorption_are_flagged_and_give_no_velocity():
    x, rng = np.arange(6500.0, 6640), np.random.default_rng(2)
    data = 1 + rng.normal(0, 0.02, (140, 2, 200))
    data[:, 1] -= bump(x, 3, 6564.6, 5)[:, None]
    fit = astro.fit_lines(cube_of(data, x, variance=np.full(data.shape, 4e-4)), min_snr=4)
    assert np.isnan(fit.velocity.data).mean(axis=1).min() > 0.95
    assert (fit.flags.data[np.isnan(fit.velocity.data)] > 0).all()


def test_stated_absorption_and_resolution_are_taken_out():
    x = np.arange(6480.0, 6660, 0.5)
    y = 3 * (1 - bump(x, 2, 6564.61, 6564.61 * 350 / C)) + bump(x, 10, 6564.61, 6564.61 * 50 / C)
    plain, told = (astro.fit_lines(cube_of(y, x), absorption=a, instrument=30) for a in (0, 2))
    assert plain.flux.data.item() < 9.5
    assert (told.flux.data.item(), told.dispersion.data.item()) == pytest.approx((10, 40), rel=1e-5)


def test_a_radio_line_is_fitted_on_a_frequency_axis():
    x = np.linspace(115.0, 115.4, 300)
    y = bump(x, 1, 115.2712018 * (1 - 120 / C), 115.2712018 * 25 / C)
    fit = astro.fit_lines(cube_of(y, x, u.GHz, "FREQ"), "CO 1-0", degree=-1)
    assert [part.data.item() for part in fit[:3]] == pytest.approx([1, 120, 25], rel=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"redshift": 0.2}, "At redshift 0.2, a line falls at 7877.5"),
        ({"lines": "H-alfa"}, 'Did you mean "H-alpha"'),
        ({"lines": "Ha, H-alpha"}, "names a line twice"),
    ],
)
def test_a_fit_that_cannot_be_made_says_why(options, cause):
    with pytest.raises(AflakError, match=cause):
        astro.fit_lines(cube_of(np.ones(140), np.arange(6500.0, 6640)), **options)
