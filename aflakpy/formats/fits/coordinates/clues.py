"""What a header says of an axis that may be spectral, and what is safe to guess."""

import re
from dataclasses import dataclass

import astropy.units as u

from aflakpy.data.astro.spectral import NAMES
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits import spectral_cards
from aflakpy.formats.fits.coordinates import iraf
from aflakpy.formats.fits.coordinates.cards import WcsCards

# Patterns for how CTYPE begins, where that is not the standard's word.
_SPELLED_KINDS = {
    r"LAMB|ANGS|(LOG(10)?|LN)[ (_-]?(LIN|LAM|WAV)": "WAVE", "AIR[ _-]?WAV": "AWAV",
    "WAVENUM": "WAVN", "FELO|OPTI-": "VOPT", "RADI-": "VRAD", "RELA-|V_?LSR|VHEL": "VELO",
}  # fmt: skip
_BRACKETED = re.compile(r"\[(.+)\]|\((\w+(?:/s)?)\)$")
_KINDS_BY_UNIT = {"WAVE": u.m, "FREQ": u.Hz, "VELO": u.m / u.s, "WAVN": u.m**-1, "ENER": u.J}
_NAMELESS = ("", "LINEAR", "PIXEL")
_LIKELY_ANGSTROM = 900, 30_000


@dataclass(frozen=True)
class Clues:
    """`n` numbers an axis of the image, and `p` the same axis in the cards of an IRAF section."""

    cards: WcsCards
    unit: str  # in place of the header's

    def stated_kind(self, n: int) -> str | None:
        cards, p = self.cards, iraf.physical_axis(self.cards, n)
        ctype = cards.text(f"CTYPE{p}").upper()
        is_nameless = ctype in _NAMELESS
        name = iraf.attributes(cards, p).get("label", "").upper() if is_nameless else ctype
        spelled = (kind for start, kind in _SPELLED_KINDS.items() if re.match(start, name))
        if kind := next(spelled, name[:4] if name[:4] in NAMES else None):
            return spectral_cards.velocity_kind(cards.shared, name) if kind == "VELO" else kind
        if not is_nameless:
            return None
        unit = parse_unit(self.stated_unit(p, is_wanted=self._is_dispersion(n)))
        is_size = unit.is_equivalent(u.m) and unit not in (u.Angstrom, u.nm)  # as on a detector
        if self._is_dispersion(n) and not (is_size and len(cards.shape) == 2 and not self.unit):
            kinds = (kind for kind, usual in _KINDS_BY_UNIT.items() if unit.is_equivalent(usual))
            is_flagged = cards.get("DC-FLAG") in (0, 1) and cards.has(f"CRVAL{p}")
            return next(kinds, "WAVE" if is_flagged else None)
        return "WAVE" if unit == u.Angstrom else None

    def stated_unit(self, p: int, is_wanted: bool = True) -> str:
        stated = self.cards.text(f"CUNIT{p}") or iraf.attributes(self.cards, p).get("units", "")
        bracketed = _BRACKETED.search(self.cards.text(f"CTYPE{p}"))
        if not stated and bracketed and "WAV" not in bracketed[0].upper():
            stated = bracketed[1] or bracketed[2]
        return (self.unit if is_wanted else "") or stated

    def _is_dispersion(self, n: int) -> bool:
        """Return whether a spectrum, if this is one, would run along axis `n`."""
        shape = self.cards.shape
        if len(shape) > 1 and self.cards.get("DISPAXIS") in (1, 2, 3):
            return bool(iraf.physical_axis(self.cards, n) == self.cards.get("DISPAXIS"))
        is_cube = len(shape) > 2 and shape[-2] > 1 and not self.cards.has("DC-FLAG")
        return n == (3 if is_cube else 1)

    def is_calibrated(self, n: int, kind: str) -> bool:
        cards, p = self.cards, iraf.physical_axis(self.cards, n)
        if cards.text(f"CTYPE{p}").upper().endswith("-TAB"):
            return True
        if cards.get("DC-FLAG") == -1 or not (cards.has_step(p) or self.cards.shape[-n] == 1):
            return False
        if kind in ("VELO", "VRAD", "VOPT"):
            return cards.has(f"CRVAL{p}") or cards.has(f"CRPIX{p}")
        counts_pixels = cards.number(f"CRVAL{p}", 0) in (0, 1) and cards.step(p) == 1
        return cards.has(f"CRVAL{p}") and not counts_pixels

    def looks_like_wavelength(self, n: int) -> bool:
        """A part of a detector also has a start and a step, but in whole pixels on both axes."""
        cards = self.cards
        if cards.text(f"CTYPE{n}").upper() not in _NAMELESS or cards.text(f"CUNIT{n}"):
            return False
        if not self._is_dispersion(n) or not self.is_calibrated(n, "WAVE"):
            return False
        is_per_angstrom = re.search(r"/ ?A\b|ANG", cards.text("BUNIT").upper())
        in_pixels = cards.step(n).is_integer() and not is_per_angstrom
        if in_pixels and cards.text(f"CTYPE{n}").upper() == "PIXEL":
            return False
        if len(cards.shape) == 2 and not cards.has("DISPAXIS"):
            is_rows = cards.step(2) == 1 and cards.number("CRVAL2", 0) in (0, 1)
            if not is_rows or (in_pixels and cards.step(1) == 1):
                return False
        return _LIKELY_ANGSTROM[0] < cards.number(f"CRVAL{n}", 0) < _LIKELY_ANGSTROM[1]
