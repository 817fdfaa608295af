"""The beam: in cards, in the history of AIPS or CASA, or in a table of one for each channel."""

import re
from dataclasses import replace

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.beam import Beam
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.hdus import Hdu, read_column
from aflakpy.formats.fits.storage import Storage
from aflakpy.formats.fits.tables import column_names
from aflakpy.runtime.context import warn

_USUAL_UNITS = {"BMAJ": "arcsec", "BMIN": "arcsec", "BPA": "deg"}
_NUMBER = r" *([-+]?(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]?\d+)?)"
_IN_HISTORY = (  # with how many of the sizes' unit make a degree
    (re.compile(rf"BMAJ *={_NUMBER}\s+BMIN *={_NUMBER}\s+BPA *={_NUMBER}"), 1),
    (re.compile(rf"restoration:{_NUMBER} by{_NUMBER} \(arcsec\) at pa{_NUMBER}"), 3600),
)


def beam_of(*hdus: Hdu) -> Beam | None:
    """Return the beam that the cards of one of these give, or else the last in its history."""
    for hdu in hdus:
        if (major := hdu.number("BMAJ", 0)) > 0:
            return Beam(major, hdu.number("BMIN", major), hdu.number("BPA", 0))
        if (major := hdu.number("BMMAJ", 0)) > 0:  # GIPSY's, in arcseconds
            return Beam(major / 3600, hdu.number("BMMIN", major) / 3600, hdu.number("BMPA", 0))
    for hdu in hdus:
        for line in reversed(list(hdu.header.get("HISTORY", ()))):
            for pattern, per_degree in _IN_HISTORY:
                if found := pattern.search(str(line)):
                    major, minor, angle = map(float, found.groups())
                    if major > 0 and minor > 0:
                        return Beam(major / per_degree, minor / per_degree, angle)
    return None


def with_channel_beams(array: Array, storage: Storage, hdus: list[Hdu]) -> Array:
    """Give the array each channel's beam, if the file has a table of them.

    Every Stokes plane is given the beams of the first.
    """
    table = next((hdu for hdu in hdus if hdu.name == "BEAMS" and hdu.is_table), None)
    axis = array.spectral
    if table is None or axis is None:
        return array
    columns = []
    for name, usual in _USUAL_UNITS.items():
        values, unit = read_column(storage, table, name)
        angle = parse_unit(unit or usual)
        if values.dtype.kind not in "iuf" or values.ndim > 1 or not angle.is_equivalent(u.deg):
            warn(f"The table of beams is not used: its column {name} does not hold angles.")
            return array
        columns.append(values.astype(np.float64) * angle.to(u.deg))
    beams = np.column_stack(columns)
    if len(beams) > len(axis.centres) and "POL" in column_names(table):
        planes = read_column(storage, table, "POL")[0]
        beams = beams[planes == planes.min()]
    if len(beams) != len(axis.centres):
        warn(
            f"The table of beams is not used: it has {len(beams)} for {len(axis.centres)} channels."
        )
        return array
    axes = tuple(replace(axis, beams=beams) if each is axis else each for each in array.axes)
    return replace(array, axes=axes, beam=Beam.typical(beams))
