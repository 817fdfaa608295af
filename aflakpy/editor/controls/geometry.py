"""Rectangles and paths, with y downwards as on a screen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy.graph.layout import Point

Path = NDArray[np.floating[Any]]  # (n, 2)


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, position: Point, size: Point) -> "Rect":
        return cls(*position, position[0] + size[0], position[1] + size[1])

    @classmethod
    def between(cls, one: Point, other: Point) -> "Rect":
        (left, right), (top, bottom) = (sorted(pair) for pair in zip(one, other, strict=True))
        return cls(left, top, right, bottom)

    @classmethod
    def around(cls, rects: Iterable["Rect"]) -> "Rect":
        lefts, tops, rights, bottoms = zip(*rects, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, by: float) -> "Rect":
        return Rect(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def moved(self, across: float, down: float) -> "Rect":
        return Rect(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def contains(self, point: Point) -> bool:
        return self.left <= point[0] <= self.right and self.top <= point[1] <= self.bottom

    def encloses(self, other: "Rect") -> bool:
        return self.contains(other[:2]) and self.contains(other[2:])

    def touches(self, other: "Rect") -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom

    def area_shared_with(self, other: "Rect") -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(0, across) * max(0, down)


def distance_to(path: Path, point: Point) -> float:
    starts, steps = path[:-1], np.diff(path, axis=0)
    lengths = np.maximum((steps**2).sum(axis=1), 1e-12)
    along = np.clip(((point - starts) * steps).sum(axis=1) / lengths, 0, 1)
    return float(np.hypot(*(starts + along[:, None] * steps - point).T).min())


def inside(outline: Path, points: Path) -> NDArray[np.bool_]:
    from matplotlib.path import Path as Outline

    return np.asarray(Outline(outline).contains_points(points))


def simplified(path: Path, tolerance: float) -> Path:
    """Drop the vertices that lie within `tolerance` of the rest (Ramer, Douglas and Peucker)."""
    kept, pending = {0, len(path) - 1}, [(0, len(path) - 1)]
    while pending:
        first, last = pending.pop()
        chord = path[[first, last]]
        gaps = [distance_to(chord, (x, y)) for x, y in path[first + 1 : last]]
        if gaps and max(gaps) > tolerance:
            farthest = first + 1 + int(np.argmax(gaps))
            kept.add(farthest)
            pending += [(first, farthest), (farthest, last)]
    return path[sorted(kept)]
