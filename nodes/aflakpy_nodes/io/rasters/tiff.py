"""TIFF files, with all their pages and bands."""

from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from aflakpy import AflakError, progress
from aflakpy_nodes.io.rasters.raster import CMYK_NOTE, RGB, Raster, check_size
from aflakpy_nodes.io.rasters.tiff_axes import calibrated_axes
from aflakpy_nodes.io.rasters.tiff_gaps import keep_gaps, masked, no_data
from aflakpy_nodes.io.rasters.tiff_notes import left_out

Part = Any  # a page, or a series of pages that the file's metadata arranges along axes

_ORIENTATION, _LUMA_WEIGHTS = 274, 529
_AXIS_NAMES = {"T": "Time", "Z": "Depth", "C": "Channel"}
_LISTED = 6
_JPEG = (6, 7, 33007, 34892)  # compressions whose decoder turns YCbCr into RGB itself


def decode_tiff(stream: IO[bytes], series: int) -> Raster:
    """Decode one series, counted from 1: all the pages of one size and kind."""
    with tifffile.TiffFile(stream) as tiff:
        _require_whole(tiff)
        groups: dict[object, list[Part]] = {}
        for part in _pictures(everything := _parts(tiff)):
            groups.setdefault(_kind(part.keyframe), []).append(part)
        if series > len(groups):
            raise AflakError(f"it has {len(groups)} series, so none is number {series}")
        parts = list(groups.values())[series - 1]
        check_size(sum(part.size for part in parts))
        page = parts[0].keyframe
        rasters: list[Raster] = []
        for part in parts:
            progress(len(rasters), len(parts))
            rasters.append(_interpreted(_stored(part), part.keyframe))
        raster = replace(_joined(rasters), calibrated=calibrated_axes(tiff))
        if (hidden := masked(everything, raster.pixels.shape)) is not None:
            blank = hidden if raster.blank is None else hidden | raster.blank
            raster = replace(raster, blank=blank)
        notes = [*raster.notes, *left_out(page)]
        if len(groups) > 1:
            firsts = [group[0].keyframe for group in groups.values()]
            sizes = [f"{each.imagewidth} x {each.imagelength}" for each in firsts[:_LISTED]]
            sizes += ["..."] if firsts[_LISTED:] else []
            notes.append(
                f"has {len(groups)} series of pages that differ in size or kind "
                f"({', '.join(sizes)}). This is number {series}. "
                'The setting "series" of Read image takes another.'
            )
    return replace(raster, notes=tuple(notes))


def _require_whole(tiff: Any) -> None:
    """The last page points to no other. tifffile stops quietly at one that is missing."""
    if not len(tiff.pages):
        raise AflakError("it is truncated, or has no pages")
    if tiff.is_scanimage:  # whose pages tifffile counts from the file's size
        return
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise AflakError(f"it is truncated or damaged after page {len(tiff.pages)}")


def _parts(tiff: Any) -> list[Part]:
    """Return the series that the file's metadata describes, or else its pages in order."""
    tiff.is_uniform = False  # which tifffile would judge by four of the pages
    parts = tiff.series if tiff.flags - {"uniform"} else []
    is_arranged = all(
        each.kind != "generic"
        and not (each.kind == "ome" and (each.is_multifile or None in list(each)))
        for each in parts
    )
    covered = sum(len(level) for each in parts for level in each.levels)
    if not is_arranged or covered < len(tiff.pages):
        parts = [page.aspage() for page in tiff.pages]
        if tiff.is_imagej and len(parts) < (count := tiff.imagej_metadata.get("images", 1)):
            raise AflakError(f"it is truncated: its description promises {count:,} pages")
    return list(parts)


def _pictures(parts: list[Part]) -> list[Part]:
    """Leave out masks and previews."""
    pictures = [part for part in parts if not part.keyframe.is_mask] or parts
    return [part for part in pictures if not part.keyframe.is_reduced] or pictures


def _kind(page: Any) -> object:
    is_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    return (
        (page.imagelength, page.imagewidth, page.samplesperpixel),
        (PHOTOMETRIC.RGB if is_rgb else page.photometric, tuple(page.extrasamples)),
        page.bitspersample if page.photometric != PHOTOMETRIC.MINISBLACK else None,
        page.tags.valueof(_ORIENTATION, 1),
    )


def _is_indexed(page: Any) -> bool:
    return bool(page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None)


