"""NumPy's own files."""

import numpy as np

from aflakpy import AflakError, Array, InputFile, node, suggest
from aflakpy_nodes.io.faults import reading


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
        stream.seek(0)
        loaded = np.load(stream, allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            name = name or (loaded.files[0] if len(loaded.files) == 1 else "")
            if name not in loaded.files:
                raise AflakError(f'set "name" to one of its arrays. {suggest(name, loaded.files)}')
            loaded = loaded[name]
        if loaded.dtype.kind not in "biuf":
            raise AflakError(f"it holds {loaded.dtype}, not real numbers")
    is_infinite = np.isinf(loaded)
    return Array.of(
        np.where(is_infinite, np.nan, loaded) if is_infinite.any() else loaded, unit=unit
    )
