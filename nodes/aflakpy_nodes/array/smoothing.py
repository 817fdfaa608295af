"""Smoothing that neither spreads a NaN nor dims an edge."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Array, Range, blocks, node

Floats = NDArray[np.float64]

_TRUNCATE = 4.0  # standard deviations
_PANEL = 96  # pixels of output from one matrix product


@node("array.smooth", version=1)
def smooth(
    array: Array,
    *,
    width: Annotated[float, Range(0, 1000)] = 1.0,
    kernel: Literal["gaussian", "box", "hanning"] = "gaussian",
    along: Literal["image", "planes"] = "image",
) -> Array:
    """Smooth each image, or each spectrum.

    Each pixel becomes the weighted mean of the valid ones around it, so blanks stay as they are and
    edges keep their brightness. Each pixel's error is propagated, but neighbours are then no longer
    independent: take sums and fits from the unsmoothed data. For Jy/beam, use Smooth to beam.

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
    parts = blocks.planes(array.shape) if is_spatial else blocks.tiles(array.shape, cost=4)
    weights = _weights(kernel, width)

    def convolved(values: NDArray[Any], taps: Floats) -> Floats:
        values = np.asarray(values, np.float64)
        if is_spatial:
            return _along_rows(_along_columns(values, taps), taps)
        return _along_rows(values.reshape(len(values), -1), taps).reshape(values.shape)

    def smoothed(block: blocks.Block, variance: bool) -> NDArray[Any]:
        values = array.read(block.index)
        valid = values == values
        terms = array.read_variance(block.index) if variance else values
        if is_spatial and valid.ndim == 3 and (valid == valid[0]).all():
            valid = valid[0]  # one footprint for all planes, as is usual
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.where(valid, 1 / convolved(valid, weights), np.nan)
        if not variance:
            total = convolved(terms if valid.all() else np.where(valid, terms, 0), weights)
            return np.multiply(total, scale, out=total)
        is_unknown = convolved(valid & np.isnan(terms), weights) > 0
        return np.where(is_unknown, np.nan, convolved(np.nan_to_num(terms), weights**2) * scale**2)

    def whole(variance: bool) -> NDArray[Any]:
        dtype = np.float64 if variance else array.dtype
        return blocks.assemble(lambda block: smoothed(block, variance), parts, array.shape, dtype)

    return array.derive(
        whole(False), variance=(lambda: whole(True)) if array.has_variance else None
    )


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


def _panels(length: int, taps: Floats) -> list[tuple[slice, slice, Floats]]:
    """Cut the convolution into banded matrices, which BLAS applies faster than any loop."""
    reach, panels = len(taps) // 2, []
    for start in range(0, length, _PANEL):
        stop = min(start + _PANEL, length)
        low, high = max(0, start - reach), min(length, stop + reach)
        lags = np.arange(low, high) - np.arange(start, stop)[:, None] + reach
        matrix = np.where((lags >= 0) & (lags < len(taps)), taps.take(lags, mode="clip"), 0)
        panels.append((slice(start, stop), slice(low, high), matrix))
    return panels


def _along_rows(values: Floats, taps: Floats) -> Floats:
    result = np.empty(values.shape)
    for target, source, matrix in _panels(values.shape[-2], taps):
        np.matmul(matrix, values[..., source, :], out=result[..., target, :])
    return result


def _along_columns(values: Floats, taps: Floats) -> Floats:
    rows = values.reshape(-1, values.shape[-1])
    result = np.empty(rows.shape)
    for target, source, matrix in _panels(rows.shape[1], taps):
        np.matmul(rows[:, source], matrix.T, out=result[:, target])
    return result.reshape(values.shape)
