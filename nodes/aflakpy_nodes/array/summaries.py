"""Sums up all the valid pixels of an array, however large."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from astropy.units import Quantity
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    Axes,
    LinearAxis,
    Range,
    blocks,
    brightness,
    collapse,
    node,
)

T = TypeVar("T")

_DIGIT = 16  # bits


class Statistics(NamedTuple):
    mean: Quantity
    median: Quantity
    deviation: Quantity
    minimum: Quantity
    maximum: Quantity
    total: Quantity
    valid: int


@node("array.statistics", version=2)
def statistics(array: Array) -> Statistics:
    """Sum up all the valid pixels.

    Parameters
    ----------
    array
        The data.

    Returns
    -------
    mean, median, minimum, maximum
        Of the valid pixels; NaN if there are none.
    total
        Their sum. Over the sky, that of Jy/beam or MJy/sr is in Jy.
    deviation
        The standard deviation of a sample, with n - 1.
    valid
        How many there are.
    """
    count, mean, squares, low, high = 0, 0.0, 0.0, math.inf, -math.inf
    for size, centre, spread, least, most in _over_valid(array, _summary):
        gap, count = centre - mean, count + size
        squares += spread + gap**2 * size * (count - size) / count
        mean, low, high = mean + gap * size / count, min(low, least), max(high, most)
    numbers = [math.nan] * 6
    if count:
        median = sum(_ranked(array, rank) for rank in {(count - 1) // 2, count // 2}) / (
            2 - count % 2
        )
        deviation = math.sqrt(squares / (count - 1)) if count > 1 else math.nan
        numbers = [mean, median, deviation, low, high, mean * count]
    found = Statistics._make([*(Quantity(number, array.unit) for number in numbers), count])
    if count and array.sky and brightness.basis(array.unit) in ("beam", "solid angle"):
        image = array.ndim - 2, array.ndim - 1
        fluxes = brightness.summed(collapse(array, image, mean=False), array)
        return found._replace(total=Quantity(np.nansum(fluxes.data, dtype=float), fluxes.unit))
    return found


@node("array.histogram", version=1)
def histogram(
    array: Array,
    *,
    bins: Annotated[int, Range(1, 1_000_000)] = 100,
    low: float | None = None,
    high: float | None = None,
) -> Annotated[Array, Axes(1, spectral=False)]:
    """Count the valid pixels in bins of equal width.

    Parameters
    ----------
    array
        The data.
    bins
        How many.
    low, high
        The range, in the data's unit. By default, that of the data.

    Returns
    -------
    result
        The counts, at the centres of their bins.
    """
    if low is None or high is None:
        ends = list(_over_valid(array, lambda v: (float(v.min()), float(v.max())))) or [(0.0, 1.0)]
        least, most = min(pair[0] for pair in ends), max(pair[1] for pair in ends)
        pad = (abs(least) or 1) / 2 if least == most else 0
        low, high = least - pad if low is None else low, most + pad if high is None else high
    if not 0 < high - low < math.inf:
        raise AflakError(f"The range {low:g} to {high:g} is empty or endless.")
    parts = _over_valid(array, lambda v: np.histogram(v.astype(np.float64), bins, (low, high))[0])
    step = (high - low) / bins
    axis = LinearAxis(array.quantity or "Value", str(array.unit), low + step / 2, step)
    return Array.of(sum(parts, np.zeros(bins)), axes=(axis,)).labelled("Numbers")


def _over_valid(array: Array, work: Callable[[NDArray[Any]], T]) -> Iterator[T]:
    def on_block(block: blocks.Block) -> T | None:
        values = array.read(block.index)
        values = values[values == values]
        return work(values) if len(values) else None

    return (
        part for part in blocks.each_block(on_block, blocks.slabs(array.shape)) if part is not None
    )


def _summary(values: NDArray[Any]) -> tuple[int, float, float, float, float]:
    mean = float(values.mean(dtype=np.float64))
    squares = float(np.square(values.astype(np.float64) - mean).sum())
    return len(values), mean, squares, float(values.min()), float(values.max())


def _ranked(array: Array, rank: int) -> float:
    """Find the value of that rank exactly, a digit of its bits in each pass, holding no pixels."""
    bits, unsigned = 8 * array.dtype.itemsize, np.dtype(f"u{array.dtype.itemsize}")
    sign, every = 1 << (bits - 1), (1 << bits) - 1

    def digits(values: NDArray[Any], found: int, shift: int) -> NDArray[np.intp]:
        raw = values.view(unsigned)
        keys = np.where(raw >= sign, ~raw, raw | sign) >> shift  # which sort as the values do
        digit = keys[keys >> _DIGIT == found] & ((1 << _DIGIT) - 1)
        return np.bincount(digit.astype(np.intp), minlength=1 << _DIGIT)

    key = 0
    for shift in range(bits - _DIGIT, -1, -_DIGIT):
        counts = np.cumsum(sum(_over_valid(array, partial(digits, found=key, shift=shift))))
        digit = int(np.searchsorted(counts, rank, side="right"))
        key, rank = key << _DIGIT | digit, rank - (int(counts[digit - 1]) if digit else 0)
    return float(np.array(key ^ sign if key >= sign else key ^ every, unsigned).view(array.dtype))
