"""The tutorial, word for word, in the real window and then on a real cube."""

import itertools
import shutil

import numpy as np
from astropy.io import fits

from aflakpy.editor.session.document import Document
from aflakpy.graph.model import Graph
from tests.support.agreement import assert_agree
from tests.support.exhibits import REGISTRY
from tests.support.manual import follow
from tests.support.outside import real_fits


def test_the_tutorial(user, tmp_path, monkeypatch):
    shutil.copy(real_fits("muse_abell478_halpha_cut.fits"), tmp_path / "muse.fits")
    monkeypatch.chdir(tmp_path)
    user.open(Document(Graph(), REGISTRY))
    user.key("ctrl+n")

    def add(name, source=None):
        spot = user.empty_spot()
        user.drag(user.socket(*source, False), spot) if source else user.double_click(spot)
        user.type(name)
        user.key("Return")
        user.settle()

    def set_parameter(label, text):
        user.fill(label, text)
        user.choose_beside(label, "Make it a parameter")

    add("read fits")
    set_parameter("file", "sample:galaxy")
    add("fit lines", ("read_fits", "result"))
    set_parameter("redshift", "0.03")
    boxes = user.workspace.canvas.board.boxes.values()
    assert not any(a.rect.touches(b.rect) for a, b in itertools.combinations(boxes, 2))
    add("output", ("fit_lines", "velocity"))
    add("plane", ("fit_lines", "fluxes"))
    user.fill("index", "1")
    add("line ratio", ("plane", "result"))
    user.key("ctrl+l")
    user.drag(user.socket("fit_lines", "flux", False), user.socket("line_ratio", "bottom", True))
    add("output", ("line_ratio", "result"))
    user.fill("name", "ratio")

    user.click(user.node("fit_lines"))
    user.xdotool("keydown", "shift")
    user.click(user.node("plane")), user.click(user.node("line_ratio"))
    user.xdotool("keyup", "shift")
    user.key("ctrl+g")
    user.double_click(user.node("macro"))
    user.fill("name", "NII ratio")
    user.key("ctrl+s")
    user.type("ratio")
    user.key("Return")

    follow("tutorial.md")
    ratio = fits.getdata("abell/ratio.fits")
    assert_agree(fits.getdata("theirs/ratio.fits"), ratio)
    # In the summed spectrum, the peaks of H-alpha and [N II] are at these channels.
    spectrum = fits.getdata("muse.fits").sum(axis=(1, 2))
    h_alpha, nii = spectrum[[251, 269]] - np.median(spectrum[180:330])
    assert_agree(np.nanmedian(ratio), nii / h_alpha, rtol=0.1)
