"""Draws a viewer's handles. The one that a press would take is drawn stronger."""

from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.viewers.handles.outline import Outline
from aflakpy.editor.viewers.handles.placed import KNOB, Line, Span
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.gui import colours as c
from aflakpy.gui.drawing.pen import Pen
from aflakpy.gui.typeface import SMALL, width_of

_MOST_RUNS, _MOST_NAMES = 4000, 40


def draw_handles(pen: Pen, viewer: Viewer, area: Rect) -> None:
    grabbed = viewer.pointer and not viewer.tool and viewer.grabbed(viewer.pointer)
    handles = *viewer.session.document.root.layout.handles, *viewer.handles
    order = list(dict.fromkeys(handle.value for handle in handles))
    labels: list[tuple[float, str, c.Colour]] = []
    for handle in viewer.placed():
        colour = c.of_handle(handle.name, order.index(handle.id))
        is_lit = bool(grabbed and grabbed[0] == handle.id)
        match handle:
            case Span():
                _span(pen, handle, area, colour if handle.is_inside else c.ERROR, is_lit)
                labels.append(
                    (
                        sum(handle.ends) / 2,
                        handle.name if handle.is_inside else f"{handle.name} (outside)",
                        colour,
                    )
                )
            case Line(is_vertical=True, at=x):
                _stroke(pen, [[x, area.top], [x, area.bottom]], colour, is_lit)
                pen.circle((x, area.top + KNOB - 10), 4.5, colour, c.BLACK)
                labels.append((x + width_of(handle.name, SMALL) / 2 + 7, handle.name, colour))
            case Line(at=y):
                _stroke(pen, [[area.left, y], [area.right, y]], colour, is_lit)
                pen.text((area.left + 5, y - 9), handle.name, colour)
            case Outline():
                _outline(pen, handle, area, colour, is_lit)
    _labels(pen, labels, area)


def _span(pen: Pen, span: Span, area: Rect, colour: c.Colour, is_lit: bool) -> None:
    left, right = sorted(map(round, span.ends))
    pen.rect(area._replace(left=left, right=right + 1), c.faded(colour, 70 if is_lit else 38))
    for x in (left, right):
        pen.rect(area._replace(left=x, right=x + 1), c.faded(colour, 255 if is_lit else 170))


def _outline(pen: Pen, outline: Outline, area: Rect, colour: c.Colour, is_lit: bool) -> None:
    numbers = outline.in_sight()
    for index in numbers[:: 1 + len(numbers) // _MOST_RUNS]:
        shape, pieces = outline.region.shapes[index], outline.pieces[index]
        for kind, paths in pieces:
            if kind == "pixels":
                seen = [run for run in paths if Rect.between(run[0], run[2]).touches(area)]
                for run in seen[:: 1 + len(seen) // _MOST_RUNS]:
                    pen.polygon(run, c.faded(colour, 200 if is_lit else 160))
                continue
            for path in paths:
                _stroke(pen, path.tolist(), colour, is_lit)
            if kind == "point":
                pen.circle(paths[0][:-1].mean(axis=0), 7, edge=colour)
            if shape.sign == "-":  # struck through, as in DS9
                slant = paths[0] @ (1, -1)
                _stroke(pen, paths[0][[slant.argmin(), slant.argmax()]].tolist(), c.ERROR, False)
        for grip, at in outline.grips(index) if is_lit or shape.kind != "polygon" else ():
            pen.circle(at, 2.5 if grip.adds_vertex else 4, colour, c.BLACK)
        if shape.label and len(numbers) <= _MOST_NAMES:
            (left, top), (right, _) = (corner[index] for corner in outline.bounds)
            _name(pen, (left + right) / 2, max(top - 11, area.top + 8), shape.label, colour)


def _name(pen: Pen, x: float, y: float, name: str, colour: c.Colour) -> None:
    half = width_of(name, SMALL) / 2 + 3
    pen.rect(Rect(x - half, y - 8, x + half, y + 8), c.faded(c.GROUND, 190), rounding=3)
    pen.text((x, y), name, colour, align=0.5)


def _stroke(pen: Pen, points: list[list[float]], colour: c.Colour, is_lit: bool) -> None:
    """A dark edge keeps it visible on any colour map."""
    pen.line(points, c.faded(c.BLACK, 150), 4 if is_lit else 3)
    pen.line(points, colour, 2 if is_lit else 1.4)


def _labels(pen: Pen, labels: list[tuple[float, str, c.Colour]], area: Rect) -> None:
    """Put the names along the top, on a lower row where they would overlap."""
    ends: list[float] = []
    for x, name, colour in sorted(labels):
        if area.left - 30 < x < area.right + 60:
            half = width_of(name, SMALL) / 2 + 3
            x = min(max(x, area.left + half), area.right - half)
            row = next((row for row, end in enumerate(ends) if end < x - half), len(ends))
            ends[row : row + 1] = [x + half]
            _name(pen, x, area.top + 10 + 16 * row, name, colour)
