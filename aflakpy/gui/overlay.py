"""What lies over the panels: a dialog or a menu, and notices.

The toolkit's own popups cannot follow one another within a frame, so these are cards on a
window that covers the rest.
"""

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.dialogs import Dialog, Menu
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.rows import Heading
from aflakpy.editor.session.session import Notice
from aflakpy.graph.layout import Point
from aflakpy.gui import colours
from aflakpy.gui.drawing.pen import Pen
from aflakpy.gui.panels import bare_window
from aflakpy.gui.theme import CARD_PADDING, MENU_BAR
from aflakpy.gui.typeface import NORMAL, width_of, wrapped
from aflakpy.gui.widgets.form import Form
from aflakpy.gui.widgets.menus import MenuCards
from aflakpy.gui.widgets.rows import Host, viewport_size


class DialogLayer:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._cover = self.card = 0
        self._shown: Dialog | Menu | None = None
        self._anchor: Point | None = None
        self._is_buried = False
        self.form: Form | None = None
        self.menu: MenuCards | None = None

    def refresh(self) -> None:
        dialog = self._host.session.dialog
        if dialog is not self._shown:
            is_modal = isinstance(dialog, Dialog) and bool(dialog.title)
            x, y = dpg.get_mouse_pos(local=False)
            at = dialog.at if isinstance(dialog, Menu) else None
            self._anchor = None if is_modal else at or (x + 2, y + 2)
        if dialog is not self._shown or self._is_buried:
            self._rebuild(dialog)
        if isinstance(dialog, Dialog) and self.form:
            heading = [Heading(dialog.title)] if dialog.title else []
            self.form.show([*heading, *dialog.rows()], dialog.width - 2 * CARD_PADDING[0])

    def keep_on_top(self) -> None:
        """Call this on making a window. The toolkit draws the newest in front."""
        self._is_buried = True

    @property
    def holds_typing(self) -> bool:
        """Whether making the dialog anew would lose the user's place in a field."""
        return bool(self.form and self.form.fields and self._shown is self._host.session.dialog)

    @property
    def cards(self) -> list[Rect]:
        """Where the dialog lies, or each level of the menu, in unscaled points."""
        levels = [level.card for level in self.menu.levels] if self.menu else []
        cards = [self.card] if self.form else levels
        rects = (Rect.at(dpg.get_item_pos(card), dpg.get_item_rect_size(card)) for card in cards)
        return [Rect(*(edge / self._host.theme.scale for edge in rect)) for rect in rects]

    def poll(self) -> None:
        if self._shown is None:
            return
        self._position()
        if self.menu:
            self.menu.poll()
        buttons = dpg.mvMouseButton_Left, dpg.mvMouseButton_Right
        if (
            self._anchor
            and any(map(dpg.is_mouse_button_clicked, buttons))
            and dpg.is_item_hovered(self._cover)
        ):
            self._host.perform(lambda: None)

    def _position(self) -> None:
        width, height = viewport_size()
        dpg.configure_item(self._cover, pos=(0, 0), width=width, height=height)
        if self.form:
            across, down = dpg.get_item_width(self.card), dpg.get_item_rect_size(self.card)[1]
            if down > height:  # so that it scrolls
                dpg.configure_item(self.card, auto_resize_y=False, height=height - 8)
            x, y = self._anchor or ((width - across) / 2, height / 6)
            dpg.set_item_pos(
                self.card, (max(0, min(x, width - across - 8)), max(0, min(y, height - down - 8)))
            )

    def _rebuild(self, dialog: Dialog | Menu | None) -> None:
        theme, self._shown, self._is_buried = self._host.theme, dialog, False
        if self._cover:
            dpg.delete_item(self._cover)
        self._cover, self.form, self.menu = 0, None, None
        if dialog is None:
            return
        self._cover = bare_window(no_scrollbar=True, no_scroll_with_mouse=True)
        dpg.bind_item_theme(self._cover, theme.glass if self._anchor else theme.veil)
        if isinstance(dialog, Menu):
            self.menu = MenuCards(dialog, self._anchor or (0, 0), self._cover, self._host)
        else:
            width = theme.pixels(dialog.width)
            self.card = dpg.add_child_window(width=width, auto_resize_y=True, parent=self._cover)
            dpg.bind_item_theme(self.card, theme.card)
            self.form = Form(self.card, self._host)
        self._position()


class TopLayer:
    def __init__(self) -> None:
        self._list = dpg.add_viewport_drawlist(front=True)
        self._drawn: object = None

    def show(
        self, notices: tuple[Notice, ...], cards: list[Rect], drop: Rect | None, scale: float
    ) -> None:
        if (notices, cards, drop, viewport_size()) == self._drawn:
            return
        self._drawn = notices, cards, drop, viewport_size()
        pen, (across, bottom) = Pen(self._list, scale), (n / scale for n in viewport_size())
        if drop:
            lowered = drop._replace(top=drop.top + MENU_BAR, bottom=drop.bottom + MENU_BAR)
            pen.rect(lowered, colours.faded(colours.ACCENT, 70), colours.ACCENT, rounding=5)
        for notice in reversed(notices):
            lines = wrapped(notice.text, min(620.0, across - 60), NORMAL)[:6]
            width = max((width_of(line) for line in lines), default=0) + 28
            height = 19 * len(lines) + 16
            bottom -= height + 10
            box = _clear_of(cards, Rect.at(((across - width) / 2, bottom), (width, height)))
            edge = colours.ACCENT if notice.tone == "plain" else colours.TONES[notice.tone]
            pen.rect(box, colours.RAISED, edge, rounding=6)
            for number, line in enumerate(lines):
                pen.text((box.left + 14, box.top + 17 + 19 * number), line, size=NORMAL)


def _clear_of(cards: list[Rect], box: Rect) -> Rect:
    """Move a notice to the top of the window, if it covers a card and covers no more there."""
    if not any(map(box.touches, cards)):
        return box
    raised = box.moved(0, 4 - box.top)
    return min(raised, box, key=lambda place: sum(map(place.area_shared_with, cards)))
