"""A private X server, and a user who works the real window with a real mouse and keyboard."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import dearpygui.dearpygui as dpg
import numpy as np
from PIL import ImageGrab

from aflakpy.editor.canvas.wiring import End
from aflakpy.gui.colours import CARD


@contextlib.contextmanager
def x_server(size=(1280, 800)):
    """Yield the name of a new display."""
    reader, writer = os.pipe()
    screen = f"{size[0]}x{size[1]}x24"
    command = [
        "Xvfb",
        "-displayfd",
        str(writer),
        "-screen",
        "0",
        screen,
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        try:
            with os.fdopen(reader) as ready:
                yield f":{ready.readline().strip()}"
        finally:
            server.terminate()


@contextlib.contextmanager
def started_program(*arguments):
    """Yield a way to see the screen of `aflakpy`. It must run until told to end, and then end."""
    command = [sys.executable, "-m", "aflakpy", *arguments]
    with (
        x_server() as display,
        subprocess.Popen(command, env=os.environ | {"DISPLAY": display}) as app,
    ):

        def screenshot():
            assert app.poll() is None
            return ImageGrab.grab(xdisplay=display).convert("RGB")

        try:
            yield screenshot
            app.terminate()
            assert app.wait(60) == -signal.SIGTERM
        finally:
            app.kill()


class User:
    def __init__(self, app):
        self.app, self.workspace, self.window = app, app.workspace, app.window

    @property
    def graph(self):
        return self.workspace.document.graph

    def step(self, frames=3):
        for _ in range(frames):
            self.app.step()
            faults = [
                n.text for n in self.workspace.session.notices if "A fault in aflakpy" in n.text
            ]
            assert not faults, faults

    def settle(self):
        """Draw until all is computed and painted."""
        deadline, quiet = time.monotonic() + 180, 0
        while quiet < 4:
            assert time.monotonic() < deadline, "the editor never settled"
            self.step(1)
            quiet = 0 if self.workspace.busy or self.workspace.thumbnails.busy else quiet + 1

    def open(self, document):
        self.workspace.session.dialog, self.workspace.session.notices = None, ()
        self.workspace.turnkey = False
        self.workspace.session.live.set_paused(False)
        self.workspace.present(document)
        self.move((600, 5))
        self.settle()

    def xdotool(self, *words, frames=3):
        subprocess.run(["xdotool", *map(str, words)], check=True)
        self.step(frames)

    def move(self, at):
        self.xdotool("mousemove", round(at[0]), round(at[1]))

    def click(self, at, button=1):
        self.move(at)
        self._wait_out_double_click(at)
        self.xdotool("click", button, frames=5)

    def double_click(self, at):
        self.move(at)
        self._wait_out_double_click(at)
        self.xdotool("click", "--repeat", 2, "--delay", 1, 1, frames=7)

    def drag(self, start, *path, button=1):
        self.move(start)
        self._wait_out_double_click(start)
        self.xdotool("mousedown", button)
        for point in (np.add(start, path[0]) / 2, *path):
            self.move(point)
        self.xdotool("mouseup", button)

    def key(self, *chords):
        for chord in chords:
            self.xdotool("key", chord, frames=6)

    def type(self, text):
        self.xdotool("type", "--delay", 1, "--", text, frames=4 + 3 * len(text))

    def field(self, label, panel=None):
        forms = [panel.form] if panel else self.window.forms
        [field] = [field for form in forms for field in form.fields if field.row.label == label]
        return centre_of(field.input)

    def fill(self, label, text):
        self.click(self.field(label))
        self.key("ctrl+a")
        self.type(text)
        self.key("Return")

    def choose_beside(self, label, entry):
        """Pick from the ▾ menu of a field."""
        height = self.field(label)[1]
        menus = (
            centre_of(item)
            for item in dpg.get_all_items()
            if dpg.get_item_label(item) == "▾" and dpg.get_item_state(item).get("visible")
        )
        self.click(min(menus, key=lambda centre: abs(centre[1] - height)))
        self.choose(entry)

    def labelled(self, label, within=None):
        items = [
            item
            for item in (_descendants(within) if within else dpg.get_all_items())
            if dpg.get_item_label(item) == label and dpg.get_item_state(item).get("visible", True)
        ]
        assert items, f'nothing in sight is labelled "{label}"'
        return centre_of(max(items))

    def choose(self, *labels, within=None):
        """Click the button, menu entry or line that has each label in turn."""
        for label in labels:
            self.click(self.labelled(label, within))
            within = None

    def in_panel(self, name, point):
        return self._on(self.window.panels[name], point)

    def on_canvas(self, point):
        return self.in_panel("graph", self.workspace.canvas.camera.to_screen(point))

    def empty_spot(self):
        canvas = self.workspace.canvas
        taken = [canvas.camera.rect_to_screen(box.rect) for box in canvas.board.boxes.values()]
        spots = (
            (x, y) for y in range(40, 400, 20) for x in range(200, round(canvas.size[0]) - 200, 20)
        )
        return self.in_panel(
            "graph", next(at for at in spots if not any(r.grown(20).contains(at) for r in taken))
        )

    def node(self, id):
        rect = self.workspace.canvas.board.boxes[id].rect
        return self.on_canvas((rect.centre[0], rect.top + 12))

    def socket(self, id, port, is_input):
        box = self.workspace.canvas.board.boxes[id]
        if is_input and port not in box.inputs:
            self.click(self.on_canvas(box.fold.centre))
        return self.on_canvas(self.workspace.canvas.board.socket(End(id, port, is_input)).at)

    def viewer(self, output):
        return self.workspace.gallery.viewers[output]

    def panel(self, output):
        return self.window.panels.get(f"map:{output}") or self.window.panels[f"wide:{output}"]

    def tab(self, name):
        [rect] = [tab.rect for tab in self.workspace.docks.tabs if tab.name == name]
        return np.add(self.window.chrome.origin, rect.centre)

    def in_viewer(self, output, x, y=None):
        """Return where a point of a viewer's scene is; with no `y`, at half the height."""
        plot = self.viewer(output).picture.plot
        point = plot.screen_x(x), plot.area.centre[1] if y is None else plot.screen_y(y)
        return self._on(self.panel(output), point)

    def screenshot(self):
        self.step()
        return ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).convert("RGB")

    def sees_dialog(self):
        """Whether the screen has the open dialog's card, or the open menu's last."""
        layer, screen = self.window.dialogs, self.screenshot()
        card = layer.menu.levels[-1].card if layer.menu else layer.form and layer.card
        return bool(card) and _is_painted(screen, card)

    def cards_on_screen(self):
        """Return how many pixels have a card's colour."""
        return int((np.asarray(self.screenshot()) == CARD).all(axis=2).sum())

    def pixels_of(self, output):
        area, panel = self.viewer(output).picture.image_area, self.panel(output)
        corners = (*self._on(panel, area[:2]), *self._on(panel, area[2:]))
        return np.asarray(self.screenshot().crop(tuple(map(round, corners))), dtype=int)

    def _on(self, panel, point):
        return np.add(
            panel.pad.origin, np.multiply(point, self.workspace.session.preferences.scale)
        )

    def _wait_out_double_click(self, at):
        where, when = getattr(self, "_last_press", ((-99, -99), 0))
        while np.hypot(*np.subtract(at, where)) < 10 and time.monotonic() < when + 0.5:
            self.step(1)
        self._last_press = at, time.monotonic()


