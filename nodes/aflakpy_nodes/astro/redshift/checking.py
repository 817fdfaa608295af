"""Holds a redshift that was given against the one that the data show."""

from collections.abc import Sequence

import numpy as np

from aflakpy import LINES, AflakError, Array, warn
from aflakpy_nodes.astro.lines.named_lines import NamedLine, rest_wavelength
from aflakpy_nodes.astro.redshift.field import is_sure, match_of, vacuum_angstrom
from aflakpy_nodes.astro.redshift.matching import Match
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of

AGREEMENT = 300.0  # km/s
_NEAR = 3000.0  # km/s, within which the given redshift is taken to mean the same source
_RUN = 32  # channels, so that a dragged redshift looks at the same ones again


def velocity_of(redshift: float, against: float) -> float:
    return C_KMS * ((1 + redshift) / (1 + against) - 1)


def velocity_of_lines(
    data: Array, lines: Sequence[NamedLine], redshift: float, reach: float
) -> float:
    """Return the velocity around which to seek these lines: 0, unless the redshift is a little off.

    Raises an error if one is outside the data, or within `reach` km/s of another's place.
    """
    named = [line for line in lines if line.wavelength in LINES.values()]
    match = _match_near(data, named[0].wavelength, redshift) if named else None
    velocity = velocity_of(match.redshift, redshift) if match else 0.0
    is_near = match and abs(velocity) < _NEAR and len(match.lines) > 1 and match.confidence > 0.5
    if not (match and (is_near or is_sure(match))) or abs(velocity) < AGREEMENT:
        _ensure_inside(data, lines, redshift)
        return 0.0
    said = f"The data's lines lie at redshift {match.redshift:.5f}"
    if is_near:
        _ensure_inside(data, lines, match.redshift)
        warn(f"{said}, and were sought there. Any velocity counts from {redshift:g}.")
        return velocity
    _ensure_inside(data, lines, redshift, f" {said}.")
    for line in named:
        for other in match.lines:
            seen = rest_wavelength(other) * (1 + match.redshift)
            if C_KMS * abs(seen / (line.wavelength * (1 + redshift)) - 1) < reach:
                raise AflakError(f"At redshift {redshift:g}, {line.name} falls on {other}. {said}.")
    warn(f"{said}, not {redshift:g}.")
    return 0.0


def _match_near(data: Array, rest: float, redshift: float) -> Match | None:
    """Read all the channels only if those around the line do not bear the redshift out."""
    if (angstrom := vacuum_angstrom(data)) is None:
        return None
    near = np.flatnonzero(C_KMS * np.abs(angstrom / (rest * (1 + redshift)) - 1) < 2 * _NEAR)
    if len(near):
        first, last = near[[0, -1]] // _RUN * _RUN
        match = match_of(data, range(first, last + _RUN))
        if match and is_sure(match) and abs(velocity_of(match.redshift, redshift)) < AGREEMENT:
            return match
    return match_of(data)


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
