"""The cards that say what a spectral axis counts from, for images and tables alike."""

from collections.abc import Callable

from aflakpy.data.astro.spectral import frame_named

Lookup = Callable[[str], str]  # a card's text, or ""

SPEED_OF_LIGHT = 299_792_458.0
_AIPS_RADIO = 256  # added to VELREF
_AIPS_FRAMES = "LSRK", "BARYCENT", "TOPOCENT", "LSRD", "GEOCENTR", "SOURCE", "GALACTOC"


def rest_frequency(card: Lookup) -> float | None:
    """Return the line's frequency in Hz."""
    if frequency := _number(card("RESTFRQ")) or _number(card("RESTFREQ")):
        return frequency
    return SPEED_OF_LIGHT / wavelength if (wavelength := _number(card("RESTWAV"))) else None


def rest_frame(card: Lookup, suffix: str = "") -> str:
    """Return the frame that SPECSYS names, or else the end of an AIPS axis's name, or VELREF."""
    code = int(_number(card("VELREF"))) % _AIPS_RADIO
    by_code = _AIPS_FRAMES[code - 1] if 0 < code <= len(_AIPS_FRAMES) else ""
    by_suffix = dict(
        zip(("LSR", "HEL", "OBS", "LSD", "GEO", "SOU", "GAL"), _AIPS_FRAMES, strict=True)
    )
    return frame_named(card("SPECSYS")) or by_suffix.get(suffix) or by_code


def _number(text: str) -> float:
    try:
        return max(0.0, float(text))
    except ValueError:
        return 0.0
