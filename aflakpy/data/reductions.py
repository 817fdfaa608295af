"""Sums and means that skip invalid pixels, accumulate in float64 and carry the uncertainty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.noise.sums import variance_of_sum
from aflakpy.runtime.blocks import Block, Slices, bricks, each_block, slabs
from aflakpy.types.aliases import Floats

Totals = tuple[Floats, NDArray[Any]]


def collapse(
    array: Array, axes: tuple[int, ...], *, mean: bool, weights: Floats | None = None
) -> Array:
    """Return the sum or mean of the valid pixels along `axes`; NaN where there are none.

    `weights` says how much each pixel of a plane counts, in a sum over whole planes.
    """
    total, count = _accumulate(
        array, axes, lambda b: _valid_sum(array.read(b.index), axes, weights)
    )
    with np.errstate(invalid="ignore"):
        values = total / count if mean else np.where(count > 0, total, np.nan)

    def variance() -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return variance_of_sum(array, axes, weights) / (
                np.square(count, dtype=float) if mean else 1
            )

    return array.derive(
        values.astype(array.dtype),
        axes=tuple(axis for number, axis in enumerate(array.axes) if number not in axes),
        variance=variance if array.has_variance else None,
        noise=array.noise.summed(array.shape, axes),
    )


def weighted_sums(
    read: Callable[[Slices], NDArray[Any]], shape: tuple[int, ...], weights: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Sum along the first axis once for each row of `weights`, leaving out NaN.

    Also returns where anything was valid.
    """

    def work(block: Block) -> Totals:
        values = read(block.index)
        flat, rows = values.reshape(len(values), -1), weights[:, np.newaxis, block.index[0]]
        valid, sums = np.ones((1, flat.shape[1]), bool), None
        # A product for each row is faster than one for all, when there are so few. Where the
        # first plane is whole, the others usually are, and a NaN would show in the sums.
        if not np.isnan(flat[0]).any():
            sums = rows @ np.asarray(flat, np.float64)
        if sums is None or np.isnan(sums[0]).any():
            valid = flat == flat
            sums = rows @ np.asarray(_zeroed(flat, valid), np.float64)
        anything = np.asarray(valid.any(axis=0))
        return sums.reshape(-1, *values.shape[1:]), anything.reshape(values.shape[1:])

    totals, anything = np.zeros((len(weights), *shape[1:])), np.zeros(shape[1:], bool)
    parts = bricks(shape)
    for block, (sums, valid) in zip(parts, each_block(work, parts), strict=True):
        totals[(slice(None), *block.index[1:])] += sums
        anything[block.index[1:]] |= valid
    return totals, anything


def median_along(values: NDArray[Any]) -> NDArray[Any]:
    """Return the median along the first axis, leaving out NaN, far faster than `np.nanmedian`."""
    flat = values.reshape(len(values), -1)
    medians = np.empty(flat.shape[1], flat.dtype)
    step = max(16, (1 << 18) // len(flat))  # the transposed copy stays in the processor's cache
    for start in range(0, len(medians), step):
        rows = np.ascontiguousarray(flat[:, start : start + step]).T.copy()
        medians[start : start + step] = _row_medians(rows)
    return medians.reshape(values.shape[1:])


def _row_medians(rows: NDArray[Any]) -> NDArray[Any]:
    """Return each row's median. Reorders `rows`. Both sorting and partitioning put NaN last."""
    blanks = np.isnan(rows)
    counts = rows.shape[1] - (blanks.sum(axis=1) if blanks.any() else np.zeros(len(rows), np.intp))
    most, each = int(counts.max()), np.arange(len(rows))
    if most > 1 and ((counts == most) | (counts == 0)).all():
        rows.partition(most // 2, axis=1)
        upper = rows[:, most // 2]
        return upper if most % 2 else upper / 2 + rows[:, : most // 2].max(axis=1) / 2
    rows.sort(axis=1)
    return np.asarray(rows[each, (counts - 1) // 2] / 2 + rows[each, counts // 2] / 2)


def _zeroed(values: NDArray[Any], valid: NDArray[np.bool_]) -> NDArray[Any]:
    # Clearing the bits of invalid pixels is several times faster than np.where or np.nansum.
    return np.asarray((values.view(f"u{values.itemsize}") * valid).view(values.dtype))


def _valid_sum(values: NDArray[Any], axes: tuple[int, ...], weights: Floats | None) -> Totals:
    valid = values == values
    zeroed = _zeroed(values, valid)
    if weights is None:
        return zeroed.sum(axes, dtype=np.float64), valid.sum(axes, dtype=np.uint32)
    flat = weights.ravel()
    return zeroed.reshape(-1, len(flat)) @ flat, valid.reshape(-1, len(flat)) @ flat


def _accumulate(array: Array, axes: tuple[int, ...], work: Callable[[Block], Totals]) -> Totals:
    parts = each_block(work, slabs(array.shape))
    if 0 not in axes:
        totals, counts = zip(*parts, strict=True)
        return np.concatenate(totals), np.concatenate(counts)
    total, count = next(parts)
    for more, counted in parts:
        total, count = total + more, np.add(count, counted, dtype=np.float64)
    return total, count
