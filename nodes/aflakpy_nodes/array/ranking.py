"""Finds the values of given ranks exactly, by the digits of their bits, holding few pixels."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from aflakpy import Array, Indices, blocks

T = TypeVar("T")

_BITS = 16
DIGITS = 1 << _BITS
_MOST_HELD = 1 << 21


def over_valid(array: Array, work: Callable[[NDArray[Any]], T]) -> Iterator[T]:
    """Yield `work` of the valid pixels of each block that has any."""

    def on_block(block: blocks.Block) -> T | None:
        values, valid, _ = array.reading(block.index, with_variance=False)
        values = values.ravel() if valid.all() else values[valid]
        return work(values) if len(values) else None

    parts = blocks.each_block(on_block, blocks.slabs(array.shape))
    return (part for part in parts if part is not None)


def leading_digits(values: NDArray[Any]) -> Indices:
    return _counted(values, 8 * values.itemsize - _BITS)


def ranked(array: Array, ranks: Sequence[int], leading: Indices) -> list[float]:
    """Return the values at these ranks among the valid pixels.

    `leading` is the sum of `leading_digits` over all the pixels.
    """
    # The first digit holds the sign, and the bits of negative numbers grow as they fall.
    order = np.r_[DIGITS - 1 : DIGITS // 2 - 1 : -1, : DIGITS // 2]
    return _narrowed(array, np.array(ranks), leading, order, 0, 8 * array.dtype.itemsize - _BITS)


def _narrowed(
    array: Array, ranks: Indices, counts: Indices, order: Indices, prefix: int, shift: int
) -> list[float]:
    """Of the values whose bits begin with `prefix`, `counts` have each digit at `shift`."""
    below = np.r_[0, np.cumsum(counts[order])]
    places, found = np.searchsorted(below, ranks, side="right") - 1, []
    for place in np.unique(places):
        within, bits = ranks[places == place] - below[place], prefix << _BITS | int(order[place])
        chosen = partial(_beginning_with, bits, shift)
        if not shift:
            exact = np.full(len(within), bits, f"u{array.dtype.itemsize}")
            found += exact.view(array.dtype).tolist()
        elif counts[order[place]] <= _MOST_HELD:
            held = np.concatenate(list(over_valid(array, chosen)))
            found += np.partition(held, within)[within].tolist()
        else:
            is_negative = bits << shift >> (8 * array.dtype.itemsize - 1)
            parts = over_valid(array, partial(_next_digits, chosen, shift - _BITS))
            rising = np.arange(DIGITS)[:: -1 if is_negative else 1]
            found += _narrowed(array, within, sum(parts, 0 * counts), rising, bits, shift - _BITS)
    return found


def _beginning_with(bits: int, shift: int, values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(values[values.view(f"u{values.itemsize}") >> shift == bits])


def _next_digits(chosen: Callable[[Any], Any], shift: int, values: NDArray[Any]) -> Indices:
    return _counted(chosen(values), shift)


def _counted(values: NDArray[Any], shift: int) -> Indices:
    digits = (values.view(f"u{values.itemsize}") >> shift).astype(np.uint16)
    return np.bincount(digits, minlength=DIGITS)
