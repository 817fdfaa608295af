"""Distortions of the sky that are tables of offsets, as the Hubble Space Telescope's are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from astropy.io import fits

from aflakpy.data.astro.cards import Cards, header_of
from aflakpy.types.aliases import Floats
from aflakpy.types.registry import value_type

Pair = tuple[float, float]

# For astropy's name of each stage: the card that announces it, its records and its extension.
_STAGES = {"det2im": ("D2IMDIS", "D2IM", "D2IMARR"), "cpdis": ("CPDIS", "DP", "WCSDVARR")}


@value_type("Lookup")
@dataclass(frozen=True, eq=False)
class Lookup:
    """Offsets in pixels along one axis, on a coarse grid over the image."""

    stage: str
    axis: int  # 1 for x, 2 for y
    offsets: Floats
    crpix: Pair
    crval: Pair  # the image's pixel, counted from 1, at the table's `crpix`
    cdelt: Pair

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Lookup) or self._place != other._place:
            return False
        return np.array_equal(self.offsets, other.offsets, equal_nan=True)

    def __hash__(self) -> int:
        return hash(self._place)

    @property
    def _place(self) -> tuple[object, ...]:
        return self.stage, self.axis, self.crpix, self.crval, self.cdelt

    def resampled(self, starts: Pair, steps: Pair) -> Self:
        """Return the table for a grid whose pixel `n` lies at `start + n * step` of ours."""
        x, y = ((self.crval[k] - 1 - starts[k]) / steps[k] + 1 for k in (0, 1))
        cdelt = self.cdelt[0] / steps[0], self.cdelt[1] / steps[1]
        return replace(self, offsets=self.offsets / steps[self.axis - 1], crval=(x, y), cdelt=cdelt)


def lookups_in(wcs: Any) -> tuple[Lookup, ...]:
    """Return the tables of astropy's WCS."""
    tables = ((stage, axis, getattr(wcs, f"{stage}{axis}")) for stage in _STAGES for axis in (1, 2))
    return tuple(
        Lookup(stage, axis, np.array(t.data), _pair(t.crpix), _pair(t.crval), _pair(t.cdelt))
        for stage, axis, t in tables
        if t is not None
    )


def lookup_cards(lookups: Sequence[Lookup]) -> Cards:
    """Return the cards that point to `lookup_hdus`."""
    cards: Cards = {}
    for lookup in lookups:
        announcement, record, _ = _STAGES[lookup.stage]
        fields = {"EXTVER": lookup.axis, "NAXES": 2, "AXIS.1": 1, "AXIS.2": 2}
        cards[f"{announcement}{lookup.axis}"] = "Lookup"
        cards |= {f"{record}{lookup.axis}.{field}": value for field, value in fields.items()}
    return cards


def lookup_hdus(lookups: Sequence[Lookup]) -> list[Any]:
    hdus = []
    for lookup in lookups:
        places = {"CRPIX": lookup.crpix, "CRVAL": lookup.crval, "CDELT": lookup.cdelt}
        cards = {f"{key}{k + 1}": pair[k] for key, pair in places.items() for k in (0, 1)}
        offsets, name = lookup.offsets.astype(np.float32), _STAGES[lookup.stage][2]
        hdus.append(fits.ImageHDU(offsets, header_of(cards), name, ver=lookup.axis))
    return hdus


def _pair(values: Any) -> Pair:
    return float(values[0]), float(values[1])
