"""Compares two values of any type, allowing only for rounding."""

import dataclasses
import hashlib
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.runtime.blocks import Block, Slices, each_block, slabs
from aflakpy.runtime.errors import AflakError
from aflakpy.types.codec import content_of
from aflakpy.types.registry import is_built_in, type_named, type_of

# Of each value: a few float32 steps, which another processor or BLAS may give.
TOLERANCES = {4: 1e-6, 8: 1e-10}


def disagreements(old: Any, new: Any, what: str, path: str = "") -> Iterator[str]:
    """Say how two values differ. `path` leads to them from the whole, as in `columns.flux`."""

    def within(name: object) -> str:
        return f"{path}.{name}" if path else str(name)

    subject = f"{what} of {path}" if path else what
    if isinstance(old, Array) and isinstance(new, Array):
        yield from _of_arrays(old, new, what, path)
    elif dataclasses.is_dataclass(old) and type(old) is type(new):
        for name in (field.name for field in dataclasses.fields(old)):
            yield from disagreements(getattr(old, name), getattr(new, name), what, within(name))
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            if key in old and key in new:
                yield from disagreements(old[key], new[key], what, within(key))
            elif old.get(key, new.get(key)) is not None:
                yield f"{what} of {within(key)} are {'gone' if key in old else 'new'}."
    elif isinstance(old, tuple | list) and isinstance(new, tuple | list):
        if len(old) != len(new):
            yield f"{subject} differ in number: {len(old):,} before, and {len(new):,} now."
        else:
            for pair in zip(old, new, strict=True):
                yield from disagreements(*pair, what, path)
    elif isinstance(old, np.ndarray | float) and isinstance(new, np.ndarray | float):
        yield from _of_numbers(np.asarray(old), np.asarray(new), subject)
    elif type(old) is type(new) and (parts := _saved_forms(old, new)):
        yield from disagreements(parts[0], parts[1], what, path)
    elif not np.array_equal(old, new):
        before, now = (textwrap.shorten(str(value), 60) for value in (old, new))
        yield f"{subject} differ: {before} before, and {now} now."


def _of_numbers(old: NDArray[Any], new: NDArray[Any], subject: str) -> Iterator[str]:
    if old.shape != new.shape:
        yield f"{subject} differ in shape: {old.shape} before, and {new.shape} now."
    elif old.dtype.kind in "fc" and new.dtype.kind in "fc":
        yield from _report(subject, old.size, *_gaps(old, new))
    elif count := np.count_nonzero(old != new):
        yield f"{subject} differ at {count:,} of {old.size:,} places."


def _saved_forms(*values: object) -> list[object]:
    """Return what is saved of each, if their class is a pack's, which may well have no `==`."""
    declared = type_of(values[0])
    if is_built_in(declared) or not type_named(declared.name):
        return []
    try:
        return list(map(declared.pack, values))
    except AflakError:
        return [hashlib.sha256(content_of(value)).hexdigest() for value in values]


def _of_arrays(old: Array, new: Array, what: str, path: str) -> Iterator[str]:
    place = f" of {path}" if path else ""
    before, now = ((array.shape, array.unit, array.has_variance) for array in (old, new))
    if before != now:
        yield (
            f"{what}{place} differ in shape, unit or having errors: {before} before, and {now} now."
        )
        return
    yield from disagreements(old.axes, new.axes, "The coordinates", path)

    def compared(name: str, read: Callable[[Array, Slices], Any]) -> Iterator[str]:
        def gaps(block: Block) -> tuple[int, float]:
            return _gaps(read(old, block.index), read(new, block.index), old.dtype)

        counts, largest = zip(*each_block(gaps, slabs(old.shape)), strict=True)
        return _report(name + place, int(np.prod(old.shape)), sum(counts), max(largest))

    yield from compared(what, Array.read)
    yield from compared("The errors", Array.read_variance) if old.has_variance else ()


def _gaps(old: Any, new: Any, precision: np.dtype[Any] | None = None) -> tuple[int, float]:
    """Return how many differ, and the largest difference."""
    tolerance = TOLERANCES.get((precision or old.real.dtype).itemsize, 0)
    differ = ~np.isclose(old, new, rtol=tolerance, atol=0, equal_nan=True)
    return int(differ.sum()), float(np.fmax.reduce(np.abs(old[differ] - new[differ]), initial=0))


def _report(what: str, size: int, count: int, largest: float) -> Iterator[str]:
    if count:
        how = f"by up to {largest:.3g}" if largest else "in being blank"
        yield f"{what} differ at {count:,} of {size:,} places, {how}."
