"""Writes files so that each appears whole or not at all, and no half of one is left behind."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.termination import uninterrupted, unwinding_on_termination

Writer = Callable[[BinaryIO], object]

STAGED = ".aflakpy-partial-"
_IN_USE = ".in-use"
_COMMITTING = ".aflakpy-lock"
_COMMIT_SECONDS = 60


class Staging(contextlib.ExitStack):
    """Files written beside their destinations, which `commit` then moves into place."""

    def __init__(self) -> None:
        super().__init__()
        self._folders: dict[Path, Path] = {}
        self._staged: dict[Path, Path] = {}

    def write(self, writers: Mapping[Path, Writer]) -> None:
        syncs: dict[Path, Future[None]] = {}
        with ThreadPoolExecutor(1) as disk:  # one file reaches the disk while the next is made
            for path, write in writers.items():
                target = path.resolve()  # through a link, so that the link survives
                if path.exists() and not path.is_file():
                    what = "a folder" if path.is_dir() else "a device or a pipe"
                    raise AflakError(f"Cannot write {path}: it is {what}.")
                with _blamed_on(path), self._place_for(target).open("wb") as stream:
                    write(stream)
                syncs[path] = disk.submit(_settle, self._staged[target], target)
        for path, sync in syncs.items():
            with _blamed_on(path):
                sync.result()

    def commit(self, removing: Iterable[Path] = ()) -> None:
        with uninterrupted():  # or old files and new would lie together
            for path in removing:
                path.unlink(missing_ok=True)
            for target, temporary in self._staged.items():
                temporary.replace(target)

    def _place_for(self, target: Path) -> Path:
        if target.parent not in self._folders:
            clear_abandoned(target.parent)
            self._folders[target.parent] = self.enter_context(staging_folder(target.parent))
        self._staged[target] = self._folders[target.parent] / f"{secrets.token_hex(4)}.partial"
        return self._staged[target]


@contextlib.contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder for unfinished work. It is removed afterwards."""
    folder = parent / f"{STAGED}{secrets.token_hex(8)}"
    with unwinding_on_termination():
        try:
            folder.mkdir()
            with FileLock(folder / _IN_USE):
                yield folder
        finally:
            with uninterrupted():
                shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    """Remove the staging folders of processes that were killed. The system freed their locks."""
    for folder in parent.glob(f"{STAGED}*"):
        with contextlib.suppress(OSError):
            # Nothing is put in a folder before it is locked, so an empty one may be brand new.
            if any(path.name != _IN_USE for path in folder.iterdir()):
                with FileLock(folder / _IN_USE, timeout=0):
                    pass
                shutil.rmtree(folder)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep out any other run that writes to `folder`. The lock's file is removed afterwards."""
    path = folder / _COMMITTING
    try:
        with FileLock(path, timeout=_COMMIT_SECONDS):
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    path.unlink()
    except Timeout:
        raise AflakError(f"Another run is writing to {folder}.") from None


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Write every file beside its destination, and only then move them all into place."""
    with Staging() as staging:
        staging.write(writers)
        staging.commit()


def write_bytes(path: Path, content: bytes) -> None:
    write_files({path: lambda stream: stream.write(content)})


def write_cached(path: Path, content: bytes) -> None:
    """Write what can be worked out again: privately and whole, with no wait for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    temporary = path.with_name(f"{secrets.token_hex(8)}.partial")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _settle(temporary: Path, target: Path) -> None:
    with temporary.open("r+b") as stream:
        os.fsync(stream.fileno())
    if target.exists():
        shutil.copymode(target, temporary)


@contextlib.contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AflakError(f"Cannot write {path}: {error.strerror or error}.") from error
