"""Puts the channels of a spectrum in order, and joins an echelle's orders without resampling."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.astro.spectral import go_one_way
from aflakpy.runtime.context import warn
from aflakpy.types.aliases import Floats

_SHORTEST_ORDER = 8  # shorter runs of wavelengths are only rows out of order


class Order(NamedTuple):
    """Channels that only rise or fall."""

    centres: Floats
    steps: Floats
    places: NDArray[np.intp]  # of the values in a flat array, with a row for each spectrum

    def taken(self, picks: NDArray[Any]) -> "Order":
        return Order(self.centres[picks], self.steps[picks], self.places[:, picks])


def runs_in(centres: Floats, labels: NDArray[Any] | None) -> list[NDArray[np.intp]]:
    """Split a column that lists one order after another, by their labels or where it turns back."""
    known = np.flatnonzero(np.isfinite(centres))
    turns = np.sign(np.diff(centres[known]))
    starts = np.flatnonzero(turns == (-1 if turns.sum() >= 0 else 1)) + 1
    if len(starts) and labels is not None and labels.shape == centres.shape:
        _, firsts, numbers = np.unique(labels[known], return_index=True, return_inverse=True)
        if len(firsts) * _SHORTEST_ORDER <= len(known):
            return [known[numbers == number] for number in np.argsort(firsts)]
    is_shuffled = np.diff([0, *starts, len(known)]).min() < _SHORTEST_ORDER
    return [known] if is_shuffled else np.split(known, starts)


def order_of(centres: Floats, places: NDArray[np.intp]) -> Order | None:
    """Keep the channels that have a position, sorted if they need it. None if under two do."""
    picks = np.flatnonzero(np.isfinite(centres))
    gaps = np.diff(centres[picks])
    if not go_one_way(gaps):
        picks = picks[np.unique(centres[picks], return_index=True)[1]]
        if len(picks) <= len(gaps):
            warn("Where several values have the same place in the spectrum, the first is kept.")
    if len(picks) < 2:
        return None
    return Order(centres[picks], np.gradient(centres[picks]), places[:, picks])


def joined(orders: list[Order], values: Floats) -> Order | None:
    """Cut neighbours in the middle of their overlap. None if they overlap too much to be orders."""
    if len({len(order.places) for order in orders}) > 1:
        return None
    spans = []
    for order in orders:
        good = order.centres[np.isfinite(values[order.places]).any(axis=0)]
        if len(good) > 1:
            spans.append((good.min(), good.max(), order))
    spans.sort(key=lambda span: span[0])
    cuts = [-np.inf]
    for (low, high, _), (next_low, next_high, _) in pairwise(spans):
        if high - next_low > 0.7 * min(high - low, next_high - next_low):
            return None
        cuts.append((high + next_low) / 2)
    parts = []
    for (_, _, order), (low, high) in zip(spans, pairwise([*cuts, np.inf]), strict=False):
        rising = order.taken(np.argsort(order.centres))
        parts.append(rising.taken((low <= rising.centres) & (rising.centres < high)))
    if not parts:
        return None
    centres, steps, places = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    return Order(centres, np.abs(steps), places)
