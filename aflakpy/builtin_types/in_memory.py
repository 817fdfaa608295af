"""Takes other libraries' data in the place of an array, a table or a file.

Whatever is taken is copied, so that nothing the caller does later can reach a cached result.
"""

from functools import partial
from typing import Any

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.given import has_coordinates
from aflakpy.data.table import Table
from aflakpy.formats.fits import open_fits, read_fits_table
from aflakpy.formats.fits.storage import HeldFits
from aflakpy.formats.held import write_as_fits
from aflakpy.runtime.blocks import each_block, slabs
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.codec import fingerprint_of
from aflakpy.types.contents import detached
from aflakpy.types.inputs import HeldInput


def as_array(value: object) -> Array | None:
    if isinstance(value, HeldFits):
        return open_fits(value.path)
    if has_coordinates(value):
        return _held_fits(value).value(Array)
    if not isinstance(value, np.ndarray):
        return None
    if value.dtype.kind not in "biuf":
        raise AflakError(f"expected real numbers, not an array of {value.dtype}")
    array = Array.of(value)
    if any(each_block(lambda b: np.isinf(array.read(b.index)).any(), slabs(array.shape))):
        return array.computed(lambda i: np.where(np.isinf(part := array.read(i)), np.nan, part))
    return array


def as_table(value: Any) -> Table | None:
    if isinstance(value, HeldFits):
        return read_fits_table(value.path)
    if hasattr(type(value), "fileinfo"):
        return _held_fits(value).value(Table)
    if not _is_tabular(value):
        return None
    from astropy.table import Table as AstropyTable
    from astropy.table import represent_mixins_as_columns
    from astropy.utils.data_info import serialize_context_as

    from aflakpy.formats.tables.described import from_astropy, stated_unit

    with serialize_context_as("ecsv"), quietly():  # a position becomes two columns
        plain = AstropyTable(represent_mixins_as_columns(AstropyTable(value, copy=False)))
    # Only a unit that astropy did not understand is open to a second reading.
    table = from_astropy(plain, lambda n, unit: unit if _is_parsed(unit) else stated_unit(n, unit))
    native = {n: c.astype(c.dtype.newbyteorder("=")) for n, c in table.columns.items()}
    return Table(native, table.units)


def as_input(value: object) -> HeldInput | None:
    if not isinstance(value, Array) and has_coordinates(value):
        return _held_fits(value)
    if isinstance(value, Array | Table):
        data: object = detached(value)
    elif (data := as_table(value)) is None and (data := as_array(value)) is None:
        return None
    return HeldInput.of(type(value).__name__, fingerprint_of(data), data)


def _held_fits(value: object) -> HeldInput:
    held = HeldFits(type(value).__name__, partial(write_as_fits, value))
    return HeldInput.of(type(value).__name__, held.sha256, held)


def _is_tabular(value: object) -> bool:
    is_records = isinstance(value, np.ndarray) and bool(value.dtype.names)
    return is_records or hasattr(type(value), "itercols")


def _is_parsed(unit: object) -> bool:
    return type(unit).__name__ != "UnrecognizedUnit"
