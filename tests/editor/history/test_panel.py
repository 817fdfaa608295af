import io

from PIL import Image

import aflakpy
from aflakpy.editor.history.panel import LINE
from aflakpy.formats.document import dumps
from aflakpy.library import macro_library
from aflakpy.run.export.folder import export
from tests.support.editing import chain, result
from tests.support.exhibits import REGISTRY, exhibition
from tests.support.hands import items_of
from tests.support.toys import REGISTRY as TOYS
from tests.support.toys import Builder, doubler


def lines(hands):
    hands.workspace.history.resize((272.0, 600.0))
    return hands.workspace.history.lines()


def click(hands, words, **keys):
    row = [line.step.words for line in lines(hands)].index(words)
    hands.drag(hands.workspace.history, (100, LINE * (row + 0.5)), **keys)


def test_steps_are_told_in_words(edit):
    hands = edit(chain())
    hands.fill("x", 4)
    hands.select("twice")
    hands.fill("factor", 5)
    hands.key("Ctrl+B")
    hands.wire(hands.outlet("x"), hands.inlet("loose", "x"))
    hands.drag(hands.canvas, hands.node("words"), hands.node("words") + 50)
    hands.key("Delete")
    assert [line.step.words for line in lines(hands)] == [
        "Delete: Shout",
        "Move: Shout",
        "Invert: x ← x",
        "Scale: bypassed = yes",
        "Scale: factor = 5",
        "x = 4",
        "Opened",
    ]


def test_a_click_goes_to_a_state_whose_results_come_from_the_cache(edit):
    hands = edit(chain())
    for value in (4, 5):
        hands.fill("x", value)
        hands.settle()
    hands.key("Ctrl+Z", "Ctrl+Z")
    hands.fill("x", 6)
    assert [(line.lane, line.joining, line.passing) for line in lines(hands)] == [
        (0, (), ()), (1, (), (0,)), (1, (1,), (0,)), (0, (0, 1), ()),
    ]  # fmt: skip
    click(hands, "x = 5")
    assert (result(hands), hands.session.live.evaluation.executed) == (10, [])


def test_a_state_is_named_and_found_by_its_name(edit):
    hands = edit(chain())
    hands.fill("x", 4)
    hands.choose("Name…", among=hands.rows("history"))
    hands.enter("For the paper")
    hands.fill("x", 5)
    hands.choose("Named", "For the paper", among=hands.rows("history"))
    assert result(hands) == 8
    hands.rows("history")[1].commit("paper")
    assert [line.step.words for line in lines(hands)] == ["x = 4"]


def test_each_step_has_a_picture_of_the_result_that_it_changed(edit):
    hands = edit(exhibition("map", "spectrum"), REGISTRY).settle()
    pictures = []
    for name, value in ("region", "circle(30, 30, 3)"), ("band", "20:30"):
        hands.fill(name, value)
        thumbnail = hands.settle().document.history.current.thumbnail
        pictures.append(Image.open(io.BytesIO(thumbnail)).convert("RGB"))
    spectrum, image = (max(picture.getextrema()[0]) for picture in pictures)
    assert spectrum < 130 < 200 < image  # a blue line has little red, and a map's peak is yellow


def test_any_two_states_are_compared_on_the_canvas(edit):
    hands = edit(chain())
    hands.fill("x", 4)
    hands.select("loose")
    hands.key("Delete")
    hands.select("twice")
    hands.key("Ctrl+D")
    click(hands, "Opened", shift=True)
    changes = hands.canvas.comparison.changes
    assert {id: change.kind for id, change in changes.items()} == {
        "x": "changed", "loose": "removed", "twice_2": "added",
    }  # fmt: skip
    assert changes["x"].lines == ["3 → 4"]
    assert "1 added, 1 changed, 1 removed" in items_of(hands.rows("graph"))[-1].label
    hands.choose("Swap", among=hands.rows("graph"))
    assert hands.canvas.comparison.changes["loose"].kind == "added"
    hands.choose("Stop comparing", among=hands.rows("graph"))
    assert hands.canvas.comparison is None


def test_no_trace_of_the_history_enters_a_graph_a_macro_or_a_result(edit, tmp_path):
    hands = edit(Builder().node("m", doubler(), x=1).output("y", "m.y").graph)
    hands.document.go_to(("m",))
    hands.fill("description", "a secret draft")
    hands.document.history.set_name(hands.document.history.current, "a secret name")
    hands.fill("description", "public")
    hands.document.save(tmp_path / "graph.aflak")
    export(
        aflakpy.Analysis(hands.document.root, TOYS).run(),
        tmp_path / "out",
        png=False,
        overwrite=False,
    )
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    written += [dumps(hands.document.whole, None), macro_library.exported(hands.graph, TOYS)]
    assert sum(b"public" in content for content in written) >= 4
    assert not any(b"secret" in content for content in written)


def test_a_change_in_the_last_digits_is_told_in_full(edit):
    hands = edit(Builder().value("x", 115271.2018).output("y", "x").graph)
    hands.fill("x", 115271.4)
    assert lines(hands)[0].step.words == "x = 115271.4"
