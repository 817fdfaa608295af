"""Photographs and other pictures."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from aflakpy import (
    COLOUR_AXIS,
    AflakError,
    Array,
    Axes,
    InputFile,
    LinearAxis,
    Range,
    node,
    progress,
    reader,
    reading,
    require,
)
from aflakpy_nodes.io.rasters.decoding import PICTURES as PICTURES
from aflakpy_nodes.io.rasters.decoding import decode
from aflakpy_nodes.io.rasters.raster import RGB, Raster, check_size, warn_of

RAWS = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PARTLY_TRANSPARENT = (
    "has partly transparent pixels, which are read as if opaque. "
    'The setting "alpha" of Read image keeps their opacity.'
)

Noted = tuple[Array, tuple[str, ...]]  # with what to warn of


@reader(*PICTURES)
@node("io.read_image", version=2)
def read_image(
    file: InputFile,
    *,
    grey: bool = False,
    alpha: bool = False,
    series: Annotated[int, Range(min=1)] = 1,
) -> Annotated[Array, Axes(2, spectral=False, most=8)]:
    """Open a PNG, JPEG, TIFF, Netpbm or other picture, or stack all those in a folder by name.

    Values stay as they are stored, 12-bit and 16-bit ones included, and every page and band is
    read. Row 0 is the bottom of the picture, as in FITS. Pixels that are wholly transparent, or
    marked as having no data, become NaN.

    Parameters
    ----------
    file
        A picture, or a folder of pictures of one size.
    grey
        Whether to turn colour into luma (0.299 R + 0.587 G + 0.114 B).
    alpha
        Whether to keep any opacity as a last band, and blank no pixel for it.
    series
        Which pages to take, of a TIFF file whose pages differ in size or kind.

    Returns
    -------
    result
        [y, x], after an axis for colour or bands, and before that those for pages or files, where
        there are any.
    """

    def read(path: Path) -> Noted:
        with reading(path, "a picture"), path.open("rb") as stream:
            array, notes = _as_array(decode(stream, series), grey=grey, alpha=alpha)
        return array, (*notes, *_notes_on_sidecars(path))

    return _given(file, grey) if file.in_memory else _stacked(file.path, PICTURES, read)


@reader(*RAWS)
@node("io.read_raw", version=2, title="Read camera RAW")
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

    def read(path: Path) -> Noted:
        with reading(path, "a RAW file"), path.open("rb") as stream:
            try:
                with rawpy.imread(stream) as raw:
                    check_size(3 * raw.sizes.raw_width * raw.sizes.raw_height)
                    pixels = np.atleast_3d(
                        develop(raw) if demosaic else raw.raw_image_visible.copy()
                    )
            except rawpy.LibRawError as error:
                raise AflakError("it is damaged, or from a camera that is not known") from error
        colours = RGB if pixels.shape[-1] == 3 else ()
        return _as_array(Raster(np.moveaxis(pixels, -1, 0), None, colours))

    def develop(raw: Any) -> Any:
        linear = {"gamma": (1, 1), "no_auto_bright": True, "no_auto_scale": True}
        return raw.postprocess(
            output_bps=16, user_wb=[1, 1, 1, 1], output_color=rawpy.ColorSpace.raw, **linear
        )

    return _stacked(file.path, RAWS, read)


def _given(file: InputFile, grey: bool) -> Array:
    """Take a picture in memory as it is. A first axis of three bare planes is its colour."""
    array = file.value(Array)
    if array.ndim == 3 and array.shape[0] > 4 and array.shape[-1] in (3, 4):
        raise AflakError(
            f"{file} has its colours last. A picture is [colour, y, x], with row 0 at the bottom: "
            "np.moveaxis(picture[::-1, :, :3], -1, 0)."
        )
    if array.ndim == 3 and array.shape[0] == 3 and array.axes[0] in (LinearAxis(), COLOUR_AXIS):
        if grey:
            return array.derive(np.einsum("cyx,c->yx", array.data, _LUMA), axes=array.axes[1:])
        return replace(array, axes=(COLOUR_AXIS, *array.axes[1:]))
    return array


def _stacked(path: Path, suffixes: tuple[str, ...], read: Callable[[Path], Noted]) -> Array:
    files = _files_in(path, suffixes) if path.is_dir() else [path]
    first, own = read(files[0])
    notes = [(files[0].name, note) for note in own]
    if not path.is_dir():
        warn_of(notes)
        return first
    check_size(len(files) * first.data.size)
    stack = np.empty((len(files), *first.shape), first.dtype)
    stack[0] = first.data
    for number, file in enumerate(files[1:], 1):
        progress(number, len(files))
        frame, own = read(file)
        if frame.shape != first.shape:
            raise AflakError(
                f"{file} has shape {frame.shape}, but {files[0].name} has {first.shape}."
            )
        stack = stack.astype(np.result_type(stack, frame.dtype), copy=False)
        stack[number] = frame.data
        notes += [(file.name, note) for note in own]
    warn_of(notes)
    return replace(Array.of(stack, axes=(LinearAxis("Frame"), *first.axes)), header=first.header)


def _files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Return them by name, with frame 2 before frame 10."""

    def place(path: Path) -> list[str | Decimal]:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.stem)
        return [Decimal(part) if n % 2 else part for n, part in enumerate(parts)]

    with reading(folder, "a folder"):
        files = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != "."]
    if not files:
        raise AflakError(f"{folder} holds no file that ends in {', '.join(suffixes)}.")
    return sorted(files, key=lambda path: (place(path), path.name))


def _notes_on_sidecars(path: Path) -> list[str]:
    """GIS programs may keep a picture's mask and its place on the map in files beside it."""
    notes, kind = [], path.suffix[1:]
    if path.with_name(f"{path.name}.msk").exists():
        notes.append("has a mask in a .msk file beside it, which is not applied.")
    if any(path.with_suffix(end).exists() for end in (f".{kind[:1]}{kind[-1:]}w", ".wld")):
        notes.append("has map coordinates in a world file beside it, which are not read.")
    return notes


def _as_array(raster: Raster, *, grey: bool = False, alpha: bool = False) -> Noted:
    values, bands, notes = raster.upright(), raster.bands, raster.notes
    opacity = None
    if raster.has_alpha:
        values, opacity = values[..., :-1, :, :], values[..., -1:, :, :]
    if grey and raster.is_colour:
        luma = np.einsum("...cyx,c->...yx", values[..., :3, :, :], _LUMA)
        values, bands = luma[..., np.newaxis, :, :], ()
    if opacity is not None and alpha:
        names = bands or tuple(f"Band {n + 1}" for n in range(values.shape[-3]))
        values, bands = np.concatenate([values, opacity], axis=-3), (*names, "Alpha")
    elif opacity is not None:
        np.copyto(values, np.nan, where=opacity == 0)
        if ((opacity != 0) & (opacity != (raster.white or 1))).any():
            notes += (_PARTLY_TRANSPARENT,)
    known = {axis.name: axis for axis in raster.calibrated}
    axes = [
        *(known.get(name, LinearAxis(name)) for name in raster.outer),
        LinearAxis(),
        LinearAxis(),
    ]
    if values.shape[-3] == 1:
        values = values[..., 0, :, :]
    else:
        axes.insert(-2, COLOUR_AXIS if bands == RGB else LinearAxis("Band", labels=bands))
    array = Array.of(np.ascontiguousarray(values), axes=tuple(axes))
    # Deeper files are mostly measurements, which seldom reach white.
    return array.as_picture(raster.white) if raster.white and raster.white < 256 else array, notes
