"""Spectra that are kept in tables, and the light curves and stamps that are kept like them."""

import math
import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.astro.instruments import Convention, convention_of
from aflakpy.data.astro.media import with_medium
from aflakpy.data.astro.orders import Order, joined, order_of, runs_in
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import LinearAxis
from aflakpy.data.sources import float_type
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.coordinates import Coordinates, is_surely_hertz, likely_wavelength_unit
from aflakpy.formats.fits.hdus import Hdu, cards_of
from aflakpy.formats.fits.names import companions_of, is_aside, is_inverse, meaning_of
from aflakpy.formats.fits.quality import WEIGHT, Wishes, bare_unit, errors_in, flags_in
from aflakpy.formats.fits.spectral_cards import Lookup, rest_frame, rest_frequency
from aflakpy.formats.fits.storage import Storage
from aflakpy.formats.fits.tables import column_names, read_columns
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError, suggest
from aflakpy.types.aliases import Floats

# Patterns for the names of columns, the likeliest first.
_WAVELENGTH = r"(WAVE|WAVELENGTHS?|LAMBDA|LAM|WAV|WAVEL|WAVELEN|WL|WVL)"
_QUALIFIERS = r"VAC|VACUUM|OBS|OBSERVED|REST|GRID|A|AA|ANG|ANGSTROMS?|NM|UM|MICRONS?"
_IN_AIR = rf"AWAV|{_WAVELENGTH}_?AIR|AIR_?{_WAVELENGTH}"
_POSITIONS = {
    rf"{_WAVELENGTH}|LOG_?(LAM|LAMBDA|WAVE)|SPECTRAL_?(AXIS|COORD)|DISPERSION": "WAVE",
    _IN_AIR: "AWAV",
    rf"(OPT|BOX|VAC|OBS|REST)_?{_WAVELENGTH}|{_WAVELENGTH}[_ ]({_QUALIFIERS})": "WAVE",
    r"FREQ(UENCY)?": "FREQ", r"VELO(CITY)?|VEL|VLSR": "VELO", "VRAD": "VRAD", "VOPT": "VOPT",
    r"WAVENUMBER|WAVN": "WAVN", "ENERGY": "ENER", "TIME": "TIME",
}  # fmt: skip
_FLUXES = (
    "FLUX", "FLUX_REDUCED", r"SPEC(TRUM)?|INTENSITY|FLUX_?DENSITY|F_?(LAM|LAMBDA|NU)",
    r"FLUX[_ ]?\w+|\w+_FLUX", r"COUNTS|NET|DATA|SCI|SIGNAL|TMB|TB|TA|SURF_BRIGHT",
)  # fmt: skip
_USUAL_UNITS = {
    "WAVE": "m", "AWAV": "m", "FREQ": "Hz", "VELO": "m/s", "VRAD": "m/s", "VOPT": "m/s",
    "WAVN": "1/cm", "ENER": "keV",
}  # fmt: skip
_SOURCES = re.compile(r"(SOURCE_?|OBJ_?)?ID|NAME|DEC?(J2000|_DEG)?|GLAT")  # of a catalogue
_SDFITS = "CRVAL1"  # a column, since each row of a single dish has its own cards
_SUSPECT = 0.5  # the share of values that a mask may condemn before it is doubted

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class SpectrumTable:
    """A table that may hold a spectrum. Its columns go by their usual names, in upper case."""

    hdu: Hdu
    hdus: list[Hdu]

    def card(self, key: str) -> str:
        return cards_of(self.hdu, self.hdus[0])(key)

    @cached_property
    def fluxes(self) -> list[str]:
        """The columns that may be the data, the likeliest first; none if it is another table."""
        if (position := self._position("")) is None:
            return []
        is_scalar = re.fullmatch(r"1?[A-Z]", self.hdu.text(f"TFORM{self._numbers[position[0]]}"))
        lists_sources = position[1] != "TIME" and any(map(_SOURCES.fullmatch, self._numbers))
        if is_scalar and position[0] != _SDFITS and (lists_sources or self.hdu.get("NAXIS2") == 1):
            return []
        names = [name for name in self._numbers if meaning_of(name).role == "data"]
        found = [name for name in self._convention.science if name in names]
        found += self._of_type("FLUXAXIS.VALUE")
        found += [name for each in _FLUXES for name in names if re.fullmatch(each, name)]
        return [name for name in dict.fromkeys(found) if not is_aside(name, "")]

    def read(
        self, storage: Storage, column: str, wishes: Wishes, row: int | None, spectral_unit: str
    ) -> Array:
        stored = read_columns(storage, self.hdu)
        columns = {
            name: stored[own]
            for own, name in self._names.items()
            if own in stored and stored[own].dtype.kind in "biuf"
        }
        flux = self._flux(columns, column)
        position, kind = self._position(flux) or ("", "")
        if position not in columns:
            raise AflakError(f"its HDU {self.hdu} has no column of wavelengths")
        if not columns[flux].size or not columns[position].size:
            raise AflakError(f"its HDU {self.hdu} is empty")
        values, variance = self._measured(columns, flux, wishes)
        unit = self._unit_text(flux) or bare_unit(self.card("BUNIT"))
        if kind == "TIME":
            return self._series(storage, values, variance, unit)
        centres, card = columns[position].astype(np.float64), self.card
        if position == _SDFITS:
            offsets = np.arange(1, values[0].size + 1) - columns["CRPIX1"][:, None]
            centres = centres[:, None] + offsets * columns["CDELT1"][:, None]
            card = partial(self._card_in_row, stored, min(row or 0, len(values) - 1))
        if position.startswith("LOG"):
            centres = 10 ** np.where(np.abs(centres) < 30, centres, np.nan)
        if _USUAL_UNITS[kind] == "m":
            centres[~(centres > 0)] = np.nan  # the padding of a short row
        whole = self._channels(self._rows(centres, values.shape, columns.get("ORDER")), values, row)
        places = whole.places[0] if len(whole.places) == 1 else whole.places
        axis = self._axis(whole, position, kind, spectral_unit, card)
        return Array.of(
            values.ravel()[places],
            axes=(*(LinearAxis(),) * (places.ndim - 1), axis),
            unit=unit,
            variance=None if variance is None else variance.ravel()[places],
        )

    @cached_property
    def _convention(self) -> Convention:
        return convention_of(self.card)

    @cached_property
    def _names(self) -> dict[str, str]:
        usual = self._convention.names
        return {own: usual.get(own.upper(), own.upper()) for own in column_names(self.hdu)}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._names.values(), 1)}

    def _of_type(self, ending: str) -> list[str]:
        """Return the columns that the Virtual Observatory's model of a spectrum gives that part.

        ESO marks with its own prefix those that it adds, such as the counts before calibration.
        """
        types = {name: self.hdu.text(f"TUTYP{n}").upper() for name, n in self._numbers.items()}
        types = {name: text for name, text in types.items() if not text.startswith("ESO:")}
        return [name for name, text in types.items() if text.endswith(ending)]

    def _unit_text(self, name: str) -> str:
        return self.hdu.text(f"TUNIT{self._numbers[name]}") or self._convention.units.get(name, "")

    def _position(self, flux: str) -> tuple[str, str] | None:
        """Return the column of wavelengths and its kind. BOX_COUNTS goes with BOX_WAVE."""
        if {_SDFITS, "CDELT1", "CRPIX1", "DATA"} <= self._numbers.keys():
            return _SDFITS, "FREQ"
        found = [
            (name, kind)
            for pattern, kind in _POSITIONS.items()
            for name in self._numbers
            if re.fullmatch(pattern, name) and meaning_of(name).role == "data"
        ]
        found += [(name, "WAVE") for name in self._of_type("SPECTRALAXIS.VALUE")]
        start = flux.partition("_")[0] + "_"
        return min(found, key=lambda each: not each[0].startswith(start), default=None)

    def _flux(self, columns: Columns, wanted: str) -> str:
        """A pipeline that could not calibrate the flux leaves its column blank, or 0."""
        if wanted and wanted not in columns:
            hint = suggest(wanted, columns)
            raise AflakError(f'its HDU {self.hdu} has no column of numbers "{wanted}". {hint}')
        names = [wanted] if wanted else [name for name in self.fluxes if name in columns]
        if not names:
            raise AflakError(f"its column {self.fluxes[0]} does not hold numbers")
        filled = next((name for name in names if _has_values(columns[name])), names[0])
        if filled != names[0]:
            warn(f"The column {names[0]} is empty, so {filled} is read.")
        return filled

    def _measured(
        self, columns: Columns, flux: str, wishes: Wishes
    ) -> tuple[Floats, Floats | None]:
        """Return the values, blank where they are condemned, and their variance."""
        values = columns[flux].astype(float_type(columns[flux].dtype))
        is_main = [flux] == self.fluxes[:1]
        found = companions_of(flux, columns, self._convention.routine, is_main=is_main)
        typed = self._of_type("FLUXAXIS.ACCURACY.STATERROR") if is_main else []
        errors = found.errors or [name for name in typed if name in columns] or found.weights
        for name in found.strays:
            if name not in errors and wishes.wants(meaning_of(name).role):
                warn(f"The column {name} is not used: nothing says that it goes with {flux}.")

        def fits(name: str, *shapes: tuple[int, ...]) -> bool:
            if columns[name].shape not in shapes:
                warn(f"The column {name} is not used: it is not of the same shape as {flux}.")
            return columns[name].shape in shapes

        masks = {name: flags_in(name, self.card) for name in found.masks}
        weights = [name for name in errors[:1] if is_inverse(name) and not wishes.errors]
        masks |= dict.fromkeys((*found.weights, *weights), WEIGHT)
        values[np.isinf(values)] = np.nan
        for name, flags in masks.items():
            if wishes.mask and fits(name, values.shape, values.shape[:1]):
                values[condemned := flags.condemned(columns[name])] = np.nan
                if condemned.mean() > _SUSPECT:
                    warn(
                        f"The column {name} condemns {condemned.mean():.0%} of the values. If it "
                        'marks the good ones, turn "use_mask" off.'
                    )
        if not (wishes.errors and errors and fits(errors[0], values.shape)):
            return values, None
        return values, self._variance(errors[0], columns[errors[0]], flux, values, wishes)

    def _variance(
        self, name: str, column: NDArray[Any], flux: str, values: Floats, wishes: Wishes
    ) -> Floats | None:
        """Also blank the `values` of which nothing is known."""
        if not _has_values(column) and not is_inverse(name):
            warn(f"The column {name} is empty, so the data have no uncertainty.")
            return None
        cards = {"BUNIT": self._unit_text(name)}
        if meaning_of(name).role == "data":  # only its type says what it is
            cards["HDUCLAS3"] = "RMSE"
        what, unit = f"The column {name}", self._unit_text(flux)
        errors = errors_in(what, name, lambda key: cards.get(key, ""), unit, wishes.kind)
        if errors is None:
            return None
        stated = column.astype(np.float64)
        values[(stated == 0) if errors.is_weight else np.isinf(stated)] = np.nan
        with np.errstate(over="ignore", divide="ignore"):
            return errors.variance(
                np.where(np.isnan(values) | (stated < 0), np.nan, stated), values
            )

    def _series(
        self, storage: Storage, values: Floats, variance: Floats | None, unit: str
    ) -> Array:
        """A stamp in each row has the sky of the image of its aperture."""
        warn(
            f"The first axis counts the rows of HDU {self.hdu}. For their times, open the file "
            'with "Read table".'
        )
        stamps = [hdu for hdu in self.hdus if values.ndim == 3 and hdu.shape == values.shape[1:]]
        sky = Coordinates(storage, self.hdus, stamps[0], "").axes() if stamps else ()
        axes = (*(LinearAxis(),) * (values.ndim - len(sky)), *sky)
        return Array.of(values, axes=axes, unit=unit, variance=variance)

    def _rows(
        self, centres: Floats, shape: tuple[int, ...], labels: NDArray[Any] | None
    ) -> list[tuple[Floats, NDArray[np.intp]]]:
        """Return each list of wavelengths, with where its spectra are in the flattened values."""
        places: NDArray[np.intp] = np.arange(math.prod(shape))
        if centres.ndim == 1:  # a channel in each row, with one value or one for each spectrum
            places = places.reshape(len(centres), -1).T
            return [(centres[run], places[:, run]) for run in runs_in(centres, labels)]
        length = np.squeeze(centres[0]).shape[-1:] or (1,)
        if length[0] not in shape[1:] or places.size % centres.size:
            raise AflakError(f"the wavelengths in its HDU {self.hdu} are not as many as the values")
        centres = centres.reshape(-1, *length)
        places = np.moveaxis(places.reshape(shape), shape.index(length[0], 1), -1)
        return list(zip(centres, places.reshape(len(centres), -1, *length), strict=True))

    def _channels(
        self, rows: list[tuple[Floats, NDArray[np.intp]]], values: Floats, row: int | None
    ) -> Order:
        """Stack spectra on the same wavelengths, and join those that follow one another."""
        if row is not None:
            spectra = [(centres, each[None]) for centres, places in rows for each in places]
            if row >= len(spectra):
                raise AflakError(no_such_spectrum(row, len(spectra)))
            rows = [spectra[row]]
        elif all(np.array_equal(centres, rows[0][0], equal_nan=True) for centres, _ in rows):
            rows = [(rows[0][0], np.concatenate([places for _, places in rows]))]
        orders = [order for each in rows if (order := order_of(*each))]
        if not orders:
            raise AflakError(f"its HDU {self.hdu} has fewer than two channels")
        if len(orders) == 1:
            return orders[0]
        if whole := joined(orders, values.ravel()):
            warn(
                f"The {len(orders)} orders or segments in HDU {self.hdu} are joined, and cut in "
                'the middle of any overlap. Set "spectrum" to read one.'
            )
            return whole
        warn(
            f"HDU {self.hdu} holds {len(orders)} spectra on different wavelengths, and the first "
            'is read. Set "spectrum" to read another.'
        )
        return orders[0]

    def _card_in_row(self, stored: Columns, row: int, key: str) -> str:
        return str(stored[key][row]).strip() if key in stored else self.card(key)

    def _axis(
        self, order: Order, name: str, kind: str, spectral_unit: str, card: Lookup
    ) -> SpectralAxis:
        centres, steps, _ = order
        is_log = name.startswith("LOG")
        text = spectral_unit or ("Angstrom" if is_log else self._unit_text(name))
        if not text and kind == "FREQ" and is_surely_hertz(float(np.median(centres))):
            text = "Hz"
        if not text:
            usual = _USUAL_UNITS[kind]
            text = likely_wavelength_unit(float(np.median(centres))) if usual == "m" else usual
            warn(
                f'The column {name} has no unit, so {text} is assumed. Set "spectral_unit" if not.'
            )
        unit = parse_unit(text)
        if not unit.is_equivalent(_USUAL_UNITS[kind]):  # the name is only a habit
            kind = next((k for k, usual in _USUAL_UNITS.items() if unit.is_equivalent(usual)), "")
        if not kind:
            raise AflakError(f'"{text}" is not a unit for its column {name}. Set "spectral_unit"')
        meaning = self.hdu.text(f"TUCD{self._numbers[name]}")
        if kind == "WAVE" and "obs.atmos" in meaning:  # as ESO marks it
            kind = "AWAV"
        rest, frame = rest_frequency(card), rest_frame(card, card("CTYPE1"))
        axis = SpectralAxis(centres, steps, unit, kind, rest, frame)
        is_vacuum = "em.wl" in meaning or "VAC" in name or name == "LOGLAM"
        is_vacuum |= any(re.fullmatch(_IN_AIR, other) for other in self._numbers)  # beside it
        return axis if kind != "WAVE" or is_vacuum else with_medium(axis, name, self.card)


def no_such_spectrum(row: int, count: int) -> str:
    return f'"spectrum" is {row}, but the file has {count}, counted from 0'


def _has_values(column: NDArray[Any]) -> bool:
    return bool((np.isfinite(column) & (column != 0)).any())
