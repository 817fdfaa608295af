"""Stellar motions against spectra of known truth, SAMI's maps and the SDSS pipeline."""

import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy import AflakError, AflakWarning
from aflakpy_nodes import astro, io
from aflakpy_nodes.astro.stars import solving
from tests.support import sami
from tests.support.outside import real_fits
from tests.support.starlight import galaxy_spectra, in_air, miles, miles_folder, starlight

ANGSTROM = np.arange(3800.0, 5800.0, 1.05)
OLD = np.random.default_rng(0).dirichlet(np.ones(42))


@pytest.fixture(scope="module")
def templates():
    return astro.read_templates(miles_folder())


def one_galaxy(angstrom=ANGSTROM, redshift=0.03, velocity=120, dispersion=150, fwhm=2.9):
    light = starlight(angstrom, OLD, redshift, velocity, dispersion, fwhm)
    return light + np.random.default_rng(1).normal(0, 0.01, len(light))


def motions(fit):
    return float(fit.velocity.data), float(fit.dispersion.data)


@pytest.mark.parametrize(("ratio", "smoothing", "error"), [(10, 0, 1), (40, 0, 5), (25, 0.8, None)])
def test_errors_match_the_scatter_whatever_the_data_state(ratio, smoothing, error, templates):
    spectra, *truths = galaxy_spectra(ANGSTROM, 200, ratio, seed=ratio, smoothing=smoothing)
    spectra = spectra.derive(spectra.data, variance=error and spectra.variance * error**2)
    fit = astro.fit_stars(spectra, templates, 0.03, 2.9)
    for found, truth in zip(fit[:2], truths, strict=True):
        pulls = (found.data - truth) / np.sqrt(found.variance)
        assert np.std(pulls) == pytest.approx(1, abs=0.2)
        assert abs(np.mean(pulls)) < 0.3


@pytest.mark.parametrize(
    "angstrom",
    [ANGSTROM, ANGSTROM[::-1], np.geomspace(3700, 9000, 3900), np.arange(4750, 7000, 1.25)],
)
@pytest.mark.parametrize("scale", [1e-40, 1e20])
def test_any_channels_and_any_scale_give_the_same_motions(angstrom, scale, templates):
    fit = astro.fit_stars(in_air(angstrom, scale * one_galaxy(angstrom)), templates, 0.03, 2.9)
    assert motions(fit) == pytest.approx((120, 150), abs=6)


def test_a_resolution_that_changes_along_the_spectrum_is_matched(templates):
    is_blue = ANGSTROM < 4700
    light = np.where(is_blue, *(one_galaxy(dispersion=70, fwhm=fwhm) for fwhm in (6, 2.7)))
    data = in_air(ANGSTROM, light).with_card("RESPOWER", "3800:633 4699:783 4700:1741 5800:2148")
    assert motions(astro.fit_stars(data, templates, 0.03)) == pytest.approx((120, 70), abs=6)


def test_with_no_resolution_the_dispersion_is_called_observed(templates):
    with pytest.warns(AflakWarning, match="resolution"):
        fit = astro.fit_stars(in_air(ANGSTROM, one_galaxy()), templates, 0.03)
    assert fit.dispersion.quantity == "Observed dispersion"
    assert motions(fit)[1] == pytest.approx(np.hypot(150, 2.9 / 2.355 / 4600 * 3e5), abs=5)


def test_gas_cosmic_rays_and_padding_do_not_pull_the_fit(templates):
    light = one_galaxy()
    for rest in 3727, 4340.5, 4861.3, 5006.8, 4471.5:  # the last is in no list
        light += 8 * np.exp(-0.5 * ((ANGSTROM - rest * 1.0304) / 1.6) ** 2)
    light[[300, 900, 901]], light[1200], light[:40], light[1500:1530] = 500, -300, 0, np.nan
    fit = astro.fit_stars(in_air(ANGSTROM, light), templates, 0.03, 2.9)
    assert motions(fit) == pytest.approx((120, 150), abs=5)


@pytest.mark.parametrize("redshift", [0.004, 0.21])
def test_the_redshift_of_a_galaxy_with_no_gas_is_found_from_its_stars(redshift, templates):
    data = in_air(ANGSTROM, one_galaxy(redshift=redshift, velocity=0, fwhm=3.2))
    fit = astro.fit_stars(data, templates, resolution=3.2)
    assert (1 + fit.redshift) * (1 + motions(fit)[0] / 3e5) == pytest.approx(1 + redshift, abs=2e-5)
    with pytest.raises(AflakError, match=r"The stars are at a redshift of 0\.(00[34]|2[01])"):
        astro.fit_stars(data, templates, 0.08, 3.2)


