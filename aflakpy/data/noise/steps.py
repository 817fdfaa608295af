"""What each kind of linear step does to a correlation.

Each also gives an inflation: the result's variance over what independent pixels would have given.
It takes the variance as even within the reach of the step.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.noise.factors import (
    NEGLIGIBLE,
    Banded,
    Bins,
    Kernel,
    autocorrelation,
    centre_of,
    convolve,
    middle,
    normalised,
    sky_axes,
)
from aflakpy.runtime.context import ensure_room, progress
from aflakpy.types.aliases import Floats, Indices

Outcome = tuple[Correlation, Floats | float]
# For pixels (y, x) of a new grid: the rows, columns and weights of the old, along a last axis.
Taps = Callable[[NDArray[Any], NDArray[Any]], tuple[Indices, Indices, Floats]]

_AVERAGED_BINS = "Bins took their mean correlation: errors may be far off, as their sizes differ."
_MOVED_BINS = "Bins were moved whole: this suits sums, but a pixel's error may be off by a half."
_MOST_PRODUCTS = 2e8
_MOST_REACH = 128
_OFF_THE_SKY = 1e8  # pixels, beyond which a tap stands for a place that a projection lacks


def convolved(
    before: Correlation,
    shape: Sequence[int],
    axes: Sequence[int],
    weights: Floats,
    strides: Sequence[int],
) -> Outcome:
    """Weigh the neighbours along `axes`, and keep a pixel in every stride."""
    touched = [factor for factor in before.factors if set(factor.axes) & set(axes)]
    if len(axes) == 1 and touched and isinstance(touched[0], Banded):
        work = shape[axes[0]] * len(weights) * (len(weights) + len(touched[0].values))
        if work < _MOST_PRODUCTS:
            return mixed(before, shape, axes[0], _sliding(weights, shape[axes[0]], strides[0]))
    if bins := _uneven_bins(before, axes):
        size = [n // stride for n, stride in zip(bins.values.shape, strides, strict=True)]
        picks = tuple(slice(s // 2, n * s, s) for n, s in zip(size, strides, strict=True))
        covariance = middle(convolve(bins.before, autocorrelation(weights)), size, strides)
        return _bins_moved(before, bins, bins.values[picks], covariance / np.sum(weights**2))
    others = sorted({axis for factor in touched for axis in factor.axes} - set(axes))
    every = (*axes, *others)
    weights = weights.reshape(*weights.shape, *(1 for _ in others))
    covariance = convolve(before.kernel(every), autocorrelation(weights))
    kept = middle(covariance, [shape[axis] - 1 for axis in every], [*strides, *(1 for _ in others)])
    after = noting_averaged_bins(before, axes).replacing(every, Kernel(every, normalised(kept)))
    return after, centre_of(covariance) / float(np.sum(weights**2)) if touched else 1.0


def mixed(before: Correlation, shape: Sequence[int], axis: int, matrix: Any) -> Outcome:
    """Make each new position along an axis from the old, by its row of a sparse matrix."""
    from scipy import sparse

    length = matrix.shape[1]
    bands = before.banded(axis, length).values
    ensure_room(48 * bands.size, "Correlating the noise")
    diagonals = [band[: length - lag] for lag, band in enumerate(bands)]
    upper = sparse.diags_array(diagonals, offsets=range(len(bands)), shape=(length, length))
    covariance = matrix @ (upper + upper.T - sparse.eye_array(length)) @ matrix.T
    after, inflation = _of_covariance(before, [axis], covariance, matrix)
    return after, np.reshape(inflation, (-1, *(1 for _ in shape[axis + 1 :])))


def pooled(before: Correlation, shape: Sequence[int], matrix: Any) -> Outcome:
    """Replace the last two axes by one, whose positions are the rows of a sparse matrix."""
    from scipy import sparse

    axes, image = sky_axes(len(shape)), tuple(shape[-2:])
    on_sky = before.renumbered({axes[0]: 0, axes[1]: 1})
    if not on_sky.factors:
        return _of_covariance(before, axes, matrix @ matrix.T, matrix)
    is_local = all(isinstance(factor, Kernel) for factor in on_sky.factors)
    reaches = np.array(on_sky.kernel((0, 1)).shape) // 2 if is_local else image
    by_pixel, rows = matrix.T.tocsr(), []
    for number in range(matrix.shape[0]):
        progress(number, matrix.shape[0])
        if not (row := matrix[[number]]).nnz:
            rows.append(sparse.csr_array((1, matrix.shape[0])))
            continue
        at = np.array(np.unravel_index(row.indices, image))
        low, high = np.maximum(at.min(1) - reaches, 0), np.minimum(at.max(1) + reaches + 1, image)
        weights = np.zeros(high - low)
        weights[tuple(at - low[:, None])] = row.data
        near = np.arange(low[0], high[0])[:, None] * image[1] + np.arange(low[1], high[1])
        shared = on_sky.times(weights).ravel() @ by_pixel[near.ravel()]
        rows.append(
            sparse.csr_array(np.where(np.abs(shared) > 1e-6 * shared.max(), shared, 0)[None])
        )
    return _of_covariance(before, axes, sparse.vstack(rows), matrix)


def apart(count: int) -> Any:
    """Return a matrix for `pooled` that stands for any pools of independent pixels."""
    from scipy import sparse

    return sparse.eye_array(count, format="csr")


def binned(before: Correlation, shape: Sequence[int], labels: Indices) -> Outcome:
    """Give each pixel of the last two axes its bin's mean. The inflation is by bin."""
    axes = sky_axes(len(shape))
    bins = Bins(axes, labels, before.kernel(axes))
    return noting_averaged_bins(before, axes).replacing(axes, bins), bins.inflation


