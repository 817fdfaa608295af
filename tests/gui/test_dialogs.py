"""Dialogs and menus, judged by what is on the screen."""

import numpy as np
import pytest

from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.session import recovery
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.opening import document_for
from aflakpy.formats.document import read_graph
from aflakpy.graph.model import Graph
from aflakpy.gui.colours import CARD, TONES
from tests.support.desktop import started_program
from tests.support.exhibits import REGISTRY, exhibition
from tests.support.toys import Builder, until
from tests.support.window_monkey import WindowMonkey


def abandon(graph):
    document = Document(graph, REGISTRY)
    document.saved = None
    recovery.Recovery().close(document)


def test_pasting_before_anything_was_copied_is_only_refused(user):
    user.open(Document(Builder().node("a", "add").graph, REGISTRY))
    user.key("ctrl+v")
    assert user.workspace.session.notices[-1].text.startswith("The clipboard holds no nodes")


def test_notes_and_then_the_offer_of_recovery_lie_in_front_of_new_panels(user):
    user.open(Document(Graph(), REGISTRY))
    abandon(lost := Builder().node("a", "add").graph)
    files, document = user.workspace.files, document_for("equivalent_width", REGISTRY)
    files.orphans, files.offers_recovery, document.notes = recovery.orphans(), True, ["Converted."]
    user.workspace.present(document)
    user.settle()
    assert (user.workspace.session.dialog.title, user.sees_dialog()) == ("About this graph", True)
    user.choose("Close")
    user.workspace.toggle_turnkey()  # which makes another panel
    assert (user.workspace.session.dialog.title, user.sees_dialog()) == (
        "Recover unsaved work?",
        True,
    )
    user.choose("Recover")
    assert (user.graph.nodes, user.workspace.session.dialog) == (lost.nodes, None)


def test_the_program_shows_the_offer_when_it_starts_on_a_file():
    abandon(Builder().node("a", "add").graph)
    with started_program("equivalent_width") as screenshot:

        def colours():
            return {colour: count for count, colour in screenshot().getcolors(1 << 20)}

        until(lambda: len(colours()) > 3000, 60)  # the maps have been drawn
        until(lambda: colours().get(CARD, 0) > 20_000, 5)


def test_a_search_with_no_match_says_so_and_goes_on(user):
    user.open(Document(Graph(), REGISTRY))
    user.key("shift+a")
    user.type("thermometer")
    user.key("Down")
    assert (user.workspace.session.dialog.matches, user.sees_dialog()) == ([], True)
    user.key(*["BackSpace"] * 11)
    user.type("shout")
    user.key("Return")
    assert list(user.graph.nodes) == ["shout"]


def test_notices_leave_a_dialog_in_sight(user):
    user.open(Document(Graph(), REGISTRY))
    for number in range(3):
        user.workspace.session.notify(f"Notice {number} takes several lines. " * 8)
    user.key("ctrl+o")
    assert user.sees_dialog()


def test_a_notice_leaves_a_tall_dialog_s_buttons_in_sight(user, monkeypatch):
    user.open(Document(Graph(), REGISTRY))
    monkeypatch.setattr(user.workspace.session.preferences, "scale", 1.5)
    user.workspace.session.notify("This notice is as wide as any. " * 3, "error")
    user.key("ctrl+o")
    user.settle()
    rows, _ = np.nonzero((np.asarray(user.screenshot()) == TONES["error"][:3]).all(axis=2))
    assert rows.max() < user.labelled("Cancel")[1] - 20


@pytest.mark.parametrize("height", [100, 760])
@pytest.mark.parametrize("opener", [("key", "shift+a"), ("click", 3)])
def test_a_notice_and_what_opens_at_the_pointer_are_both_in_sight(user, opener, height):
    def notice_s_edge():
        return (np.asarray(user.screenshot()) == TONES["error"][:3]).all(axis=2).sum()

    user.open(Document(Builder().node("a", "add").graph, REGISTRY))
    user.workspace.session.notify("This notice takes several lines. " * 8, "error")
    user.move((500, height))
    alone = notice_s_edge()
    user.xdotool(*opener, frames=6)
    assert user.sees_dialog()
    assert notice_s_edge() > 0.9 * alone > 500


def test_a_submenu_s_entries_work_after_a_click_on_its_parent(user):
    user.open(Document(exhibition("spectrum", "model"), REGISTRY))
    user.choose("View", "Overlay", "Overlay", within=user.panel("spectrum").window)
    assert (len(user.window.dialogs.menu.levels), user.sees_dialog()) == (2, True)
    user.choose("model")
    assert user.viewer("spectrum").display.overlays == ("model",)


@pytest.mark.parametrize("labels", [("File",), ("File", "Samples"), ("Colours",)])
def test_escape_closes_a_menu(user, labels):
    user.open(Document(exhibition("map"), REGISTRY))
    before = user.cards_on_screen()
    user.choose(*labels)
    assert user.cards_on_screen() > before + 10_000
    user.key("Escape")
    assert user.cards_on_screen() < before + 100


def test_menus_follow_the_pointer_and_a_click_elsewhere_closes_them(user):
    user.open(Document(Graph(), REGISTRY))
    run = user.labelled("Run")
    user.choose("File")
    user.move(user.labelled("Samples"))
    assert (len(user.window.dialogs.menu.levels), user.sees_dialog()) == (2, True)
    user.move(run)
    assert isinstance(user.workspace.session.dialog, Menu)
    user.choose("Pause evaluation")
    assert user.workspace.session.live.paused
    user.choose("Edit")
    user.click((900, 500))
    assert (user.workspace.session.dialog, user.cards_on_screen() < 100) == (None, True)


def test_random_input_meets_no_fault_and_no_hidden_dialog(user, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user.open(Document(original := exhibition("map", "spectrum", "table"), REGISTRY))
    monkey = WindowMonkey(user, seed=3)
    for _ in range(120):
        monkey.act()
    assert user.workspace.document.root is not original
    assert {"Menu", "Palette"} <= monkey.met


def test_a_slow_open_waits_for_the_dialog_in_use_and_new_panels_spare_its_text(user, tmp_path):
    user.open(Document(Builder().node("a", "add").graph, REGISTRY))
    user.key("ctrl+s")
    user.type(f"{tmp_path}/back")
    user.workspace.files.open("equivalent_width")
    user.workspace.document.edit("Add", lambda _: Builder().node("a", "add").output("o", "a").graph)
    user.settle()
    user.type("up")
    user.key("Return")
    user.settle()
    assert list(read_graph(tmp_path / "backup.aflak").nodes) == ["a", "o"]
    assert user.workspace.document.title == "Equivalent width"


def test_a_stale_number_is_marked_and_resuming_takes_what_is_being_typed(user):
    built = Builder().value("x", 1.0).node("a", "add", a="@x").output("sum", "a")
    user.open(Document(built.graph, REGISTRY))
    user.key("ctrl+p")

    def marked():
        card = np.add(user.workspace.docks.panels["values"], np.tile(user.window.chrome.origin, 2))
        pixels = np.asarray(user.screenshot().crop(tuple(card.round())), int)
        return (pixels[..., 0] > pixels[..., 2] + 60).sum() > 50  # only the mark is yellow

    assert not marked()
    user.fill("x", "2")
    user.settle()
    assert marked()
    user.click(user.field("x"))
    user.type("3")
    user.key("ctrl+p")
    user.settle()
    assert (user.viewer("sum").value, marked()) == (3, False)
