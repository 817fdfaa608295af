"""The variance of a weighted sum of pixels, whatever their correlation."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.noise.carried import Step
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.noise.factors import Kernel, middle
from aflakpy.data.readings import Reading, counts_in_rows, zeroed
from aflakpy.runtime.blocks import Block, Slices, each_block, tiles
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

FEW_LAGS = 8
_SMALL_KERNEL = 169  # lags, up to which a product for each is faster than a transform
_ALIKE = 0.9  # of the pixels that any plane has, for a plane to share their inflation


def covariance_of_run(weights: Floats, bands: Floats, halo: int, variances: Floats) -> Floats:
    """Return what a run of planes adds to the covariance of weighted sums, for each pair of rows.

    `variances` is `[plane, pixel]`, and `bands` the correlation at each lag. The first `halo`
    planes are those before the run, which count only as partners of its own.
    """
    one, other = _pairs(len(weights))
    sums = (weights[one] * weights[other])[:, halo:] @ variances[halo:]
    errors = np.sqrt(variances) if len(bands) > 1 else variances
    for lag, band in enumerate(bands[1 : len(variances)], 1):
        late, early = slice(max(halo, lag), None), slice(max(halo, lag) - lag, -lag)
        before, after = weights[:, early], weights[:, late]
        both = (before[one] * after[other] + before[other] * after[one]) * band[early]
        sums += both @ (errors[early] * errors[late])
    return np.asarray(sums)


def covariance_of_spectra(array: Array, weights: Floats) -> Floats:
    """Like `covariance_of_run`, for all the planes and a correlation of any reach."""
    correlation, (one, other) = array.noise.correlation.along([0]), _pairs(len(weights))

    def work(block: Block) -> Floats:
        variances = _variances(array, block.index)
        terms = weights[:, :, None] * np.sqrt(variances.reshape(len(variances), -1))
        spread = [correlation.times(term) for term in terms]
        pairs = zip(one, other, strict=True)
        sums = [np.einsum("kp,kp->p", terms[a], spread[b]) for a, b in pairs]
        return np.reshape(sums, (len(one), *variances.shape[1:]))

    parts = tiles(array.shape, cost=4 * len(weights))
    found = np.zeros((len(one), *array.shape[1:]))
    for block, sums in zip(parts, each_block(work, parts), strict=True):
        found[(slice(None), *block.index[1:])] = sums
    return found


def variance_of_sum(
    reading: Reading, correlation: Correlation, axes: tuple[int, ...], weights: Floats | None = None
) -> Floats:
    """Return the variance of the sum of a block's valid pixels along `axes`, which it has whole.

    `weights` says how much each pixel of a plane counts, in a sum over whole planes.
    """
    assert reading.variance is not None
    if weights is None:
        terms = zeroed(reading.variance, reading.valid)
    else:
        terms = zeroed(reading.variance, reading.valid & (weights > 0)) * weights**2
    if correlation.factors and axes == (1, 2) and terms.ndim == 3:
        return _totals_of_planes(np.asarray(terms, np.float64), correlation)
    return correlated_total(terms, correlation, axes)


def is_quick(correlation: Correlation) -> bool:
    """Whether the variance of a sum over a large plane needs no transform."""
    return all(
        isinstance(f, Kernel) and f.values.size <= _SMALL_KERNEL for f in correlation.factors
    )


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


@cache
def _pairs(count: int) -> tuple[Any, ...]:
    return np.triu_indices(count)


def _variances(array: Array, index: Slices) -> Floats:
    """Return 0 for a blank, and NaN for a valid pixel whose variance is unknown."""
    _, valid, variances = array.reading(index)
    if variances is None:
        raise AflakError("This array has no uncertainty.")
    return np.asarray(zeroed(variances, valid), np.float64)


def correlated_total(variances: Floats, correlation: Correlation, axes: tuple[int, ...]) -> Floats:
    """Return the variance of the sum along `axes` of terms that have these variances."""
    if not correlation.factors:
        return np.asarray(variances.sum(axes, dtype=np.float64))
    with np.errstate(invalid="ignore"):
        errors = np.sqrt(variances, dtype=np.float64)
    return np.asarray((errors * correlation.times(errors)).sum(axes))


def _total_of_plane(variances: Floats, correlation: Correlation) -> float:
    """Like `correlated_total` for one image. `correlation` is that of a cube of them."""
    if not (is_quick(correlation) and [f.axes for f in correlation.factors] == [(1, 2)]):
        return float(correlated_total(variances[None], correlation, (1, 2))[0])
    kernel = middle(correlation.factors[0].kernel, [n - 1 for n in variances.shape])
    reach, width = kernel.shape[1] // 2, variances.shape[1]
    # With zeros after each row, every lag is one shift of the flattened image.
    padded = np.zeros((len(variances), width + reach))
    np.sqrt(variances, out=padded[:, :width])
    errors, total = padded.ravel(), 0.0
    for (up, across), share in np.ndenumerate(kernel + np.flip(kernel)):
        shift = (up - len(kernel) // 2) * (width + reach) + across - reach
        if share and shift >= 0:
            product = errors[shift:] @ errors[: len(errors) - shift]
            total += share * product if shift else share * product / 2
    return float(total)


def _totals_of_planes(variances: Floats, correlation: Correlation) -> Floats:
    """Correlate one typical plane for all that have its footprint, since each costs a transform."""
    flat = variances.reshape(len(variances), -1)
    totals, counted = flat @ np.ones(flat.shape[1]), flat > 0
    is_alike = counts_in_rows(counted) >= _ALIKE * np.count_nonzero(counted.any(axis=0))
    is_alike &= np.isfinite(totals) & (totals > 0)
    if is_alike.any():
        typical = (1 / totals[is_alike]) @ (flat if is_alike.all() else flat[is_alike])
        image = typical.reshape(variances.shape[1:])
        totals[is_alike] *= _total_of_plane(image, correlation) / typical.sum()
    if (is_odd := ~is_alike & (totals > 0)).any():
        totals[is_odd] = correlated_total(variances[is_odd], correlation, (1, 2))
    return np.asarray(totals)
