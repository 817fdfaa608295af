"""A file's own correlation is found unasked, and its noise can be measured."""

import numpy as np
import pytest
from scipy.ndimage import convolve1d, gaussian_filter

from aflakpy import Array, Band, Region, load_sample, open_fits
from aflakpy.data.noise.measuring import find_correlation
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.noises import scatter_over_error
from tests.support.outside import real_fits

pytestmark = pytest.mark.filterwarnings("ignore:.*gives no unit", "ignore:invalid value")


def with_emission(shape):
    channel, y, x = np.indices(shape)
    centre = shape[0] / 2 + (x - shape[2] / 2) / 4
    return 30 * np.exp(
        -0.5 * ((channel - centre) / (shape[0] / 5)) ** 2 - (y / shape[1] - 0.5) ** 2
    )


@pytest.mark.parametrize("shape", [(60, 70, 70), (900, 12, 9), (12, 200, 200), (200, 30, 30)])
def test_white_noise_stays_uncorrelated_under_emission(shape, tmp_path):
    data = np.random.default_rng(1).standard_normal(shape) + with_emission(shape)
    assert not open_fits(write_cube(tmp_path / "a.fits", data)).noise.correlation.factors


@pytest.mark.parametrize("channels", [np.s_[:], np.s_[90:150], np.s_[105:135]])
@pytest.mark.parametrize("reach", [6, 20, 48])
def test_strong_narrow_lines_are_not_taken_for_correlation(channels, reach):
    middle = slice(48 - reach, 48 + reach)
    assert not find_correlation(load_sample("galaxy", Array)[channels, middle, middle]).factors


def test_a_beam_and_hanning_smoothing_are_found(tmp_path):
    noise = gaussian_filter(np.random.default_rng(2).standard_normal((100, 80, 80)), (0, 1, 2))
    noise = convolve1d(noise, [0.25, 0.5, 0.25], axis=0)
    data = noise / noise.std() + with_emission(noise.shape)
    found = open_fits(write_cube(tmp_path / "a.fits", data)).noise.correlation
    assert_agree(found.kernel([0]), np.array([1, 4, 6, 4, 1]) / 6, atol=0.04)
    assert found.kernel([1, 2]).sum() == pytest.approx(4 * np.pi * 1 * 2, rel=0.15)


def test_a_map_says_that_its_pixels_are_taken_as_independent():
    [note] = open_fits(real_fits("muse_hdfs_image.fits")).noise.correlation.notes
    assert "taken as independent" in note


def test_noise_is_measured_by_channel_and_across_the_field_under_emission(tmp_path):
    shape = 64, 60, 60
    channel, y, x = np.indices(shape)
    sigma = (1 + channel / 64) * (1 + ((y - 30) ** 2 + (x - 30) ** 2) / 1800)
    data = sigma * np.random.default_rng(3).standard_normal(shape) + with_emission(shape)
    cube = open_fits(write_cube(tmp_path / "a.fits", data))
    gaps = np.sqrt(astro.measure_noise(cube).variance) / sigma - 1
    assert (abs(np.median(gaps)) < 0.03, np.quantile(abs(gaps), 0.95) < 0.1) == (True, True)
    assert np.median(astro.noise(cube).data / sigma[32]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("radius", [2, 5])
@pytest.mark.parametrize(
    ("name", "gap"),
    [
        ("muse_abell478_halpha_cut.fits", 3),
        ("kcwi_sdss0958.fits", 3),
        ("ngc4324_co_4d.fits", 3),
        ("wsrt_wein069_hi.fits", 3),
        ("l1448_13co.fits", 1),  # its emission fills the band, and shows at any wider gap
    ],
)
def test_apertures_on_real_cubes_match_the_scatter(name, gap, radius):
    cube = open_fits(real_fits(name))
    assert scatter_over_error(cube, radius, gap) == pytest.approx(1, abs=0.2)


def test_the_total_flux_of_a_radio_cube():
    cube = astro.measure_noise(open_fits(real_fits("ngc4324_co_4d.fits")))
    spectrum = astro.region_spectrum(cube, Region.parse("circle(49.5, 49.5, 28)"))
    total = astro.line_flux(spectrum, Band.parse(":"))
    # A beam of 20 pixels makes it 4.3 Jy km/s, and the channels correlate a little too.
    assert np.sqrt(total.variance) == pytest.approx(4300, rel=0.15)


def test_the_spaxels_of_a_bin_add_no_signal_to_noise():
    cube = open_fits(real_fits("sami_209807_sectors_red.fits.gz"))[1000:1010]
    bins = open_fits(real_fits("sami_209807_sectors_red.fits.gz"), hdu="BIN_MASK").data
    y, x = np.argwhere(bins == np.bincount(bins[bins > 0].astype(int)).argmax()).T
    inside = np.zeros(bins.shape, bool)
    inside[y, x] = True
    masked = cube.derive(np.where(inside, cube.data, np.nan), variance=cube.variance)
    expected = np.nansum(np.sqrt(masked.variance), axis=(1, 2)) ** 2
    assert_agree(astro.region_spectrum(masked).variance, expected, rtol=0.01)


@pytest.mark.parametrize("width", [1.5, 3, 5])
def test_a_file_that_was_smoothed_along_its_spectra(width, tmp_path):
    noise = gaussian_filter(np.random.default_rng(4).standard_normal((200, 40, 40)), (width, 0, 0))
    cube = open_fits(write_cube(tmp_path / "a.fits", noise / noise.std()))
    assert cube.noise.correlation.kernel([0]).sum() == pytest.approx(3.545 * width, rel=0.15)
    assert np.median(astro.measure_noise(cube).variance) ** 0.5 == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("side", "blank"), [(20, 0), (130, 80)])
def test_a_small_field_and_one_with_a_blank_middle(side, blank, tmp_path):
    noise = gaussian_filter(
        np.random.default_rng(5).standard_normal((300, side, side)), (0, 2, 2), mode="wrap"
    )
    middle = slice((side - blank) // 2, (side + blank) // 2)
    noise[:, middle, middle] = np.nan
    found = open_fits(write_cube(tmp_path / "a.fits", noise)).noise.correlation
    assert found.kernel([1, 2]).sum() == pytest.approx(16 * np.pi, rel=0.2)


def test_a_narrow_line_over_the_whole_field_is_not_noise(tmp_path):
    channel, _, x = np.indices((60, 40, 40))
    line = 50 * np.exp(-0.5 * (channel - 30 - x / 40) ** 2)
    data = line + np.random.default_rng(6).standard_normal(line.shape)
    errors = astro.measure_noise(open_fits(write_cube(tmp_path / "a.fits", data))).variance ** 0.5
    assert_agree(np.median(errors, axis=(1, 2)), np.ones(60), atol=0.15)
