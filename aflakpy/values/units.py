"""Units as surveys spell them, and as FITS wants them written."""

import re
from functools import cache, lru_cache

import astropy.units as u

from aflakpy.values.context import quietly
from aflakpy.values.errors import AflakError
from aflakpy.values.kinds import register

# Looked up in lower case. "A" is handled apart: in astronomy it is never the ampere.
_SPELLINGS = {
    "ang": "Angstrom", "angstrom": "Angstrom", "angstroms": "Angstrom", "å": "Angstrom",
    "aa": "Angstrom", "micron": "um", "microns": "um", "µm": "um", "μm": "um",
    "nanometers": "nm", "meters": "m", "metres": "m", "km": "km", "cm": "cm",
    "hz": "Hz", "khz": "kHz", "ghz": "GHz", "jy": "Jy", "kelvin": "K",
    "beam": "beam", "pixel": "pix", "pixels": "pix", "spaxel": "pix", "spaxels": "pix",
    "erg": "erg", "ergs": "erg", "sec": "s", "s": "s", "arcsec": "arcsec", "sr": "sr",
    "deg": "deg", "degree": "deg", "degrees": "deg", "adu": "adu", "count": "ct", "counts": "ct",
    "electron": "electron", "electrons": "electron",
}  # fmt: skip
_CASE_SENSITIVE = {"A": "Angstrom", "M": "m", "MHZ": "MHz", "mhz": "MHz", "Mhz": "MHz", "NM": "nm"}
_FLAM = re.compile(r"FLAM(\d*)", re.IGNORECASE)
_BRIGHTNESS_SCALE = re.compile(r"\bK\s*\(T[\w*]*\)", re.IGNORECASE)
_QUANTITY = re.compile(r"([-+]?(?:inf|nan|[\d.]+(?:[eE][-+]?\d+)?))(.*)")
_TIMES_VELOCITY = re.compile(r"(.*/.*[a-z])[ .*]+(k?m/s)", re.IGNORECASE)
_WORD = re.compile(r"(?<![\d.])[^\W\d]+|(?<=[\d.])(?![eE][-+]?\d)[^\W\d]+")


@cache
def _named(name: str) -> u.UnitBase:
    return u.def_unit(name)


@lru_cache(maxsize=256)
def parse_unit(text: str) -> u.UnitBase:
    """Return the unit that `text` means. What is not understood is kept by name."""
    text = text.strip()
    if flam := _FLAM.fullmatch(text):
        return parse_unit(f"1e-{flam[1] or 0} erg/s/cm2/Angstrom")
    if product := _TIMES_VELOCITY.fullmatch(text):  # astropy reads Jy/beam.km/s as Jy/(beam km s)
        return parse_unit(product[1]) * parse_unit(product[2])
    unknown: list[u.UnitBase] = []

    def respell(match: re.Match[str]) -> str:
        word = match[0]
        word = _CASE_SENSITIVE.get(word) or _SPELLINGS.get(word.lower(), word)
        if not hasattr(u, word) or not isinstance(getattr(u, word), u.UnitBase):
            unknown.append(_named(word))
        return word

    spelled = _WORD.sub(respell, _BRIGHTNESS_SCALE.sub("K", text))
    try:
        with quietly():  # about several slashes
            if not unknown:
                return u.Unit(spelled)
            with u.add_enabled_units(unknown):
                return u.Unit(spelled)
    except (ValueError, TypeError):
        return _named(text)


@lru_cache(maxsize=256)
def _fits_text(_plain: str, unit: u.UnitBase) -> str:
    with quietly():  # FITS deprecates erg and Angstrom
        try:
            return str(unit.to_string("fits"))
        except ValueError:
            return _plain


def unit_to_text(unit: u.UnitBase) -> str:
    """Return `unit` in the FITS syntax where it has one; `parse_unit` reads either form."""
    # Equal units can be spelled differently, so the spelling is part of the cache key.
    return _fits_text(str(unit), unit)


def unit_label(unit: u.UnitBase) -> str:
    """Return `unit` for an axis or a colour bar."""
    return str(unit.to_string("unicode"))


def parse_quantity(text: str) -> u.Quantity:
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        raise AflakError(f'"{text}" is not a number with a unit, such as 6562.8 Angstrom')
    return u.Quantity(float(match[1]), parse_unit(match[2]))


register(u.Quantity, "Quantity", parse_quantity)
