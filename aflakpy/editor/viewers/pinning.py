"""Pins a viewer's result, so that the live one can be compared with it."""

import time
from functools import partial

from aflakpy.data.array import Array
from aflakpy.data.table import Table
from aflakpy.editor.controls.rows import Buttons, Item, Row
from aflakpy.editor.viewers.painter import Pin
from aflakpy.editor.viewers.picture import is_map
from aflakpy.editor.viewers.state import Mode, ViewerState
from aflakpy.engine.outcome import Failure
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Curve, Text
from aflakpy.types.registry import type_of

_MODES: dict[Mode, str] = {
    "side by side": "The pinned result beside the live one, with the same limits.",
    "blink": "Each in turn.",
    "swipe": "The live one to the left of a line that you drag, the pinned one to its right.",
    "difference": "The live one less the pinned one.",
}


def pin_item(viewer: ViewerState) -> Item:
    if viewer.pin:
        return Item("Unpin", partial(setattr, viewer, "pin", None))
    return Item(
        "Pin", partial(pin, viewer), help="Keep this result, to compare the next ones with."
    )


def pin(viewer: ViewerState) -> None:
    value, picture, live = viewer.value, viewer.picture, viewer.session.live
    if viewer.staleness or isinstance(value, Failure) or picture is None:
        raise AflakError(f'"{viewer.name}" has no result to pin yet.')
    text = picture.main.text if isinstance(picture.main, Text) else ""
    name = "" if viewer.output else f"{viewer.name}, "
    viewer.pin = pinned = Pin(value, f"{name}pinned at {time.strftime('%H:%M:%S')}", text)

    def read() -> object:
        with live.engine.new_context().active():
            return type_of(value).settled(value)

    if isinstance(value, Array) and value.ndim < 3 and not value.nbytes:  # its file may change
        viewer.session.in_background(read, partial(setattr, pinned, "value"))


def comparison_rows(viewer: ViewerState) -> list[Row]:
    if viewer.pin is None:
        return []
    picture = viewer.picture
    is_drawn = not picture or is_map(picture) or isinstance(picture.main, Curve)
    has_difference = isinstance(viewer.pin.value, Array | Table)
    modes = (
        Item(
            mode.capitalize(),
            partial(setattr, viewer, "mode", mode),
            checked=mode == viewer.mode,
            help=help,
        )
        for mode, help in _MODES.items()
        if (mode != "swipe" or is_drawn) and (mode != "difference" or has_difference)
    )
    menu = (*modes, Item("Pin the live one in its place", partial(pin, viewer)))
    return [Buttons((Item(f"Compare: {viewer.mode} ▾", children=menu),))]
