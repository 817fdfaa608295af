"""Smoothing that neither spreads a NaN nor dims an edge.

Unlike long sums, it works in the data's own precision. A mean with positive weights is then good to
about 1e-6 in float32, and takes little more than half the time.
"""

import math
from functools import lru_cache, partial, reduce
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Floats,
    Range,
    Unit,
    blocks,
    brightness,
    broadened,
    node,
    variance_after,
)

Taps = tuple[float, ...]

_TRUNCATE = 4.0  # standard deviations
_LARGE_IMAGE = 1 << 21  # pixels
_STRIP = 64  # rows, unless the kernel is tall
_PANEL = 24  # pixels of output from one matrix product, unless the kernel is wider


@node("array.smooth", version=2)
def smooth(
    array: Array,
    *,
    width: Annotated[float, Range(0, 1000), Unit("pixels or channels")] = 1.0,
    kernel: Literal["gaussian", "box", "hanning"] = "gaussian",
    along: Literal["image", "planes"] = "image",
) -> Annotated[Array, AxesOf("array")]:
    """Smooth each image, or each spectrum.

    Each pixel becomes the weighted mean of the valid ones around it, so blanks stay as they are and
    edges keep their brightness. Later sums and fits allow for the noise that neighbours then share.
    A beam grows by the kernel's variance, and values per beam are scaled to it, which keeps the
    total flux. A known spectral resolution widens likewise, so that fits take the kernel off too.

    Parameters
    ----------
    array
        The data.
    width
        In pixels or channels: a Gaussian's standard deviation, a box's full width, or a Hanning
        window's width at half height (2 gives 1/4, 1/2, 1/4).
    kernel
        The shape of the weights.
    along
        The last two axes, or the first. A spectrum has only that.

    Returns
    -------
    result
        The smoothed data.
    """
    if not array.ndim:
        raise AflakError("A single number cannot be smoothed.")
    is_spatial = along == "image" and array.ndim > 1
    parts = blocks.planes(array.shape, cost=3) if is_spatial else blocks.tiles(array.shape, cost=4)
    weights, squares = (tuple(_weights(kernel, width) ** power) for power in (1, 2))
    if is_spatial and array.ndim == 2 and math.prod(array.shape) > _LARGE_IMAGE:
        reach = len(weights) // 2
        parts = blocks.grid(array.shape, (max(_STRIP, 8 * reach), array.shape[1]), reach)

    axes = (array.ndim - 2, array.ndim - 1) if is_spatial else (0,)
    step = array.noise.convolved(array.shape, axes, lambda: _reaching(weights, array.shape, axes))

    def convolved(values: NDArray[Any], taps: Taps, *, as_mean: bool = False) -> Floats:
        dtype = np.float64 if values.dtype == bool else values.dtype
        if not is_spatial:
            return _along_first(np.asarray(values, dtype), taps, as_mean)
        # With y first, each pass is a few large products, however many planes there are.
        by_row = np.ascontiguousarray(values.swapaxes(0, -2), dtype)
        return _along_first(_along_last(by_row, taps, as_mean), taps, as_mean).swapaxes(0, -2)

    def smoothed(block: blocks.Block, variance: bool) -> Any:
        values = array.read(block.padded)
        valid = values == values
        if not variance and valid.all():
            return convolved(values, weights, as_mean=True)
        if is_spatial and valid.ndim == 3 and (valid == valid[0]).all():
            valid = valid[0]  # one footprint for all planes, as is usual
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.where(valid, 1 / convolved(valid, weights), np.nan)
        if not variance:
            total = convolved(np.where(valid, values, 0), weights)
            return np.multiply(total, scale.astype(total.dtype), out=total)
        at = block.padded if is_spatial and array.ndim == 2 else ()
        found = variance_after(step, array, block.padded, partial(convolved, taps=squares), at)
        if np.all(step.inflation() == 1):
            return found * scale**2
        count = (sum(weights) ** 2 / sum(squares)) ** len(axes)
        return found * scale**2 * step.thinning(count, 1 / (convolved(valid, squares) * scale**2))

    def whole(variance: bool) -> ArrayLike:
        dtype = np.float64 if variance else array.dtype
        return blocks.assemble(lambda block: smoothed(block, variance), parts, array.shape, dtype)

    variance = (lambda: whole(True)) if array.has_variance else None
    result = array.derive(whole(False), variance=variance, noise=step.noise)
    spread = float(np.average((np.arange(len(weights)) - len(weights) // 2) ** 2, weights=weights))
    x, y = (spread if array.ndim - n in axes else 0.0 for n in (1, 2))
    result = brightness.blurred(result, (x, y))
    is_spectral = not is_spatial and array.spectral is array.axes[0]
    return broadened(result, spread) if is_spectral else result


def _reaching(taps: Taps, shape: tuple[int, ...], axes: tuple[int, ...]) -> Floats:
    """Return the weights along these axes, as far as the array reaches."""
    cuts = (max(0, len(taps) // 2 + 1 - shape[axis]) for axis in axes)
    return reduce(np.multiply.outer, [np.array(taps[cut : len(taps) - cut]) for cut in cuts])


def _weights(kernel: str, width: float) -> Floats:
    if width < 1e-3:
        return np.ones(1)
    reach = math.ceil({"gaussian": _TRUNCATE * width, "box": width / 2, "hanning": width}[kernel])
    x = np.abs(np.arange(-reach, reach + 1.0))
    if kernel == "gaussian":
        return np.asarray(np.exp(-0.5 * (x / width) ** 2))
    if kernel == "box":
        return np.asarray(np.clip(width / 2 + 0.5 - x, 0, 1))
    return np.where(x < width, 1 + np.cos(np.pi * x / width), 0)


@lru_cache(maxsize=8)
def _panels(length: int, taps: Taps, as_mean: bool) -> list[tuple[slice, slice, Floats]]:
    """Cut the convolution into banded matrices, which BLAS applies faster than any loop."""
    reach, panels = len(taps) // 2, []
    width = math.ceil(length / max(1, length // max(_PANEL, reach)))
    for start in range(0, length, width):
        stop = min(start + width, length)
        low, high = max(0, start - reach), min(length, stop + reach)
        lags = np.arange(low, high) - np.arange(start, stop)[:, None] + reach
        matrix = np.where((lags >= 0) & (lags < len(taps)), np.take(taps, lags, mode="clip"), 0)
        matrix = matrix / matrix.sum(axis=1, keepdims=True) if as_mean else matrix
        panels.append((slice(start, stop), slice(low, high), matrix))
    return panels


def _along_first(values: Floats, taps: Taps, as_mean: bool) -> Floats:
    columns = values.reshape(len(values), -1)
    result = np.empty(columns.shape, values.dtype)
    for target, source, matrix in _panels(len(values), taps, as_mean):
        np.matmul(matrix.astype(values.dtype), columns[source], out=result[target])
    return result.reshape(values.shape)


def _along_last(values: Floats, taps: Taps, as_mean: bool) -> Floats:
    rows = values.reshape(-1, values.shape[-1])
    result = np.empty(rows.shape, values.dtype)
    for target, source, matrix in _panels(rows.shape[1], taps, as_mean):
        np.matmul(
            rows[:, source], np.ascontiguousarray(matrix.T, values.dtype), out=result[:, target]
        )
    return result.reshape(values.shape)
