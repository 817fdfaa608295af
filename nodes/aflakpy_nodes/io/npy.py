"""NumPy's own files."""

import math
from dataclasses import replace
from pathlib import Path
from typing import IO, Annotated, Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    Axes,
    InputFile,
    blocks,
    ensure_room,
    node,
    open_npz,
    parse_unit,
    read_npy_header,
    reader,
    reading,
    suggest,
    warn,
)

NUMPY_SUFFIXES = (".npy", ".npz")
_EXACT = 1 << 53


@reader(*NUMPY_SUFFIXES)
@node("io.read_numpy", version=1, title="Read NumPy")
def read_numpy(
    file: InputFile, *, name: str = "", unit: str = ""
) -> Annotated[Array, Axes(0, spectral=False, most=64)]:
    """Open an array of real numbers in a .npy or .npz file. Pickled objects are refused.

    Parameters
    ----------
    file
        The file.
    name
        Which array of an .npz file to take, if it has several.
    unit
        The unit of the values.

    Returns
    -------
    result
        The array, with NaN in place of infinities.
    """
    if file.in_memory:
        array = file.value(Array)
        return replace(array, unit=parse_unit(unit)) if unit else array
    notes: set[str] = set()
    with reading(file.path, "a NumPy file"):
        array = _read(file.path, name, unit, notes)
    for note in sorted(notes):
        warn(f"{file.path.name} {note}")
    return array


def _read(path: Path, name: str, unit: str, notes: set[str]) -> Array:
    with path.open("rb") as stream:
        start = stream.peek(6)
        if start.startswith(b"\x93NUMPY"):
            return _read_npy(stream, path.stat().st_size, unit, notes)
    if not start.startswith(b"PK"):
        raise AflakError("it does not begin like one")
    with open_npz(path) as archive:
        name = name or (next(iter(archive)) if len(archive) == 1 else "")
        if name not in archive:
            raise AflakError(f'set "name" to one of its arrays. {suggest(name, archive)}')
        with archive.open(name) as member:
            return _read_npy(member, archive.size(name), unit, notes)


def _read_npy(stream: IO[bytes], size: int, unit: str, notes: set[str]) -> Array:
    """Read a slab at a time, so that a cube with no room in memory goes to scratch space."""
    shape, is_fortran, stored = read_npy_header(stream)
    if stored.kind not in "biuf":
        raise AflakError(
            f"it holds {'pickled objects' if stored.hasobject else stored}, not real numbers"
        )
    if (spare := size - stream.tell() - math.prod(shape) * stored.itemsize) < 0:
        raise AflakError(f"it is truncated: its header promises an array of shape {shape}")
    if not math.prod(shape):
        raise AflakError(f"its array is empty, with the shape {shape}")
    if spare:
        notes.add(f"has {spare:,} more bytes after its array, as if saved to twice, left unread.")

    is_wide = stored.kind in "iu" and stored.itemsize == 8

    def work(block: blocks.Block) -> NDArray[Any]:
        lengths = [part.stop - part.start for part in block.index]
        ensure_room(math.prod(lengths) * (stored.itemsize + 8), f"A plane of shape {lengths[1:]}")
        content = stream.read(math.prod(lengths) * stored.itemsize)
        values = np.frombuffer(content, stored).reshape(lengths)
        if is_wide and max(int(values.max()), -int(values.min())) > _EXACT:
            notes.add("has integers beyond 2^53, which are rounded to floats.")
        return _finite(values)

    shape = shape[::-1] if is_fortran else shape
    dtype = np.result_type(stored, np.float32) if stored.itemsize < 8 else np.dtype(np.float64)
    pixels = blocks.assemble(work, blocks.slabs(shape), shape, dtype, in_turn=True)
    array = Array.of(pixels, unit=unit)
    return array.transposed(tuple(range(array.ndim))[::-1]) if is_fortran else array


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values
