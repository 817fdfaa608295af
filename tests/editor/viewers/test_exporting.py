from astropy.io import fits
from PIL import Image

import aflakpy
from aflakpy.editor.viewers.exporting import export_items
from aflakpy.run.export.folder import export
from tests.support.agreement import assert_agree
from tests.support.toys import Builder


def test_a_viewer_exports_what_a_headless_run_writes(edit, tmp_path):
    hands = edit("equivalent_width").settle()
    for label in ("Data (.fits)…", "Picture (.png)…", "Picture (.pdf)…"):
        hands.in_viewer("continuum", "Export", label)
        hands.enter(tmp_path / "mine")
        hands.settle()
    export(aflakpy.load("equivalent_width").run("continuum"), tmp_path, png=True, overwrite=False)
    assert_agree(*(fits.getdata(tmp_path / f"{n}.fits") for n in ("mine", "continuum")))
    with Image.open(tmp_path / "mine.png") as ours, Image.open(tmp_path / "continuum.png") as run:
        assert_agree(ours, run)
    assert (tmp_path / "mine.pdf").read_bytes().startswith(b"%PDF")


def test_a_stale_value_is_not_exported(edit, tmp_path):
    hands = edit(Builder().node("slow", "wait", seconds=0).output("y", "slow").graph).settle()
    hands.select("slow")
    hands.fill("seconds", 60)
    hands.choose("Export", "Data (.json)…", among=hands.viewer("y").rows())
    hands.enter(tmp_path / "y")
    assert "still being computed" in hands.notice
    assert not list(tmp_path.iterdir())


def test_a_figure_is_offered_first_as_a_picture(edit):
    viewer = edit("paper_figure").settle().viewer("figure")
    first = [item.label for item in export_items(viewer)[:2]]
    assert first == [
        "Picture (.pdf)…",
        "Picture (.svg)…",
    ]
