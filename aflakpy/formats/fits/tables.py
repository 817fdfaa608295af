"""FITS tables, and the spectra that surveys keep in them."""

from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.astro.media import with_medium
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.table import Table
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.coordinates import likely_wavelength_unit
from aflakpy.formats.fits.hdus import Hdu, astropy_hdus, list_hdus
from aflakpy.formats.fits.storage import Storage, open_storage
from aflakpy.runtime.context import ensure_room, warn
from aflakpy.runtime.errors import AflakError

_POSITIONS = {
    "WAVE": "WAVE", "WAVELENGTH": "WAVE", "LAMBDA": "WAVE", "LOGLAM": "WAVE", "AWAV": "AWAV",
    "FREQ": "FREQ", "FREQUENCY": "FREQ", "VELOCITY": "VELO",
}  # fmt: skip
_FLUXES = ("FLUX", "FLUX_REDUCED", "SPEC", "INTENSITY")
_ERROR_POWERS = {  # that make each a variance
    "IVAR": -1, "VAR": 1, "VARIANCE": 1, "ERR": 2, "ERROR": 2, "SIGMA": 2, "FLUX_ERROR": 2,
    "FLUX_ERR": 2, "ERR_REDUCED": 2, "UNCERTAINTY": 2,
}  # fmt: skip
_MASKS = ("QUAL", "DQ", "MASK")  # SDSS's AND_MASK holds warnings too; its IVAR is the verdict


def read_fits_table(path: Path, wanted: str = "") -> Table:
    """Read the table with this name or number, or else the file's first."""
    storage = open_storage(path)
    tables = [hdu for hdu in list_hdus(storage) if hdu.is_table]
    table = next((hdu for hdu in tables if _is_named(hdu, wanted)), None)
    if table is None:
        others = f" Choose from: {', '.join(map(str, tables))}." if tables else ""
        raise AflakError(f"{path} has no table {wanted}".rstrip() + f".{others}")
    return _read(storage, table)


def find_spectrum_table(hdus: list[Hdu], wanted: str) -> Hdu | None:
    """Return the table that holds the spectrum, if it is asked for or there is no image."""
    if not wanted and any(hdu.shape for hdu in hdus):
        return None
    for hdu in hdus:
        if hdu.is_table and _is_named(hdu, wanted):
            names = {
                hdu.text(f"TTYPE{n + 1}").upper() for n in range(int(hdu.number("TFIELDS", 0)))
            }
            if names & _POSITIONS.keys() and names & set(_FLUXES):
                return hdu
    return None


def read_spectrum_table(
    storage: Storage, primary: Hdu, hdu: Hdu, use_mask: bool, unit: str, spectral_unit: str
) -> Array:
    table = _read(storage, hdu)
    columns = {name.upper(): values for name, values in table.columns.items()}
    units = {name.upper(): unit for name, unit in table.units.items()}
    flux, position = (next(n for n in names if n in columns) for names in (_FLUXES, _POSITIONS))
    if sum(length > 1 for length in columns[flux].shape) > 1:
        raise AflakError(f"its HDU {hdu} holds {len(table)} spectra. Read it as a table")
    values, variance = np.ravel(columns[flux]), None
    invalid = ~np.isfinite(values)
    if error := next((name for name in _ERROR_POWERS if name in columns), None):
        with np.errstate(divide="ignore"):
            variance = np.ravel(columns[error]).astype(np.float64) ** _ERROR_POWERS[error]
        invalid |= np.isinf(variance)
    for mask in (name for name in _MASKS if use_mask and name in columns):
        bits = np.ravel(columns[mask]).astype(np.int64)
        invalid |= (bits & 1 if primary.text("TELESCOP") == "JWST" else bits) != 0
    stated = parse_unit(spectral_unit) if spectral_unit else units.get(position)
    axis = _axis(np.ravel(columns[position]).astype(np.float64), position, stated, hdu, primary)
    flux_unit = parse_unit(unit) if unit else units.get(flux, primary.text("BUNIT"))
    return Array.of(
        np.where(invalid, np.nan, values), axes=(axis,), unit=flux_unit, variance=variance
    )


def _axis(
    centres: NDArray[np.float64], name: str, unit: u.UnitBase | None, hdu: Hdu, primary: Hdu
) -> SpectralAxis:
    kind = _POSITIONS[name]
    if name == "LOGLAM":
        return SpectralAxis.from_centres(10**centres, u.Angstrom)
    meanings = " ".join(hdu.text(f"TUCD{n}") for n in (1, 2))
    if "obs.atmos" in meanings and kind == "WAVE":
        kind = "AWAV"  # as ESO marks it
    if unit is None:
        usual = {"FREQ": "Hz", "VELO": "m/s"}.get(kind)
        unit = parse_unit(usual or likely_wavelength_unit(float(np.median(centres))))
        warn(f'The column {name} has no unit, so {unit} is assumed. Set "spectral_unit" if not.')
    axis = SpectralAxis.from_centres(centres, unit, kind)
    if kind != "WAVE" or "em.wl" in meanings or not unit.is_equivalent(u.m):
        return axis
    return with_medium(axis, name, lambda key: hdu.text(key) or primary.text(key))


def _is_named(hdu: Hdu, wanted: str) -> bool:
    return wanted.strip().upper() in ("", hdu.name, str(hdu.index))


def _read(storage: Storage, hdu: Hdu) -> Table:
    columns: dict[str, NDArray[Any]] = {}
    units: dict[str, u.UnitBase] = {}
    stored = hdu.number("NAXIS1", 0) * hdu.number("NAXIS2", 0) + hdu.number("PCOUNT", 0)
    has_text = any("A" in hdu.text(f"TFORM{n + 1}") for n in range(int(hdu.number("TFIELDS", 0))))
    ensure_room(stored * (10 if has_text else 3), f"The table in HDU {hdu}")
    with astropy_hdus(storage) as opened:
        table = opened[hdu.index]
        for column in table.columns:
            values = np.asarray(table.data[column.name])
            if values.dtype.kind == "O":
                warn(f'The column "{column.name}" is left out: its rows differ in length.')
                continue
            values = values.astype(values.dtype.newbyteorder("="))
            if values.dtype.kind in "SU":
                values = np.char.rstrip(values.astype(str))
            elif values.dtype.kind in "iu" and (values == column.null).any():
                values = np.where(values == column.null, np.nan, values)
            columns[column.name] = values
            units |= {column.name: parse_unit(column.unit)} if column.unit else {}
    return Table(columns, units)
