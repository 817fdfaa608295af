"""Turns the WCS cards of real headers, with their old and local habits, into axes."""

import math
import re
from dataclasses import dataclass

import astropy.units as u
import numpy as np

from aflakpy.data.astro.media import with_medium
from aflakpy.data.astro.sky import Sky, SkyAxis
from aflakpy.data.astro.spectral import NAMES, SpectralAxis, frame_named
from aflakpy.data.axes import Axis, LinearAxis
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.hdus import Hdu, read_column
from aflakpy.formats.fits.pixels import StoredImage
from aflakpy.formats.fits.roles import WAVELENGTH_NAMES
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.aliases import Floats

_CELESTIAL = re.compile(r"(RA--|DEC-|[A-Z]LON|[A-Z]LAT|[A-Z]{2}L[NT])-[A-Z]{3}(-SIP)?")
_SKY_EXTRAS = re.compile(r"LONPOLE|LATPOLE|[AB]P?_(ORDER|\d+_\d+)")
_SPELLED_KINDS = {"LAMB": "WAVE", "FELO": "VOPT"}
_USUAL_UNITS = {"FREQ": "Hz", "ENER": "J", "WAVN": "1/m", "ZOPT": "", "BETA": ""}
_AIPS_FRAMES = {"LSR": "LSRK", "HEL": "BARYCENT", "OBS": "TOPOCENT"}
_AIPS_RADIO = 256  # added to VELREF
_ALGORITHM = re.compile(r"[FWVA]2[FWVA]|GR[IA]")


