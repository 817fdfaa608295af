"""Opens a CASA image as an `Array`, reading its description and none of its pixels."""

import hashlib
import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from aflakpy.data.array import Array, Card
from aflakpy.data.astro.beam import Beam
from aflakpy.data.noise.carried import Noise
from aflakpy.data.noise.measuring import find_correlation
from aflakpy.data.units import parse_unit
from aflakpy.formats.casa.coordinates import Record, axes_of, in_degrees, removed_axes
from aflakpy.formats.casa.tiles import PIXELS, CasaSource, Tiles
from aflakpy.formats.faults import reading
from aflakpy.formats.ordering import in_standard_order
from aflakpy.runtime.errors import AflakError

_BEAM = ("major", "minor", "positionangle")


def open_casa(path: str | Path, *, use_mask: bool = True, keep_channel: bool = False) -> Array:
    """Return the image, with its default mask applied.

    With `keep_channel`, a spectral axis of length one is not dropped.
    """
    array = in_standard_order(_as_stored(Path(path), use_mask), keep_channel)
    noise = Noise(partial(find_correlation, array))
    name = hashlib.sha256(array.source.fingerprint.encode()).hexdigest()[:16]
    return replace(array, noise=noise.named(name, array.shape))


def _as_stored(path: Path, use_mask: bool) -> Array:
    with reading(path, "a CASA image"):
        from casa_formats_io import getdesc

        if not (path / "table.dat").is_file():
            raise AflakError("it is a folder with no table.dat")
        try:
            about = getdesc(str(path))["_keywords_"]
        except LookupError:
            raise AflakError("casa-formats-io cannot parse it. Export it as FITS") from None
        if "coords" not in about or not (path / PIXELS).is_file():
            raise AflakError("it is another kind of table, such as a measurement set")
        pixels = Tiles(path)
        mask = about.get("Image_defaultmask", "") if use_mask else ""
        source = CasaSource(pixels, Tiles(path / Path(mask).name) if mask else None)
        axes = axes_of(about["coords"], source.shape)
        array = Array(source, axes, parse_unit(about.get("units", "")), header=_cards(about))
        return _with_beams(array, about.get("imageinfo", {}))


def _beam(record: Record) -> tuple[float, ...]:
    return tuple(in_degrees(record[key]["value"], record[key]["unit"]) for key in _BEAM)


def _with_beams(array: Array, about: Record) -> Array:
    """Every Stokes plane is given the beams of the first."""
    if "restoringbeam" in about:
        return replace(array, beam=Beam(*_beam(about["restoringbeam"])))
    if not (planes := about.get("perplanebeams")):
        return array
    beams = np.array([_beam(planes[f"*{n}"]) for n in range(planes["nChannels"])])
    axes, axis = array.axes, array.spectral
    if axis and len(beams) == len(axis.centres):
        axes = tuple(replace(axis, beams=beams) if each is axis else each for each in axes)
    return replace(array, axes=axes, beam=Beam.typical(beams))


def _cards(about: Record) -> tuple[Card, ...]:
    system, image = about["coords"], about.get("imageinfo", {})
    cards = {
        key.upper(): value.item() if isinstance(value, np.generic) else value
        for key, value in about.get("miscinfo", {}).items()
        if isinstance(value, str | int | float | np.number)
    }
    cards |= {"OBJECT": image.get("objectname"), "BTYPE": image.get("imagetype")}
    cards |= {"TELESCOP": system.get("telescope"), "OBSERVER": system.get("observer")}
    cards |= removed_axes(system)
    if (date := system.get("obsdate")) and date["refer"] in ("UTC", "TAI", "TT", "TDB"):
        cards |= {"MJD-OBS": float(date["m0"]["value"]) or None, "TIMESYS": date["refer"]}
    if (site := system.get("telescopeposition")) and site["refer"] == "ITRF":
        longitude, latitude, radius = (site[f"m{k}"]["value"] for k in range(3))
        from_axis = radius * math.cos(latitude)
        cards["OBSGEO-X"] = from_axis * math.cos(longitude)
        cards["OBSGEO-Y"] = from_axis * math.sin(longitude)
        cards["OBSGEO-Z"] = radius * math.sin(latitude)
    return tuple((key, value, "") for key, value in cards.items() if value not in (None, ""))
