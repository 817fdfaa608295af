"""The SHA-256 of input files. Each is worked out once, and kept with where the file was."""

import contextlib
import hashlib
import json
from pathlib import Path

from aflakpy.disk.atomic import write_cached
from aflakpy.disk.settings import cache_folder
from aflakpy.formats.records import lineage_if_any
from aflakpy.network import store
from aflakpy.provenance.record import Input
from aflakpy.types.inputs import Identity, InputFile, changed_error


def describe_input(file: InputFile, name: str, identity: Identity) -> Input:
    """Return a file's size and hash, for a record.

    `identity` is the file's when it was read. If it has changed since, its hash would lie.
    """
    sha256 = sha256_of(file, identity)
    is_plain = _memo("plain", sha256)
    is_unread = not is_plain.exists() and file.path.exists()  # a download may have been deleted
    lineage = lineage_if_any(file.path) if is_unread else None
    if lineage is None and is_unread:
        _write_memo(is_plain, None)
    return Input(name, sha256, lineage.record if lineage else None)


def sha256_of(file: InputFile, identity: Identity | None = None) -> str:
    if file.is_address:
        if not (sha256 := store.record_of(file.location).sha256):
            raise FileNotFoundError(f"{file.path.name} was not downloaded")
        _note_place(sha256, str(file.path))
        return sha256
    identity = identity or file.identity()
    memo = _memo("hashes", hashlib.sha256(ascii((file.location, identity)).encode()).hexdigest())
    known = _read_memo(memo)
    if isinstance(known, str) and len(known) == 64:
        return known
    sha256 = _hashed(file.path)
    if file.identity() != identity:
        raise changed_error(file.path)
    _write_memo(memo, sha256)
    _note_place(sha256, file.location)
    return sha256


def _note_place(sha256: str, place: str) -> None:
    places = [place, *map(str, last_seen(sha256))]
    _write_memo(_memo("places", sha256), list(dict.fromkeys(places))[:8])


def last_seen(sha256: str) -> list[Path]:
    places = _read_memo(_memo("places", sha256)) if sha256.isalnum() else None
    return [Path(str(place)) for place in places] if isinstance(places, list) else []


def _hashed(path: Path) -> str:
    if path.is_dir():
        members = (m for m in sorted(path.rglob("*")) if m.is_file())
        listing = "".join(f"{_hashed(m)}  {m.relative_to(path).as_posix()}\n" for m in members)
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _memo(kind: str, key: str) -> Path:
    return cache_folder() / "inputs" / kind / key


def _read_memo(memo: Path) -> object:
    try:
        return json.loads(memo.read_bytes())
    except (OSError, ValueError):
        return None


def _write_memo(memo: Path, fact: object) -> None:
    """It can be worked out again, so failing to keep it is no error."""
    with contextlib.suppress(OSError):
        write_cached(memo, json.dumps(fact).encode())
