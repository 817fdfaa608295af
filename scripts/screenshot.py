"""Retakes the README's screenshot. Run it as `python -m scripts.screenshot`."""

import os
import tempfile

from aflakpy.editor.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.gui.app import App
from tests.support.desktop import User, x_server

with x_server() as display, tempfile.TemporaryDirectory() as home:
    os.environ.update(DISPLAY=display, XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
    app = App(Workspace())
    user = User(app)
    user.open(document_for("equivalent_width"))
    user.click(user.node("read"))
    user.move(user.in_viewer("spectrum", 6762))
    user.settle()
    user.screenshot().save("docs/editor.png", optimize=True)
    app.close()
