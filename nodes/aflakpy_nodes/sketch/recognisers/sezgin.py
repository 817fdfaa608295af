"""Sezgin's corners, from speed and curvature together, and his lines and Bezier curves."""

import itertools

import numpy as np

from aflakpy import Floats
from aflakpy_nodes.sketch import fits
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.fits import Fit
from aflakpy_nodes.sketch.recognisers.ink import Ink, bends, travelled
from aflakpy_nodes.sketch.recognisers.kim import spaced
from aflakpy_nodes.sketch.strokes import Path


def corners(ink: Ink) -> list[int]:
    """The hybrid fit: start with what both cues agree on, and add the surest of either."""
    curvature = np.abs(bends(ink.points, 3))
    sharp = _peaks(curvature, max(curvature.mean(), limits.COLLINEAR))
    slow = _peaks(-ink.speed, -limits.SLOW)
    agreed = [n for n in sharp if not slow or any(abs(n - m) <= 2 for m in slow)]
    found = [n for n in agreed if curvature[n] > limits.CORNER_TURN]
    queues = [[n for n in queue if all(abs(n - m) > 3 for m in found)] for queue in (sharp, slow)]

    def error(*more: int) -> float:
        return fits.polyline(ink.points, sorted({*found, *more})).error

    while any(queues) and error() > limits.HYBRID_ERROR:
        best = min(filter(None, queues), key=lambda queue: error(queue[0])).pop(0)
        found += [best] * (error(best) < 0.9 * error())
    return spaced(found, curvature)


def _peaks(values: Floats, floor: float) -> list[int]:
    """Average-based filtering: one peak for each run above the floor, the highest first."""
    edges = np.flatnonzero(np.diff(np.r_[False, values > floor, False])).reshape(-1, 2)
    return spaced(
        [int(start + values[start:stop].argmax()) for start, stop in edges],
        values,
        by_strength=True,
    )


def pieces(ink: Ink) -> list[Fit]:
    cuts = [0, *corners(ink), len(ink.points) - 1]
    return [fit for a, b in itertools.pairwise(cuts) for fit in _piece(ink.points[a : b + 1])]


def _piece(path: Path) -> list[Fit]:
    if travelled(path)[-1] <= limits.CURVED * abs(path[-1] - path[0]):
        return [fits.segment(path)]
    return _curves(path)


def _curves(path: Path) -> list[Fit]:
    """Fit a path with cubic Bezier curves.

    A cubic's inner control points lie along the tangents. One that fits badly is halved.
    """
    if len(path) < 4:
        return [fits.segment(path)]
    tangents = (
        np.exp(1j * np.angle([path[2] - path[0], path[-3] - path[-1]])) * travelled(path)[-1] / 3
    )
    controls = np.array([path[0], path[0] + tangents[0], path[-1] + tangents[1], path[-1]])
    error = fits.rms(path - fits.bernstein(3, np.linspace(0, 1, len(path))) @ controls)
    if error <= limits.CURVE_ERROR or len(path) < 8:
        return [Fit("curve", controls, error)]
    return _curves(path[: len(path) // 2 + 1]) + _curves(path[len(path) // 2 :])
