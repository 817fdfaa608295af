"""A radio continuum comes off in spite of empty channels, odd gains and changing beams."""

import numpy as np
import pytest

import aflakpy
from aflakpy import AflakWarning
from aflakpy_nodes import astro, io
from tests.support.continua import CHANNELS, point_source, summed_moment
from tests.support.outside import real_fits

LINE = 0.05 * np.exp(-0.5 * ((CHANNELS - 60) / 6) ** 2)
FLUX = 8 * LINE.sum()  # Jy km/s
BEAMS = {
    "ramp": np.linspace(24, 39, 120),
    "step": np.where(CHANNELS < 60, 27.0, 36.0),
    "bad at an end": np.where(CHANNELS == 3, 90.0, 30.0),
    "bad in the line": np.where(CHANNELS == 58, 50.0, 30.0),
}
pytestmark = pytest.mark.filterwarnings("ignore:A continuum was taken off")


def gains_of(channels, gain):
    gains = np.ones(120)
    gains[channels] = gain
    return gains


@pytest.mark.parametrize(
    ("channels", "gain"),
    [
        (np.r_[:8], np.nan),
        (np.r_[:15, -15:0], np.nan),
        (np.r_[1:11], np.nan),
        (np.r_[:2, -2:0], 0),
        (np.r_[:20], 0),
        (np.r_[5, 30:33], 0),
    ],
)
def test_empty_channels_hide_no_continuum(channels, gain):
    cube = point_source(LINE + 0.1, gains=gains_of(channels, gain))
    assert summed_moment(cube) == pytest.approx(FLUX, rel=0.03)
    line = astro.isolate_line(cube).line
    assert 8 * np.nansum(line.data[:, 32, 32]) == pytest.approx(FLUX, rel=0.03)


@pytest.mark.parametrize("gains", [[0.5], [0.1], [0.3, 0.6, 0.85], [0.3, 0.4, 0.5, 0.6, 0.7, 0.8]])
def test_nor_does_a_bandpass_that_rolls_off(gains):
    ends = np.r_[: len(gains), -len(gains) : 0]
    cube = point_source(LINE + 0.1, gains=gains_of(ends, gains + gains[::-1]))
    with pytest.warns(AflakWarning, match=f"falls away in {len(ends)} end channels"):
        assert summed_moment(cube) == pytest.approx(FLUX, rel=0.03)


@pytest.mark.parametrize("channel", [0, 3, -1])
def test_a_high_channel_adds_only_its_own_excess(channel):
    cube = point_source(LINE + 0.1, gains=gains_of(channel, 1.3))
    assert summed_moment(cube) == pytest.approx(FLUX + 8 * 0.03, rel=0.03)


def test_a_line_that_all_but_fills_the_band_is_not_taken_for_one_that_rolls_off():
    assert astro.choose_line(point_source(0.05 * gains_of(np.r_[:3, -3:0], 0))).degree == -1


@pytest.mark.filterwarnings("ignore:.*gives no unit")
@pytest.mark.parametrize("name", ["l1448_13co.fits", "g035_n2hp_4d.fits", "nro45_cnd_aflak.fits"])
def test_clouds_that_fill_the_band_have_no_continuum(name):
    assert astro.choose_line(io.read_fits(real_fits(name), as_cube=True)).degree == -1


@pytest.mark.filterwarnings("ignore:Detections that are sharper")  # the noise here is white
@pytest.mark.parametrize("beams", BEAMS)
def test_changing_beams_leave_nothing_of_a_continuum_source(beams):
    cube = point_source(LINE + 0.1, BEAMS[beams])
    with pytest.warns(AflakWarning, match="first smoothed to"):
        assert summed_moment(cube) == pytest.approx(FLUX, rel=0.03)
    with pytest.warns(AflakWarning, match="first smoothed to"):
        found = aflakpy.load("source_finder").run("catalogue", cube=cube)["catalogue"]
    assert list(found.columns["flux"]) == [pytest.approx(FLUX, rel=0.1)]


@pytest.mark.parametrize(
    ("continuum", "arcsec"), [(0, BEAMS["step"]), (0.1, np.linspace(30, 30.2, 120))]
)
def test_beams_that_do_no_harm_are_kept(continuum, arcsec):
    cube = point_source(LINE + continuum, arcsec)
    for result in astro.fit_continuum(cube).residual, astro.level_baselines(cube).cube:
        np.testing.assert_array_equal(result.beams, cube.beams)


@pytest.mark.filterwarnings("ignore:The continuum falls away")
def test_a_faint_continuum_is_found_under_a_slow_roll_off():
    taper = np.linspace(0.4, 0.95, 6)
    cube = point_source(LINE + 0.003, gains=gains_of(np.r_[:6, -6:0], np.r_[taper, taper[::-1]]))
    assert summed_moment(cube) == pytest.approx(FLUX, rel=0.03)
