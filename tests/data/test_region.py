import contextlib

import astropy.units as u
import numpy as np
import pytest
import regions
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Region
from tests.support.agreement import assert_agree

FIELD = (30, 40)
POSITIONS, SIZES = st.floats(-3, 42), st.floats(0.2, 15)


def weights(text):
    return Region.parse(text).weights(FIELD)


@pytest.mark.parametrize(
    ("text", "area"),
    [
        ("all", 1200),
        ("circle(20.3, 14.1, 5)", 25 * np.pi),
        ("circle(-0.5, -0.5, 4)", 4 * np.pi),
        ("circle(20, 15, 900)", 1200),
        ("circle(100, 15, 3)", 0),
        ("annulus(20, 15, 3, 5)", 16 * np.pi),
        ("box(20, 15, 7, 3.5, 33)", 24.5),
        ("polygon(2, 2, 12, 2, 2, 9)", 35),
        ("polygon(2, 9, 12, 2, 2, 2)", 35),
        ("point(4.4, 1); pixels(4, 1, 5, 5, -1, 0)", 2),
        ("line(0, 0, 9, 4)", 10),
    ],
)
def test_areas_are_exact(text, area):
    assert weights(text).sum() == pytest.approx(area, abs=1e-7)


def test_x_is_the_column_and_y_the_row():
    assert np.argwhere(weights("point(4, 1)")).tolist() == [[1, 4]]


@given(POSITIONS, POSITIONS, SIZES, SIZES, st.floats(0, 180))
def test_an_ellipse_covers_each_pixel_as_the_regions_package_says(x, y, major, minor, angle):
    peer = regions.EllipsePixelRegion(regions.PixCoord(x, y), 2 * major, 2 * minor, angle * u.deg)
    expected = peer.to_mask("subpixels", 64).to_image(FIELD)
    ours = weights(f"ellipse({x}, {y}, {major}, {minor}, {angle})")
    assert_agree(ours, 0 if expected is None else expected, rtol=1e-7, atol=0.012)


def test_a_circle_matches_the_exact_overlap():
    expected = regions.CirclePixelRegion(regions.PixCoord(9.3, 7.7), 6.2).to_mask("exact")
    assert_agree(weights("circle(9.3, 7.7, 6.2)"), expected.to_image(FIELD), rtol=1e-7, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    ["circle(1, 2)", "blob(1)", "circle(1, 2, -3)", "polygon(1, 2, 3, 4)", "point(nan, 1)", "4"],
)
def test_nonsense_is_refused(text):
    with pytest.raises(AflakError):
        Region.parse(text)


@given(
    st.sampled_from(["circle", "box", "polygon", "pixels", "line"]),
    st.lists(st.floats(), max_size=8),
)
def test_any_shape_is_refused_or_round_trips_with_sane_weights(kind, numbers):
    with contextlib.suppress(AflakError):
        region = Region.parse(f"{kind}({', '.join(map(str, numbers))})")
        assert Region.parse(str(region)) == region
        assert 0 <= region.weights(FIELD).min() <= region.weights(FIELD).max() <= 1
