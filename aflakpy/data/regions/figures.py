"""The geometry of all shapes that have a centre, in a plane whose origin is that centre."""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from aflakpy.types.aliases import Floats

SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)])

_KINDS = {
    "circle": ("circle", "annulus", "sector"),
    "ellipse": ("ellipse", "ellipse_annulus", "ellipse_sector"),
    "box": ("box", "box_annulus", "box_sector"),
}
_FORMS = {kind: (form, part) for form, kinds in _KINDS.items() for part, kind in enumerate(kinds)}

Pair = tuple[float, float]


class Figure(NamedTuple):
    """A circle, an ellipse or a box, less a smaller one, and perhaps only between two angles."""

    form: str
    outer: Pair  # from the centre to the edge, along each of its axes
    inner: Pair = (0.0, 0.0)
    angle: float = 0.0
    arc: Pair | None = None  # counted from the first axis
    is_hollow: bool = False

    @classmethod
    def of(cls, kind: str, sizes: tuple[float, ...], angles: tuple[float, ...]) -> Self:
        form, part = _FORMS[kind]
        if form == "circle":
            sizes, angles = (sizes[0], sizes[0], sizes[-1], sizes[-1]), (0.0, *angles)
        elif form == "box":
            sizes = tuple(size / 2 for size in sizes)
        inner = (sizes[0], sizes[1]) if part else (0.0, 0.0)
        arc = (angles[1], angles[2]) if part == 2 else None
        return cls(form, (sizes[-2], sizes[-1]), inner, angles[0], arc, part > 0)

    def described(self) -> tuple[str, tuple[float, ...]]:
        """Return its kind, and the sizes and angles that follow the centre."""
        kind = _KINDS[self.form][2 if self.arc else self.is_hollow]
        sizes = (*self.inner, *self.outer) if self.is_hollow else self.outer
        if self.form == "circle":
            return kind, (*sizes[::2], *(self.angle + end for end in self.arc or ()))
        whole = 2 if self.form == "box" else 1
        return kind, (*(whole * size for size in sizes), self.angle, *(self.arc or ()))

    @property
    def reach(self) -> float:
        return math.hypot(*self.outer) if self.form == "box" else max(self.outer)

    def outlines(self, sides: int) -> list[Floats]:
        """Return the outer edge, and then that of any hole, as closed paths."""
        start, stop = self.arc or (0.0, 360.0)
        sweep = (stop - start) % 360 or 360.0
        if sweep < 360:
            outer, inner = (self._arc(size, start, sweep, sides) for size in self[1:3])
            paths = [np.vstack([outer, inner[::-1], outer[:1]])]
        else:
            ring = 2 * SQUARE if self.form == "box" else _circle(sides)
            paths = [ring * size for size in (self[1:3] if all(self.inner) else [self.outer])]
        return [path @ turn(self.angle).T for path in paths]

    def mapped(self, matrix: Floats, tolerance: float) -> "Figure | None":
        """Return its image under a linear map, or None if that is further than `tolerance` from
        every figure, as a sheared box is.
        """
        (a, b), (c, d) = (matrix @ turn(self.angle)).tolist()
        parity = math.copysign(1, a * d - b * c)
        # Any map is a similarity plus a mirrored similarity. The smaller of the two distorts.
        if math.hypot(a - parity * d, c + parity * b) / 2 * self.reach <= tolerance:
            scale = math.sqrt(abs(a * d - b * c))
            angle = math.degrees(math.atan2(c - parity * b, a + parity * d))
            arc = self.arc if parity > 0 or not self.arc else (-self.arc[1], -self.arc[0])
            return self._stretched((scale, scale), angle % 360)._replace(arc=arc)
        if self.arc:
            return None
        if self.form == "box":
            lengths = math.hypot(a, c), math.hypot(b, d)
            if abs(a * b + c * d) * self.reach > tolerance * min(lengths):
                return None
            return self._stretched(lengths, math.degrees(math.atan2(c, a)) % 360)
        share = max(self.inner) / max(self.outer)
        if not np.allclose(np.multiply(self.outer, share), self.inner, rtol=1e-4, atol=0):
            return None
        axes, sizes, _ = np.linalg.svd(np.array([[a, b], [c, d]]) * self.outer)
        first = 0 if self.outer[0] >= self.outer[1] else 1
        outer = float(sizes[first]), float(sizes[1 - first])
        angle = math.degrees(math.atan2(axes[1, first], axes[0, first])) % 180
        inner = outer[0] * share, outer[1] * share
        return self._replace(form="ellipse", outer=outer, inner=inner, angle=angle)

    def _stretched(self, by: Pair, angle: float) -> "Figure":
        outer, inner = ((size[0] * by[0], size[1] * by[1]) for size in self[1:3])
        return self._replace(outer=outer, inner=inner, angle=angle)

    def _arc(self, size: Pair, start: float, sweep: float, sides: int) -> Floats:
        if not all(size):
            return np.zeros((1, 2))
        ends = np.radians([start, start + sweep])
        # On the unit circle or square, of which the figure is a stretched copy.
        first, last = np.arctan2(np.sin(ends) / size[1], np.cos(ends) / size[0])
        last = first + (last - first) % math.tau
        if self.form == "box":
            corners = np.arange(-3, 13, 2) * (np.pi / 4)
            turns = np.r_[first, corners[(corners > first) & (corners < last)], last]
            radius = 1 / np.maximum(np.abs(np.cos(turns)), np.abs(np.sin(turns)))
        else:
            turns = np.linspace(first, last, max(2, math.ceil(sides * sweep / 360)) + 1)
            radius = _to_equal_area(turns[1] - turns[0])
        return np.column_stack([np.cos(turns) * radius * size[0], np.sin(turns) * radius * size[1]])


def turn(degrees: float) -> Floats:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


@cache
def _circle(sides: int) -> Floats:
    turns = np.arange(sides + 1) % sides * (math.tau / sides)
    radius = _to_equal_area(math.tau / sides)
    return np.column_stack([radius * np.cos(turns), radius * np.sin(turns)])


def _to_equal_area(step: float) -> float:
    """Return the radius at which a polygon has the area of the unit circle."""
    return math.sqrt(step / math.sin(step)) if step else 1.0
