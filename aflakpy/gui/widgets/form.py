"""Keeps a column of widgets in step with a list of rows, rebuilding only those that differ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dearpygui.dearpygui as dpg

from aflakpy.editor.controls.rows import Buttons, Entry, Field, Heading, Listing, Note, Row, Tiles
from aflakpy.gui.widgets.field import FieldWidget
from aflakpy.gui.widgets.results import EntryWidget, TilesWidget
from aflakpy.gui.widgets.rows import (
    ButtonsWidget,
    HeadingWidget,
    Host,
    ListingWidget,
    NoteWidget,
    Widget,
)

_WIDGETS: dict[type, type[Widget[Any]]] = {
    Heading: HeadingWidget,
    Note: NoteWidget,
    Buttons: ButtonsWidget,
    Listing: ListingWidget,
    Field: FieldWidget,
    Entry: EntryWidget,
    Tiles: TilesWidget,
}


class Form:
    def __init__(self, parent: int, host: Host) -> None:
        self.group: int = dpg.add_group(parent=parent)
        self.widgets: list[Widget[Any]] = []
        self._host = host
        self._built_for = 0.0, 0.0

    @property
    def fields(self) -> list[FieldWidget]:
        return [widget for widget in self.widgets if isinstance(widget, FieldWidget)]

    def show(self, rows: Sequence[Row], width: float) -> None:
        before, self.widgets = self.widgets, []
        fits = self._built_for == (width, self._host.theme.scale)
        self._built_for = width, self._host.theme.scale
        spare = {_likeness(widget.row): widget for widget in before if fits}
        for row in rows:
            if widget := spare.pop(_likeness(row), None):
                widget.update(row)
            self.widgets.append(widget or _WIDGETS[type(row)](row, self.group, self._host, width))
        if self.widgets != before:
            for gone in (widget for widget in before if widget not in self.widgets):
                gone.remove()
            dpg.reorder_items(self.group, 1, [widget.group for widget in self.widgets])


def _likeness(row: Row) -> Row:
    return replace(row, current=-1) if isinstance(row, Listing) else row
