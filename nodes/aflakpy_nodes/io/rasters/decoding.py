"""Chooses a decoder by a file's first bytes, since pictures are often misnamed."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, ensure_room, progress
from aflakpy_nodes.io.rasters.jpeg2000 import CODESTREAM, CONTAINER, decode_jpeg2000
from aflakpy_nodes.io.rasters.netpbm import MAGIC, decode_netpbm
from aflakpy_nodes.io.rasters.raster import (
    CMYK_NOTE,
    Raster,
    check_size,
    interleaved,
    notes_on_xmp,
    white_of,
)

PICTURES = (
    ".png", ".jpg", ".jpeg", ".jfif", ".jp2", ".tif", ".tiff", ".bmp", ".webp", ".gif",
    ".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".pfm",
)  # fmt: skip
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION = 274  # the EXIF tag
_PROGRAMS = ("EPS", "WMF")  # Pillow would have these run, by Ghostscript or by Windows
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")

# These log oddities and go on. What matters of that is found here, and said with the file's name.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def decode(stream: IO[bytes], series: int = 1) -> Raster:
    start = stream.read(8)
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    if not start:
        raise AflakError("it is empty")
    if start.startswith(_TIFF):
        from aflakpy_nodes.io.rasters.tiff import decode_tiff

        with _decoding():
            return decode_tiff(stream, series)
    if series > 1:
        raise AflakError(f"it has 1 series, so none is number {series}")
    ensure_room(2 * size, "It")
    if MAGIC.match(start[:4]):
        return decode_netpbm(stream.read())
    with _decoding():
        if start.startswith((CONTAINER, CODESTREAM)):
            return decode_jpeg2000(stream.read())
        return _with_pillow(stream)


@contextmanager
def _decoding() -> Iterator[None]:
    """A library's own words, such as "index out of range", do not say what is wrong."""
    try:
        yield
    except (AflakError, MemoryError):
        raise
    except Exception as error:
        detail = shorten(str(error), 100)
        raise AflakError(f"it is truncated, damaged or beyond its decoder ({detail})") from error


def _with_pillow(stream: IO[bytes]) -> Raster:
    from PIL import Image, UnidentifiedImageError

    try:
        picture = Image.open(stream)
    except UnidentifiedImageError:
        raise AflakError("it is damaged, or in no format of picture that is known") from None
    if picture.format in _PROGRAMS:
        raise AflakError(f"it is a drawing in {picture.format}. Save it as PNG or TIFF")
    if picture.format == "FITS":  # whose byte order, scale and coordinates Pillow would lose
        raise AflakError("it is a FITS file. Read FITS opens it")
    frames = getattr(picture, "n_frames", 1)
    count = frames if picture.format in _ANIMATED else 1
    samples = 3 if picture.mode == "P" else len(picture.getbands())
    check_size(count * picture.width * picture.height * samples)
    notes = notes_on_xmp(picture.info.get("xmp"))
    if picture.mode == "CMYK":
        notes += (CMYK_NOTE,)
    if frames > count and picture.format != "MPO":  # a camera's JPEG, followed by its preview
        notes += (f"holds {frames} pictures, of which only the first is read.",)
    if count > 1:
        pixels, orientation = _animation(picture, count), 1
    elif picture.format == "PNG":
        pixels, orientation = _png(picture, stream)
    else:
        pixels, orientation = _samples(picture), picture.getexif().get(_ORIENTATION, 1)
    outer = ("Frame",) if count > 1 else ()
    return interleaved(
        pixels, white_of(pixels.dtype), orientation=orientation, outer=outer, notes=notes
    )


def _png(picture: Any, stream: IO[bytes]) -> tuple[NDArray[Any], int]:
    """Pillow would keep only 8 bits of 16-bit colour."""
    import imagecodecs

    stream.seek(0)
    content = stream.read()
    pixels = np.atleast_3d(imagecodecs.png_decode(content))
    # To look for EXIF data that follow the pixels, Pillow decodes them all again.
    has_exif = any(key in content for key in (b"eXIf", b"profile type exif", b"tiff:Orientation"))
    return pixels, picture.getexif().get(_ORIENTATION, 1) if has_exif else 1


def _samples(picture: Any) -> NDArray[Any]:
    """Return `[y, x, sample]` of grey or RGB, and then any alpha."""
    is_grey = picture.mode in ("1", "L", "LA", "La", "F") or picture.mode.startswith("I")
    if picture.has_transparency_data:
        picture = picture.convert("LA" if is_grey else "RGBA")
    elif not is_grey and picture.mode != "RGB":
        picture = picture.convert("RGB")
    return np.atleast_3d(np.asarray(picture))


def _animation(picture: Any, count: int) -> NDArray[Any]:
    frames = []
    for number in range(count):
        progress(number, count)
        picture.seek(number)
        frames.append(_samples(picture))
    if len({frame.shape for frame in frames}) > 1:  # a GIF may gain colour or alpha on the way
        frames = [_as_rgba(frame) for frame in frames]
    return np.stack(frames)


def _as_rgba(frame: NDArray[Any]) -> NDArray[Any]:
    samples = frame.shape[-1]
    alpha = frame[..., -1] if samples in (2, 4) else np.full_like(frame[..., 0], 255)
    return np.dstack([frame[..., [0, 1, 2] if samples > 2 else [0, 0, 0]], alpha])
