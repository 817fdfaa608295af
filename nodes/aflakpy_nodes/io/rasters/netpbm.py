"""PBM, PGM, PPM, PAM and PFM files.

Pillow is not used here: it stretches 12 bits to 16, and keeps only 8 bits of colour.
"""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError
from aflakpy_nodes.io.rasters.raster import Raster, check_size, interleaved

MAGIC = re.compile(rb"\s*P([1-7Ff])(?=[\s#])")
_COMMENT = re.compile(rb"#[^\r\n]*")
_WORD = re.compile(rb"(?:\s|#[^\r\n]*+)++([^\s#]++)")
_PAM_HEADER = re.compile(rb"(.{0,65536}?)^ENDHDR[ \t\r]*\n", re.DOTALL | re.MULTILINE)
_TRUNCATED = "it is truncated: its header promises {:,} values"


class _Header(NamedTuple):
    kind: str  # what follows the P
    shape: tuple[int, int, int]  # rows, columns and samples
    maxval: float  # in PFM, a scale whose sign is the byte order
    tuple_type: str = ""


def decode_netpbm(content: bytes) -> Raster:
    """Decode every picture of a file, which may hold several end to end."""
    header, start = _header(content, 0)
    frames: list[NDArray[Any]] = []
    notes, following = [], header
    while following == header:
        check_size((len(frames) + 1) * math.prod(header.shape))
        pixels, start = _pixels(content, start, header)
        frames.append(pixels)
        if not MAGIC.match(content, start):
            if _COMMENT.sub(b"", content[start:]).strip(b" \t\r\n\0\x1a"):
                notes.append(f"has {len(content) - start:,} more bytes than its header describes.")
            break
        following, start = _header(content, start)
    else:
        notes.append("goes on with pictures of another size or kind, which are not read.")
    pixels, outer = (np.stack(frames), ("Page",)) if frames[1:] else (frames[0], ())
    white = None if header.kind in "Ff" else header.maxval
    raster = interleaved(pixels, white, outer=outer, notes=tuple(notes))
    if header.kind == "7":  # only the tuple type says what the samples are
        is_rgb = header.tuple_type.startswith("RGB")
        has_alpha = header.tuple_type.endswith("_ALPHA") and header.shape[2] > 1
        return replace(raster, bands=raster.bands if is_rgb else (), has_alpha=has_alpha)
    return raster


def _header(content: bytes, start: int) -> tuple[_Header, int]:
    """Return the header at `start`, and where its pixels begin."""
    if not (magic := MAGIC.match(content, start)):
        raise AflakError("it does not begin like a Netpbm file")
    kind, start = magic[1].decode(), magic.end()
    if kind == "7":
        return _pam_header(content, start)
    words = []
    for _ in range(2 if kind in "14" else 3):
        if not (word := _WORD.match(content, start)):
            raise AflakError("its header is cut short")
        words.append(word[1])
        start = word.end()
    if comment := _COMMENT.match(content, start):
        start = comment.end()
    shape = _whole(words[1], "height"), _whole(words[0], "width"), 3 if kind in "36F" else 1
    if kind in "Ff":
        maxval = -1 if words[2].startswith(b"-") else 1
    else:
        maxval = 1 if kind in "14" else _whole(words[2], "largest value", 65535)
    header = _Header(kind, shape, maxval)
    # One white space ends a header. A pair from Windows shows in the file's being a byte too long.
    is_pair = content.startswith(b"\r\n", start) and len(content) - start - 2 >= _size(header)
    is_pair &= not MAGIC.match(content, start + 1 + _size(header)) or b"\r\n" in content[:start]
    return header, start + 1 + is_pair


def _pam_header(content: bytes, start: int) -> tuple[_Header, int]:
    if not (found := _PAM_HEADER.match(content, start)):
        raise AflakError("its header has no ENDHDR")
    lines = map(bytes.split, _COMMENT.sub(b"", found[1]).splitlines())
    fields = {words[0].decode("latin-1"): words[-1] for words in lines if words}
    height, width, depth = (_whole(fields.get(k, b""), k) for k in ("HEIGHT", "WIDTH", "DEPTH"))
    maxval = _whole(fields.get("MAXVAL", b""), "MAXVAL", 65535)
    tuple_type = fields.get("TUPLTYPE", b"").decode("latin-1")
    return _Header("7", (height, width, depth), maxval, tuple_type), found.end()


def _whole(word: bytes, what: str, most: int = 1 << 31) -> int:
    if not (word.isdigit() and len(word) < 20 and 0 < int(word) <= most):
        raise AflakError(f"the {what} in its header is not a whole number from 1 to {most:,}")
    return int(word)


def _stored_type(header: _Header) -> np.dtype[Any]:
    if header.kind in "Ff":
        return np.dtype("<f4" if header.maxval < 0 else ">f4")
    return np.dtype(">u2" if header.maxval > 255 else "u1")


def _size(header: _Header) -> int:
    """Return the bytes in a binary picture."""
    height, width, _ = header.shape
    if header.kind == "4":
        return height * -(-width // 8)
    return math.prod(header.shape) * _stored_type(header).itemsize


def _pixels(content: bytes, start: int, header: _Header) -> tuple[NDArray[Any], int]:
    """Return `[y, x, sample]`, and where it ends."""
    count = math.prod(header.shape)
    if header.kind in "123":
        following = re.compile(rb"(?<=\n)P[1-7]\s").search(content, start)
        end = following.start() if following else len(content)
        values = _plain(_COMMENT.sub(b"", content[start:end]), header)
    else:
        if (end := start + _size(header)) > len(content):
            raise AflakError(_TRUNCATED.format(count))
        values = np.frombuffer(memoryview(content)[start:end], _stored_type(header))
    if header.kind == "4":
        values = np.unpackbits(values.reshape(header.shape[0], -1), axis=1, count=header.shape[1])
    values = values.reshape(header.shape)
    if header.kind in "Ff":
        return values[::-1], end  # the bottom row comes first
    if (top := values.max()) > header.maxval:
        raise AflakError(f"it holds the value {top}, but its header allows {header.maxval} at most")
    values = values.astype(_stored_type(header), copy=False)
    return 1 - values if header.kind in "14" else values, end  # in PBM, 1 is black


def _plain(text: bytes, header: _Header) -> NDArray[Any]:
    count, text = math.prod(header.shape), text.rstrip(b" \t\r\n\x1a")
    if text.translate(None, b"0123456789 \t\r\n\v\f"):
        raise AflakError("its pixels are not all whole numbers")
    values: NDArray[Any]
    if header.kind == "1":  # the digits need no spaces between them
        values = np.frombuffer(text.translate(None, b" \t\r\n\v\f"), np.uint8) - ord("0")
    else:
        values = np.fromstring(text, np.int64, sep=" ")
    if len(values) < count:
        raise AflakError(_TRUNCATED.format(count))
    if len(values) > count:
        raise AflakError(f"it holds {len(values):,} values, but its header describes {count:,}")
    return values
