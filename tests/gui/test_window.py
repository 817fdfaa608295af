"""The real window, worked through the X server."""

import numpy as np

import aflakpy
from aflakpy.editor.controls.rows import Note
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.opening import document_for
from aflakpy.formats.document import dumps
from aflakpy.graph.model import Graph
from tests.support.agreement import assert_agree
from tests.support.exhibits import REGISTRY, exhibition
from tests.support.hands import Hands
from tests.support.monkey import Monkey
from tests.support.toys import Builder


def test_dragging_a_band_changes_the_map_on_the_screen(user):
    user.open(document_for("equivalent_width", REGISTRY))
    before = user.pixels_of("equivalent_width")
    user.drag(user.in_viewer("spectrum", 6762), user.in_viewer("spectrum", 6783))
    user.settle()
    band = user.graph.nodes["line"].value
    assert abs(band.start - 6773.5) <= 1
    after = user.pixels_of("equivalent_width")
    assert (np.abs(after - before).max(axis=2) > 20).mean() > 0.05
    picture = user.viewer("equivalent_width").picture
    expected = aflakpy.load("equivalent_width").run(line=band)["equivalent_width"].data
    assert_agree(picture.main.values, expected)
    # The frame of the plot covers the outermost pixels.
    assert_agree(after[2:-2, 2:-2], 255 * picture.image[2:-2, 2:-2, :3], rtol=1e-7, atol=2)


def test_the_graph_is_built_from_nothing_grouped_undone_redone_saved_and_reopened(user, tmp_path):
    user.open(Document(empty := Graph(), REGISTRY))
    user.move(user.on_canvas((0, 0)))
    user.xdotool("click", "--repeat", 5, "--delay", 1, 5, frames=12)

    def add(name, at, source=None):
        if source:
            user.drag(user.socket(*source, False), user.on_canvas(at))
        else:
            user.double_click(user.on_canvas(at))
        user.type(name)
        user.key("Return")

    def link(source, port, target, inlet):
        user.drag(user.socket(source, port, False), user.socket(target, inlet, True))

    add("read f", (0, 20))
    user.fill("file", "sample:galaxy")
    add("reg sp", (0, 600), ("read_fits", "result"))
    add("out", (260, 680), ("region_spectrum", "result"))
    user.fill("name", "spectrum")
    user.settle()
    bands = {"blue": "50:80", "line": "113:131", "red": "170:200"}
    means = dict(zip(bands, ("band_mean", "band_mean_2", "band_mean_3"), strict=True))
    for row, (name, band) in enumerate(bands.items()):
        add("band m", (280, 20 + 200 * row), ("read_fits", "result"))
        user.drag(user.socket(means[name], "band", True), user.on_canvas((170, 260 + 100 * row)))
        user.key("Return")
        user.fill("value", band)
        user.fill("name", name)
    add("interp", (540, 20), (means["blue"], "image"))
    link(means["blue"], "centre", "interpolate_continuum", "blue_centre")
    link(means["red"], "image", "interpolate_continuum", "red")
    link(means["red"], "centre", "interpolate_continuum", "red_centre")
    link(means["line"], "centre", "interpolate_continuum", "centre")
    add("astro.equivalent_w", (760, 260), (means["line"], "image"))
    link("interpolate_continuum", "result", "equivalent_width", "continuum")
    link(means["line"], "width", "equivalent_width", "width")
    add("out", (800, 460), ("equivalent_width", "result"))
    user.settle()
    [map_id] = user.graph.outputs.keys() - {"region_spectrum_2"}
    expected = aflakpy.load("equivalent_width").run(**bands)["equivalent_width"].data
    assert_agree(user.viewer(map_id).value.data, expected)

    user.drag(user.on_canvas((230, -20)), user.on_canvas((960, 560)))
    user.key("ctrl+g")
    user.choose("Colours", "sqrt", within=user.panel(map_id).window)
    user.move(user.in_viewer(map_id, 40, 40))
    user.xdotool("click", 4)
    user.settle()
    document, built = user.workspace.document, user.graph
    assert len(built.instances["macro"].macro.nodes) == 5 + 4 + 1
    assert_agree(user.viewer(map_id).value.data, expected)
    steps = len(document.history.past)
    user.key(*["ctrl+z"] * steps)
    assert user.graph is empty
    user.key(*["ctrl+shift+z"] * steps)
    assert user.graph is built

    user.key("ctrl+s")
    user.type(str(tmp_path / "mine"))
    user.key("Return", "ctrl+n", "ctrl+o")
    user.type("mine")
    user.key("Return")
    user.settle()
    reopened = user.workspace.document
    assert reopened is not document
    assert dumps(reopened.whole, None) == dumps(document.whole, None)
    assert (user.viewer(map_id).display.stretch, user.viewer(map_id).window) == (
        "sqrt",
        document.windows[map_id],
    )
    assert [span.name for span in user.viewer("region_spectrum_2").placed()] == list(bands)


def test_typed_text_counts_when_the_user_clicks_elsewhere_and_is_no_shortcut(user):
    user.open(Document(Builder().node("a", "shout").node("b", "add").graph, REGISTRY))
    user.click(user.node("a"))
    user.click(user.field("text"))
    user.type("f Ax")
    user.key("BackSpace")
    user.click(user.node("b"))
    assert user.graph.nodes["a"].settings == {"text": "f A"}
    assert (user.workspace.document.selection, user.workspace.session.dialog) == (("b",), None)


def test_a_scrub_and_a_slider_drag_are_one_undo_step_each(user):
    user.open(Document(original := exhibition("cube"), REGISTRY))
    user.click(user.node("pick"))
    grip = user.labelled("↔")
    user.drag(grip, grip + (40, 0))
    assert user.graph.nodes["pick"].settings == {"index": 20}
    slider = user.field("", user.panel("cube"))
    user.drag(slider, slider + (90, 0))
    assert user.viewer("cube").display.channel > 200
    user.key("ctrl+z", "ctrl+z")
    assert user.graph is original


def test_copy_and_paste_go_through_the_system_clipboard(user):
    user.open(Document(Builder().node("a", "add", a=5).graph, REGISTRY))
    user.key("ctrl+a", "ctrl+c")
    user.open(Document(Graph(), REGISTRY))
    user.key("ctrl+v")
    assert user.graph.nodes["a"].settings == {"a": 5}


def test_a_node_that_raises_and_one_that_hangs_leave_the_window_working(user):
    built = (
        Builder()
        .node("bad", "invert")
        .output("broken", "bad")
        .node("slow", "wait", heeds_cancel=False)
    )
    user.open(Document(built.graph, REGISTRY))
    assert Note("Zero has no inverse.", "error") in [
        w.row for w in user.window.panels["values"].form.widgets
    ]
    user.click(user.node("slow"))
    user.drag(user.node("slow"), user.node("slow") + (0, 60))
    assert user.workspace.statuses["slow"].phase == "running"
    assert user.graph.layout.positions["slow"][1] > 50


def test_every_state_that_random_gestures_reach_can_be_drawn(user):
    user.open(Document(original := exhibition(), REGISTRY))
    monkey = Monkey(Hands(user.workspace), seed=11)
    for _ in range(300):
        monkey.act()
        user.step(1)
    assert user.workspace.document.root is not original
    assert len(user.screenshot().getcolors(1 << 20)) > 100
