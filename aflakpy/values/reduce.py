"""Sums and means that skip invalid pixels, accumulate in float64 and carry the uncertainty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.values.array import Array
from aflakpy.values.blocks import Block, each_block, slabs

Totals = tuple[NDArray[np.float64], NDArray[Any]]


def collapse(
    array: Array, axes: tuple[int, ...], *, mean: bool, weights: NDArray[np.float64] | None = None
) -> Array:
    """Return the sum or mean of the valid pixels along `axes`; NaN where there are none.

    `weights` has the shape of one plane, and says how much each pixel of every plane counts.
    """
    total, count = _accumulate(
        array, axes, lambda b: _valid_sum(array.read(b.index), axes, weights)
    )
    with np.errstate(invalid="ignore"):
        values = total / count if mean else np.where(count > 0, total, np.nan)

    def variance_sum(block: Block) -> Totals:
        share = ~np.isnan(array.read(block.index)) * (1.0 if weights is None else weights)
        # A valid pixel of unknown variance makes the total unknown, so those NaNs are not skipped.
        terms = np.where(share > 0, array.read_variance(block.index), 0) * share**2
        return terms.sum(axes), share.sum(axes)

    def variance() -> NDArray[np.float64]:
        summed, used = _accumulate(array, axes, variance_sum)
        with np.errstate(invalid="ignore"):
            return summed / used**2 if mean else summed

    return array.derive(
        values.astype(array.dtype),
        axes=tuple(axis for number, axis in enumerate(array.axes) if number not in axes),
        variance=variance if array.has_variance else None,
    )


def _valid_sum(
    values: NDArray[Any], axes: tuple[int, ...], weights: NDArray[np.float64] | None
) -> Totals:
    valid = values == values
    # Clearing the bits of invalid pixels is several times faster than np.where or np.nansum.
    zeroed = (values.view(f"u{values.itemsize}") * valid).view(values.dtype)
    if weights is None:
        return zeroed.sum(axes, dtype=np.float64), valid.sum(axes, dtype=np.uint32)
    return (zeroed * weights).sum(axes), (valid * weights).sum(axes)


def _accumulate(array: Array, axes: tuple[int, ...], work: Callable[[Block], Totals]) -> Totals:
    parts = each_block(work, slabs(array.shape))
    if 0 not in axes:
        totals, counts = zip(*parts, strict=True)
        return np.concatenate(totals), np.concatenate(counts)
    total, count = next(parts)
    for more, counted in parts:
        total, count = total + more, np.add(count, counted, dtype=np.float64)
    return total, count
