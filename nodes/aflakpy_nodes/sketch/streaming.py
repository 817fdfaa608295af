"""Abam's streaming simplification, and the distances between paths. Importing this compiles them.

Of the points that a kept segment stands for, only a summary remains: in each of a few directions,
the farthest point and the longest step backwards. Two summaries merge without the points.
"""

import math
from typing import Any

import numpy as np

from aflakpy import compiled

_DIRECTIONS = 32
_UNITS = np.exp(2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)


class Simplifier:
    """Keeps at most `most` points of a path that arrives in parts of any size."""

    def __init__(self, most: int, *, frechet: bool) -> None:
        slots, self._frechet = most + 1, frechet
        self._points, self._numbers = np.zeros(slots, complex), np.zeros(slots, np.int64)
        self._links = np.full((slots, 2), -1)  # to the kept point before, and the one after
        self._extremes = np.zeros((slots + 1, _DIRECTIONS), complex)
        self._backs = np.zeros((slots + 1, _DIRECTIONS))
        self._costs = np.full(2 << (slots - 1).bit_length(), np.inf)  # a tournament tree
        self._state = np.array([0, -1, 0])  # points seen, the last one's slot, and a free slot

    def push(self, points: Any) -> None:
        _push(
            np.asarray(points, complex),
            self._points,
            self._numbers,
            self._links,
            self._extremes,
            self._backs,
            self._costs,
            self._state,
            self._frechet,
        )

    def kept(self) -> list[int]:
        """Return the numbers of the points that are kept so far."""
        slots = [0] if self._state[0] else []
        while slots and self._links[slots[-1], 1] >= 0:
            slots.append(self._links[slots[-1], 1])
        return [int(self._numbers[slot]) for slot in slots]


@compiled
def _push(
    arriving: Any,
    points: Any,
    numbers: Any,
    links: Any,
    extremes: Any,
    backs: Any,
    costs: Any,
    state: Any,
    frechet: bool,
) -> None:
    """Take in the arriving points, and drop the cheapest whenever there are too many.

    A slot's summary is of the stretch of path that ends at its point.
    """
    leaves = len(costs) // 2
    for point in arriving:
        seen, last, slot = state[0], state[1], state[2]
        points[slot], numbers[slot], links[slot, 0], links[slot, 1] = point, seen, last, -1
        if last >= 0:
            links[last, 1] = slot
            for d in range(_DIRECTIONS):
                advance = _along(point - points[last], d)
                extremes[slot, d] = point if advance > 0 else points[last]
                backs[slot, d] = max(0.0, -advance)
            _reprice(last, points, links, extremes, backs, costs, frechet)
        state[0], state[1], state[2] = seen + 1, slot, seen + 1
        if seen + 1 >= len(points):
            node = 1
            while node < leaves:
                node = 2 * node + (costs[2 * node + 1] < costs[2 * node])
            victim = state[2] = node - leaves
            before, after = links[victim, 0], links[victim, 1]
            _merge(victim, after, after, extremes, backs)
            links[before, 1], links[after, 0], links[victim, 1] = after, before, -1
            for changed in (victim, before, after):
                _reprice(changed, points, links, extremes, backs, costs, frechet)


@compiled
def _along(offset: complex, direction: int) -> Any:
    return offset.real * _UNITS[direction].real + offset.imag * _UNITS[direction].imag


@compiled
def _merge(first: int, second: int, into: int, extremes: Any, backs: Any) -> None:
    for d in range(_DIRECTIONS):
        retreat = _along(
            extremes[first, d] - extremes[second, (d + _DIRECTIONS // 2) % _DIRECTIONS], d
        )
        backs[into, d] = max(backs[first, d], backs[second, d], retreat)
    for d in range(_DIRECTIONS):
        is_first = _along(extremes[first, d] - extremes[second, d], d) > 0
        extremes[into, d] = extremes[first if is_first else second, d]


@compiled
def _reprice(
    slot: int, points: Any, links: Any, extremes: Any, backs: Any, costs: Any, frechet: bool
) -> None:
    """Set the error that dropping this point would leave. The two ends are never dropped."""
    before, after, error = links[slot, 0], links[slot, 1], np.inf
    if before >= 0 and after >= 0:
        _merge(slot, after, -1, extremes, backs)
        error = 0.0
        for d in range(_DIRECTIONS):
            error = max(error, _gap_squared(extremes[-1, d], points[before], points[after]))
        if frechet:
            chord = points[after] - points[before]
            heading = round(math.atan2(chord.imag, chord.real) / (2 * np.pi) * _DIRECTIONS)
            error = max(error, (backs[-1, heading % _DIRECTIONS] / 2) ** 2)
        error = min(error, 1e300)
    node = len(costs) // 2 + slot
    costs[node] = error
    while node > 1:
        node //= 2
        costs[node] = min(costs[2 * node], costs[2 * node + 1])


@compiled
def _gap_squared(point: complex, start: complex, end: complex) -> Any:
    chord, offset = end - start, point - start
    length = chord.real**2 + chord.imag**2
    share = (offset.real * chord.real + offset.imag * chord.imag) / length if length else 0.0
    gap = offset - min(max(share, 0.0), 1.0) * chord
    return gap.real**2 + gap.imag**2


@compiled
def farthest_from(points: Any, path: Any) -> float:
    """Return the greatest distance from one of `points` to the line through `path`."""
    worst = 0.0
    for point in points:
        nearest = np.inf
        for n in range(len(path) - 1):
            nearest = min(nearest, _gap_squared(point, path[n], path[n + 1]))
            if nearest <= worst:
                break
        worst = max(worst, nearest)
    return math.sqrt(worst)


@compiled
def leash(first: Any, second: Any) -> float:
    """Return the discrete Frechet distance."""
    row = np.full(len(second), np.inf)
    for i in range(len(first)):
        diagonal, left = np.inf if i else 0.0, np.inf
        for j in range(len(second)):
            gap = first[i] - second[j]
            left = max(gap.real**2 + gap.imag**2, min(diagonal, left, row[j]))
            diagonal, row[j] = row[j], left
    return math.sqrt(row[-1])
