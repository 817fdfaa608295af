"""Draws tables, texts and labels with matplotlib, in type that fits. Widths are in points."""

import re
from typing import Any

import matplotlib as mpl

from aflakpy.scenes.cells import heading_rows, row_text
from aflakpy.scenes.scene import Cells, Labels, Marks, Text, Window

SMALLEST_TYPE = 4.5

_TABLE_ROWS, _LONGEST_CELL = 40, 40
_MONOSPACE = 0.61  # of the font's size
_SMALL, _SMALLER = 0.833, 0.694


def draw_text(axes: Any, layer: Cells | Text, width: float) -> Any:
    size = _SMALL * mpl.rcParams["font.size"]
    text = layer.text if isinstance(layer, Text) else _table(layer, int(width / size / _MONOSPACE))
    text = re.sub(r"(?<!\S) ", "\N{NO-BREAK SPACE}", text)  # SVG runs plain spaces together
    return axes.text(0, 1, text, family="monospace", size=size, va="top", transform=axes.transAxes)


def _table(cells: Cells, letters: int) -> str:
    """Columns that do not fit go on below, after the first again. Empty ones are left out."""
    count = len(cells.columns[0]) if cells.columns else 0
    headings = heading_rows(cells)
    rows = [*headings, *(row_text(cells, n) for n in range(min(count, _TABLE_ROWS)))]
    columns = list(zip(*rows, strict=True))
    longest = max(12, min(_LONGEST_CELL, letters // 2 - 1))
    blocks: list[list[list[str]]] = []
    for texts in [each for each in columns if any(each[len(headings) :])] or columns:
        cut = [text if len(text) <= longest else f"{text[: longest - 1]}…" for text in texts]
        column = [text.ljust(max(map(len, cut)) + 2) for text in cut]
        if not blocks or sum(len(each[0]) for each in (*blocks[-1], column)) - 2 > letters:
            blocks.append(blocks[0][:1] if blocks else [])
        blocks[-1].append(column)
    lines = ["\n".join("".join(row).rstrip() for row in zip(*b, strict=True)) for b in blocks]
    return "\n\n".join(lines + [f"… {count - _TABLE_ROWS} more rows"] * (count > _TABLE_ROWS))


def draw_marks(axes: Any, marks: Marks, window: Window, width: float) -> list[Any]:
    """Where they are crowded, the first are drawn."""
    size, place = _SMALLER * mpl.rcParams["font.size"], axes.get_xaxis_transform()
    room, taken, drawn = 1.1 * size * window.width / width, [window.left], []
    for x, label in zip(marks.x, marks.labels, strict=True):
        if window.left < x < window.right and all(abs(x - other) > room for other in taken):
            taken.append(x)
            drawn += [
                axes.axvline(x, color="0.6", linewidth=0.5, linestyle=":"),
                axes.text(
                    x, 0.98, label, transform=place, rotation=90, ha="right", va="top", size=size
                ),
            ]
    return drawn


def draw_labels(axes: Any, labels: Labels, window: Window, width: float, ink: str) -> list[Any]:
    size, letters = (
        _SMALLER * mpl.rcParams["font.size"],
        max(16, int(60 * labels.width / window.width)),
    )
    if labels.height:
        size = min(size, labels.height * width / window.width)
    style = {"color": ink, "size": size, "ha": "center", "va": "center", "clip_on": True}
    places = zip(labels.x, labels.y, labels.texts, strict=True)
    return [axes.text(x, y, text[-letters:], **style) for x, y, text in places]
