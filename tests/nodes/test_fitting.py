import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from scipy.optimize import curve_fit

import aflakpy
from aflakpy import AflakError, Band
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from tests.support.cubes import cube_of
from tests.support.line_peer import fit_with_scipy
from tests.support.outside import real_fits, synthetic_cube

C = 299_792.458
SAMI_Z = 0.05386


def bump(x, area, centre, sigma):
    return area / (sigma * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((x - centre) / sigma) ** 2)


@pytest.fixture(scope="module")
def sami():
    path = real_fits("sami_209807_sectors_red.fits.gz")
    flux, velocity = (
        fits.getdata(real_fits(f"sami_209807_{n}_map.fits"))[0] for n in ("halpha", "gas_velocity")
    )
    ours = aflakpy.load("line_fit").run(cube=path, redshift=SAMI_Z)
    return open_fits(path), ours, flux, velocity, flux > np.nanmedian(flux)


def test_sami_agrees_with_the_survey_s_own_maps(sami):
    _, ours, flux, velocity, bright = sami
    assert np.corrcoef(ours["velocity"].data[bright], velocity[bright])[0, 1] >= 0.99
    assert 0.85 <= np.median(ours["flux"].data[bright] / flux[bright]) <= 1.0


def test_sami_s_velocity_offset_is_that_of_the_sky_lines_in_its_cube(sami):
    """The cube's wavelengths have been shifted from the observed ones, and the map's have not."""
    cube, ours, _, velocity, bright = sami
    x, airglow = cube.spectral.centres, 6300.304
    near = np.flatnonzero(np.abs(x - airglow) < 3)
    noise = np.median(cube[near[0] : near[-1] + 1].variance[:, bright], axis=1)
    (_, centre, *_), _ = curve_fit(
        lambda x, a, m, s, c: bump(x, a, m, s) + c,
        x[near],
        noise / noise.max(),
        (1, airglow, 0.7, 0),
    )
    offset = np.median(ours["velocity"].data[bright] - velocity[bright])
    assert offset == pytest.approx(C * (centre / airglow - 1), abs=3)


def test_sami_s_missing_flux_follows_the_stars(sami):
    cube, ours, flux, _, bright = sami
    stars = astro.band_mean(cube, Band.parse("6965:7005 Angstrom")).image.data[bright]
    assert np.median((flux - ours["flux"].data)[bright] / stars) / (1 + SAMI_Z) == pytest.approx(
        2, abs=0.5
    )


def test_sami_agrees_with_curve_fit_on_the_same_model(sami):
    cube, ours, _, _, bright = sami
    near = astro.crop_band(cube, Band.parse("6859:6980 Angstrom"))
    data, variance = near.data[:, bright], near.variance[:, bright]
    for n in np.unique(data[0], return_index=True)[1]:
        flux, speed, _ = fit_with_scipy(
            near.spectral.centres, data[:, n], variance[:, n], 6562.80 * (1 + SAMI_Z)
        )
        assert ours["flux"].data[bright][n] == pytest.approx(flux, rel=0.02)
        assert ours["velocity"].data[bright][n] == pytest.approx(speed, abs=1)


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


@pytest.mark.parametrize("order", [1, -1])
def test_blended_gaussians_are_found_without_a_guess_on_either_kind_of_axis(order):
    rng, x = np.random.default_rng(4), np.linspace(-100, 100, 201)[::order]
    centres = rng.uniform(-40, 0, 50) + np.array([[0], [22]])
    clean = 0.3 + sum(
        bump(x[:, None], area, m, s) for area, m, s in zip((30, 60), centres, (5, 8), strict=True)
    )
    cube = cube_of((clean + rng.normal(0, 0.02, clean.shape))[:, None], x, u.km / u.s, "VRAD")
    fit = astro.fit_gaussians(cube, count=2)
    np.testing.assert_allclose(fit.centre.data[:, 0], centres, atol=0.3)
    np.testing.assert_allclose(fit.flux.data[:, 0].T, np.tile((30, 60), (50, 1)), atol=1.5)
    np.testing.assert_allclose(fit.model.data[:, 0], clean, atol=0.04)


def test_one_spectrum_with_a_dip_is_fitted_as_curve_fit_fits_it():
    x = 5000.0 + np.arange(80)
    y = 2 - bump(x, 4, 5031.3, 3) + np.random.default_rng(0).normal(0, 0.03, 80)
    fit = astro.fit_gaussians(cube_of(y)[:, 0, 0], absorption=True)
    best, covariance = curve_fit(lambda x, a, m, s, c: bump(x, a, m, s) + c, x, y, (-4, 5031, 3, 2))
    assert [float(part.data) for part in fit[:3]] == pytest.approx(best[:3], rel=1e-5)
    assert [float(part.variance) for part in fit[:3]] == pytest.approx(
        np.diag(covariance)[:3], rel=1e-3
    )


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
