"""Finds the record of provenance in an exported result."""

import contextlib
import json
from pathlib import Path

import msgpack

from aflakpy.formats.ecsv import RECORD_LINE
from aflakpy.formats.fits import FITS_SUFFIXES
from aflakpy.formats.fits.hdus import list_hdus
from aflakpy.formats.fits.storage import open_storage
from aflakpy.formats.fits.writer import RECORD_EXTENSION
from aflakpy.provenance.document import Json
from aflakpy.provenance.lineage import Lineage
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import held_at

MAX_BYTES = 64 << 20

_WITH_ROOM = (*FITS_SUFFIXES, ".ecsv", ".msgpack", ".png")
_SIDECAR = ".prov.json"


def sidecar_of(path: Path) -> Path | None:
    """Return where the record goes, for a format that has no room for it."""
    has_room = path.name.lower().endswith(_WITH_ROOM)
    return None if has_room else path.with_name(path.name + _SIDECAR)


def read_record(path: Path) -> Json | None:
    """Return None if the file has none."""
    text = _record_text(path)
    if not text:
        return None
    try:
        record = json.loads(text) if len(text) <= MAX_BYTES else None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise AflakError(
            f"The record of provenance in {path} is damaged, or over {MAX_BYTES >> 20} MiB."
        )
    return record


def lineage_if_any(path: Path) -> Lineage | None:
    """Return None also if the file cannot be read, or its record cannot be understood."""
    with contextlib.suppress(AflakError, OSError):
        if record := read_record(path):
            return Lineage(record)
    return None


def _record_text(path: Path) -> str | bytes | None:
    is_held = held_at(path) is not None
    if not is_held and (sidecar := sidecar_of(path)):
        return _start_of(sidecar) if sidecar.is_file() else None
    suffix = path.suffix.lower()
    if is_held or path.name.lower().endswith(FITS_SUFFIXES):
        storage = open_storage(path)
        for hdu in list_hdus(storage):
            if hdu.name == RECORD_EXTENSION and hdu.text("CREATOR") == "aflakpy":
                with storage.opened() as stream:
                    stream.seek(hdu.offset)
                    return stream.read(min(int(hdu.number("NAXIS1", 0)), MAX_BYTES + 1))
    with contextlib.suppress(ValueError, StopIteration, msgpack.UnpackException):
        if suffix == ".ecsv":
            line = _start_of(path).replace(b"\r\n", b"\n").partition(RECORD_LINE.encode())[2]
            return str(json.loads(line.partition(b"\n")[0])) if line.startswith(b'"') else None
        if suffix == ".msgpack":
            with path.open("rb") as stream:
                unpacker = msgpack.Unpacker(stream, max_buffer_size=MAX_BYTES)
                unpacker.read_map_header()
                first_keys_and_values = [unpacker.unpack() for _ in range(5)]
                return str(unpacker.unpack()) if first_keys_and_values[4] == "provenance" else None
    if suffix == ".png":
        from PIL import Image, UnidentifiedImageError

        with contextlib.suppress(UnidentifiedImageError), Image.open(path) as picture:
            return picture.info.get("provenance")
    return None


def _start_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)
