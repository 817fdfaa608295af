"""Finds the brightest line of a cube, whether or not it can be named."""

import contextlib
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aflakpy import MAD_TO_SIGMA, AflakError, Array, Band, Floats, Spectra, median_along, node, warn
from aflakpy_nodes.astro.redshift.field import cell_means, field_of, is_sure, vacuum_angstrom
from aflakpy_nodes.astro.redshift.nodes import place_band
from aflakpy_nodes.astro.spectra.channels import axis_of

_WIDTHS = (1, 3, 9)  # in channels, over which a line is sought
_SURE, _WING = 5.0, 2.5  # sigmas
_FOOT = 0.08  # of the peak, where the band ends
_LEADING = 0.3  # of the highest peak: a lower one may be noise, and moves no band
_STRETCH = 150  # channels of an optical spectrum that share one level of the continuum


class Brightest(NamedTuple):
    band: Band
    channel: int


_FOUND: WeakKeyDictionary[Array, tuple[range, int] | None] = WeakKeyDictionary()


@node("astro.brightest_line", version=1)
def brightest_line(
    data: Spectra, band: Band | None = None, channel: int | None = None
) -> Brightest:
    """Put a band on the brightest emission line, and find the channel where it peaks.

    If the lines give a redshift, it is the strongest of those. Otherwise it is the brightest peak
    that stands out in any patch of the field, so a small source in a large cube is found too.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        One to use as it is. Leave it empty to have it placed.
    channel
        Likewise.

    Returns
    -------
    band
        In km/s for a radio line, and otherwise in the unit of the spectral axis.
    channel
        Counted from 0.
    """
    if band is not None and channel is not None:
        return Brightest(band, channel)
    axis, count = axis_of(data), data.shape[0]
    if data not in _FOUND:  # a drag asks again and again
        _FOUND[data] = _named_line(data) or _highest_peak(data)
    middle = range(count // 2, min(count, count // 2 + max(3, count // 40))), count // 2
    channels, peak = _FOUND[data] or middle
    if band is None:
        if _FOUND[data] is None:
            warn("No line stands out, so the band is in the middle of the spectrum.")
        try:
            band = Band(unit=str(axis.usual_unit)).moved_to(channels, axis)
        except AflakError:  # the axis has no unit that a band can have
            band = Band(channels.start, channels.stop)
    return Brightest(band, peak if channel is None else channel)


def _named_line(data: Array) -> tuple[range, int] | None:
    match = field_of(data).match
    with contextlib.suppress(AflakError):
        if match and is_sure(match):
            band = place_band(data, name=match.lines[0], redshift=match.redshift).band
            channels = _uncut(band.channels(axis_of(data)), data)
            return channels, channels[len(channels) // 2]
    return None


def _uncut(channels: range, data: Array) -> range:
    """Move a band's ends off any line. Two galaxies can put the field's redshift between them."""
    if (found := _profile(data)) is None:
        return channels
    profile = found[0]
    peak = channels[int(profile[channels].argmax())]
    is_lit = profile > _FOOT * profile[peak]

    def moved(end: int, outwards: int) -> int:
        if not is_lit[end] or profile[peak] < _LEADING * profile.max():
            return end
        between = np.arange(peak, end, outwards)
        if len(gap := between[~is_lit[between]]):  # the end is on another line
            return int(gap[len(gap) // 2])
        if len(between) > len(channels) // 2:  # or on a blend, which it must not take more of
            return end
        while is_lit[end] and 0 < end < len(profile) - 1 and profile[end + outwards] < profile[end]:
            end += outwards
        return end

    return range(moved(channels[0], -1), moved(channels[-1], 1) + 1)


def line_free(data: Array, band: Band) -> range:
    """Return the channels of a band and around it, up to the foot of the next line on each side."""
    channels, found = band.channels(axis_of(data)), _profile(data)
    if found is None:
        return range(data.shape[0])
    profile = found[0]
    is_lit = profile > _FOOT * profile[channels].max()
    starts = np.flatnonzero(is_lit[1:] & ~is_lit[:-1]) + 1
    stops = np.flatnonzero(is_lit[:-1] & ~is_lit[1:]) + 1
    return range(
        stops[stops < channels.start].max(initial=0),
        starts[starts > channels.stop].min(initial=len(profile)),
    )


def _highest_peak(data: Array) -> tuple[range, int] | None:
    if (found := _profile(data)) is None:
        return None
    profile, peak = found
    faint = np.r_[-1, np.flatnonzero(profile < _FOOT * profile[peak]), len(profile)]
    return range(faint[faint < peak].max() + 1, faint[faint > peak].min()), peak


def _profile(data: Array) -> tuple[Floats, int] | None:
    """Return the spectrum of all that stands out of the noise, and the channel of its peak."""
    if data.shape[0] < 5:
        return None
    excess = _above_continuum(cell_means(data), is_optical=vacuum_angstrom(data) is not None)
    widths = (width for width in _WIDTHS if 3 * width <= len(excess))
    ratios = reduce(np.maximum, (_significance(excess, width) for width in widths))
    is_lit = ratios.max(axis=0) > _SURE
    if not is_lit.any():
        return None
    excess, ratios = np.nan_to_num(excess[:, is_lit]), ratios[:, is_lit]
    peak = int(_boxcar((excess * (ratios > _SURE)).sum(axis=1), 3).argmax())
    return _boxcar((excess * (ratios > _WING)).sum(axis=1), 3), peak


def _above_continuum(cells: Floats, *, is_optical: bool) -> Floats:
    """A radio line may fill most of its band, so there the lower of the two ends is taken too."""
    cells = np.where(cells == 0, np.nan, cells).astype(np.float32)  # many files pad with zeros
    count = len(cells)
    if is_optical and count > 2 * _STRETCH:
        parts = np.array_split(np.arange(count), count // _STRETCH * 3)
        middles = [p.mean() for p in parts]
        levels = np.array([median_along(cells[p]) for p in parts])
        cells = (
            cells
            - np.array(
                [np.interp(np.arange(count), middles, each) for each in levels.T], np.float32
            ).T
        )
    else:
        ends = np.fmin(*(median_along(end[: max(2, count // 6)]) for end in (cells, cells[::-1])))
        level = median_along(cells)
        scatter = MAD_TO_SIGMA * median_along(np.abs(np.diff(cells, axis=0)))
        cells = cells - np.where(level - ends > 2 * scatter, ends, level)
    if is_optical and cells.shape[1] > 16:  # the lines of the sky are in every patch
        cells = cells - median_along(cells.T)[:, None]
    return np.asarray(cells, np.float32)


def _significance(excess: Floats, width: int) -> Floats:
    """The noise is told from the values below zero: in each patch, and then in each channel."""
    least = MAD_TO_SIGMA * median_along(np.abs(np.diff(excess, axis=0))) / np.sqrt(2 * width)
    least = np.fmax(least, 1e-6 * np.nanmax(np.abs(excess), initial=1e-30))
    ratios = _boxcar(np.nan_to_num(excess), width)
    ratios[np.isnan(excess)] = np.nan
    ratios /= np.fmax(MAD_TO_SIGMA * median_along(np.where(ratios < 0, -ratios, np.nan)), least)
    if excess.shape[1] > 16:
        worse = MAD_TO_SIGMA * median_along(np.where(ratios < 0, -ratios, np.nan).T)
        ratios /= np.fmax(1, worse)[:, None]
    return np.nan_to_num(ratios, copy=False)


def _boxcar(values: Floats, width: int) -> Floats:
    padded = np.pad(values, [(width // 2, width // 2)] + [(0, 0)] * (values.ndim - 1))
    return np.asarray(sum(padded[n : n + len(values)] for n in range(width)) / width)
