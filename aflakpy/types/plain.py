"""The value types of Python's own scalars and containers, and of NumPy's arrays."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from aflakpy.runtime.errors import AflakError
from aflakpy.types.aliases import Numbers
from aflakpy.types.value_types import ValueType

T = TypeVar("T")

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PLAIN_DTYPES = "biufcSU"  # an object array would be a pickle by another name


class ScalarType(ValueType[T]):
    has_text_form = True

    def __init__(self, cls: type[T], expected: str, parse: Callable[[str], T]) -> None:
        self.name, self.cls, self._expected, self._parse = cls.__name__, cls, expected, parse

    @property
    def expected(self) -> str:
        return self._expected

    def parse(self, text: str) -> T:
        return self._parse(text)

    def text(self, value: T) -> str:
        return str(value).lower() if self.cls is bool else str(value)


class CollectionType(ValueType[Any]):
    """msgpack saves lists and dicts by itself."""

    def __init__(self, cls: type) -> None:
        self.name, self.cls = cls.__name__, cls

    def parts(self, value: Any) -> Iterable[object]:
        return [*value, *value.values()] if isinstance(value, Mapping) else list(value)


class TupleType(CollectionType):
    covers_subclasses = True

    def pack(self, value: Any) -> object:
        return list(value)

    def unpack(self, payload: Any) -> tuple[object, ...]:
        return tuple(payload)


class NumpyType(ValueType[Numbers]):
    name, cls, covers_subclasses = "ndarray", np.ndarray, True

    def freeze(self, value: Numbers, fingerprint: str) -> None:
        value.flags.writeable = False

    def size(self, value: Numbers) -> int:
        return value.nbytes

    def pack(self, value: Numbers) -> object:
        if value.dtype.kind not in _PLAIN_DTYPES:
            return super().pack(value)
        if np.ma.is_masked(value):
            raise AflakError("A masked array cannot be saved. Fill its masked values with NaN.")
        return [value.dtype.str, list(value.shape), value.tobytes()]

    def unpack(self, payload: Any) -> Numbers:
        dtype, shape, content = payload
        if np.dtype(dtype).kind not in _PLAIN_DTYPES:
            raise ValueError(f"arrays of {dtype} are not allowed")
        if math.prod(max(1, length) for length in shape) > max(len(content), 1 << 20):
            raise ValueError("an array is larger than its content")
        return np.frombuffer(content, dtype).reshape(shape)


PLAIN_TYPES: tuple[ValueType[Any], ...] = (
    ScalarType(float, "a number", float),
    ScalarType(int, "a whole number", int),
    ScalarType(bool, "true or false", lambda text: _TRUTHS[text.strip().lower()]),
    ScalarType(str, "str", str),
    *map(CollectionType, (list, dict, set, frozenset)),
    TupleType(tuple),
    NumpyType(),
)
