"""Finds the spectral axis of an image, and what it measures."""

import re
from dataclasses import dataclass, replace

import astropy.units as u
import numpy as np

from aflakpy.data.astro.media import with_medium
from aflakpy.data.astro.spectral import NAMES, SpectralAxis, go_one_way
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits import spectral_cards
from aflakpy.formats.fits.coordinates import channels, iraf
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.formats.fits.coordinates.channels import Channels
from aflakpy.formats.fits.coordinates.clues import Clues
from aflakpy.formats.fits.hdus import Hdu
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_ALTERNATIVE = re.compile(r"CTYPE([1-9])([A-Z])")
_USUAL_UNITS = {"FREQ": "Hz", "ENER": "J", "WAVN": "1/m", "ZOPT": "", "BETA": ""}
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

    @property
    def _clues(self) -> Clues:
        return Clues(self.cards, self.unit)

    def find(self, numbers: list[int]) -> Found | None:
        """Return which of these axes is spectral. What the file states goes before any guess."""
        if self.cards.text("CTYPE1").upper().startswith("MULTISPE"):
            return self._multispec()
        named = next(((n, kind) for n in numbers if (kind := self._clues.stated_kind(n))), None)
        if tabled := channels.in_table(self.storage, self.hdus, self.hdu.shape, numbers):
            n, found, kind = tabled
            # Fermi's cubes step by a factor, whatever their cards say.
            if kind == "ENER" or not (named and self._clues.is_calibrated(*named)):
                return self._axis(n, found, kind, "WAVELENGTH", is_stated=kind != "WAVE")
        if named and self._clues.is_calibrated(*named):
            return self._from_header(*named)
        for listed in channels.wavelength_lists(self.hdus, self.hdu):
            if along := self._axis_of(listed, numbers):
                return self._from_list(listed, along)
        if alternative := self._from_alternative(numbers):
            return alternative
        if named:
            if self.hdu.shape[-named[0]] > 1:
                warn(f"Axis {named[0]} is named as spectral, but has no calibration. {_ADVICE}")
            return None
        guessed = next((n for n in numbers if self._clues.looks_like_wavelength(n)), None)
        return self._from_header(guessed, "WAVE") if guessed else None

    def _from_alternative(self, numbers: list[int]) -> Found | None:
        for key in self.cards.matching(_ALTERNATIVE):
            other = replace(self, cards=self.cards.version(key[2], n := int(key[1])))
            kind = other._clues.stated_kind(n) if n in numbers else None
            if kind and other._clues.is_calibrated(n, kind):
                return other._from_header(n, kind)
        return None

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
        ctype, unit = cards.text(f"CTYPE{p}").upper(), self._clues.stated_unit(p)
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
        if kind == "FREQ" and (hertz := spectral_cards.gipsy_frequency(cards.shared, p)):
            factor = hertz * u.Hz.to(parse_unit(unit or "Hz")) / cards.number(f"CRVAL{p}", 1)
            found = Channels(found.centres * factor, found.steps * factor, found.unit)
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
        found = Channels.listed(rows[0], self._clues.stated_unit(1))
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
        if not (np.isfinite(centres).all() and go_one_way(steps)):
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
        text = self.unit or stated or ("Hz" if kind == "FREQ" and is_surely_hertz(typical) else "")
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


def is_surely_hertz(typical: float) -> bool:
    """Return whether a frequency with no unit is too large to be in any but the standard's."""
    return 1e7 < typical < 1e13


def likely_wavelength_unit(typical: float) -> str:
    """Guess a wavelength's unit from its size.

    The standard says metres, but headers that leave the unit out rarely mean that.
    """
    limits = ((0.05, "m"), (100, "um"), (900, "nm"))
    return next((unit for limit, unit in limits if typical < limit), "Angstrom")
