"""Puts each part of the workspace in its panel."""

import dearpygui.dearpygui as dpg

from aflakpy.editor.commands.menu_bar import menu_bar
from aflakpy.editor.panels.docks import PINNED
from aflakpy.editor.panels.start import start_rows
from aflakpy.editor.workspace import Workspace
from aflakpy.gui import colours
from aflakpy.gui.drawing.pen import Pen
from aflakpy.gui.overlay import DialogLayer, TopLayer
from aflakpy.gui.panels import CanvasPanel, Panel, StepsPanel, ViewerPanel, bare_window
from aflakpy.gui.theme import MENU_BAR
from aflakpy.gui.typeface import NORMAL, printable
from aflakpy.gui.widgets.form import Form
from aflakpy.gui.widgets.menus import MenuBar
from aflakpy.gui.widgets.pad import Pad
from aflakpy.gui.widgets.rows import Host, viewport_size

_START_WIDTH = 1120


class MainWindow:
    def __init__(self, workspace: Workspace, host: Host) -> None:
        self._workspace, self._host = workspace, host
        self._title = ""
        self.menu_bar = MenuBar(host)
        self.panels: dict[str, Panel] = {}  # those in sight
        self._ground = bare_window(
            no_bring_to_front_on_focus=True, no_scrollbar=True, no_background=True
        )
        dpg.bind_item_theme(self._ground, host.theme.edge_to_edge)
        self.chrome = Pad(self._ground, host.theme)
        self.chrome.surface = workspace.docks
        self._start_window = bare_window()
        self._start_column = dpg.add_group(parent=self._start_window)
        dpg.bind_item_theme(self._start_window, host.theme.ground)
        dpg.bind_item_font(
            dpg.add_text("aflakpy", parent=self._start_column), host.theme.title_font
        )
        self.start = Form(self._start_column, host)
        self.dialogs = DialogLayer(host)
        self._top = TopLayer()

    @property
    def pads(self) -> list[Pad]:
        return [self.chrome, *(panel.pad for panel in self.panels.values() if panel.pad)]

    @property
    def forms(self) -> list[Form]:
        dialog = [self.dialogs.form] if self.dialogs.form else []
        return [*dialog, self.start, *(panel.form for panel in self.panels.values())]

    def measure(self) -> object:
        """Tell the surfaces their sizes. Returns something that changes when any size does."""
        for pad in self.pads[1:]:
            pad.measure()
        (width, height), scale = viewport_size(), self._host.theme.scale
        self.chrome.fit((width / scale, height / scale - MENU_BAR))
        return [pad.size for pad in self.pads], self.dialogs.cards

    def refresh(self) -> None:
        workspace, theme, docks = self._workspace, self._host.theme, self._workspace.docks
        mark = " •" if workspace.document.dirty else ""
        name = "" if workspace.at_start else workspace.document.title + mark
        paused = "Paused. Ctrl+P resumes." if workspace.session.live.paused else ""
        self.menu_bar.show(menu_bar(workspace), name, paused)
        if (title := f"{name} - aflakpy".removeprefix(" - ")) != self._title:
            self._title = title
            dpg.set_viewport_title(printable(title))
        (width, height), top = viewport_size(), theme.pixels(MENU_BAR)
        for window in (self._ground, self._start_window):
            dpg.configure_item(window, pos=(0, top), width=width, height=height - top)
        self._show_start()
        self.chrome.draw((docks.tabs, docks.titles, docks.seam), self._draw_tabs)
        self._show_panels()
        self.dialogs.refresh()
        notices = workspace.session.notices  # of which a pile would cover a dialog's buttons
        shown = notices[-1:] if workspace.session.dialog else notices
        self._top.show(shown, self.dialogs.cards, docks.drop, theme.scale)

    def _show_start(self) -> None:
        workspace, theme, (width, height) = self._workspace, self._host.theme, viewport_size()
        column = min(_START_WIDTH, width / theme.scale - 60)
        dpg.configure_item(self._start_window, show=workspace.at_start)
        dpg.set_item_pos(self._start_column, ((width - theme.pixels(column)) // 2, height // 24))
        self.start.show(
            start_rows(workspace.session, workspace.files) if workspace.at_start else [], column
        )

    def _draw_tabs(self, pen: Pen) -> None:
        docks = self._workspace.docks
        if docks.seam:
            pen.rect(docks.seam, colours.ACCENT)
        for name, rect, is_current in docks.tabs:
            if is_current:
                pen.rect(rect._replace(bottom=rect.bottom + 6), colours.PANEL, rounding=5)
            colour = colours.TEXT if is_current else colours.DIM
            pen.text(
                rect.centre, docks.titles[name], colour, NORMAL, align=0.5, room=rect.width - 8
            )

    def _show_panels(self) -> None:
        workspace, rects = self._workspace, self._workspace.docks.panels
        for name in self.panels.keys() - rects.keys():
            self.panels.pop(name).remove()
        statuses = workspace.statuses
        for name, rect in rects.items():
            if name not in self.panels and self.dialogs.holds_typing:
                continue
            panel = self.panels[name] = self.panels.get(name) or self._new_panel(name)
            panel.place(rect)
            panel.show_rows(workspace.rows_of(name, statuses))
            if isinstance(panel, CanvasPanel):
                panel.show(workspace.canvas, statuses, workspace.thumbnails.shown)
            elif isinstance(panel, StepsPanel):
                panel.show(workspace.history)
            elif isinstance(panel, ViewerPanel) and (viewer := workspace.viewer_in(name)):
                panel.show(viewer)
                live = self.panels.get(name.removeprefix(PINNED))
                if live is not panel and isinstance(live, ViewerPanel):
                    panel.line_up_with(live)

    def _new_panel(self, name: str) -> Panel:
        self.dialogs.keep_on_top()
        if self._workspace.viewer_in(name):
            return ViewerPanel(self._host)
        return {"graph": CanvasPanel, "history": StepsPanel}.get(name, Panel)(self._host)
