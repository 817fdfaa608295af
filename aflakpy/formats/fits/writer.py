"""Writes an `Array` as FITS: data in the primary HDU, with its unit and a clean WCS."""

import itertools
import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.astro import lost_axis
from aflakpy.data.astro.cards import Cards, as_ascii, header_of
from aflakpy.data.astro.lookups import lookup_hdus
from aflakpy.data.astro.sky import Sky
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.astro.wcs import WCS_TABLE, described, wcs_cards
from aflakpy.data.axes import LinearAxis
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.regions.grid import physical_cards
from aflakpy.data.units import error_unit, unit_to_text
from aflakpy.formats.fits.correlation import COUNT_CARD, EXTENSION, NOTE_CARD, ORIGINS_CARD
from aflakpy.formats.fits.hdus import BLOCK
from aflakpy.runtime.blocks import Slices, each_block, slabs
from aflakpy.runtime.context import warn
from aflakpy.types.aliases import Floats

RECORD_EXTENSION = "PROVENANCE"


def write_fits(array: Array, stream: BinaryIO, record: str = "") -> None:
    """Write a slab at a time. An uncertainty goes in the extension VARIANCE.

    `record` is ASCII text for the extension PROVENANCE.
    """
    if not array.ndim:
        array = array.derive(array.data.reshape(1), axes=(LinearAxis(),), variance=array.variance)
    sky = _storable_sky(array)
    wcs, table = wcs_cards(array.axes, sky)
    beams = array.spectral.beams if array.spectral else None
    about = described(array.header, array.beam if beams is None else None)
    about |= {} if beams is None else {"CASAMBM": True}
    lost = [*(() if array.spectral else lost_axis.KEYWORDS), *(() if array.sky else ("RA", "DEC"))]
    about |= {key: as_ascii(v) for key, v, _ in array.header if key in lost}
    about |= physical_cards(array)
    primary = {"SIMPLE": True, **_structure(array.shape, array.dtype), "EXTEND": True}
    _write_header(stream, primary | _unit_card(array.unit) | wcs | about)
    _write_pixels(stream, array.shape, array.dtype, array.read)
    if array.has_variance:
        structure = _structure(array.shape, np.dtype(np.float64))
        extension = {"XTENSION": "IMAGE", **structure, "PCOUNT": 0, "GCOUNT": 1}
        meaning: Cards = {"EXTNAME": "VARIANCE", "HDUCLAS2": "ERROR", "HDUCLAS3": "MSE"}
        correlation = array.noise.correlation
        meaning |= {"CREATOR": "aflakpy", COUNT_CARD: len(correlation.factors)}
        meaning |= {
            f"{NOTE_CARD}{n}": as_ascii(note) for n, note in enumerate(correlation.notes, 1)
        }
        if origins := array.noise.plain_origins():
            meaning[ORIGINS_CARD] = json.dumps(origins, separators=(",", ":"))
        _write_header(stream, extension | meaning | _unit_card(error_unit(array.unit) ** 2) | wcs)
        _write_pixels(stream, array.shape, np.dtype(np.float64), array.read_variance)
        _write_correlation(stream, correlation, array.ndim)
    for hdu in lookup_hdus(sky.lookups if sky else ()):
        stream.write(hdu.header.tostring().encode("ascii"))
        _write_pixels(stream, hdu.shape, hdu.data.dtype, hdu.data.__getitem__)
    if table is not None:
        _write_table(stream, table)
    if beams is not None:
        _write_beams(stream, beams)
    if record:
        _write_record(stream, record.encode("ascii"))


def _storable_sky(array: Array) -> Sky | None:
    if array.ndim == 2 or not (array.sky and array.sky.lookups):
        return array.sky
    largest = max(float(np.abs(lookup.offsets).max()) for lookup in array.sky.lookups)
    warn(
        f"The sky's tables of distortion, of up to {largest:.2f} pixels, are left out: astropy "
        "cannot open a cube that has them."
    )
    return replace(array.sky, lookups=())


def _write_correlation(stream: BinaryIO, correlation: Correlation, ndim: int) -> None:
    """Append an image for each factor, and for bins a second with the kernel that they had."""
    versions, dtype = itertools.count(1), np.dtype(np.float64)
    for form, axes, *images in correlation.plain()["factors"]:
        along = {f"CORRAX{n}": ndim - axis for n, axis in enumerate(reversed(axes), 1)}
        for name, image in zip((form, "BEFORE"), images, strict=False):
            cards = {
                "XTENSION": "IMAGE",
                **_structure(image.shape, dtype),
                "PCOUNT": 0,
                "GCOUNT": 1,
            }
            cards |= {"EXTNAME": EXTENSION, "EXTVER": next(versions), "CORRFORM": name}
            _write_header(stream, cards | along)
            _write_pixels(stream, image.shape, dtype, image.__getitem__)


def _structure(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Cards:
    lengths = {f"NAXIS{n}": length for n, length in enumerate(reversed(shape), 1)}
    return {"BITPIX": -8 * dtype.itemsize, "NAXIS": len(shape), **lengths}


def _unit_card(unit: Any) -> Cards:
    text = unit_to_text(unit)
    return {"BUNIT": as_ascii(text)} if text else {}


def _write_header(stream: BinaryIO, cards: Any) -> None:
    stream.write(header_of(cards).tostring().encode("ascii"))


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
        "TDIM1": f"(1,{count})", "TUNIT1": unit_to_text(axis.unit), "EXTNAME": WCS_TABLE,
    }  # fmt: skip
    _write_header(stream, cards)
    stream.write(axis.centres.astype(">f8").tobytes() + bytes(-8 * count % BLOCK))


def _write_record(stream: BinaryIO, record: bytes) -> None:
    """Append the provenance.

    As a table of bytes, since a long string is more than some FITS libraries can take.
    """
    cards = {
        "XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": len(record), "NAXIS2": 1,
        "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": 1, "TTYPE1": "JSON", "TFORM1": f"{len(record)}B",
        "EXTNAME": RECORD_EXTENSION, "CREATOR": "aflakpy",
    }  # fmt: skip
    _write_header(stream, cards)
    stream.write(record + bytes(-len(record) % BLOCK))


def _write_beams(stream: BinaryIO, beams: Floats) -> None:
    """Append each channel's beam in a BEAMS table, laid out as CASA's."""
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
