"""JPEG 2000, whose bands and depth are its own. Pillow takes every fourth band for alpha."""

import re
import struct
from dataclasses import replace

import numpy as np

from aflakpy import AflakError
from aflakpy_nodes.io.rasters.raster import RGB, Raster, check_size, interleaved, notes_on_xmp

CODESTREAM = b"\xff\x4f\xff\x51"
CONTAINER = b"\0\0\0\x0cjP  "
_SIZE = struct.Struct(">8x4I16xHB")  # far and near corners, bands, and the first's bits less 1
_GREY = re.compile(rb"colr\x01..\0\0\0\x11", re.DOTALL)
_MAPPED = re.compile(rb"uuid\xb1\x4b\xf8\xbd|gml\.root-instance")  # GeoJP2 and GMLJP2


def decode_jpeg2000(content: bytes) -> Raster:
    from imagecodecs import jpeg2k_decode

    if (start := content.find(CODESTREAM)) < 0:
        raise AflakError("it is truncated before its pixels")
    boxes = content[:start]
    right, bottom, left, top, bands, depth = _SIZE.unpack_from(content, start)
    is_indexed = bool(_box(boxes, b"pclr"))
    check_size((right - left) * (bottom - top) * (4 if is_indexed else bands))
    pixels = np.atleast_3d(jpeg2k_decode(content, planar=False))
    bits = 8 * pixels.itemsize if is_indexed else depth + 1
    notes = notes_on_xmp(content)
    if _MAPPED.search(content):
        notes += ("has map coordinates (GeoJP2), which are not read.",)
    raster = interleaved(pixels, 2**bits - 1 if pixels.dtype.kind == "u" else None, notes=notes)
    if not boxes:  # a bare codestream says nothing of its bands
        return raster
    has_alpha = _ends_in_alpha(boxes, pixels.shape[-1])
    if (count := pixels.shape[-1] - has_alpha) < 3 or _GREY.search(boxes):
        return replace(raster, bands=(), has_alpha=has_alpha)
    names = (*RGB, *(f"Band {n + 1}" for n in range(3, count)))
    return replace(raster, bands=names, has_alpha=has_alpha)


def _box(boxes: bytes, kind: bytes) -> bytes:
    """Return all from the start of its content. Its length tells it from a word in XML."""
    found = re.search(rb"\0\0.." + kind, boxes, re.DOTALL)
    return boxes[found.end() :] if found else b""


def _ends_in_alpha(boxes: bytes, bands: int) -> bool:
    """The box of channel definitions gives each band's number, its kind, and its colour."""
    definitions = _box(boxes, b"cdef")
    count = int.from_bytes(definitions[:2])
    rows = struct.iter_unpack(">3H", definitions[2 : 2 + 6 * count])
    return bands > 1 and any(band == bands - 1 and kind in (1, 2) for band, kind, _ in rows)
