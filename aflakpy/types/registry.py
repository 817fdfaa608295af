"""The names by which value types are known in files, and their form as text.

A file can only name a type that is registered here; nothing is ever imported on its say-so.
"""

import numbers
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from aflakpy.runtime.errors import AflakError

T = TypeVar("T", bound=type)

_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
_PARSERS: dict[type, Callable[[Any], object]] = {}
_WRITERS: dict[type, Callable[[Any], str]] = {}
PAINTERS: list[Callable[[object], bytes]] = []  # for notebooks; drawing is done in a higher layer
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTED: dict[type, str] = {int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Unparsed:
    """A setting whose type belongs to a pack that has not been loaded. It is kept as written."""

    kind: str
    text: str

    def __str__(self) -> str:
        return self.text


def value_type(name: str) -> Callable[[T], T]:
    """Register a frozen dataclass under a permanent name, so that it can be saved and linked.

    With a `parse(text)` class method that inverts `str()`, it can also be typed in as a setting.
    With a `scene(view)` method, it has a viewer.
    """

    def decorate(cls: T) -> T:
        register(cls, name, getattr(cls, "parse", None))
        if name == "Array" or hasattr(cls, "scene"):
            cls._repr_png_ = lambda value: next((draw(value) for draw in PAINTERS), None)  # type: ignore[attr-defined]
        return cls

    return decorate


def register(
    cls: type, name: str, parse: Callable[[str], object] | None, write: Callable[[Any], str] = str
) -> None:
    _WRITERS[cls] = write
    _CLASSES[name] = cls
    _NAMES[cls] = name
    if parse:
        _PARSERS[cls] = parse


def kind_name(cls: type) -> str:
    return _NAMES.get(cls, cls.__name__)


def kind_of(value: object) -> str:
    return value.kind if isinstance(value, Unparsed) else kind_name(type(value))


def class_named(kind: str) -> type | None:
    return _CLASSES.get(kind)


def has_text_form(cls: type | None) -> bool:
    return cls in _PARSERS


def to_text(value: object) -> str:
    return _WRITERS.get(type(value), str)(value)


def convert(value: object, cls: type) -> Any:
    """Return `value` as a `cls`: itself, a number widened without loss, or parsed text."""
    if isinstance(value, Unparsed | os.PathLike):
        value = str(value)
    if cls in (int, float) and not isinstance(value, str):
        if isinstance(value, numbers.Integral if cls is int else numbers.Real) and (
            not isinstance(value, bool)
        ):
            return _PARSERS[cls](value)
    elif isinstance(value, cls):
        return value
    elif isinstance(value, str) and has_text_form(cls):
        return _parse(value, cls)
    raise AflakError(f"expected {_EXPECTED.get(cls, kind_name(cls))}, not {kind_of(value)}")


def _parse(text: str, cls: type) -> object:
    try:
        return _PARSERS[cls](text)
    except (KeyError, ValueError):
        raise AflakError(f'"{text}" is not {_EXPECTED.get(cls, kind_name(cls))}') from None


register(float, "float", float)
register(int, "int", int)
register(bool, "bool", lambda text: _TRUTHS[text.strip().lower()], lambda on: str(on).lower())
register(str, "str", str)
