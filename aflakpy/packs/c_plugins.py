"""Wraps the nodes of a C library, as declared by examples/aflakpy.h, as Python functions."""

import ctypes
import inspect
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.pixelwise import aligned
from aflakpy.data.units import parse_unit
from aflakpy.packs.declare import node
from aflakpy.runtime import blocks
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.scratch import allocate

ABI = 1
_COLLAPSES, _BY_SPECTRA = 1, 2


class _Port(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("help", c_char_p), ("initial", c_double))


class _Call(ctypes.Structure):
    _fields_ = (
        ("ndim", c_int32),
        ("shape", POINTER(c_int64)),
        ("arrays", POINTER(POINTER(c_double))),
        ("numbers", POINTER(c_double)),
        ("result", POINTER(c_double)),
    )


class _Node(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("id", "title", "help", "author", "unit")),
        ("version", c_int32),
        ("flags", c_int32),
        ("arrays", POINTER(_Port)),
        ("numbers", POINTER(_Port)),
        ("run", ctypes.CFUNCTYPE(c_char_p, POINTER(_Call))),
    )


_first_loaded: dict[Path, str] = {}  # the digest of each library


def c_nodes(path: Path, digest: str) -> Iterator[Callable[..., Array]]:
    if _first_loaded.setdefault(path, digest) == digest:
        library = ctypes.CDLL(str(path))
    else:  # under the same name, the system would hand back the old library
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library = ctypes.CDLL(_whole(str(shutil.copy(path, folder))))
    if not hasattr(library, "aflakpy_abi"):
        raise AflakError("it has no AFLAKPY_NODES(...).")
    if (abi := c_int32.in_dll(library, "aflakpy_abi").value) != ABI:
        raise AflakError(f"it was built for version {abi} of aflakpy.h, not {ABI}.")
    return map(_wrapped, _until_empty(POINTER(_Node).in_dll(library, "aflakpy_nodes"), "id"))


def _whole(library: str) -> str:
    """Try it in another process, since loading one that is half written kills the loader."""
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    trial = subprocess.run([sys.executable, "-I", "-c", script, library], capture_output=True)
    if trial.returncode < 0:
        raise AflakError("it is damaged, or only partly written.")
    return library


def _until_empty(items: Any, field: str) -> list[Any]:
    found: list[Any] = []
    while items and getattr(items[len(found)], field):
        found.append(items[len(found)])
    return found


def _wrapped(native: Any) -> Callable[..., Array]:
    arrays, numbers = (_until_empty(ports, "name") for ports in (native.arrays, native.numbers))
    if not arrays or not native.run:
        raise AflakError(f"the node {_text(native.id)} needs an array and a function to run.")

    def function(**given: Any) -> Array:
        inputs = [given[_text(port.name)] for port in arrays]
        return _run(native, inputs, [given.get(_text(port.name), port.initial) for port in numbers])

    by_name = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter(_text(p.name), by_name, annotation=Array) for p in arrays]
    parameters += [
        inspect.Parameter(_text(p.name), by_name, default=p.initial, annotation=float)
        for p in numbers
    ]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": Array}
    entries = "".join(
        f"{_text(p.name)}\n    {' '.join(_text(p.help).split())}\n" for p in (*arrays, *numbers)
    )
    function.__doc__ = f"{_text(native.help)}\n\nParameters\n----------\n{entries}"
    title = _text(native.title or native.id)
    return node(_text(native.id), version=native.version, title=title, author=_text(native.author))(
        function
    )


def _run(native: Any, inputs: list[Array], numbers: list[float]) -> Array:
    first, dropped = inputs[0], int(bool(native.flags & _COLLAPSES))
    if not first.ndim:
        raise AflakError("This node needs an array with at least one axis.")
    readers = [aligned(array, first) for array in inputs]

    def work(block: blocks.Block) -> NDArray[np.float64]:
        shape = [part.stop - part.start for part in block.index]
        # Copies, so that a careless library cannot change what is cached.
        pixels = [
            np.array(np.broadcast_to(read(block.index), shape), np.float64, order="C")
            for read in readers
        ]
        result = np.full(shape[dropped:], np.nan)
        pointers = [array.ctypes.data_as(POINTER(c_double)) for array in (*pixels, result)]
        call = _Call(
            len(shape),
            (c_int64 * len(shape))(*shape),
            (POINTER(c_double) * len(pixels))(*pointers[:-1]),
            (c_double * len(numbers))(*numbers),
            pointers[-1],
        )
        if (complaint := native.run(ctypes.byref(call))) is not None:
            raise AflakError(_text(complaint))
        return result

    whole = tuple(slice(0, length) for length in first.shape)
    parts = (
        blocks.tiles(first.shape, cost=4)
        if native.flags & _BY_SPECTRA
        else [blocks.Block(whole, whole, whole)]
    )
    result = allocate(first.shape[dropped:], first.dtype)
    for block, part in zip(parts, blocks.each_block(work, parts), strict=True):
        result[block.index[dropped:]] = part
    unit = None if native.unit is None else parse_unit(_text(native.unit))
    return first.derive(result, axes=first.axes[dropped:], unit=unit)


def _text(native: bytes | None) -> str:
    return (native or b"").decode(errors="replace")
