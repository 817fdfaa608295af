"""Keeps a history on the disk, in a folder named after what was opened.

Each editor writes a file of its own there, which begins with all the steps that it knows. It then
removes the files that it has read, unless they have grown since. So two windows lose nothing, and
need no lock.
"""

import contextlib
import hashlib
import secrets
import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import msgspec
from platformdirs import user_state_path

from aflakpy.disk.atomic import write_cached
from aflakpy.editor.history.steps import Step

MOST_BYTES = 256 << 20  # of all histories; those that were changed longest ago go first

_SUFFIX = ".steps1"  # with the version of the format
_TEXT = {"unicode_errors": "surrogatepass"}


def history_folder() -> Path:
    return user_state_path("aflakpy", appauthor=False) / "history"


class Journal:
    """The UI thread calls its methods, and another one writes."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.size = 0  # of our file
        self.needs_all = True  # whether our file is yet to be begun, or another editor took it up
        self.error: OSError | None = None
        self._folder = history_folder() / hashlib.sha256(ascii(subject).encode()).hexdigest()[:24]
        self._file = self._folder / f"{secrets.token_hex(8)}{_SUFFIX}"
        self._read: dict[Path, int] = {}
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="aflakpy-history")

    def read(self) -> list[Step]:
        """Return the steps, up to any damage in each file. A later copy of one is the newer."""
        steps = []
        for file in sorted(self._folder.glob(f"*{_SUFFIX}"), key=_changed_at):
            with contextlib.suppress(OSError, ValueError, msgpack.UnpackException):
                content = file.read_bytes()
                self._read[file] = len(content)
                records = msgpack.Unpacker(max_buffer_size=len(content), **_TEXT)
                records.feed(content)
                for record in records:
                    steps.append(msgspec.convert(record, Step))
        return steps

    def append(self, step: Step) -> None:
        self.size += len(content := _packed([step]))
        self._writer.submit(self._append, content)

    def rewrite(self, steps: Iterable[Step]) -> None:
        content = _packed(steps)
        self.size, self.needs_all = len(content), False
        self._writer.submit(self._rewrite, content)

    def erase(self) -> None:
        self.needs_all = True
        self._writer.submit(shutil.rmtree, self._folder, ignore_errors=True)

    def flush(self) -> None:
        self._writer.submit(int).result()

    def _append(self, content: bytes) -> None:
        try:
            with self._file.open("r+b") as stream:
                stream.seek(0, 2)
                stream.write(content)
        except OSError:
            self.needs_all = True

    def _rewrite(self, content: bytes) -> None:
        try:
            history_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            write_cached(self._file, content)
        except OSError as error:
            self.error = error
            return
        while self._read:
            file, size = self._read.popitem()
            with contextlib.suppress(OSError):
                if file.stat().st_size == size:
                    file.unlink()
        with contextlib.suppress(OSError):
            _make_room(self._file)


def _packed(steps: Iterable[Step]) -> bytes:
    packer = msgpack.Packer(**_TEXT)
    return b"".join(packer.pack(msgspec.structs.astuple(step)) for step in steps)


def _changed_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        return 0.0


def _make_room(kept: Path) -> None:
    total = 0
    for file in sorted(history_folder().glob("*/*"), key=_changed_at, reverse=True):
        total += file.stat().st_size
        if total > MOST_BYTES and file != kept:
            file.unlink()
            with contextlib.suppress(OSError):
                file.parent.rmdir()
