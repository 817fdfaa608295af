"""A draw list that fills the rest of its window and passes the mouse to a surface."""

from collections.abc import Callable

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.mouse import Surface
from aflakpy.graph.layout import Point
from aflakpy.gui.drawing.pen import Pen
from aflakpy.gui.theme import Theme


class Pad:
    def __init__(self, parent: int, theme: Theme) -> None:
        self.surface: Surface | None = None
        self.size: Point | None = None
        self._theme = theme
        self._holder = dpg.add_child_window(
            parent=parent, border=False, no_scrollbar=True, no_scroll_with_mouse=True
        )
        self._list = dpg.add_drawlist(1, 1, parent=self._holder)
        self.backdrop: int = dpg.add_draw_node(parent=self._list)
        self._front = dpg.add_draw_node(parent=self._list)
        self.drawn: object = None

    @property
    def is_hovered(self) -> bool:
        return self.size is not None and bool(dpg.is_item_hovered(self._list))

    @property
    def origin(self) -> Point:
        x, y = dpg.get_item_rect_min(self._list)
        return x, y

    def measure(self) -> None:
        width, height = (n / self._theme.scale for n in dpg.get_item_rect_size(self._holder))
        self.fit((width, height) if min(width, height) > 8 else None)

    def fit(self, size: Point | None) -> None:
        if size:
            width, height = map(self._theme.pixels, size)
            dpg.configure_item(self._list, width=width, height=height)
        self.size = size
        if self.surface:
            self.surface.resize(size)

    def draw(self, state: object, painting: Callable[[Pen], None]) -> None:
        """Draw anew, unless `state` is as it was the last time."""
        state = state, self.size, self._theme.scale
        if self.size and state != self.drawn:
            self.drawn = state
            painting(Pen(self._front, self._theme.scale))
