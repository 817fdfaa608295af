import itertools

import numpy as np

from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.controls.rows import Note
from aflakpy.graph import edits
from aflakpy.graph.model import Graph, Link, Transform
from tests.support.agreement import assert_agree
from tests.support.editing import chain
from tests.support.toys import Builder


def test_zooming_keeps_the_point_under_the_pointer(edit):
    hands = edit(chain())
    before = hands.node("plus")
    hands.canvas.scroll(Pointer(tuple(before)), 3)
    assert hands.canvas.camera.zoom > 1.4
    assert_agree(hands.node("plus"), before, rtol=1e-7)


def test_the_minimap_appears_once_part_is_out_of_sight_and_steers_back(edit):
    hands = edit(chain())
    assert hands.canvas.minimap is None
    hands.drag(hands.canvas, (10, 10), (1300, 10), button="middle")
    _, camera = hands.canvas.minimap
    hands.drag(hands.canvas, camera.to_screen(hands.canvas.board.boxes["y"].rect.centre))
    assert_agree(hands.node("y"), hands.canvas.rect.centre, rtol=1e-7)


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


def test_an_unknown_node_is_drawn_and_explained(edit):
    unknown = Transform("lost.thing", 1, {"k": 2}, {"data": Link("x", "result")})
    hands = edit(Graph({**chain().nodes, "u": unknown}))
    hands.key("Ctrl+L")
    hands.select("u")
    assert set(hands.canvas.board.boxes["u"].inputs) == {"k", "data"}
    assert any('pack "lost"' in row.text for row in hands.inspector() if isinstance(row, Note))
