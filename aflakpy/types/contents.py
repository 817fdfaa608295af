"""Looks inside a value of any type: for the files that it names, and to keep it from changing."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np

from aflakpy.types.inputs import InputFile

T = TypeVar("T")

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})


def files_in(value: object) -> list[InputFile]:
    if type(value) in _ATOMS:
        return []
    return [part for part in _parts(value) if isinstance(part, InputFile)]


def freeze(value: object) -> None:
    """Make every NumPy array in `value` read-only."""
    for part in _parts(value):
        if isinstance(part, np.ndarray):
            part.flags.writeable = False


def detached(value: T) -> T:
    """Return a copy that shares nothing with `value` that could be changed."""
    try:
        return copy.deepcopy(value)
    except TypeError:  # it holds something that cannot be copied, such as a lock
        return value


def _parts(value: object) -> Iterator[object]:
    pending, seen = [value], set()
    while pending:
        part = pending.pop()
        if type(part) in _ATOMS or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if isinstance(part, Mapping):
            pending += [*part.keys(), *part.values()]
        elif isinstance(part, list | tuple | set | frozenset):
            pending += part
        elif dataclasses.is_dataclass(part) and not hasattr(part, "__deepcopy__"):
            # One that copies itself, as an Array does, keeps its own parts from changing.
            pending += [getattr(part, field.name, None) for field in dataclasses.fields(part)]
