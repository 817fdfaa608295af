"""Holds a redshift that was given against the one that the data show."""

from collections.abc import Sequence

from aflakpy import LINES, AflakError, Array, warn
from aflakpy_nodes.astro.lines.named_lines import NamedLine, rest_wavelength
from aflakpy_nodes.astro.redshift.field import is_sure, match_of, vacuum_angstrom
from aflakpy_nodes.astro.spectra.channels import C_KMS, axis_of

AGREEMENT = 300.0  # km/s
_NEAR = 3000.0  # km/s, within which the given redshift is taken to mean the same source


def velocity_of(redshift: float, against: float) -> float:
    return C_KMS * ((1 + redshift) / (1 + against) - 1)


def velocity_of_lines(
    data: Array, lines: Sequence[NamedLine], redshift: float, reach: float
) -> float:
    """Return the velocity around which to seek these lines: 0, unless the redshift is a little off.

    Raises an error if one is outside the data, or within `reach` km/s of another's place.
    """
    named = [line for line in lines if line.wavelength in LINES.values()]
    match = match_of(data) if named and vacuum_angstrom(data) is not None else None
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