def regridded(
    before: Correlation,
    shape: Sequence[int],
    taps: Taps,
    probes: Indices,
    scale: float,
    grid: Sequence[int],
) -> Outcome:
    """Move the last two axes to a grid of this shape, whose pixels are `scale` times as wide.

    The outcome is the mean over `probes`, some new pixels as (y, x). In the place of an inflation
    it has the variance of a new pixel over that of an old one.
    """
    axes = sky_axes(len(shape))
    bins = _uneven_bins(before, axes)
    kernel = Kernel(axes, bins.before if bins else before.kernel(axes))
    reach = min(_MOST_REACH, int((max(kernel.values.shape) // 2 + 2) / scale) + 1)
    up, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    furthest, found = 8 * (reach + 1) * max(1.0, scale), []
    for probe in probes:
        y, x, weights = taps(probe[0] + up, probe[1] + across)
        is_on_sky = np.abs(y[reach, reach, 0]) < _OFF_THE_SKY
        y, x = y - y[reach, reach, 0], x - x[reach, reach, 0]
        # A tap may lie across a seam, or off the sky.
        is_near = np.maximum(np.abs(y), np.abs(x)) <= furthest
        if not (is_on_sky and is_near[reach, reach].all()):
            continue
        y, x = (each * is_near - (each * is_near).min() for each in (y, x))
        own = np.zeros((y.max() + 1, x.max() + 1))
        np.add.at(own, (y[reach, reach], x[reach, reach]), weights[reach, reach])
        found.append((kernel.times(own)[y, x] * weights * is_near).sum(axis=-1))
    covariance = np.mean(found, axis=0) if found else ((up == 0) & (across == 0)) / max(1, scale**2)
    covariance = (covariance + np.flip(covariance)) / 2
    if bins:
        return _bins_moved(before, bins, _labels_on(grid, taps, bins.values), covariance)
    return before.replacing(axes, Kernel(axes, normalised(covariance))), centre_of(covariance)


def _labels_on(grid: Sequence[int], taps: Taps, labels: Indices) -> Indices:
    """Return the bin under the centre of each new pixel, or -1."""
    padded, found = np.pad(labels, 1, constant_values=-1), np.empty(grid, np.intp)
    for row in range(grid[0]):
        progress(row, grid[0])
        *places, weights = taps(np.full(grid[1], row), np.arange(grid[1]))
        y, x = (np.rint((place * weights).sum(axis=-1)).astype(np.intp) + 1 for place in places)
        found[row] = padded[y.clip(0, len(padded) - 1), x.clip(0, padded.shape[1] - 1)]
    return found


def sectioned(before: Correlation, strides: Floats, shape: Sequence[int]) -> Outcome:
    """Cut a cube flat. `strides` has a step through it for each axis of the cut, of this shape."""
    from scipy.ndimage import map_coordinates

    kernel = np.pad(before.kernel(range(3)), 1)
    reach = np.array(kernel.shape) // 2
    spans = np.min(reach / np.maximum(np.abs(strides), 1e-9), axis=1)
    lags = np.mgrid[
        tuple(slice(-n, n + 1) for n in np.minimum(2 * spans, np.subtract(shape, 1)).astype(int))
    ]
    places = np.tensordot(strides.T, lags, 1) + reach[:, None, None]
    cut = Kernel((0, 1), normalised(map_coordinates(kernel, places, order=1)))
    return noting_averaged_bins(before, range(3)).replacing(range(3), cut), 1.0


def _uneven_bins(before: Correlation, axes: Sequence[int]) -> Bins | None:
    there = (f for f in before.factors if isinstance(f, Bins) and f.axes == tuple(axes))
    return next((bins for bins in there if bins.are_uneven), None)


def _bins_moved(before: Correlation, bins: Bins, labels: Indices, covariance: Floats) -> Outcome:
    """Take a step as done before the binning, which suits small bins and large.

    `labels` are the new pixels' bins, and `covariance` is what the step makes of `bins.before`. In
    the place of an inflation it gives each new pixel's variance over that of its bin.
    """
    after = Bins(bins.axes, labels, normalised(covariance))
    new, old = (np.r_[each.variances, 1][labels] for each in (after, bins))
    return before.replacing(bins.axes, after).noting(_MOVED_BINS), centre_of(covariance) * new / old


def noting_averaged_bins(before: Correlation, axes: Sequence[int]) -> Correlation:
    on_sky = (f for f in before.factors if isinstance(f, Bins) and f.are_uneven)
    return before.noting(*(_AVERAGED_BINS for bins in on_sky if set(bins.axes) & set(axes)))


def _sliding(weights: Floats, length: int, stride: int) -> Any:
    """Return the matrix of a smoothing, or with a stride, of a binning."""
    from scipy import sparse

    first = -(len(weights) // 2) if stride == 1 else 0
    taps = {first + n: weight for n, weight in enumerate(weights) if abs(first + n) < length}
    matrix = sparse.diags_array(list(taps.values()), offsets=list(taps), shape=(length, length))
    return matrix.tocsr()[::stride][: length // stride]


def _of_covariance(
    before: Correlation, axes: Sequence[int], covariance: Any, matrix: Any
) -> Outcome:
    """Return the outcome whose first of `axes` has this covariance, for pixels of variance 1."""
    variances, entries = covariance.diagonal(), covariance.tocoo()
    scale = np.sqrt(np.where(variances > 0, variances, 1))
    values = entries.data / scale[entries.row] / scale[entries.col]
    lags = entries.col - entries.row
    kept = (lags > 0) & (np.abs(values) > NEGLIGIBLE)
    bands = np.zeros((lags[kept].max(initial=0) + 1, len(variances)))
    bands[0], bands[lags[kept], entries.row[kept]] = 1, values[kept]
    independent = matrix.power(2).sum(axis=1)
    inflation = variances / np.where(independent > 0, independent, 1)
    others = [axis for factor in before.factors for axis in factor.axes if axis not in axes]
    return before.along(others).replacing(axes, Banded((axes[0],), bands)), inflation
