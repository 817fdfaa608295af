"""Access to a file's bytes that fails, rather than mix old and new, if the file changes."""

import bz2
import gzip
import hashlib
import os
import stat
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from io import BufferedIOBase, RawIOBase
from pathlib import Path
from typing import BinaryIO, Literal, Protocol

from aflakpy.runtime.context import progress
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.scratch import SCRATCH_DISCOUNT, ScratchFile
from aflakpy.types.inputs import (
    HeldInput,
    Identity,
    changed_error,
    held_at,
    identity_of,
    settled_status,
)

_UNPACKERS: dict[bytes, Callable[[BinaryIO], BufferedIOBase]] = {
    b"\x1f\x8b": lambda stream: gzip.GzipFile(fileobj=stream),
    b"BZ": bz2.BZ2File,
}
_SPARE_DISK = 64 << 20
_SMALL = 32 << 20


class Storage(Protocol):
    path: Path
    identity: Identity
    size: int
    scratch: int  # bytes of temporary disk that it holds

    def opened(self) -> AbstractContextManager[BinaryIO]: ...


class OnDisk:
    """Opens the file for each read, so that a thousand cached cubes hold no descriptor."""

    scratch = 0

    def __init__(self, path: Path) -> None:
        status = settled_status(path)
        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
            raise AflakError(f"{path} is {what}, not a FITS file.")
        self.path = path
        self.size = status.st_size
        self.identity = identity_of(status)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as stream:
                yield stream
        finally:
            # Even after an error: a change is then its likely cause, and the one to report.
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        try:
            unchanged = identity_of(self.path.stat()) == self.identity
        except FileNotFoundError:
            unchanged = False
        if not unchanged:
            raise changed_error(self.path)


class Unpacked:
    """A compressed file, unpacked once into a scratch file."""

    def __init__(self, packed: OnDisk, unpacker: Callable[[BinaryIO], BufferedIOBase]) -> None:
        self.path, self.identity = packed.path, packed.identity
        self._file = ScratchFile()
        with (
            packed.opened() as stream,
            unpacker(stream) as content,
            _stream(self._file, "wb") as copy,
        ):
            while chunk := self._read(content):
                self._file.ensure_room(len(chunk) + _SPARE_DISK)
                copy.write(chunk)
                if copy.tell() == len(chunk) and not chunk.startswith(b"SIMPLE"):
                    break  # enough to say that it is not FITS
                progress(stream.tell(), packed.size)
            self.size = self.scratch = copy.tell()

    def opened(self) -> AbstractContextManager[BinaryIO]:
        return _stream(self._file, "rb")

    def _read(self, content: BufferedIOBase) -> bytes:
        try:
            return content.read(1 << 22)
        except EOFError:
            raise AflakError(f"{self.path} is truncated: its compressed data end early.") from None
        except (OSError, zlib.error) as error:
            raise AflakError(f"{self.path} is damaged and cannot be unpacked: {error}.") from None


class HeldFits:
    """Data from memory as the bytes of a FITS file, which are known by their hash."""

    def __init__(self, what: str, write: Callable[[BinaryIO], None]) -> None:
        file = ScratchFile()
        with _stream(file, "wb") as stream:
            write(stream)
        with _stream(file, "rb") as stream:
            self.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
            self.size = stream.tell()
            stream.seek(0)
            # A cache of a thousand small ones must not hold a descriptor for each.
            self._content = stream.read() if self.size <= _SMALL else file
        self.path = Path(HeldInput.name_for(what, self.sha256))
        self.identity: Identity = (self.sha256,)
        self.scratch = self.size * SCRATCH_DISCOUNT  # so that it counts as memory does

    def opened(self) -> AbstractContextManager[BinaryIO]:
        content = self._content
        return _stream(_in_scratch(content) if isinstance(content, bytes) else content, "rb")


@lru_cache(maxsize=8)
def _in_scratch(content: bytes) -> ScratchFile:
    with _stream(file := ScratchFile(), "wb") as stream:
        stream.write(content)
    return file


@contextmanager
def _stream(file: ScratchFile, mode: Literal["rb", "wb"]) -> Iterator[BinaryIO]:
    with file.opened() as raw, os.fdopen(os.dup(raw.fileno()), mode) as stream:
        stream.seek(0)
        yield stream


# A file is unpacked once for all who use it. The last is kept even when nobody does, because
# whoever has just looked into a file is usually about to read it.
_unpacked: weakref.WeakValueDictionary[Identity, Unpacked] = weakref.WeakValueDictionary()
_latest: list[Unpacked] = []


def open_storage(path: Path) -> Storage:
    if isinstance(held := held_at(path), HeldFits):
        return held
    if held is not None:
        raise AflakError(f"{path} is not FITS, but of the type {type(held).__name__}.")
    on_disk = OnDisk(path)
    with on_disk.opened() as stream:
        unpacker = _UNPACKERS.get(stream.read(2))
    if unpacker is None:
        return on_disk
    unpacked = _unpacked.get(on_disk.identity) or Unpacked(on_disk, unpacker)
    _unpacked[on_disk.identity] = unpacked
    _latest[:] = [unpacked]
    return unpacked


@contextmanager
def unbuffered(storage: Storage) -> Iterator[RawIOBase]:
    """The stream's buffer would double the cost of a short run."""
    try:
        with storage.opened() as stream:
            yield stream.raw  # type: ignore[attr-defined]
    except EOFError:
        raise AflakError(f"{storage.path} is truncated.") from None
