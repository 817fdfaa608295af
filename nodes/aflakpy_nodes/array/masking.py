"""Blanks pixels, fills them, and gets at their uncertainty."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.units import Quantity

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Images,
    Region,
    aligned,
    blanked,
    node,
    pixelwise,
    warn,
)


class Uncertainty(NamedTuple):
    error: Annotated[Array, AxesOf("array")]
    signal_to_noise: Annotated[Array, AxesOf("array")]


@node("array.threshold", version=1)
def threshold(
    array: Array,
    *,
    low: float | Quantity | None = None,
    high: float | Quantity | None = None,
    judged_by: Array | None = None,
) -> Annotated[Array, AxesOf("array", "judged_by")]:
    """Blank the pixels that lie outside some limits.

    Parameters
    ----------
    array
        The data.
    low, high
        The least and the greatest value to keep. A bare number is in the data's unit.
    judged_by
        Another array to hold against the limits, such as a signal-to-noise map.

    Returns
    -------
    result
        The data, with NaN outside the limits.
    """
    judge = array if judged_by is None else judged_by
    least, most = _in_unit(low, judge, -np.inf), _in_unit(high, judge, np.inf)
    return _kept_where(array, judge, lambda values: (values >= least) & (values <= most))


@node("array.mask", version=1)
def mask(
    array: Array, keep: Array, *, invert: bool = False
) -> Annotated[Array, AxesOf("array", "keep")]:
    """Blank the pixels where a mask is 0 or NaN.

    Parameters
    ----------
    array
        The data.
    keep
        The mask. A map or a spectrum is stretched over a cube.
    invert
        Whether to keep those pixels instead, and blank the rest.

    Returns
    -------
    result
        The data, with NaN where it is masked.
    """
    return _kept_where(array, keep, lambda values: (np.abs(values) > 0) != invert)


@node("array.mask_region", version=2)
def mask_region(
    array: Images, region: Region, *, invert: bool = False
) -> Annotated[Array, AxesOf("array")]:
    """Blank the pixels that are mostly outside a region.

    Parameters
    ----------
    array
        An image or a cube.
    region
        The part to keep.
    invert
        Whether to blank the region instead.

    Returns
    -------
    result
        The data, with NaN where it is masked.
    """
    inside = region.weights(array) >= 0.5
    if not inside.any():
        warn(f"The region {str(region)[:80]} holds no pixel of the image.")
    return mask(array, Array.of(inside), invert=invert)


@node("array.fill", version=1, title="Fill blanks")
def fill(array: Array, value: float | Quantity = 0.0) -> Annotated[Array, AxesOf("array")]:
    """Put a value in place of NaN. It counts as exact.

    Parameters
    ----------
    array
        The data.
    value
        A bare number is in the data's unit.

    Returns
    -------
    result
        The data, with no blanks.
    """
    number = _in_unit(value, array, 0.0)
    return pixelwise(
        lambda values: np.where(np.isnan(values), number, values),
        array,
        variance=lambda values, variances: np.where(np.isnan(values[0]), 0, variances[0]),
    )


@node("array.uncertainty", version=1, measures=True)
def uncertainty(array: Array) -> Uncertainty:
    """Show the uncertainty that an array carries.

    Parameters
    ----------
    array
        Data with an uncertainty, from their file or from the node that made them.

    Returns
    -------
    error
        One standard deviation.
    signal_to_noise
        The data over their error.
    """
    if not array.has_variance:
        raise AflakError('This array has no uncertainty. Give it one with "Set error".')
    error = array.computed(lambda index: np.sqrt(array.read_variance(index)))
    ratio = pixelwise(np.divide, array, error, unit=u.dimensionless_unscaled)
    return Uncertainty(error.labelled("Error"), ratio.labelled("Signal to noise"))


@node("array.set_error", version=1)
def set_error(array: Array, error: Array | float | Quantity) -> Annotated[Array, AxesOf("array")]:
    """Give an array an uncertainty, in place of any that it has.

    Parameters
    ----------
    array
        The data.
    error
        One standard deviation. A map or a spectrum is stretched over a cube, and a bare number is
        in the data's unit.

    Returns
    -------
    result
        The same data with that uncertainty.
    """
    sigma = (
        error.to(array.unit) if isinstance(error, Array) else Array.of(_in_unit(error, array, 0))
    )
    read = aligned(sigma, array)
    return array.computed(array.read, lambda index: np.square(read(index), dtype=np.float64))


def _kept_where(array: Array, judge: Array, test: Callable[[Any], Any]) -> Array:
    read = aligned(judge, array)

    def values(index: Any) -> Any:
        pixels = array.read(index)
        return blanked(pixels, test(pixels if judge is array else read(index)))

    return array.computed(values, array.read_variance if array.has_variance else None)


def _in_unit(value: float | Quantity | None, array: Array, otherwise: float) -> float:
    if not isinstance(value, Quantity):
        return otherwise if value is None else value
    return float(Array.of(value.value, unit=value.unit).to(array.unit).data)
