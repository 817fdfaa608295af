"""Retakes the README's screenshot, the gallery and the start screen's pictures.

Run it as `python -m scripts.screenshots`. Given names of samples, it retakes only those.
"""

import os
import sys
import tempfile
from pathlib import Path

import aflakpy
from aflakpy.editor.session.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.gui.app import App
from aflakpy.library.bundled import sample_graphs, sample_picture
from aflakpy.run.displays import bound_display
from aflakpy.scenes.thumbnails import thumbnail_of
from tests.support.desktop import User, x_server

DOCS = Path(__file__).resolve().parents[1] / "docs"
TILE = 258, 156
# Where the first result that can be drawn is not the most telling.
SHOWN = {
    "aperture_table": "map",
    "paper_figure": "figure",
    "volume_view": "volume",
    "line_fit": "velocity",
    "moment_maps": "moment1",
    "position_velocity": "diagram",
    "sign_sentences": "warping_2",
}


def draw_tile(name):
    analysis = aflakpy.load(name)
    results = analysis.run()  # what takes a minute is then in the disk cache
    for id, output in analysis.graph.outputs.items():
        display = bound_display(analysis.graph, id)
        image = thumbnail_of(results[output.name], TILE, display).image
        if image and SHOWN.get(name, id) == id:
            image.convert("RGB").save(sample_picture(name), quality=70)
            return


def photograph(user, names):
    user.settle()
    user.screenshot().save(DOCS / "start.webp", quality=70)
    for name in names:
        user.open(document_for(name))
        user.screenshot().save(DOCS / "gallery" / f"{name}.webp", quality=70)
    photograph_for_the_readme(user)


def photograph_for_the_readme(user):
    """Try the band on three other lines, as branches of the history, and come back to H-alpha."""
    user.open(document_for("equivalent_width"))
    for angstrom in 6783, 6918, 6745:
        user.drag(user.in_viewer("spectrum", 6762), user.in_viewer("spectrum", angstrom))
        user.settle()
        user.key("ctrl+z")
        user.settle()
    user.click(user.tab("history"))
    user.move(user.in_viewer("spectrum", 6762))
    user.settle()
    user.screenshot().save(DOCS / "editor.png", optimize=True)


if __name__ == "__main__":
    names = sys.argv[1:] or sample_graphs()
    for name in names:
        draw_tile(name)
    with x_server() as display, tempfile.TemporaryDirectory() as home:
        os.environ.update(DISPLAY=display, XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        app = App(Workspace())
        photograph(User(app), names)
        app.close()