def _joined(rasters: list[Raster]) -> Raster:
    first = rasters[0]
    if len(rasters) == 1:
        return first
    is_even = all(each.pixels.shape == first.pixels.shape for each in rasters)

    def join(arrays: list[NDArray[Any]]) -> NDArray[Any]:
        if is_even:
            return np.stack(arrays)
        return np.concatenate([array.reshape(-1, *array.shape[-3:]) for array in arrays])

    blank = None
    if any(each.blank is not None for each in rasters):
        blank = join(
            [
                np.broadcast_to(False if r.blank is None else r.blank, r.pixels.shape)
                for r in rasters
            ]
        )
    whites = [each.white for each in rasters if each.white]
    return replace(
        first,
        pixels=join([each.pixels for each in rasters]),
        white=max(whites) if len(whites) == len(rasters) else None,
        blank=blank,
        outer=("Page", *first.outer) if is_even else ("Page",),
    )


def _stored(part: Part) -> Raster:
    """Return the numbers as they are stored."""
    page, (pixels, axes) = part.keyframe, _planes(part)
    if pixels.dtype.kind not in "buif":
        raise AflakError(f"it holds {pixels.dtype}, not real numbers")
    is_packed = isinstance(page.bitspersample, tuple)  # as in RGB565, which tifffile widens
    bits = 8 * pixels.itemsize if is_packed else page.bitspersample
    return Raster(
        pixels,
        2**bits - 1 if pixels.dtype.kind in "bu" else None,
        blank=no_data(pixels, page),
        orientation=int(page.tags.valueof(_ORIENTATION, 1)),
        outer=tuple(_AXIS_NAMES.get(axis, "Page") for axis in axes),
    )


def _planes(part: Part) -> tuple[NDArray[Any], str]:
    """Return `[..., band, y, x]`, and the letters of the axes before those."""
    page = part.keyframe
    if page.dtype is None or not part.size:
        raise AflakError("a page of it is empty, or has a kind of number that is not known")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends, default=np.inf) > page.parent.filehandle.size:
        raise AflakError("it is truncated: its pixels would run past its end")
    keep_gaps(page)
    if page.compression in _JPEG and page.planarconfig == PLANARCONFIG.SEPARATE:
        page.is_jfif = True  # or tifffile asks for three colours from each plane
    pixels, axes = part.asarray(), part.axes
    if pixels.shape != part.shape:
        raise AflakError(f"it is damaged: its pages do not fill the shape {part.shape}")
    if page.samplesperpixel == 1 and "YX" in axes[:-1] and pixels.shape[-1] > 1:
        # As in an array of the axes YXC, whose pages are its rows.
        rows = axes.index("YX")
        planes = np.moveaxis(pixels, (rows, rows + 1), (-2, -1))
        return planes[..., np.newaxis, :, :], axes.replace("YX", "")
    if not axes.endswith(page.axes) or part.shape[-len(page.shape) :] != page.shape:
        # An array was saved with axes of its own, which end in a page all the same.
        outer = pixels.shape[: _outer_count(pixels.shape, page.size)]
        pixels, axes = pixels.reshape(*outer, *page.shape), axes[: len(outer)] + page.axes
    if "S" not in axes:
        return pixels[..., np.newaxis, :, :], axes[:-2]
    return np.moveaxis(pixels, axes.rindex("S"), -3), axes.replace("S", "")[:-2]


def _outer_count(shape: tuple[int, ...], page_size: int) -> int:
    return next(n for n in range(len(shape) + 1) if np.prod(shape[n:]) <= page_size)


def _interpreted(raster: Raster, page: Any) -> Raster:
    """Turn the samples that make the colour into grey or RGB, and put any alpha last."""
    pixels, count = raster.pixels, raster.pixels.shape[-3]
    meanings = dict(enumerate(page.extrasamples, max(1, count - len(page.extrasamples))))
    alphas = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    alpha = next((n for n, meaning in meanings.items() if meaning in alphas and n < count), None)
    used, colour = _colour(raster, page)
    others = [n for n in range(used, count) if n != alpha]
    last = [] if alpha is None else [alpha]
    blank = raster.blank
    if blank is not None and (colour.bands or last):
        # A pure red has two samples at 0, and is no gap.
        blank = np.asarray(
            blank[..., [n for n in range(count) if n != alpha], :, :].all(-3, keepdims=True)
        )
    planes, rest = colour.pixels, pixels[..., others + last, :, :]
    if colour.white != raster.white and raster.white and colour.white:
        rest = rest * np.float32(colour.white / raster.white)
    if alpha is not None and meanings[alpha] == EXTRASAMPLE.ASSOCALPHA:
        opacity = rest[..., -1:, :, :] / np.float32(colour.white or 1)
        planes = planes / np.where(opacity > 0, opacity, 1)
    return replace(
        colour,
        pixels=np.concatenate([planes, rest], axis=-3) if rest.size else planes,
        bands=colour.bands and (*colour.bands, *(f"Band {n + 1}" for n in others)),
        has_alpha=alpha is not None,
        blank=blank,
    )


