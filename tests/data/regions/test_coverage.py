import contextlib

import astropy.units as u
import numpy as np
import pytest
import regions
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Region, Shape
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


@given(*[st.floats(-20, 60)] * 2, *[st.floats(0, 30)] * 2)
def test_the_formula_for_an_annulus_agrees_with_its_outline(x, y, inner, width):
    ring = Shape("annulus", (x, y, inner, inner + width))
    traced = Shape("ellipse_annulus", (x, y, inner, inner, inner + width, inner + width, 0))
    ours, expected = (Region((shape,)).weights((40, 50)) for shape in (ring, traced))
    np.testing.assert_allclose(ours, expected, atol=1e-4)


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


@pytest.mark.parametrize(
    ("text", "area"),
    [
        ("box(10.25, 10, 0.5, 1, 0); box(9.75, 10, 0.5, 1, 0)", 1),
        ("circle(20.3, 15, 4); circle(20.3, 15, 4)", 16 * np.pi),
        ("circle(20.3, 15, 4); annulus(20.3, 15, 4, 6.5)", 6.5**2 * np.pi),
        ("circle(15, 15, 5); circle(20, 15, 5)", 25 * (4 * np.pi / 3 + np.sqrt(3) / 2)),
        ("circle(20, 15, 6); -circle(21.2, 15, 2)", 32 * np.pi),
        ("-circle(21.2, 15, 2); circle(20, 15, 6)", 32 * np.pi),
        ("circle(20, 15, 6); -circle(20, 15, 6)", 0),
        ("circle(20, 15, 6); -circle(20, 15, 4); +circle(20, 15, 1)", 21 * np.pi),
        ("-circle(20, 15, 6)", 1200 - 36 * np.pi),
        ("box(20, 15, 5, 5); -pixels(20, 15, 21, 15, 0, 0); -point(19, 14)", 22),
        ("pixels(20, 15, 21, 15); -box(20.5, 15, 1, 1)", 1),
        ("sector(20, 15, 2, 9, 300, 30)", 77 * np.pi / 4),
        ("panda(20, 15, 0, 360, 7, 0, 9, 3)", 81 * np.pi),
        ("epanda(20, 15, 0, 45, 2, 0, 0, 12, 4, 2, 30)", 24 * np.arctan(3)),
        ("bpanda(20, 15, 0, 135, 1, 2, 2, 12, 8, 1, 30)", 24 + 8 - 1.5),
        ("ellipse(20, 15, 2, 1, 12, 6, n=3, 30)", 70 * np.pi),
        ("box(20, 15, 2, 2, 8, 4, 12, 9, 30)", 104),
        ("polygon(0, 0, 10, 10, 10, 0, 0, 10)", 50),
    ],
)
def test_shapes_add_up_and_are_taken_out(text, area):
    assert weights(text).sum() == pytest.approx(area, abs=1e-5)


@given(st.lists(st.tuples(st.sampled_from(["", "-", "+"]), *[st.integers(0, 24)] * 4), min_size=1))
def test_boxes_on_quarter_pixels_cover_what_a_finer_grid_says(boxes):
    signs = [sign for sign, *_ in boxes]
    fine, parts = np.full((20, 20), all(signs) and signs[0] == "-"), []
    for sign, x, y, width, height in sorted(boxes, key=lambda box: bool(box[0])):
        fine[y : y + height, x : x + width] = sign != "-"
    for sign, x, y, width, height in boxes:
        centre = f"{(x + width / 2) / 4 - 0.5}, {(y + height / 2) / 4 - 0.5}"
        parts.append(f"{sign}box({centre}, {width / 4}, {height / 4})")
    found = Region.parse("; ".join(parts)).weights((5, 5))
    assert_agree(found, fine.reshape(5, 4, 5, 4).mean(axis=(1, 3)), atol=1e-9)


def test_a_catalogue_counts_each_of_its_repeated_sources_once():
    circles = [f"circle({3.1 * x + 2}, {3.1 * y + 2}, 1.5)" for y, x in np.ndindex(15, 15)]
    total = Region.parse("; ".join(circles + circles[:40])).weights((60, 60)).sum()
    assert total == pytest.approx(225 * 2.25 * np.pi)
