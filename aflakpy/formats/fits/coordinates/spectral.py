"""Finds the spectral axis of an image, and what it measures."""

import re
from dataclasses import dataclass, replace

import astropy.units as u
import numpy as np

from aflakpy.data.astro.media import with_medium
from aflakpy.data.astro.spectral import NAMES, SpectralAxis
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits import spectral_cards
from aflakpy.formats.fits.coordinates import channels, iraf
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.formats.fits.coordinates.channels import Channels
from aflakpy.formats.fits.hdus import Hdu
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

# By how CTYPE begins, where that is not the standard's word.
_SPELLED_KINDS = {
    "WAVENUM": "WAVN", "AIR": "AWAV", "LAMB": "WAVE", "ANGS": "WAVE", "LOGLAM": "WAVE",
    "LOG-LINEAR": "WAVE", "LOGWAVE": "WAVE", "FELO": "VOPT", "OPTI-": "VOPT", "RADI-": "VRAD",
    "RELA-": "VELO", "VLSR": "VELO", "V_LSR": "VELO", "VHEL": "VELO",
}  # fmt: skip
_KINDS_BY_UNIT = {"WAVE": u.m, "FREQ": u.Hz, "VELO": u.m / u.s, "WAVN": u.m**-1, "ENER": u.J}
_USUAL_UNITS = {"FREQ": "Hz", "ENER": "J", "WAVN": "1/m", "ZOPT": "", "BETA": ""}
_NAMELESS = ("", "LINEAR", "PIXEL")
_LIKELY_ANGSTROM = 900, 100_000
_ADVICE = 'Give it one with "Set spectral axis".'

Found = tuple[int, SpectralAxis]


