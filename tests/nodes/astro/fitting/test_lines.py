import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy import LINES, AflakError
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array as arrays
from aflakpy_nodes import astro
from tests.support.cubes import cube_of, reread, write_cube
from tests.support.galaxies import RATIOS, observed, rotating, spectrum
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
        ({"redshift": 0.2}, "At redshift 0.2, H-alpha falls at 7877.5"),
        ({"lines": "H-alfa"}, 'Did you mean "H-alpha"'),
        ({"lines": "Ha, H-alpha"}, "names a line twice"),
    ],
)
def test_a_fit_that_cannot_be_made_says_why(options, cause):
    with pytest.raises(AflakError, match=cause):
        astro.fit_lines(cube_of(np.ones(140), np.arange(6500.0, 6640)), **options)


WIDE = np.arange(3800, 7200, 0.8)


@pytest.mark.parametrize("name", ["H-alpha", "[N II] 6583", "[S II] 6731", "6564.61 Angstrom"])
def test_a_line_fitted_alone_is_not_spoiled_by_its_neighbours(name):
    data = observed(rotating(WIDE, 0.03, dispersion=150), WIDE, 0.01)
    fit = astro.fit_lines(data, name, redshift=0.03)
    assert fit.flux.data == pytest.approx(30 * RATIOS.get(name, 1), rel=0.03)


def test_a_fit_that_the_data_reject_is_blank():
    x = np.arange(5000.0, 5200)
    two = 1 + bump(x, 40, 5070, 2) + bump(x, 30, 5120, 2)
    for stated in True, False:
        data = observed(two, x, 0.05, stated=stated)
        one, both = (astro.fit_gaussians(data, count=count) for count in (1, 2))
        assert (one.flags.data, both.flags.data) == (16, 0)
        assert np.isnan([one.flux.data, one.centre.data]).all()


def test_errors_that_are_stated_too_small_reject_nothing():
    data = observed(rotating(WIDE, 0.03, h_alpha=3, stars=np.zeros_like), WIDE, 0.1)
    fit = astro.fit_lines(arrays.set_error(data, 0.02), redshift=0.03)
    assert not fit.flags.data.any()


def test_exact_gaussians_converge():
    centres = np.random.default_rng(0).uniform(20, 40, (74, 74))
    cube = np.exp(-0.5 * ((np.arange(60)[:, None, None] - centres) / 2.5) ** 2)
    assert astro.fit_gaussians(cube_of(cube)).centre.data == pytest.approx(5000 + centres, abs=1e-6)


def test_a_far_redshift_is_named_and_no_line_is_taken_for_another():
    data = observed(spectrum(WIDE, 0.03), WIDE, 0.05)
    with pytest.raises(AflakError, match=r"H-beta falls on \[O III\] 5007.*redshift 0.0(29|30)"):
        astro.fit_lines(data, "H-beta", redshift=0.0608)
    with pytest.warns(match="lie at redshift 0.0(29|30)"):
        assert np.isnan(astro.fit_lines(data, redshift=0.0, min_snr=5).velocity.data)
    with pytest.warns(match="No redshift is set"):
        assert astro.fit_lines(data).flux.data == pytest.approx(30, rel=0.03)


def test_planes_know_their_lines_in_a_file_and_when_dereddened(tmp_path):
    data = observed(rotating(WIDE, 0.03, count=4).reshape(-1, 2, 2), WIDE, 0.002)
    fluxes = reread(
        astro.fit_lines(data, "Ha, [S II], [OII]", redshift=0.03).fluxes, tmp_path / "a"
    )
    names = ["H-alpha", "[S II] 6716", "[S II] 6731", "[O II]"]
    assert [fits.getheader(tmp_path / "a")[f"PLANE{n}"] for n in (1, 2, 3, 4)] == names
    assert fluxes.data[:, 0, 0] == pytest.approx([30, 6, 4.5, 15], rel=0.01)
    gains = astro.deredden(fluxes, 0.3).data / fluxes.data
    for number, name in enumerate(names):
        plane = reread(arrays.plane(fluxes, number), tmp_path / f"{number}")
        expected = astro.deredden(aflakpy.Array.of(1.0), 0.3, line=name).data.item()
        assert gains[number] == pytest.approx(expected, rel=1e-3)
        assert astro.deredden(plane, 0.3).data / plane.data == pytest.approx(expected, rel=1e-3)


