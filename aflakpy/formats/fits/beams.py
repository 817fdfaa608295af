"""A beam for each channel, in the table that CASA writes."""

from dataclasses import replace

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.beam import Beam
from aflakpy.data.units import parse_unit
from aflakpy.formats.fits.hdus import Hdu, read_column
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.context import warn

_USUAL_UNITS = {"BMAJ": "arcsec", "BMIN": "arcsec", "BPA": "deg"}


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
        columns.append(values.astype(np.float64) * parse_unit(unit or usual).to(u.deg))
    beams = np.column_stack(columns)
    if len(beams) > len(axis.centres):
        planes = read_column(storage, table, "POL")[0]
        beams = beams[planes == planes.min()]
    if len(beams) != len(axis.centres):
        warn(
            f"The table of beams is not used: it has {len(beams)} for {len(axis.centres)} channels."
        )
        return array
    axes = tuple(replace(axis, beams=beams) if each is axis else each for each in array.axes)
    return replace(array, axes=axes, beam=Beam.typical(beams))
