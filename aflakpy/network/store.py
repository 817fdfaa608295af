"""Where downloads are kept. Any process or thread may use it.

Each address has a folder, with its file once that is whole, and a record that outlives the file.
"""

import contextlib
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from aflakpy.disk.settings import Settings, cache_folder
from aflakpy.network.addresses import file_name
from aflakpy.runtime.budget import parse_size

_DEFAULT_CAPACITY = "20 GiB"
_RECORD = "record.json"

_in_use: set[Path] = set()  # by this process, whose lazy arrays may still read them


class Record(NamedTuple):
    sha256: str = ""
    changes: int = 0  # how often another download of it has differed from the one before


def root() -> Path:
    return cache_folder() / "downloads"


def capacity() -> int:
    return parse_size(Settings.load().downloads or _DEFAULT_CAPACITY)


def folder_of(address: str) -> Path:
    return root() / hashlib.sha256(address.encode(errors="replace")).hexdigest()[:32]


def place_of(address: str) -> Path:
    return folder_of(address) / "file" / file_name(address)


def record_of(address: str) -> Record:
    try:
        return Record(*json.loads((folder_of(address) / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return Record()


def is_kept(address: str) -> bool:
    """Return whether it is here, and if so count that as a use."""
    if is_here := place_of(address).is_file():
        _in_use.add(folder := folder_of(address))
        with contextlib.suppress(OSError):
            os.utime(folder)
    return is_here


def keep(address: str, whole: Path) -> None:
    with whole.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    old, folder = record_of(address), folder_of(address)
    record = Record(sha256, old.changes + (old.sha256 not in ("", sha256)))
    (fresh := folder / f"{_RECORD}.new").write_text(json.dumps(record))
    fresh.replace(folder / _RECORD)
    place_of(address).parent.mkdir(exist_ok=True)
    whole.replace(place_of(address))
    _in_use.add(folder)


def sizes() -> dict[Path, int]:
    """Return the bytes in each address's folder, the one that was used longest ago first."""
    found = {}
    for folder in root().glob("*/"):
        with contextlib.suppress(OSError):  # another process may be clearing it
            size = sum(file.stat().st_size for file in _contents(folder))
            found[folder.stat().st_mtime, folder] = size
    return {folder: size for (_, folder), size in sorted(found.items()) if size}


def make_room(address: str, size: int) -> bool:
    """Delete other downloads until this one fits, and return whether it does."""
    others, most = sizes(), capacity()
    others.pop(folder_of(address), None)
    if size + sum(held for folder, held in others.items() if folder in _in_use) > most:
        return False
    excess = size + sum(others.values()) - most
    for folder in (folder for folder in others if folder not in _in_use):
        if excess <= 0:
            break
        for file in _contents(folder):
            with contextlib.suppress(OSError):
                file.unlink()
        excess -= others[folder]
    return True


def clear() -> None:
    shutil.rmtree(root(), ignore_errors=True)
    _in_use.clear()


def _contents(folder: Path) -> list[Path]:
    return [*folder.glob("file/*"), *folder.glob("*.part")]