def test_the_instrument_s_width_at_each_line_is_taken_off(tmp_path):
    x = np.arange(4750, 6750, 1.25)
    y = np.ones(len(x))
    for name, flux, fwhm in ("H-alpha", 30, 2.537), ("H-beta", 10, 2.960):  # MUSE's, in Angstrom
        y += bump(x, flux, LINES[name], np.hypot(LINES[name] * 40 / C, fwhm / 2.3548))
    cards = {"CRVAL3": 4750.0, "CDELT3": 1.25, "SPECSYS": "BARYCENT", "CTYPE3": "WAVE"}
    for instrument, label, expected in ("MUSE", "Intrinsic", 40), ("other", "Observed", 65):
        path = write_cube(tmp_path / instrument, y[:, None, None], cards | {"INSTRUME": instrument})
        cube = reread(open_fits(path), tmp_path / f"{instrument}2")
        dispersion = astro.fit_lines(cube, "Ha, Hb").dispersion
        assert dispersion.quantity == f"{label} dispersion"
        assert dispersion.data.item() == pytest.approx(
            expected, rel=0.01 if expected == 40 else 0.1
        )


def test_fluxes_in_jansky_are_integrated_over_frequency():
    x = np.arange(1.4, 2.1, 0.0004)
    lines = [LINES[name] * 3 / 1e4 for name in ("H-alpha", "H-beta")]
    per_micron = bump(x, 3e-15, lines[0], 0.001) + bump(x, 1e-15, lines[1], 0.00074)
    jansky = (per_micron * u.erg / u.s / u.cm**2 / u.um).to(u.Jy, u.spectral_density(x * u.um))
    cube = cube_of(jansky.value, x, u.um, unit="Jy")
    fluxes = (
        astro.fit_lines(cube, "Ha, Hb", redshift=2).fluxes,
        astro.fit_gaussians(cube, count=2).flux,
    )
    for found, expected in zip(fluxes, ([3, 1], [1, 3]), strict=True):
        assert arrays.convert_unit(found, "1e-15 erg/s/cm2").data.ravel() == pytest.approx(
            expected, rel=1e-3
        )


RED = np.arange(6500, 7000, 0.8)


@pytest.mark.parametrize("given", [0.015, 0.017, 0.0232, 0.025])
def test_h_alpha_with_no_other_line_is_followed_too(given):
    data = observed(rotating(RED, 0.02, ratios={"H-alpha": 1}), RED, 0.1)
    with pytest.warns(match="were sought there"):
        assert astro.fit_lines(data, redshift=given).flux.data == pytest.approx(30, rel=0.05)


def test_a_galaxy_behind_a_nebula_keeps_its_redshift():
    values = np.tile(spectrum(RED, 0.0, 5, 30)[:, None, None], (1, 16, 16))
    values[:, 6:10, 6:10] += spectrum(RED, 0.006, 30)[:, None, None]
    cube = observed(values, RED, 0.05)
    assert astro.find_redshift(cube.with_card("REDSHIFT", 0.006)).redshift == 0.006
    velocity = astro.fit_lines(cube, redshift=0.006, margin=1200).velocity.data[6:10, 6:10]
    assert velocity == pytest.approx(0, abs=30)


def test_gas_too_fast_for_the_search_is_blank_and_not_taken_for_nitrogen():
    values = rotating(RED, 0.02)
    values[:, 0] = spectrum(RED, 1.02 * (1 + 944 / C) - 1, ratios={"H-alpha": 1})
    flux = astro.fit_lines(observed(values, RED, 0.05), redshift=0.02).flux.data
    assert np.isnan(flux[0])
    assert flux[1:] == pytest.approx(30, rel=0.05)


@pytest.mark.parametrize(("blank", "stated"), [(np.nan, True), (0, False)])
def test_a_line_in_a_gap_has_no_flux(blank, stated):
    data = observed(rotating(RED, 0.02), RED, 0.05)
    values = np.where((np.abs(RED - 6696) < 9)[:, None], blank, data.data)
    fit = astro.fit_lines(data.derive(values, variance=0.0025 if stated else None), redshift=0.02)
    assert np.isnan(fit.fluxes.data[0]).all()
    assert fit.fluxes.data[1] == pytest.approx(13.5, rel=0.05)
