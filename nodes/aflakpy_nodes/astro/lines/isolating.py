"""Cuts one line out of a cube, whether optical or radio."""

from typing import Annotated, NamedTuple

import numpy as np
from astropy.units import Quantity

from aflakpy import AflakError, Array, AxesOf, Band, Spectra, SpectralAxis, node, warn
from aflakpy_nodes.astro.lines.named_lines import NamedLine, nearest_neighbour, rest_wavelength
from aflakpy_nodes.astro.redshift.checking import Found, find_lines
from aflakpy_nodes.astro.spectra.band_ends import has_radio_continuum, is_radio
from aflakpy_nodes.astro.spectra.channels import axis_of, within
from aflakpy_nodes.astro.spectra.continuum import fit_continuum
from aflakpy_nodes.astro.spectra.spectral_axes import (
    Redshift,
    convert_axis,
)

_SIGMAS, _BLENDED = 1.3, 3.3  # in a line's sigmas: the least reach, and a neighbour too near
# In km/s.
_SEARCH, _NEAR = 400.0, 3000.0
_OPTICAL_REACH, _RADIO_REACH = 200.0, 1000.0  # short of [N II]; from one horn past the other
_WIDER_THAN_A_LINE = 1500.0
_FURTHEST = 30_000.0  # from a radio line, for a cube to be taken as holding it


class Isolated(NamedTuple):
    line: Annotated[Array, AxesOf("data")]
    search: Band
    reach: Quantity


@node("astro.isolate_line", version=1)
def isolate_line(
    data: Spectra, name: str = "", *, redshift: Redshift = 0.0, reach: Quantity | None = None
) -> Isolated:
    """Keep the channels around a line, less their continuum, on an axis of velocity.

    The line is expected within 400 km/s of the redshift, and a straight continuum is fitted within
    3000 km/s. A radio cube is tuned to its source, so the line may be anywhere in it, unless it is
    named and the cube covers the redshift. A radio cube of under 1500 km/s, which one line can
    fill, has a continuum taken off only if both of its ends show one.

    Parameters
    ----------
    data
        A spectrum or a cube.
    name
        A line, or a rest wavelength or frequency. By default, the one that the header's rest
        frequency or velocities refer to, or else H-alpha for optical data.
    redshift
        Of the source, whose own velocity then becomes zero.
    reach
        How far from its peak the line may extend. By default 200 km/s for optical data, whose lines
        have close neighbours, and 1000 km/s for radio data; or more, if the line is wide.

    Returns
    -------
    line
        The data near the line, in km/s.
    search
        The channels of that in which its peak may lie.
    reach
        As given, or the default.
    """
    name = name.strip()
    line = in_velocity(data, name, redshift)
    radio = is_radio(axis_of(line))
    if radio and not name and _gap(line) > _SEARCH >= _gap(tuned := in_velocity(data, "", 0.0)):
        warn(f"The cube is tuned to its source already, so {redshift:g} is not taken off.")
        line = tuned
    axis, gap = axis_of(line), _gap(line)
    centre, width = Found() if radio else _found(data, name, redshift)
    is_anywhere = radio and (gap > _SEARCH or not name)
    is_far = gap > _FURTHEST if radio else np.abs(axis.centres - centre).min() > _SEARCH
    if is_far and (name or redshift or not radio):
        raise AflakError(
            f"At a redshift of {redshift:g}, {name or 'the line'} is {gap:,.0f} km/s "
            f"outside the data ({axis_of(data).describe()}). Set the line or the redshift."
        )
    if not is_anywhere:
        line = within(line, _band_within(axis, centre, _NEAR))
    search = Band() if is_anywhere else _band_within(axis_of(line), centre, _SEARCH)
    if not radio or needs_baseline(line):
        has_sides = not radio and 2 * len(search.channels(axis_of(line))) < line.shape[0]
        line = fit_continuum(line, exclude=search if has_sides else None).residual
    least = max(_SIGMAS * width, _SIGMAS * float(np.abs(axis_of(line).steps).max()))
    usual = Quantity(max(least, _RADIO_REACH if radio else _OPTICAL_REACH), axis.unit)
    return Isolated(line, search, usual if reach is None else reach)


def needs_baseline(line: Array) -> bool:
    """Return whether radio data, in km/s, are to have a continuum taken off."""
    span = np.ptp(axis_of(line).centres)
    return bool(span > _WIDER_THAN_A_LINE or has_radio_continuum(line))


def _gap(line: Array) -> float:
    """Return how far the channels are from a velocity of zero."""
    return float(np.abs(axis_of(line).centres).min())


def _found(data: Array, name: str, redshift: float) -> Found:
    axis = axis_of(data)
    if axis.rest_frequency and not name:
        return Found()
    rest = rest_wavelength(name := name or "H-alpha", in_air=axis.kind == "AWAV")
    found = find_lines(data, [NamedLine(name, {rest: 1.0})], redshift, _SEARCH)
    if (other := nearest_neighbour(rest))[0] < _BLENDED * found.width:
        warn(f"{name} is so wide that it may blend with {other[1]}. Fit lines can part them.")
    return found


def in_velocity(data: Array, name: str, redshift: float) -> Array:
    axis = axis_of(data)
    if name or axis.rest_frequency or axis.is_velocity:
        return convert_axis(data, rest=name, redshift=redshift)
    if is_radio(axis):
        raise AflakError("The header gives no rest frequency. Set the line, by name or frequency.")
    return convert_axis(data, rest="H-alpha", redshift=redshift)


def _band_within(axis: SpectralAxis, centre: float, speed: float) -> Band:
    [channels] = np.nonzero(np.abs(axis.centres - centre) <= speed)
    return Band(int(channels[0]), int(channels[-1]) + 1)
