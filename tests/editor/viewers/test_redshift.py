"""Naming a peak, and values that are left for the nodes to find."""

import pytest

from aflakpy import LINES, Band
from aflakpy.scenes.scene import Marks


def h_alpha_label(hands):
    marks = next(x for x in hands.viewer("spectrum").picture.scene.layers if isinstance(x, Marks))
    return marks.x[marks.labels.index("H-alpha")]


def test_naming_a_peak_sets_the_graph_s_redshift_and_the_labels_follow_it(edit):
    hands = edit("find_redshift").settle()
    assert h_alpha_label(hands) == pytest.approx(LINES["H-alpha"] * 1.03)
    hands.drag_in("spectrum", (LINES["[N II] 6583"] * 1.03 + 1,), button="right")
    hands.choose("This peak is", "H-alpha")
    named = 1.03 * LINES["[N II] 6583"] / LINES["H-alpha"] - 1
    assert hands.settle().viewer("redshift").value == pytest.approx(named, abs=1e-4)
    hands.select("known")
    hands.fill("value", "0.035")
    assert h_alpha_label(hands.settle()) == pytest.approx(LINES["H-alpha"] * 1.035)
    hands.key("Ctrl+Z", "Ctrl+Z")
    assert hands.settle().viewer("redshift").value == 0.03


def test_a_band_that_was_placed_can_be_dragged_and_then_stays(edit):
    hands = edit("equivalent_width").settle()
    assert hands.graph.nodes["line"].value is None
    assert [span.id for span in hands.viewer("spectrum").placed()] == ["blue", "line", "red"]
    hands.drag_in("spectrum", (6761.5,), (6782.5,))
    band = hands.settle().graph.nodes["line"].value
    assert isinstance(band, Band)
    assert (band.start + band.stop) / 2 == pytest.approx(6782.5, abs=2)
