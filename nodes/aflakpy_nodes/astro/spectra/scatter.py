"""Measures the noise of data that bring none."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    MAD_TO_SIGMA,
    AflakError,
    Array,
    AxesOf,
    Band,
    Floats,
    Spectra,
    blocks,
    median_along,
    node,
)
from aflakpy_nodes.astro.spectra.channels import ALL_CHANNELS, PerSpectrum, along_first, within

_WEAK = 0.3  # a correlation below which the gap between channels is wide enough
_PATTERN_CHANNELS = 192
_LEAST_WIDTH = 9
_PROBE, _MOST_BLANK_PERIOD = 48, 8  # channels
_MEDIAN_SCATTER = 1.17  # of a deviation found from the median of n values, times the root of n
_SURE_RISE = 60  # a chi-square of 5 terms, with room for the scatter of medians and shared channels
_STEP = 1.1  # tolerances, as a field offers many places for a step
_OWN = 0.9  # of a pixel's own scatter: its least noise, where it may be either side of a step
_ALIKE = 0.15  # in the logarithm of the noise
_STEADY = 2000  # independent values behind a level or a point of the pattern: 2.6% of scatter


@node("astro.noise", version=2, title="Estimate noise", measures=True)
def noise(data: Spectra, band: Band = ALL_CHANNELS) -> PerSpectrum:
    """Estimate each spectrum's noise from the differences between its channels.

    A continuum does not matter, and nor do lines that are a few channels wide or more.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to use.

    Returns
    -------
    result
        One standard deviation; NaN where there is no scatter to measure.
    """
    part = within(data, band)
    curvature = _curvature(part)
    sigma, parts = np.empty(part.shape[1:], part.dtype), blocks.tiles(curvature.shape)
    found = blocks.each_block(lambda block: _deviations(curvature.read(block.index)), parts)
    for block, deviations in zip(parts, found, strict=True):
        sigma[block.index[1:]] = deviations
    return part.derive(sigma, axes=part.axes[1:]).labelled("Noise")


@node("astro.measure_noise", version=2)
def measure_noise(data: Spectra) -> Annotated[Array, AxesOf("data")]:
    """Give data the errors that their own scatter shows, in the place of any that they had.

    The noise is a level for each channel, times a pattern on the sky such as that of a primary
    beam or a mosaic. It is measured on the differences between channels, so emission that fills
    the band does not raise it. Put this before any mask.

    Parameters
    ----------
    data
        A spectrum or a cube.

    Returns
    -------
    result
        The same values, with errors.
    """
    return _with_measured_errors(data)


def with_errors(data: Array, enough: int | None = None) -> Array:
    """Return the data with their own errors, or else with measured ones.

    If a plane has several times `enough` pixels, its level is measured on only some of its rows.
    """
    return data if data.has_variance else _with_measured_errors(data, enough)


def _with_measured_errors(data: Array, enough: int | None = None) -> Array:
    curvature = _curvature(data)
    area = data.noise.correlation.kernel(range(1, data.ndim)).sum()
    edge = (data.shape[0] - curvature.shape[0]) // 2
    pattern = _pattern(curvature, area, edge)
    step = max(1, pattern.size // enough) if enough else 1
    rows = (slice(None, None, step),) if data.ndim == 3 else ()
    sample, own = (each[(slice(None), *rows)] for each in (curvature, data[edge:-edge]))
    levels, counts = _levels(sample, pattern[rows])
    if not np.isfinite(levels).any():
        raise AflakError("These data have no scatter from which to measure their noise.")
    # Where blank channels are so many, the correlation across the field could not be measured.
    if data.ndim > 1 and data.shape[-1] >= _LEAST_WIDTH and _gap_past_blanks(data, 1) == 1:
        # A narrow line or one noisy channel shows between channels, but not across the field.
        across = _gap_along(data, data.ndim - 1)
        margin = 1 + _tolerance(counts / area)
        for values in sample, own:
            other = _levels(values, pattern[rows], across)[0]
            levels = np.where(other * np.maximum(margin, 1.2) < levels, other, levels)
    levels = _with_ends(_steadied(levels, counts / area), data, pattern, area)

    def variance(index: blocks.Slices) -> Floats:
        return np.square(along_first(levels[index[0]], data.ndim) * pattern[index[1:]])

    noted = data.noise.noting("The errors were measured from the data.")
    return data.computed(data.read, variance, noise=noted)


def _gap_along(data: Array, axis: int) -> tuple[int, float]:
    """Return a gap over which the noise differs, and its curvature's variance over its own."""
    kernel = data.noise.correlation.kernel([axis])
    lags = np.r_[kernel[len(kernel) // 2 :], np.zeros(len(kernel) + 2 * _MOST_BLANK_PERIOD)]
    gap = min(int(np.argmax(lags < _WEAK)), (data.shape[axis] - 1) // 4 or 1)
    if axis == 0:
        gap = _gap_past_blanks(data, gap)
    return gap, float(1.5 - 2 * lags[gap] + lags[2 * gap] / 2)


def _gap_past_blanks(data: Array, least: int) -> int:
    """Return the first gap that joins three valid channels, where blank ones come in a pattern."""
    start, across = max(0, data.shape[0] // 2 - _PROBE // 2), data.shape[1:]
    probe = data.read((slice(start, start + _PROBE), *(slice(0, n, -(-n // 8)) for n in across)))
    is_valid = np.asarray((np.abs(probe) > 0).reshape(len(probe), -1).any(axis=1))
    for gap in range(least, least + _MOST_BLANK_PERIOD):
        if (is_valid[: -2 * gap] & is_valid[gap:-gap] & is_valid[2 * gap :]).any():
            return gap
    return least


def _curvature(data: Array) -> Array:
    """Return each channel less the mean of two beside it, scaled to the noise of one channel."""
    gap, scale = _gap_along(data, 0)
    if data.shape[0] < 3 or scale < 1e-6:
        raise AflakError("The noise cannot be measured without three channels that differ.")
    low, centre, high = data[: -2 * gap], data[gap:-gap], data[2 * gap :]

    def values(index: blocks.Slices) -> NDArray[Any]:
        found = (centre.read(index) - (low.read(index) + high.read(index)) / 2) / scale**0.5
        return np.where(found == 0, np.nan, found)  # as in padding

    return centre.computed(values)


def _deviations(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(MAD_TO_SIGMA * median_along(np.abs(values)))


def _pattern(curvature: Array, area: float, gap: int) -> Floats:
    """Return the noise across the field, but for a factor."""
    from scipy.ndimage import gaussian_filter

    if curvature.ndim == 1:
        return np.ones(())
    step = -(-curvature.shape[0] // _PATTERN_CHANNELS)
    while math.gcd(step, gap) > 1:  # or it could meet only the blank channels
        step += 1
    sample = curvature[::step]
    levels = _levels(sample, np.ones(sample.shape[1:]))[0]
    sigma, counts = np.empty(sample.shape[1:]), np.empty(sample.shape[1:])

    def work(block: blocks.Block) -> tuple[NDArray[Any], NDArray[Any]]:
        values = sample.read(block.index) / along_first(levels, sample.ndim)
        return _deviations(values), (values == values).sum(axis=0)

    parts = blocks.tiles(sample.shape)
    for block, found in zip(parts, blocks.each_block(work, parts), strict=True):
        sigma[block.index[1:]], counts[block.index[1:]] = found
    width = (_STEADY * area / max(1, counts.max()) / (4 * np.pi)) ** (1 / sigma.ndim)
    weights = gaussian_filter(counts, width)
    bowl = _bowl(sigma, counts / area)
    total = gaussian_filter(np.nan_to_num(sigma) / bowl * counts, width)
    smooth = bowl * total / np.where(weights > 0, weights, np.nan)
    sigma, counts = np.nan_to_num(sigma), counts * (sigma > 0)
    if not _has_steps(np.nan_to_num(sigma / smooth), counts, width, area):
        return np.asarray(smooth)
    # A step can pass for a bowl, and a bowl for steps, so the higher reading is taken.
    stepped = [base * _smoothed_by_level(sigma / base, counts, width) for base in (1, bowl)]
    return np.asarray(np.max([*stepped, _OWN * sigma], axis=0))


def _has_steps(ratio: Floats, counts: Floats, width: float, area: float) -> bool:
    """Whether a strip or a patch is surely noisier than a smooth pattern, as at a mosaic's seam."""
    from scipy.ndimage import uniform_filter

    strips = 1 + 2 * round(4 * width) * np.eye(ratio.ndim, dtype=int)
    for sides in *strips, np.full(ratio.ndim, 1 + 2 * round(width / 2)):
        weights, total = (
            uniform_filter(x, sides, mode="constant") for x in (counts, ratio * counts)
        )
        beams = np.prod(np.sqrt(1 + (sides**2 - 1) / area))
        if (total > 1e-3 + weights * (1 + _STEP * _tolerance(weights * beams))).any():
            return True
    return False


def _smoothed_by_level(sigma: Floats, counts: Floats, width: float) -> Floats:
    """Average each pixel's noise with that of the neighbours like it, which keeps steps."""
    from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

    # Closing the dips keeps a noisy pixel that is low by chance from passing for a quiet one.
    logs = np.log(np.where(sigma > 0, sigma, np.median(sigma[sigma > 0])))
    guide = minimum_filter(maximum_filter(logs, 3), 3)
    total, weight = np.zeros((2, *sigma.shape))
    for level in np.unique(np.round(guide / _ALIKE)) * _ALIKE:
        likeness = np.exp(-0.5 * ((guide - level) / _ALIKE) ** 2)
        total += likeness * gaussian_filter(likeness * counts * sigma, width)
        weight += likeness * gaussian_filter(likeness * counts, width)
    return np.asarray(total / np.where(weight > 0, weight, np.nan))


def _bowl(sigma: Floats, counts: Floats) -> Floats:
    """Return the rise towards the edges that a primary beam gives, which smoothing would flatten.

    It is the inverse of a Gaussian, and 1 where no such rise is significant.
    """
    if sigma.ndim != 2 or not (is_known := sigma > 0).any():
        return np.ones(())
    y, x = np.ix_(*(np.linspace(-1, 1, length) for length in sigma.shape))
    terms = np.ones((1, 1)), y, x, y * x, y**2, x**2
    weights, logs = counts * is_known, np.log(np.where(is_known, sigma, 1))
    normal = [[np.sum(weights * a * b) for a in terms] for b in terms]
    factors = np.linalg.lstsq(normal, [np.sum(weights * logs * a) for a in terms], rcond=None)[0]
    fit: Any = sum(factor * term for factor, term in zip(factors, terms, strict=True))
    fit = np.clip(fit, fit[is_known].min(), fit[is_known].max()) - np.average(fit, weights=weights)
    is_rising = factors[-2:].sum() > 0 and np.sum(weights * fit**2) > _SURE_RISE
    return np.asarray(np.exp(fit)) if is_rising else np.ones(())


def _levels(
    curvature: Array, pattern: Floats, across: tuple[int, float] | None = None
) -> tuple[Floats, Floats]:
    """Return each channel's noise over the pattern, and how many pixels it rests on.

    With a gap and a scale, it is measured on the curvature along x.
    """

    def work(block: blocks.Block) -> Floats:
        values = curvature.read(block.index) / pattern
        if across:
            gap, scale = across
            sides = (values[..., : -2 * gap] + values[..., 2 * gap :]) / 2
            values = (values[..., gap:-gap] - sides) / max(scale, 1e-6) ** 0.5
            values[values == 0] = np.nan
        flat = values.reshape(len(values), -1).T
        return np.array([_deviations(flat), (flat == flat).sum(axis=0)], np.float64)

    levels, counts = np.hstack(list(blocks.each_block(work, blocks.slabs(curvature.shape))))
    return levels, counts


def _with_ends(levels: Floats, data: Array, pattern: Floats, area: float) -> Floats:
    """Add the levels of the channels at each end, from how they differ from those further in."""
    gap = (data.shape[0] - len(levels)) // 2
    kernel = data.noise.correlation.kernel([0])
    shared = min(_WEAK, np.r_[kernel[len(kernel) // 2 :], np.zeros(gap)][gap])

    def beside(level: float, outer: Array, inner: Array) -> Floats:
        steps = outer.computed(lambda index: outer.read(index) - inner.read(index))
        found, counts = _levels(steps, pattern)
        own = np.sqrt(np.fmax(found**2 / (1 - shared) - level**2, 0))
        return np.where(own > level * (1 + _tolerance(counts / area)), own, level)

    first = beside(levels[0], data[:gap], data[gap : 2 * gap])
    return np.concatenate([first, levels, beside(levels[-1], data[-gap:], data[-2 * gap : -gap])])


def _tolerance(counts: Floats) -> Floats:
    """Return the share by which a level from so many independent values may stray by chance."""
    return np.asarray(4 * _MEDIAN_SCATTER / np.sqrt(np.maximum(counts, 1)))


def _steadied(levels: Floats, counts: Floats) -> Floats:
    """Give each channel the median of its neighbours, unless it truly differs from them."""
    from scipy.ndimage import median_filter

    known = np.flatnonzero(levels > 0)
    typical = max(1.0, float(np.median(counts[known])))
    span = min(int(_STEADY / typical / 2), (len(known) - 1) // 2, 250) * 2 + 1
    steady = median_filter(levels[known], span, mode="mirror")
    differs = np.abs(levels[known] / steady - 1) > _tolerance(counts[known])
    return np.interp(np.arange(len(levels)), known, np.where(differs, levels[known], steady))
