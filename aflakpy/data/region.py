"""A part of an image: shapes in pixel coordinates, where (0, 0) is the first pixel's centre."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from aflakpy.data.coverage import polygon_coverage
from aflakpy.runtime.errors import AflakError, suggest
from aflakpy.types.aliases import Floats
from aflakpy.types.registry import value_type

# Angles are in degrees from x towards y.
ARGUMENTS = {
    "point": "x, y",
    "circle": "x, y, radius",
    "annulus": "x, y, inner, outer",
    "ellipse": "x, y, semi-major, semi-minor, angle",
    "box": "x, y, width, height, angle",
    "line": "x1, y1, x2, y2",
    "polygon": "x1, y1, x2, y2, x3, y3, ...",
    "pixels": "x1, y1, ...",
}
_SHAPE = re.compile(r"\s*([a-zA-Z]+)\s*\(([^()]*)\)\s*")
_FARTHEST = 1e6

# With this many sides, a polygon covers each pixel as the true curve does to 1e-6 of the radius.
_SIDES = 2048


@value_type("Shape")
@dataclass(frozen=True)
class Shape:
    kind: str
    numbers: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.kind not in ARGUMENTS:
            raise AflakError(f'"{self.kind}" is not a shape. {suggest(self.kind, ARGUMENTS)}')
        count, names = len(self.numbers), ARGUMENTS[self.kind]
        if self.kind in ("polygon", "pixels"):
            fits = count % 2 == 0 and (self.kind == "pixels" or count >= 6)
        else:
            fits = count == names.count(",") + 1
        if not fits or not all(abs(number) <= _FARTHEST for number in self.numbers):
            raise AflakError(f"Write {self.kind}({names}), in pixels.")
        if self.kind in ("circle", "annulus", "ellipse", "box") and min(self.numbers[2:4]) < 0:
            raise AflakError(f"The size of {self} is negative.")
        if self.kind == "annulus" and self.numbers[2] > self.numbers[3]:
            raise AflakError(f"The inner radius of {self} is larger than the outer.")

    def __str__(self) -> str:
        texts = (repr(float(number)).removesuffix(".0") for number in self.numbers)
        return f"{self.kind}({', '.join(texts)})"

    @property
    def vertices(self) -> Floats:
        """The numbers as (x, y) pairs, for the kinds that are lists of positions."""
        return np.array(self.numbers, dtype=np.float64).reshape(-1, 2)

    def outlines(self, sides: int = 96) -> list[Floats]:
        """Return the shape's edges as paths, closed unless it is a line."""
        match self.kind, self.numbers:
            case "circle", (x, y, radius):
                return [_oval(x, y, radius, radius, 0, sides)]
            case "annulus", (x, y, inner, outer):
                return [_oval(x, y, radius, radius, 0, sides) for radius in (outer, inner)]
            case "ellipse", (x, y, major, minor, angle):
                return [_oval(x, y, major, minor, angle, sides)]
            case "box", (x, y, width, height, angle):
                return [_placed(_SQUARE * (width, height), x, y, angle)]
            case "line", _:
                return [self.vertices]
            case "polygon", _:
                return [np.vstack([self.vertices, self.vertices[:1]])]
        return [_SQUARE + centre for centre in np.floor(self.vertices + 0.5)]

    def weights(self, shape: tuple[int, int]) -> Floats:
        """Return the fraction of each pixel that the shape covers."""
        if self.kind in ("point", "pixels", "line"):
            weights = np.zeros(shape)
            x, y = np.floor(self._centres() + 0.5).astype(int).T
            inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
            weights[y[inside], x[inside]] = 1
            return weights
        outer, *holes = (polygon_coverage(path, shape) for path in self.outlines(_SIDES))
        return np.clip(outer - holes[0], 0, 1) if holes else outer

    def _centres(self) -> Floats:
        if self.kind != "line":
            return self.vertices
        start, end = self.vertices
        return np.linspace(start, end, math.ceil(np.abs(end - start).max()) + 1)


@value_type("Region")
@dataclass(frozen=True)
class Region:
    """`circle(20, 31.5, 4)`, several shapes joined by `;`, or `all` for the whole field."""

    shapes: tuple[Shape, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.strip().lower() in ("all", ""):
            return cls()
        shapes = []
        for part in filter(str.strip, text.split(";")):
            match = _SHAPE.fullmatch(part)
            try:
                if match is None:
                    raise ValueError
                numbers = tuple(map(float, match[2].replace(",", " ").split()))
            except ValueError:
                raise AflakError(
                    f'"{part.strip()[:80]}" is not a region. Write "all", or a shape in pixels '
                    "such as circle(20, 31, 4)."
                ) from None
            shapes.append(Shape(match[1].lower(), numbers))
        return cls(tuple(shapes))

    def __str__(self) -> str:
        return "; ".join(map(str, self.shapes)) or "all"

    def weights(self, shape: tuple[int, int]) -> Floats:
        """Return how much of each pixel is inside; where shapes overlap, the largest share."""
        if not self.shapes:
            return np.ones(shape)
        weights = self.shapes[0].weights(shape)
        for other in self.shapes[1:]:
            np.maximum(weights, other.weights(shape), out=weights)
        return weights

    def footprint(self, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Floats]:
        """Return the rows and columns that the region reaches, and its weights there."""
        height, width = shape
        weights = self.weights((height, width))
        rows, columns = np.flatnonzero(weights.any(axis=1)), np.flatnonzero(weights.any(axis=0))
        if not len(rows):
            size = f"{width} x {height} pixels"
            raise AflakError(f"The region {str(self)[:80]} covers none of the field of {size}.")
        box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        return box, weights[box]


_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)])


def _oval(x: float, y: float, major: float, minor: float, angle: float, sides: int) -> Floats:
    turn = np.arange(sides + 1) % sides * (2 * np.pi / sides)
    to_equal_area = math.sqrt(2 * np.pi / sides / math.sin(2 * np.pi / sides))
    ring = np.column_stack([major * np.cos(turn), minor * np.sin(turn)]) * to_equal_area
    return _placed(ring, x, y, angle)


def _placed(path: Floats, x: float, y: float, angle: float) -> Floats:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.asarray(path @ np.array([[cos, sin], [-sin, cos]]) + (x, y))
