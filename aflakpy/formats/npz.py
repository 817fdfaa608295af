"""NumPy's archives of named arrays."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.runtime.context import ensure_room
from aflakpy.runtime.errors import AflakError, suggest


class Archive(Mapping[str, NDArray[Any]]):
    """Unpacks an array when it is asked for, if the memory budget has room. Pickles are refused."""

    def __init__(self, packed: zipfile.ZipFile) -> None:
        self._packed = packed
        names = (name for name in packed.namelist() if name.endswith(".npy"))
        self._members = {name.removesuffix(".npy"): name for name in names}
        self._taken = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self.open(name) as stream:
            shape, _, dtype = read_npy_header(stream)
        # Its reader will make a float64 copy or two.
        self._taken += int(np.prod(shape, dtype=float)) * (dtype.itemsize + 16)
        ensure_room(self._taken, f'Unpacking "{name}", of shape {shape},')
        with self.open(name) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def open(self, name: str) -> IO[bytes]:
        """Return the array's .npy file."""
        return self._packed.open(self._members[name])

    def size(self, name: str) -> int:
        return self._packed.getinfo(self._members[name]).file_size


@contextmanager
def open_npz(path: Path, *required: str) -> Iterator[Archive]:
    """Open an NPZ file that has the `required` arrays. Each is read when it is asked for."""
    with zipfile.ZipFile(path) as packed:
        archive = Archive(packed)
        for name in required:
            if name not in archive:
                raise AflakError(f'it has no array "{name}". {suggest(name, archive)}')
        yield archive


def read_npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Return a .npy file's shape, whether it is in Fortran's order, and its type."""
    is_first = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
    return read(stream)
