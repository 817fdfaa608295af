"""Measures each source of a mask."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import Array, AxesOf, Cube, Floats, Once, Table, blocks, brightness, node, warn
from aflakpy_nodes.astro.lines.line_maps import moments
from aflakpy_nodes.astro.sources.kernels import Kernels
from aflakpy_nodes.astro.sources.labels import extents, pieces, plain, widened
from aflakpy_nodes.astro.sources.resolution import KMS, channel_speeds, with_quick_errors
from aflakpy_nodes.astro.spectra.band_ends import is_radio
from aflakpy_nodes.astro.spectra.channels import along_first, axis_of, with_axis
from aflakpy_nodes.astro.spectra.spectral_axes import convert_axis

_H_I_BAND = 0.9e9, 1.43e9  # Hz
_STEADY_PEAK = 10.0  # the signal to noise that a profile is smoothed to reach
_MOST_SMOOTHING = 1 / 3  # of a profile's own standard deviation, which widens a Gaussian by 5%


class Measured(NamedTuple):
    catalogue: Table
    moment0: Annotated[Array, AxesOf("cube", drop_first=1)]


class _Source(NamedTuple):
    x: float
    y: float
    channel: float
    flux: float
    flux_error: float
    w50: float
    w20: float
    pixels: int
    at_edge: bool


@node("astro.measure_sources", version=1, measures=True)
def measure_sources(cube: Cube, mask: Cube) -> Measured:
    """List each source's position, velocity, flux and line widths.

    Parameters
    ----------
    cube
        The data, with no continuum. If they have no errors, those are measured.
    mask
        Each source's number, from 1 up.

    Returns
    -------
    catalogue
        A row for each. Its position and velocity are the centroids of its map and its spectrum,
        where those are positive. `flux_error` allows for the noise that pixels and channels share,
        and for ripples. `w50` and `w20` are the full widths of its spectrum at 50% and 20% of the
        peak. `at_edge` marks one that touches a blank or the edge.
    moment0
        The integral over all the sources, and NaN where there is none.
    """
    mask = plain(mask)
    boxes, line = extents(mask, cube), _in_velocity(with_quick_errors(cube))
    axis = axis_of(line)
    widths = line.derive(np.abs(axis.steps), axes=(axis,))
    gains = brightness.summed(widths, line)
    if gains.unit.is_equivalent(u.Jy):
        gains = gains.to(u.Jy)
    weighed = brightness.to_be_summed(line)
    measure = partial(_measured, weighed, mask, gains.data, Once(lambda: Kernels(line)))
    rows = list(blocks.each_block(measure, list(boxes.items())))
    found = {
        name: np.array([getattr(row, name) for row in rows], kind)
        for name, kind in _Source.__annotations__.items()
    }
    columns = {"id": np.array(list(boxes), np.int64), "x": found.pop("x"), "y": found.pop("y")}
    flux_unit = gains.unit * axis.unit
    units = {"x": u.pix, "y": u.pix, "flux": flux_unit, "flux_error": flux_unit}
    units |= dict.fromkeys(("w50", "w20"), KMS)
    if cube.sky:
        world = cube.sky.to_world(columns["x"], columns["y"]) if rows else np.zeros((2, 0))
        for name, degrees in zip(cube.sky.names, world, strict=True):
            columns[name.lower()], units[name.lower()] = degrees, u.deg
    at: Any = partial(np.interp, found["channel"], np.arange(cube.shape[0]))
    if axis.is_velocity or axis.rest_frequency:
        columns["velocity"], units["velocity"] = at(axis_of(convert_axis(line)).centres), KMS
    if not (own := axis_of(cube)).is_velocity:
        name = own.name.lower().replace(" ", "_")
        columns[name], units[name] = at(own.centres), own.unit
    columns |= {name: found.pop(name) for name in ("flux", "flux_error", "w50", "w20")}
    return Measured(Table(columns | found, units), moments(line, mask=mask).moment0)


def _in_velocity(cube: Array) -> Array:
    """Put radio data on an axis in km/s. Optical data are integrated over their own."""
    axis = axis_of(cube)
    if not (axis.is_velocity or is_radio(axis)):
        return cube
    if axis.is_velocity or axis.rest_frequency:
        return convert_axis(cube)
    middle = float(axis.convert(axis.centres.mean(), axis.unit, u.Hz))
    advice = 'Name the line with "Set spectral axis".'
    if _H_I_BAND[0] < middle < _H_I_BAND[1]:
        warn(f"The header gives no rest frequency, so the line is taken to be H I. {advice}")
        return convert_axis(cube, rest="H I")
    warn(f"The header gives no rest frequency, so velocities count from mid-band. {advice}")
    return convert_axis(with_axis(cube, replace(axis, rest_frequency=middle)))


def _measured(
    cube: Array,
    mask: Array,
    gains: Floats,
    kernels: Callable[[], Kernels],
    source: tuple[int, blocks.Slices],
) -> _Source:
    """`gains` turn each channel's values into flux."""
    from scipy.ndimage import binary_dilation

    number, tight = source
    box = widened(tight, (1, 1, 1), cube.shape)
    at_edge = any(s.start == 0 or s.stop == n for s, n in zip(tight, cube.shape, strict=True))
    correlation = cube.noise.correlation
    spectrum, variances = np.zeros((2, cube.shape[0]))
    light, pixels, variance = np.zeros([s.stop - s.start for s in box[1:]]), 0, 0.0
    for part in pieces(box, max(1, len(correlation.kernel([0])) // 2)):
        values, spread = cube.read_both(part.padded)
        assert spread is not None
        is_blank, inside = np.isnan(values), mask.read(part.padded) == number
        if is_blank.any():
            at_edge |= bool((binary_dilation(inside) & is_blank).any())
        inside &= ~is_blank
        gain = along_first(gains[part.padded[0]], 3)
        fluxes = (np.where(inside, values, 0) * gain)[part.core]
        # Padding is exactly 0, and has no noise.
        errors = np.sqrt(np.where(inside & (values != 0), spread, 0)) * gain
        own = correlation.picked(tuple(range(s.start, s.stop) for s in part.padded))
        on_sky = own.along((1, 2)).times(errors)
        variances[part.index[0]] = (errors * on_sky)[part.core].sum(axis=(1, 2))
        variance += (errors * own.along((0,)).times(on_sky))[part.core].sum()
        spectrum[part.index[0]] = fluxes.sum(axis=(1, 2))
        light += fluxes.sum(axis=0)
        pixels += int(inside[part.core].sum())
    area = max(1, int(np.count_nonzero(light)))
    light = np.maximum(light, 0)
    speeds, channels = channel_speeds(axis_of(cube))[box[0]], box[0]
    return _Source(
        box[2].start + _centroid(light.sum(axis=0)),
        box[1].start + _centroid(light.sum(axis=1)),
        channels.start + _centroid(np.maximum(spectrum[channels], 0)),
        spectrum.sum(),
        np.sqrt(variance) * kernels().excess(area, pixels / area),
        *_widths(spectrum[channels] / speeds, np.sqrt(variances[channels]) / speeds, speeds),
        pixels,
        at_edge,
    )


def _centroid(weights: Floats) -> float:
    return float(np.average(np.arange(len(weights)), weights=weights)) if weights.any() else np.nan


def _widths(profile: Floats, errors: Floats, speeds: Floats) -> tuple[float, float]:
    """Return the widths at 50% and 20% of the peak, found from the outside inwards.

    Noise raises a peak, so a faint profile is smoothed a little first.
    """
    from scipy.ndimage import gaussian_filter1d

    if not profile.max() > 0:
        return np.nan, np.nan
    light, places = np.maximum(profile, 0), np.arange(len(profile))
    spread = np.sqrt(np.average((places - _centroid(light)) ** 2, weights=light))
    noise = np.sqrt(np.average(errors**2, weights=light)) / np.average(light, weights=light)
    sigma = min(_MOST_SMOOTHING * spread, (_STEADY_PEAK * noise) ** 2 / (2 * np.sqrt(np.pi)))
    if sigma > 0.3:
        profile = gaussian_filter1d(profile, sigma, mode="constant")
    profile, speeds = np.pad(profile, 1), np.pad(speeds, 1, mode="edge")
    velocities = speeds.cumsum() - speeds / 2

    def width(share: float) -> float:
        level = share * profile.max()
        if not len(above := np.flatnonzero(profile > level)):
            return np.nan
        sides: Any = [above[0] - 1, above[0]], [above[-1] + 1, above[-1]]
        low, high = (np.interp(level, profile[side], velocities[side]) for side in sides)
        return float(high - low)

    return width(0.5), width(0.2)
