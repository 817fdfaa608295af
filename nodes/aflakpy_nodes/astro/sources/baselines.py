"""Takes off what is left of continuum sources, which a search would take for very wide lines."""

import itertools
import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import MAD_TO_SIGMA, Array, AxesOf, Cube, Floats, blocks, median_along, node, warn
from aflakpy_nodes.astro.sources.free_parts import (
    fitted,
    free_by_source,
    is_continuum,
    line_through,
)
from aflakpy_nodes.astro.sources.interference import channel_offsets
from aflakpy_nodes.astro.sources.resolution import beam_sigma, channel_speeds, with_quick_errors
from aflakpy_nodes.astro.spectra import sides
from aflakpy_nodes.astro.spectra.band_ends import CLOUD
from aflakpy_nodes.astro.spectra.channels import along_first, axis_of
from aflakpy_nodes.astro.spectra.flaws import in_common_beam, warn_of_common_beam

_MIDDLE = 0.6  # of the strongest continuum nearby
_AROUND = 4  # the beam's sigmas, out to which a continuum source's faint rim is taken off too
_PATCH = 64  # pixels
_OVER_A_CLOUD = 5.0  # sigma in one channel


class Levelled(NamedTuple):
    cube: Annotated[Array, AxesOf("cube")]
    continuum: Annotated[Array, AxesOf("cube", drop_first=1)]


@node("astro.level_baselines", version=1)
def level_baselines(cube: Cube) -> Levelled:
    """Subtract a straight baseline from the spectra that show one, and leave the rest as they are.

    A baseline must show at both ends of the band, and the rest must lie above it or mostly on it.
    One flat side will do if a bright line runs off the other. A line that fills the band is kept.
    For a curved continuum, use Fit continuum. Up to four channels in a row that are raised evenly
    over the whole field are levelled too. If the beams differ enough to bend the spectra of a
    continuum source, all are first smoothed to one.

    Parameters
    ----------
    cube
        The data.

    Returns
    -------
    cube
        The data less the baselines. If they had no errors, those are measured.
    continuum
        What was subtracted at the middle of the band.
    """
    if (common := in_common_beam(cube)) is not cube:
        levelled = _levelled(common)
        if levelled.continuum.data.any():
            warn_of_common_beam(common)
            return levelled
    return _levelled(cube)


def _levelled(cube: Array) -> Levelled:
    cube = _without_offsets(with_quick_errors(cube))
    level, slope = terms = np.zeros((2, *cube.shape[1:]), cube.dtype)
    ramp = np.linspace(-1, 1, cube.shape[0], dtype=cube.dtype)
    if cube.shape[0] >= sides.FEWEST_PARTS:
        _fit_baselines(cube, ramp, terms)
    continuum = cube.derive(level, axes=cube.axes[1:]).labelled("Continuum")
    if not terms.any():
        return Levelled(cube, continuum)
    warn(f"A continuum was taken off {np.count_nonzero(level):,} of {level.size:,} spectra.")

    def values(index: blocks.Slices) -> NDArray[Any]:
        found, sky = cube.read(index), index[1:]
        if not level[sky].any():
            return found
        baseline = level[sky] + slope[sky] * along_first(ramp[index[0]], 3)
        return np.asarray(found - baseline * (found != 0))  # padding stays 0

    noise = cube.noise.noting("The error of the continuum that was subtracted is not included.")
    return Levelled(cube.computed(values, cube.read_variance, noise=noise), continuum)


def _without_offsets(cube: Array) -> Array:
    if not (offsets := channel_offsets(cube).astype(cube.dtype)).any():
        return cube
    count = np.count_nonzero(offsets)
    warn(f"An offset over the whole field was taken off {count:,} of {len(offsets):,} channels.")

    def values(index: blocks.Slices) -> NDArray[Any]:
        found = cube.read(index)
        return np.asarray(found - along_first(offsets[index[0]], 3) * (found != 0))

    return cube.computed(values, cube.read_variance, noise=cube.noise)


