"""Writes an `Array` as FITS: data in the primary HDU, with its unit and a clean WCS."""

import math
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from aflakpy.formats.fits.hdus import BLOCK
from aflakpy.values.array import Array
from aflakpy.values.axes import LinearAxis
from aflakpy.values.blocks import Slices, each_block, slabs
from aflakpy.values.sky import SkyAxis
from aflakpy.values.spectral import SpectralAxis
from aflakpy.values.units import unit_to_text

Cards = dict[str, str | float | int]

# What is still true of a result. The rest of an input's header describes other pixels.
_CARRIED = (
    "BTYPE", "OBJECT", "TELESCOP", "INSTRUME", "DATE-OBS", "MJD-OBS", "TIMESYS", "EXPTIME",
    "FILTER", "FREQ", "OBSGEO-X", "OBSGEO-Y", "OBSGEO-Z",
)  # fmt: skip
RECORD_EXTENSION = "PROVENANCE"
_TABLE = "WCS-TAB"
_TOLERANCE = 1e-7  # of a channel, for an axis to count as linear or logarithmic


def write_fits(array: Array, stream: BinaryIO, record: str = "") -> None:
    """Write a slab at a time. An uncertainty goes in the extension VARIANCE.

    `record` is ASCII text for the extension PROVENANCE.
    """
    if not array.ndim:
        array = array.derive(array.data.reshape(1), axes=(LinearAxis(),))
    wcs, table = _wcs_cards(array)
    described = {key: _ascii(value) for key, value, _ in array.header if key in _CARRIED}
    beams = array.spectral.beams if array.spectral else None
    if beams is not None:
        described["CASAMBM"] = True
    elif array.beam:
        described |= {"BMAJ": array.beam.major, "BMIN": array.beam.minor, "BPA": array.beam.angle}
    primary = {"SIMPLE": True, **_structure(array.shape, array.dtype), "EXTEND": True}
    _write_header(stream, primary | _unit_card(array.unit) | wcs | described)
    _write_pixels(stream, array.shape, array.dtype, array.read)
    if array.has_variance:
        structure = _structure(array.shape, np.dtype(np.float64))
        extension = {"XTENSION": "IMAGE", **structure, "PCOUNT": 0, "GCOUNT": 1}
        meaning = {"EXTNAME": "VARIANCE", "HDUCLAS2": "ERROR", "HDUCLAS3": "MSE"}
        _write_header(stream, extension | meaning | _unit_card(array.unit**2) | wcs)
        _write_pixels(stream, array.shape, np.dtype(np.float64), array.read_variance)
    if table is not None:
        _write_table(stream, table)
    if beams is not None:
        _write_beams(stream, beams)
    if record:
        _write_record(stream, record.encode("ascii"))


