"""Finds close pairs among unit vectors, for which neither the poles nor RA 0 are special."""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from aflakpy import Floats, Indices, blocks, ensure_room, progress

_NEIGHBOURS_AT_ONCE = 1 << 17
_ROUNDING = 1e-15  # radians, by which a pair that is just at the radius may seem beyond it
_BYTES_PER_PAIR = 100

Pairs = tuple[Indices, Indices, Floats]


def close_pairs(first: Floats, second: Floats, radius: float, find: str) -> Pairs:
    """Return rows of each, and their angles, sorted by the first and then by angle.

    Angles are in radians. A vector that is NaN has no partner.
    """
    ours, theirs = _in_zones(first), _in_zones(second)
    if not len(ours) or not len(theirs):
        return np.arange(0), np.arange(0), np.zeros(0)
    tree = KDTree(second.take(theirs, 0), 32, compact_nodes=False, balanced_tree=False)
    reach = 2 * math.sin(min(radius, math.pi) / 2) + _ROUNDING
    rows, others, chords = _within(tree, first.take(ours, 0), reach, find == "nearest")
    rows, others = ours[rows], theirs[others]
    if find == "best":
        kept = _one_to_one(rows, others, chords)
        rows, others, chords = rows[kept], others[kept], chords[kept]
    order = np.argsort(rows * len(rows) + np.arange(len(rows)))  # each row's are nearest first
    return rows[order], others[order], 2 * np.arcsin(np.minimum(chords[order] / 2, 1))


def _in_zones(vectors: Floats) -> Indices:
    """Return the rows that have a position, with neighbours together, as a tree is fastest so."""
    rows = np.flatnonzero(~np.isnan(vectors[:, 0]))
    if not len(rows):
        return rows
    x, y = vectors[rows, 0], vectors[rows, 1]
    zones = np.floor((x - x.min()) * (math.sqrt(len(rows) / 100) / (np.ptp(x) or 1)))
    return rows[np.argsort(3 * zones + y)]


def _within(tree: Any, points: Floats, reach: float, only_nearest: bool) -> Pairs:
    """Ask for a few neighbours of each point, and for more of those whose last is in reach."""
    found: list[Pairs] = []
    pending, count, total = np.arange(len(points)), 1 if only_nearest else 2, 0

    def search(rows: Indices) -> tuple[Pairs, Indices]:
        chords, others = tree.query(points[rows], range(1, count + 1), distance_upper_bound=reach)
        near = np.isfinite(chords)
        has_more = near[:, -1] & (not only_nearest and count < tree.n)
        near[has_more] = False
        return (rows[np.nonzero(near)[0]], others[near], chords[near]), rows[has_more]

    while len(pending):
        parts = np.array_split(pending, math.ceil(len(pending) * count / _NEIGHBOURS_AT_ONCE))
        unfinished = []
        for pairs, rows in blocks.each_block(search, parts):
            found.append(pairs)
            unfinished.append(rows)
            total += len(pairs[0])
        pending = np.concatenate(unfinished)
        if len(pending):  # a sample tells early of a radius that is far too large
            sample = points[pending[:: math.ceil(len(pending) / 100)]]
            usual = tree.query_ball_point(sample, reach, return_length=True).mean()
            expected = round(total + usual * len(pending))
            ensure_room(expected * _BYTES_PER_PAIR, f"Some {expected:,} pairs within the radius")
            count = min(max(4 * count, math.ceil(1.5 * usual)), tree.n)
    rows, others, chords = map(np.concatenate, zip(*found, strict=True))
    return rows, others, chords


def _one_to_one(rows: Indices, others: Indices, chords: Floats) -> Indices:
    """Return the pairs that are left when the closest take their rows first."""
    is_alone = (np.bincount(rows)[rows] == 1) & (np.bincount(others)[others] == 1)
    rivals = np.flatnonzero(~is_alone)
    rivals = rivals[np.lexsort((others[rivals], rows[rivals], chords[rivals]))]
    kept, taken, others_taken = [], set(), set()
    for start in range(0, len(rivals), _NEIGHBOURS_AT_ONCE):
        progress(start, len(rivals))
        part = rivals[start : start + _NEIGHBOURS_AT_ONCE]
        for pair, row, other in np.column_stack([part, rows[part], others[part]]).tolist():
            if row not in taken and other not in others_taken:
                kept.append(pair)
                taken.add(row)
                others_taken.add(other)
    return np.concatenate([np.flatnonzero(is_alone), np.array(kept, np.intp)])
