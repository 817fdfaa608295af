import tracemalloc

import numpy as np
import pytest

from aflakpy.graph.display import Display
from aflakpy.runtime.context import Context
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import View
from aflakpy.scenes.volume.casting import brightest_along, seen_through
from aflakpy.scenes.volume.view import Box
from aflakpy.scenes.volume.voxels import voxels_of
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("axis", "azimuth", "elevation"),
    [(0, 0, 0), (0, 180, 0), (2, 90, 0), (2, 270, 0), (1, 0, 90), (1, 0, -90)],
)
def test_the_maximum_along_each_axis_is_numpy_s(axis, azimuth, elevation):
    values = RANDOM.normal(size=(17, 23, 31)).astype(np.float32)
    values[3, 4:9, 5:20] = np.nan
    way = Box(values.shape, 1, Display(azimuth=azimuth, elevation=elevation)).way
    cast = brightest_along(voxels_of(cube_of(values)).values, way)
    np.testing.assert_array_equal(cast.image, np.nanmax(values, axis))


@pytest.mark.parametrize("volume", ["maximum", "translucent"])
@pytest.mark.parametrize(("azimuth", "elevation"), [(0, 0), (35, 25), (130, -40), (260, 70)])
def test_a_point_is_seen_where_a_camera_would_see_it(volume, azimuth, elevation):
    values = np.zeros((40, 40, 40))
    values[30, 8, 25] = 1
    display = Display(volume=volume, azimuth=azimuth, elevation=elevation)
    raster = compose(cube_of(values), View(), display, {}).layers[0]
    row, column = np.unravel_index(raster.values.argmax(), raster.values.shape)
    size = raster.extent.width / raster.values.shape[1]
    seen = raster.extent.left + size * (column + 0.5), raster.extent.bottom + size * (row + 0.5)
    voxel, (a, e) = 2 / 3**0.5 / 40, np.radians([azimuth, elevation])
    depth, y, x = (np.array([30, 8, 25]) - 19.5) * voxel
    expected = (
        x * np.cos(a) - depth * np.sin(a),
        y * np.cos(e) - (depth * np.cos(a) + x * np.sin(a)) * np.sin(e),
    )
    assert_agree(seen, expected, atol=0.75 * voxel)


def test_what_is_in_front_hides_what_is_behind():
    values = np.float32([1] * 20 + [0.5] * 20).reshape(-1, 1, 1)
    front, back = (
        seen_through(values, np.array([way, 0, 0]), 0, 1, 0.025).image for way in (1, -1)
    )
    assert_agree([front.item(), back.item()], [1, 0.5], atol=1e-3)


def test_the_threshold_is_counted_in_the_noise():
    cube = cube_of(RANDOM.normal(10, 2, (40, 50, 50)))
    raster = compose(cube, View(), Display(volume="maximum", threshold=2.5), {}).layers[0]
    assert raster.sample.min() == pytest.approx(15, rel=0.01)


def test_a_cube_past_the_budget_is_pooled_and_keeps_its_peaks():
    values = RANDOM.normal(size=(301, 203, 205)).astype(np.float32)
    values[-1, -1, -1] = 99
    cube = cube_of(values)
    with Context(threads=1, budget=16 << 20).active():
        tracemalloc.start()
        voxels = voxels_of(cube)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 16 << 20 < values.nbytes
    assert voxels.values[-1, -1, -1] == 99
    assert voxels.values[0, 0, 0] == values[tuple(map(slice, voxels.steps))].max()


def test_all_that_is_left_of_a_masked_cube_is_seen():
    values = np.full((20, 9, 9), np.nan)
    values[8:12, 2:7, 2:7] = RANDOM.uniform(5, 9, (4, 5, 5))
    raster = compose(cube_of(values), View(), Display(volume="translucent"), {}).layers[0]
    assert raster.sample.min() < 5
