"""The canvas says what fits before anything is computed."""

from dataclasses import replace

from aflakpy.editor.canvas.wiring import End
from aflakpy.editor.controls.rows import Field, Note
from aflakpy.graph import edits
from aflakpy.graph.model import Link
from aflakpy.packs.registry import installed
from tests.support.toys import Builder


def with_a_map():
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:galaxy")
    built.node("mean", "astro.band_mean", cube="@read", band="10:20")
    return built.node("smooth", "array.smooth").node("moments", "astro.moments")


def offered(hands, start):
    hands.wire(start, (hands.canvas.size[0] - 60, hands.canvas.size[1] - 8))
    titles = {offer.title for offer in hands.session.dialog.offers}
    hands.key("Escape")
    return titles


def test_a_map_dropped_on_a_cube_s_node_is_refused_with_the_reason(edit):
    hands = edit(graph := with_a_map().set("moments", data="@smooth").graph, installed())
    start = hands.outlet("mean", "image")
    hands.drag(hands.canvas, start, start + 30, hands.node("smooth"), release=False)
    assert "two axes" in hands.canvas.overlay.refusal
    assert {End("smooth", "array", True), End("moments", "data", True)} <= hands.canvas.misfits()
    hands.key("Escape")
    hands.wire(start, hands.node("moments"))
    assert (hands.graph is graph, "the first spectral" in hands.notice) == (True, True)


def test_a_dropped_wire_offers_only_the_nodes_that_fit(edit):
    hands = edit(with_a_map().set("smooth", array="@mean.image").graph, installed())
    from_a_map = offered(hands, hands.outlet("smooth"))
    assert {"Smooth", "Aperture flux", "Output"} <= from_a_map
    assert not {"Band mean", "Moments", "Region spectrum", "Masked moments"} & from_a_map
    assert {"Band mean", "Moments", "Masked moments"} <= offered(hands, hands.outlet("read"))
    for_a_cube = offered(hands, hands.inlet("moments", "data"))
    assert ("Read FITS" in for_a_cube, {"Band mean", "Moments"} & for_a_cube) == (True, set())


def test_a_wire_dropped_on_a_node_goes_to_the_input_of_its_own_name(edit):
    hands = edit(with_a_map().node("link", "astro.link_sources").graph, installed())
    hands.wire(hands.outlet("link", "mask"), hands.node("moments"))
    assert dict(hands.graph.nodes["moments"].links) == {"mask": Link("link", "mask")}


def test_an_old_link_that_cannot_fit_shows_on_its_node_with_nothing_computed(edit):
    graph = with_a_map().graph
    links = {"data": Link("mean", "image")}
    graph = edits.with_node(graph, "moments", replace(graph.nodes["moments"], links=links))
    hands = edit(graph, installed(), paused=True)
    hands.select("moments")
    assert hands.workspace.statuses["moments"].phase == "failed"
    assert any(isinstance(row, Note) and "two axes" in row.text for row in hands.inspector())


def test_settings_show_their_units_and_a_parameter_keeps_its_widget(edit):
    built = with_a_map().value("over", "x", "str").value("reach", 500.0)
    built.node("sum", "array.collapse", over="@over").node(
        "fit", "astro.fit_lines", margin="@reach"
    )
    hands = edit(built.graph, installed())
    fields = {row.label: row for row in hands.inspector() if isinstance(row, Field)}
    assert (fields["over"].style, fields["reach"].unit) == ("choice", "km/s")
    hands.fill("reach", -5)
    assert (hands.graph.nodes["reach"].value, "must be" in hands.notice) == (500, True)
    hands.select("fit")
    assert {row.label: row.unit for row in hands.inspector() if isinstance(row, Field)}[
        "absorption"
    ] == "Angstrom"
