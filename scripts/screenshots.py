"""Retakes the README's screenshot and the gallery. Run it as `python -m scripts.screenshots`.

Given names of samples, it retakes only those.
"""

import os
import sys
import tempfile
from pathlib import Path

import aflakpy
from aflakpy.editor.session.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.gui.app import App
from aflakpy.library.bundled import sample_graphs
from tests.support.desktop import User, x_server

DOCS = Path(__file__).resolve().parents[1] / "docs"


def photograph(user, names):
    for name in names:
        aflakpy.load(name).run()  # what takes a minute is then in the disk cache
        user.open(document_for(name))
        user.screenshot().save(DOCS / "gallery" / f"{name}.webp", quality=70)
    user.open(document_for("equivalent_width"))
    user.click(user.node("read"))
    user.move(user.in_viewer("spectrum", 6762))
    user.settle()
    user.screenshot().save(DOCS / "editor.png", optimize=True)


with x_server() as display, tempfile.TemporaryDirectory() as home:
    os.environ.update(DISPLAY=display, XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
    app = App(Workspace())
    photograph(User(app), sys.argv[1:] or sample_graphs())
    app.close()
