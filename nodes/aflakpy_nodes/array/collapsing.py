"""Reduces an array along an axis."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesFrom,
    AxesOf,
    SkyAxis,
    blocks,
    brightness,
    collapse,
    median_along,
    node,
)

Statistic = Literal["sum", "mean", "median", "min", "max", "deviation"]

_AXES_LEFT = {
    "planes": AxesOf("array", drop_first=1),
    "y": AxesOf("array", drop_last=2, add_last=1),
    "x": AxesOf("array", drop_last=1),
    "image": AxesOf("array", drop_last=2),
}


@node("array.collapse", version=2, title="Collapse")
def collapse_axis(
    array: Array,
    *,
    statistic: Statistic = "mean",
    over: Literal["planes", "y", "x", "image"] = "planes",
) -> Annotated[Array, AxesFrom("over", _AXES_LEFT.get)]:
    """Reduce an array to its sum, mean, median, extremes or deviation, leaving out NaN.

    A sum is not multiplied by the channel width; for that, use Line flux. A sum over the sky is a
    flux, as in Region spectrum. Sums and means carry their errors, and so do medians, taking the
    noise as Gaussian.

    Parameters
    ----------
    array
        The data.
    statistic
        The deviation is that of a sample, with n - 1.
    over
        The first axis, which turns a cube into a map; one axis of the image; or both, which turns a
        cube into a spectrum.

    Returns
    -------
    result
        The data without that axis; NaN where nothing is valid.
    """
    last = array.ndim - 1
    axes = {"planes": (0,), "y": (last - 1,), "x": (last,), "image": (last - 1, last)}[over]
    if min(axes) < 0 or not array.ndim:
        raise AflakError(f'An array of shape {array.shape} cannot be collapsed over "{over}".')
    if statistic in ("sum", "mean"):
        is_on_sky = over == "image" or isinstance(array.axes[axes[0]], SkyAxis)
        is_flux = statistic == "sum" and is_on_sky and array.spectral not in array.axes[-2:]
        if is_flux:
            total = collapse(brightness.to_be_summed(array), axes, mean=False)
            return brightness.summed(total, array)
        if array.axes[axes[0]] is array.spectral:
            array = brightness.in_one_beam(array)
        return collapse(array, axes, mean=statistic == "mean")

    def reduced(reducer: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        parts = blocks.tiles(array.shape) if axes == (0,) else blocks.planes(array.shape)
        kept = [n for n in range(array.ndim) if n not in axes]

        def work(block: blocks.Block) -> NDArray[Any]:
            values = np.moveaxis(array.read(block.index), axes, range(len(axes)))
            with np.errstate(invalid="ignore", divide="ignore"):
                return reducer(values.reshape(-1, *values.shape[len(axes) :]))

        result = np.empty([array.shape[n] for n in kept], array.dtype)
        for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
            result[tuple(block.index[n] for n in kept)] = part
        return result

    def median_variance() -> NDArray[np.float64]:
        counts = reduced(lambda values: (values == values).sum(axis=0))
        return collapse(array, axes, mean=True).read_variance() * _median_penalty(counts)

    return array.derive(
        reduced(_REDUCERS[statistic]),
        axes=tuple(axis for n, axis in enumerate(array.axes) if n not in axes),
        variance=median_variance if statistic == "median" and array.has_variance else None,
    )


def _median_penalty(counts: NDArray[Any]) -> NDArray[np.float64]:
    """Return the variance of the median of so many Gaussian values over their mean's, within 3%.

    It is 1 for one value or two, and rises to pi / 2: more slowly if the middle two are averaged.
    """
    lag = (np.pi / 2 - 1) * np.where(counts % 2, 1, 2)
    return np.asarray(np.pi / 2 * counts / (counts + lag))


def _deviation(values: NDArray[Any]) -> NDArray[Any]:
    valid = values == values
    count = valid.sum(axis=0)
    mean = np.sum(values, axis=0, dtype=np.float64, where=valid) / count
    squares = np.sum(np.square(values - mean.astype(values.dtype)), 0, np.float64, where=valid)
    return np.where(count > 1, np.sqrt(squares / (count - 1)), np.nan)


_REDUCERS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "median": median_along,
    "min": np.fmin.reduce,
    "max": np.fmax.reduce,
    "deviation": _deviation,
}
