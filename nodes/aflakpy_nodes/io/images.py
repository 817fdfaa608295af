"""Photographs and other pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    Axes,
    InputFile,
    LinearAxis,
    ensure_room,
    node,
    progress,
    reader,
    reading,
    require,
)

MAX_PIXELS = 1 << 29
_BYTES_PER_VALUE = 12  # as decoded, as a float, and once more the right way up
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm")
RAWS = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2")
_ORIENTATION = 274  # the EXIF tag

# Pixels as stored, with any colours last and the top row first; and their EXIF orientation.
Decoded = tuple[NDArray[Any], bool, int]


@reader(*PICTURES)
@node("io.read_image", version=1)
def read_image(
    file: InputFile, *, grey: bool = False
) -> Annotated[Array, Axes(2, spectral=False, most=8)]:
    """Open a PNG, JPEG or TIFF picture, or stack all those in a folder by name.

    Values stay as they are stored, 16-bit ones included. Row 0 is the bottom of the picture, as in
    FITS. Wholly transparent pixels become NaN.

    Parameters
    ----------
    file
        A picture, or a folder of pictures of one size.
    grey
        Whether to turn colour into luma (0.299 R + 0.587 G + 0.114 B).

    Returns
    -------
    result
        [y, x], after an axis for colour and before that one for pages or files, where there are
        any.
    """
    return _stacked(file.path, PICTURES, lambda path: _as_array(*_decode(path), grey=grey))


@reader(*RAWS)
@node("io.read_raw", version=1, title="Read camera RAW")
def read_raw(
    file: InputFile, *, demosaic: bool = True
) -> Annotated[Array, Axes(2, spectral=False, most=8)]:
    """Open a camera's RAW file, or stack all those in a folder by name.

    Needs an extra: pip install "aflakpy[raw]". Values are linear in the light, with no white
    balance or tone curve.

    Parameters
    ----------
    file
        A RAW file, or a folder of them.
    demosaic
        Whether to interpolate three colours, less the black level, or give the sensor's own counts.

    Returns
    -------
    result
        [y, x], after an axis for colour and before that one for files, where there are any.
    """
    rawpy = require("rawpy", extra="raw")

    def read(path: Path) -> Array:
        with reading(path, "a RAW file"), path.open("rb") as stream, rawpy.imread(stream) as raw:
            check_size(3 * raw.sizes.raw_width * raw.sizes.raw_height)
            if not demosaic:
                return _as_array(raw.raw_image_visible.copy(), False, 1, grey=False)
            linear = {"gamma": (1, 1), "no_auto_bright": True, "no_auto_scale": True}
            pixels = raw.postprocess(
                output_bps=16, user_wb=[1, 1, 1, 1], output_color=rawpy.ColorSpace.raw, **linear
            )
        return _as_array(pixels, True, 1, grey=False)

    return _stacked(file.path, RAWS, read)


def _stacked(path: Path, suffixes: tuple[str, ...], read: Callable[[Path], Array]) -> Array:
    if not path.is_dir():
        return read(path)
    files = [p for p in sorted(path.iterdir()) if p.suffix.lower() in suffixes and p.name[0] != "."]
    if not files:
        raise AflakError(f"{path} holds no file that ends in {', '.join(suffixes)}.")
    first = read(files[0])
    check_size(len(files) * first.data.size)
    stack = np.empty((len(files), *first.shape), first.dtype)
    for number, file in enumerate(files):
        progress(number, len(files))
        frame = read(file) if number else first
        if frame.shape != first.shape:
            raise AflakError(
                f"{file} has shape {frame.shape}, but {files[0].name} has {first.shape}."
            )
        stack[number] = frame.data
    return Array.of(stack, axes=(LinearAxis("Frame"), *first.axes))


def _decode(path: Path) -> Decoded:
    """Pillow would keep only 8 bits of 16-bit colour, so PNG and TIFF have their own decoders."""
    from PIL import Image

    with reading(path, "a picture"):
        if path.suffix.lower() in (".tif", ".tiff"):
            return _decode_tiff(path)
        with Image.open(path) as picture:
            check_size(picture.width * picture.height * len(picture.getbands()))
            orientation = picture.getexif().get(_ORIENTATION, 1)
            if picture.format == "PNG":
                import imagecodecs

                pixels = imagecodecs.png_decode(path.read_bytes())
            else:
                is_grey = len(picture.getbands()) == 1 and picture.mode != "P"
                pixels = np.asarray(picture if is_grey else picture.convert("RGBA"))
    return pixels, pixels.ndim == 3, orientation


def _decode_tiff(path: Path) -> Decoded:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.series[0].keyframe
        check_size(series.size)
        pixels, orientation = series.asarray(), int(page.tags.valueof(_ORIENTATION, 1))
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return page.colormap.T[pixels] >> 8, True, orientation
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise AflakError("it is in CMYK. Save it in RGB")
        if "S" in series.axes:
            return np.moveaxis(pixels, series.axes.index("S"), -1), True, orientation
    return pixels, False, orientation


def _as_array(pixels: NDArray[Any], has_samples: bool, orientation: int, *, grey: bool) -> Array:
    values = pixels.astype(np.result_type(pixels, np.float32))
    is_colour = has_samples and values.shape[-1] >= 3
    if has_samples:
        if values.shape[-1] in (2, 4):
            values[values[..., -1] == 0] = np.nan
        values = values[..., :3] if is_colour else values[..., 0]
    if is_colour:
        values = values @ _LUMA if grey else np.moveaxis(values, -1, -3)
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(-1, -2)
    across, up = -1 if orientation in (2, 3, 6, 7) else 1, 1 if orientation in (3, 4, 7, 8) else -1
    axes = [LinearAxis()] * values.ndim
    if is_colour and not grey:
        axes[-3] = COLOUR_AXIS
    return Array.of(np.ascontiguousarray(values[..., ::up, ::across]), axes=tuple(axes))


def check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise AflakError(f"{pixels:,} values are over the limit of {MAX_PIXELS:,} for pictures.")
    ensure_room(_BYTES_PER_VALUE * pixels, f"Decoding {pixels:,} values")
