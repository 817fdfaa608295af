"""Draws the steps of the history, and the lines of their tree."""

import io
from functools import partial

from PIL import Image

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.history.panel import LINE, SCROLL_BAR, HistoryPanel, Line, when
from aflakpy.gui import colours as c
from aflakpy.gui.drawing.pen import Pen, Textures
from aflakpy.gui.typeface import SMALL, width_of

_LANE, _MOST_LANES = 10.0, 6
_THUMBNAIL = 53.0, 38.0


def draw_history(pen: Pen, panel: HistoryPanel, textures: Textures) -> None:
    whole, lines = Rect(0, 0, *(panel.size or (1, 1))), panel.lines()
    lanes = (lane for line in lines for lane in (line.lane, *line.joining, *line.passing))
    left = _x_of(max(lanes, default=0)) + 12
    pointed, compared = panel.step_at(panel.pointer), panel.session.document.history.compared
    tip = None
    for number, line in enumerate(lines):
        step, rect = line.step, whole._replace(top=number * LINE, bottom=(number + 1) * LINE)
        if step is panel.history.current or step is pointed:
            pen.rect(rect, c.CHOSEN if step is panel.history.current else c.RAISED)
        if step is compared:
            pen.rect(rect.grown(-1), edge=c.WARNING, thickness=1.5)
        _draw_tree(pen, line, rect, is_alone=bool(panel.query))
        picture = Rect.at((left, rect.top + 4), _THUMBNAIL)
        if step.thumbnail:
            pen.image(textures.of(step.thumbnail, partial(_decoded, step.thumbnail)), picture)
        x = picture.right + 7
        room = whole.right - x - SCROLL_BAR
        said = f"{when(step)}  {step.words}" if step.name else when(step)
        pen.text((x, rect.top + 14), step.title, c.WARNING if step.name else c.TEXT, room=room)
        pen.text((x, rect.top + 32), said, c.DIM, 12, room=room)
        if step is pointed and (step.name or width_of(step.words, SMALL) > room):
            tip = (left, rect.bottom - 18), f"{step.name}\n{step.words}".strip()
    if thumb := panel.thumb:
        pen.rect(thumb, c.BORDER, rounding=3)
    if tip:
        pen.tip(*tip, whole)


def _draw_tree(pen: Pen, line: Line, rect: Rect, *, is_alone: bool) -> None:
    centre = _x_of(line.lane), rect.centre[1]
    for lane in line.passing:
        pen.line([(_x_of(lane), rect.top), (_x_of(lane), rect.bottom)], c.FAINT, 1.5)
    for lane in line.joining:
        pen.line([(_x_of(lane), rect.top), centre], c.FAINT, 1.5)
    if line.step.parent and not is_alone:
        pen.line([centre, (centre[0], rect.bottom)], c.FAINT, 1.5)
    pen.circle(centre, 3.5, c.WARNING if line.step.name else c.ACCENT)


def _x_of(lane: int) -> float:
    return 10 + _LANE * min(lane, _MOST_LANES - 1)


def _decoded(thumbnail: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(thumbnail), formats=["WEBP"]).convert("RGBA")
    except OSError:  # its file was damaged
        return Image.new("RGBA", (1, 1))
