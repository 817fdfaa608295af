"""Crossings and forces. Importing this compiles them, or loads them.

`ends` has a row for each fragment: x and y of one vertex, then of the other. A link joins a place
on each of two fragments, where -1 and 1 are the vertices. It is split into two plugs, and each
fragment sums its own, so no two threads ever write to one place.
"""

import math
from typing import Any

import numpy as np

from aflakpy import compiled

FIBRE_STIFFNESS = 3.0 * 1.5  # equations 1 to 3
_AT_ONCE = 512  # links


@compiled
def crossings(
    ends: Any, fibres: Any, cells: Any, firsts: Any, columns: int, begin: int, end: int
) -> tuple[Any, Any]:
    """Return the pairs of fragments of different fibres that cross, and where on each.

    Fragments are sorted by the cell of their middle, and none is longer than a cell is wide.
    `firsts` has each cell's first. The first of each pair lies from `begin` to `end`.
    """
    pairs, places, count = np.empty((0, 2), np.int32), np.empty((0, 2), np.float32), 0
    for is_counting in (True, False):
        pairs, places, count = np.empty((count, 2), np.int32), np.empty((count, 2), np.float32), 0
        for a in range(begin, end):
            ax, ay = np.float64(ends[a, 2]) - ends[a, 0], np.float64(ends[a, 3]) - ends[a, 1]
            above = cells[a] + columns
            for start, stop in (
                (np.int64(a + 1), firsts[cells[a] + 2]),
                (firsts[above - 1], firsts[above + 2]),
            ):
                for b in range(start, stop):
                    bx = np.float64(ends[b, 2]) - ends[b, 0]
                    by = np.float64(ends[b, 3]) - ends[b, 1]
                    dx = np.float64(ends[b, 0]) - ends[a, 0]
                    dy = np.float64(ends[b, 1]) - ends[a, 1]
                    on_a = (dx * by - dy * bx) / (ax * by - ay * bx)
                    on_b = (dx * ay - dy * ax) / (ax * by - ay * bx)
                    if 0 <= on_a < 1 and 0 <= on_b < 1 and fibres[a] != fibres[b]:
                        if not is_counting:
                            pairs[count, 0], pairs[count, 1] = a, b
                            places[count, 0], places[count, 1] = 2 * on_a - 1, 2 * on_b - 1
                        count += 1
    return pairs, places


@compiled
def pull_links(ends: Any, pairs: Any, springs: Any, pulls: Any) -> None:
    """Equation 4. A row of `springs` has two places, the rest length, the stiffness and the limit.

    A link that is stretched past its limit loses its stiffness for good.
    """
    half = np.float32(0.5)
    across, up = np.empty(_AT_ONCE, np.float32), np.empty(_AT_ONCE, np.float32)
    lengths = np.empty(_AT_ONCE, np.float32)
    for first in range(0, len(pairs), _AT_ONCE):
        own, joined, out = springs[first:], pairs[first : first + _AT_ONCE], pulls[first:]
        for n in range(len(joined)):
            a, b = ends[np.uint32(joined[n, 0])], ends[np.uint32(joined[n, 1])]
            s, t = half + half * own[n, 0], half + half * own[n, 1]
            across[n] = b[0] - a[0] + t * (b[2] - b[0]) - s * (a[2] - a[0])
            up[n] = b[1] - a[1] + t * (b[3] - b[1]) - s * (a[3] - a[1])
        for n in range(len(joined)):  # on its own, this loop vectorises
            lengths[n] = math.sqrt(across[n] * across[n] + up[n] * up[n] + np.float32(1e-20))
            across[n] /= lengths[n]
            up[n] /= lengths[n]
        for n in range(len(joined)):
            stretch = lengths[n] - own[n, 2]
            if stretch > own[n, 4]:
                own[n, 3] = 0
            out[n, 0], out[n, 1] = own[n, 3] * stretch * across[n], own[n, 3] * stretch * up[n]


@compiled
def move_fragments(
    ends: Any,
    speeds: Any,
    forces: Any,
    bodies: Any,
    offsets: Any,
    plugs: Any,
    levers: Any,
    pulls: Any,
    keep: Any,
    drive: Any,
) -> None:
    """Equations 1 to 3 and 5 to 12, then one damped step.

    A row of `bodies` has the rest length, the inverse mass, and its share of `drive`, from -1
    to 1. A plug is a link's number, and its row of `levers` has its sign and that times its place.
    """
    for n in range(len(ends)):
        fx = fy = mx = my = np.float32(0)
        for plug in range(np.uint32(offsets[n]), np.uint32(offsets[n + 1])):
            link, sign, lever = np.uint32(plugs[plug]), levers[plug, 0], levers[plug, 1]
            fx, fy = fx + sign * pulls[link, 0], fy + sign * pulls[link, 1]
            mx, my = mx + lever * pulls[link, 0], my + lever * pulls[link, 1]
        dx, dy = ends[n, 2] - ends[n, 0], ends[n, 3] - ends[n, 1]
        inverse = np.float32(1) / np.float32(math.sqrt(dx * dx + dy * dy + np.float32(1e-20)))
        spin = (dx * my - dy * mx) * inverse * inverse
        shrink = np.float32(FIBRE_STIFFNESS) * (np.float32(1) - bodies[n, 0] * inverse)
        gx, gy = shrink * dx + spin * dy, shrink * dy - spin * dx
        for k, force in enumerate((fx + gx, fy + gy, fx - gx, fy - gy)):
            forces[n, k] = force
            speeds[n, k] = keep * speeds[n, k] + bodies[n, 1] * force
            ends[n, k] += speeds[n, k]
        ends[n, 1] += bodies[n, 2] * drive
        ends[n, 3] += bodies[n, 2] * drive