def _structure(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Cards:
    lengths = {f"NAXIS{n}": length for n, length in enumerate(reversed(shape), 1)}
    return {"BITPIX": -8 * dtype.itemsize, "NAXIS": len(shape), **lengths}


def _unit_card(unit: Any) -> Cards:
    text = unit_to_text(unit)
    return {"BUNIT": _ascii(text)} if text else {}


def _ascii(value: Any) -> Any:
    """A header holds printable ASCII only; anything else is spelled as an escape."""
    if not isinstance(value, str):
        return value
    return "".join(c if " " <= c <= "~" else c.encode("unicode_escape").decode() for c in value)


def _write_header(stream: BinaryIO, cards: Any) -> None:
    header = fits.Header([_card(key, value) for key, value in cards.items()])
    if any(len(card.image) > 80 for card in header.cards):
        header["LONGSTRN"] = "OGIP 1.0"
    stream.write(header.tostring().encode("ascii"))


def _card(key: str, value: Any) -> Any:
    if isinstance(value, float) and math.isfinite(value):
        # astropy would round to 20 characters, which costs a small number its last digits.
        return fits.Card.fromstring(f"{key:8}= {repr(float(value)).upper():>20}")
    return fits.Card(key, value)


def _write_pixels(
    stream: BinaryIO,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    read: Callable[[Slices], NDArray[Any]],
) -> None:
    stored = dtype.newbyteorder(">")
    for slab in each_block(lambda block: read(block.index).astype(stored, order="C"), slabs(shape)):
        stream.write(slab.data)
    stream.write(bytes(-math.prod(shape) * stored.itemsize % BLOCK))


def _write_table(stream: BinaryIO, axis: SpectralAxis) -> None:
    count = len(axis.centres)
    cards = {
        "XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": 8 * count, "NAXIS2": 1,
        "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": 1, "TTYPE1": "COORDS", "TFORM1": f"{count}D",
        "TDIM1": f"(1,{count})", "TUNIT1": unit_to_text(axis.unit), "EXTNAME": _TABLE,
    }  # fmt: skip
    _write_header(stream, cards)
    stream.write(axis.centres.astype(">f8").tobytes() + bytes(-8 * count % BLOCK))


def _write_record(stream: BinaryIO, record: bytes) -> None:
    """As a table of bytes, since a long string is more than some FITS libraries can take."""
    cards = {
        "XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": len(record), "NAXIS2": 1,
        "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": 1, "TTYPE1": "JSON", "TFORM1": f"{len(record)}B",
        "EXTNAME": RECORD_EXTENSION, "CREATOR": "aflakpy",
    }  # fmt: skip
    _write_header(stream, cards)
    stream.write(record + bytes(-len(record) % BLOCK))


def _write_beams(stream: BinaryIO, beams: NDArray[np.float64]) -> None:
    """As CASA does."""
    columns = {"BMAJ": "arcsec", "BMIN": "arcsec", "BPA": "deg", "CHAN": "", "POL": ""}
    rows = np.zeros(
        len(beams), [(name, ">f4" if unit else ">i4") for name, unit in columns.items()]
    )
    rows["BMAJ"], rows["BMIN"], rows["BPA"] = (beams * (3600, 3600, 1)).T
    rows["CHAN"] = np.arange(len(beams))
    cards: Cards = {
        "XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": rows.itemsize,
        "NAXIS2": len(rows), "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": len(columns),
    }  # fmt: skip
    for n, (name, unit) in enumerate(columns.items(), 1):
        cards |= {f"TTYPE{n}": name, f"TFORM{n}": "1E" if unit else "1J"}
        cards |= {f"TUNIT{n}": unit} if unit else {}
    _write_header(stream, cards | {"EXTNAME": "BEAMS", "NCHAN": len(rows), "NPOL": 1})
    stream.write(rows.tobytes() + bytes(-rows.nbytes % BLOCK))


def _wcs_cards(array: Array) -> tuple[Cards, SpectralAxis | None]:
    """Return the cards, and the spectral axis if only a table can describe it."""
    cards: Cards = {}
    table = None
    for n, axis in enumerate(reversed(array.axes), 1):
        if isinstance(axis, SpectralAxis):
            cards |= _spectral_cards(n, axis)
            table = axis if f"PS{n}_0" in cards else None
        elif isinstance(axis, LinearAxis):
            cards |= _axis_cards(n, axis.name, axis.unit, axis.first, axis.step)
        elif array.sky is None:
            cards |= _offset_cards(n, axis)
        elif n == 1:
            cards |= _sky_cards(array)
    if all(axis == LinearAxis() for axis in array.axes):
        return {}, None
    return {"WCSAXES": array.ndim} | cards, table


def _axis_cards(n: int, name: str, unit: str, first: float, step: float) -> Cards:
    cards: Cards = {f"CTYPE{n}": _ascii(name), f"CRPIX{n}": 1.0}
    cards |= {f"CRVAL{n}": float(first), f"CDELT{n}": float(step)}
    return cards | ({f"CUNIT{n}": _ascii(unit)} if unit else {})


def _sky_cards(array: Array) -> Cards:
    """Use PC and CDELT like the other axes, since the standard forbids mixing them with CD."""
    assert array.sky is not None
    matrix = array.sky.matrix
    scales = np.hypot(*matrix.T) * np.where(np.diag(matrix) < 0, -1, 1)
    cards = {key: value for key, value in array.sky.cards.items() if not key.startswith("CD")}
    cards |= {"CDELT1": float(scales[0]), "CDELT2": float(scales[1])}
    if matrix[0, 1] or matrix[1, 0]:
        cards |= {
            f"PC{i + 1}_{j + 1}": float(matrix[i, j] / scales[i]) for i, j in np.ndindex(2, 2)
        }
    return cards


def _offset_cards(n: int, axis: SkyAxis) -> Cards:
    """Describe a sky axis that has lost its partner as a distance along the cut."""
    degrees = float(np.hypot(*axis.sky.matrix[:, axis.index])) * abs(axis.step)
    return _axis_cards(n, "OFFSET", "deg", 0.0, degrees)


def _spectral_cards(n: int, axis: SpectralAxis) -> Cards:
    first, step, unit = axis.centres[0], axis.steps[0], unit_to_text(axis.unit)
    offsets = step * np.arange(len(axis.centres))

    def describes(centres: NDArray[np.float64]) -> bool:
        return bool(np.all(np.abs(centres - axis.centres) <= _TOLERANCE * np.abs(axis.steps)))

    with np.errstate(all="ignore"):
        if describes(first + offsets):
            cards = _axis_cards(n, axis.kind, unit, first, step)
        elif describes(first * np.exp(offsets / first)):
            cards = _axis_cards(n, f"{axis.kind}-LOG", unit, first, step)
        else:
            cards = _axis_cards(n, f"{axis.kind}-TAB", unit, 1.0, 1.0)
            cards |= {f"PS{n}_0": _TABLE, f"PS{n}_1": "COORDS"}
    if axis.rest_frequency:
        cards["RESTFRQ"] = axis.rest_frequency
    if axis.frame:
        cards["SPECSYS"] = _ascii(axis.frame)
    return cards
