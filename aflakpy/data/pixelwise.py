"""Works on several arrays pixel by pixel, stretching a map or a spectrum over a cube."""

from collections.abc import Callable, Sequence

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike

from aflakpy.data.array import Array
from aflakpy.runtime.blocks import Slices
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Numbers

_MISALIGNMENT = 0.05  # of a pixel or a channel


def pixelwise(
    function: Callable[..., ArrayLike],
    *arrays: Array,
    variance: Callable[[Sequence[Numbers], Sequence[Numbers | float]], ArrayLike] | None = None,
    unit: u.UnitBase | None = None,
) -> Array:
    """Return `function` of the arrays' pixels, with the coordinates of the one with most axes.

    `variance` is given the pixels and their variances, which are 0 for an array that has none.
    The result has no uncertainty unless one of the arrays has. Infinities become NaN.
    """
    like = max(arrays, key=lambda array: array.ndim)
    readers = [aligned(array, like) for array in arrays]

    def values(index: Slices) -> Numbers:
        result = np.asarray(function(*(read(index) for read in readers)))
        return np.where(np.isinf(result), np.nan, result)

    def spread(index: Slices) -> ArrayLike:
        assert variance is not None
        pairs = zip(arrays, readers, strict=True)
        known = [read(index, variance=True) if a.has_variance else 0.0 for a, read in pairs]
        return variance([read(index).astype(np.float64) for read in readers], known)

    is_known = variance is not None and any(array.has_variance for array in arrays)
    return like.computed(values, spread if is_known else None, inputs=arrays, unit=unit)


def aligned(array: Array, like: Array) -> Callable[..., Numbers]:
    """Return a reader of `array` that takes slices of `like`, and gives what broadcasts to them.

    A map lines up with the last axes. A spectrum lines up with the spectral axis, or the first.
    """
    first = like.ndim - array.ndim
    if array.ndim == 1:
        first = like.axes.index(like.spectral) if like.spectral else 0
    if array is not like:
        _check_fit(array, like, first)
    trailing = (..., *(np.newaxis for _ in range(like.ndim - first - array.ndim)))

    def read(index: Slices, *, variance: bool = False) -> Numbers:
        own = index[first : first + array.ndim]
        return (array.read_variance(own) if variance else array.read(own))[trailing]

    return read


def _check_fit(array: Array, like: Array, first: int) -> None:
    if first < 0 or array.shape != like.shape[first : first + array.ndim]:
        raise AflakError(f"An array of shape {array.shape} does not fit one of shape {like.shape}.")
    ours, theirs = array.spectral, like.spectral
    if ours and theirs and ours is not theirs and len(ours.centres) == len(theirs.centres):
        gaps = np.abs(ours.convert(ours.centres, ours.unit, theirs.unit) - theirs.centres)
        if (gaps > _MISALIGNMENT * np.abs(theirs.steps)).any():
            raise AflakError(
                f"The spectral axes differ: {ours.describe()} and {theirs.describe()}. "
                "Resample one onto the other."
            )
    if array.sky and like.sky and array.sky.cards != like.sky.cards:
        height, width = like.shape[-2:]
        corners = np.array([(0, width - 1, 0), (0, 0, height - 1)], dtype=float)
        if not np.allclose(array.sky.onto(like.sky, *corners), corners, atol=_MISALIGNMENT):
            raise AflakError("The arrays lie on different grids of the sky. Reproject one of them.")