def _fit_baselines(cube: Array, ramp: Floats, terms: Floats) -> None:
    """Write the level and the slope into `terms`, where there is a continuum."""
    from scipy.ndimage import maximum_filter

    edges = sides.edges_of_parts(cube.shape[0])
    places = np.array([ramp[low:high].mean() for low, high in itertools.pairwise(edges)])
    sums, beam = _sums(cube, edges), beam_sigma(cube)
    blur, around = max(1.0, beam), math.ceil(_AROUND * max(1.0, beam))
    inflation = max(_inflation(cube, cube.shape[0] / len(places), blur), _scatter(sums, blur) ** 2)
    is_cloud = channel_speeds(axis_of(cube)).sum() < CLOUD

    def work(block: blocks.Block) -> Floats:
        both = sums[block.padded]
        totals, weights = both[::2], both[1::2]
        with np.errstate(all="ignore"):
            # Smoothed data decide which parts are free of lines, and whether there is a continuum.
            means, heavy = _smoothed(both, blur)
            errors = np.sqrt(inflation / heavy)
            baseline = line_through(means, errors, places)
            is_seed = is_continuum(means, errors, baseline)
            # The rim of a wide line is too faint to show its empty ends, so the middle decides.
            strength = np.sqrt(np.nansum((baseline.line / errors) ** 2, axis=0))
            is_seed &= strength >= _MIDDLE * maximum_filter(strength, 2 * around + 1)
            if is_cloud:
                in_one_channel = np.sqrt(cube.shape[0] / heavy.sum(axis=0))
                is_seed &= np.abs(baseline.line).min(axis=0) > _OVER_A_CLOUD * in_one_channel
            is_taken = maximum_filter(is_seed, 2 * around + 1)
            is_free = free_by_source(means, errors, places, baseline, is_taken)
            found = fitted(totals / weights, weights * is_free, places)
        return np.where(is_taken & np.isfinite(found), found, 0)

    parts = blocks.tiles(sums.shape, 2 * around + math.ceil(4 * blur), cost=4)
    for block, found in zip(parts, blocks.each_block(work, parts), strict=True):
        terms[(slice(None), *block.index[1:])] = found[(slice(None), *block.core[1:])]


def _sums(cube: Array, edges: NDArray[Any]) -> Any:
    """Return two planes for each part of the band: its sum of weighted values, and of weights."""
    shape = 2 * (len(edges) - 1), *cube.shape[1:]

    def work(block: blocks.Block) -> Floats:
        number = block.index[0].start // 2
        part, found = cube[edges[number] : edges[number + 1]], np.zeros((2, *shape[1:]))
        for slab in blocks.slabs(part.shape):
            values, valid, variance = part.reading(slab.index)
            assert variance is not None
            is_known = valid & (variance > 0) & (values != 0)  # padding is exactly 0
            weights = np.divide(1, variance, out=np.zeros(values.shape), where=is_known)
            found[0] += np.einsum("kyx,kyx->yx", weights, np.where(is_known, values, 0))
            found[1] += weights.sum(axis=0)
        return found

    return blocks.assemble(work, blocks.grid(shape, (2, *shape[1:]), 0), shape, np.float64)


def _smoothed(sums: Floats, blur: float) -> tuple[Floats, Floats]:
    """Return each part's mean around each pixel, and its weight."""
    from scipy.ndimage import gaussian_filter

    soft = gaussian_filter(sums, (0, blur, blur), mode="constant")
    return soft[::2] / np.where(soft[1::2] > 0, soft[1::2], np.nan), soft[1::2]


def _scatter(sums: Any, blur: float) -> float:
    """Return the root of `_inflation` as mid-field shows it, lest the errors be too small."""
    patch = (slice(max(0, n - _PATCH) // 2, (n + _PATCH) // 2) for n in sums.shape[1:])
    means, weights = _smoothed(sums[(slice(None), *patch)], blur)
    bends = np.abs(np.diff(means, 2, axis=0)) * np.sqrt(weights[1:-1] / 6)
    return MAD_TO_SIGMA * float(np.nan_to_num(median_along(bends.reshape(-1))))


def _inflation(cube: Array, depth: float, blur: float) -> float:
    """Return the variance of a part's smoothed mean, over that of its mean in white noise."""
    sky, along = (cube.noise.correlation.kernel(axes) for axes in ((1, 2), (0,)))
    y, x, lags = (np.arange(length) - length // 2 for length in (*sky.shape, len(along)))
    overlap = np.exp(-np.add.outer(y**2, x**2) / (4 * blur**2)) / (4 * np.pi * blur**2)
    return float(np.sum(sky * overlap) * np.sum(along * np.maximum(0, 1 - np.abs(lags) / depth)))
