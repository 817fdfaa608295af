"""How dragging changes a shape. Everything here is in a flat plane, whose unit is about a pixel."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from aflakpy.data.region import Shape
from aflakpy.editor.controls.geometry import Path
from aflakpy.graph.layout import Point

_MOST_GRIPPED_VERTICES = 60


class Grip(NamedTuple):
    at: Point
    dragged_to: Callable[[Point], Shape]
    adds_vertex: bool = False


def drawn(kind: str, start: Point, end: Point) -> Shape:
    """Return the shape made by a drag: from the centre if it is round, else from a corner."""
    (x, y), across, up = start, abs(end[0] - start[0]), abs(end[1] - start[1])
    radius = math.hypot(across, up)
    numbers: dict[str, tuple[float, ...]] = {
        "point": (round(end[0]), round(end[1])),
        "circle": (x, y, radius),
        "annulus": (x, y, radius / 2, radius),
        "ellipse": (x, y, across, up, 0),
        "box": ((x + end[0]) / 2, (y + end[1]) / 2, across, up, 0),
        "line": (*start, *end),
    }
    return tidy(kind, numbers[kind])


def tidy(kind: str, numbers: Iterable[float]) -> Shape:
    return Shape(kind, tuple(round(float(number), 2) + 0.0 for number in numbers))


def moved(shape: Shape, by: Point) -> Shape:
    if shape.kind in ("point", "pixels"):
        return tidy(shape.kind, (shape.vertices + np.round(by)).ravel())
    if shape.kind in ("line", "polygon"):
        return tidy(shape.kind, (shape.vertices + by).ravel())
    x, y, *rest = shape.numbers
    return Shape(shape.kind, (*tidy("point", (x + by[0], y + by[1])).numbers, *rest))


def grips(shape: Shape) -> list[Grip]:
    match shape.kind, shape.numbers:
        case "circle", (x, y, radius):
            return [_radial(shape, radius, 0, lambda r, _: (x, y, r))]
        case "annulus", (x, y, inner, outer):
            return [
                _radial(shape, inner, 0, lambda r, _: (x, y, min(r, outer), outer)),
                _radial(shape, outer, 0, lambda r, _: (x, y, inner, max(r, inner))),
            ]
        case "ellipse" | "box", (x, y, long, short, angle):
            whole = 2 if shape.kind == "box" else 1
            return [
                _radial(shape, long / whole, angle, lambda r, a: (x, y, r * whole, short, a)),
                _radial(
                    shape, short / whole, angle + 90, lambda r, _: (x, y, long, r * whole, angle)
                ),
            ]
        case "sector", (x, y, inner, outer, start, stop):
            return [
                _radial(shape, inner, start, lambda r, a: (x, y, min(r, outer), outer, a, stop)),
                _radial(shape, outer, stop, lambda r, a: (x, y, inner, max(r, inner), start, a)),
            ]
        case "ellipse_annulus" | "box_annulus" | "ellipse_sector" | "box_sector", _:
            return _scaling(shape)
        case "line" | "polygon", _ if len(shape.vertices) <= _MOST_GRIPPED_VERTICES:
            count = len(shape.vertices)
            middles = range(count) if shape.kind == "polygon" else ()
            return [
                *(_vertex(shape, n) for n in range(count)),
                *(_middle(shape, n) for n in middles),
            ]
    return []


def pixels_of(points: Iterable[Point] | Path) -> Shape:
    return Shape("pixels", tuple(float(number) for point in points for number in point))


def _radial(
    shape: Shape, reach: float, degrees: float, numbers: Callable[[float, float], Iterable[float]]
) -> Grip:
    """A grip whose distance and direction from the centre give the shape's numbers."""
    x, y = shape.numbers[:2]

    def dragged_to(point: Point) -> Shape:
        across, up = point[0] - x, point[1] - y
        angle = round(math.degrees(math.atan2(up, across)))
        return tidy(shape.kind, numbers(math.hypot(across, up), angle))

    angle = math.radians(degrees)
    return Grip((x + reach * math.cos(angle), y + reach * math.sin(angle)), dragged_to)


def _scaling(shape: Shape) -> list[Grip]:
    """One grip on the first axis, which turns a shape and scales all its sizes."""
    (angle, *arc), reach = shape.angles, shape.figure.outer[0]

    def numbers(radius: float, turned: float) -> Iterable[float]:
        scale = max(radius, 0.1) / reach
        return *shape.positions, *(size * scale for size in shape.sizes), turned, *arc

    return [_radial(shape, reach, angle, numbers)] if reach else []


def _vertex(shape: Shape, index: int) -> Grip:
    before, after = shape.numbers[: 2 * index], shape.numbers[2 * index + 2 :]
    x, y = shape.vertices[index]
    return Grip((x, y), lambda point: tidy(shape.kind, (*before, *point, *after)))


def _middle(shape: Shape, index: int) -> Grip:
    before, after = shape.numbers[: 2 * index + 2], shape.numbers[2 * index + 2 :]
    x, y = (shape.vertices[index] + shape.vertices[(index + 1) % len(shape.vertices)]) / 2
    return Grip((x, y), lambda point: tidy(shape.kind, (*before, *point, *after)), True)
