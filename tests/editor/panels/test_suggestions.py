import pytest

from aflakpy import InputFile
from aflakpy.editor.controls.rows import Field
from aflakpy.packs.registry import installed
from tests.support.fits_layouts import ONE, image, saved
from tests.support.toys import Builder, until


def ask(hands):
    [field] = [row for row in hands.inspector() if isinstance(row, Field) and row.label == "hdu"]
    hands.choose("…", among=[field])
    until(lambda: hands.update() or hands.session.dialog or hands.session.notices)


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_file_s_hdus_are_listed_and_one_is_chosen(edit, tmp_path, is_linked):
    path = saved(tmp_path, image(ONE, "SCI", 1), image(ONE[:2], "SCI", 2, BUNIT="Jy"))
    built = Builder(registry=installed()).value("file", InputFile(str(path)), "InputFile")
    built.node("read", "io.read_fits", file="@file" if is_linked else str(path))
    hands = edit(built.graph, installed())
    hands.select("read")
    ask(hands)
    listed = [(item.label, item.detail) for item in hands.session.dialog.items]
    assert listed == [("SCI,1", "4 x 5"), ("SCI,2", "2 x 5, Jy")]
    hands.choose("SCI,2")
    assert hands.graph.nodes["read"].settings["hdu"] == "SCI,2"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, '"file" has no value'),
        ({"file": "absent.fits"}, "No such file"),
        ({"file": "sample:galaxy"}, "nothing to choose from"),
    ],
)
def test_with_nothing_to_list_the_reason_is_given(edit, settings, reason):
    built = Builder(registry=installed()).node("read", "io.read_fits", **settings)
    hands = edit(built.graph, installed())
    hands.select("read")
    ask(hands)
    assert reason in hands.notice
