"""A radio line at the band's end, or a faint one, is told from the continuum under it."""

import numpy as np
import pytest

from aflakpy_nodes import astro, io
from tests.support.continua import CHANNELS, point_source, summed_moment
from tests.support.outside import real_fits

pytestmark = pytest.mark.filterwarnings("ignore:A continuum was taken off")


def gaussian(centre, sigma):
    return 0.05 * np.exp(-0.5 * ((CHANNELS - centre) / sigma) ** 2)


def share_left(cube, line):
    return np.nansum(cube.data[:, 32, 32]) / line.sum()


@pytest.mark.parametrize("continuum", [0.003, 0.1])
@pytest.mark.parametrize(("centre", "sigma"), [(0, 6), (6, 6), (12, 6), (110, 6), (15, 15)])
def test_a_line_at_one_end_hides_no_continuum(centre, sigma, continuum):
    line = gaussian(centre, sigma)
    cube = point_source(line + continuum)
    assert summed_moment(cube) == pytest.approx(8 * line.sum(), rel=0.05)
    assert share_left(astro.isolate_line(cube).line, line) == pytest.approx(1, abs=0.05)
    assert share_left(astro.level_baselines(cube).cube, line) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("centre", [15, 30, 100])
def test_a_wide_line_at_one_end_does_not_tilt_the_fit(centre, sign):
    line = sign * gaussian(centre, 15)
    residual = astro.fit_continuum(point_source(line + 0.1)).residual
    assert share_left(residual, line) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("centre", [0, 15, 30])
def test_a_line_at_one_end_is_no_continuum(centre):
    cube = point_source(gaussian(centre, 15))
    assert astro.choose_line(cube).degree == -1
    assert not astro.level_baselines(cube).continuum.data.any()


def test_nor_is_a_faint_one_that_is_cut_at_both():
    assert astro.choose_line(point_source(gaussian(58, 42) / 12)).degree == -1


def test_wings_at_both_ends_hide_no_faint_continuum():
    assert astro.choose_line(point_source(gaussian(60, 15) + 0.003)).degree == 1


@pytest.mark.parametrize("centre", [24, 60, 100])
def test_levelling_keeps_a_faint_line_on_a_bright_continuum(centre):
    line = gaussian(centre, 6)
    cube = point_source(line + np.linspace(1, 1.03, 120))
    assert share_left(astro.level_baselines(cube).cube, line) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("centre", "sigma"), [(0, 56), (12, 44), (25, 38)])
def test_the_top_of_a_wide_line_is_no_flat_side(centre, sigma):
    assert astro.choose_line(point_source(gaussian(centre, sigma))).degree == -1


def test_a_flat_top_at_one_end_is_emission():
    line = 0.02 * (CHANNELS < 55)
    residual = astro.fit_continuum(point_source(line + 0.03)).residual
    assert share_left(residual, line) == pytest.approx(1, abs=0.05)


def test_a_step_between_windows_is_no_line():
    step = 0.01 * (CHANNELS < 60)
    cube = point_source(step + 0.1)
    for left in astro.fit_continuum(cube).residual, astro.level_baselines(cube).cube:
        assert abs(share_left(left, step)) < 0.5


def test_a_bandpass_that_sags_is_no_line():
    cube = point_source(0.1 * (1 - 0.25 * np.linspace(-1, 1, 120) ** 2))
    assert astro.level_baselines(cube).continuum.data[32, 32] > 0.075


@pytest.mark.filterwarnings("ignore:.*gives no unit")
@pytest.mark.parametrize(
    ("name", "start", "stop"),
    [
        ("ngc4324_co_4d.fits", 0, 16),
        ("ngc4324_co_4d.fits", 8, 16),
        ("l1448_13co.fits", 0, 42),
        ("l1448_13co.fits", 26, 53),
    ],
)
def test_a_real_line_is_kept_whole_when_its_cube_is_cropped(name, start, stop):
    cube = io.read_fits(real_fits(name), as_cube=True)[start:stop]
    np.testing.assert_array_equal(astro.isolate_line(cube).line.data, cube.data)
