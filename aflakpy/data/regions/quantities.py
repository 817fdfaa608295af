"""Positions, sizes and angles as astronomers write them: 10:00:02.5, 2d30m, 3", 0.1rad, 40pix."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from aflakpy.runtime.errors import AflakError

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_PLAIN = re.compile(rf"([-+]?{_NUMBER}(?:e[-+]?\d+)?)\s*([a-z\"']*)", re.ASCII)
_SEXAGESIMAL = re.compile(
    rf"([-+]?)(\d+)(?:(:)(\d+):({_NUMBER})|([hd])(\d+)[m'](?:({_NUMBER})[s\"]?)?"
    rf"|(\.)(\d+)\.({_NUMBER})|(:)({_NUMBER}))",
    re.ASCII,
)
# As a catalogue prints it: 10 00 02.5 +02 12 30, or 10h 00m 02.5s, +02d 12' 30".
_SPACED_PLACE = re.compile(
    rf"(?<![^,])\s*+(\d+)h?\s+(\d\d?)m?\s+({_NUMBER})s?(?:\s*+,\s*+|\s++(?=[-+]))"
    rf"([-+]?\d+)d?\s+(\d\d?)[m']?\s+({_NUMBER})[s\"]?\s*+(?![^,])"
)
_SPACED_UNIT = re.compile(r"(?<=[\d.])\s+(?=arc|deg|mas|rad|pix|px)")
_DEGREES = {"d": 1, "deg": 1, "degree": 1, "h": 15, "r": 180 / math.pi, "rad": 180 / math.pi}
_ARCSECONDS = {'"': 1, "''": 1, "arcsec": 1, "arcsecond": 1, "mas": 1e-3, "marcsec": 1e-3}
_ARCSECONDS |= {"'": 60, "arcmin": 60, "arcminute": 60}
_PIXELS = {"i": "image", "p": "physical", "pix": "pixel", "px": "pixel", "pixel": "pixel"}
# As word processors and papers have them: the minus sign, dashes, primes, quotes and the degree.
TYPOGRAPHY = str.maketrans("\u2212\u2013\u2032\u2019\u2033\u201d\u00b0\u00a0", "--''\"\"d ")


class Measure(NamedTuple):
    """A number in degrees, arcseconds, a frame of pixels, or with no unit."""

    number: float
    unit: str
    has_colons: bool = False  # so that it may be hours

    @property
    def is_angular(self) -> bool:
        return self.unit in ("deg", "arcsec")

    @property
    def degrees(self) -> float:
        return self.number / 3600 if self.unit == "arcsec" else self.number

    @property
    def arcseconds(self) -> float:
        return self.number if self.unit == "arcsec" else float(f"{self.number * 3600:.15g}")

    def longitude(self, *, colons_are_hours: bool) -> float:
        if not (self.has_colons and colons_are_hours):
            return self.degrees
        if abs(self.number) > 24:
            raise AflakError(
                f"A right ascension with colons is in hours, and {self.number:g} is more than 24. "
                "Write degrees as in 150d06m00s."
            )
        return 15 * self.number


def measures(text: str) -> list[Measure]:
    """Return the numbers in a list whose items are parted by commas or by spaces."""
    if "," in text:
        text = _SPACED_PLACE.sub(r"\1:\2:\3,\4:\5:\6", text)
    return list(map(measure, _SPACED_UNIT.sub("", text).replace(",", " ").split()))


def places(values: Sequence[Measure], *, colons_are_hours: bool) -> tuple[float, ...]:
    """Return longitudes and latitudes, which alternate, in degrees."""
    return tuple(
        value.degrees if n % 2 else value.longitude(colons_are_hours=colons_are_hours)
        for n, value in enumerate(values)
    )


def measure(text: str) -> Measure:
    lowered = text.strip().lower()
    if match := _PLAIN.fullmatch(lowered):
        number, unit = float(match[1]), match[2]
        unit = unit.removesuffix("s") if len(unit) > 3 else unit
        if not unit or unit in _PIXELS:
            return Measure(number, _PIXELS.get(unit, ""))
        if unit in _DEGREES:
            return Measure(number * _DEGREES[unit], "deg")
        if unit in _ARCSECONDS:
            return Measure(number * _ARCSECONDS[unit], "arcsec")
    elif match := _SEXAGESIMAL.fullmatch(lowered):
        sign, whole, mark, *parts = (part for part in match.groups() if part is not None)
        sixtieths = [float(part) for part in parts]
        if max(sixtieths) > 60:  # which itself comes of rounding
            raise AflakError(f'"{text[:40]}" has more than 60 minutes or seconds.')
        number = float(whole) + sum(part / 60**n for n, part in enumerate(sixtieths, 1))
        number *= (15 if mark == "h" else 1) * (-1 if sign == "-" else 1)
        return Measure(number, "deg", mark == ":")
    raise AflakError(f'"{text.strip()[:40]}" is not a number with a unit such as ", \', d or pix.')


def angle_of(value: Measure) -> float:
    if value.unit and not value.is_angular:
        raise AflakError("An angle cannot be in pixels.")
    return value.degrees
