"""A run of channels, given by number or by spectral coordinate."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

import astropy.units as u
import numpy as np

from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.units import parse_unit
from aflakpy.runtime.errors import AflakError
from aflakpy.types.registry import value_type

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_SYNTAX = re.compile(rf"({_NUMBER})? ?: ?({_NUMBER})? ?([^\d\s:.,+-][^:]*)?")
_FORMS = "Write channels as 3133:3153, or a range with its unit as 6755:6775 Angstrom."
_SPECTRAL_UNITS = (u.m, u.Hz, u.J, u.m**-1, u.m / u.s)
_LONGEST_TEXT = 200

# A limit typed as a channel's centre includes that channel, despite rounding in unit conversions.
_ROUNDING = 1e-6


@value_type("Band")
@dataclass(frozen=True)
class Band:
    """`3133:3153` is channels, 0-based with the end excluded. `6755:6775 Angstrom` is the
    channels whose centres lie between those limits, in either order. A limit may be left out.
    """

    start: float | None = None
    stop: float | None = None
    unit: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _SYNTAX.fullmatch(" ".join(text.split())) if len(text) < _LONGEST_TEXT else None
        if match is None:
            raise AflakError(f'"{text[:_LONGEST_TEXT]}" is not a band. {_FORMS}')
        start, stop = (None if limit is None else float(limit) for limit in match.groups()[:2])
        return cls(start, stop, match[3] or "")

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.start, self.stop) if limit is not None]
        if not all(map(math.isfinite, limits)):
            raise AflakError(f"The limits of a band must be finite. {_FORMS}")
        if self.unit:
            if not parse_unit(self.unit).is_equivalent(_SPECTRAL_UNITS):
                raise AflakError(f'"{self.unit}" is not a spectral unit. {_FORMS}')
        elif any(limit < 0 or limit != int(limit) for limit in limits):
            raise AflakError(f'"{self}" has no unit and is not whole channels. {_FORMS}')
        elif self.stop is not None and self.stop <= (self.start or 0):
            raise AflakError(f'"{self}" holds no channel: the end is excluded and must come last.')

    def __str__(self) -> str:
        start, stop = (_limit_text(limit) for limit in (self.start, self.stop))
        return f"{start}:{stop} {self.unit}".rstrip()

    def channels(self, axis: SpectralAxis) -> range:
        """Return the channels of `axis` in this band, which must lie wholly on the axis."""
        count = len(axis.centres)
        if not self.unit:
            picked = range(int(self.start or 0), count if self.stop is None else int(self.stop))
            if picked.start >= count or picked.stop > count:
                raise self._outside(axis)
            return picked
        low, high = self._limits(axis)
        first, last = axis.edges(range(count))
        slack = np.abs(axis.steps) * _ROUNDING
        # Half a channel past an edge loses no centre, so such a band is still whole.
        reach = float(np.abs(axis.steps[[0, -1]]).min()) / 2
        if not (first - reach < low <= high < last + reach):
            raise self._outside(axis)
        inside = np.flatnonzero((axis.centres + slack >= low) & (axis.centres - slack <= high))
        if not len(inside):
            raise AflakError(f"The band {self} holds no channel's centre ({axis.describe()}).")
        return range(inside[0], inside[-1] + 1)

    def moved_to(self, channels: range, axis: SpectralAxis) -> Self:
        """Return a band in this one's unit that holds exactly `channels`, in few digits."""
        if not self.unit:
            return replace(self, start=channels.start, stop=channels.stop)
        unit = parse_unit(self.unit)
        ends = [channels[0], channels[-1]]
        centres = axis.convert(axis.centres[ends], axis.unit, unit)
        edges = axis.convert(axis.centres[ends] + axis.steps[ends] * (-0.5, 0.5), axis.unit, unit)
        digits = -math.floor(math.log10(np.abs(edges - centres).min()))
        low, high = sorted(round(float(edge), digits) for edge in edges)
        return replace(self, start=low, stop=high)

    def _limits(self, axis: SpectralAxis) -> tuple[float, float]:
        unit = parse_unit(self.unit)
        start, stop = self.start, self.stop
        if start is None or stop is None:
            lowest, highest = sorted(axis.convert(axis.centres[[0, -1]], axis.unit, unit))
            start, stop = lowest if start is None else start, highest if stop is None else stop
        low, high = sorted(axis.convert([start, stop], unit, axis.unit))
        return low, high

    def _outside(self, axis: SpectralAxis) -> AflakError:
        return AflakError(f"The band {self} reaches outside the cube, which has {axis.describe()}.")


def _limit_text(limit: float | None) -> str:
    return "" if limit is None else repr(float(limit)).removesuffix(".0")
