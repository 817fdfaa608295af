from aflakpy.graph import edits
from tests.support.editing import chain
from tests.support.toys import Builder, until


def test_selecting_a_node_that_no_output_needs_previews_it(edit):
    hands = edit(edits.set_input(chain(), "loose", "x", 4, Builder().registry))
    hands.select("loose")
    assert hands.settle().workspace.gallery.preview.picture.main.text == "0.25"


def test_a_slow_node_blocks_neither_edits_nor_other_results(edit):
    built = Builder().node("slow", "wait", heeds_cancel=False).output("late", "slow")
    hands = edit(built.node("sum", "add", a=1).output("y", "sum").graph)
    until(lambda: "slow" in hands.workspace.statuses and hands.session.live.running)
    hands.select("sum")
    hands.fill("b", 4)
    until(lambda: hands.update() or hands.viewer("y").value == 5)
    assert hands.workspace.statuses["slow"].phase == "running"
