"""Each kind of result is shown in the way that suits it."""

import numpy as np
import pytest
from PIL import Image

from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.controls.rows import Entry, Note
from aflakpy.editor.session.opening import document_for
from aflakpy.graph import edits
from aflakpy.graph.display import Display
from tests.support.hands import items_of
from tests.support.outside import real_fits, shared
from tests.support.toys import Builder


def warnings_of(rows):
    return [item.label for item in items_of(rows) if item.tone == "warning"]


def test_numbers_verdicts_and_short_texts_share_one_card(edit):
    built = (
        Builder()
        .value("sure", True, "bool")
        .node("third", "invert", x=3)
        .node("say", "shout", text="hi")
    )
    built.node("essay", "shout", text="word " * 99)
    for name in ("sure", "third", "say", "essay"):
        built.output(f"{name}_out", name)
    hands = edit(built.graph).settle()
    assert [(row.label, row.text) for row in hands.rows("values")] == [
        ("sure_out", "yes"), ("third_out", "0.333333"), ("say_out", "HI"),
    ]  # fmt: skip
    assert [name for name in hands.workspace.docks.titles if ":" in name] == ["wide:essay_out"]


def test_a_failure_that_several_numbers_share_is_told_once(edit):
    hands = edit(
        Builder().node("bad", "invert").output("a", "bad").output("b", "bad").graph
    ).settle()
    rows = hands.rows("values")
    assert rows.count(Note("Zero has no inverse.", "error")) == 1
    assert Entry("b", "failed", "error") in rows


def test_a_warning_shows_beside_the_results_that_come_from_it_and_no_others(edit):
    built = Builder().node("odd", "doubt", x=1).node("after", "add", a="@odd").node("fine", "add")
    hands = edit(built.output("y", "after").output("z", "fine").graph).settle()
    [warning] = hands.session.live.evaluation.warnings
    assert (hands.viewer("z").warnings, len(warnings_of(hands.rows("values")))) == ([], 1)
    assert hands.viewer("y").warnings[0] in warning


def test_classes_have_a_legend_and_no_colour_bar(edit):
    viewer = edit("bpt_diagram").settle().viewer("classes")
    picture = viewer.picture
    assert ([name for _, name in picture.scale.legend][::3], picture.bar) == (
        ["Star formation", "LINER"],
        None,
    )
    viewer.hover(Pointer(picture.plot.area.centre))
    assert "Seyfert" in viewer.readout()


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    "display", [Display(), Display(interval="manual")], ids=["plain", "limits of 0 to 1"]
)
def test_a_photograph_is_shown_as_it_is_whatever_limits_were_saved(edit, tmp_path, mode, display):
    photograph = Image.open(shared("data/images/kodim23.png")).convert(mode).resize((192, 128))
    photograph.save(tmp_path / "birds.png")
    document = document_for(tmp_path / "birds.png")
    document.edit("View", lambda graph: edits.with_layout(graph, displays={"data": display}))
    picture = edit(document).settle().viewer("data").picture
    shown = picture.scale.rgba(picture.main.values)[::-1, :, :3].astype(int)
    assert picture.bar is None
    assert np.abs(shown - np.asarray(photograph.convert("RGB"))).max() <= 2


def test_a_file_of_sketches_pages_as_a_grid_that_leaves_none_out(edit):
    hands = edit(shared("data/strokes/drawn_shapes.jsonl.gz")).settle()
    viewer, first = hands.viewer("data"), hands.viewer("data").picture.scene
    assert first.planes == -(-len(viewer.value) // 24)
    assert first.heading.startswith("page 1 of")
    boxes = [(*path.min(axis=0), *path.max(axis=0)) for path in first.layers[0].paths]
    assert len({(x // 1.08, y // 1.3) for box in boxes for x, y in (box[:2], box[2:])}) == 24
    viewer.rows()[-1].commit(str(first.planes - 1))
    last = hands.settle().viewer("data").picture.scene
    assert len(last.layers[0].paths) == (len(viewer.value) - 1) % 24 + 1


@pytest.mark.parametrize("name", ["l1448_13co.fits", "ngc4324_co_4d.fits", "wsrt_wein069_hi.fits"])
def test_a_radio_cube_is_shown_in_kilometres_a_second(edit, name):
    hands = edit(real_fits(name)).settle()
    assert hands.viewer("spectrum").picture.scene.x.unit == "km s⁻¹"
    assert hands.viewer("band_map").picture.scene.caption.endswith("km s⁻¹")
    assert hands.session.found()["band"].unit == "km / s"
