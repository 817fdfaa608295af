"""Menu entries, and the menu bar."""

from collections.abc import Callable, Sequence
from functools import partial

import dearpygui.dearpygui as dpg

from aflakpy.editor.rows import SEPARATOR, Item
from aflakpy.gui import colours
from aflakpy.gui.typeface import elided, printable
from aflakpy.gui.widgets import Host, call

Route = tuple[int, ...]  # to an item, through the menus above it


def add_entries(
    parent: int, items: Sequence[Item], choose: Callable[[Route], None], route: Route = ()
) -> None:
    for index, item in enumerate(items):
        label, here = printable(elided(item.label, 420)), (*route, index)
        if item is SEPARATOR:
            dpg.add_separator(parent=parent)
        elif item.children:
            add_entries(dpg.add_menu(label=label, parent=parent), item.children, choose, here)
        else:
            dpg.add_menu_item(
                label=label,
                shortcut=item.detail,
                enabled=item.enabled,
                check=item.checked is not None,
                default_value=bool(item.checked),
                callback=call(partial(choose, here)),
                parent=parent,
            )


def item_at(items: Sequence[Item], route: Route) -> Item:
    return item_at(items[route[0]].children, route[1:]) if route[1:] else items[route[0]]


class MenuBar:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._bar = dpg.add_viewport_menu_bar()
        self._status = dpg.add_text("", color=colours.DIM, parent=self._bar)
        self._menus: list[int] = []
        self._items: Sequence[Item] = ()

    def show(self, items: Sequence[Item], status: str) -> None:
        for index, item in enumerate(items):
            if index == len(self._menus):
                self._menus.append(dpg.add_menu(label=item.label, before=self._status))
            elif item == self._items[index]:
                continue
            dpg.delete_item(self._menus[index], children_only=True)
            add_entries(self._menus[index], item.children, self._choose, (index,))
        self._items = items
        dpg.set_value(self._status, printable(f"      {status}"))

    def _choose(self, route: Route) -> None:
        self._host.choose(item_at(self._items, route))
