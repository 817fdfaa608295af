"""Which lines are measured when the user names none."""

import numpy as np
import pytest

import aflakpy
from aflakpy_nodes import astro, io
from tests.support.cubes import cube_of
from tests.support.galaxies import observed, spectrum
from tests.support.line_peer import C, bump
from tests.support.outside import real_fits


def test_lines_in_a_gap_or_off_the_end_are_not_in_range():
    x = np.r_[3700:5100:1.0, 6300:6925:0.6]
    found = astro.lines_in_range(observed(spectrum(x, 0.03), x, 0.05))
    assert found.redshift == pytest.approx(0.03, abs=1e-4)
    assert (
        found.lines
        == "[O II], [Ne III] 3869, H-delta, H-gamma, H-beta, [O I] 6300, H-alpha, [N II]"
    )


def test_moment_maps_of_an_optical_cube_are_those_of_its_line():
    maps = aflakpy.load("moment_maps").run(cube="sample:wide_galaxy")
    fit = astro.fit_lines("sample:wide_galaxy", redshift=0.03, absorption=0)
    arms = fit.flux.data > 4
    # The stars' absorption counts against a sum, so the truth is a sum above plain side bands.
    cube = io.read_fits("sample:wide_galaxy")
    x, spectra = cube.spectral.centres, cube.data[:, arms]
    beside, on = (np.abs(x - 6763) > 33) & (np.abs(x - 6763) < 70), np.abs(x - 6762) < 10
    slope, level = np.polyfit(x[beside], spectra[beside], 1)
    sums = (spectra[on] - np.outer(x[on], slope) - level).sum(axis=0)
    assert np.median(maps["moment0"].data[arms] / sums) == pytest.approx(1, abs=0.02)
    speeds = C * (maps["moment1"].data / (aflakpy.LINES["H-alpha"] * 1.03) - 1)
    assert np.median(np.abs(speeds - fit.velocity.data)[arms]) < 5


def test_moment_maps_of_sami_follow_the_survey_s():
    maps = aflakpy.load("moment_maps").run(cube=real_fits("sami_209807_sectors_red.fits.gz"))
    theirs = io.read_fits(real_fits("sami_209807_halpha_map.fits")).data[0]
    bright = theirs > np.nanmedian(theirs)
    assert np.median((maps["moment0"].data / theirs)[bright]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("cube", "band", "degree"),
    [("radio_disc", ":", None), ("galaxy", "0:", None), ("galaxy", "113:131", -1)],
)
def test_with_no_continuum_to_take_off_the_moments_are_plain(cube, band, degree):
    maps = aflakpy.load("moment_maps").run(
        cube=f"sample:{cube}", band=band, continuum_degree=degree
    )
    for name, plain in astro.moments(f"sample:{cube}", band)._asdict().items():
        np.testing.assert_array_equal(maps[name].data, plain.data)


def test_a_band_on_an_optical_line_loses_its_continuum():
    maps = aflakpy.load("moment_maps").run(cube="sample:galaxy", band="6749:6771 Angstrom")
    flux = astro.fit_lines("sample:galaxy", redshift=0.03, absorption=0).flux.data
    assert np.median((maps["moment0"].data / flux)[flux > 4]) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("band", [":", "20:44"])
def test_a_radio_source_s_continuum_is_not_counted_as_its_line(band):
    channel, y, x = np.ogrid[:64, -12:12, -12:12]
    source = np.exp(-(x**2 + y**2) / 18)
    line = source * np.exp(-0.5 * ((channel - 32) / 3) ** 2)
    noise = np.random.default_rng(0).normal(0, 0.01, line.shape)
    cube = astro.set_axis(line + 0.3 * source + noise, first="1000 km/s", step="10 km/s")
    maps = aflakpy.load("moment_maps").run(cube=cube, band=band)
    assert maps["moment0"].data[12, 12] == pytest.approx(10 * line[:, 12, 12].sum(), rel=0.03)


