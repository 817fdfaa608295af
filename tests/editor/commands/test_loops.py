"""A loop is made, entered and stepped through."""

from aflakpy import Files, Sweep
from aflakpy.editor.controls.rows import Note
from tests.support.editing import chain, result
from tests.support.toys import Builder


def choose(hands, label):
    hands.choose("For each", label, among=hands.inspector())


def test_nodes_become_a_loop_over_their_parameter_in_one_step_that_undoes(edit):
    hands = edit(chain())
    before = hands.graph
    hands.select("twice", "plus")
    choose(hands, "Scale: x")
    assert hands.graph.nodes["x"].value == Sweep("3.0")
    hands.document.select(()), hands.fill("x", "1..3")
    assert result(hands) == [2, 4, 6]
    hands.key("Ctrl+Z", "Ctrl+Z")
    assert hands.graph == before


def test_a_file_that_was_typed_in_becomes_a_pattern_and_a_file_again(edit, tmp_path):
    for name, number in ("a", 1), ("b", 2):
        (tmp_path / name).write_text(str(number))
    built = (
        Builder().node("read", "read", file=str(tmp_path / "b")).node("twice", "scale", x="@read")
    )
    hands = edit(built.output("y", "read").graph)
    hands.select("read")
    choose(hands, "file")
    assert hands.graph.nodes["file"].value == Files.parse(str(tmp_path / "b"))
    assert '"Scale" no longer fit' in hands.notice
    hands.document.select(()), hands.fill("file", str(tmp_path))
    assert result(hands) == [1, 2]
    hands.select(*hands.graph.instances)
    choose(hands, "file")
    assert result(hands) == 1


def test_inside_a_loop_the_nodes_show_one_item_after_another(edit):
    hands = edit(Builder().node("invert", "invert").output("y", "invert").graph)
    hands.select("invert")
    choose(hands, "x")
    [loop] = hands.document.selection
    hands.document.select(()), hands.fill("x", "4, 0, 2"), hands.settle()
    saved = hands.document.root
    hands.select(loop), hands.key("Ctrl+Down"), hands.settle()
    assert hands.workspace.statuses["invert"].phase == "cached"
    hands.select("invert"), hands.settle()
    preview = hands.workspace.gallery.preview
    assert preview.value == 0.25
    hands.key("Ctrl+Right", "Ctrl+Right", "Ctrl+Right"), hands.settle()
    assert preview.value == 0.5
    assert hands.workspace.canvas.passed_in() == {"x": "2"}
    hands.document.select(())
    assert Note("3 of 3: 2") in hands.inspector()
    hands.choose("Go to one that failed", "0", among=hands.inspector()), hands.settle()
    assert hands.workspace.statuses["invert"].messages == ("Zero has no inverse.",)
    assert hands.document.root is saved
