import numpy as np
import pytest

from aflakpy import Array
from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.controls.rows import Entry, Note
from aflakpy.editor.viewers.readout import readout
from aflakpy.graph import edits
from aflakpy.packs.registry import installed
from aflakpy.scenes.comparing import difference
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.editing import chain
from tests.support.toys import Builder, until


def pinned_then(hands, output, name, value, mode="Side by side"):
    """Return the data as they were pinned, and as they are after a change."""
    before = hands.viewer(output).value
    hands.in_viewer(output, "Pin")
    hands.fill(name, value)
    hands.settle().in_viewer(output, "Compare: side by side ▾", mode)
    return before, hands.viewer(output).value


def twin(hands, output):
    return hands.workspace.gallery.twins[hands.viewer(output)]


def test_side_by_side_the_two_share_their_limits(show):
    hands = show("map")
    before, after = pinned_then(hands, "map", "band", "10:20")
    live, pinned = hands.viewer("map").picture, twin(hands, "map").picture
    assert_agree(pinned.main.values, before.data)
    assert_agree(live.main.values, after.data)
    assert live.scale == pinned.scale
    both = np.r_[before.data.ravel(), after.data.ravel()]
    assert live.scale.high == pytest.approx(np.nanpercentile(both, 99.75))
    panels = hands.workspace.docks.panels
    assert not panels["map:map"].touches(panels["pinned:map:map"])
    hands.in_viewer("map", "Unpin")
    assert "pinned:map:map" not in hands.workspace.docks.panels


def test_spectra_side_by_side_share_their_window(show):
    hands = show("spectrum")
    before, _ = pinned_then(hands, "spectrum", "region", "circle(48, 48, 2)")
    window = hands.viewer("spectrum").picture.plot.window
    assert window == twin(hands, "spectrum").picture.plot.window
    assert window.top > before.data.max()


@pytest.mark.parametrize(
    ("output", "change"), [("map", ("band", "10:20")), ("spectrum", ("region", "all"))]
)
def test_the_difference_is_the_live_less_the_pinned(show, output, change):
    hands = show(output)
    before, after = pinned_then(hands, output, *change, "Difference")
    picture = hands.viewer(output).picture
    assert_agree(picture.main.values if picture.scale else picture.main.y, after.data - before.data)
    assert picture.scale is None or picture.scale.low == pytest.approx(-picture.scale.high)


def test_a_swipe_shows_each_on_its_side_of_a_line_that_is_dragged(show):
    hands = show("map")
    before, after = pinned_then(hands, "map", "band", "10:20", "Swipe")
    hands.drag_in("map", (47.5, 48), (40, 48), (35, 48))
    picture = hands.viewer("map").picture
    for x, data in (30, after.data), (40, before.data):
        column, row = (hands.at("map", x, 50) - picture.image_area[:2]).astype(int)
        assert_agree(255 * picture.image[row, column], picture.scale.rgba(data)[50, x], atol=0.01)
        assert f"{data[50, x]:.5g}" in readout(picture, tuple(hands.at("map", x, 50)))


def test_blinking_shows_each_in_turn_on_one_scale(show):
    hands, seen = show("map"), {}
    pinned_then(hands, "map", "band", "10:20", "Blink")

    def has_both():
        hands.update()
        picture = hands.viewer("map").picture
        seen[picture.scene.caption[:4]] = picture.scale
        return len(seen) == 2

    until(has_both)
    assert seen["live"] == seen["pinn"]


def binning(file):
    built = Builder(registry=installed()).node("read", "io.read_fits", file=str(file))
    built.value("factor", 1, "int").node("plane", "array.plane", array="@read")
    return (
        built.node("bin", "array.bin", array="@plane", pixels="@factor").output("map", "bin").graph
    )


def test_a_map_on_another_grid_is_shown_at_its_place_on_the_sky_and_has_no_difference(
    edit, tmp_path
):
    data = np.zeros((2, 32, 32), np.float32)
    data[:, 9, 22] = 1
    hands = edit(binning(write_cube(tmp_path / "cube.fits", data)), installed()).settle()
    pinned_then(hands, "map", "factor", 4)
    raster = twin(hands, "map").picture.main
    row, column = np.unravel_index(np.nanargmax(raster.values), raster.values.shape)
    assert (raster.extent, row, column) == (hands.viewer("map").picture.main.extent, 9, 22)
    hands.in_viewer("map", "Compare: side by side ▾", "Difference")
    assert "shape" in hands.viewer("map").picture.main.text


def test_a_pinned_image_outlives_its_file(edit, tmp_path):
    path = write_cube(tmp_path / "cube.fits", np.ones((2, 9, 9), np.float32))
    hands = edit(edits.bypass(binning(path), ["bin"]), installed()).settle()
    hands.in_viewer("map", "Pin")
    write_cube(path, np.full((3, 9, 9), 5, np.float32))
    hands.in_viewer("map", "Compare: side by side ▾", "Difference")
    until(lambda: (p := hands.settle().viewer("map").picture) and np.all(p.main.values == 4))


def test_a_number_is_pinned_on_the_card(edit):
    hands = edit(chain()).settle()
    hands.choose("Pin", among=hands.rows("values"))
    hands.fill("x", 5)
    entry, note = hands.settle().rows("values")
    assert entry == Entry("y", "10")
    assert note == Note(f"6 when {hands.viewer('y').pin.label}; changed by 4", "warning")


def test_the_preview_compares_one_node_s_result_with_another_s(show):
    hands = show("map")
    hands.select("pick")
    preview = hands.settle().workspace.gallery.preview
    before = preview.value
    hands.choose("Pin", among=hands.rows("preview"))
    hands.select("mean")
    hands.settle().choose("Compare: side by side ▾", "Difference", among=hands.rows("preview"))
    preview.hover(Pointer((200, 200)))
    assert_agree(
        hands.settle().workspace.gallery.preview.picture.main.values,
        preview.value.data - before.data,
    )


def test_a_pinned_cut_lies_at_its_own_velocities(edit):
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:radio_disc")
    built.value("shown", "1200:1800 km/s", "Band").node(
        "crop", "astro.crop_band", data="@read", band="@shown"
    )
    built.node("pv", "astro.position_velocity", data="@crop").output("cut", "pv")
    hands = edit(built.graph, installed()).settle()
    _, after = pinned_then(hands, "cut", "shown", "1500:1800 km/s")
    assert_agree(twin(hands, "cut").picture.main.values, after.data)


def test_the_difference_of_classes_says_which_were_lost_gained_or_changed():
    names = {1: "star-forming", 2: "Seyfert"}
    live, pinned = (
        Array.of(np.array([row] * 8)).as_classes(names)
        for row in ([1, 2, 1, np.nan, np.nan], [1, 1, np.nan, 2, np.nan])
    )
    found = difference(live, pinned)
    assert [found.classes.get(each) for each in found.data[0]] == [
        "same",
        "changed",
        "gained",
        "lost",
        None,
    ]
