"""Compares two values of any type, allowing only for rounding."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from aflakpy.data.array import Array
from aflakpy.runtime.blocks import Block, Slices, each_block, slabs
from aflakpy.runtime.errors import AflakError
from aflakpy.types.codec import content_of
from aflakpy.types.registry import is_built_in, type_named, type_of

# Of each value: a few float32 steps, which another processor or BLAS may give.
TOLERANCES = {4: 1e-6, 8: 1e-10}


def disagreements(old: Any, new: Any, what: str) -> Iterator[str]:
    if isinstance(old, Array) and isinstance(new, Array):
        yield from _of_arrays(old, new, what)
    elif dataclasses.is_dataclass(old) and type(old) is type(new):
        for name in (field.name for field in dataclasses.fields(old)):
            yield from disagreements(getattr(old, name), getattr(new, name), f"{what}, in {name},")
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from disagreements(old.get(key), new.get(key), f"{what} of {key}")
    elif isinstance(old, tuple | list) and isinstance(new, tuple | list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from disagreements(*pair, what)
    elif (
        isinstance(old, np.ndarray | float)
        and np.shape(old) == np.shape(new)
        and np.asarray(old).dtype.kind == np.asarray(new).dtype.kind == "f"
    ):
        yield from _report(what, np.size(old), *_gaps(np.asarray(old), np.asarray(new)))
    elif type(old) is type(new) and (parts := _saved_forms(old, new)):
        yield from disagreements(parts[0], parts[1], what)
    elif not np.array_equal(old, new):
        yield f"{what} differ: {str(old)[:60]} before, and {str(new)[:60]} now."


def _saved_forms(*values: object) -> list[object]:
    """Return what is saved of each, if their class is a pack's, which may well have no `==`."""
    declared = type_of(values[0])
    if is_built_in(declared) or not type_named(declared.name):
        return []
    try:
        return list(map(declared.pack, values))
    except AflakError:
        return [hashlib.sha256(content_of(value)).hexdigest() for value in values]


def _of_arrays(old: Array, new: Array, what: str) -> Iterator[str]:
    before, now = ((array.shape, array.unit, array.has_variance) for array in (old, new))
    if before != now:
        yield f"{what} differ in shape, unit or having errors: {before} before, and {now} now."
        return
    yield from disagreements(old.axes, new.axes, "The coordinates")

    def compared(name: str, read: Callable[[Array, Slices], Any]) -> Iterator[str]:
        def gaps(block: Block) -> tuple[int, float]:
            return _gaps(read(old, block.index), read(new, block.index), old.dtype)

        counts, largest = zip(*each_block(gaps, slabs(old.shape)), strict=True)
        return _report(name, int(np.prod(old.shape)), sum(counts), max(largest))

    yield from compared(what, Array.read)
    yield from compared("The errors", Array.read_variance) if old.has_variance else ()


def _gaps(old: Any, new: Any, precision: np.dtype[Any] | None = None) -> tuple[int, float]:
    """Return how many differ, and the largest difference."""
    tolerance = TOLERANCES.get((precision or old.dtype).itemsize, 0)
    differ = ~np.isclose(old, new, rtol=tolerance, atol=0, equal_nan=True)
    return int(differ.sum()), float(np.fmax.reduce(np.abs(old[differ] - new[differ]), initial=0))


def _report(what: str, size: int, count: int, largest: float) -> Iterator[str]:
    if count:
        how = f"by up to {largest:.3g}" if largest else "in being blank"
        yield f"{what} differ at {count:,} of {size:,} places, {how}."
