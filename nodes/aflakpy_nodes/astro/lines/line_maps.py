"""Maps of a line's strength, position and width that need no model of it."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from astropy.units import Quantity, dimensionless_unscaled
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Band,
    Floats,
    Range,
    Spectra,
    aligned,
    blanked,
    blocks,
    brightness,
    covariance_of_sums,
    matched,
    node,
    pixelwise,
    plane_sums,
)
from aflakpy_nodes.astro.lines.masks import signal_in
from aflakpy_nodes.astro.spectra.channels import (
    ALL_CHANNELS,
    PerSpectrum,
    at_the_line,
    axis_of,
    is_jansky_by_wavelength,
    to_combine,
    within,
)
from aflakpy_nodes.astro.spectra.scatter import with_errors
from aflakpy_nodes.astro.spectra.spectral_axes import convert_axis

_MARGIN = 32  # channels beside a band, in which its noise is measured and its sources are traced


class Moments(NamedTuple):
    moment0: PerSpectrum
    moment1: PerSpectrum
    dispersion: PerSpectrum


class Peak(NamedTuple):
    value: PerSpectrum
    position: PerSpectrum
    channel: PerSpectrum


@node("astro.moments", version=2, measures=True)
def moments(
    data: Spectra,
    band: Band = ALL_CHANNELS,
    mask: Spectra | None = None,
    *,
    min_snr: Annotated[float, Range(min=0)] = 0.0,
) -> Moments:
    """Map a line's integral, centroid and width. Subtract any continuum first.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to use.
    mask
        Where given, only the pixels at which it is above 0 count.
    min_snr
        If above 0, a centroid and a width are given only where the integral has this signal to
        noise. Errors are then measured for data that have none. With no mask, that of Signal mask
        is used.

    Returns
    -------
    moment0
        The sum of value x channel width; NaN where no pixel counts.
    moment1
        The centroid, in the unit of the spectral axis.
    dispersion
        The square root of the second moment about the centroid; NaN where that is negative.
    """
    part = to_combine(*_masked(data, band, mask, min_snr))
    axis = axis_of(part)
    middle, widths = axis.centres.mean(), np.abs(axis.steps)
    powers = np.vander(axis.centres - middle, 3, increasing=True).T
    (total, first, second), counts, covariance = plane_sums(part, widths * powers)
    with np.errstate(divide="ignore", invalid="ignore"):
        total = np.where(counts > 0, total, np.nan)
        mean, square = (np.where(total != 0, moment / total, np.nan) for moment in (first, second))
        # A line of one channel has no width, whatever the rounding says.
        spread = np.where(np.abs(square - mean**2) < 1e-13 * square, 0, square - mean**2)
        sigma = np.sqrt(spread)

    def variance_of(*slopes: Any) -> Floats:
        """Return the variance of what has these slopes by the first few of the three sums."""
        pairs = itertools.product(enumerate(slopes), repeat=2)
        return np.asarray(sum(a * b * covariance()[i][j] for (i, a), (j, b) in pairs))

    if min_snr:
        is_faint = total**2 < min_snr**2 * variance_of(1)
        mean, sigma = (np.where(is_faint | (total < 0), np.nan, each) for each in (mean, sigma))

    def sigma_variance() -> Any:
        return variance_of(mean**2 - spread, -2 * mean, 1) / (2 * sigma * total) ** 2

    def mean_variance() -> Any:
        return variance_of(-mean, 1) / total**2

    maps = (
        _map(part, total, lambda: variance_of(1), part.unit * axis.unit, "Moment 0"),
        _map(part, middle + mean, mean_variance, axis.unit, axis.name, precise=True),
        _map(part, sigma, sigma_variance, axis.unit, "Dispersion"),
    )
    field = [float(np.nansum(moment)) for moment in (total, first, second)]
    return Moments(*(at_the_line(each, float(middle), field) for each in maps))


@node("astro.line_flux", version=2, measures=True)
def line_flux(data: Spectra, band: Band, continuum: Array | None = None) -> PerSpectrum:
    """Integrate a line above its continuum.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels that hold the line.
    continuum
        A map, or one value for each pixel of the data. Its error is taken as shared by all
        channels.

    Returns
    -------
    result
        The sum of (data - continuum) x channel width over the valid channels. Emission is positive.
        Jy on a wavelength axis are integrated over frequency.
    """
    if is_jansky_by_wavelength(data):
        channels = band.channels(axis_of(data))
        data, band = convert_axis(data, "Hz"), Band(channels.start, channels.stop)
    if continuum is None:
        flux = _integral(data, band, lambda f: f, lambda f: 1.0)
    else:
        level = matched(continuum, data)
        flux = _integral(data, band, lambda f, c: f - c, lambda f, c: 1.0, level, lambda f, c: 1.0)
    return flux.labelled("Line flux")


@node("astro.integrated_width", version=1, title="Integrated equivalent width", measures=True)
def integrated_width(data: Spectra, band: Band, continuum: Array) -> PerSpectrum:
    """Integrate 1 - data / continuum over a band.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels that hold the line.
    continuum
        A map, or one value for each pixel of the data. Its error is taken as shared by all
        channels.

    Returns
    -------
    result
        The equivalent width. Absorption is positive. Channels whose continuum is not positive are
        left out, and NaN is left where none remains.
    """

    def depth(f: Any, c: Any) -> Any:
        return np.where(c > 0, 1 - f / c, np.nan)

    level = matched(continuum, data)
    data, level = (replace(each, unit=dimensionless_unscaled) for each in (data, level))  # a ratio
    width = _integral(data, band, depth, lambda f, c: 1 / c, level, lambda f, c: f / c**2)
    return width.scaled(1, axis_of(data).unit).labelled("Equivalent width")


@node("astro.peak", version=1, measures=True)
def peak(data: Spectra, band: Band = ALL_CHANNELS, *, lowest: bool = False) -> Peak:
    """Find each spectrum's highest channel. Of equal ones, the first is taken.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        The channels to search.
    lowest
        Whether to find the lowest instead, for absorption.

    Returns
    -------
    value
        The value there.
    position
        That channel's centre; NaN where no channel is valid.
    channel
        Its number in the data.
    """
    part, sign = within(data, band), -1 if lowest else 1
    axis, is_ready = axis_of(part), part.has_ready_variance
    best, channel, spread = _highest(part, sign, with_variance=is_ready)
    blank = np.where(np.isinf(best), np.nan, 0)

    def variance() -> Any:
        return spread if is_ready else _highest(part, sign, with_variance=True)[2]

    number = band.channels(axis_of(data)).start + channel + blank
    position = _map(part, axis.centres[channel] + blank, None, axis.unit, axis.name, precise=True)
    return Peak(
        _map(part, sign * best + blank, variance, part.unit, "Peak"),
        position,
        _map(part, number, None, dimensionless_unscaled, "Channel"),
    )


@node("astro.window", version=1, title="Window per spaxel")
def window(
    data: Spectra, centre: Array, reach: Quantity | Array | float = 3.0
) -> Annotated[Array, AxesOf("data")]:
    """Blank each spectrum but for a window of its own, so that what follows sees only the line.

    Parameters
    ----------
    data
        A cube.
    centre
        A map of each window's centre, such as a peak's position.
    reach
        Half the width of a window: a quantity, a map, or a bare number of channels.

    Returns
    -------
    result
        The cube, with NaN outside the windows.
    """
    axis = axis_of(data)
    if isinstance(reach, Quantity):
        reach = Array.of(reach.value, unit=reach.unit)
    # A limit that falls on a channel's centre includes it, on both sides alike.
    steps = Array.of(np.abs(axis.steps), axes=(axis,))
    half = reach.to(axis.unit) if isinstance(reach, Array) else steps.scaled(reach, axis.unit)

    def inside(values: Any, x: Any, step: Any, middle: Any, half: Any) -> Any:
        return np.where(np.abs(x - middle) <= half + 0.01 * step, values, np.nan)

    limits = Array.of(axis.centres, axes=(axis,)), steps, centre.to(axis.unit), half
    readers = [aligned(limit, data) for limit in limits]
    return data.computed(
        lambda index: inside(data.read(index), *(read(index) for read in readers)),
        data.read_variance if data.has_variance else None,
    )


def _highest(data: Array, sign: int, *, with_variance: bool) -> tuple[NDArray[Any], ...]:
    """Return the largest of each spectrum times `sign`, its channel and its variance."""

    def work(block: blocks.Block) -> tuple[Any, ...]:
        values, valid, variance = data.reading(block.index, with_variance=with_variance)
        values = np.where(valid, sign * values, -np.inf)
        where = values.argmax(axis=0, keepdims=True)
        spread = np.nan if variance is None else np.take_along_axis(variance, where, 0)[0]
        return np.take_along_axis(values, where, 0)[0], where[0] + block.index[0].start, spread

    found = tuple(np.full(data.shape[1:], start) for start in (-np.inf, 0, np.nan))
    parts = blocks.bricks(data.shape)
    for block, peaks in zip(parts, blocks.each_block(work, parts), strict=True):
        index: Any = (..., *block.index[1:])
        is_higher = peaks[0] > found[0][index]
        for whole, new in zip(found, peaks, strict=True):
            np.copyto(whole[index], new, where=is_higher)
    return found


def _masked(data: Array, band: Band, mask: Array | None, min_snr: float) -> tuple[Array, Band]:
    """Return the channels around a band with only the signal left, and the band's place in them."""
    if mask is None and not min_snr:
        return data, band
    channels = band.channels(axis_of(data))
    around = slice(max(0, channels.start - _MARGIN), channels.stop + _MARGIN)
    near = with_errors(data[around]) if min_snr else data[around]
    keep: Callable[[blocks.Slices], Any]
    if mask is not None:
        aligned(mask, data)  # which refuses a mask that does not fit the whole
        keep = aligned(mask[around], near)
    else:
        keep = signal_in(near, min_snr)

    def values(index: blocks.Slices) -> NDArray[Any]:
        return blanked(near.read(index), keep(index) > 0)

    masked = near.computed(values, near.read_variance if near.has_variance else None)
    return masked, Band(channels.start - around.start, channels.stop - around.start)


