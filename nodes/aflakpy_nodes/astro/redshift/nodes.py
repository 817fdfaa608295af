"""Nodes that find a redshift, and place bands by it."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Array, Band, Floats, Indices, Range, Spectra, node, warn
from aflakpy_nodes.astro.lines.named_lines import (
    NEBULAR,
    NamedLine,
    nearest_neighbour,
    rest_wavelength,
)
from aflakpy_nodes.astro.redshift.checking import AGREEMENT, find_lines, velocity_of
from aflakpy_nodes.astro.redshift.field import field_of, is_sure, vacuum_angstrom
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of, runs_of

Known = Annotated[float, Range(-0.1, 30)] | None

_CARDS = ("Z_SPEC", "ZSPEC", "REDSHIFT", "NSA_Z", "Z_HELIO", "OBJ_Z", "Z")
_LEADING = [rest_wavelength(name) for name in ("H-alpha", "[O III]", "[O II]", "Ly-alpha")]
_LINE, _SIGMAS = 430.0, 2.5  # half the band of a line is at least so many km/s, and of its sigmas
_ROOM = 1.4  # around every line, in such halves
_SIDE, _FARTHEST = 1200.0, 20_000.0  # km/s


class Redshift(NamedTuple):
    redshift: float
    confidence: float
    evidence: str


class Placed(NamedTuple):
    band: Band


@node("astro.find_redshift", version=1)
def find_redshift(data: Spectra, redshift: Known = None, *, skip_radio: bool = False) -> Redshift:
    """Find the redshift from the pattern of the emission lines, or from the header.

    It takes two lines or more, from the ultraviolet to the mid-infrared. The whole field is tried
    first, then its brightest patches. The header's value is kept unless the lines contradict it.
    Where neither gives one, the node fails with "none found".

    Parameters
    ----------
    data
        A spectrum or a cube.
    redshift
        One that is known, which is passed on. Leave it empty to have it found.
    skip_radio
        Whether to give 0 for radio data, whose velocities count from their own rest frequency.

    Returns
    -------
    redshift
        In the frame of the spectral axis.
    confidence
        The chance that the lines are rightly named, from 0 to 1. It is 0 for a header's value that
        no lines confirm, and 1 for one that was given.
    evidence
        The lines or the card that it rests on.
    """
    if redshift is not None:
        return Redshift(redshift, 1.0, "as given")
    if skip_radio and vacuum_angstrom(data) is None:
        return Redshift(0.0, 0.0, "not sought in radio data")
    match, (key, stated) = field_of(data).match, _stated(data)
    lines = ", ".join(match.lines) if match else ""
    if match and key and abs(velocity_of(match.redshift, stated)) < AGREEMENT:
        return Redshift(stated, match.confidence, f"the header's {key}, and {lines}")
    if match and key and field_of(data).shows(_LEADING, stated, AGREEMENT, match):
        return Redshift(stated, 0.0, f"the header's {key}, beside other lines")
    if match and is_sure(match):
        if key:
            warn(f"The header's {key} is {stated:g}, but the lines give {match.redshift:.5f}.")
        return Redshift(round(match.redshift, 6), match.confidence, lines)
    if key:
        return Redshift(stated, 0.0, f"the header's {key}")
    guess = ""
    if match and match.confidence > 0.2:
        guess = f" The best guess, which is unsure, is {match.redshift:.5f}, from {lines}."
    raise AflakError(f'Redshift: none found, in the lines or the header.{guess} Set "redshift".')


@node("astro.place_band", version=1)
def place_band(
    data: Spectra,
    band: Band | None = None,
    *,
    side: Literal["blue", "line", "red"] = "line",
    name: str = "H-alpha",
    redshift: Known = None,
) -> Placed:
    """Put a band on a line, or on the nearest continuum that is clear of other lines.

    Parameters
    ----------
    data
        A spectrum or a cube.
    band
        One to use as it is. Leave it empty to have it placed.
    side
        The line has the channels within 430 km/s, or more if it is wide.
        A side has up to 1200 km/s of continuum.
    name
        Of the line, or its rest wavelength.
    redshift
        Of the source. If it is empty and the band is to be placed, it is found as by Find redshift.

    Returns
    -------
    band
        In the unit of the spectral axis, if it was placed.
    """
    if band:
        return Placed(band)
    axis, z = axis_of(data), find_redshift(data, redshift).redshift
    rest = rest_wavelength(name, in_air=axis.kind == "AWAV")
    found = find_lines(data, [NamedLine(name, {rest: 1.0})], z, _LINE)
    shift = 1 + found.velocity / C_KMS
    origin, moved = axis.locate(rest * (1 + z) * shift * np.array([1, 1 + 1 / C_KMS]))
    speeds = (axis.centres - origin) / (moved - origin)
    half = max(
        _LINE, _SIGMAS * found.width, 1.5 * np.abs(np.gradient(speeds))[np.abs(speeds).argmin()]
    )
    if side != "line":
        channels = _clear_channels(speeds, rest, side, _ROOM * half)
    else:
        channels = np.flatnonzero(np.abs(speeds) <= half)
        if (other := nearest_neighbour(rest))[0] < half:
            warn(f"The line is so wide that its band takes in some of {other[1]}.")
    return Placed(Band(unit=str(axis.unit)).moved_to(range(channels[0], channels[-1] + 1), axis))


def _clear_channels(speeds: Floats, rest: float, side: str, room: float) -> Indices:
    """Return the nearest run of the full width that no line touches, or else the widest."""
    lines = np.array([rest, *(member for line in NEBULAR for member in line.members)])
    is_clear = np.abs(speeds[:, None] - C_KMS * (lines / rest - 1)).min(axis=1) > room
    out = -speeds if side == "blue" else speeds
    runs = [np.array(run) for run in runs_of(is_clear & (out > 0) & (out < _FARTHEST))]
    if not runs:
        raise AflakError(
            f"The data have no continuum on the {side} side of the line. Set the band."
        )
    run = max(runs, key=lambda each: (min(_SIDE, np.ptp(out[each])), -out[each].min()))
    return np.asarray(run[out[run] <= out[run].min() + _SIDE])


def _stated(data: Array) -> tuple[str, float]:
    """Return a card that gives the redshift. Pipelines write 0 or -1 where they have none."""
    for key in _CARDS if axis_of(data).frame != "SOURCE" else ():
        if isinstance(value := data.card(key), float) and value and -0.01 < value < 15:
            return key, value
    return "", 0.0
