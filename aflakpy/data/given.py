"""Turns the arrays that users hold into pixels: NumPy's, masked ones and astropy's quantities."""

from typing import Any

import astropy.units as u
import numpy as np

from aflakpy.data.sources import Variance, float_type
from aflakpy.data.units import error_unit, parse_unit
from aflakpy.runtime.blocks import SLAB_PIXELS, assemble, slabs
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.scratch import ScratchArray
from aflakpy.types.origins import inside_node


def has_coordinates(data: object) -> bool:
    """Return whether it says more than values and a unit, as an HDU or an NDData does."""
    signs = "header", "wcs", "fileinfo", "sky", "to_original_position"  # the last of a Cutout2D
    return any(hasattr(type(data), name) for name in signs)


def plain_parts(
    data: Any, variance: Any, unit: u.UnitBase | str
) -> tuple[Any, Variance, u.UnitBase]:
    """Return pixels and variance in one unit: `unit` if it is given, and else the data's own."""
    own = _unit_of(data)
    if isinstance(unit, str):
        unit = own if own is not None and not unit else parse_unit(unit)
    if np.iscomplexobj(pixels := in_unit(data, unit)):
        raise AflakError("An array holds real numbers, not complex ones.")
    if variance is not None and not callable(variance):
        variance = in_unit(variance, unit if _unit_of(variance) is None else error_unit(unit) ** 2)
    # A node's result is frozen. A user may well write to a buffer again.
    return (pixels, variance, unit) if inside_node.get() else (_own(pixels), _own(variance), unit)


def in_unit(data: Any, unit: u.UnitBase) -> Any:
    """Return bare numbers in `unit`, with NaN for the masked."""
    if isinstance(data, list | tuple):  # NumPy would drop the units and masks of its items
        return [in_unit(item, unit) for item in data]
    if (own := getattr(data, "unit", None)) is None and not hasattr(data, "mask"):
        return data
    values = np.asarray(getattr(data, "unmasked", data))
    if np.any(mask := getattr(data, "mask", False)):
        values = np.where(mask, np.nan, values.astype(float_type(values.dtype), copy=False))
    try:
        return values if own is None or own in (unit, u.one) else own.to(unit, values)
    except ValueError:
        raise AflakError(f'"{own}" cannot be converted to "{unit}".') from None


def _unit_of(data: Any) -> u.UnitBase | None:
    is_list = isinstance(data, list | tuple) and data
    return _unit_of(data[0]) if is_list else getattr(data, "unit", None)


def _own(values: Any) -> Any:
    if values is None or callable(values) or isinstance(values, ScratchArray):
        return values
    if not _may_change(values := np.asarray(values)):
        return values
    dtype, shape = float_type(values.dtype), values.shape
    if 0 in values.strides:  # it is broadcast, and so may be far larger than its buffer
        core = values[tuple(slice(None if stride else 1) for stride in values.strides)]
        return np.broadcast_to(np.array(core, dtype), shape)
    if values.ndim < 3 or values.size <= SLAB_PIXELS:
        return np.array(values, dtype)
    return assemble(lambda block: values[block.index], slabs(shape), shape, dtype)


def _may_change(values: Any) -> bool:
    """Even a read-only view changes with its base, and a mapped array with its file."""
    while isinstance(values, np.ndarray) and values.base is not None:
        values = values.base
    return not isinstance(values, bytes)
