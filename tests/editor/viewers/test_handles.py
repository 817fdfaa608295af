import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy.editor.controls.rows import Field
from tests.support.agreement import assert_agree
from tests.support.outside import real_fits


def value(hands, id):
    return str(hands.graph.nodes[id].value)


def test_dragging_a_band_gives_the_map_that_a_headless_run_gives(edit):
    hands = edit("equivalent_width").settle()
    hands.drag_in("spectrum", 6762, 6770, 6783)
    assert value(hands, "line") == "6772.5:6792.5 Angstrom"
    expected = aflakpy.load("equivalent_width").run(line="6773:6792 Angstrom")["equivalent_width"]
    assert_agree(hands.viewer("equivalent_width").picture.main.values, expected.data)
    assert len(hands.document.history.past) == 1


def test_a_band_is_resized_by_an_edge_and_stops_at_the_end_of_the_axis(show):
    hands = show("spectrum")
    hands.in_viewer("spectrum", "Handles", "band")
    hands.drag_in("spectrum", 6769.5, 6799.6)
    assert value(hands, "band") == "115:160"
    hands.drag_in("spectrum", 6780, 9000)
    assert value(hands, "band") == "315:360"


def test_a_handle_follows_its_node_and_keeps_its_unit_in_another_unit_s_plot(edit):
    hands = edit("equivalent_width").settle()
    hands.fill("line", "676:678 nm")
    hands.in_viewer("spectrum", "View", "Unit", "GHz")
    at = [(nm * u.nm).to_value(u.GHz, u.spectral()) for nm in (677, 687)]
    hands.drag_in("spectrum", *at)
    assert value(hands, "line") == "685.95:688.05 nm"


def test_bands_that_miss_a_new_cube_can_be_dragged_onto_it(edit):
    hands = edit("equivalent_width")
    hands.fill("cube", real_fits("l1448_13co.fits"))
    hands.settle()
    for number, share in enumerate((0.25, 0.55, 0.9)):
        viewer = hands.viewer("spectrum")
        span = viewer.placed()[number]
        area = viewer.picture.plot.area
        hands.drag(viewer, (np.mean(span.ends), 200), (area.left + share * area.width, 200))
    assert hands.settle().viewer("equivalent_width").picture


@pytest.mark.parametrize(
    ("tool", "drawn"),
    [
        ("Point", "point(33, 44)"),
        ("Circle", "circle(30, 40, 5)"),
        ("Annulus", "annulus(30, 40, 2.5, 5)"),
        ("Ellipse", "ellipse(30, 40, 3, 4, 0)"),
        ("Box", "box(31.5, 42, 3, 4, 0)"),
        ("Cut line", "line(30, 40, 33, 44)"),
    ],
)
def test_a_shape_is_drawn_and_then_moved(show, tool, drawn):
    hands = show("map")
    hands.in_viewer("map", "Handles", "region")
    hands.in_viewer("map", "Draw", tool)
    hands.drag_in("map", (30, 40), (33, 44))
    assert value(hands, "region") == drawn
    [before] = hands.graph.nodes["region"].value.shapes
    centre = np.array((31.5, 42) if tool == "Cut line" else before.numbers[:2])
    hands.drag_in("map", centre, centre + 10)
    [after] = hands.graph.nodes["region"].value.shapes
    assert after.numbers[:2] == tuple(np.add(before.numbers[:2], 10))


def test_grips_resize_and_turn_a_shape(show):
    hands = show("map")
    hands.fill("region", "ellipse(40, 40, 10, 4, 0)")
    hands.in_viewer("map", "Handles", "region")
    hands.drag_in("map", (50, 40), (40, 60))
    assert value(hands, "region") == "ellipse(40, 40, 20, 4, 90)"


def test_a_traced_polygon_keeps_its_corners_and_takes_new_ones(show):
    hands = show("map")
    hands.in_viewer("map", "Draw", "Polygon")
    hands.drag_in("map", (10, 10), (30, 10), (50, 10), (50, 30), (50, 50))
    assert value(hands, "region_2") == "polygon(10, 10, 50, 10, 50, 50)"
    hands.drag_in("map", (30, 30), (10, 50))
    assert value(hands, "region_2") == "polygon(10, 10, 50, 10, 50, 50, 10, 50)"


def test_pixels_are_painted_and_erased(show):
    hands = show("map")
    hands.in_viewer("map", "Handles", "region")
    hands.in_viewer("map", "Draw", "Paint pixels")
    hands.drag_in("map", (40, 40), (43, 40))
    hands.drag_in("map", (41, 40))
    assert value(hands, "region") == "pixels(40, 40, 42, 40, 43, 40)"


def test_a_handle_on_a_binned_view_is_in_the_pixels_of_the_cube_that_takes_it(show):
    hands = show("binned")
    hands.in_viewer("binned", "Handles", "region")
    hands.drag_in("binned", (14, 19), (19, 19))
    assert value(hands, "region") == "circle(58, 48, 6)"


def test_a_lasso_on_a_scatter_plot_becomes_those_pixels_on_the_maps(show):
    hands = show("map", "scatter")
    hands.drag_in("scatter", (0, 2), (3, 2), (3, 9), (0, 9))
    line, other = (
        hands.viewer("map").value.data,
        aflakpy.load_sample("galaxy", aflakpy.Array).data[10],
    )
    expected = (line > 2) & (other < 3)
    assert expected.sum() > 10
    assert_agree(hands.graph.nodes["selection"].value.weights((96, 96)), expected)
    assert [placed.id for placed in hands.viewer("map").placed()] == ["selection"]


def test_colour_limits_and_the_channel_are_bound_both_ways(show):
    hands = show("cube")
    hands.in_viewer("cube", "Handles", "New colour limits")
    hands.key("Escape")
    hands.fill("high", 7)
    viewer = hands.settle().viewer("cube")
    assert viewer.picture.scale.high == 7
    bar = viewer.picture.bar.rect
    hands.drag(viewer, (bar.left, bar.top), (bar.left, bar.centre[1]))
    assert float(value(hands, "high")) == pytest.approx(
        (7 + viewer.picture.scale.low) / 2, abs=0.02
    )
    hands.settle().in_viewer("cube", "Handles", "New channel")
    [slider] = [row for row in viewer.rows() if isinstance(row, Field)]
    slider.commit("121")
    assert value(hands, "channel") == "121"
    assert hands.settle().viewer("cube").picture.scene.caption == "6761 Å"


def test_lines_are_dragged_in_channels_and_in_coordinates(edit):
    hands = edit("cube_explorer").settle()
    hands.drag_in("spectrum", 6640.1, 6700.2)
    assert value(hands, "channel") == "60"
    hands.in_viewer("spectrum", "Handles", "New vertical line")
    hands.drag_in("spectrum", float(value(hands, "position")), 6900.4)
    assert value(hands, "position") == "6900.4"


def test_a_selected_band_is_dragged_in_the_preview_of_a_graph_with_no_spectrum(edit):
    hands = edit("moment_maps")
    hands.select("band")
    hands.fill("value", "10:20")
    preview = hands.settle().settle().workspace.gallery.preview
    start, end = ((preview.picture.plot.screen_x(speed), 200) for speed in (1350, 1550))
    hands.drag(preview, start, end)
    assert value(hands, "band") == "30:40"
    assert hands.document.root.nodes.keys() == aflakpy.load("moment_maps").graph.nodes.keys()
