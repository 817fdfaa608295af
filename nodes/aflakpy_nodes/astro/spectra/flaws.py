"""Flaws of a radio cube that hide its continuum: empty channels, odd ones, and changing beams."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import MAD_TO_SIGMA, Array, Beam, Floats, collapse, median_along, warn
from aflakpy_nodes.astro.spatial.beams import smooth_to_beam
from aflakpy_nodes.astro.spectra.channels import axis_of, with_axis

Flags = NDArray[np.bool_]

_SHARE = 0.1  # of the channels, at each end
_GLANCE = 8  # channels at each end
_RAISED, _ODD = 4.0, 4.0  # sigma
_LEAST_ODD, _STEADY = 0.1, 0.025  # of the continuum
_BELOW = 0.95  # of the lower end
_LOWEST_GAIN = 0.05  # below which an end is the sky beside a line, and not a bandpass
_BEAM_MATTERS = 0.5  # sigma: the continuum times the beam's change, of which a third is left behind
_BAD_BEAM = 1.5  # times the area of those in the middle of the band


class Glance(NamedTuple):
    """What a few planes at each end of a cube show."""

    level: Floats  # the lower of the two ends where both are raised, and 0 elsewhere
    noise: float  # in one channel


def is_end(channels: int) -> Flags:
    """Return which channels are at the ends of a band."""
    place, count = np.arange(channels), max(2, round(_SHARE * channels))
    return np.asarray(np.minimum(place, place[::-1]) < count)


def filled(data: Array, *, zeros_count: bool = False) -> slice:
    """Return the channels inside any that are blank, or padded with zeros, at each end."""

    def has_values(channel: int) -> bool:
        sizes = np.abs(data[channel : channel + 1].data)
        return bool((sizes >= 0 if zeros_count else sizes > 0).any())

    channels = range(data.shape[0])
    first = next(filter(has_values, channels), None)
    if first is None:
        return slice(0, len(channels))
    return slice(first, next(filter(has_values, reversed(channels))) + 1)


def empty_channels(data: Array) -> tuple[Flags, Flags]:
    """Return the channels of a cube that are all blank, and those that hold only zeros."""
    probe = data[(slice(None), *(slice(n // 4, n, max(1, n // 2)) for n in data.shape[1:]))].data
    peaks = np.fmax.reduce(np.abs(probe).reshape(len(probe), -1), axis=1)
    for channel in np.flatnonzero(~(peaks > 0)).tolist():
        peaks[channel] = np.fmax.reduce(np.abs(data[channel : channel + 1].data), axis=None)
    return np.isnan(peaks), peaks == 0


def without_channels(data: Array, channels: Flags) -> Array:
    if not channels.any():
        return data
    is_blank = channels.reshape(-1, *[1] * (data.ndim - 1))
    return data.computed(
        lambda i: np.where(is_blank[i[0]], np.nan, data.read(i)),
        data.read_variance if data.has_variance else None,
        noise=data.noise,
    )


def glance(cube: Array) -> Glance:
    cube = cube[filled(cube)]
    count = max(1, min(_GLANCE, int(is_end(cube.shape[0]).sum()) // 2))
    first, last = (collapse(end, (0,), mean=True).data for end in (cube[:count], cube[-count:]))
    gaps = np.abs(first - last)
    gaps = gaps[gaps > 0]  # neither blank nor padded with zeros
    noise = float(MAD_TO_SIGMA * np.median(gaps) / 2**0.5) if gaps.size else 0.0
    level = np.minimum(first, last)
    return Glance(np.where(level > _RAISED * noise, level, 0), noise * count**0.5)


def box_around(chosen: Flags) -> tuple[slice, ...]:
    return tuple(slice(at.min(), at.max() + 1) for at in np.nonzero(chosen[None])[1:])


def odd_gains(data: Array) -> Floats:
    """Return each channel's share of a continuum, where at an end it stands out, and else 1."""
    gains, ends = np.ones(data.shape[0]), np.flatnonzero(is_end(data.shape[0]))
    count = len(ends) // 2
    level, noise = glance(data) if data.ndim > 1 else Glance(np.ones(()), 0.0)
    if count < 3 or len(ends) == len(gains) or not level.any():
        return gains
    box = box_around(level > level.max() / 2)
    is_bright: Any = level[box] > level.max() / 2
    sides = [data[(side, *box)].data[:, is_bright] for side in (np.s_[:count], np.s_[-count:])]
    spectrum = median_along(np.concatenate(sides).reshape(len(ends), -1).T)
    # A bandpass may roll off over the outer half of both ends, and then the inner halves tell.
    found, scatter = _shares(spectrum, ends, slice(count // 2, -(count // 2)))
    is_steady = scatter < max(_STEADY, noise / level.max())
    if not (is_steady and found[[0, -1]].max() < 1 - 2 * _LEAST_ODD):
        found, scatter = _shares(spectrum, ends, slice(None))
    if not (found[[0, -1]] < max(_LOWEST_GAIN, 3 * scatter)).any():
        # A line raises its end, and the channels beside it are not low for that.
        lower = median_along(spectrum.reshape(2, -1).T).min()
        is_odd = np.abs(found - 1) > max(_ODD * scatter, _LEAST_ODD)
        gains[ends] = np.where(is_odd & ((found > 1) | (spectrum < _BELOW * lower)), found, 1)
    return gains


def _shares(spectrum: Floats, channels: NDArray[Any], used: slice) -> tuple[Floats, float]:
    """Return the two ends over a straight line through a part of them, and that part's scatter."""
    levels, places = (median_along(x[used].reshape(2, -1).T * 1.0) for x in (spectrum, channels))
    line = levels[0] + np.diff(levels) * (channels - places[0]) / np.diff(places)
    found = spectrum / np.where(line > 0, line, np.nan)
    return found, MAD_TO_SIGMA * float(median_along(np.abs(found[used] - 1)))


def without_roll_off(data: Array) -> Array:
    """Blank the outermost channels of data that have a continuum, where it falls away in them."""
    is_low, inside = np.zeros(data.shape[0], np.bool_), filled(data)
    low = odd_gains(data[inside]) < 1
    is_low[inside] = np.logical_and.accumulate(low) | np.logical_and.accumulate(low[::-1])[::-1]
    if is_low.any():
        warn(f"The continuum falls away in {is_low.sum()} end channels, which are left out.")
    return without_channels(data, is_low)


def in_common_beam(cube: Array) -> Array:
    """Smooth a cube to one beam, if a continuum source would otherwise leave a trace of them all.

    Channels at the ends whose beams are far larger than the rest's are blanked instead.
    """
    if cube.ndim != 3 or cube.sky is None or len(beams := cube.beams) < 3:
        return cube
    if (beams == beams[0]).all() or not (seen := glance(cube)).level.any():
        return cube
    is_empty, areas = np.logical_or(*empty_channels(cube)), beams[:, 0] * beams[:, 1]
    if not (is_inner := ~is_empty & ~is_end(len(beams))).any():
        is_inner = ~is_empty
    is_bad = is_empty | (areas > _BAD_BEAM * areas[is_inner].max())
    shapes = np.array([Beam(*row).covariance(cube.sky).ravel() for row in beams[~is_empty]])
    if _bend(np.flatnonzero(~is_empty), shapes) * seen.level.max() < _BEAM_MATTERS * seen.noise:
        return cube
    beams = np.where(is_bad[:, None], beams[~is_bad][0], beams)
    return smooth_to_beam(
        with_axis(without_channels(cube, is_bad), replace(axis_of(cube), beams=beams))
    )


def warn_of_common_beam(cube: Array) -> None:
    assert cube.beam is not None
    warn(
        "The beam changes along the band, and a continuum source with it, so the cube was first "
        f"smoothed to {cube.beam.describe()}. Any end channel with a far larger beam is blank."
    )


def _bend(channels: NDArray[Any], shapes: Floats) -> float:
    """Return the share by which a point source's image strays from changing evenly."""
    changes = (shapes - shapes.mean(axis=0)) / shapes[:, [0, 3]].mean()
    basis = np.vander(channels, 2)
    uneven = changes - basis @ np.linalg.lstsq(basis, changes, rcond=None)[0]
    return float(np.abs(uneven).max() + np.abs(changes).max() ** 2)
