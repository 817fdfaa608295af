"""Holds a redshift that was given against the one that the data show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aflakpy import LINES, AflakError, Array, warn
from aflakpy_nodes.astro.lines.named_lines import NamedLine, rest_wavelength
from aflakpy_nodes.astro.redshift.field import field_of, is_sure, vacuum_angstrom
from aflakpy_nodes.astro.redshift.matching import Match
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of

AGREEMENT = 300.0  # km/s
NEAR = 3000.0  # km/s, within which the given redshift is taken to mean the same source
_NEAR_IF_UNSURE = 1800.0
_KNOWN = {*LINES.values(), rest_wavelength("[O II]")}
_RUN = 32  # channels, so that a dragged redshift looks at the same ones again


def velocity_of(redshift: float, against: float) -> float:
    return C_KMS * ((1 + redshift) / (1 + against) - 1)


class Found(NamedTuple):
    """Where the lines are, and how wide, in km/s."""

    velocity: float = 0.0  # 0, unless the redshift is a little off
    width: float = 0.0  # a standard deviation in the spectrum of the field; 0 if unknown


def find_lines(data: Array, lines: Sequence[NamedLine], redshift: float, reach: float) -> Found:
    """Raises an error if a line is outside the data, or within `reach` km/s of another's place."""
    named = [line for line in lines if line.wavelength in _KNOWN]
    match = rival_of(data, named[0].wavelength, redshift) if named else None
    velocity = velocity_of(match.redshift, redshift) if match else 0.0
    if not match or abs(velocity) < AGREEMENT:
        _ensure_inside(data, lines, redshift)
        return Found(0.0, match.width if match else 0.0)
    said = f"The data's lines lie at redshift {match.redshift:.5f}"
    if abs(velocity) < NEAR:
        _ensure_inside(data, lines, match.redshift)
        warn(f"{said}, and were sought there. Any velocity counts from {redshift:g}.")
        return Found(velocity, match.width)
    _ensure_inside(data, lines, redshift, f" {said}.")
    for line in named:
        for other in match.lines:
            seen = rest_wavelength(other) * (1 + match.redshift)
            if C_KMS * abs(seen / (line.wavelength * (1 + redshift)) - 1) < reach:
                raise AflakError(f"At redshift {redshift:g}, {line.name} falls on {other}. {said}.")
    warn(f"{said}, not {redshift:g}.")
    return Found()


def rival_of(data: Array, rest: float, redshift: float) -> Match | None:
    """Return what the data show, unless they show this line at this redshift as well.

    All the channels are read only if those around the line do not bear the redshift out.
    """
    if (angstrom := vacuum_angstrom(data)) is None:
        return None
    near = np.flatnonzero(C_KMS * np.abs(angstrom / (rest * (1 + redshift)) - 1) < 2 * NEAR)
    if len(near):
        first, last = near[[0, -1]] // _RUN * _RUN
        match = field_of(data, range(first, last + _RUN)).match
        if match and is_sure(match) and abs(velocity_of(match.redshift, redshift)) < AGREEMENT:
            return match
    field = field_of(data)
    match = field.match if is_sure(field.match) else field.match_near(redshift, _NEAR_IF_UNSURE)
    if not match or match.confidence < 0.5:
        return None
    agrees = abs(velocity_of(match.redshift, redshift)) < AGREEMENT
    return match if agrees or not field.shows([rest], redshift, AGREEMENT, match) else None


def _ensure_inside(
    data: Array, lines: Sequence[NamedLine], redshift: float, advice: str = ""
) -> None:
    axis = axis_of(data)
    low, high = axis.edges(range(data.shape[0]))
    for line in lines:
        if not low < (x := float(axis.locate(line.wavelength * (1 + redshift)))) < high:
            raise AflakError(
                f"At redshift {redshift:g}, {line.name} falls at {x:.7g} {axis.unit}, outside "
                f"the data, which have {axis.describe()}.{advice}"
            )
