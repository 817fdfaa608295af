import pytest

from aflakpy.editor.controls.mouse import Pointer
from aflakpy.graph.model import Link
from tests.support.editing import chain, result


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
    assert [entry.title for entry in hands.session.dialog.offers if entry.subject != "Macros"] == [
        "Output",
        "Shout",
        "New node…",
    ]
    hands.key("Enter")
    assert hands.graph.outputs["shout"].links == {"value": Link("words", "result")}


def test_a_node_dropped_on_a_wire_is_spliced_in(edit):
    hands = edit(chain())
    middle = (hands.outlet("plus") + hands.inlet("y", "value")) / 2
    hands.drag(hands.canvas, hands.node("loose"), middle - (0, 25))
    assert result(hands) == 1 / 6
    assert len(hands.document.history.past) == 1
