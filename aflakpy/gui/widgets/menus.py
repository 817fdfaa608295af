"""Menus, and the menu bar.

The toolkit's own menus cannot be closed from code, so each level of ours is a card of entries.
"""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.controls.rows import SEPARATOR, Item
from aflakpy.graph.layout import Point
from aflakpy.gui import colours
from aflakpy.gui.theme import CARD_PADDING, MENU_BAR, SPACING
from aflakpy.gui.typeface import NORMAL, elided, printable, width_of
from aflakpy.gui.widgets.rows import Host, call, viewport_size

_WIDEST_LABEL = 420
_LINGER = 0.25  # seconds for which a submenu stays, so that the pointer can cut a corner to it


class _Level(NamedTuple):
    items: Sequence[Item]
    card: int
    entries: list[int]
    parent: int  # the index of the entry above that opened it


class MenuCards:
    """An open menu, with the submenus that have been opened from it."""

    def __init__(self, menu: Menu, at: Point, cover: int, host: Host) -> None:
        self._cover, self._host = cover, host
        self.levels: list[_Level] = []
        self._pointed: tuple[int, int] | None = None
        self._pointed_since, self._position = 0.0, dpg.get_mouse_pos(local=False)
        self._open(menu.items, -1, at, at[0])

    def poll(self) -> None:
        # A menu that opens under a resting pointer must not unfold by itself.
        position, before = dpg.get_mouse_pos(local=False), self._position
        pointed = self._pointed if position == before else self._under_pointer()
        self._position = position
        if pointed != self._pointed:
            self._pointed, self._pointed_since = pointed, time.monotonic()
        if pointed:
            has_submenu = pointed[0] + 1 < len(self.levels)
            if not has_submenu or time.monotonic() > self._pointed_since + _LINGER:
                self._unfold(*pointed)

    def _under_pointer(self) -> tuple[int, int] | None:
        """Return a level and an entry of it. The toolkit does not say if an entry is hovered."""
        x, y = dpg.get_mouse_pos(local=False)
        gap, height = map(self._host.theme.pixels, (SPACING / 2, NORMAL + SPACING))
        for depth, level in reversed(list(enumerate(self.levels))):
            if 0 <= x - dpg.get_item_pos(level.card)[0] < dpg.get_item_width(level.card):
                for index in reversed(range(len(level.entries))):
                    if 0 <= y + gap - _top_of(level, index) < height:
                        return depth, index
        return None

    def _unfold(self, depth: int, index: int) -> None:
        """Show this entry's submenu, if it has one, in the place of any other."""
        level, below = self.levels[depth], self.levels[depth + 1 :]
        if below and below[0].parent == index:
            return
        for gone in below:
            dpg.delete_item(gone.card)
        del self.levels[depth + 1 :]
        if (item := level.items[index]).children and item.enabled:
            left = dpg.get_item_pos(level.card)[0]
            top = _top_of(level, index) - self._host.theme.pixels(CARD_PADDING[1])
            self._open(item.children, index, (left + dpg.get_item_width(level.card), top), left)

    def _open(self, items: Sequence[Item], parent: int, at: Point, otherwise_before: float) -> None:
        theme, (across, down) = self._host.theme, viewport_size()
        width, height = map(theme.pixels, _size_of(items))
        x = at[0] if at[0] + width <= across else otherwise_before - width
        corner = max(0, x), max(0, min(at[1], down - height))
        card = dpg.add_child_window(
            pos=corner,
            width=width,
            height=min(height, down),
            auto_resize_y=height <= down,
            no_scrollbar=height <= down,  # at some scales the entries overflow by a pixel
            parent=self._cover,
        )
        dpg.bind_item_theme(card, theme.card)
        depth = len(self.levels)
        entries = [
            dpg.add_separator(parent=card)
            if item is SEPARATOR
            else dpg.add_menu_item(
                label=printable(elided(item.label, _WIDEST_LABEL)),
                shortcut="▸" if item.children else item.detail,
                enabled=item.enabled,
                check=item.checked is not None,
                default_value=bool(item.checked),
                callback=call(partial(self._choose, item, depth, index)),
                parent=card,
            )
            for index, item in enumerate(items)
        ]
        self.levels.append(_Level(items, card, entries, parent))

    def _choose(self, item: Item, depth: int, index: int) -> None:
        if not item.children:
            self._host.choose(item)
        elif depth < len(self.levels) and item in self.levels[depth].items:
            self._unfold(depth, index)


class MenuBar:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._bar = dpg.add_viewport_menu_bar()
        self._status = dpg.add_text("", color=colours.DIM, parent=self._bar)
        self._warning = dpg.add_text("", color=colours.WARNING, parent=self._bar)
        self._titles: list[int] = []
        self._items: Sequence[Item] = ()
        self._opened: tuple[int, Menu | None] = -1, None

    def show(self, items: Sequence[Item], status: str, warning: str) -> None:
        for index in range(len(self._titles), len(items)):
            choose = call(partial(self._open, index))
            label = items[index].label
            self._titles.append(
                dpg.add_menu_item(label=label, callback=choose, before=self._status)
            )
        self._items = items
        dpg.set_value(self._status, printable(f"      {status}"))
        dpg.set_value(self._warning, f"      {warning}")

    def poll(self) -> None:
        """While one of its menus is open, pointing at another title opens that one."""
        opened, menu = self._opened
        x, y = dpg.get_mouse_pos(local=False)
        if menu and menu is self._host.session.dialog and y < self._host.theme.pixels(MENU_BAR):
            lefts = [dpg.get_item_pos(item)[0] for item in (*self._titles, self._status)]
            index = sum(left <= x for left in lefts) - 1
            if 0 <= index < len(self._titles) and index != opened:
                self._open(index)

    def _open(self, index: int) -> None:
        left, pixels = dpg.get_item_pos(self._titles[index])[0], self._host.theme.pixels
        menu = Menu(self._items[index].children, (left - pixels(SPACING), pixels(MENU_BAR)))
        self._opened = index, menu
        self._host.perform(partial(self._host.session.show, menu))


def _top_of(level: _Level, index: int) -> float:
    card, entry = (dpg.get_item_pos(item)[1] for item in (level.card, level.entries[index]))
    return float(card + entry - dpg.get_y_scroll(level.card))


def _size_of(items: Sequence[Item]) -> Point:
    labels = max((width_of(item.label) for item in items), default=0)
    shortcuts = max((width_of(item.detail or "▸") for item in items), default=0)
    height = sum(SPACING + (1 if item is SEPARATOR else NORMAL) for item in items) - SPACING
    width = min(labels, _WIDEST_LABEL) + shortcuts + 40
    return width + 2 * CARD_PADDING[0], height + 2 * CARD_PADDING[1]
