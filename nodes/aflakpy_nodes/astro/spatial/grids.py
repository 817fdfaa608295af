"""Parts of the sky, and other grids on it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Floats,
    Images,
    Sky,
    blocks,
    brightness,
    ensure_room,
    node,
    quietly,
    warn,
)
from aflakpy_nodes.astro.spatial.beams import turned
from aflakpy_nodes.astro.spatial.limits import pixels_within
from aflakpy_nodes.astro.spatial.regridding import Piece, Regridding

_PROBES = 32  # new pixels over which the sharing of noise is averaged
_PHYSICAL = ("LTV", "LTM")  # the cards that lead from a detector to a grid
_LEAST_COVER = 0.5 - 1e-6  # of a new pixel; aligned grids often cover just half of one
_FINER = 0.75  # in area: below this, the old pixels would show as steps in an average by area


@node("astro.crop_sky", version=1, title="Crop by sky")
def crop_sky(
    data: Images, longitudes: str = "", latitudes: str = ""
) -> Annotated[Array, AxesOf("data")]:
    """Cut out the box around the pixels whose centres lie between some coordinates.

    Parameters
    ----------
    data
        An image or a cube.
    longitudes
        Two limits in the data's own frame, in either order: 150.01, 149.99 in degrees, or 10:00:02,
        09:59:58, which is hours for right ascension. The shorter way round is taken. Empty means
        all.
    latitudes
        Likewise, such as +02:29:50, +02:30:10.

    Returns
    -------
    result
        The cut-out. Every pixel keeps its place on the sky.
    """
    sky = _sky_of(data, "data")
    across, up = angles(longitudes, ("RA" in sky.names,) * 2), angles(latitudes)

    shape = data.shape[-2:]
    if (box := pixels_within(sky, shape, across, up)) is None:
        centre = _centre(sky, shape)
        raise AflakError(
            f"No pixel lies within these limits. The field is centred on {centre} degrees."
        )
    return data[(*(slice(None) for _ in data.shape[:-2]), *box)]


@node("astro.reproject", version=3)
def reproject(
    data: Images,
    like: Images,
    *,
    method: Literal["auto", "bilinear", "nearest", "exact"] = "auto",
) -> Annotated[Array, AxesOf("data")]:
    """Put an image or a cube on another's grid of the sky.

    The flux is kept: values per pixel, whether or not their unit says /pixel, are scaled to the new
    pixels. The beam's angle follows the frame. Blanks do not spread.

    Parameters
    ----------
    data
        An image or a cube.
    like
        One whose grid is wanted.
    method
        Exact averages by area. Auto takes it unless the new pixels have under 3/4 of the old area,
        where bilinear is the smoother, or the data are classes, which take the nearest.

    Returns
    -------
    result
        The data on the new grid; NaN where under half of a pixel is covered.
    """
    source, target = _sky_of(data, "data"), _sky_of(like, "like")
    shape = (*data.shape[:-2], *like.shape[-2:])
    growth = _growth(source, target, data.shape[-2:])
    gain: float | Floats = brightness.gain(data.unit, pixel=growth)
    is_even = source.is_even(data.shape) and target.is_even(shape)
    if brightness.basis(data.unit) == "pixel" and not is_even:
        gain = _growths(source, target, shape[-2:])
    if data.unit == u.one and not data.quantity and abs(growth - 1) > 0.01:
        warn('The data have no unit, so their level is kept, and not their sum. See "Set unit".')
    if method == "auto" and data.classes:
        method = "nearest"
    elif method == "auto":
        method = "bilinear" if growth < _FINER else "exact"
    regridding = Regridding(source, data.shape[-2:], target, shape[-2:], method)
    averages = (_image_averages if data.ndim == 2 else _cube_averages)(data, regridding)
    scale = np.sqrt(growth)
    height, width = data.shape[-2:]
    y, x = (np.indices((9, 9)) / 8).reshape(2, -1) * [[shape[-2] - 1], [shape[-1] - 1]]
    x, y = target.onto(source, x, y)
    is_seen = ((x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)).any()
    if not is_seen and not _covers_a_pixel(regridding):
        raise AflakError(
            f"The fields do not overlap: they are centred on {_centre(source, data.shape)} and on "
            f"{_centre(target, shape)} degrees."
        )
    middle = np.nan_to_num(source.onto(target, np.array([width / 2]), np.array([height / 2])))
    reach = min(width, height) / scale / 4 + 1
    probes = np.rint(
        middle.T[:, ::-1] + np.random.default_rng(0).uniform(-reach, reach, (_PROBES, 2))
    )
    taps = partial(regridding.taps, scale)
    step = data.noise.regridded(data.shape, taps, probes.astype(np.intp), scale, shape[-2:])
    physical = (card for card in like.header if card[0].startswith(_PHYSICAL))
    others = (card for card in data.header if not card[0].startswith(_PHYSICAL))
    beamed = replace(turned(data, target), header=(*physical, *others))

    def variance() -> ArrayLike:
        return averages(True, gain**2 * step.inflation())

    return beamed.derive(
        averages(False, gain),
        axes=(*beamed.axes[:-2], *like.axes[-2:]),
        variance=variance if data.has_variance else None,
        noise=step.noise,
    )


# Gives the new values or, if asked, the new variances, times a factor.
Averages = Callable[[bool, Any], ArrayLike]


def _image_averages(image: Array, regridding: Regridding) -> Averages:
    """Average an image and its variance onto the new grid.

    The weights outweigh an image, so they are not kept. A variance at hand shares their pass.
    """

    def means(with_variance: bool) -> list[Floats]:
        def moved(piece: Piece) -> tuple[blocks.Slices, list[Floats]]:
            read = image.read_both(piece.old) if with_variance else [image.read(piece.old)]
            known = (_with_cover(each) for each in read if each is not None)
            return piece.new, [layer for each in known for layer in piece.moved(each)]

        dtypes = [image.dtype] * 2 + [np.dtype(np.float64), image.dtype] * with_variance
        size = math.prod(regridding.shape) * sum(dtype.itemsize for dtype in dtypes)
        ensure_room(size, "The new grid")
        sums = [np.zeros(regridding.shape, dtype) for dtype in dtypes]
        for box, parts in regridding.each_piece(moved):
            for whole, part in zip(sums, parts, strict=True):
                whole[box] += part
        return [_averaged(*pair) for pair in zip(sums[::2], sums[1::2], strict=True)]

    first = means(image.has_ready_variance)

    def averages(of_variance: bool, factor: Any) -> ArrayLike:
        found = (first if len(first) > of_variance else means(True))[of_variance]
        return np.asarray(np.multiply(found, factor, out=found))

    return averages


def _cube_averages(cube: Array, regridding: Regridding) -> Averages:
    pieces: list[Piece] = []
    size = 0
    for piece in regridding.each_piece():
        pieces.append(piece)
        ensure_room(size := size + 16 * piece.weights.nnz, "The weights of the new grid")
    shape = (*cube.shape[:-2], *regridding.shape)
    box = [
        slice(min(cut.start for cut in cuts), max(cut.stop for cut in cuts))
        for cuts in zip(*(piece.old for piece in pieces), strict=True)
    ] or [slice(0, 1)] * 2
    cost = max(1, math.prod(cut.stop - cut.start for cut in box) // math.prod(regridding.shape))

    def averages(of_variance: bool, factor: Any) -> ArrayLike:
        def work(block: blocks.Block) -> Floats:
            read = cube.read_variance if of_variance else cube.read
            layers = _with_cover(read((*block.index[:-2], *box)))
            sums = np.zeros((*layers.shape[:-2], *regridding.shape))
            for piece in pieces:
                pairs = zip(piece.old, box, strict=True)
                rows, columns = (slice(s.start - at.start, s.stop - at.start) for s, at in pairs)
                sums[..., piece.new[0], piece.new[1]] += piece.moved(layers[..., rows, columns])
            return np.asarray(factor * _averaged(*sums))

        dtype = np.float64 if of_variance else cube.dtype
        return blocks.assemble(work, blocks.planes(shape, cost=cost), shape, dtype)

    return averages


def _with_cover(values: Floats) -> Floats:
    valid = values == values
    return np.stack([np.where(valid, values, 0), valid])


def _averaged(total: Floats, cover: Floats) -> Floats:
    """Divide in place."""
    cover[cover < _LEAST_COVER] = np.nan
    return np.divide(total, cover, out=total)


def _covers_a_pixel(regridding: Regridding) -> bool:
    cover = np.zeros(regridding.shape, np.float32)
    for piece in regridding.each_piece():
        cover[piece.new] += piece.weights.sum(axis=1).reshape(cover[piece.new].shape)
    return bool((cover >= _LEAST_COVER).any())


def _growth(old: Sky, new: Sky, shape: tuple[int, ...]) -> float:
    """Return how many old pixels a new one covers, in the middle of the old field."""
    x, y = np.array([[0, 1, 0], [0, 0, 1]]) + (np.array(shape[::-1])[:, None] - 1) / 2
    corners = np.array(old.onto(new, x, y))
    local = abs(np.linalg.det(np.nan_to_num(corners[:, 1:] - corners[:, :1])))
    nominal = new.pixel_area / old.pixel_area
    return float(1 / local if 0.1 < local * nominal < 10 else nominal)  # not across a seam


def _growths(old: Sky, new: Sky, shape: tuple[int, ...]) -> Floats:
    """Return how many old pixels each new one covers."""

    def work(block: blocks.Block) -> Floats:
        y, x = np.mgrid[block.index]
        return new.areas(x, y) / old.areas(*new.onto(old, x, y))

    return np.asarray(blocks.assemble(work, blocks.slabs(shape, cost=16), shape, np.float64))


def _centre(sky: Sky, shape: tuple[int, ...]) -> str:
    return ", ".join(f"{n:.5f}" for n in sky.to_world(shape[-1] / 2, shape[-2] / 2))


def _sky_of(array: Array, name: str) -> Sky:
    if array.sky is None:
        raise AflakError(f'"{name}" has no sky coordinates.')
    return array.sky


def angles(text: str, in_hours: tuple[bool, bool] = (False, False)) -> list[float]:
    """Return two angles in degrees, or none. `in_hours` says of each whether 10:00:02 is a time."""
    from astropy.coordinates import Angle

    if not text.strip():
        return []
    try:
        with quietly():
            parts = zip(map(str.strip, text.split(",")), in_hours, strict=True)
            return [
                float(Angle(part, u.hourangle if hours and {":", " "} & set(part) else u.deg).deg)
                for part, hours in parts
            ]
    except (ValueError, u.UnitsError):
        raise AflakError(f'"{text[:80]}" is not two angles with a comma between them.') from None