def test_velocities_count_from_a_redshift_that_is_somewhat_off(templates):
    fit = astro.fit_stars(in_air(ANGSTROM, one_galaxy(velocity=2200)), templates, 0.03, 2.9)
    assert motions(fit) == pytest.approx((2200, 150), abs=5)


def test_a_continuum_with_no_lines_has_no_motions(templates):
    data = in_air(ANGSTROM, np.random.default_rng(2).normal(1, 0.05, (len(ANGSTROM), 60)))
    with pytest.warns(AflakWarning, match="No spectrum shows stars"):
        fit = astro.fit_stars(data, templates, 0.03, 2.9)
    assert np.isnan(fit.velocity.data).all()


def test_each_bin_is_fitted_once(templates, monkeypatch):
    spectra, fits_made, fit = galaxy_spectra(ANGSTROM, 3, 30, seed=3)[0], [], solving.Solver.fit
    bins = np.random.default_rng(0).integers(3, size=(9, 8))
    monkeypatch.setattr(solving.Solver, "fit", lambda *given: fits_made.append(1) or fit(*given))
    found = astro.fit_stars(in_air(ANGSTROM, spectra.data[:, bins]), templates, 0.03, 2.9)
    assert len(fits_made) == 3 + 1  # and the field's mean
    alone = astro.fit_stars(spectra, templates, 0.03, 2.9)
    np.testing.assert_allclose(found.velocity.data, alone.velocity.data[bins], atol=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resolution": 2000}, "For a resolving power of 2000, give 150 km/s"),
        ({"templates": astro.stellar_templates()}, "made up"),
        ({"data": in_air(ANGSTROM + 15_000, np.ones(len(ANGSTROM)))}, "the templates from 3542"),
        ({"data": in_air(ANGSTROM, np.zeros(len(ANGSTROM)))}, "no continuum"),
    ],
)
def test_what_cannot_be_fitted_is_named(change, message, templates):
    given = {"data": in_air(ANGSTROM, one_galaxy()), "templates": templates, "resolution": 2.9}
    with pytest.raises(AflakError, match=message):
        astro.fit_stars(**given | change, redshift=0.03)


def test_the_gas_that_is_left_has_the_balmer_flux_that_the_stars_hid(templates):
    angstrom, young = np.arange(3800.0, 7200.0), miles()[1][:, 1460:1475].mean(axis=1).argmin()
    light = starlight(angstrom, 0.5 * OLD + 0.5 * (np.arange(42) == young), 0.03, 50, 110, 2.9)
    light = light * (angstrom / 5000) ** 1.5 + np.random.default_rng(4).normal(0, 0.01, len(light))
    for rest, flux in (4861.33, 2), (6562.8, 7):
        light += (
            flux * np.exp(-0.5 * ((angstrom - rest * 1.03) / 2) ** 2) / (2 * (2 * np.pi) ** 0.5)
        )
    data = in_air(angstrom, light)
    fit = astro.fit_stars(data, templates, 0.03, 2.9)
    gas, model = astro.subtract_stars(data, templates, fit.velocity, fit.dispersion, 2.9)
    np.testing.assert_allclose(gas.data + model.data, light)
    for rest, flux in (4861.33, 2), (6562.8, 7):
        assert gas.data[np.abs(angstrom - rest * 1.03) < 7].sum() == pytest.approx(flux, abs=0.15)


def test_a_continuum_below_zero_is_taken_away_too(templates):
    sky = np.random.default_rng(5).normal(-0.3, 0.1, len(ANGSTROM))
    data = in_air(ANGSTROM, np.column_stack([one_galaxy(), sky]))
    fit = astro.fit_stars(data, templates, 0.03, 2.9)
    gas = astro.subtract_stars(data, templates, fit.velocity, fit.dispersion, 2.9).gas
    assert np.abs(gas.data.mean(axis=0)).max() < 0.01


