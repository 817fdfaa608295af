"""Writes files so that each appears whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from aflakpy.values.errors import AflakError

Writer = Callable[[BinaryIO], object]


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Write every file beside its destination, and only then move them all into place."""
    staged: dict[Path, Path] = {}
    syncs: dict[Path, Future[None]] = {}
    try:
        with ThreadPoolExecutor(1) as disk:  # one file reaches the disk while the next is made
            for path, write in writers.items():
                target = path.resolve()  # through a link, so that the link survives
                if target.is_dir():
                    raise AflakError(f"Cannot write {path}: it is a folder.")
                staged[target] = target.with_name(f".{secrets.token_hex(8)}.partial")
                with _blamed_on(path), staged[target].open("wb") as stream:
                    write(stream)
                syncs[path] = disk.submit(_settle, staged[target], target)
        for path, sync in syncs.items():
            with _blamed_on(path):
                sync.result()
        for target, temporary in staged.items():
            temporary.replace(target)
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):
                temporary.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    write_files({path: lambda stream: stream.write(content)})


def write_cached(path: Path, content: bytes) -> None:
    """For what can be worked out again: private and whole, but with no wait for the disk."""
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
