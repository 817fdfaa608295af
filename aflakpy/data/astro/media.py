"""Whether wavelengths are in air or in vacuum, where their axis does not say."""

from collections.abc import Callable
from dataclasses import replace

import astropy.units as u
import numpy as np

from aflakpy.data.astro.instruments import convention_of
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.runtime.context import warn

_EITHER = 2000.0, 25_000.0  # Angstrom; outside these, nobody gives wavelengths in air
_OPTICAL = 3000.0, 10_000.0


def with_medium(axis: SpectralAxis, label: str, card: Callable[[str], str]) -> SpectralAxis:
    """Settle the medium of an axis that the file calls `label`, by the cards of its headers.

    With no clue, optical wavelengths are in air, as arc lamps' lists are, unless they are labelled
    WAVE, which is the standard's word for a vacuum.
    """
    stated = card("AIRORVAC").lower()[:3] or {"True": "vac", "False": "air"}.get(card("VACUUM"))
    usual = convention_of(card).medium
    shortest, angstrom = np.percentile(axis.centres, (0, 50)) * axis.unit.to(u.Angstrom)
    if stated in ("air", "vac"):
        in_air = stated == "air"
    elif usual == "air":
        in_air = True
    elif usual or shortest < _EITHER[0] or angstrom > _EITHER[1]:
        in_air = False
    else:
        in_air = label != "WAVE" and _OPTICAL[0] < angstrom < _OPTICAL[1]
        warn(
            "The file does not say whether its wavelengths are in air or in vacuum, so "
            f"{'air' if in_air else 'vacuum'} is assumed. If that is wrong, velocities are 83 km/s "
            'off: set "kind" on "Set spectral axis".'
        )
    return replace(axis, kind="AWAV") if in_air else axis
