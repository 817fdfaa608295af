import itertools

import numpy as np
import pytest

from aflakpy.editor.canvas.fuzzy import score
from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.controls.rows import Field, Note
from aflakpy.engine.engine import output_address
from aflakpy.graph import edits
from aflakpy.graph.model import Graph, Link, Transform
from tests.support.toys import Builder, doubler, until


def chain():
    built = Builder().value("x", 3).node("twice", "scale", x="@x").node("plus", "add", a="@twice")
    return built.output("y", "plus").node("loose", "invert").node("words", "shout").graph


def result(hands, output="y"):
    return hands.settle().session.live.results[output_address(output)]


def test_zooming_keeps_the_point_under_the_pointer(edit):
    hands = edit(chain())
    before = hands.node("plus")
    hands.canvas.scroll(Pointer(tuple(before)), 3)
    assert hands.canvas.camera.zoom > 1.4
    np.testing.assert_allclose(hands.node("plus"), before)


def test_the_minimap_appears_once_part_is_out_of_sight_and_steers_back(edit):
    hands = edit(chain())
    assert hands.canvas.minimap is None
    hands.drag(hands.canvas, (10, 10), (1300, 10), button="middle")
    _, camera = hands.canvas.minimap
    hands.drag(hands.canvas, camera.to_screen(hands.canvas.board.boxes["y"].rect.centre))
    np.testing.assert_allclose(hands.node("y"), hands.canvas.rect.centre)


def test_a_box_selects_and_one_drag_moves_them_all_in_one_undo_step(edit):
    hands = edit(original := chain())
    hands.drag(hands.canvas, hands.on_canvas(-20, -20), hands.on_canvas(300, 60))
    assert hands.document.selection == ("x", "twice")
    start = hands.node("x")
    hands.drag(hands.canvas, start, start + 10, start + 50)
    assert [hands.graph.layout.positions[id] for id in ("x", "twice", "plus")] == [
        (50, 50), (310, 50), (520, 0),
    ]  # fmt: skip
    hands.key("Ctrl+Z")
    assert hands.graph is original
    assert not hands.document.dirty


def test_escape_abandons_a_drag_and_keeps_what_could_be_redone(edit):
    hands = edit(original := chain())
    hands.select("words")
    hands.key("Delete", "Ctrl+Z")
    hands.drag(hands.canvas, hands.node("x"), hands.node("x") + 80, release=False)
    hands.key("Escape")
    assert hands.graph is original
    hands.key("Ctrl+Shift+Z")
    assert "words" not in hands.graph.nodes


def test_a_wire_links_from_either_end_and_onto_a_body(edit):
    hands = edit(chain())
    hands.wire(hands.inlet("plus", "b"), hands.outlet("x"))
    assert result(hands) == 9
    hands.wire(hands.outlet("plus"), hands.node("loose"))
    assert hands.graph.nodes["loose"].links == {"x": Link("plus", "result")}


def test_a_wire_picked_up_is_removed_or_moved_or_put_back(edit):
    hands = edit(original := chain())
    hands.wire(hands.inlet("plus", "a"), hands.inlet("plus", "a"))
    assert hands.graph is original
    hands.wire(hands.inlet("plus", "a"), hands.inlet("plus", "b"))
    assert hands.graph.nodes["plus"].links == {"b": Link("twice", "result")}
    hands.wire(hands.inlet("plus", "b"), hands.on_canvas(600, 400))
    assert (hands.graph.nodes["plus"].links, hands.session.dialog) == ({}, None)


@pytest.mark.parametrize(
    ("source", "target", "why"),
    [("words", ("plus", "b"), "takes float"), ("plus", ("twice", "factor"), "loop")],
)
def test_a_refused_link_says_why_before_and_after_the_drop(edit, source, target, why):
    hands = edit(original := chain())
    hands.drag(hands.canvas, hands.outlet(source), hands.inlet(*target), release=False)
    assert why in hands.canvas.overlay.refusal
    hands.workspace.mouse.move(Pointer(tuple(hands.inlet(*target))))
    assert why in hands.notice
    assert hands.graph is original


def test_a_wire_dropped_on_nothing_offers_only_what_fits_and_links_it(edit):
    hands = edit(chain())
    hands.wire(hands.outlet("words"), hands.on_canvas(600, 400))
    assert [entry.title for entry in hands.session.dialog.matches if entry.group != "macro"] == [
        "Output",
        "Shout",
    ]
    hands.key("Enter")
    assert hands.graph.outputs["shout"].links == {"value": Link("words", "result")}


