"""Where an axis's channels lie: by a formula in the header, or listed in an extension."""

import math
import re
from dataclasses import dataclass

import numpy as np

from aflakpy.data.astro.cards import Cards
from aflakpy.data.astro.sky import parsed_wcs
from aflakpy.data.astro.spectral import go_one_way
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.coordinates import iraf
from aflakpy.formats.fits.coordinates.cards import WcsCards
from aflakpy.formats.fits.hdus import Hdu, read_column
from aflakpy.formats.fits.names import WAVELENGTH_NAMES
from aflakpy.formats.fits.pixels import StoredImage
from aflakpy.formats.fits.quality import bare_unit
from aflakpy.formats.fits.spectral_cards import rest_frequency
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Floats

_ALGORITHM = re.compile(r"[FWVA]2[FWVA]|GR[IA]")
_LISTS = re.compile(rf"(.*[._ -])?({'|'.join(WAVELENGTH_NAMES)}|LOGLAM)")
# A logarithmic axis with such a start and a fine step gives the logarithm of Angstrom itself.
_LOGARITHMS = {10.0: (2.9, 4.8), math.e: (6.7, 11.0)}
_TABLES = dict.fromkeys(WAVELENGTH_NAMES, "WAVE") | {"ENERGIES": "ENER", "FREQUENCY": "FREQ"}
_FINE_STEP = 0.01


@dataclass(frozen=True)
class Channels:
    centres: Floats
    steps: Floats
    unit: str = ""  # if it is not the axis's CUNIT

    @classmethod
    def listed(cls, centres: Floats, unit: str = "") -> "Channels":
        """Steps of 0 mark values that do not only rise or fall."""
        gaps = np.diff(centres)
        is_ordered = len(gaps) and go_one_way(gaps)
        return cls(centres, np.gradient(centres) if is_ordered else np.zeros(len(centres)), unit)


def by_formula(cards: WcsCards, n: int, length: int, unit: str) -> Channels:
    ctype = cards.text(f"CTYPE{n}").upper()
    reference, step = cards.number(f"CRVAL{n}", 0), cards.step(n)
    offsets = _offsets(cards, n, length, step)
    with np.errstate(all="ignore"):
        if base := _base_of_logarithm(cards, n, reference + offsets, step, unit):
            centres = base ** (reference + offsets)
            return Channels(centres, centres * step * math.log(base), _bare(unit))
        if ctype.endswith("-LOG"):
            growth = np.exp(offsets / reference)
            return Channels(reference * growth, step * growth)
    if ctype.startswith("FELO") or _ALGORITHM.fullmatch(ctype[5:]):
        return _by_wcslib(cards, n, length, step, unit)
    return Channels(reference + offsets, np.full(length, step))


def by_table(cards: WcsCards, n: int, storage: Storage, hdus: list[Hdu]) -> Channels:
    """Evaluate the standard's -TAB."""
    name = cards.text(f"PS{n}_0").upper()
    table = next((hdu for hdu in hdus if hdu.name == name and hdu.is_table), None)
    if table is None:
        raise AflakError(f'its wavelengths should be in the table "{name}", which is missing')
    column, unit = read_column(storage, table, cards.text(f"PS{n}_1"))
    values = _numbers(column, name)
    index = np.arange(1.0, len(values) + 1)
    if index_name := cards.text(f"PS{n}_2"):
        index = _numbers(read_column(storage, table, index_name)[0], name)
    if len(index) != len(values) or not len(values):
        raise AflakError(f'its table "{name}" does not give one wavelength for each index')
    order = np.argsort(index)
    wanted = cards.number(f"CRVAL{n}", 0) + _offsets(cards, n, cards.shape[-n], cards.step(n))
    centres = np.interp(wanted, index[order], values[order])
    return Channels.listed(centres, cards.text(f"CUNIT{n}") or unit)


def wavelength_lists(hdus: list[Hdu], science: Hdu) -> list[Hdu]:
    """Return the extensions that may list its wavelengths: B_WAVELENGTH for B_FLUX, then WAVE."""
    names = ((hdu, _LISTS.fullmatch(hdu.name)) for hdu in hdus if hdu.shape and hdu is not science)
    fitting = [(hdu, name[1] or "") for hdu, name in names if name]
    fitting = [(hdu, prefix) for hdu, prefix in fitting if science.name.startswith(prefix)]
    version = science.text("EXTVER") or "1"
    fitting.sort(key=lambda pair: (not pair[1], (pair[0].text("EXTVER") or "1") != version))
    return [hdu for hdu, _ in fitting]


