"""Compact bins of about equal signal to noise.

The field is halved until each part has about the target. The parts then relax into a weighted
Voronoi tessellation (Diehl and Statler 2006), which makes them round.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import Floats, cores, progress

Labels = NDArray[np.intp]

_RELAXATIONS = 40
_NEIGHBOURS = 8
_GUESSES = 4
_LEAST_SHARE = 0.8  # of the target; a bin below it joins its neighbours


class Goal(NamedTuple):
    signal_to_noise: float
    inflation: Callable[[Any], Floats]  # of the variance of a bin with so many pixels

    def if_independent(self, area: Any) -> Floats:
        """Return what a bin of this area must reach, reckoned as if its pixels were independent."""
        return self.signal_to_noise * np.sqrt(self.inflation(area))


def tessellate(points: Floats, signal: Floats, variance: Floats, goal: Goal) -> Labels:
    """Return each point's bin, numbered from 0. A point that reaches the target stays alone."""
    is_alone = signal >= goal.signal_to_noise * np.sqrt(variance)
    labels = np.cumsum(is_alone) - 1
    if not is_alone.all():
        rest = points[~is_alone], signal[~is_alone], variance[~is_alone]
        labels[~is_alone] = is_alone.sum() + _relaxed(*rest, _halved(*rest, goal), goal)
    return labels


def signal_to_noise(labels: Labels, signal: Floats, variance: Floats) -> Floats:
    return np.asarray(np.bincount(labels, signal) / np.sqrt(np.bincount(labels, variance)))


def _halved(points: Floats, signal: Floats, variance: Floats, goal: Goal) -> Labels:
    labels, count, pending = np.empty(len(points), np.intp), 0, [np.arange(len(points))]
    while pending:
        members = pending.pop()
        members = members[
            np.lexsort(
                points[members].T[:: 1 if np.argmax(np.ptp(points[members], axis=0)) else -1]
            )
        ]
        sums, variances = np.cumsum(signal[members]), np.cumsum(variance[members])
        power, bins = max(0, sums[-1]) ** 2 / variances[-1], 1.0
        for _ in range(_GUESSES):  # the more bins, the smaller, and the less their pixels share
            bins = min(len(members), power / goal.if_independent(len(members) / max(1, bins)) ** 2)
        worth = round(bins)
        if worth < 2:
            labels[members], count = count, count + 1
            continue
        first = np.maximum(sums[:-1], 0) ** 2 / variances[:-1] / (worth // 2)
        rest = np.cumsum(variance[members[:0:-1]])[::-1]
        second = np.maximum(sums[-1] - sums[:-1], 0) ** 2 / rest / (worth - worth // 2)
        cut = 1 + int(np.argmax(np.minimum(first, second)))
        pending += [members[:cut], members[cut:]]
    return labels


def _relaxed(
    points: Floats, signal: Floats, variance: Floats, labels: Labels, goal: Goal
) -> Labels:
    from scipy.spatial import KDTree

    for turn in range(2 * _RELAXATIONS):
        progress(turn, 2 * _RELAXATIONS)
        areas = np.bincount(labels)
        ratio = signal_to_noise(labels, signal, variance) / goal.if_independent(areas)
        is_weak = ratio < (_LEAST_SHARE if turn >= _RELAXATIONS else 0)
        if len(areas) == 1 or (turn >= _RELAXATIONS and not is_weak.any()):
            break
        centres = np.column_stack([np.bincount(labels, axis) / areas for axis in points.T])
        reach = np.sqrt(areas / np.clip(ratio, 0.5, 2))
        # Only the weakest of its neighbours is dissolved, as they may be enough for the others.
        _, around = KDTree(centres).query(centres, min(_NEIGHBOURS, len(areas)))
        kept = np.flatnonzero(~(is_weak & (ratio <= ratio[around].min(axis=1))))
        kept = kept if len(kept) else np.array([0])
        moving = np.isin(labels, kept, invert=True) | (turn < _RELAXATIONS)
        nearest = list(range(1, 1 + min(_NEIGHBOURS, len(kept))))
        distances, near = KDTree(centres[kept]).query(points[moving], nearest, workers=cores())
        best = np.argmin(distances / reach[kept][near], axis=1)
        labels = labels.copy()
        labels[moving] = kept[near[np.arange(len(near)), best]]
        labels = np.unique(labels, return_inverse=True)[1]
    return labels
