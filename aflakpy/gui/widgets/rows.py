"""A widget for each kind of row but the fields."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.controls.rows import Action, Buttons, Heading, Item, Listing, Note, Row
from aflakpy.editor.session.session import Session
from aflakpy.gui import colours
from aflakpy.gui.theme import BUTTON_MARGIN, Theme
from aflakpy.gui.typeface import elided, printable, width_of

R = TypeVar("R", bound=Row)

_LINE = 24  # of a listing


@dataclass(frozen=True)
class Host:
    """What a widget needs from the window."""

    session: Session
    theme: Theme
    perform: Callable[[Action], None]
    textures: int  # their registry
    button_margin: float = BUTTON_MARGIN

    def choose(self, item: Item) -> None:
        self.perform(
            partial(self.session.show, Menu(item.children)) if item.children else item.action
        )


class Widget(Generic[R]):
    def __init__(self, row: R, parent: int, host: Host, width: float) -> None:
        self.row, self.host, self.width = row, host, width
        self.group: int = dpg.add_group(parent=parent)
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def update(self, row: R) -> None:
        """Take a row that looks the same. Its actions may be newer."""
        self.row = row

    def explain(self, item: int, help: str) -> None:
        if help:
            with dpg.tooltip(item, delay=0.3):
                dpg.add_text(printable(help), wrap=self.host.theme.pixels(340))

    def remove(self) -> None:
        dpg.delete_item(self.group)


class HeadingWidget(Widget[Heading]):
    def build(self) -> None:
        dpg.add_spacer(height=1, parent=self.group)
        dpg.add_text(
            printable(elided(self.row.text, self.width)), color=colours.ACCENT, parent=self.group
        )


class NoteWidget(Widget[Note]):
    def build(self) -> None:
        colour, wrap = colours.TONES[self.row.tone], self.host.theme.pixels(self.width)
        dpg.add_text(printable(self.row.text), color=colour, wrap=wrap, parent=self.group)


class ButtonsWidget(Widget[Buttons]):
    def build(self) -> None:
        line, room = 0, 0.0
        for index, item in enumerate(self.row.items):
            label = elided(item.label, self.width - self.host.button_margin)
            needed = width_of(label) + self.host.button_margin
            if needed > room:
                line, room = dpg.add_group(horizontal=True, parent=self.group), self.width
            room -= needed
            choose = partial(self._choose, index)
            button = dpg.add_button(
                label=printable(label), enabled=item.enabled, callback=call(choose), parent=line
            )
            if item.checked:
                dpg.bind_item_theme(button, self.host.theme.checked)
            elif item.tone == "warning":
                dpg.bind_item_theme(button, self.host.theme.warning)
            self.explain(button, item.help)

    def _choose(self, index: int) -> None:
        self.host.choose(self.row.items[index])


class ListingWidget(Widget[Listing]):
    def build(self) -> None:
        row, pixels = self.row, self.host.theme.pixels
        self._holder, width = self.group, self.width
        if row.lines:
            height = pixels(_LINE * row.lines + 1)
            self._holder = dpg.add_child_window(height=height, border=False, parent=self.group)
            width -= 14 * (len(row.items) > row.lines)
        labels = [
            elided(item.label, width - min(0.4 * width, width_of(item.detail) + 8))
            for item in row.items
        ]
        table = dpg.add_table(header_row=False, parent=self._holder)
        dpg.add_table_column(parent=table)
        self._lines = []
        for index, (item, label) in enumerate(zip(row.items, labels, strict=True)):
            line = dpg.add_group(horizontal=True, parent=dpg.add_table_row(parent=table))
            choose = call(partial(self._choose, index))
            self._lines.append(
                dpg.add_selectable(label=printable(label), callback=choose, parent=line)
            )
            if detail := elided(item.detail, width - width_of(label) - 18):
                indent = pixels(width - width_of(detail) - 4)
                dpg.add_selectable(
                    label=printable(detail), enabled=False, indent=indent, parent=line
                )
        self._mark(-1, row.current)

    def update(self, row: Listing) -> None:
        if row.current != self.row.current:
            self._mark(self.row.current, row.current)
        self.row = row

    def _mark(self, before: int, now: int) -> None:
        for index in {before, now}.intersection(range(len(self._lines))):
            dpg.set_value(self._lines[index], index == now)
        if self.row.lines and now >= 0:
            line, top = self.host.theme.pixels(_LINE), dpg.get_y_scroll(self._holder)
            dpg.set_y_scroll(
                self._holder, min(now * line, max(top, (now + 1 - self.row.lines) * line))
            )

    def _choose(self, index: int) -> None:
        dpg.set_value(self._lines[index], index == self.row.current)
        self.host.choose(self.row.items[index])


def viewport_size() -> tuple[int, int]:
    return dpg.get_viewport_client_width(), dpg.get_viewport_client_height()


def call(action: Action) -> Callable[[object], object]:
    """Make a callback of `action`. The window passes each callback its widget's new value."""
    return lambda _: action()