def in_table(
    storage: Storage, hdus: list[Hdu], shape: tuple[int, ...], numbers: list[int]
) -> tuple[int, Channels, str] | None:
    """Return the axis, channels and kind that a table of one column lists, if there is one."""
    for hdu in hdus:
        if hdu.is_table and hdu.get("TFIELDS") == 1 and (kind := _TABLES.get(hdu.name)):
            column, unit = read_column(storage, hdu, hdu.text("TTYPE1"))
            values = _numbers(column, hdu.name)
            if n := next((n for n in numbers[::-1] if shape[-n] == len(values)), None):
                return n, Channels.listed(values, unit or ("MeV" if kind == "ENER" else "")), kind
    return None


def by_list(storage: Storage, hdu: Hdu, n: int, row: int) -> Channels:
    """Read axis `n` of an extension of wavelengths, in one row of its other axes."""
    box = [range(min(row, length - 1), min(row, length - 1) + 1) for length in hdu.shape]
    box[-n] = range(hdu.shape[-n])
    centres = StoredImage(storage, hdu).values(tuple(box)).ravel().astype(np.float64)
    if hdu.name.endswith("LOGLAM"):
        return Channels.listed(10**centres, "Angstrom")
    return Channels.listed(centres, bare_unit(hdu.text("BUNIT")) or hdu.text("CUNIT1"))


def _offsets(cards: WcsCards, n: int, length: int, step: float) -> Floats:
    return (np.arange(1.0, length + 1) - cards.number(f"CRPIX{n}", 0)) * step


def _bare(unit: str) -> str:
    """Return the unit under a logarithm, which is Angstrom unless it is stated."""
    return re.sub(r"(?i)log(10)?|[()]", "", unit).strip() or "Angstrom"


def _numbers(column: Floats, table: str) -> Floats:
    try:
        return np.hstack(list(np.atleast_1d(column))).ravel().astype(np.float64)
    except ValueError:
        raise AflakError(f'its table "{table}" does not hold wavelengths') from None


def _base_of_logarithm(
    cards: WcsCards, n: int, values: Floats, step: float, unit: str
) -> float | None:
    """Return the base, if the cards give the logarithm of the wavelength and not the wavelength."""
    if cards.get("DC-FLAG") in (1, "1") and iraf.is_logarithm(values):
        return 10.0
    in_angstrom = parse_unit(_bare(unit)) == parse_unit("Angstrom")
    if (
        re.search("LOG|^LN", cards.text(f"CTYPE{n}").upper())
        and in_angstrom
        and abs(step) < _FINE_STEP
    ):
        return next((b for b, (low, high) in _LOGARITHMS.items() if low < values[0] < high), None)
    return None


def _by_wcslib(cards: WcsCards, n: int, length: int, step: float, unit: str) -> Channels:
    """Evaluate an axis that is linear in another quantity than the one it is labelled with."""
    to_si = float(parse_unit(unit).si.scale)
    stated: Cards = {"CTYPE1": cards.text(f"CTYPE{n}"), "CRPIX1": cards.number(f"CRPIX{n}", 0)}
    stated |= {"CRVAL1": cards.number(f"CRVAL{n}", 0) * to_si, "CDELT1": step * to_si}
    terms = (m for m in range(7) if cards.has(f"PV{n}_{m}"))
    stated |= {f"PV1_{m}": cards.number(f"PV{n}_{m}", 0) for m in terms}
    rest = rest_frequency(cards.shared)
    if rest or cards.text(f"CTYPE{n}").startswith("FELO"):
        stated["RESTFRQ"] = rest or 1e9  # an optical velocity does not depend on which
    pixels = np.arange(length)[:, None] + np.array([-0.5, 0, 0.5])
    try:
        wcs = parsed_wcs(stated)
    except AflakError as error:
        raise AflakError(f"its axis {stated['CTYPE1']} cannot be computed: {error}") from None
    low, centres, high = wcs.wcs_pix2world(pixels.reshape(-1, 1), 0).reshape(-1, 3).T / to_si
    return Channels(centres, high - low)
