import os
import shutil

import numpy as np
import pytest

from aflakpy.editor.panels.start import start_rows
from aflakpy.editor.session.document import Document
from aflakpy.engine.outcome import Failure
from aflakpy.formats.document import read_graph, write_graph
from tests.support.cubes import write_cube
from tests.support.editing import number, on_disk
from tests.support.exhibits import REGISTRY
from tests.support.outside import real_fits, shared
from tests.support.toys import Builder, until


@pytest.fixture
def saved(edit, tmp_path):
    write_graph(number(1), tmp_path / "mine.aflak")
    return edit(Document(read_graph(tmp_path / "mine.aflak"), REGISTRY, tmp_path / "mine.aflak"))


def test_quitting_with_changes_asks_and_saves_first(saved):
    saved.fill("x", 2)
    saved.key("Ctrl+Q")
    saved.choose("Cancel")
    assert not saved.workspace.files.has_quit
    saved.key("Ctrl+Q", "Enter")
    assert (on_disk(saved.document.path), saved.workspace.files.has_quit) == (2, True)


def test_a_save_that_fails_does_not_go_on_to_quit(edit, tmp_path):
    hands = edit(number(1))
    hands.fill("x", 2)
    hands.key("Ctrl+Q", "Enter")
    hands.enter(tmp_path / "absent" / "mine")
    assert "does not exist" in hands.notice
    assert hands.session.dialog
    assert not hands.workspace.files.has_quit


def test_save_as_asks_before_replacing_and_enter_declines(saved, tmp_path):
    write_graph(number(9), other := tmp_path / "other.aflak")
    saved.key("Ctrl+Shift+S")
    saved.enter("other")
    saved.key("Enter")
    assert on_disk(other) == 9
    saved.key("Enter")
    saved.choose("Replace")
    assert (on_disk(other), saved.document.path) == (1, other)


def test_saving_never_silently_replaces_what_another_program_wrote(saved):
    saved.fill("x", 2)
    write_graph(number(9), saved.document.path)
    saved.key("Ctrl+S")
    assert (saved.session.dialog.title, on_disk(saved.document.path)) == ("The file has changed", 9)


def test_a_change_on_disk_offers_a_reload_that_can_be_undone(saved):
    saved.fill("x", 2)
    write_graph(number(9), saved.document.path)
    until(lambda: saved.update() or saved.session.dialog)
    saved.choose("Reload")
    assert (saved.graph.nodes["x"].value, saved.document.dirty) == (9, False)
    saved.key("Ctrl+Z")
    assert (saved.graph.nodes["x"].value, saved.document.dirty) == (2, True)


def test_a_file_that_cannot_be_opened_leaves_the_document(saved, tmp_path):
    (tmp_path / "notes.doc").write_text("not data")
    document = saved.document
    saved.key("Ctrl+O")
    saved.enter("notes")
    assert "notes.doc" in saved.settle().notice
    assert saved.document is document


def test_the_folder_of_a_casa_image_is_opened_and_not_entered(saved, tmp_path):
    shutil.copytree(shared("data/casa/basic.image"), tmp_path / "m33.image")
    saved.key("Ctrl+O")
    saved.enter("m33")
    assert saved.settle().graph.nodes["cube"].value.path.name == "m33.image"


def test_the_start_screen_opens_samples_as_copies_and_lists_recent_files(edit, tmp_path):
    hands = edit(None)
    hands.choose("Equivalent width", among=start_rows(hands.session, hands.workspace.files))
    hands.settle().key("Ctrl+S")
    hands.enter(tmp_path / "mine")
    later = edit(None)
    later.choose("mine.aflak", among=start_rows(later.session, later.workspace.files))
    assert later.settle().document.path == tmp_path / "mine.aflak"


@pytest.mark.parametrize(
    ("name", "outputs"),
    [
        ("kmos_gum43.fits.gz", ["plane", "spectrum", "band_map"]),
        ("l1448_13co.fits", ["plane", "spectrum", "band_map"]),
        ("2mass_gc_h_int16.fits", ["data"]),
    ],
)
def test_a_fits_file_opens_as_a_graph_that_shows_it(edit, name, outputs):
    hands = edit(real_fits(name)).settle()
    assert [
        id for id, viewer in hands.workspace.gallery.viewers.items() if viewer.picture
    ] == outputs


def test_locating_one_moved_file_finds_its_neighbours(edit, tmp_path):
    built = Builder()
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("2")
        built.node(name, "read", file=str(tmp_path / "old" / f"{name}.txt"))
    hands = edit(built.node("sum", "add", a="@a", b="@b").output("y", "sum").graph).settle()
    name = hands.viewer("y").shown.origin.path[0]
    hands.in_viewer("y", f"Locate {name}.txt…")
    hands.enter(tmp_path / f"{name}.txt")
    assert hands.settle().viewer("y").value == 4


def test_a_cube_overwritten_or_truncated_while_open_shows_only_whole_states(edit, tmp_path):
    path = write_cube(tmp_path / "cube.fits", np.full((40, 8, 8), 1, np.float32))
    newer = write_cube(tmp_path / "newer.fits", np.full((40, 8, 8), 2, np.float32)).read_bytes()
    hands, seen = edit(path).settle(), set()

    def shows(wanted):
        hands.update()
        hands.viewer("plane").set_value(
            "channel", ((hands.graph.nodes["channel"].value or 0) + 1) % 40
        )
        for output in ("plane", "band_map"):
            shown = hands.viewer(output).shown
            seen.add(state := "failed" if isinstance(shown, Failure) else shown.main.values.mean())
        return state == wanted

    with path.open("r+b") as stream:
        stream.write(newer)
    until(lambda: shows(2))
    os.truncate(path, 4000)
    until(lambda: shows("failed"))
    assert "truncated" in str(hands.settle().viewer("band_map").shown)
    assert seen <= {1, 2, "failed"}
