"""The coordinate cards of an HDU, under their standard names."""

import copy
import re
from collections.abc import Iterator
from typing import Any

import astropy.units as u
import numpy as np

from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.hdus import Hdu
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

# PC01_02, PV02_01 and CD001002, from drafts of the standard.
_OLD_SPELLING = re.compile(r"(PC|CD|PV)(?:0(\d)_(\d\d?)|(\d)_0(\d)|00(\d)00(\d))")
_OLD_DISPERSIONS = ("W0", "WPC"), ("COEFF0", "COEFF1")  # of IRAF, and of SDSS in logarithms
_SAME_MATRIX = 1e-4


class WcsCards:
    """Axes are numbered from 1, as in FITS."""

    def __init__(self, hdu: Hdu, primary: Hdu) -> None:
        self.shape, self._primary = hdu.shape, primary
        self._implied: dict[str, int] = {}
        self._sources: dict[str, tuple[Hdu, str]] = {}
        for source in (primary, hdu) if _inherits(hdu, primary) else (hdu,):
            keys = list(source.header)
            for key in keys:
                if old := _OLD_SPELLING.fullmatch(key):
                    i, j = map(int, filter(None, old.groups()[1:]))
                    self._sources[f"{old[1]}{i}_{j}"] = source, key
            self._sources |= {key: (source, key) for key in keys}
        for first, step in _OLD_DISPERSIONS:
            if self.has(first) and self.has(step) and not self.has("CRVAL1"):
                self._sources |= {"CRVAL1": self._sources[first], "CD1_1": self._sources[step]}
                self._implied = {"CRPIX1": 1} | ({"DC-FLAG": 1} if first == "COEFF0" else {})

    def version(self, letter: str, n: int) -> "WcsCards":
        """Return the cards with an alternative description of axis `n` in place of the first."""
        own = [f"{key}{n}" for key in ("CTYPE", "CUNIT", "CRVAL", "CRPIX", "CDELT")]
        own += [f"PC{n}_{n}", f"CD{n}_{n}", f"PS{n}_0", f"PS{n}_1", f"PS{n}_2"]
        chosen = copy.copy(self)
        chosen._sources = {key: source for key, source in self._sources.items() if key not in own}
        for key in (*own, "SPECSYS", "RESTFRQ", "RESTWAV"):
            if key + letter in self._sources:
                chosen._sources[key] = self._sources[key + letter]
        return chosen

    def get(self, key: str) -> Any:
        hdu, spelling = self._sources.get(key, (None, key))
        return hdu.get(spelling) if hdu else self._implied.get(key)

    def has(self, key: str) -> bool:
        return self.get(key) not in (None, "")

    def text(self, key: str) -> str:
        return "" if (value := self.get(key)) is None else str(value).strip()

    def shared(self, key: str) -> str:
        """Return a card that the primary HDU may give for the whole file."""
        return self.text(key) or self._primary.text(key)

    def number(self, key: str, default: float) -> float:
        hdu, spelling = self._sources.get(key, (None, key))
        if hdu is None:
            return self._implied.get(key, default)
        if hdu.is_garbled(spelling):
            raise AflakError(f"The header card {key} should be a number, but cannot be read.")
        if not np.isfinite(value := hdu.number(spelling, default)):
            raise AflakError(f'The header card {key} should be a number, not "{value}".')
        return value

    def matching(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        matches = map(pattern.fullmatch, self._sources)
        return (match for match in matches if match and self.has(match[0]))

    def has_matrix(self, name: str, axes: tuple[int, ...], version: str = "") -> bool:
        return any(self.number(f"{name}{i}_{j}{version}", 0) for i in axes for j in axes)

    def matrix(self, axes: tuple[int, ...], version: str = "") -> Floats:
        """Return how these world axes change along their pixel axes, by PC and CDELT or by CD."""
        cd = np.array([[self.number(f"CD{i}_{j}{version}", 0) for j in axes] for i in axes])
        pc = np.array([[self.number(f"PC{i}_{j}{version}", i == j) for j in axes] for i in axes])
        pc = pc * [[self.number(f"CDELT{i}{version}", 1)] for i in axes]
        identity = np.eye(len(axes))  # what programs leave in the form that they do not use
        if not self.has_matrix("PC", axes, version) or np.array_equal(pc, identity):
            return np.where(cd.any(axis=1, keepdims=True), cd, pc)
        differs = np.abs(pc - cd).max() > _SAME_MATRIX * np.abs(pc).max()
        if differs and cd.any() and not np.array_equal(cd, identity):
            warn("The header has PC and CD cards that disagree. PC is used, as wcslib does.")
        return np.asarray(pc)

    def degrees(self, n: int, version: str = "") -> float:
        """Return the unit of an axis on the sky, in degrees."""
        unit = parse_unit(self.text(f"CUNIT{n}{version}"))
        return float(unit.to(u.deg)) if unit.is_equivalent(u.deg) else 1.0

    def step(self, n: int) -> float:
        return float(self.matrix((n,))[0, 0])

    def has_step(self, n: int) -> bool:
        return any(self.has(key) for key in (f"CDELT{n}", f"CD{n}_{n}", f"PC{n}_{n}"))

    def first(self, n: int) -> float:
        """Return the value at the first pixel of a linear axis."""
        return self.number(f"CRVAL{n}", 0) + (1 - self.number(f"CRPIX{n}", 0)) * self.step(n)

    def mixed_with(self, n: int) -> set[int]:
        """Return the other pixel axes along which world axis `n` changes."""
        others = (j for j, size in enumerate(self.shape[::-1], 1) if j != n and size > 1)
        return {j for j in others if self.number(f"PC{n}_{j}", 0) or self.number(f"CD{n}_{j}", 0)}


def _inherits(hdu: Hdu, primary: Hdu) -> bool:
    """Unasked, only an HDU with no coordinates takes them, and from pixels of its own shape."""
    if hdu is primary or hdu.get("INHERIT") is not None:
        return hdu is not primary and hdu.get("INHERIT") in (True, "T")
    numbers = range(1, len(hdu.shape) + 1)
    has_own = any(hdu.text(f"{key}{n}") for key in ("CTYPE", "CRVAL") for n in numbers)
    if has_own or not any(primary.text(f"CTYPE{n}") and primary.text(f"CRVAL{n}") for n in numbers):
        return False
    if not primary.shape:
        warn(f"HDU {hdu} has no coordinates of its own, so those of the primary header are used.")
    return primary.shape in ((), hdu.shape)
