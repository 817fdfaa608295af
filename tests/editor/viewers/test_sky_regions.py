import numpy as np
import pytest
import regions

from aflakpy import Region
from aflakpy.scenes.scene import Shapes
from tests.support.agreement import assert_agree
from tests.support.exhibits import REGISTRY
from tests.support.skies import GRIDS, image
from tests.support.toys import Builder

CIRCLE = 'icrs; circle(150, 60, 10")'


@pytest.fixture
def hands(edit, tmp_path):
    """One region on two maps, of which the second has oblong, turned pixels."""
    built = Builder(registry=REGISTRY).value("region", CIRCLE, "Region")
    for name in "plain", "oblong":
        image(path := tmp_path / f"{name}.fits", GRIDS[name])
        built.node(f"read_{name}", "io.read_fits", file=str(path)).output(name, f"read_{name}")
    built.node("sum", "astro.aperture_flux", image="@read_plain", region="@region")
    hands = edit(built.output("flux", "sum").output("shapes", "region").graph, REGISTRY).settle()
    for name in "plain", "oblong":
        hands.in_viewer(name, "Handles", "region")
    return hands


def region(hands):
    return hands.graph.nodes["region"].value


def pixels(hands, output):
    return region(hands).on(hands.viewer(output).value).shapes[-1].numbers


def test_a_circle_dragged_on_oblong_pixels_stays_the_same_circle_on_the_sky(hands):
    hands.drag_in("oblong", (39.3, 35), (49.3, 30))
    [shape] = region(hands).shapes
    assert (shape.kind, shape.frame, shape.numbers[2]) == ("circle", "icrs", 10)
    assert pixels(hands, "oblong")[:2] == pytest.approx((49.3, 30), abs=0.02)
    assert hands.viewer("flux").value.data == pytest.approx(100 * np.pi)


def test_a_grip_sets_the_radius_in_arcseconds(hands):
    hands.drag_in("plain", (49.3, 35), (39.3, 50))
    assert str(region(hands)) == 'icrs; circle(150, 60, 15")'


def test_a_shape_is_drawn_where_the_pointer_went_and_cut_out_with_ctrl(hands):
    hands.in_viewer("oblong", "Draw", "Box")
    hands.drag_in("oblong", (30, 30), (50, 40))
    hands.in_viewer("oblong", "Draw", "Box")
    hands.drag_in("oblong", (35, 32), (39, 34), ctrl=True)
    assert [(s.frame, s.sign) for s in region(hands).shapes] == [("icrs", ""), ("icrs", "-")]
    expected = Region.parse("box(40, 35, 20, 10); -box(37, 33, 4, 2)").weights((70, 80))
    assert_agree(region(hands).weights(hands.viewer("oblong").value), expected, atol=0.02)
    hands.drag_in("oblong", (37, 33), (42, 36))
    assert pixels(hands, "oblong")[:2] == pytest.approx((42, 36), abs=0.02)


@pytest.mark.parametrize("tool", ["Circle", "Annulus"])
def test_a_round_shape_drawn_on_oblong_pixels_is_round_on_the_sky(hands, tool):
    hands.in_viewer("oblong", "Draw", tool)
    hands.drag_in("oblong", (30, 30), (30, 35))
    [shape] = region(hands).shapes
    assert (shape.kind, shape.sizes[-1]) == (tool.lower(), pytest.approx(5 * 1.6, abs=0.02))
    assert pixels(hands, "oblong")[:2] == pytest.approx((30, 30), abs=0.02)


def test_a_region_is_switched_to_the_pixels_of_what_takes_it_and_back(hands):
    hands.in_viewer("oblong", "Draw", "Fixed to the sky")
    assert str(region(hands)) == "circle(39.3, 35, 10)"
    hands.in_viewer("oblong", "Draw", "Fixed to the sky")
    assert str(region(hands)) == CIRCLE


def test_a_new_region_can_be_drawn_on_the_sky(show):
    hands = show("map")
    hands.in_viewer("map", "Draw", "Fixed to the sky")
    hands.in_viewer("map", "Draw", "Circle")
    hands.drag_in("map", (30, 40), (33, 44))
    drawn = hands.graph.nodes["region_2"].value
    assert drawn.is_on_sky
    assert drawn.on(hands.viewer("map").value).shapes[0].numbers == pytest.approx(
        (30, 40, 5), abs=0.01
    )


def test_a_region_that_is_a_result_is_outlined_on_a_map(hands):
    hands.in_viewer("oblong", "View", "Outlines of", "shapes")
    [layer] = [x for x in hands.viewer("oblong").picture.scene.layers if isinstance(x, Shapes)]
    assert np.ptp(layer.paths[0], axis=0) == pytest.approx((20 / 0.8, 20 / 1.6), abs=0.05)


def test_a_region_is_saved_for_ds9_and_opened_again(hands, tmp_path):
    hands.in_viewer("plain", "Draw", "Save for DS9…")
    hands.enter(tmp_path / "mine.reg")
    assert regions.Regions.read(tmp_path / "mine.reg")[0].center.dec.deg == 60
    hands.in_viewer("plain", "Draw", "Clear the region")
    hands.in_viewer("plain", "Draw", "Open regions…")
    hands.enter(tmp_path / "mine.reg")
    assert str(region(hands)) == CIRCLE


def test_a_region_on_the_sky_picks_out_the_points_of_a_scatter_plot(show):
    hands = show("map", "scatter")
    hands.drag_in("scatter", (0, 2), (3, 2), (3, 9), (0, 9))
    before = hands.graph.nodes["selection"].value
    hands.in_viewer("map", "Draw", "Fixed to the sky")
    assert hands.graph.nodes["selection"].value.is_on_sky
    highlight = hands.viewer("scatter").request().appearance.highlight
    assert_agree(highlight.weights((96, 96)), before.weights((96, 96)), atol=1e-4)
