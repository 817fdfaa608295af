"""Gives each axis of an HDU its meaning."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import astropy.units as u

from aflakpy.data.array import Card
from aflakpy.data.axes import Axis, LinearAxis
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.formats.fits.coordinates.celestial import CELESTIAL, lone_place, sky_axes
from aflakpy.formats.fits.coordinates.spectral import SpectralSearch
from aflakpy.formats.fits.hdus import Hdu, astropy_hdus
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_LOOKUPS = ("WCSDVARR", "D2IMARR")
_BARE_PAIRS = ({"RA", "DEC"}, {"GLON", "GLAT"})
_MOST_AXES = 9


@dataclass(frozen=True)
class Coordinates:
    """The WCS of one HDU. Axes are numbered from 1, as in FITS."""

    storage: Storage
    hdus: list[Hdu]
    hdu: Hdu
    spectral_unit: str = ""  # in place of the header's
    row: int | None = None  # whose wavelengths to take, where each row has its own

    @cached_property
    def _cards(self) -> WcsCards:
        return WcsCards(self.hdu, self.hdus[0])

    def axes(self) -> tuple[Axis, ...]:
        """Return the axes in NumPy's order."""
        numbers = range(1, len(self.hdu.shape) + 1)
        found: dict[int, Axis] = dict(sky_axes(self._cards, self._lookup_hdus))
        search = SpectralSearch(
            self.storage, self.hdus, self.hdu, self._cards, self.spectral_unit, self.row
        )
        if spectral := search.find([n for n in numbers if n not in found]):
            found[spectral[0]] = spectral[1]
        others = [n for n in numbers if n not in found]
        self._say_what_is_left_out(others)
        return tuple(found.get(n) or self._linear_axis(n) for n in reversed(numbers))

    def cards(self) -> tuple[Card, ...]:
        """Return what axes with no extent say: a frequency, a Stokes parameter or a place."""
        cards, found = self._cards, list[Card]()
        for n in range(len(self.hdu.shape) + 1, _MOST_AXES + 1):
            if not cards.has(f"CRVAL{n}"):
                continue
            axis = self._linear_axis(n)
            unit = parse_unit(axis.unit or "Hz")
            if axis.name.upper().startswith("FREQ") and unit.is_equivalent(u.Hz):
                found.append(("FREQ", float(axis.first * unit.to(u.Hz)), "[Hz] of this plane"))
            found += [("STOKES", name, "") for name in axis.stokes(range(1))]
        for key, degrees in zip(("RA", "DEC"), lone_place(cards) or (), strict=False):
            found.append((key, degrees, "[deg] ICRS, where this spectrum is from"))
        return tuple(found)

    def _lookup_hdus(self) -> list[Any]:
        with astropy_hdus(self.storage) as opened:
            return [opened[hdu.index].copy() for hdu in self.hdus if hdu.name in _LOOKUPS]

    def _linear_axis(self, n: int) -> LinearAxis:
        cards = self._cards
        name, unit = cards.text(f"CTYPE{n}"), cards.text(f"CUNIT{n}")
        if name.upper() == "MULTISPE" or not (name or cards.has(f"CRVAL{n}")):
            return LinearAxis()
        try:
            first, step = cards.first(n), cards.step(n) or 1.0
        except AflakError as error:
            if not CELESTIAL.fullmatch(name.upper()):  # or it has been said
                warn(f"Axis {n} only counts pixels. {error}")
            return LinearAxis()
        if not name and step == 1 and (first in (0, 1) or cards.number(f"CRVAL{n}", 0) in (0, 1)):
            return LinearAxis()
        if half := CELESTIAL.fullmatch(name.upper()):  # half of a projection is no projection
            name = half[1]
        name = "STOKES" if name.upper() == "STOKES" else name or "LINEAR"
        return LinearAxis(name, unit, first, step)

    def _is_turned(self, n: int) -> bool:
        cards = self._cards
        return bool(cards.mixed_with(n) and cards.step(n) != 1) or bool(
            cards.text(f"CTYPE{n}") and cards.get(f"CROTA{n}") and not cards.has(f"CD{n}_{n}")
        )

    def _say_what_is_left_out(self, numbers: list[int]) -> None:
        cards = self._cards
        long = [n for n in numbers if self.hdu.shape[-n] > 1]
        if sum(bool(CELESTIAL.fullmatch(cards.text(f"CTYPE{n}").upper())) for n in long) == 2:
            return  # a sky that could not be used, which has been said
        names = {cards.text(f"CTYPE{n}").upper().rstrip("- ") for n in long}
        if any(pair <= names for pair in _BARE_PAIRS):
            warn("The image has no place on the sky: CTYPE names no projection, such as -TAN.")
        elif turned := [n for n in long if self._is_turned(n)]:
            warn(f"Axis {turned[0]} is turned against the pixels, and its values ignore that.")
        elif len(long) == len(self.hdu.shape) and any(hdu.name == "ASDF" for hdu in self.hdus):
            warn("The file may have coordinates in its ASDF extension, which is not read.")
