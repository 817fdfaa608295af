from aflakpy.graph.model import Link
from tests.support.editing import chain, result
from tests.support.toys import Builder, doubler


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
