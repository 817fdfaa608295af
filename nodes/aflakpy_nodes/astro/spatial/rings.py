"""Means in elliptical rings about a centre."""

import math
from dataclasses import dataclass, replace

import numpy as np

from aflakpy import Array, Floats, Indices, blocks
from aflakpy_nodes.astro.spatial.pooling import Means, partitioned, pooled


@dataclass(frozen=True)
class Rings:
    """Lengths are in pixels along the first axis of the ellipses."""

    x: float
    y: float
    cos: float
    sin: float
    elongation: float  # that axis over the other
    step: float
    outermost: float

    def means(self, data: Array) -> Means | None:
        """Return None if no pixel is in a ring."""
        reach = self.outermost / min(1, self.elongation)
        box = [
            slice(math.ceil(max(0, at - reach)), max(0, math.floor(min(length, at + reach + 1))))
            for at, length in zip((self.y, self.x), data.shape[-2:], strict=True)
        ]
        part = data[(*(slice(None) for _ in data.shape[:-2]), *box)]
        rings = replace(self, x=self.x - box[1].start, y=self.y - box[0].start)
        height, width = part.shape[-2:]
        if not (count := rings._count(height, width)):
            return None
        if data.ndim == 2:
            return partitioned(part, count, lambda rows: rings._numbers(rows, width, count))
        numbers = rings._numbers(range(height), width, count)
        y, x = np.nonzero(numbers < count)
        return pooled(part, count, numbers[y, x], y, x)

    def _radii(self, y: Indices, x: Indices) -> Floats:
        dy, dx = y[:, None] - self.y, x - self.x
        if self.elongation != 1:
            across = (dy * self.cos - dx * self.sin) * self.elongation
            dx, dy = dx * self.cos + dy * self.sin, across
        return np.asarray(np.sqrt(dx**2 + dy**2))

    def _numbers(self, rows: range, width: int, outside: int) -> Indices:
        radii = self._radii(np.arange(rows.start, rows.stop), np.arange(width))
        numbers = (radii / self.step).astype(np.intp)
        if self.outermost < math.inf:
            numbers[radii >= self.outermost] = outside
        return numbers

    def _count(self, height: int, width: int) -> int:
        """Return how many rings there are, out to the last that holds a pixel."""

        def furthest(y: Indices, x: Indices) -> float:
            radii = self._radii(y, x)
            return float(radii.max(where=radii < self.outermost, initial=-self.step))

        if not height or not width:
            return 0
        if self.outermost == math.inf:
            radius = furthest(np.array([0, height - 1]), np.array([0, width - 1]))
        else:
            strips = (np.arange(height)[block.index[0]] for block in blocks.slabs((height, width)))
            radius = max(furthest(rows, np.arange(width)) for rows in strips)
        return int(radius / self.step) + 1
