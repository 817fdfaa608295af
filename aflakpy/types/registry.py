"""Finds a value type by its name or its class, and turns values into text and back.

A file can only name a type that is registered here; nothing is ever imported on its say-so.
"""

import numbers
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from aflakpy.runtime.errors import AflakError
from aflakpy.types.plain import PLAIN_TYPES
from aflakpy.types.value_types import DataclassType, DuckType, ValueType

C = TypeVar("C", bound=type)

# The core's own types need astropy, so like a pack's they are loaded when one is first sought.
_BUILT_IN = "aflakpy.builtin_types"

_BY_NAME: dict[str, ValueType[Any]] = {}
_BY_TAG: dict[str, ValueType[Any]] = {}
_BY_CLASS: dict[type, ValueType[Any]] = {}


@dataclass(frozen=True)
class Unparsed:
    """A setting whose type belongs to a pack that has not been loaded. It is kept as written."""

    kind: str
    text: str

    def __str__(self) -> str:
        return self.text


def register_type(declared: ValueType[Any]) -> None:
    """Make a type known, so that its values can be linked, saved and shown."""
    if not is_built_in(declared):
        for taken in type_named(declared.name), _BY_CLASS.get(declared.cls):
            if taken and is_built_in(taken):
                raise AflakError(f'"{taken.name}" is a built-in type, and cannot be replaced.')
    _BY_NAME[declared.name] = _BY_TAG[declared.tag] = _BY_CLASS[declared.cls] = declared
    _inherited_type.cache_clear()


def is_built_in(declared: ValueType[Any]) -> bool:
    owner = declared.cls if isinstance(declared, DuckType) else type(declared)
    return owner.__module__.startswith("aflakpy.")


def value_type(name: str) -> Callable[[C], C]:
    """Register a frozen dataclass under a permanent name, so that it can be saved and linked.

    With a `parse(text)` class method that inverts `str()`, it can also be typed in as a setting.
    With a `scene(view)` method, it has a viewer.
    """

    def decorate(cls: C) -> C:
        register_type(DataclassType(name, cls))
        if hasattr(cls, "scene"):
            show_in_notebooks(cls)
        return cls

    return decorate


def show_in_notebooks(cls: type) -> None:
    def png(value: object) -> bytes:
        return bytes(import_module("aflakpy.run.notebook").png_of(value))

    cls._repr_png_ = png  # type: ignore[attr-defined]


def type_for(cls: type) -> ValueType[Any]:
    """Return the hooks of any class, registered or not."""
    return _BY_CLASS.get(cls) or _inherited_type(cls)


def type_of(value: object) -> ValueType[Any]:
    return type_for(type(value))


def type_named(kind: str) -> ValueType[Any] | None:
    return _found(_BY_NAME, kind)


def registered_types() -> list[ValueType[Any]]:
    return list(_BY_NAME.values())


def type_tagged(tag: str) -> ValueType[Any] | None:
    return _found(_BY_TAG, tag)


def kind_of(value: object) -> str:
    return value.kind if isinstance(value, Unparsed) else type_of(value).name


def has_text_form(kind: str) -> bool:
    declared = type_named(kind)
    return declared is not None and declared.has_text_form


def is_scalar(value: object) -> bool:
    return type_of(value).is_scalar(value)


def to_text(value: object) -> str:
    return type_of(value).text(value)


def renewed(value: object) -> object:
    """Return the value in its type's present class, which a reload of its plug-in replaces."""
    own = _BY_CLASS.get(type(value))
    if own is None or (newest := _BY_NAME[own.name]).cls is own.cls:
        return value
    if own.has_text_form and newest.has_text_form:
        return convert(own.text(value), newest.cls)
    return newest.unpack(own.pack(value))


def convert(value: object, cls: type) -> Any:
    """Return `value` as a `cls`: itself, a widened number, parsed text, or adopted data."""
    wanted = type_for(cls)
    if isinstance(value, Unparsed | os.PathLike):
        value = str(value)
    if cls in (int, float) and not isinstance(value, str):
        is_number = isinstance(value, numbers.Integral if cls is int else numbers.Real)
        if is_number and not isinstance(value, bool):
            return wanted.cls(value)
    elif isinstance(value, cls):
        return value
    elif isinstance(value, str) and wanted.has_text_form:
        try:
            return wanted.parse(value)
        except (KeyError, ValueError):
            raise AflakError(f'"{value}" is not {wanted.expected}') from None
    elif (adopted := wanted.adopt(value)) is not None:
        return adopted
    raise AflakError(f"expected {wanted.expected}, not {kind_of(value)}")


def _found(table: dict[str, ValueType[Any]], key: str) -> ValueType[Any] | None:
    if key not in table:
        import_module(_BUILT_IN)
    return table.get(key)


@cache
def _inherited_type(cls: type) -> ValueType[Any]:
    if cls.__module__ != "builtins":
        import_module(_BUILT_IN)
    bases = (_BY_CLASS[base] for base in cls.__mro__ if base in _BY_CLASS)
    covering = (base for base in bases if base.cls is cls or base.covers_subclasses)
    name = cls.__name__
    if name in _BY_NAME and not _BY_NAME[name].has_text_form:  # astropy has a Table too
        name = f"{cls.__module__.partition('.')[0]} {name}"
    return next(covering, DuckType(name, cls))


for _plain in PLAIN_TYPES:
    register_type(_plain)
