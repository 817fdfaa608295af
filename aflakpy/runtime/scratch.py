"""Room for whole cubes: in memory while the budget lasts, and after that in scratch files."""

import math
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from aflakpy.runtime.budget import quarter, size_text
from aflakpy.runtime.context import current, ensure_room
from aflakpy.runtime.errors import AflakError, TooLargeError
from aflakpy.runtime.raw_arrays import Box, RawArray

SCRATCH_DISCOUNT = 16  # to the cache, scratch disk is cheaper than memory but not free

_in_memory: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()
_ALLOCATING = threading.Lock()


class ScratchFile:
    """A file that has no name and leaves no trace, even if the process is killed."""

    def __init__(self) -> None:
        # /tmp is often memory itself.
        is_chosen = "TMPDIR" in os.environ or not os.access("/var/tmp", os.W_OK)
        self._folder = tempfile.gettempdir() if is_chosen else "/var/tmp"
        self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def ensure_room(self, size: int) -> None:
        """Refuse `size` more bytes now, if they would fill the disk."""
        if size > (free := shutil.disk_usage(self._folder).free):
            raise TooLargeError(
                f"This needs {size_text(size)} of scratch space, and {self._folder} has only "
                f"{size_text(free)}. Set TMPDIR to a folder with more room."
            )

    @contextmanager
    def opened(self) -> Iterator[FileIO]:
        with self._lock:
            try:
                yield self._file
            except OSError as error:
                raise AflakError(
                    f"Cannot use scratch space in {self._folder}: {error.strerror}. "
                    "Set TMPDIR to a folder with more room."
                ) from error


class ScratchArray:
    """Indexed by slices, like an array. It is not mapped, since mapped pages count as memory."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.nbytes = math.prod(shape) * self.dtype.itemsize // SCRATCH_DISCOUNT
        (file := ScratchFile()).ensure_room(math.prod(shape) * self.dtype.itemsize)
        self._raw = RawArray(file.opened, 0, shape, self.dtype)

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        return self._raw.read(self._box(index)).copy()

    def __setitem__(self, index: tuple[slice, ...], values: NDArray[Any]) -> None:
        box = self._box(index)
        self._raw.write(box, np.broadcast_to(values, tuple(map(len, box))))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)

    def _box(self, index: tuple[slice, ...]) -> Box:
        whole = tuple(map(range, self.shape))
        return (
            *(picks[part] for picks, part in zip(whole, index, strict=False)),
            *whole[len(index) :],
        )


PixelStore = NDArray[Any] | ScratchArray


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> PixelStore:
    """Return an uninitialised array. Images and spectra always stay in memory."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if len(shape) < 3:
        ensure_room(size, f"An array of shape {shape}")
        return np.empty(shape, dtype)
    with _ALLOCATING:
        held = sum(array.nbytes for array in list(_in_memory.values()))
        if size and held + size > quarter(current().budget):
            return ScratchArray(shape, dtype)
        array = np.empty(shape, dtype)
        _in_memory[id(array)] = array
        return array
