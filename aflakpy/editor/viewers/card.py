"""The card that holds all the results that are numbers, verdicts or short texts."""

import contextlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from aflakpy.data.array import Array
from aflakpy.editor.controls.rows import Entry, Item, Note, Row
from aflakpy.editor.viewers.exporting import export_items
from aflakpy.editor.viewers.pinning import pin_item
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.engine.outcome import Failure
from aflakpy.run.export.writers import is_plain
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.comparing import difference
from aflakpy.scenes.scene import Text, View
from aflakpy.scenes.values import scene_of
from aflakpy.types.registry import to_text, type_of

SIZE = 240.0, 40.0  # at which its viewers paint, though only their text is used

_LONGEST = 300
_LETTERS_PER_LINE = 32


def belongs_on_card(value: object) -> bool:
    if isinstance(value, Array):
        return not value.ndim
    if isinstance(value, str):
        return len(value) <= _LONGEST and value.count("\n") < 5
    if not is_plain(value):
        return False
    scene = type_of(value).scene(value, View())
    return (scene is None or isinstance(scene.layers[0], Text)) and len(to_text(value)) <= _LONGEST


def card_rows(viewers: Sequence[Viewer]) -> list[Row]:
    """A failure or a warning that several share is told once."""
    rows: list[Row] = []
    told: set[str] = set()
    for viewer in viewers:
        shown, output = viewer.shown, viewer.session.document.root.outputs.get(viewer.output or "")
        help = output.help if output else ""
        if isinstance(shown, Failure):
            rows.append(Entry(viewer.name, "failed", "error", help))
            rows += [] if shown.cause in told else viewer.failure_rows(shown)
            told.add(shown.cause)
        elif shown is None or not isinstance(shown.main, Text):
            rows.append(
                Entry(viewer.name, "paused" if viewer.session.live.paused else "…", "dim", help)
            )
        else:
            copy = Item(
                "Copy", partial(viewer.session.clipboard.write, _in_full(viewer, shown.main.text))
            )
            menu = copy, pin_item(viewer), *export_items(viewer)
            text = _briefly(viewer.value, shown.main.text)
            rows.append(
                Entry(viewer.name, text, "dim" if viewer.staleness else "plain", help, menu)
            )
            if viewer.staleness and viewer.session.live.paused:
                rows.append(Note(viewer.staleness, "warning"))
            rows += _against_the_pinned(viewer)
            rows += [] if told.issuperset(viewer.warnings) else viewer.warning_rows()
            told.update(viewer.warnings)
    return rows


def card_height(rows: Sequence[Row]) -> float:
    def lines(text: str) -> int:
        return sum(1 + len(line) // _LETTERS_PER_LINE for line in text.split("\n"))

    height = 22.0
    for row in rows:
        if isinstance(row, Entry):
            height += 30 + (0 if is_one_line(row) else 8 + 15 * lines(row.text))
            height += 12 + 15 * lines(row.help) if row.help else 0
        else:
            height += 6 + 15 * lines(row.text) if isinstance(row, Note) else 34
    return height


def is_one_line(entry: Entry) -> bool:
    return len(entry.label) + len(entry.text) < _LETTERS_PER_LINE - 4 and "\n" not in entry.text


def _briefly(value: object, text: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else text


def _in_full(viewer: Viewer, text: str) -> str:
    return to_text(viewer.value) if is_plain(viewer.value) else text


def _against_the_pinned(viewer: Viewer) -> list[Row]:
    if (pin := viewer.pin) is None:
        return []
    said = f"{_briefly(pin.value, pin.text)} when {pin.label}"
    with contextlib.suppress(AflakError):
        change = difference(viewer.value, pin.value)
        if isinstance(text := scene_of(change, View()).layers[0], Text):
            said += f"; changed by {_briefly(change, text.text)}"
    return [Note(said, "warning")]
