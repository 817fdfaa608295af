"""The content of a file that may be gzipped, within a limit."""

import gzip
import zlib
from pathlib import Path

from aflakpy.runtime.context import ensure_room
from aflakpy.runtime.errors import AflakError

MAX_BYTES = 256 << 20

_GZIP = b"\x1f\x8b"
_BYTES_AT_ONCE = 1 << 20
_COPIES = 8  # in memory, while it is decoded and split


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    """Return a file's content, unpacked, unless that has more than `most` bytes."""

    def admit(size: int) -> None:
        if size > most:
            raise AflakError(f"{path} is over the limit of {most >> 20} MiB for such a file.")
        ensure_room(_COPIES * size, f"Reading {path}")

    try:
        admit(path.stat().st_size)
        with path.open("rb") as stream:
            if not stream.peek(2).startswith(_GZIP):
                return stream.read()
            parts: list[bytes] = []
            with gzip.GzipFile(fileobj=stream) as unpacked:
                while part := unpacked.read(_BYTES_AT_ONCE):
                    admit(len(parts) * _BYTES_AT_ONCE + len(part))
                    parts.append(part)
            return b"".join(parts)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise AflakError(f"Cannot read {path}: it is a truncated or damaged gzip file.") from None
    except OSError as error:
        raise AflakError(f"Cannot read {path}: {error.strerror}.") from error
