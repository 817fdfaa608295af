"""Writes files so that each appears whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from aflakpy.values.errors import AflakError

Writer = Callable[[BinaryIO], object]


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Write every file beside its destination, and only then move them all into place."""
    staged: dict[Path, Path] = {}
    try:
        for path, write in writers.items():
            target = path.resolve()  # through a link, so that the link survives
            if target.is_dir():
                raise AflakError(f"Cannot write {path}: it is a folder.")
            staged[target] = target.with_name(f".{secrets.token_hex(8)}.partial")
            try:
                _stage(staged[target], write)
                if target.exists():
                    shutil.copymode(target, staged[target])
            except OSError as error:
                raise AflakError(f"Cannot write {path}: {error.strerror or error}.") from error
        for target, temporary in staged.items():
            temporary.replace(target)
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):
                temporary.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    write_files({path: lambda stream: stream.write(content)})


def _stage(temporary: Path, write: Writer) -> None:
    with temporary.open("wb") as stream:
        write(stream)
        stream.flush()
        os.fsync(stream.fileno())
