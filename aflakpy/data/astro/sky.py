"""Celestial coordinates, kept as FITS cards so that wcslib loads only when a position is asked."""

import math
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike

from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.aliases import Floats
from aflakpy.types.registry import value_type

Cards = Mapping[str, str | float | int]

_SIP_TERM = re.compile(r"([AB])P?_(\d+)_(\d+)")
_FLAT_WITHIN = 0.1  # degrees


@value_type("Sky")
@dataclass(frozen=True, eq=False)
class Sky:
    """A two-axis WCS with a CD matrix in degrees. Axis 1 is x and axis 2 is y."""

    cards: Cards

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sky) and self.cards == other.cards

    def __hash__(self) -> int:
        return hash(frozenset(self.cards.items()))

    @property
    def wcs(self) -> Any:
        """The same coordinates as an `astropy.wcs.WCS`, which is the caller's to keep or change."""
        return self._own_wcs.deepcopy()

    @property
    def _own_wcs(self) -> Any:
        return _wcs_for_thread(threading.get_ident(), tuple(self.cards.items()))

    @property
    def names(self) -> tuple[str, str]:
        """What the x and y axes measure, such as RA and DEC."""
        return str(self.cards["CTYPE1"])[:4].rstrip("-"), str(self.cards["CTYPE2"])[:4].rstrip("-")

    @property
    def is_swapped(self) -> bool:
        """Whether the latitude comes first."""
        return self.names[0].endswith(("DEC", "LAT", "LT"))

    @property
    def matrix(self) -> Floats:
        """Degrees per pixel, from (x, y) to the projection plane."""
        return np.array([[self.cards[f"CD{i}_{j}"] for j in (1, 2)] for i in (1, 2)], dtype=float)

    @property
    def pixel_area(self) -> float:
        """In square degrees."""
        return abs(float(np.linalg.det(self.matrix)))

    def to_world(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Return the two coordinates in degrees, along the first axis."""
        return np.array(self._own_wcs.all_pix2world(x, y, 0))

    def pointing(self, x: float, y: float) -> tuple[float, float] | None:
        """Return a pixel's right ascension and declination in ICRS, to a few arcseconds.

        Near the reference pixel of the usual frames, that needs no wcslib, which is slow to load.
        """
        ra, dec, x0, y0 = (float(self.cards[k]) for k in ("CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2"))
        east, north = (self.matrix @ (x + 1 - x0, y + 1 - y0)).tolist()
        is_usual = (
            (self.cards["CTYPE1"], self.cards.get("LONPOLE", 180))
            in (("RA---TAN", 180), ("RA---SIN", 180))
            and self.cards.get("RADESYS", "ICRS") in ("ICRS", "FK5")
            and self.cards.get("EQUINOX", 2000) == 2000
        )
        if is_usual and math.hypot(east, north) < _FLAT_WITHIN and abs(dec) < 80:
            return (ra + east / math.cos(math.radians(dec))) % 360, dec + north
        with quietly():
            place = getattr(self._own_wcs.pixel_to_world(x, y), "icrs", None)
        if place is None or np.isnan(place.ra):
            return None
        return float(place.ra.deg), float(place.dec.deg)

    def onto(self, other: "Sky", x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Return where our pixels lie on another grid, which may be in another frame."""
        if other.cards == self.cards:
            return np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
        with quietly():
            x, y = other._own_wcs.world_to_pixel(self._own_wcs.pixel_to_world(x, y))
        return np.asarray(x), np.asarray(y)

    def turn_onto(self, other: "Sky", x: float, y: float) -> float:
        """Return what a position angle at our pixel gains in another grid's frame, in degrees."""
        with quietly():
            here = self._own_wcs.pixel_to_world(x, y)
            frame = other._own_wcs.pixel_to_world(0, 0).frame.replicate_without_data()
            if here.frame.is_equivalent_frame(frame):
                return 0.0
            north = here.directional_offset_by(0 * u.deg, 1 * u.arcsec)
            here, north = (p.transform_to(frame, merge_attributes=False) for p in (here, north))
            return float(here.position_angle(north).deg)

    def resampled(self, starts: tuple[float, float], steps: tuple[float, float]) -> Self:
        """Return the coordinates of a grid whose pixel `n` lies at `start + n * step` of ours."""
        if starts == (0, 0) and steps == (1, 1):
            return self
        cards = dict(self.cards)
        for j, (start, step) in enumerate(zip(starts, steps, strict=True), 1):
            cards[f"CRPIX{j}"] = (float(cards[f"CRPIX{j}"]) - 1 - start) / step + 1
            for i in (1, 2):
                cards[f"CD{i}_{j}"] = float(cards[f"CD{i}_{j}"]) * step
        for key, value in self.cards.items():
            if term := _SIP_TERM.fullmatch(key):
                scale = steps[0] ** int(term[2]) * steps[1] ** int(term[3])
                cards[key] = float(value) * scale / steps["AB".index(term[1])]
        return replace(self, cards=cards)


@lru_cache(maxsize=64)
def _wcs_for_thread(_thread: int, cards: tuple[tuple[str, str | float], ...]) -> Any:
    """wcslib's structures are not safe to share between threads, so each builds its own."""
    from astropy.wcs import WCS

    with quietly():
        return WCS(dict(cards))


@value_type("SkyAxis")
@dataclass(frozen=True, eq=False)
class SkyAxis:
    """One of a `Sky`'s two axes. Slicing moves `start` and `step` and leaves the WCS alone."""

    sky: Sky
    index: int  # 0 for x, 1 for y
    start: float = 0.0
    step: float = 1.0

    def sliced(self, picks: range) -> Self:
        return replace(
            self, start=self.start + picks.start * self.step, step=self.step * picks.step
        )