@dataclass(frozen=True)
class SpectralSearch:
    storage: Storage
    hdus: list[Hdu]
    hdu: Hdu
    cards: WcsCards
    unit: str  # in place of the header's
    row: int | None  # the one that is wanted, where each has wavelengths of its own

    def find(self, numbers: list[int]) -> Found | None:
        """Return which of these axes is spectral. What the file states goes before any guess."""
        if self.cards.text("CTYPE1").upper().startswith("MULTISPE"):
            return self._multispec()
        named = next(((n, kind) for n in numbers if (kind := self._stated_kind(n))), None)
        if named and self._is_calibrated(*named):
            return self._from_header(*named)
        lists = channels.wavelength_lists(self.hdus, self.hdu)
        if fitting := next(((h, n) for h in lists if (n := self._axis_of(h, numbers))), None):
            return self._from_list(*fitting)
        if named:
            if self.hdu.shape[-named[0]] > 1:
                warn(f"Axis {named[0]} is named as spectral, but has no calibration. {_ADVICE}")
            return None
        guessed = next((n for n in numbers if self._looks_like_wavelength(n)), None)
        return self._from_header(guessed, "WAVE") if guessed else None

    def _stated_kind(self, n: int) -> str | None:
        cards, p = self.cards, iraf.physical_axis(self.cards, n)
        ctype = cards.text(f"CTYPE{p}").upper()
        is_nameless = ctype in _NAMELESS
        name = iraf.attributes(cards, p).get("label", "").upper() if is_nameless else ctype
        spelled = (kind for start, kind in _SPELLED_KINDS.items() if name.startswith(start))
        if kind := next(spelled, name[:4] if name[:4] in NAMES else None):
            return spectral_cards.velocity_kind(cards.shared, name) if kind == "VELO" else kind
        if not is_nameless:
            return None
        unit = parse_unit(self._stated_unit(p, is_wanted=self._is_dispersion(n)))
        is_size = unit.is_equivalent(u.m) and unit not in (u.Angstrom, u.nm)  # as on a detector
        if self._is_dispersion(n) and not (is_size and len(cards.shape) == 2 and not self.unit):
            kinds = (kind for kind, usual in _KINDS_BY_UNIT.items() if unit.is_equivalent(usual))
            is_flagged = cards.get("DC-FLAG") in (0, 1) and cards.has(f"CRVAL{p}")
            return next(kinds, "WAVE" if is_flagged else None)
        return "WAVE" if unit == u.Angstrom else None

    def _stated_unit(self, p: int, is_wanted: bool = True) -> str:
        stated = self.cards.text(f"CUNIT{p}") or iraf.attributes(self.cards, p).get("units", "")
        return (self.unit if is_wanted else "") or stated

    def _is_dispersion(self, n: int) -> bool:
        """Return whether a spectrum, if this is one, would run along axis `n`."""
        shape = self.hdu.shape
        if len(shape) > 1 and self.cards.get("DISPAXIS") in (1, 2, 3):
            return bool(iraf.physical_axis(self.cards, n) == self.cards.get("DISPAXIS"))
        is_cube = len(shape) > 2 and shape[-2] > 1 and not self.cards.has("DC-FLAG")
        return n == (3 if is_cube else 1)

    def _is_calibrated(self, n: int, kind: str) -> bool:
        cards, p = self.cards, iraf.physical_axis(self.cards, n)
        if cards.text(f"CTYPE{p}").upper().endswith("-TAB"):
            return True
        if cards.get("DC-FLAG") == -1 or not (cards.has_step(p) or self.hdu.shape[-n] == 1):
            return False
        if kind in ("VELO", "VRAD", "VOPT"):
            return cards.has(f"CRVAL{p}") or cards.has(f"CRPIX{p}")
        counts_pixels = cards.number(f"CRVAL{p}", 0) in (0, 1) and cards.step(p) == 1
        return cards.has(f"CRVAL{p}") and not counts_pixels

    def _looks_like_wavelength(self, n: int) -> bool:
        """A part of a detector also has a start and a step, but in whole pixels on both axes."""
        cards = self.cards
        if cards.text(f"CTYPE{n}").upper() not in _NAMELESS or cards.text(f"CUNIT{n}"):
            return False
        if not self._is_dispersion(n) or not self._is_calibrated(n, "WAVE"):
            return False
        if len(cards.shape) == 2 and not cards.has("DISPAXIS"):
            is_rows = cards.step(2) == 1 and cards.number("CRVAL2", 0) in (0, 1)
            if not is_rows or (cards.step(1) == 1 and not cards.has("BUNIT")):
                return False
        return _LIKELY_ANGSTROM[0] < cards.number(f"CRVAL{n}", 0) < _LIKELY_ANGSTROM[1]

    def _axis_of(self, listed: Hdu, numbers: list[int]) -> int | None:
        """Return the axis whose wavelengths an extension could hold."""
        shape = self.hdu.shape
        if len(listed.shape) > 1 and listed.shape == shape:
            middle = channels.by_list(self.storage, listed, 1, shape[-2] // 2).centres
            is_constant = len(np.unique(middle[np.isfinite(middle)])) == 1
            return next((n for n in numbers if n > 1 or not is_constant), None)
        if len(listed.shape) > 1 and np.prod(listed.shape[:-1]) > 1:
            return None
        usual_first = sorted(numbers, key=lambda n: n != (3 if len(shape) > 2 else 1))
        return next((n for n in usual_first if shape[-n] == listed.shape[-1]), None)

    def _from_header(self, n: int, kind: str) -> Found | None:
        cards, p = self.cards, iraf.physical_axis(self.cards, n)
        ctype, unit = cards.text(f"CTYPE{p}").upper(), self._stated_unit(p)
        if ctype.endswith("-TAB"):
            found = channels.by_table(cards, n, self.storage, self.hdus)
        else:
            found = channels.by_formula(cards, p, self.hdu.shape[-n], unit)
        found = replace(found, unit=found.unit or unit)
        if cards.mixed_with(p) and p == n:
            warn(f"Axis {n} shifts along the others. Its values at their reference pixel are used.")
        if kind == "FREQ" and (centre := self._offset_from(found, p)):
            to_unit = u.Hz.to(parse_unit(unit or "Hz"))
            found = Channels(found.centres + centre * to_unit, found.steps, unit or "Hz")
        is_stated = kind != "WAVE" or ctype.partition("-")[0] == "WAVE"
        return self._axis(n, found, kind, ctype, is_stated)

    def _offset_from(self, found: Channels, p: int) -> float | None:
        """Return the frequency that the axis counts from, if it gives offsets as CLASS does."""
        rest = spectral_cards.rest_frequency(self.cards.shared)
        is_offset = self.cards.number(f"CRVAL{p}", 0) == 0 or found.centres.min() < 0
        if not (rest and is_offset and parse_unit(found.unit or "Hz").is_equivalent(u.Hz)):
            return None
        return rest * (1 - spectral_cards.source_velocity(self.cards.shared))

    def _from_list(self, listed: Hdu, n: int) -> Found | None:
        along = n if listed.shape == self.hdu.shape else 1
        last = max(listed.shape)
        rows = (0, last) if self.row is None else (self.row,)
        found, *others = (channels.by_list(self.storage, listed, along, row) for row in rows)
        if not all(np.array_equal(found.centres, o.centres, equal_nan=True) for o in others):
            return self._rows_differ(f"HDU {listed}")
        label = re.split(r"[._ -]", listed.name)[-1]
        return self._axis(n, found, "WAVE", label, is_stated=False)

    def _multispec(self) -> Found | None:
        lines = iraf.multispec_lines(self.cards)
        wanted = lines if self.row is None else lines[self.row : self.row + 1]
        rows = [iraf.multispec_wavelengths(self.cards, line) for line in dict.fromkeys(wanted)]
        if not rows or rows[0] is None:
            warn(f"The spectrum has no calibration in wavelength. {_ADVICE}")
            return None
        if not all(row is not None and np.allclose(row, rows[0], 1e-9, 0) for row in rows):
            return self._rows_differ("the header")
        found = Channels.listed(rows[0], self._stated_unit(1))
        return self._axis(1, found, "WAVE", "MULTISPE", is_stated=False)

    def _rows_differ(self, where: str) -> Found | None:
        warn(
            f"The wavelengths in {where} are not used, since they differ from row to row. "
            'Set "spectrum" to read one row with its own.'
        )
        return None

    def _axis(
        self, n: int, found: Channels, kind: str, label: str, is_stated: bool
    ) -> Found | None:
        centres, steps = found.centres, found.steps
        problem = ""
        if not (np.isfinite(centres).all() and (np.all(steps > 0) or np.all(steps < 0))):
            problem = "do not only rise or fall"
        elif kind in ("WAVE", "AWAV", "FREQ") and centres.min() < 0:
            problem = "are not all positive"
        if problem:
            if len(centres) > 1:
                warn(f"Axis {n} is not used as spectral: its values {problem}.")
            return None
        card = self.cards.shared
        unit = self._unit(kind, found.unit, float(np.median(centres)))
        rest, frame = spectral_cards.rest_frequency(card), spectral_cards.rest_frame(card, label)
        axis = SpectralAxis(centres, steps, unit, kind, rest, frame)
        return n, axis if is_stated else with_medium(axis, label, card)

    def _unit(self, kind: str, stated: str, typical: float) -> u.UnitBase:
        usual = _USUAL_UNITS.get(kind, "m" if kind in ("WAVE", "AWAV") else "m/s")
        text = self.unit or stated
        if not text and usual:
            text = likely_wavelength_unit(typical) if usual == "m" else usual
            warn(
                f"{self.storage.path.name} gives no unit for its spectral axis, so {text} is "
                'assumed. Set "spectral_unit" on the node that reads it if that is wrong.'
            )
        unit = parse_unit(text)
        if not unit.is_equivalent(parse_unit(usual)):
            raise AflakError(
                f'"{text}" is not a unit of {NAMES[kind].lower()}. Set "spectral_unit"'
            )
        return unit


def likely_wavelength_unit(typical: float) -> str:
    """Guess a wavelength's unit from its size.

    The standard says metres, but headers that leave the unit out rarely mean that.
    """
    limits = ((0.05, "m"), (100, "um"), (900, "nm"))
    return next((unit for limit, unit in limits if typical < limit), "Angstrom")
