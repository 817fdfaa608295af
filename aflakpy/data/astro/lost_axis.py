"""What a map remembers of the spectral axis that it was made along, as header cards."""

import re
from collections.abc import Callable
from functools import lru_cache

import astropy.units as u
import numpy as np

from aflakpy.data.astro.spectral import NAMES, SpectralAxis, frame_named
from aflakpy.data.units import parse_standard_unit, unit_to_text

Card = tuple[str, str | float | int | bool, str]  # keyword, value, comment
Lookup = Callable[[str], str | float | None]

KEYWORDS = {"SPECSYS", "RESTFRQ", "RESTFREQ", "RESTWAV", "SPCTYPE", "SPCUNIT", "SPCVAL", "SPCSPAN"}
_KINDS = {name.lower(): kind for kind, name in NAMES.items()}
_POSITIONS = u.m, u.Hz, u.J, u.m**-1, u.m / u.s
_VAGUE = "", "intensity"  # as CASA leaves any moment
_WIDTH = re.compile("dispersion|sigma|width|fwhm|error|uncertainty", re.IGNORECASE)


def remembering(header: tuple[Card, ...], axis: SpectralAxis, picks: range) -> tuple[Card, ...]:
    """Return the header of what is made from these channels, and no longer has their axis."""
    if not picks:
        return header
    low, high = axis.edges(picks)
    cards: list[Card] = [
        ("SPCTYPE", axis.kind, "of the spectral axis that this was made along"),
        ("SPCUNIT", unit_to_text(axis.unit), ""),
        ("SPCVAL", (low + high) / 2, "the middle of the band"),
        ("SPCSPAN", high - low, "its width"),
    ]
    if axis.frame:
        cards.append(("SPECSYS", axis.frame, ""))
    if axis.rest_frequency:
        cards.append(("RESTFRQ", float(axis.rest_frequency), "[Hz]"))
    return (*cards, *(card for card in header if card[0] not in KEYWORDS))


def recalled(card: Lookup) -> SpectralAxis | None:
    """Return the band that a map was made from, as one wide channel."""
    kind, middle, span = card("SPCTYPE"), card("SPCVAL"), card("SPCSPAN")
    if kind not in NAMES or not (isinstance(middle, float) and isinstance(span, float)):
        return None
    unit = parse_standard_unit(str(card("SPCUNIT") or ""))
    return SpectralAxis(np.array([middle]), np.array([span]), unit, str(kind), *_standard(card))


def of_values(card: Lookup, unit: u.UnitBase) -> SpectralAxis | None:
    """Return an axis with no channels that says how a map's values are measured.

    Only a line's position has one. Its kind is empty for a velocity of unknown convention.
    """
    name, lost = str(card("BTYPE") or "").lower(), card("SPCTYPE")
    if name not in (*_KINDS, *_VAGUE) or not _is_position(unit):
        return None
    kind = _KINDS.get(name, "")
    if unit.is_equivalent(u.m / u.s) and kind in ("", "VELO"):  # the plain word is often loose
        kind = str(lost) if lost in ("VRAD", "VOPT", "VELO") else kind if lost else ""
    elif not kind:
        return None
    return SpectralAxis(np.zeros(0), np.zeros(0), unit, kind, *_standard(card))


def is_width(name: str) -> bool:
    """Whether a map of this name holds intervals along a spectral axis, and not positions."""
    return bool(_WIDTH.search(name))


def is_vague(name: str) -> bool:
    """Whether a map of this name, in km/s, might as well hold widths as velocities."""
    return name.lower() in _VAGUE


def rest_frequency(card: Lookup) -> float | None:
    """Return the header's, in Hz."""
    rest = card("RESTFRQ") or card("RESTFREQ")
    return rest if isinstance(rest, int | float) and rest > 0 else None


@lru_cache(maxsize=256)
def _is_position(unit: u.UnitBase) -> bool:
    return bool(unit.is_equivalent(_POSITIONS))


def _standard(card: Lookup) -> tuple[float | None, str]:
    return rest_frequency(card), frame_named(str(card("SPECSYS") or ""))
