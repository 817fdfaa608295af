"""A node is made in the real window, and its file is edited while the map is watched."""

from pathlib import Path

import numpy as np
import pytest

from aflakpy.editor.session.document import Document
from aflakpy.gui.colours import ERROR
from tests.support.agreement import assert_agree
from tests.support.exhibits import REGISTRY
from tests.support.toys import Builder, until


@pytest.fixture
def folder(user, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for path in list(REGISTRY.loads):
        user.workspace.session.reloader.unload(path)


def test_editing_a_plug_in_s_file_changes_the_map_on_the_screen(user, folder):
    def save(path, text):
        revision = REGISTRY.revision
        path.write_text(text)
        until(lambda: user.step(1) or REGISTRY.revision != revision)
        user.workspace.session.notices = ()
        user.settle()

    def red_in_footer():
        drawn = user.workspace.canvas.board.boxes["my_node"]
        corners = (
            (drawn.rect.left + 4, drawn.status.top),
            (drawn.rect.right - 4, drawn.status.bottom),
        )
        box = np.concatenate([user.on_canvas(corner) for corner in corners])
        pixels = np.asarray(user.screenshot().crop(tuple(box.round())), dtype=int)
        return (np.abs(pixels - ERROR[:3]).max(axis=2) < 40).sum()

    built = Builder(registry=REGISTRY).node("read", "io.read_fits", file="sample:galaxy")
    built.node("mean", "astro.band_mean", cube="@read", band="113:131").output("map", "mean.image")
    user.open(Document(built.graph, REGISTRY))
    original = user.viewer("map").value.data
    user.drag(user.socket("mean", "image", False), user.on_canvas((460, 90)))
    user.type("new node"), user.key("Return", "Return"), user.settle()
    user.drag(user.socket("my_node", "result", False), user.socket("map", "value", True))
    user.workspace.session.notices = ()
    user.key("Escape"), user.settle()
    before, plugin, helper = user.pixels_of("map"), Path("my_node.py"), Path("helper.py")

    helper.write_text("def changed(pixels):\n    return -pixels\n")
    edited = plugin.read_text().replace("factor * pixels", "helper.changed(pixels)")
    save(plugin, edited.replace("from aflakpy", "import helper\nfrom aflakpy"))
    assert_agree(user.viewer("map").value.data, -original)
    assert user.workspace.session.live.evaluation.executed == [("my_node",)]
    assert (np.abs(user.pixels_of("map") - before).max(axis=2) > 20).mean() > 0.5
    assert not red_in_footer()

    save(helper, "def changed(pixels):\n    return -pixel\n")
    assert user.workspace.statuses["my_node"].messages[0].startswith("Line 2 of helper.py")
    assert red_in_footer()

    save(helper, "def changed(pixels):\n    return +pixels\n")
    assert_agree(user.pixels_of("map"), before)
