"""Orbiting a cube of 256 x 256 x 256 in the real window."""

import os
import tempfile
import time

import numpy as np

from aflakpy.editor.controls.mouse import Pointer
from aflakpy.editor.session.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.gui.app import App
from benchmarks.harness import SCRATCH, Figure
from tests.support.cubes import write_cube
from tests.support.desktop import User, x_server

_SECONDS = 3.0


def measure():
    z, y, x = np.ogrid[-1:1:256j, -1:1:256j, -1:1:256j]
    disc = 20 * np.exp(-((z - 0.6 * np.tanh(4 * x)) ** 2) / 0.01 - (x**2 + 2 * y**2) / 0.3)
    noise = np.random.default_rng(0).standard_normal(disc.shape, np.float32)
    path = write_cube(SCRATCH / "volume.fits", np.float32(disc + noise))
    with x_server() as display, tempfile.TemporaryDirectory() as home:
        os.environ.update(DISPLAY=display, XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        app = App(Workspace())
        try:
            (user := User(app)).open(document_for("volume_view", data=str(path)))
            for way in "maximum", "translucent":
                user.viewer("volume").restyle(volume=way)
                user.settle()
                yield orbit(user, way)
        finally:
            app.close()


def orbit(user, way):
    """Count the frames that show a new picture, through half a turn."""
    viewer, mouse = user.viewer("volume"), user.workspace.mouse
    mouse.press(viewer, Pointer((200, 200), "left"))
    started, pictures, shown = time.perf_counter(), 0, viewer.picture
    while (spent := time.perf_counter() - started) < _SECONDS:
        mouse.move(Pointer((200 + 450 * spent / _SECONDS, 200), "left"))
        user.app.step()
        pictures, shown = pictures + (viewer.picture is not shown), viewer.picture
    mouse.move(Pointer((650, 200)))
    released = time.perf_counter()
    user.settle()
    detail = f"refined {time.perf_counter() - released:.2f} s after the release"
    return Figure(
        f"Orbiting, {way}", pictures / spent, "frames a second", at_least=15, detail=detail
    )
