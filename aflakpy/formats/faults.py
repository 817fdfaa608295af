"""Puts the file's name on whatever goes wrong while it is read."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from zipfile import BadZipFile

from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.library_warnings import quietly
from aflakpy.types.inputs import held_at


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn any error in the block into one that names the file and `what` it should have been."""
    try:
        with quietly():
            yield
    except MemoryError:
        raise
    except Exception as error:  # decoders raise nearly anything at a damaged file
        if isinstance(error, AflakError) and str(path) in str(error):
            raise
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        if isinstance(error, BadZipFile | BadGzipFile | zlib.error | EOFError):
            reason = f"it is truncated or damaged ({reason})"
        if isinstance(error, FileNotFoundError) and held_at(path) is not None:
            reason = "this node reads only files"
        raise AflakError(f"Cannot read {path} as {what}: {reason}.") from error
