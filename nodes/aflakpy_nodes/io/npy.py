"""NumPy's own files."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aflakpy import AflakError, Array, InputFile, blocks, node, suggest
from aflakpy.formats.faults import reading


@node("io.read_numpy", version=1, title="Read NumPy")
def read_numpy(file: InputFile, *, name: str = "", unit: str = "") -> Array:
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
    with reading(file.path, "a NumPy file"), file.path.open("rb") as stream:
        if not stream.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise AflakError("it does not begin like one")
        # Mapped only for its header. Pixels are read by offset, like those of any file.
        loaded = np.load(file.path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded as archive:
                name = name or (archive.files[0] if len(archive.files) == 1 else "")
                if name not in archive.files:
                    choices = suggest(name, archive.files)
                    raise AflakError(f'set "name" to one of its arrays. {choices}')
                loaded = archive[name]
        if loaded.dtype.kind not in "biuf":
            raise AflakError(f"it holds {loaded.dtype}, not real numbers")
        if not isinstance(loaded, np.memmap):
            return Array.of(_finite(loaded), unit=unit)
        if loaded.flags.c_contiguous:
            return Array.of(_copied(file, loaded), unit=unit)
        return Array.of(_copied(file, loaded.T), unit=unit).transposed(
            tuple(range(loaded.ndim))[::-1]
        )


def _copied(file: InputFile, mapped: np.memmap[Any, Any]) -> ArrayLike:
    def work(block: blocks.Block) -> NDArray[Any]:
        start = block.index[0].start * mapped.strides[0] if block.index else 0
        shape = [part.stop - part.start for part in block.index]
        values = np.fromfile(
            file.path, mapped.dtype, math.prod(shape), offset=mapped.offset + start
        )
        return _finite(values.reshape(shape))

    dtype = np.result_type(mapped.dtype, np.float32)
    return blocks.assemble(work, blocks.slabs(mapped.shape), mapped.shape, dtype)


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values