def test_a_real_spectrum_agrees_with_the_sdss_pipeline(templates):
    path = real_fits("sdss_spectrum_table.fits")
    theirs, fit = fits.getdata(path, 2)[0], astro.fit_stars(io.read_fits(path), templates)
    velocity, dispersion = motions(fit)
    assert dispersion == pytest.approx(theirs["VDISP"], abs=2 * float(theirs["VDISP_ERR"]))
    assert (1 + fit.redshift) * (1 + velocity / 3e5) == pytest.approx(1 + theirs["Z"], abs=1e-4)


def test_the_sample_on_sami_s_blue_cube_agrees_with_the_survey():
    ours = aflakpy.load("stellar_kinematics").run(
        cube=sami.blue_arm(), templates=miles_folder(), redshift=sami.REDSHIFT, resolution=2.65
    )
    is_bright = sami.survey_map("stellar-velocity", "SNR") > 10
    assert np.std((ours["velocity"].data - sami.survey_map("stellar-velocity"))[is_bright]) < 4
    ratios = (ours["dispersion"].data / sami.survey_map("stellar-velocity-dispersion"))[is_bright]
    assert np.nanmedian(ratios) == pytest.approx(1, abs=0.06)


def test_one_graph_goes_from_sami_s_two_cubes_to_the_survey_s_maps_of_the_gas():
    ours = aflakpy.load("stars_and_gas").run(
        blue=sami.blue_arm(), red=sami.red_arm(), templates=miles_folder()
    )
    theirs = [sami.survey_map(line) for line in ("Halpha", "Hbeta", "NII6583", "OIII5007")]
    ratios = np.median((ours["fluxes"].data / theirs)[:, sami.brighter_half()], axis=1)
    assert ratios == pytest.approx(np.ones(4), abs=0.07)
    widths = (ours["gas_dispersion"].data / sami.survey_map("gas-vdisp"))[sami.brighter_half()]
    assert np.nanmedian(widths) == pytest.approx(1, abs=0.1)


def with_lines(angstrom, lines, fwhm):
    """Return old stars at a redshift of 0.03, with lines of a rest wavelength, flux and sigma."""
    light = starlight(angstrom, OLD, 0.03, 0, 110, fwhm)
    for rest, flux, speed in lines:
        sigma = np.hypot(rest * 1.03 * speed / 3e5, fwhm / 2.355)
        light += flux * np.exp(-0.5 * ((angstrom - rest * 1.03) / sigma) ** 2) / sigma / 2.5066
    noise = np.random.default_rng(6).normal(0, 0.02, (len(light), 12))
    return in_air(angstrom, light[:, None] + noise)


@pytest.mark.parametrize("speed", [800, 2500])
def test_broad_emission_stays_in_the_gas(speed, templates):
    angstrom = np.arange(4700.0, 7200.0)
    data = with_lines(angstrom, [(6562.8, 60, speed), (4861.3, 20, speed)], 2.9)
    fit = astro.fit_stars(data, templates, 0.03, 2.9)
    gas = astro.subtract_stars(data, templates, fit.velocity, fit.dispersion, 2.9).gas
    assert gas.data[np.abs(angstrom - 6760) < 220].sum(axis=0).mean() == pytest.approx(60, rel=0.08)


@pytest.mark.filterwarnings("ignore:The resolution of the data is unknown")
@pytest.mark.parametrize("resolution", [4.0, None])
def test_an_instrument_that_is_wider_in_the_blue_does_not_pass_for_dust(resolution, templates):
    data = with_lines(np.arange(4700.0, 7200.0), [(6562.8, 20, 40), (4861.3, 7, 40)], 4.0)
    fit = astro.fit_stars(data, templates, 0.03, resolution)
    gas = astro.subtract_stars(data, templates, fit.velocity, fit.dispersion, resolution).gas
    lines = astro.fit_lines(gas, "H-alpha, H-beta", redshift=0.03)
    assert np.median(lines.fluxes.data, axis=1) == pytest.approx([20, 7], rel=0.03)
    expected = 40 if resolution else np.hypot(40, 4 / 2.355 / 6760 * 3e5)
    assert np.median(lines.dispersion.data) == pytest.approx(expected, abs=2)


def test_a_dispersion_past_the_limit_names_it(templates):
    data = in_air(ANGSTROM, one_galaxy(dispersion=700))
    with pytest.warns(AflakWarning, match="max_dispersion"):
        assert np.isnan(astro.fit_stars(data, templates, 0.03, 2.9).dispersion.data)
