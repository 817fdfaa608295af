"""Sums up all the valid pixels of an array, however large."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from astropy.units import Quantity
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    Axes,
    Indices,
    LinearAxis,
    Range,
    brightness,
    collapse,
    node,
)
from aflakpy_nodes.array import ranking
from aflakpy_nodes.array.ranking import over_valid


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
    leading = np.zeros(ranking.DIGITS, np.intp)
    for size, centre, spread, least, most, digits in over_valid(array, _summary):
        gap, count = centre - mean, count + size
        squares += spread + gap**2 * size * (count - size) / count
        mean, low, high = mean + gap * size / count, min(low, least), max(high, most)
        leading += digits
    numbers = [math.nan] * 6
    if count:
        lower, upper = ranking.ranked(array, [(count - 1) // 2, count // 2], leading)
        median = lower if lower == upper else lower / 2 + upper / 2
        deviation = math.sqrt(squares / (count - 1)) if count > 1 else math.nan
        numbers = [mean, median, deviation, low, high, mean * count]
    found = Statistics._make([*(Quantity(number, array.unit) for number in numbers), count])
    if count and array.sky and brightness.basis(array.unit) in ("beam", "solid angle"):
        image, weighed = (array.ndim - 2, array.ndim - 1), brightness.to_be_summed(array)
        fluxes = brightness.summed(collapse(weighed, image, mean=False), array)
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
        ends = list(over_valid(array, lambda v: (float(v.min()), float(v.max())))) or [(0.0, 1.0)]
        least, most = min(pair[0] for pair in ends), max(pair[1] for pair in ends)
        pad = (abs(least) or 1) / 2 if least == most else 0
        low, high = least - pad if low is None else low, most + pad if high is None else high
    if not 0 < high - low < math.inf:
        raise AflakError(f"The range {low:g} to {high:g} is empty or endless.")
    parts = over_valid(array, lambda v: np.histogram(v.astype(np.float64), bins, (low, high))[0])
    step = (high - low) / bins
    axis = LinearAxis(array.quantity or "Value", str(array.unit), low + step / 2, step)
    return Array.of(sum(parts, np.zeros(bins)), axes=(axis,)).labelled("Numbers")


def _summary(values: NDArray[Any]) -> tuple[int, float, float, float, float, Indices]:
    offsets = values.astype(np.float64)
    offsets -= (mean := float(offsets.mean()))
    ends = float(values.min()), float(values.max())
    return len(values), mean, float(offsets @ offsets), *ends, ranking.leading_digits(values)
