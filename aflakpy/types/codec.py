"""The one msgpack form of values. It builds only registered types and runs nothing.

A tagged value is the array `[ExtType(0, tag), payload]`, so nesting costs no copies.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import astropy.units as u
import msgpack
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.sources import HeldSource
from aflakpy.data.units import parse_standard_unit
from aflakpy.runtime.errors import AflakError, describe
from aflakpy.types.registry import class_named, kind_of

FORMAT = "aflakpy-value"
VERSION = 1
_PLAIN_DTYPES = "biufcSU"  # an object array would be a pickle by another name


def encode(value: object, record: str = "") -> bytes:
    """`record` is the value's provenance. It comes first, to be read without the rest."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        **({"provenance": record} if record else {}),
        "value": value,
    }
    return bytes(msgpack.packb(document, default=_tag, strict_types=True))


def decode(packed: bytes) -> Any:
    try:
        document = msgpack.unpackb(packed, list_hook=_untag, strict_map_key=False)
        if document["format"] != FORMAT:
            raise ValueError("it is of another format")
        if document["version"] > VERSION:
            raise AflakError("This value was saved by a newer aflakpy. Upgrade to read it.")
        return document["value"]
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        msgpack.UnpackException,
    ) as error:
        raise AflakError(
            f"This is not a saved aflakpy value, or it is damaged: {describe(error)}"
        ) from error


def _tag(value: Any) -> Any:
    def tagged(tag: str, payload: object) -> list[object]:
        return [msgpack.ExtType(0, tag.encode()), payload]

    if isinstance(value, u.Quantity):
        return tagged("quantity", [value.value, value.unit])
    if isinstance(value, u.UnitBase):
        return tagged("unit", _unit_payload(value))
    if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_DTYPES:
        return tagged("ndarray", [value.dtype.str, list(value.shape), value.tobytes()])
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return tagged("tuple", list(value))
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and class_named(kind_of(value)) is type(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Array):
            fields["source"] = [value.data, value.variance]
        return tagged(kind_of(value), fields)
    raise AflakError(f"A {kind_of(value)} cannot be saved. Register its type with @value_type.")


def _unit_payload(unit: u.UnitBase) -> list[object]:
    """The scale stands apart, since `str` rounds it. So do bases that text would not bring back."""
    payload: list[Any] = [float(unit.scale), str(u.CompositeUnit(1, unit.bases, unit.powers))]
    if _unit_from(*payload) == unit:
        return payload
    if any(parse_standard_unit(str(base)) != base for base in unit.bases):
        unit = unit.decompose()  # a mile, or another that astropy does not know by default
    bases = zip(unit.bases, unit.powers, strict=True)
    return [float(unit.scale), [[str(base), float(power)] for base, power in bases]]


def _unit_from(scale: float, bases: str | list[tuple[str, float]]) -> u.UnitBase:
    if isinstance(bases, str):
        return u.Unit(scale * parse_standard_unit(bases))
    return u.Unit(scale * math.prod(parse_standard_unit(name) ** power for name, power in bases))


def _untag(items: list[Any]) -> Any:
    if not items or not isinstance(items[0], msgpack.ExtType):
        return items
    extension, payload = items
    match tag := extension.data.decode():
        case "quantity":
            return u.Quantity(*payload)
        case "unit":
            return _unit_from(*payload)
        case "tuple":
            return tuple(payload)
        case "ndarray":
            dtype, shape, content = payload
            if np.dtype(dtype).kind not in _PLAIN_DTYPES:
                raise ValueError(f"arrays of {dtype} are not allowed")
            if math.prod(max(1, length) for length in shape) > max(len(content), 1 << 20):
                raise ValueError("an array is larger than its content")
            return np.frombuffer(content, dtype).reshape(shape)
        case "Array":
            return Array(**payload | {"source": HeldSource(*payload["source"])})
    cls = class_named(tag)
    if not dataclasses.is_dataclass(cls):
        raise AflakError(f'This value is a "{tag}", which no loaded pack defines.')
    return cls(**payload)