def _colour(raster: Raster, page: Any) -> tuple[int, Raster]:
    """Return how many of the samples make the colour, and that colour."""
    pixels, white = raster.pixels, raster.white
    first, count = pixels[..., :1, :, :], pixels.shape[-3]
    match page.photometric:
        case PHOTOMETRIC.PALETTE | PHOTOMETRIC.MINISWHITE if page.parent.is_imagej:
            note = "is read as ImageJ measures it, without the lookup table that it is shown by."
            return 1, replace(raster, pixels=first, notes=(note,))
        case PHOTOMETRIC.PALETTE if _is_indexed(page):
            palette = page.colormap
            palette = palette >> 8 if palette.max() > 255 else palette  # some hold only 8 bits
            colours = np.moveaxis(
                palette.astype(np.uint8)[:, first[..., 0, :, :].astype(int)], 0, -3
            )
            return 1, replace(raster, pixels=colours, white=255, bands=RGB)
        case PHOTOMETRIC.MINISWHITE if "PhotometricInterpretation" in page.tags:
            # tifffile labels every array of booleans so, and True is what its users saved.
            if white is None or (pixels.dtype == bool and page.parent.is_shaped):
                note = "says that 0 is white, but is read as stored, so it may look inverted."
                return 1, replace(raster, pixels=first, notes=(note,))
            if first.dtype == bool:  # as every scanned page is
                return 1, replace(raster, pixels=~first)
            note = f"stores white as 0, so each value is read as {white} less the stored one."
            return 1, replace(raster, pixels=white - first, notes=(note,))
        case PHOTOMETRIC.SEPARATED if count - len(page.extrasamples) == 4:
            clear = 1 - pixels[..., :4, :, :] / np.float32(white or 1)
            colours = clear[..., :3, :, :] * clear[..., 3:, :, :] * (white or 1)
            return 4, replace(raster, pixels=colours, bands=RGB, notes=(CMYK_NOTE,))
        case PHOTOMETRIC.YCBCR if count >= 3 and page.compression not in _JPEG:
            weights = np.reshape(
                page.tags.valueof(_LUMA_WEIGHTS, (299, 1e3, 587, 1e3, 114, 1e3)), (3, 2)
            )
            colours = _from_ycbcr(pixels, weights[:, 0] / weights[:, 1], white or 1)
            return 3, replace(raster, pixels=colours, bands=RGB)
        case PHOTOMETRIC.RGB | PHOTOMETRIC.YCBCR if count >= 3:
            return 3, replace(raster, pixels=pixels[..., :3, :, :], bands=RGB)
        case PHOTOMETRIC.CIELAB if count >= 3 and pixels.dtype.kind == "u":
            signed = pixels[..., 1:3, :, :].astype(f"i{pixels.itemsize}")
            planes = np.concatenate([first, signed], axis=-3)
            return 3, replace(raster, pixels=planes, bands=("L*", "a*", "b*"))
    if page.extrasamples and any(page.extrasamples):
        return 1, replace(raster, pixels=first)
    return count, raster


def _from_ycbcr(pixels: NDArray[Any], weights: NDArray[Any], white: float) -> NDArray[Any]:
    luma, blue, red = (pixels[..., n, :, :].astype(np.float32) for n in range(3))
    of_red, of_green, of_blue = weights.tolist()
    red = luma + (red - (white + 1) // 2) * (2 - 2 * of_red)
    blue = luma + (blue - (white + 1) // 2) * (2 - 2 * of_blue)
    green = (luma - of_red * red - of_blue * blue) / of_green
    return np.stack([red, green, blue], axis=-3).clip(0, white)
