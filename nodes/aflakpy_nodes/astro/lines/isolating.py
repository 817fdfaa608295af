"""Cuts one line out of a cube, whether optical or radio."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import astropy.units as u
import numpy as np

from aflakpy import AflakError, Array, AxesOf, Band, Spectra, SpectralAxis, node
from aflakpy_nodes.astro.lines.named_lines import NamedLine, rest_wavelength
from aflakpy_nodes.astro.redshift.checking import velocity_of_lines
from aflakpy_nodes.astro.spectra.channels import axis_of, with_axis, within
from aflakpy_nodes.astro.spectra.continuum import fit_continuum
from aflakpy_nodes.astro.spectra.spectral_axes import (
    RADIO_BELOW,
    Redshift,
    convert_axis,
    usual_line,
)

# In km/s.
_SEARCH, _NEAR = 400.0, 3000.0
_WIDER_THAN_A_LINE = 1500.0
_FURTHEST = 30_000.0  # from a named radio line, for a cube to be taken as holding it


class Isolated(NamedTuple):
    line: Annotated[Array, AxesOf("data")]
    search: Band


@node("astro.isolate_line", version=1)
def isolate_line(data: Spectra, name: str = "", *, redshift: Redshift = 0.0) -> Isolated:
    """Keep the channels around a line, less their continuum, on an axis of velocity.

    The line is expected within 400 km/s of the redshift, and a straight continuum is fitted within
    3000 km/s. A radio cube is tuned to its source, so the line may be anywhere in it, unless it is
    named and the cube covers the redshift. A radio cube of under 1500 km/s, which one line can
    fill, is taken to have no continuum.

    Parameters
    ----------
    data
        A spectrum or a cube.
    name
        A line, or a rest wavelength or frequency. By default, the one that the header's rest
        frequency or velocities refer to, or else H-alpha for optical data.
    redshift
        Of the source, whose own velocity then becomes zero.

    Returns
    -------
    line
        The data near the line, in km/s.
    search
        The channels of that in which its peak may lie.
    """
    line = _in_velocity(data, name.strip(), redshift)
    axis = axis_of(line)
    gap, is_radio = np.abs(axis.centres).min(), (axis.rest_frequency or 0) < RADIO_BELOW
    centre = 0.0 if is_radio else _velocity_of_source(data, name.strip(), redshift)
    is_anywhere = is_radio and (gap > _SEARCH or not name.strip())
    is_far = gap > _FURTHEST if is_radio else np.abs(axis.centres - centre).min() > _SEARCH
    if is_far and (name.strip() or not is_radio):
        raise AflakError(
            f"At a redshift of {redshift:g}, {name.strip() or 'the line'} is {gap:,.0f} km/s "
            f"outside the data ({axis_of(data).describe()}). Set the line or the redshift."
        )
    if not is_anywhere:
        line = within(line, _band_within(axis, centre, _NEAR))
    if not is_radio or np.ptp(axis_of(line).centres) > _WIDER_THAN_A_LINE:
        line = fit_continuum(line).residual
    return Isolated(line, Band() if is_anywhere else _band_within(axis_of(line), centre, _SEARCH))


def _velocity_of_source(data: Array, name: str, redshift: float) -> float:
    axis = axis_of(data)
    if axis.rest_frequency and not name:
        return 0.0
    rest = rest_wavelength(name := name or "H-alpha", in_air=axis.kind == "AWAV")
    return velocity_of_lines(data, [NamedLine(name, {rest: 1.0})], redshift, _SEARCH)


def _in_velocity(data: Array, name: str, redshift: float) -> Array:
    axis = axis_of(data)
    if name or axis.rest_frequency:
        return convert_axis(data, rest=name, redshift=redshift)
    if not axis.unit.is_equivalent(u.km / u.s):
        hertz = axis.convert(axis.centres, axis.unit, u.Hz)
        return convert_axis(data, rest=usual_line(hertz, "name"), redshift=redshift)
    # A velocity shifts alike whatever the rest frequency, so any will do.
    shifted = convert_axis(data, rest="1 GHz", redshift=redshift)
    return with_axis(shifted, replace(axis_of(shifted), rest_frequency=None))


def _band_within(axis: SpectralAxis, centre: float, speed: float) -> Band:
    [channels] = np.nonzero(np.abs(axis.centres - centre) <= speed)
    return Band(int(channels[0]), int(channels[-1]) + 1)
