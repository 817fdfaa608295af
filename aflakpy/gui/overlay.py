"""What lies over the panels: a dialog or a menu, and notices.

The toolkit's own popups cannot follow one another within a frame, so these are cards on a
window that covers the rest.
"""

import dearpygui.dearpygui as dpg

from aflakpy.editor.desk import Notice
from aflakpy.editor.dialogs import Dialog, Menu
from aflakpy.editor.geometry import Rect
from aflakpy.editor.rows import Heading
from aflakpy.graph.layout import Point
from aflakpy.gui import colours
from aflakpy.gui.form import Form
from aflakpy.gui.menus import add_entries, item_at
from aflakpy.gui.panels import bare_window
from aflakpy.gui.pen import Pen
from aflakpy.gui.theme import MENU_BAR
from aflakpy.gui.typeface import NORMAL, width_of, wrapped
from aflakpy.gui.widgets import Host

_CARD_PADDING = 12


def viewport_size() -> tuple[int, int]:
    return dpg.get_viewport_client_width(), dpg.get_viewport_client_height()


class DialogLayer:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._cover = bare_window(show=False, no_scrollbar=True)
        self._card = 0
        self._shown: Dialog | Menu | None = None
        self._anchor: Point | None = None
        self.form: Form | None = None

    def refresh(self) -> None:
        dialog = self._host.desk.dialog
        if dialog is not self._shown:
            self._replace(dialog)
        if isinstance(dialog, Dialog) and self.form:
            heading = [Heading(dialog.title)] if dialog.title else []
            self.form.show([*heading, *dialog.rows()], dialog.width - 2 * _CARD_PADDING)

    def keep_on_top(self) -> None:
        """A new panel would otherwise appear in front."""
        if self._shown:
            dpg.focus_item(self._cover)

    def poll(self) -> None:
        if self._shown is None:
            return
        self._position()
        buttons = dpg.mvMouseButton_Left, dpg.mvMouseButton_Right
        if (
            self._anchor
            and any(map(dpg.is_mouse_button_clicked, buttons))
            and dpg.is_item_hovered(self._cover)
        ):
            self._host.perform(lambda: None)

    def _position(self) -> None:
        width, height = viewport_size()
        across, down = dpg.get_item_width(self._card), dpg.get_item_rect_size(self._card)[1]
        x, y = self._anchor or ((width - across) / 2, height / 6)
        dpg.configure_item(self._cover, pos=(0, 0), width=width, height=height)
        dpg.set_item_pos(
            self._card, (max(0, min(x, width - across - 8)), max(0, min(y, height - down - 8)))
        )

    def _replace(self, dialog: Dialog | Menu | None) -> None:
        theme, self._shown, self.form = self._host.theme, dialog, None
        dpg.delete_item(self._cover, children_only=True)
        dpg.configure_item(self._cover, show=dialog is not None)
        if dialog is None:
            return
        is_modal = isinstance(dialog, Dialog) and bool(dialog.title)
        x, y = dpg.get_mouse_pos(local=False)
        self._anchor = None if is_modal else (x + 2, y + 2)
        width = dialog.width if isinstance(dialog, Dialog) else _menu_width(dialog)
        self._card = dpg.add_child_window(
            width=theme.pixels(width), auto_resize_y=True, parent=self._cover
        )
        dpg.bind_item_theme(self._cover, theme.veil if is_modal else theme.glass)
        dpg.bind_item_theme(self._card, theme.card)
        if isinstance(dialog, Menu):
            add_entries(
                self._card,
                dialog.items,
                lambda route: self._host.choose(item_at(dialog.items, route)),
            )
        else:
            self.form = Form(self._card, self._host)
        self._position()


class TopLayer:
    def __init__(self) -> None:
        self._list = dpg.add_viewport_drawlist(front=True)
        self._drawn: object = None

    def show(self, notices: tuple[Notice, ...], drop: Rect | None, scale: float) -> None:
        if (notices, drop, viewport_size()) == self._drawn:
            return
        self._drawn = notices, drop, viewport_size()
        pen, (across, bottom) = Pen(self._list, scale), (n / scale for n in viewport_size())
        if drop:
            lowered = drop._replace(top=drop.top + MENU_BAR, bottom=drop.bottom + MENU_BAR)
            pen.rect(lowered, colours.faded(colours.ACCENT, 70), colours.ACCENT, rounding=5)
        for notice in reversed(notices):
            lines = wrapped(notice.text, min(620.0, across - 60), NORMAL)[:6]
            width = max((width_of(line) for line in lines), default=0) + 28
            height = 19 * len(lines) + 16
            bottom -= height + 10
            edge = colours.ACCENT if notice.tone == "plain" else colours.TONES[notice.tone]
            pen.rect(
                Rect.at(((across - width) / 2, bottom), (width, height)),
                colours.RAISED,
                edge,
                rounding=6,
            )
            for number, line in enumerate(lines):
                pen.text(((across - width) / 2 + 14, bottom + 17 + 19 * number), line, size=NORMAL)


def _menu_width(menu: Menu) -> float:
    labels = max((width_of(item.label) for item in menu.items), default=0)
    shortcuts = max((width_of(item.detail) for item in menu.items), default=0)
    return min(labels, 420) + shortcuts + 2 * _CARD_PADDING + 40
