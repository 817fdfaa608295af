import astropy.units as u
import numpy as np
import pytest
from astropy import visualization as peer
from astropy.coordinates import Angle
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import Array
from aflakpy.formats.fits import open_fits
from aflakpy.graph.display import Display
from aflakpy.scenes.colours import NAN_COLOUR, ColourScale, colour_scale
from aflakpy.scenes.scene import Points3D, View, Window
from aflakpy.scenes.splat import WHOLE, splat
from aflakpy.scenes.ticks import linear_ticks, scene_ticks
from aflakpy.scenes.values import scene_of
from tests.support.agreement import assert_agree
from tests.support.outside import real_fits


@pytest.mark.parametrize(
    ("name", "stretch"),
    [
        ("linear", peer.LinearStretch()),
        ("sqrt", peer.SqrtStretch()),
        ("log", peer.LogStretch()),
        ("asinh", peer.AsinhStretch()),
    ],
)
def test_stretches_are_astropy_s(name, stretch):
    x = np.linspace(0, 1, 50)
    assert_agree(
        ColourScale(2, 6, name, "gray").fraction(2 + 4 * x), stretch(x), rtol=1e-7, atol=1e-12
    )


def test_limits_follow_the_data_and_nan_has_a_colour_of_its_own():
    values = np.r_[np.nan, np.random.default_rng(0).normal(size=5000)]
    scale = colour_scale(values, Display(interval="95%"))
    assert_agree((scale.low, scale.high), peer.PercentileInterval(95).get_limits(values), rtol=1e-7)
    assert tuple(scale.rgba(values[None])[0, 0]) == NAN_COLOUR
    assert NAN_COLOUR not in map(tuple, scale.table[:-1])


def test_a_velocity_field_diverges_about_zero():
    raster = scene_of(Array.of([[-50.0, 200.0]], unit="km/s"), View()).layers[0]
    scale = colour_scale(raster.sample, Display(interval="min-max"), diverging=raster.diverging)
    assert (scale.low, scale.high, scale.colormap) == (-200, 200, "RdBu_r")


def test_only_what_is_in_sight_is_read_and_no_finer_than_the_screen():
    image = Array.of(np.arange(1e6).reshape(1000, 1000))
    raster = scene_of(image, View(window=Window(100, 500, 200, 600), resolution=(100, 100))).layers[
        0
    ]
    assert_agree(raster.values, image.data[200:601:4, 100:501:4])


@given(st.floats(-1e12, 1e12), st.floats(1e-9, 1e3), st.integers(2, 12))
def test_tick_labels_are_distinct_and_say_where_they_are(low, relative_span, most):
    span = relative_span * max(abs(low), 1e-20)
    marks = linear_ticks(low, low + span, most)
    assert len({label for _, label in marks}) == len(marks) >= 2
    assert all(abs(float(label) - at) < 1e-3 * span for at, label in marks)


@pytest.mark.parametrize(
    "name", ["2mass_gc_h_int16.fits", "muse_hdfs_image.fits", "l1448_13co.fits"]
)
def test_sky_ticks_lie_where_astropy_puts_their_labels(name):
    scene = scene_of(open_fits(real_fits(name)), View())
    left, _, bottom, _ = scene.bounds
    across, up = scene_ticks(scene, scene.bounds, 5, 5)
    pixel = np.sqrt(scene.sky.pixel_area)
    assert min(len(across.marks), len(up.marks)) >= 2
    for x, label in across.marks:
        ra = scene.sky.wcs.pixel_to_world(x, bottom).ra
        assert ra.deg == pytest.approx(Angle(label, u.hour).deg, abs=pixel / 10)
    for y, label in up.marks:
        dec = scene.sky.wcs.pixel_to_world(left, y).dec
        assert dec.deg == pytest.approx(Angle(label, u.deg).deg, abs=pixel / 10)


def test_the_nearer_point_hides_the_farther():
    points = Points3D(np.array([[0, 0, 1.0], [0, 0, -1.0]]))
    for elevation, row in ((90, -2), (-90, 0)):
        image, scale = splat(points, Display(elevation=elevation), WHOLE, (21, 21))
        assert_agree(image[10, 10], scale.table[row])


def test_a_distant_stray_does_not_shrink_a_cloud_s_picture():
    ball = np.random.default_rng(0).normal(size=(2000, 3))
    alone, with_stray = (
        splat(Points3D(xyz), Display(), WHOLE, (100, 100))[0][..., 3]
        for xyz in (ball, np.vstack([ball, [500, -300, 0]]))
    )
    np.testing.assert_array_equal(with_stray, alone)
