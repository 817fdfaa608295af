"""Units as surveys spell them, and as FITS wants them written."""

import re
import threading
from functools import cache, lru_cache
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike

from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly

# Looked up in lower case. "A" is handled apart: in astronomy it is never the ampere.
_SPELLINGS = {
    "ang": "Angstrom", "angstrom": "Angstrom", "angstroms": "Angstrom", "å": "Angstrom",
    "aa": "Angstrom", "micron": "um", "microns": "um",
    "nanometers": "nm", "meters": "m", "metres": "m", "km": "km", "cm": "cm",
    "hz": "Hz", "khz": "kHz", "ghz": "GHz", "jy": "Jy", "kelvin": "K",
    "beam": "beam", "pixel": "pix", "pixels": "pix", "spaxel": "pix", "spaxels": "pix",
    "erg": "erg", "ergs": "erg", "sec": "s", "s": "s", "arcsec": "arcsec", "sr": "sr",
    "deg": "deg", "degree": "deg", "degrees": "deg", "adu": "adu", "count": "ct", "counts": "ct",
    "electron": "electron", "electrons": "electron", "amp": "ampere", "amps": "ampere",
    "volt": "V", "volts": "V", "second": "s", "seconds": "s", "minutes": "min", "hours": "h",
    "days": "d", "years": "yr", "meter": "m", "metre": "m", "degc": "deg_C",
}  # fmt: skip
_CASE_SENSITIVE = {"A": "Angstrom", "M": "m", "MHZ": "MHz", "mhz": "MHz", "Mhz": "MHz", "NM": "nm"}
_MICRO = ("\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")
_MOLAR = re.compile(
    r"(?<![^\W\d])([munpf\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}])M(?:\^?(-?[1-9])|(?!\w))"
)
_DEGREES = re.compile(r"(?:°|\b(?i:deg(?:rees?)?)\.?) ?(C|F|[Cc]elsius|[Ff]ahrenheit)\b")
_ANGLE_MARKS = {'"': "arcsec", "''": "arcsec", "'": "arcmin"}
_FLAM = re.compile(r"FLAM(\d*)", re.IGNORECASE)
_BRIGHTNESS_SCALE = re.compile(r"\bK\s*\(T[\w*]*\)", re.IGNORECASE)
_QUANTITY = re.compile(r"([-+]?(?:inf|nan|[\d.]+(?:[eE][-+]?\d+)?))(.*)")
_REST_OF_NUMBER = re.compile(r"[,^*/x\N{MULTIPLICATION SIGN}]+[-+(]*\d")  # as in 1,5 and 10^5
_TIMES_VELOCITY = re.compile(r"(.*/.*[a-z])[ .*]+(k?m/s)", re.IGNORECASE)
_TIMES_BAND = re.compile(r"(.*Jy/\w+)[ .*]+([kMG]?Hz|um)", re.IGNORECASE)
_AIPS_BEAM = re.compile(r"(?<=Jy/)B\b", re.IGNORECASE)
_WORD = re.compile(r"(?<![\d.])[^\W\d]+|(?<=[\d.])(?![eE][-+]?\d)[^\W\d]+")
_LONGEST_UNIT = 100
_ENABLING = threading.Lock()  # astropy has one stack of enabled units for all threads


@cache
def _named(name: str) -> u.UnitBase:
    return u.def_unit(name)


@lru_cache(maxsize=256)
def parse_unit(text: str) -> u.UnitBase:
    """Return the unit that an astronomer means by `text`. An unknown one is kept by name."""
    text = _DEGREES.sub(lambda scale: "deg_C" if scale[1][0] in "Cc" else "°F", text.strip())
    text = "deg" if text == "°" else _AIPS_BEAM.sub("beam", text)
    if flam := _FLAM.fullmatch(text):
        return parse_unit(f"1e-{flam[1] or 0} erg/s/cm2/Angstrom")
    # astropy reads Jy/beam.km/s as Jy/(beam km s)
    if product := _TIMES_VELOCITY.fullmatch(text) or _TIMES_BAND.fullmatch(text):
        return parse_unit(product[1]) * parse_unit(product[2])
    spelled = _MOLAR.sub(_per_litre, _BRIGHTNESS_SCALE.sub("K", text))
    return _parsed(_WORD.sub(_respelled, spelled), text)


@lru_cache(maxsize=256)
def parse_standard_unit(text: str) -> u.UnitBase:
    """Return the unit of a format that spells them as astropy does, where "A" is the ampere."""
    spelled = _WORD.sub(lambda word: word[0] if _is_known(word[0]) else _respelled(word), text)
    return _parsed(spelled.strip(), text.strip())


