"""Celestial coordinates, kept as FITS cards so that wcslib loads only when a position is asked."""

import math
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import astropy.units as u
import numpy as np
from astropy.io import fits
from numpy.typing import ArrayLike

from aflakpy.data.astro.cards import header_of
from aflakpy.data.astro.lookups import Lookup, Pair, lookup_cards, lookup_hdus
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.aliases import Floats
from aflakpy.types.registry import value_type

_SIP_TERM = re.compile(r"([AB])P?_(\d+)_(\d+)")
_DISTORTION = re.compile(r"[AB]P?_\w+|WAT\d_\d+|CQDIS\d|DQ\d\..+")
_EQUAL_AREA = ("SFL", "GLS", "AIT", "MOL", "ZEA", "PAR")
_TRUE_AT_REFERENCE = ("TAN", "SIN", "NCP", "ARC", "STG", "CAR", "MER")
_FLAT_WITHIN = 0.1  # degrees


@value_type("Sky")
@dataclass(frozen=True, eq=False)
class Sky:
    """A two-axis WCS in degrees. Axis 1 is x and axis 2 is y.

    Its matrix is CD, unless a distortion comes between PC and CDELT.
    """

    cards: Mapping[str, str | float | int]
    lookups: tuple[Lookup, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sky) and (self.cards, self.lookups) == (other.cards, other.lookups)

    def __hash__(self) -> int:
        return hash(frozenset(self.cards.items()))

    @property
    def wcs(self) -> Any:
        """The same coordinates as an `astropy.wcs.WCS`, which is the caller's to keep or change."""
        return self._own_wcs.deepcopy()

    @property
    def _own_wcs(self) -> Any:
        return _wcs_for_thread(threading.get_ident(), self)

    @property
    def frame(self) -> Any:
        """astropy's frame, or None if the coordinates are not of the celestial sphere."""
        from astropy import coordinates
        from astropy.wcs.utils import wcs_to_celestial_frame

        match self.names[self.is_swapped]:
            case "ELON":  # which astropy.wcs takes for right ascension
                equinox = f"J{self.cards.get('EQUINOX', 2000)}"
                return coordinates.BarycentricMeanEcliptic(equinox=equinox)
            case "SLON":
                return coordinates.Supergalactic()
            case "RA" | "GLON":
                with suppress(ValueError):
                    return wcs_to_celestial_frame(self._own_wcs)
        return None

    @property
    def is_distorted(self) -> bool:
        return self != self.undistorted()

    @property
    def names(self) -> tuple[str, str]:
        """What the x and y axes measure, such as RA and DEC."""
        return str(self.cards["CTYPE1"])[:4].rstrip("-"), str(self.cards["CTYPE2"])[:4].rstrip("-")

    @property
    def projection(self) -> str:
        """Such as SIN or TAN-SIP."""
        return str(self.cards["CTYPE1"])[5:]

    @property
    def is_swapped(self) -> bool:
        """Whether the latitude comes first."""
        return self.names[0].endswith(("DEC", "LAT", "LT"))

    @property
    def matrix(self) -> Floats:
        """Degrees per pixel, from (x, y) to the projection plane."""
        rows = [[self.cards[f"{self._matrix_name}{i}_{j}"] for j in (1, 2)] for i in (1, 2)]
        scales = [[self.cards.get(f"CDELT{i}", 1) if "PC1_1" in self.cards else 1] for i in (1, 2)]
        return np.asarray(np.array(rows, dtype=float) * np.array(scales, dtype=float))

    @property
    def _matrix_name(self) -> str:
        return "PC" if "PC1_1" in self.cards else "CD"

    @property
    def pixel_area(self) -> float:
        """In square degrees, at the reference pixel."""
        return abs(float(np.linalg.det(self.matrix)))

    def is_even(self, shape: tuple[int, ...]) -> bool:
        """Return whether every pixel of an image has `pixel_area`, to a few parts in 10,000."""
        x, y = (float(self.cards[f"CRPIX{n}"]) for n in (1, 2))
        furthest = np.abs(self.matrix) @ (max(x, shape[-1] - x), max(y, shape[-2] - y))
        keeps_areas = self.projection in _EQUAL_AREA
        is_flat = self.projection in _TRUE_AT_REFERENCE and np.hypot(*furthest) < 1
        return (keeps_areas or bool(is_flat)) and not self.is_distorted

    def areas(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Return the square degrees that these pixels cover, which is NaN off the sky."""

        def direction(across: float, up: float) -> Floats:
            world = np.radians(self.to_world(np.add(x, across), np.add(y, up)))
            lon, lat = world[:: -1 if self.is_swapped else 1]
            return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)

        sides = direction(0.5, 0) - direction(-0.5, 0), direction(0, 0.5) - direction(0, -0.5)
        return np.asarray(np.linalg.norm(np.cross(*sides), axis=-1) * np.degrees(1) ** 2)

    def to_world(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Return the two coordinates in degrees, along the first axis."""
        return np.array(self._own_wcs.all_pix2world(x, y, 0))

    def place(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Return the `SkyCoord` of pixels."""
        from astropy.coordinates import SkyCoord

        longitude, latitude = self.to_world(x, y)[:: -1 if self.is_swapped else 1]
        return SkyCoord(longitude, latitude, unit="deg", frame=self._known_frame())

    def pixel(self, place: Any) -> tuple[Floats, Floats]:
        """Return the x and y of a `SkyCoord` in any frame."""
        with quietly():
            here = place.transform_to(self._known_frame(), merge_attributes=False).spherical
        return self.to_pixel(*(here.lon.deg, here.lat.deg)[:: -1 if self.is_swapped else 1])

    def to_pixel(self, first: ArrayLike, second: ArrayLike) -> tuple[Floats, Floats]:
        """Undo `to_world`."""
        with quietly():  # far from the field, a distortion has no inverse
            x, y = self._own_wcs.world_to_pixel_values(first, second)
        return np.asarray(x), np.asarray(y)

    def _known_frame(self) -> Any:
        if (frame := self.frame) is None:
            system = f"{self.cards.get('RADESYS', '')} {' and '.join(self.names)}".strip()
            raise AflakError(f"The coordinates {system} cannot be related to any others.")
        return frame

    def _shares_frame(self, other: "Sky") -> bool:
        keys = "RADESYS", "EQUINOX"
        return self.names == other.names and all(
            self.cards.get(key) == other.cards.get(key) for key in keys
        )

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
        if self.frame is None or np.isnan((place := self.place(x, y).icrs).ra):
            return None
        return float(place.ra.deg), float(place.dec.deg)

    def onto(self, other: "Sky", x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Return where our pixels lie on another grid, which may be in another frame."""
        if other == self:
            return np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
        if self._shares_frame(other):
            return other.to_pixel(*self.to_world(x, y))
        return other.pixel(self.place(x, y))

    def turn_onto(self, other: "Sky", x: float, y: float) -> float:
        """Return what a position angle at our pixel gains in another grid's frame, in degrees."""
        if self._shares_frame(other):
            return 0.0
        here, frame = self.place(x, y), other._known_frame()
        if here.frame.is_equivalent_frame(frame):
            return 0.0
        with quietly():
            north = here.directional_offset_by(0 * u.deg, 1 * u.arcsec)
            here, north = (p.transform_to(frame, merge_attributes=False) for p in (here, north))
            return float(here.position_angle(north).deg)

    def resampled(self, starts: Pair, steps: Pair) -> Self:
        """Return the coordinates of a grid whose pixel `n` lies at `start + n * step` of ours."""
        if starts == (0, 0) and steps == (1, 1):
            return self
        cards = dict(self.cards)
        for j, (start, step) in enumerate(zip(starts, steps, strict=True), 1):
            cards[f"CRPIX{j}"] = (float(cards[f"CRPIX{j}"]) - 1 - start) / step + 1
            for key in (f"{self._matrix_name}{i}_{j}" for i in (1, 2)):
                cards[key] = float(cards[key]) * step
        # The other polynomials come after the matrix, where pixels no longer matter.
        for key, value in self.cards.items():
            if term := _SIP_TERM.fullmatch(key):
                scale = steps[0] ** int(term[2]) * steps[1] ** int(term[3])
                cards[key] = float(value) * scale / steps["AB".index(term[1])]
        lookups = tuple(lookup.resampled(starts, steps) for lookup in self.lookups)
        return replace(self, cards=cards, lookups=lookups)

    def undistorted(self) -> Self:
        """Return the projection alone."""
        cards = {key: value for key, value in self.cards.items() if not _DISTORTION.fullmatch(key)}
        projection = self.projection[:3]
        if projection == "TPV":
            cards = {key: value for key, value in cards.items() if not key.startswith("PV")}
        plain = "TAN" if projection in ("TPV", "TNX", "ZPX") else projection
        cards |= {key: str(cards[key])[:5] + plain for key in ("CTYPE1", "CTYPE2")}
        return replace(self, cards=cards, lookups=())


def parsed_wcs(cards: Mapping[str, str | float], hdus: Sequence[Any] = ()) -> Any:
    """Return astropy's WCS of these cards, which may point to those extensions."""
    from astropy.wcs import WCS

    try:
        with quietly():
            return WCS(header_of(cards), fits.HDUList([fits.PrimaryHDU(), *hdus]))
    except Exception as error:  # at a bad card it raises nearly anything, even MemoryError
        reason = (str(error).strip().splitlines() or ["they are not valid"])[-1].rstrip(".:")
        raise AflakError(f"wcslib refuses the coordinates ({reason})") from None


@lru_cache(maxsize=64)
def _wcs_for_thread(_thread: int, sky: Sky) -> Any:
    """wcslib's structures are not safe to share between threads, so each builds its own."""
    return parsed_wcs({**sky.cards, **lookup_cards(sky.lookups)}, lookup_hdus(sky.lookups))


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
