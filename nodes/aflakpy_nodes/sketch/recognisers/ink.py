"""The features of one stroke that all the systems share."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from aflakpy import Floats
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.strokes import Path, Strokes

_MOST_POINTS = 1500


def travelled(path: Path) -> Floats:
    return np.concatenate([[0], np.cumsum(np.abs(np.diff(path)))])


def resampled(path: Path, count: int, values: Floats | None = None) -> Path:
    """Return the path, or `values` along it, at even steps of its length."""
    along = travelled(path)
    return np.asarray(
        np.interp(np.linspace(0, along[-1], count), along, path if values is None else values)
    )


def smoothed(path: Path, sigma: float) -> Path:
    """Smooth a stroke. The ends are mirrored through themselves, so they stay where they are."""
    reach = min(len(path) - 1, int(3 * sigma + 1))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = np.concatenate(
        [2 * path[0] - path[reach:0:-1], path, 2 * path[-1] - path[-2 : -reach - 2 : -1]]
    )
    return np.convolve(padded, kernel / kernel.sum(), "valid")


def bends(path: Path, span: int) -> Floats:
    """Return the signed turn at each point, between the chords to `span` points on each side."""
    index = np.arange(len(path))
    before = path - path[np.maximum(index - span, 0)]
    after = path[np.minimum(index + span, len(path) - 1)] - path
    return np.asarray(np.angle(after * before.conj() + 0.0))


@dataclass(frozen=True)
class Ink:
    """A stroke of size 1 about the origin, evenly sampled, smoothed, and without hooks."""

    points: Path
    times: Floats | None
    centre: complex
    size: float  # 0 for a dot

    @classmethod
    def of(cls, path: Path, times: Floats | None = None) -> Self:
        centre = complex(resampled(path, 64).mean())
        size = 2 * float(np.abs(path - centre).max()) if (path != path[0]).any() else 0.0
        if not size:
            return cls(np.zeros(8, complex), None, centre, 0.0)
        points = (path - centre) / size
        is_timed = times is not None and times[-1] > times[0] and bool((np.diff(times) >= 0).all())
        times = times if is_timed else None
        for sigma in (1.0, 0.0):  # the first pass takes out jitter, which would count as length
            count = int(np.clip(round(travelled(points)[-1] / limits.SPACING) + 1, 8, _MOST_POINTS))
            times = None if times is None else resampled(points, count, times).real
            points = (
                smoothed(resampled(points, count), sigma) if sigma else resampled(points, count)
            )
        kept = slice(_hook(points), len(points) - _hook(points[::-1]))
        return cls(points[kept], None if times is None else times[kept], centre, size)

    def placed(self, points: Path) -> Path:
        return self.centre + self.size * points

    @cached_property
    def length(self) -> float:
        return float(travelled(self.points)[-1])

    @cached_property
    def direction(self) -> Floats:
        return np.unwrap(np.angle(np.gradient(smoothed(self.points, 1.5))))

    @cached_property
    def turn(self) -> Floats:
        """The change of direction at each point, which at even spacing is the curvature."""
        return bends(self.points, 1)

    @cached_property
    def speed(self) -> Floats:
        """Relative to the mean, and so 1 throughout if the times are unknown."""
        if self.times is None or self.times[-1] == self.times[0]:
            return np.ones(len(self.points))
        pauses = np.convolve(np.pad(np.gradient(self.times), 1, "edge"), np.ones(3) / 3, "valid")
        return np.asarray(pauses.mean() / np.maximum(pauses, 0.1 * pauses.mean()))

    @cached_property
    def revolutions(self) -> float:
        return float(abs(self.direction[-1] - self.direction[0]) / (2 * np.pi))

    @cached_property
    def is_closed(self) -> bool:
        """The ends may pass each other, so each is compared with the other end's last quarter."""
        ends, quarter = self.points[[0, -1]], len(self.points) // 4
        crossing = min(
            np.abs(self.points[-quarter:] - ends[0]).min(),
            np.abs(self.points[:quarter] - ends[1]).min(),
        )
        return bool(
            self.size
            and min(abs(ends[1] - ends[0]), 2 * crossing) < limits.CLOSED_GAP * self.length
        )

    @property
    def ndde(self) -> float:
        """The share of the stroke that lies between its highest and its lowest direction."""
        return float(
            abs(self.direction.argmax() - self.direction.argmin()) / (len(self.points) - 1)
        )

    @property
    def dcr(self) -> float:
        """The largest change of direction over the mean change."""
        changes = np.abs(np.diff(self.direction))
        return float(changes.max() / changes.mean()) if changes.any() else 0.0


def inks_of(strokes: Strokes) -> Iterator[Ink]:
    return itertools.starmap(Ink.of, strokes.each())


def _hook(points: Path) -> int:
    """Return how many points come before a sharp turn near the start."""
    reach = min(round(limits.HOOK_LENGTH / limits.SPACING), len(points) // 5)
    turns = np.abs(bends(points[: reach + 8], 3))[: reach + 2]
    return int(turns.argmax()) if turns.max() > limits.HOOK_TURN and turns.argmax() <= reach else 0