def _integral(
    data: Array,
    band: Band,
    term: Callable[..., Any],
    slope: Callable[..., Any],
    continuum: Array | None = None,
    continuum_slope: Callable[..., Any] | None = None,
) -> Array:
    """Integrate `term` of the data and the continuum, given its slope with respect to each."""
    if continuum is not None and continuum.ndim > data.ndim:
        raise AflakError(
            f"A continuum of shape {continuum.shape} has more axes than data of shape {data.shape}."
        )
    inputs = [data] if continuum is None else [data, continuum.without_variance()]
    terms = pixelwise(term, *inputs, variance=lambda x, v: slope(*x) ** 2 * v[0])
    terms = to_combine(replace(terms, unit=data.unit), band)
    widths = np.abs(axis_of(terms).steps)[None]
    [total], counts, covariance = plane_sums(terms, widths)

    def variance() -> Floats:
        [[own]] = covariance()
        if not (continuum and continuum.has_variance and continuum_slope):
            return np.asarray(own)
        errors = pixelwise(
            term, data, continuum, variance=lambda x, v: continuum_slope(*x) ** 2 * v[1]
        )
        errors = replace(errors, unit=data.unit, noise=data.noise.shared(data.shape, [0]))
        errors = brightness.in_one_beam(within(errors, band))
        return np.asarray(own + covariance_of_sums(errors, widths)[0, 0])

    known = variance if data.has_variance else None
    found = _map(
        terms, np.where(counts > 0, total, np.nan), known, data.unit * axis_of(data).unit, ""
    )
    if not (continuum and continuum.has_variance):
        return found
    level = continuum.noise.summed(continuum.shape, [0]) if continuum.spectral else continuum.noise
    return replace(found, noise=found.noise.meeting(level))


def _map(
    data: Array,
    values: Any,
    variance: Callable[[], Any] | None,
    unit: Any,
    name: str,
    *,
    precise: bool = False,
) -> Array:
    """A position is kept `precise`: in float32, 230 GHz has steps of 16 kHz."""

    def quietly() -> Any:
        assert variance is not None
        with np.errstate(divide="ignore", invalid="ignore"):
            found = variance()
        return np.where(np.isinf(found), np.nan, found)

    pixels = np.asarray(values, np.float64 if precise else data.dtype)
    known = quietly if variance and data.has_variance else None
    return data.derive(pixels, axes=data.axes[1:], unit=unit, variance=known).labelled(name)