def test_a_node_dropped_on_a_wire_is_spliced_in(edit):
    hands = edit(chain())
    middle = (hands.outlet("plus") + hands.inlet("y", "value")) / 2
    hands.drag(hands.canvas, hands.node("loose"), middle - (0, 25))
    assert result(hands) == 1 / 6
    assert len(hands.document.past) == 1


def test_search_ranks_prefixes_and_initials_above_scattered_letters():
    names = ["Subband median", "Band mean", "Beam smooth", "Read FITS"]
    scores = {name: score("bm", name) for name in names}
    assert scores["Read FITS"] is None
    assert scores["Band mean"] > scores["Beam smooth"]
    assert score("band", "Band mean") > score("band", "Subband median")
    assert score("gzip", "Read FITS", "reads gzip too")


def test_nodes_are_pasted_into_another_window_with_their_macros(edit):
    source = edit(Builder().value("x", 3).node("m", doubler(), x="@x").output("y", "m.y").graph)
    source.key("Ctrl+A", "Ctrl+C")
    target = edit(chain())
    target.session.clipboard = source.session.clipboard
    target.key("Ctrl+V")
    assert [node.name for node in target.graph.outputs.values()] == ["y", "y_2"]
    assert (result(target), result(target, "y_2")) == (6, 7)


def test_pasting_other_text_changes_nothing(edit):
    hands = edit(original := chain())
    hands.session.clipboard.write("hello")
    hands.key("Ctrl+V")
    assert "holds no nodes" in hands.notice
    assert hands.graph is original


def test_a_duplicate_is_fed_like_its_original(edit):
    hands = edit(chain())
    hands.select("twice", "plus")
    hands.key("Ctrl+D")
    assert hands.graph.nodes["twice_2"].links == {"x": Link("x", "result")}
    assert hands.graph.nodes["plus_2"].links == {"a": Link("twice_2", "result")}


def test_a_frame_takes_its_nodes_along(edit):
    hands = edit(chain())
    hands.select("twice")
    hands.key("Ctrl+J")
    hands.fill("comment", "Doubles it")
    heading = hands.on_canvas(*hands.graph.layout.frames[0].position) + 10
    hands.drag(hands.canvas, heading, heading + (0, 300))
    assert hands.graph.layout.positions["twice"] == (260, 300)
    assert hands.graph.layout.positions["plus"] == (520, 0)
    assert hands.graph.layout.frames[0].text == "Doubles it"


def test_arranging_leaves_no_overlap_and_no_wire_running_backwards(edit):
    rng, built = np.random.default_rng(3), Builder().value("n0", 1)
    for n in range(1, 60):
        built.node(f"n{n}", "add", a=f"@n{rng.integers(n)}", b=f"@n{rng.integers(n)}")
    hands = edit(edits.move(built.graph, dict.fromkeys(built.graph.nodes, (0, 0))))
    hands.key("Ctrl+L")
    board = hands.canvas.board
    pairs = itertools.combinations(board.boxes.values(), 2)
    assert not any(one.rect.touches(other.rect) for one, other in pairs)
    assert all(wire.start[0] < wire.end[0] for wire in board.wires.values())


def test_selecting_a_node_that_no_output_needs_previews_it(edit):
    hands = edit(edits.set_input(chain(), "loose", "x", 4, Builder().registry))
    hands.select("loose")
    assert hands.settle().workspace.gallery.preview.picture.main.text == "0.25"


def test_a_refused_setting_is_explained_and_a_scrub_keeps_within_its_range(edit):
    hands = edit(original := chain())
    hands.select("twice")
    hands.fill("factor", "500")
    assert "-100 to 100" in hands.notice
    assert hands.graph is original
    [field] = [row for row in hands.inspector() if isinstance(row, Field)]
    assert [field.scrub("2.0", pixels) for pixels in (0, 5, 900)] == ["2.0", "7.0", "100.0"]


def test_an_unknown_node_is_drawn_and_explained(edit):
    unknown = Transform("lost.thing", 1, {"k": 2}, {"data": Link("x", "result")})
    hands = edit(Graph({**chain().nodes, "u": unknown}))
    hands.key("Ctrl+L")
    hands.select("u")
    assert set(hands.canvas.board.boxes["u"].inputs) == {"k", "data"}
    assert any('pack "lost"' in row.text for row in hands.inspector() if isinstance(row, Note))


def test_a_slow_node_blocks_neither_edits_nor_other_results(edit):
    built = Builder().node("slow", "wait", heeds_cancel=False).output("late", "slow")
    hands = edit(built.node("sum", "add", a=1).output("y", "sum").graph)
    until(lambda: "slow" in hands.workspace.statuses and hands.session.live.running)
    hands.select("sum")
    hands.fill("b", 4)
    until(lambda: hands.update() or hands.viewer("y").value == 5)
    assert hands.workspace.statuses["slow"].phase == "running"