@dataclass(frozen=True)
class Coordinates:
    """The WCS of one HDU. Axes are numbered from 1, as in FITS."""

    storage: Storage
    hdus: list[Hdu]
    hdu: Hdu
    spectral_unit: str = ""  # in place of the header's

    def axes(self) -> tuple[Axis, ...]:
        """Return the axes in NumPy's order."""
        numbers = range(1, len(self.hdu.shape) + 1)
        found: dict[int, Axis] = dict(self._sky_axes(numbers))
        for n in numbers:
            if n not in found and (spectral := self._spectral_axis(n)):
                found[n] = spectral
                break
        return tuple(found.get(n) or self._linear_axis(n) for n in reversed(numbers))

    def _matrix(self, i: int, j: int) -> float:
        """Return world axis `i`'s change for a step along pixel axis `j`."""
        hdu = self.hdu
        for key in (f"PC{i}_{j}", f"PC{i:03}{j:03}"):
            if hdu.get(key) is not None:
                return hdu.number(key, 0) * hdu.number(f"CDELT{i}", 1)
        if any(hdu.number(f"CD{i}_{k}", 0) for k in range(1, 5)):
            return hdu.number(f"CD{i}_{j}", 0)
        return hdu.number(f"CDELT{i}", 1) if i == j else 0.0

    def _offsets(self, n: int) -> Floats:
        """Return each pixel's linear distance from the reference value."""
        pixels = np.arange(1, self.hdu.shape[-n] + 1, dtype=np.float64)
        return (pixels - self.hdu.number(f"CRPIX{n}", 0)) * self._matrix(n, n)

    def _linear_axis(self, n: int) -> LinearAxis:
        hdu = self.hdu
        if not hdu.text(f"CTYPE{n}"):
            return LinearAxis()
        first = hdu.number(f"CRVAL{n}", 0) + float(self._offsets(n)[0])
        name = hdu.text(f"CTYPE{n}")
        if _CELESTIAL.fullmatch(name):  # half of a projection is no projection
            name = name[:4].rstrip("-")
        return LinearAxis(name, hdu.text(f"CUNIT{n}"), first, self._matrix(n, n) or 1.0)

    def _sky_axes(self, numbers: range) -> dict[int, SkyAxis]:
        hdu = self.hdu
        pair = [n for n in numbers if _CELESTIAL.fullmatch(hdu.text(f"CTYPE{n}"))]
        if len(pair) != 2:
            return {}
        matrix = self._sky_matrix(*pair)
        if not np.linalg.det(matrix):
            return {}
        cards: dict[str, str | float] = {}
        for i, n in enumerate(pair, 1):
            unit = parse_unit(hdu.text(f"CUNIT{n}"))
            degrees = unit.to(u.deg) if unit.is_equivalent(u.deg) else 1.0
            cards[f"CTYPE{i}"] = hdu.text(f"CTYPE{n}")
            cards[f"CUNIT{i}"] = "deg"
            cards[f"CRVAL{i}"] = hdu.number(f"CRVAL{n}", 0) * degrees
            cards[f"CRPIX{i}"] = hdu.number(f"CRPIX{n}", 0)
            for j in (1, 2):
                cards[f"CD{i}_{j}"] = float(matrix[i - 1, j - 1] * degrees)
            for key in hdu.header:
                if key.startswith(f"PV{n}_") and hdu.get(key) is not None:
                    cards[f"PV{i}_{key[4:]}"] = hdu.number(key, 0)
        for key in filter(_SKY_EXTRAS.fullmatch, hdu.header):
            if hdu.get(key) is not None:
                cards[key] = hdu.get(key)
        sky = Sky(cards | self._frame_cards())
        return {n: SkyAxis(sky, index) for index, n in enumerate(pair)}

    def _sky_matrix(self, first: int, second: int) -> Floats:
        pair = (first, second)
        matrix = np.array([[self._matrix(i, j) for j in pair] for i in pair])
        stated = (f"CD{first}_{first}", f"PC{first}_{first}", f"PC{first:03}{first:03}")
        if any(self.hdu.get(key) is not None for key in stated):
            return matrix
        angle = math.radians(self.hdu.number(f"CROTA{second}", 0))
        cos, sin = math.cos(angle), math.sin(angle)
        return np.asarray(np.array([[cos, -sin], [sin, cos]]) @ matrix)

    def _frame_cards(self) -> dict[str, str | float]:
        cards: dict[str, str | float] = {}
        if frame := self._inherited("RADESYS", "RADECSYS"):
            cards["RADESYS"] = frame
        if equinox := re.search(r"\d+(\.\d*)?", self._inherited("EQUINOX", "EPOCH")):
            cards["EQUINOX"] = float(equinox[0])
        return cards

    def _inherited(self, *keys: str) -> str:
        texts = (hdu.text(key) for hdu in (self.hdu, self.hdus[0]) for key in keys)
        return next(filter(None, texts), "")

    def _spectral_axis(self, n: int) -> SpectralAxis | None:
        hdu = self.hdu
        ctype = hdu.text(f"CTYPE{n}").upper()
        unit_text, label = hdu.text(f"CUNIT{n}"), ctype
        kind = self._spectral_kind(n, ctype)
        if kind and hdu.get(f"CRVAL{n}") is None and hdu.get(f"CRPIX{n}") is None:
            kind = None if "TAB" not in ctype and self._wavelength_hdu(n) else kind
        if kind is None:
            listed = self._wavelength_hdu(n)
            if listed is None:
                return None
            centres = StoredImage(self.storage, listed).values((range(listed.shape[0]),))
            centres, steps = _tabulated(centres.astype(np.float64))
            kind, unit_text, label = "WAVE", listed.text("BUNIT"), listed.name
        elif ctype.endswith("-TAB"):
            centres, steps, table_unit = self._from_table(n)
            unit_text = unit_text or table_unit
        else:
            centres, steps = self._from_formula(n, ctype)
        if not (np.isfinite(centres).all() and (np.all(steps > 0) or np.all(steps < 0))):
            if len(centres) > 1:
                warn(f"Axis {n} is not used as spectral: its values do not only rise or fall.")
            return None
        rest = self._rest_frequency()
        frame = frame_named(self._inherited("SPECSYS")) or _AIPS_FRAMES.get(ctype[5:], "")
        unit = self._unit(kind, unit_text, float(np.median(centres)))
        axis = SpectralAxis(centres, steps, unit, kind, rest, frame)
        is_stated = kind != "WAVE" or ctype.partition("-")[0] == "WAVE"
        return axis if is_stated else with_medium(axis, label, self._inherited)

    def _spectral_kind(self, n: int, ctype: str) -> str | None:
        if ctype[:4] == "VELO" and ctype[5:] in _AIPS_FRAMES:
            return "VRAD" if self.hdu.number("VELREF", 0) > _AIPS_RADIO else "VOPT"
        if kind := (ctype[:4] if ctype[:4] in NAMES else _SPELLED_KINDS.get(ctype[:4])):
            return kind
        if ctype not in ("", "LINEAR"):
            return None
        if "wavelength" in self.hdu.text(f"WAT{n}_001").lower():
            return "WAVE"
        if n == 3 or len(self.hdu.shape) == 1:  # where a length is surely not an offset
            unit = parse_unit(self.hdu.text(f"CUNIT{n}"))
            for kind, usual in (("WAVE", u.m), ("FREQ", u.Hz), ("VELO", u.m / u.s)):
                if unit.is_equivalent(usual):
                    return kind
        return None

    def _wavelength_hdu(self, n: int) -> Hdu | None:
        if n != (3 if len(self.hdu.shape) >= 3 else 1):
            return None
        shape = (self.hdu.shape[-n],)
        others = (hdu for hdu in self.hdus if hdu is not self.hdu)
        return next((h for h in others if h.name in WAVELENGTH_NAMES and h.shape == shape), None)

    def _from_formula(self, n: int, ctype: str) -> tuple[Floats, Floats]:
        hdu = self.hdu
        reference, step, offsets = hdu.number(f"CRVAL{n}", 0), self._matrix(n, n), self._offsets(n)
        with np.errstate(all="ignore"):
            if ctype.endswith("-LOG"):
                growth = np.exp(offsets / reference)
                return reference * growth, step * growth
            if hdu.get("DC-FLAG") == 1:  # IRAF: the axis is the logarithm of the wavelength
                centres = 10 ** (reference + offsets)
                return centres, centres * step * math.log(10)
        if ctype.startswith("FELO") or _ALGORITHM.fullmatch(ctype[5:]):
            return self._from_wcslib(n)
        return reference + offsets, np.full(len(offsets), step)

    def _from_wcslib(self, n: int) -> tuple[Floats, Floats]:
        """Evaluate an axis that is linear in another quantity than the one it is labelled with."""
        from astropy.wcs import WCS

        hdu = self.hdu
        cards = {f"{key}1": hdu.get(f"{key}{n}") for key in ("CTYPE", "CRVAL", "CRPIX")}
        cards |= {f"PV1_{m}": hdu.get(f"PV{n}_{m}") for m in range(7)}
        cards |= {"CDELT1": self._matrix(n, n), "RESTFRQ": self._rest_frequency()}
        unit = parse_unit(self.spectral_unit or hdu.text(f"CUNIT{n}"))
        to_si = float(unit.si.scale)
        cards |= {"CRVAL1": hdu.number(f"CRVAL{n}", 0) * to_si, "CDELT1": cards["CDELT1"] * to_si}
        pixels = np.arange(hdu.shape[-n])[:, None] + np.array([-0.5, 0, 0.5])
        try:
            with quietly():
                wcs = WCS({key: value for key, value in cards.items() if value is not None})
                low, centres, high = (
                    wcs.wcs_pix2world(pixels.reshape(-1, 1), 0).reshape(-1, 3).T / to_si
                )
        except ValueError as error:
            reason = str(error).strip().splitlines()[-1]
            raise AflakError(
                f"its axis {hdu.text(f'CTYPE{n}')} cannot be computed: {reason}"
            ) from None
        return centres, high - low

    def _from_table(self, n: int) -> tuple[Floats, Floats, str]:
        hdu = self.hdu
        name = hdu.text(f"PS{n}_0").upper()
        table = next((other for other in self.hdus if other.name == name and other.is_table), None)
        if table is None:
            raise AflakError(f'its wavelengths should be in the table "{name}", which is missing')
        column, unit = read_column(self.storage, table, hdu.text(f"PS{n}_1"))
        values = np.ravel(column).astype(np.float64)
        index = np.arange(1.0, len(values) + 1)
        if index_name := hdu.text(f"PS{n}_2"):
            index = np.ravel(read_column(self.storage, table, index_name)[0]).astype(np.float64)
        order = np.argsort(index)
        wanted = hdu.number(f"CRVAL{n}", 0) + self._offsets(n)
        return *_tabulated(np.interp(wanted, index[order], values[order])), unit

    def _rest_frequency(self) -> float | None:
        for hdu in (self.hdu, self.hdus[0]):
            if frequency := hdu.number("RESTFRQ", 0) or hdu.number("RESTFREQ", 0):
                return frequency
            if wavelength := hdu.number("RESTWAV", 0):
                return 299_792_458.0 / wavelength
        return None

    def _unit(self, kind: str, stated: str, typical: float) -> u.UnitBase:
        usual = _USUAL_UNITS.get(kind, "m" if kind in ("WAVE", "AWAV") else "m/s")
        text = self.spectral_unit or stated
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


def _tabulated(centres: Floats) -> tuple[Floats, Floats]:
    if len(centres) < 2:
        return centres, np.zeros(1)
    gaps = np.diff(centres)
    is_ordered = np.all(gaps > 0) or np.all(gaps < 0)
    return centres, np.gradient(centres) if is_ordered else np.zeros(len(centres))