def test_a_continuum_is_not_extrapolated_from_one_side_of_a_quasar_s_line():
    chosen = astro.choose_line(io.read_fits(real_fits("kcwi_sdss0958.fits")))
    searched, plain = (
        astro.fit_continuum(chosen.around, exclude=chosen.band, clip=clip).continuum.data
        for clip in (3, 0)
    )
    line = chosen.band.channels(chosen.around.spectral)
    assert np.nansum(searched[line]) == pytest.approx(np.nansum(plain[line]), rel=0.1)


@pytest.mark.parametrize("apart", [-900, 600, 750, 900, 1200])
def test_a_second_galaxy_does_not_pull_the_band_off_the_brighter_one(apart):
    angstrom, (y, x) = np.arange(6400, 7400, 1.25), np.mgrid[:40, :60]
    light, fluxes = np.random.default_rng(0).normal(0, 0.3, (len(angstrom), 40, 60)), []
    lines = {6564.6: 1, 6585.3: 0.35, 6549.9: 0.12, 6718.3: 0.2, 6732.7: 0.15}
    for middle, speed, peak in (15, 0, 100), (45, apart, 60):
        fluxes.append(flux := peak * np.exp(-((x - middle) ** 2 + (y - 20) ** 2) / 50))
        doppler = 1.03 * (1 + (speed + 150 * np.tanh((x - middle) / 4)) / C)
        for rest, ratio in lines.items():
            light += bump(angstrom[:, None, None], flux * ratio, rest * doppler, 2)
    found = aflakpy.load("moment_maps").run(cube=cube_of(light + 3, angstrom))["moment0"].data
    assert np.nansum(found[:, :28]) == pytest.approx(fluxes[0].sum(), rel=0.06)


def fading_galaxy(nitrogen):
    """Return a cube whose H-alpha is under the noise in most spaxels, its flux, and those."""
    angstrom = np.arange(6600, 6950, 1.25)
    y, x = np.mgrid[-30:30, -30:30]
    flux, doppler = 60 * np.exp(-np.hypot(x, y) / 3) + 1.5, 1.03 * (1 + 150 * np.tanh(x / 5) / C)
    lines = {6564.6: 1, 6585.3: nitrogen, 6549.9: nitrogen / 3}
    light = 5 + sum(
        bump(angstrom[:, None, None], flux * ratio, rest * doppler, 1.8)
        for rest, ratio in lines.items()
    )
    noise = np.random.default_rng(0).normal(0, 0.5, light.shape)
    noise[:, 30:] = -noise[:, 29::-1]  # so that it cancels in a mean, and leaves the bias
    cube = cube_of(light + noise, angstrom, variance=np.full(light.shape, 0.25))
    return cube, flux, np.hypot(x, y) > 22


@pytest.mark.parametrize("nitrogen", [0, 0.4, 1])
@pytest.mark.parametrize("band", [":", "6752:6770 Angstrom"])
def test_lines_too_faint_to_find_in_a_spaxel_stay_out_of_its_continuum(nitrogen, band):
    cube, flux, is_faint = fading_galaxy(nitrogen)
    found = aflakpy.load("moment_maps").run(cube=cube, band=band, min_snr=0)["moment0"]
    assert (found.data / flux)[is_faint].mean() == pytest.approx(1, abs=0.03)


def test_so_they_do_for_an_isolated_line_and_beside_a_band_that_is_left_out():
    (cube, flux, is_faint), band = fading_galaxy(1), "6752:6770 Angstrom"
    line = astro.isolate_line(cube, "H-alpha", redshift=0.03).line
    isolated = 1.25 * line.data[np.abs(line.spectral.centres) < 400].sum(axis=0)
    rest = astro.fit_continuum(cube, "6690:6830 Angstrom", exclude=band).residual
    for found in isolated, astro.moments(rest, band).moment0.data:
        assert (found / flux)[is_faint].mean() == pytest.approx(1, abs=0.03)
