import itertools
import random

import numpy as np
import pytest

from aflakpy.editor.canvas.state import THUMBNAIL_ZOOM
from aflakpy.editor.session.opening import document_for
from aflakpy.engine.plan import Address
from aflakpy.graph.model import Link
from aflakpy.library.bundled import sample_graphs
from aflakpy.packs.registry import installed
from tests.support.editing import chain, result
from tests.support.exhibits import REGISTRY, exhibition
from tests.support.hands import items_of
from tests.support.toys import Builder, doubler


def overlaps(hands):
    pairs = itertools.combinations(hands.canvas.board.boxes.items(), 2)
    return [(one, other) for (one, a), (other, b) in pairs if a.rect.touches(b.rect)]


def test_settings_at_their_defaults_fold_away_and_a_click_shows_them(edit):
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:galaxy")
    hands = edit(built.set("read", use_mask=False, hdu="").graph, installed())
    box = hands.canvas.board.boxes["read"]
    assert (list(box.inputs), box.foldable) == (["file", "use_mask"], 6)
    hands.drag(hands.canvas, hands.on_canvas(*box.fold.centre))
    assert len(hands.canvas.board.boxes["read"].inputs) == 8
    assert not hands.document.dirty


def test_a_node_unfolds_for_a_wire_that_is_held_over_it(edit):
    hands = edit(chain())
    assert "b" not in hands.canvas.board.boxes["plus"].inputs
    start, over = hands.outlet("x"), hands.node("plus")
    hands.drag(hands.canvas, start, start + 20, over, release=False)
    socket = hands.on_canvas(*hands.canvas.board.boxes["plus"].inputs["b"].at)
    hands.drag(hands.canvas, socket, socket)
    assert hands.graph.nodes["plus"].links["b"] == Link("x", "result")


@pytest.mark.parametrize("seed", range(4))
def test_a_new_node_never_lands_on_another(edit, seed):
    hands, chance = edit(chain()), random.Random(seed)
    for _ in range(25):
        ids = list(hands.graph.nodes)
        hands.canvas.pointer = tuple(hands.node(chance.choice(ids)))
        hands.document.select(chance.sample(ids, chance.randint(1, 3)))
        keys = chance.choice([["Ctrl+D"], ["Ctrl+C", "Ctrl+V"], ["Shift+A"]])
        hands.key(*keys)
        if hands.session.dialog:
            hands.enter(chance.choice(["split", "number", "output"]))
        assert len(hands.graph.nodes) > len(ids)
        assert overlaps(hands) == []


def test_ungrouping_makes_room_for_what_was_inside(edit):
    hands = edit(Builder().node("m", doubler(), x=1).node("a", "add").node("b", "add").graph)
    hands.select("m")
    hands.key("Ctrl+Shift+G")
    assert ("m" in hands.graph.nodes, overlaps(hands)) == (False, [])


@pytest.mark.parametrize("name", sample_graphs())
def test_a_sample_opens_with_its_names_legible_and_no_node_on_another(edit, name):
    hands = edit(document_for(name), paused=True)
    panel = hands.workspace.docks.panels["graph"]
    hands.canvas.resize((panel.width, panel.height))
    assert hands.canvas.camera.zoom > THUMBNAIL_ZOOM
    assert overlaps(hands) == []


def test_a_node_shows_a_picture_of_its_result_which_follows_it(edit):
    hands = edit(exhibition("map", "spectrum", "table"), REGISTRY).settle()

    def shown(id, port="result"):
        return hands.settle().workspace.thumbnails.shown.get(Address((id,), port))

    line = np.asarray(shown("mean", "image").image)
    assert shown("rows").text == "5,000 rows, 2 columns"
    assert shown("xyz") is None  # no output needs it, and a picture is no reason to compute it
    hands.fill("band", "10:20")
    assert (np.asarray(shown("mean", "image").image) != line).any(axis=2).mean() > 0.2


def test_a_bypassed_node_passes_its_input_on_until_it_is_brought_back(edit):
    hands = edit(chain())
    hands.select("twice")
    hands.key("Ctrl+B")
    assert (result(hands), "twice" in hands.workspace.statuses) == (3, False)
    hands.key("M")
    assert result(hands) == 6


def test_inside_a_macro_the_canvas_says_how_many_instances_an_edit_changes(edit):
    outer = Builder("Outer").value("x", 1.0).node("a", doubler(), x="@x")
    outer = outer.node("b", doubler(), x="@a.y").output("y", "b.y").graph
    built = Builder().node("first", outer).node("second", outer).output("y", "first.y")
    hands = edit(built.output("z", "second.y").graph)
    hands.document.go_to(("first", "a"))
    assert "An edit changes 4 instances" in [item.label for item in items_of(hands.rows("graph"))]
    hands.choose("Change only this one", among=hands.rows("graph"))
    assert "An edit changes 1 instance" in [item.label for item in items_of(hands.rows("graph"))]
    hands.select("plus")
    hands.fill("b", 0)
    assert (result(hands), result(hands, "z")) == (5, 7)
