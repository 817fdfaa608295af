"""The frame loop. Every call of the toolkit is made from it, on one thread."""

import sys
import time

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.rows import Action
from aflakpy.editor.session.document import Document
from aflakpy.editor.workspace import Workspace
from aflakpy.gui.clipboard import SystemClipboard
from aflakpy.gui.colours import GROUND
from aflakpy.gui.controls import Controls
from aflakpy.gui.theme import Theme
from aflakpy.gui.widgets.rows import Host, viewport_size
from aflakpy.gui.window import MainWindow
from aflakpy.packs.warming import compiling_in_background
from aflakpy.runtime.termination import uninterrupted, unwinding_on_termination

_FRAME = 1 / 60
_RESULTS_PATIENCE = 0.025  # how long a frame waits after an edit, so as to show its results
_ALERT_FOR = 1.0  # seconds after the last input
_IDLE_SHARE = 0.07  # of one core
_LONGEST_NAP = 0.5
_PROGRESS_INTERVAL = 0.1


class App:
    """The toolkit allows one of these in a process."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, session = workspace, workspace.session
        # Python's default lets a node hold the interpreter for a third of a frame at a time.
        sys.setswitchinterval(0.0005)
        dpg.create_context()
        self._theme = Theme()
        self._theme.set_scale(session.preferences.scale)
        self.window = MainWindow(
            workspace, Host(session, self._theme, self._perform, dpg.add_texture_registry())
        )
        self._controls = Controls(workspace, self._finish_typing)
        self._sizes: object = None
        self._was_typing = False
        self._alert_until = self._refreshed_at = 0.0
        session.clipboard = SystemClipboard()
        self._open_viewport()

    def run(self) -> None:
        while not self.workspace.files.has_quit and dpg.is_dearpygui_running():
            started, used = time.monotonic(), time.process_time()
            self.step()
            if time.monotonic() < self._alert_until:
                time.sleep(max(0.0, started + _FRAME - time.monotonic()))
            else:
                # Only a frame can notice input, so an idle window draws as often as is cheap.
                cost = min(time.process_time() - used, 2 * (time.monotonic() - started))
                is_active = self.workspace.busy or self.workspace.is_blinking
                nap = _PROGRESS_INTERVAL if is_active else cost / _IDLE_SHARE
                self.workspace.session.changed.wait(min(_LONGEST_NAP, max(_FRAME, nap)))

    def step(self) -> None:
        """Act on the last frame's input, and draw the next."""
        session = self.workspace.session
        before = session.document.root
        session.guarded(self._take_input)
        session.guarded(self.workspace.update)
        deadline = time.monotonic() + _RESULTS_PATIENCE * (session.document.root is not before)
        while time.monotonic() < deadline and self.workspace.busy:
            time.sleep(0.001)
        is_due = self.workspace.busy and time.monotonic() > self._refreshed_at + _PROGRESS_INTERVAL
        if session.changed.is_set() or is_due:
            session.changed.clear()
            self._refreshed_at = time.monotonic()
            session.guarded(self._refresh)
        dpg.render_dearpygui_frame()

    def close(self) -> None:
        try:
            with uninterrupted():
                self._finish_typing()
                self.workspace.session.preferences.size = viewport_size()
                self.workspace.session.preferences.save()
        finally:
            self.workspace.close()
            dpg.destroy_context()

    def _open_viewport(self) -> None:
        preferences = self.workspace.session.preferences
        width, height = preferences.size
        dpg.create_viewport(
            title="aflakpy",
            width=width,
            height=height,
            x_pos=0,
            y_pos=0,
            min_width=640,
            min_height=480,
            disable_close=True,
            clear_color=GROUND,
        )
        dpg.set_exit_callback(lambda _: self._perform(self.workspace.files.quit))
        dpg.configure_app(manual_callback_management=True)
        dpg.setup_dearpygui()
        dpg.show_viewport()
        self.workspace.session.changed.set()

    def _take_input(self) -> None:
        callbacks = dpg.get_callback_queue() or ()
        for callback, _, value, _ in callbacks:
            if callback:
                callback(value)
        fields = [field for form in self.window.forms for field in form.fields]
        for field in fields:
            field.poll()
        self.window.menu_bar.poll()
        self.window.dialogs.poll()
        # Enter and Escape end the typing in the same frame in which they are reported.
        is_typing = any(field.is_typing for field in fields)
        acted = self._controls.poll(self.window.pads, typing=is_typing or self._was_typing)
        sizes, self._was_typing = self.window.measure(), is_typing
        if acted or callbacks or sizes != self._sizes:
            self._sizes, self._alert_until = sizes, time.monotonic() + _ALERT_FOR
            self.workspace.session.changed.set()

    def _refresh(self) -> None:
        if (scale := self.workspace.session.preferences.scale) != self._theme.scale:
            self._theme.set_scale(scale)
        self.window.refresh()

    def _perform(self, action: Action) -> None:
        self._finish_typing()
        self.workspace.session.answer(action)

    def _finish_typing(self) -> None:
        for form in self.window.forms:
            for field in form.fields:
                field.finish_typing()


def run_editor(document: Document | None, budget: int | None, paused: bool = False) -> None:
    app = App(Workspace(document, budget=budget, paused=paused))
    # On a signal too, the last edits must reach the recovery copy.
    with unwinding_on_termination(), compiling_in_background():
        try:
            app.run()
        finally:
            app.close()
