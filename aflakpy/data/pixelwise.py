"""Works on several arrays pixel by pixel, stretching a map or a spectrum over a cube."""

from collections.abc import Callable, Sequence
from functools import partial

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike, NDArray

from aflakpy.data.array import Array
from aflakpy.data.combining import check_grids, first_axis
from aflakpy.data.noise.blending import combined
from aflakpy.data.noise.carried import Noise
from aflakpy.runtime.blocks import Slices
from aflakpy.types.aliases import Floats, Numbers


def pixelwise(
    function: Callable[..., ArrayLike],
    *arrays: Array,
    variance: Callable[[Sequence[Numbers], Sequence[Numbers | float]], ArrayLike] | None = None,
    unit: u.UnitBase | None = None,
    is_interim: bool = False,
) -> Array:
    """Return `function` of the arrays' pixels, with the coordinates of the one with most axes.

    `variance` is given the pixels and their variances, which are 0 for an array that has none.
    The result has no uncertainty unless one of the arrays has. Infinities become NaN. For
    `is_interim`, see `Array.computed`.
    """
    like = max(arrays, key=lambda array: array.ndim)
    readers = [aligned(array, like) for array in arrays]

    def values(index: Slices) -> Numbers:
        result = np.asarray(function(*(read(index) for read in readers)))
        is_endless = np.isinf(result)
        return np.where(is_endless, np.nan, result) if is_endless.any() else result

    def spread(index: Slices, noisy: Sequence[Array] = arrays) -> ArrayLike:
        assert variance is not None
        pairs = zip(arrays, readers, strict=True)
        known = [
            read(index, variance=True) if a.has_variance and a in noisy else 0.0
            for a, read in pairs
        ]
        return variance([read(index).astype(np.float64) for read in readers], known)

    noisy = [array for array in arrays if array.has_variance]
    computed = partial(like.computed, inputs=arrays, unit=unit, is_interim=is_interim)
    if variance is None or not noisy:
        return computed(values)
    each = [_stretched(array, like) for array in noisy]
    noise = combined(each, partial(_shares, noisy, like, spread), like.ndim)
    return computed(values, spread, noise=noise, is_simple=True)


def _shares(noisy: list[Array], like: Array, spread: Callable[..., ArrayLike]) -> list[float]:
    """Return what each array adds to the variance, in the middle of the data."""
    index = tuple(slice(max(0, n // 2 - 16), n // 2 + 16) for n in like.shape)
    with np.errstate(all="ignore"):
        return [float(np.mean(np.nan_to_num(spread(index, [each]), posinf=0))) for each in noisy]


def _stretched(array: Array, like: Array) -> Noise:
    if array.ndim == like.ndim:
        return array.noise
    numbers = {axis: axis + first_axis(array, like) for axis in range(array.ndim)}
    others = [axis for axis in range(like.ndim) if axis not in numbers.values()]
    return array.noise.renumbered(numbers).shared(like.shape, others)


def aligned(array: Array, like: Array) -> Callable[..., Numbers]:
    """Return a reader of `array` that takes slices of `like`, and gives what broadcasts to them.

    A map lines up with the last axes. A spectrum lines up with the spectral axis, or the first.
    """
    first = first_axis(array, like)
    if array is not like:
        check_grids(array, like)
    trailing = (..., *(np.newaxis for _ in range(like.ndim - first - array.ndim)))

    def read(index: Slices, *, variance: bool = False) -> Numbers:
        own = index[first : first + array.ndim]
        return (array.read_variance(own) if variance else array.read(own))[trailing]

    return read


def valid_pairs(x: Array, y: Array) -> tuple[Floats, Floats, NDArray[np.int32]]:
    """Return two maps' values where both are valid, and the (x, y) of each such pixel."""
    like = max(x, y, key=lambda array: array.ndim)
    both = (aligned(each, like)((slice(None),) * like.ndim) for each in (x, y))
    across, up = np.broadcast_arrays(*np.atleast_2d(*both))
    valid = np.isfinite(across) & np.isfinite(up)
    pixels = np.empty((2, np.count_nonzero(valid)), np.int32)
    for row, numbers in zip(pixels[::-1], np.indices(valid.shape, np.int32, True), strict=True):
        row[:] = np.broadcast_to(numbers, valid.shape)[valid]
    return across[valid], up[valid], pixels.T
