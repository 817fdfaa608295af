"""Adaptive binning."""

from functools import cache
from typing import Annotated, Any, NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Image,
    Images,
    Range,
    aligned,
    blocks,
    node,
)
from aflakpy_nodes.astro.spatial.pooling import pooled
from aflakpy_nodes.astro.spatial.tessellation import Goal, signal_to_noise, tessellate

_WHOLE = slice(None), slice(None)


class Bins(NamedTuple):
    bins: Annotated[Array, AxesOf("signal")]
    signal_to_noise: Annotated[Array, AxesOf("signal")]


@node("astro.adaptive_bins", version=2, measures=True)
def adaptive_bins(
    signal: Image,
    noise: Image | None = None,
    *,
    target: Annotated[float, Range(min=0.1)] = 20.0,
    min_snr: float = 0.5,
) -> Bins:
    """Group pixels into compact bins that each have about the target signal to noise.

    The signal to noise allows for the noise that neighbours share. A pixel that reaches the target
    by itself stays alone. The bins are a weighted Voronoi tessellation (Diehl and Statler 2006).

    Parameters
    ----------
    signal
        A map, such as the mean of a band.
    noise
        Its error, if not the one that it carries.
    target
        The signal to noise wanted. Bins below about 0.8 of it join their neighbours.
    min_snr
        Pixels below this are left out, since they add more noise than signal.

    Returns
    -------
    bins
        Each pixel's bin, numbered from 0; NaN for those left out.
    signal_to_noise
        That of each pixel's bin.
    """
    if noise is None and not signal.has_variance:
        raise AflakError(
            "The signal has no uncertainty. Put the cube through Measure noise, "
            'or link a map of it to "noise".'
        )
    values = signal.data.astype(np.float64)
    variance = (
        signal.read_variance()
        if noise is None
        else np.square(aligned(noise.to(signal.unit), signal)(_WHOLE), dtype=float)
    )
    used = (variance > 0) & (values >= min_snr * np.sqrt(variance))
    if not used.any():
        raise AflakError(f"No pixel has a signal to noise of {min_snr:g}.")
    points, inflation = np.argwhere(used).astype(np.float64), signal.noise.inflation_by_area(2)
    labels = tessellate(points, values[used], variance[used], Goal(target, inflation))
    numbers = np.full(signal.shape, -1)
    numbers[used] = labels

    def as_map(each: NDArray[Any], name: str) -> Array:
        pixels = np.full(signal.shape, np.nan, signal.dtype)
        pixels[used] = each
        return signal.derive(pixels, unit=u.dimensionless_unscaled).labelled(name)

    exact = signal.noise.binned(signal.shape, numbers).inflation()
    reached = (signal_to_noise(labels, values[used], variance[used]) / np.sqrt(exact))[labels]
    return Bins(as_map(labels, "Bin"), as_map(reached, "Signal to noise"))


@node("astro.apply_bins", version=1)
def apply_bins(data: Images, bins: Image) -> Annotated[Array, AxesOf("data")]:
    """Give every pixel the mean of its bin, plane by plane.

    Each pixel carries the error of that mean, and later sums know that a bin's pixels share it.

    Parameters
    ----------
    data
        An image or a cube.
    bins
        A map of bin numbers. NaN and negative numbers are in no bin.

    Returns
    -------
    result
        The binned data, on the same grid.
    """
    aligned(bins, data)
    y, x = np.nonzero(bins.data >= 0)
    if not len(y):
        raise AflakError("The map of bins is empty.")
    numbers, pool = np.unique(bins.data[y, x], return_inverse=True)
    means, variance, noise = pooled(data, len(numbers), pool, y, x, as_bins=True)
    lookup = np.zeros(bins.shape, np.intp)
    lookup[y, x] = pool
    is_binned, variances = bins.data >= 0, variance and cache(variance)

    def spread(table: NDArray[Any], index: blocks.Slices) -> NDArray[Any]:
        return np.where(is_binned[index[-2:]], table[index[:-2]][..., lookup[index[-2:]]], np.nan)

    return data.computed(
        lambda index: spread(means, index),
        (lambda index: spread(variances(), index)) if variances else None,
        inputs=[data, Array.of(means)],
        noise=noise,
    )