def is_known_unit(text: str) -> bool:
    """Return whether `text` is a unit, and neither a bare number nor one that is kept by name."""
    if len(text) > _LONGEST_UNIT:
        return False
    if isinstance(unit := parse_unit(text), u.UnitBase):
        return bool(unit.bases) and all(map(_is_astropy_s, unit.bases))
    return True  # a magnitude


def unambiguous_text(unit: u.UnitBase) -> str:
    """Return text from which `parse_unit` gets `unit` back, with every digit of its scale."""

    def spelled(match: re.Match[str]) -> str:
        if not _is_known(word := match[0]) or parse_unit(word) == getattr(u, word):
            return word
        return str(max(getattr(u, word).names, key=len))

    if not isinstance(unit, u.UnitBase):  # a magnitude
        return str(unit)
    bases = _WORD.sub(spelled, str(u.CompositeUnit(1, unit.bases, unit.powers)))
    return bases if unit.scale == 1 else f"{float(unit.scale)!r} {bases}".removesuffix(" ")


def _per_litre(molar: re.Match[str]) -> str:
    power = int(molar[2] or 1)
    return f"({molar[1]}mol{power} l{-power})"


def _respelled(match: re.Match[str]) -> str:
    if match[0].startswith(_MICRO) and _is_known(prefixed := f"u{match[0][1:]}"):
        return prefixed
    return _CASE_SENSITIVE.get(match[0]) or _SPELLINGS.get(match[0].lower(), match[0])


def _is_known(word: str) -> bool:
    return isinstance(getattr(u, word, None), u.UnitBase)


def _is_astropy_s(base: u.UnitBase) -> bool:
    return any(getattr(u, name, None) is base for name in base.names)


def _parsed(spelled: str, as_written: str) -> u.UnitBase:
    if "," in spelled:  # astropy would make a structure of units
        return _named(as_written)
    unknown = [_named(word) for word in _WORD.findall(spelled) if not _is_known(word)]
    try:
        with quietly():  # about several slashes
            if not unknown:
                return u.Unit(spelled)
            with _ENABLING, u.add_enabled_units(unknown):
                return u.Unit(spelled)
    except (ValueError, TypeError):
        return _named(as_written)


@lru_cache(maxsize=256)
def _fits_text(_plain: str, unit: u.UnitBase) -> str:
    with quietly():  # FITS deprecates erg and Angstrom
        try:
            return str(unit.to_string("fits"))
        except ValueError:
            return _plain


def unit_to_text(unit: u.UnitBase) -> str:
    """Return `unit` in the FITS syntax where it has one; `parse_standard_unit` reads it."""
    # Equal units can be spelled differently, so the spelling is part of the cache key.
    return _fits_text(str(unit), unit)


def unit_label(unit: u.UnitBase) -> str:
    """Return `unit` for an axis or a colour bar."""
    powers = dict(zip(getattr(unit, "bases", ()), getattr(unit, "powers", ()), strict=True))
    if len(powers) > 2 and (powers.get(u.km), powers.get(u.s)) == (1, -1):
        return f"{unit_label(unit * u.s / u.km)} km s⁻¹"  # an integral over velocity
    return str(unit.to_string("unicode")).removeprefix("1\N{MULTIPLICATION SIGN}")


def parse_quantity(text: str) -> u.Quantity:
    match = _QUANTITY.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    if match is None or _REST_OF_NUMBER.match(match[2]):
        raise AflakError(f'"{text}" is not a number with a unit, such as 6562.8 Angstrom')
    return u.Quantity(float(match[1]), parse_unit(_ANGLE_MARKS.get(match[2].strip(), match[2])))


def is_logarithmic(*units: u.UnitBase | None) -> bool:
    """Return whether any is such as an AB magnitude, which no factor converts."""
    return any(isinstance(unit, u.FunctionUnitBase) for unit in units)


def error_unit(unit: u.UnitBase) -> u.UnitBase:
    """Return the unit of a value's error, which for an AB magnitude is mag."""
    return getattr(unit, "function_unit", unit)


def with_slopes(values: ArrayLike, own: u.UnitBase, unit: u.UnitBase) -> tuple[Any, Any]:
    """Return values in another unit, and the factors by which their errors go into it."""
    values = np.asarray(values, float)
    if not is_logarithmic(own, unit):
        factor = own.to(unit)
        return values * factor, factor
    step = 1e-5 * (1 if is_logarithmic(own) else values)
    with np.errstate(all="ignore"):
        low, middle, high = (own.to(unit, values + n * step) for n in (-1, 0, 1))
        return np.where(np.isinf(middle), np.nan, middle), np.abs((high - low) / (2 * step))
