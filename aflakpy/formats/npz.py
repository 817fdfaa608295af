"""NumPy's archives of named arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from aflakpy.values.errors import AflakError, suggest


@contextmanager
def open_npz(path: Path, *required: str) -> Iterator[Any]:
    """Pickles are refused. The file is opened here, since NumPy leaves a damaged one open."""
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        for name in required:
            if name not in archive:
                raise AflakError(f'it has no array "{name}". {suggest(name, archive.files)}')
        yield archive
