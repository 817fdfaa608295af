"""NumPy's archives of named arrays."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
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
            size = self.size(name) - stream.tell()
        if dtype.hasobject:
            raise AflakError(f'"{name}" holds pickled objects. Save it as numbers or strings')
        if math.prod(shape) * dtype.itemsize > size:
            raise AflakError(f'"{name}" is truncated: its header promises the shape {shape}')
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
    try:
        packed = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise AflakError("it is truncated, or is not an NPZ file") from None
    with packed:
        archive = Archive(packed)
        for name in required:
            if name not in archive:
                raise AflakError(f'it has no array "{name}". {suggest(name, archive)}')
        yield archive


def read_npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Return a .npy file's shape, whether it is in Fortran's order, and its type."""
    npy = np.lib.format
    try:
        is_first = npy.read_magic(stream) == (1, 0)
        header = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise AflakError("the header of its array is truncated or damaged") from error
    if min(header[0], default=0) < 0:
        raise AflakError(f"its header gives the shape {header[0]}")
    return header


def class_labels(arrays: Mapping[str, NDArray[Any]], count: int, what: str) -> list[str]:
    """Return the "labels" of `count` things as text, by any "class_names" that they index.

    Without labels, all are of class 0. `what` is how a message calls the things.
    """
    labels = arrays["labels"] if "labels" in arrays else np.zeros(count, int)
    if labels.shape not in ((count,), (count, 1)):
        raise AflakError(f'"labels" has shape {labels.shape}, but there are {count:,} {what}')
    if "class_names" in arrays and labels.dtype.kind in "iuf":
        names = arrays["class_names"].ravel()
        if len(strays := labels[~np.isin(labels, np.arange(len(names)))]):
            raise AflakError(f'the label {strays[0]} is none of the {len(names)} "class_names"')
        labels = names[labels.astype(int)]
    texts = np.char.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels.astype(str)
    return list(map(str, texts.ravel()))
