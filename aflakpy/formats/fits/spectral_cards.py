"""The cards that say what a spectral axis counts from, for images and tables alike."""

import math
import re
from collections.abc import Callable

from aflakpy.data.astro.spectral import FRAMES, frame_named

Lookup = Callable[[str], str]  # a card's text, or ""

SPEED_OF_LIGHT = 299_792_458.0
_AIPS_RADIO = 256  # added to VELREF
# By the end of an axis's name, in the order of their numbers in VELREF.
_AIPS_FRAMES = {
    "LSR": "LSRK", "HEL": "BARYCENT", "OBS": "TOPOCENT", "LSD": "LSRD", "GEO": "GEOCENTR",
    "SOU": "SOURCE", "GAL": "GALACTOC",
}  # fmt: skip
_GIPSY = re.compile(r"FREQ-([OR])(HEL|LSR)")  # optical or radio
_CONVENTIONS = {"RADI": "VRAD", "OPTI": "VOPT", "RELA": "VELO"}  # as VELDEF begins
_SOURCE_VELOCITIES = {"VELO-LSR": "LSRK", "VLSR": "LSRK", "VELO-HEL": "BARYCENT"}  # of GILDAS


def rest_frequency(card: Lookup) -> float | None:
    """Return the line's frequency in Hz."""
    stated = (_number(card(key)) for key in ("RESTFRQ", "RESTFREQ", "FREQ0"))
    if (frequency := next(filter(None, stated), 0)) > 0:
        return frequency
    return SPEED_OF_LIGHT / wavelength if (wavelength := _number(card("RESTWAV"))) > 0 else None


def rest_frame(card: Lookup, name: str = "") -> str:
    """Return the frame that SPECSYS names, or else VELREF, or the axis's name, as in VELO-LSR."""
    by_source = (frame for key, frame in _SOURCE_VELOCITIES.items() if card(key))
    return (
        frame_named(card("SPECSYS"))
        or _frame_by_code(card)
        or _frame_in(_GIPSY.sub(r"FREQ-\2", name) if _has_gipsy_velocity(card) else name)
        or _frame_in(card("VELDEF"))
        or (next(by_source, "") if _is_from_gildas(card) else "")
    )


def velocity_kind(card: Lookup, name: str) -> str:
    """Return the convention of an axis named VELO, which before the standard meant any velocity."""
    if re.fullmatch(r"VELO-(\w2\w|LOG|TAB)|RELA.*", name):
        return "VELO"
    if _number(card("VELREF")) >= _AIPS_RADIO or _is_from_gildas(card):
        return "VRAD"
    is_from_aips = _frame_in(name) or _frame_by_code(card)
    return _CONVENTIONS.get(card("VELDEF")[:4].upper(), "VOPT" if is_from_aips else "VELO")


def source_velocity(card: Lookup) -> float:
    """Return the radio velocity at which CLASS puts the rest frequency, over that of light."""
    return _number(next(filter(None, map(card, _SOURCE_VELOCITIES)), "")) / SPEED_OF_LIGHT


def gipsy_frequency(card: Lookup, n: int) -> float | None:
    """Return the reference pixel's frequency in Hz, in the frame that a FREQ-OHEL axis names.

    GIPSY's CRVAL is the frequency at the telescope, and DRVAL the velocity in that frame.
    """
    style, rest = _GIPSY.fullmatch(card(f"CTYPE{n}").upper()), rest_frequency(card)
    if not (style and rest and card(f"DRVAL{n}") and _number(card(f"CRVAL{n}"))):
        return None
    unit = 1000 if card(f"DUNIT{n}").upper().startswith("KM") else 1
    beta = _number(card(f"DRVAL{n}")) * unit / SPEED_OF_LIGHT
    return rest / (1 + beta) if style[1] == "O" else rest * (1 - beta)


def _frame_in(name: str) -> str:
    suffix = re.sub(r"^(\w{4}-|V_?)", "", name.upper())
    if suffix == name.upper():
        return ""
    known = frame_named(suffix)
    return _AIPS_FRAMES.get(suffix) or (known if known in FRAMES else "")


def _frame_by_code(card: Lookup) -> str:
    return dict(enumerate(_AIPS_FRAMES.values(), 1)).get(int(_number(card("VELREF"))) % 256, "")


def _has_gipsy_velocity(card: Lookup) -> bool:
    return any(gipsy_frequency(card, n) for n in range(1, 5))


def _is_from_gildas(card: Lookup) -> bool:
    return card("ORIGIN").upper().startswith(("GILDAS", "CLASS"))


def _number(text: str) -> float:
    try:
        return number if math.isfinite(number := float(text)) else 0.0
    except ValueError:
        return 0.0
