from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError
from aflakpy_nodes import astro
from aflakpy_nodes.astro.lines.isolating import isolate_line
from tests.support.cubes import cube_of, gaussian, write_cube
from tests.support.files import real
from tests.support.galaxies import observed, spectrum
from tests.support.outside import real_fits

C = 299_792.458
pytestmark = pytest.mark.filterwarnings("ignore:ngc4324.* gives no unit")


def field(cube, **parameters):
    maps = aflakpy.load("velocity_field").run(cube=cube, **parameters)
    return maps["velocity"].data, maps["dispersion"].data


@pytest.mark.parametrize("sigma", [50, 120])
def test_a_line_keeps_its_width_beside_a_brighter_one(sigma, tmp_path):
    speeds = ((6900 + np.arange(400.0)) / (6564.61 * 1.08) - 1)[:, None, None] * C
    lines = {0: 20, 943: 30, -674: 10}
    data = 5 + sum(a * np.exp(-0.5 * ((speeds - 80 - v) / sigma) ** 2) for v, a in lines.items())
    data = data + np.random.default_rng(0).normal(0, 0.5, (400, 12, 12))
    path = write_cube(tmp_path / "cube.fits", data, {"CRVAL3": 6900.0, "CDELT3": 1.0})
    velocity, dispersion = field(path, redshift=0.08)
    assert np.median(velocity) == pytest.approx(80, abs=8)  # a fifth of a channel
    assert np.nanmedian(dispersion) == pytest.approx(sigma, rel=0.05)


def test_the_muse_cube_has_the_dispersion_that_a_fit_gives():
    _, dispersion = field(real_fits("muse_abell478_halpha_cut.fits"), redshift=0.0858)
    assert np.nanmedian(dispersion) == pytest.approx(118, rel=0.1)


@pytest.mark.parametrize(
    ("name", "line", "low", "high"),
    [
        ("ngc4324_co_4d.fits", "", 1510, 1810),
        ("ngc4324_co_4d.fits", "CO 1-0", 1510, 1810),
        ("wsrt_wein069_hi.fits", "", 2700, 2920),
    ],
)
def test_a_radio_cube_needs_no_line(name, line, low, high):
    velocity, _ = field(real_fits(name), line=line, redshift=0.0)
    assert np.nanpercentile(velocity, [5, 95]) == pytest.approx([low, high], abs=40)


def test_a_line_that_fills_a_cube_with_no_rest_frequency_is_not_taken_for_continuum():
    plain = astro.moments(real("l1448_13co.fits")).moment1.data / 1000
    velocity, _ = field(real_fits("l1448_13co.fits"), redshift=0.0)
    assert np.nanmedian(np.abs(velocity - plain)) < 0.01


def test_a_line_that_is_not_there_is_refused():
    with pytest.raises(AflakError, match="outside the data"):
        isolate_line(gaussian(6565, 1), redshift=0.1)
    with pytest.raises(AflakError, match=r"CO 2-1 is .* outside the data"):
        isolate_line(real("ngc4324_co_4d.fits", as_cube=True), "CO 2-1")


def test_a_position_takes_the_rest_frequency_of_its_cube():
    cube = cube_of([1.0, 0], [1400, 1401], u.MHz, "FREQ")
    for refused in (lambda: astro.velocity(astro.peak(cube).position), lambda: isolate_line(cube)):
        with pytest.raises(AflakError, match="no rest frequency"):
            refused()
    axis = replace(cube.spectral, rest_frequency=1420.405752e6)
    position = astro.peak(replace(cube, axes=(axis, *cube.axes[1:]))).position
    assert astro.velocity(position).data.item() == pytest.approx(C * (1 - 1400 / 1420.405752))
    optical = astro.moments(gaussian(6564.61 * (1 + 100 / C), 1)).moment1
    assert astro.velocity(optical).data.item() == pytest.approx(100, abs=0.01)


SPEEDS = 10 * (np.arange(128.0) - 63.5)


def bump(centre, sigma):
    return np.exp(-0.5 * ((SPEEDS - centre) / sigma) ** 2)


def radio_file(folder, profile):
    """Write a cube of 1280 km/s around its own rest frequency, with a source in the middle."""
    sky = np.pad(np.ones((12, 12)), 6)
    data = np.multiply.outer(profile, sky) + np.random.default_rng(0).normal(size=(128, 24, 24))
    cards = {"CTYPE3": "VRAD", "CUNIT3": "km/s", "CRVAL3": SPEEDS[0], "CDELT3": 10.0}
    return write_cube(folder / "cube.fits", data, cards | {"RESTFRQ": 345.796e9 / 3.5})


@pytest.mark.parametrize(
    ("line", "continuum"),
    [
        (20 * bump(-180, 20) + 18 * bump(180, 20), 0),
        (10 * bump(0, 200), 0),
        (10 * bump(-160, 30), 5),
    ],
    ids=["two horns", "broad", "on a continuum"],
)
def test_a_radio_line_is_measured_whole(line, continuum, tmp_path):
    velocity, dispersion = (
        each[6:18, 6:18] for each in field(radio_file(tmp_path, line + continuum))
    )
    mean = np.average(SPEEDS, weights=line)
    assert np.median(velocity) == pytest.approx(mean, abs=3)
    width = np.average((SPEEDS - mean) ** 2, weights=line) ** 0.5
    assert np.nanmedian(dispersion) == pytest.approx(width, rel=0.05)


def test_a_redshift_is_not_taken_off_a_cube_that_is_tuned_to_it(tmp_path):
    with pytest.warns(aflakpy.AflakWarning, match="tuned to its source"):
        velocity, _ = field(radio_file(tmp_path, 10 * bump(50, 30)), redshift=2.5)
    assert np.median(velocity[6:18, 6:18]) == pytest.approx(50, abs=3)


@pytest.mark.parametrize("sigma", [120, 250, 400])
def test_a_wide_optical_line_keeps_its_wings(sigma):
    x = np.arange(4900.0, 5130)
    values = spectrum(x, 0.03, 60, sigma, ratios={"H-beta": 1})
    cube = observed(np.tile(values[:, None, None], (1, 6, 6)), x, 0.02)
    found = aflakpy.load("Velocity field").run(cube=cube, line="H-beta", redshift=0.03)
    assert found["dispersion"].quantity == "Observed dispersion"
    assert np.median(found["dispersion"].data) == pytest.approx(sigma, rel=0.07)
