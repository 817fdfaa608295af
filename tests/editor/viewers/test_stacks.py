"""A microscope's stack in the viewers."""

import numpy as np
import pytest
import tifffile

from aflakpy.packs.registry import installed
from tests.support.agreement import assert_agree
from tests.support.toys import Builder


@pytest.fixture
def hands(edit, tmp_path):
    frames = np.full((5, 40, 40), 100, "u2")
    frames[:, 18:22, 18:22] += 10 * np.arange(5, dtype="u2")[:, None, None]
    tifffile.imwrite(path := tmp_path / "a.tif", frames)
    built = Builder(registry=installed()).node("read", "io.read_image", file=str(path))
    built.node("flat", "array.background", image="@read")
    built.node("most", "array.collapse", array="@flat.residual").output("map", "most")
    return edit(built.graph, installed()).settle()


def test_a_region_drawn_on_it_gets_its_curve(hands):
    hands.in_viewer("map", "Draw", "Circle")
    hands.drag_in("map", (20, 20), (28, 20))
    assert_agree(hands.viewer("region_spectrum_2").value.data, 160 * np.arange(5), atol=1e-3)


def test_its_background_opens_no_panel_for_spectra(hands):
    assert not hands.workspace.gallery.spaxels.has_fit([hands.viewer("map")])
