"""Asks the type of every value inside a value: to freeze it, size it, or find its files."""

import copy
from collections.abc import Iterator
from typing import Any, TypeVar

from aflakpy.types.inputs import InputFile
from aflakpy.types.origins import note_origin, origin_of
from aflakpy.types.registry import Unparsed, is_scalar, type_of
from aflakpy.types.value_types import ValueType

T = TypeVar("T")

_ATOMS = frozenset({type(None), bool, int, float, str})


def files_in(value: object) -> list[InputFile]:
    if type(value) in _ATOMS:
        return []
    return [part for part, _ in _walk(value) if isinstance(part, InputFile)]


def is_in_memory(value: object) -> bool:
    """Return whether a graph's file has no way to say it, as it has for a number or a file."""
    return not (value is None or isinstance(value, Unparsed) or is_scalar(value))


def freeze(value: object, fingerprint: str) -> None:
    """Make the result that has this fingerprint read-only."""
    for number, (part, declared) in enumerate(_walk(value)):
        declared.freeze(part, f"{fingerprint} {number}")


def size_of(value: object) -> int:
    """Return roughly how much memory `value` holds."""
    return sum(declared.size(part) for part, declared in _walk(value))


def saved_size_of(value: object) -> float:
    return sum(declared.saved_size(part) for part, declared in _walk(value))


def detached(value: T) -> T:
    """Return a copy that shares nothing with `value` that could be changed."""
    try:
        own = copy.deepcopy(value)
    except TypeError:  # it holds something that cannot be copied, such as a lock
        return value
    if own is not value and (origin := origin_of(value)):
        note_origin(own, origin)
    return own


def _walk(value: object) -> Iterator[tuple[object, ValueType[Any]]]:
    """Yield the value and all those inside it, each once."""
    pending, seen = [value], {}
    while pending:
        if id(part := pending.pop()) not in seen:
            seen[id(part)] = part  # which keeps its id from being used again
            yield part, (declared := type_of(part))
            pending += declared.parts(part)
