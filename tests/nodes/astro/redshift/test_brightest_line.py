import astropy.units as u
import numpy as np
import pytest

from aflakpy import AflakWarning, Band
from aflakpy_nodes import astro, io
from tests.support.cubes import cube_of
from tests.support.outside import real_fits


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("gmos_ngc3081.fits", "6615 Angstrom", "6636 Angstrom"),  # H-alpha, and [N II]
        ("kmos_gum43.fits.gz", "2.1661 um", "2.12 um"),  # Br-gamma, among the lines of the sky
        ("spitzer_ngc7023_tab.fits", "7.7 um", "11.3 um"),
        ("wsrt_wein069_hi.fits", "2800 km/s", "2500 km/s"),
    ],
)
@pytest.mark.filterwarnings("ignore:gmos_ngc3081.fits gives no unit")
@pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
def test_the_band_is_on_the_known_line_of_a_real_cube(name, inside, outside):
    band = astro.brightest_line(io.read_fits(real_fits(name), as_cube=True)).band
    low, high = u.Quantity([band.start, band.stop], band.unit)
    assert [low < u.Quantity(each) < high for each in (inside, outside)] == [True, False]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_radio", [True, False])
def test_a_small_source_is_found_though_the_sum_of_the_field_hides_it(seed, is_radio):
    random = np.random.default_rng(seed)
    data, centre = random.normal(size=(400, 64, 64)), random.integers(30, 370)
    data[:, 10:14, 40:44] += 3 * np.exp(-0.5 * ((np.arange(400) - centre) / 4) ** 2)[:, None, None]
    data[:, 50:54, 5:9] += np.linspace(20, 20.3, 400)[:, None, None]  # a bright continuum
    if not is_radio:
        data[(centre + 150) % 400] += 8  # a line of the sky
    axis = (1e3 * np.arange(400), u.m / u.s, "VRAD") if is_radio else ()
    cube = cube_of(data, *axis)
    found = astro.brightest_line(cube)
    channels = found.band.channels(cube.spectral)
    assert abs(found.channel - centre) <= 3
    assert channels.start < centre - 3 < centre + 3 < channels.stop < channels.start + 30


def test_in_noise_it_says_that_there_is_no_line():
    with pytest.warns(AflakWarning, match="No line stands out"):
        astro.brightest_line(cube_of(np.random.default_rng(0).normal(size=(200, 40, 40))))


def test_what_is_given_is_passed_on():
    cube = io.read_fits("sample:galaxy")
    assert astro.brightest_line(cube, Band(3, 9), 0) == (Band(3, 9), 0)
