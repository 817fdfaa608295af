"""The variance of a weighted sum of pixels, whatever their correlation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.noise.carried import Step
from aflakpy.data.noise.correlation import Correlation
from aflakpy.runtime.blocks import Block, Slices, bricks, each_block, slabs, tiles
from aflakpy.types.aliases import Floats

_FEW_LAGS = 8
_ALIKE = 0.9  # of the pixels that any plane has, for a plane to share their inflation


def covariance_of_sums(array: Array, weights: Floats) -> Floats:
    """Return the covariance of the sums that `weighted_sums` gives, as `[row, row, ...]`.

    Blanks are left out. A valid pixel of unknown variance makes the result unknown.
    """
    correlation, count = array.noise.correlation.along([0]), len(weights)
    bands = correlation.banded(0, array.shape[0]).values
    one, other = np.triu_indices(count)

    def work(block: Block) -> Floats:
        variances = _variances(array, block.index)
        flat, rows = variances.reshape(len(variances), -1), weights[:, block.index[0]]
        if len(bands) > _FEW_LAGS:
            terms = rows[:, :, None] * np.sqrt(flat)
            spread = [correlation.times(term) for term in terms]
            pairs = zip(one, other, strict=True)
            sums = np.array([np.einsum("kp,kp->p", terms[a], spread[b]) for a, b in pairs])
        else:
            sums = (rows[one] * rows[other]) @ flat
            errors = np.sqrt(flat) if len(bands) > 1 else flat
            for lag, band in enumerate(bands[1:], 1):
                early, late = rows[:, :-lag], rows[:, lag:]
                both = (early[one] * late[other] + early[other] * late[one]) * band[:-lag]
                sums += both @ (errors[:-lag] * errors[lag:])
        return np.reshape(sums, (len(one), *variances.shape[1:]))

    parts = tiles(array.shape, cost=4 * count) if correlation.factors else bricks(array.shape)
    found = np.zeros((len(one), *array.shape[1:]))
    for block, sums in zip(parts, each_block(work, parts), strict=True):
        found[(slice(None), *block.index[1:])] += sums
    covariance = np.empty((count, count, *array.shape[1:]))
    covariance[one, other] = covariance[other, one] = found
    return covariance


def variance_of_sum(array: Array, axes: tuple[int, ...], weights: Floats | None = None) -> Floats:
    """Return the variance of the sum of the valid pixels along `axes`.

    `weights` says how much each pixel of a plane counts, in a sum over whole planes.
    """
    correlation = array.noise.correlation.along(axes)
    if axes == (0,) and weights is None:
        return np.asarray(covariance_of_sums(array, np.ones((1, array.shape[0])))[0, 0])
    if 0 in axes and array.ndim > 2:
        inner = tuple(axis for axis in axes if axis)
        each = variance_of_sum(array, inner, weights)
        left = array.noise.summed(array.shape, inner).correlation.along([0])
        return _total(each, left, (0,))

    def totals(index: Slices) -> Floats:
        terms = _variances(array, index)
        if weights is not None:
            terms = np.where(weights > 0, terms, 0) * weights**2
        if correlation.factors and axes == (1, 2) and array.ndim == 3:
            return _totals_of_planes(terms, correlation)
        return _total(terms, correlation, axes)

    if 0 in axes:
        return totals(())
    return np.concatenate(list(each_block(lambda block: totals(block.index), slabs(array.shape))))


def variance_after(
    step: Step, array: Array, index: Slices, squared: Callable[[Floats], Floats], at: Slices = ()
) -> Floats:
    """Return the variance of a linear step's weighted sums of the valid pixels in `array[index]`.

    `squared` takes those sums with each weight squared. If the result is cut along an axis that
    the step mixes, `at` is its place in the whole.
    """
    variances = _variances(array, index)
    is_unknown = np.isnan(variances)
    if is_unknown.any():  # a product with a weight of 0 would spread the NaN too far
        total = np.where(squared(is_unknown * 1.0) > 0, np.nan, squared(np.nan_to_num(variances)))
    else:
        total = squared(variances)
    inflation = np.asarray(step.inflation())
    cut = (
        part if length > 1 else slice(None)
        for part, length in zip(at[::-1], inflation.shape[::-1], strict=False)
    )
    where: Any = (..., *reversed(list(cut)))
    return np.asarray(total * inflation[where])


def _variances(array: Array, index: Slices) -> Floats:
    """Return 0 for a blank, and NaN for a valid pixel whose variance is unknown."""
    variances = array.read_variance(index)
    if np.isnan(variances).any():
        return np.where(np.isnan(array.read(index)), 0, variances)
    return variances


def _total(variances: Floats, correlation: Correlation, axes: tuple[int, ...]) -> Floats:
    if not correlation.factors:
        return np.asarray(variances.sum(axes))
    with np.errstate(invalid="ignore"):
        errors = np.sqrt(variances)
    return np.asarray((errors * correlation.times(errors)).sum(axes))


def _totals_of_planes(variances: Floats, correlation: Correlation) -> Floats:
    """Correlate one typical plane for all that have its footprint, since each costs a transform."""
    totals, counted = variances.sum((1, 2)), variances > 0
    is_alike = counted.sum((1, 2)) >= _ALIKE * counted.any(axis=0).sum()
    is_alike &= np.isfinite(totals) & (totals > 0)
    if is_alike.any():
        typical = np.tensordot(1 / totals[is_alike], variances[is_alike], 1)[None]
        totals[is_alike] *= _total(typical, correlation, (1, 2))[0] / typical.sum()
    if (is_odd := ~is_alike & (totals > 0)).any():
        totals[is_odd] = _total(variances[is_odd], correlation, (1, 2))
    return np.asarray(totals)