def _is_painted(screen, card):
    """Look at the card's margin, all the way round."""
    (left, top), (width, height) = dpg.get_item_pos(card), dpg.get_item_rect_size(card)
    inside = np.asarray(screen.crop((left + 4, top + 4, left + width - 4, top + height - 4)))
    margin = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
    return (margin == CARD).all(axis=1).mean() > 0.9


def clickable(holder):
    """Return each button, entry, line and field in sight within `holder`, with its label."""
    kinds = "mvButton", "mvMenuItem", "mvSelectable", "mvInputText", "mvCheckbox"
    return [
        (item, dpg.get_item_label(item))
        for item in _descendants(holder)
        if dpg.get_item_type(item).endswith(kinds)
        and dpg.is_item_enabled(item)
        and dpg.get_item_state(item).get("visible", True)
    ]


def _descendants(item):
    children = dpg.get_item_children(item, 1)
    return [*children, *(below for child in children for below in _descendants(child))]


def centre_of(item):
    state = dpg.get_item_state(item)
    if "rect_min" in state:
        return np.add(state["rect_min"], np.divide(state["rect_size"], 2))
    # A menu entry only knows its place within its window.
    holder = dpg.get_item_parent(item)
    return np.add(dpg.get_item_pos(holder), state["pos"]) + np.array([14, 8])
