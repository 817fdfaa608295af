"""Sums and means that skip invalid pixels, accumulate in float64 and carry the uncertainty."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.astro.spectral import as_slice
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.noise.sums import correlated_total, is_quick, variance_of_sum
from aflakpy.data.plane_sums import band_sums, plane_sums
from aflakpy.data.readings import Reading, counts_in_rows, zeroed
from aflakpy.runtime.blocks import Block, each_block, slabs
from aflakpy.types.aliases import Floats

_Totals = tuple[Floats, NDArray[Any], Callable[[], Floats]]  # with their counts and their variance
_SMALL_PLANE = 1 << 13  # pixels, of which so many planes share a transform that it is cheap


def collapse(
    array: Array,
    axes: tuple[int, ...],
    *,
    mean: bool,
    weights: Floats | None = None,
    planes: range | None = None,
) -> Array:
    """Return the sum or mean of the valid pixels along `axes`; NaN where there are none.

    `weights` says how much each pixel of a plane counts, in a sum over whole planes. With `planes`,
    only those are taken, and a later sum along the first axis reuses what it shares with this one.
    """
    part = array if planes is None else array[as_slice(planes)]
    if axes == (0,) and weights is None:
        total, count, of_total = _sums_of_planes(part, array, planes)
    else:
        total, count, of_total = _sums_by_slab(part, axes, weights)
    with np.errstate(invalid="ignore"):
        values = total / count if mean else np.where(count > 0, total, np.nan)

    def variance() -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return of_total() / np.square(count, dtype=float) if mean else of_total()

    return part.derive(
        values.astype(part.dtype),
        axes=tuple(axis for number, axis in enumerate(part.axes) if number not in axes),
        variance=variance if part.has_variance else None,
        noise=part.noise.summed(part.shape, axes),
    )


def median_along(values: NDArray[Any]) -> NDArray[Any]:
    """Return the median along the first axis, leaving out NaN, far faster than `np.nanmedian`."""
    flat = values.reshape(len(values), -1)
    medians = np.empty(flat.shape[1], flat.dtype)
    step = max(16, (1 << 18) // len(flat))  # the transposed copy stays in the processor's cache
    for start in range(0, len(medians), step):
        part = flat[:, start : start + step]
        rows = (part if part.flags.f_contiguous else np.ascontiguousarray(part)).T.copy()
        medians[start : start + step] = _row_medians(rows)
    return medians.reshape(values.shape[1:])


def _row_medians(rows: NDArray[Any]) -> NDArray[Any]:
    """Return each row's median. Reorders `rows`. Both sorting and partitioning put NaN last."""
    blanks = np.isnan(rows)
    counts = rows.shape[1] - (
        counts_in_rows(blanks) if blanks.any() else np.zeros(len(rows), np.intp)
    )
    most, each = int(counts.max()), np.arange(len(rows))
    if most > 1 and ((counts == most) | (counts == 0)).all():
        rows.partition(most // 2, axis=1)
        upper = rows[:, most // 2]
        return upper if most % 2 else upper / 2 + rows[:, : most // 2].max(axis=1) / 2
    rows.sort(axis=1)
    return np.asarray(rows[each, (counts - 1) // 2] / 2 + rows[each, counts // 2] / 2)


def _sums_of_planes(part: Array, array: Array, planes: range | None) -> _Totals:
    if planes and planes.step == 1:
        totals, count, covariance = band_sums(part, array, planes.start)
    else:
        totals, count, covariance = plane_sums(part, np.ones((1, part.shape[0])))
    return totals[0], count, lambda: covariance()[0][0]


def _sums_by_slab(array: Array, axes: tuple[int, ...], weights: Floats | None) -> _Totals:
    """Sum along `axes`. A variance that is at hand and quick to sum comes from the same read."""
    inner = tuple(axis for axis in axes if axis)

    def in_one_read(correlation: Correlation | None) -> list[NDArray[Any]]:
        """Return the sums along all but the first axis, and with a correlation their variance."""

        def work(block: Block) -> tuple[NDArray[Any], ...]:
            reading = array.reading(block.index, with_variance=correlation is not None)
            sums = _valid_sum(reading, inner, weights)
            if correlation is None:
                return sums
            return *sums, variance_of_sum(reading, correlation, inner, weights)

        found = each_block(work, slabs(array.shape))
        return [np.concatenate(each) for each in zip(*found, strict=True)]

    correlation = None
    if array.ndim > 2 and array.has_ready_variance:
        correlation = array.noise.correlation.along(inner)
        if math.prod(array.shape[1:]) > _SMALL_PLANE and not is_quick(correlation):
            correlation = None
    total, count, *ready = in_one_read(correlation)

    def variance() -> Floats:
        found = array.noise.correlation
        if 0 in axes and array.ndim < 3 and found.along(axes).factors:
            return variance_of_sum(array.reading(), found.along(axes), axes, weights)
        each = ready[0] if ready else in_one_read(found.along(inner))[2]
        if 0 not in axes:
            return each
        left = array.noise.summed(array.shape, inner).correlation.along([0])
        return correlated_total(each, left, (0,))

    if 0 in axes:
        return total.sum(axis=0), count.sum(axis=0), variance
    return total, count, variance


def _valid_sum(
    reading: Reading, axes: tuple[int, ...], weights: Floats | None
) -> tuple[Floats, NDArray[Any]]:
    valid = reading.valid
    values = np.ascontiguousarray(zeroed(reading.values, valid))
    if weights is not None:
        flat = weights.ravel()
        return values.reshape(-1, len(flat)) @ flat, valid.reshape(-1, len(flat)) @ flat
    if axes == tuple(range(1, values.ndim)):
        totals = np.einsum("kp->k", values.reshape(len(values), -1), dtype=np.float64)
        return totals, counts_in_rows(valid.reshape(len(valid), -1))
    return values.sum(axes, dtype=np.float64), valid.sum(axes, dtype=np.uint32)
