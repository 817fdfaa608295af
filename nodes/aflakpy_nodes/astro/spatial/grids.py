"""Parts of the sky, and other grids on it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike, NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Floats,
    Images,
    Indices,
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
from aflakpy_nodes.astro.spatial.overlaps import overlaps

_PROBES = 32  # new pixels over which the sharing of noise is averaged
_PHYSICAL = ("LTV", "LTM")  # the cards that lead from a detector to a grid
_FAR = 1e9  # pixels, for a place that a projection does not reach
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
        where bilinear is the smoother.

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
    if method == "auto":
        method = "bilinear" if growth < _FINER else "exact"
    moved = _mover(source, data.shape[-2:], target, shape[-2:], method)

    def whole(read: Callable[[blocks.Slices], Floats], factor: Any, dtype: Any) -> ArrayLike:
        def work(block: blocks.Block) -> NDArray[Any]:
            values = read(block.index[:-2])
            valid = values == values
            total, weight = moved(np.stack([np.where(valid, values, 0), valid]))
            return np.asarray(factor * total / np.where(weight >= 0.5, weight, np.nan))

        cost = max(1, data.shape[-1] * data.shape[-2] // (shape[-1] * shape[-2]))
        return blocks.assemble(work, blocks.planes(shape, cost=cost), shape, dtype)

    def variance() -> ArrayLike:
        return whole(data.read_variance, gain**2 * step.inflation(), np.float64)

    scale = np.sqrt(growth)
    height, width = data.shape[-2:]
    y, x = (np.indices((9, 9)) / 8).reshape(2, -1) * [[shape[-2] - 1], [shape[-1] - 1]]
    x, y = target.onto(source, x, y)
    is_seen = ((x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)).any()
    if not is_seen and not (moved(np.ones((height, width))) >= 0.5).any():
        raise AflakError(
            f"The fields do not overlap: they are centred on {_centre(source, data.shape)} and on "
            f"{_centre(target, shape)} degrees."
        )
    middle = np.nan_to_num(source.onto(target, np.array([width / 2]), np.array([height / 2])))
    reach = min(width, height) / scale / 4 + 1
    probes = np.rint(
        middle.T[:, ::-1] + np.random.default_rng(0).uniform(-reach, reach, (_PROBES, 2))
    )
    taps = partial(_taps, target, source, method, scale)
    step = data.noise.regridded(data.shape, taps, probes.astype(np.intp), scale, shape[-2:])
    physical = (card for card in like.header if card[0].startswith(_PHYSICAL))
    others = (card for card in data.header if not card[0].startswith(_PHYSICAL))
    beamed = replace(turned(data, target), header=(*physical, *others))
    return beamed.derive(
        whole(data.read, gain, data.dtype),
        axes=(*beamed.axes[:-2], *like.axes[-2:]),
        variance=variance if data.has_variance else None,
        noise=step.noise,
    )


def _mover(
    old: Sky, old_shape: tuple[int, ...], new: Sky, shape: tuple[int, ...], method: str
) -> Callable[[NDArray[Any]], Floats]:
    """Return a function that puts a stack of images with no blanks on the new grid."""
    if method == "exact":
        weights = overlaps(old, old_shape, new, shape)
    else:
        weights = _interpolation(old, old_shape, new, shape, method)
    return lambda images: np.reshape(
        (weights @ images.reshape(-1, weights.shape[1]).T).T, (*images.shape[:-2], *shape)
    )


def _interpolation(
    old: Sky, old_shape: tuple[int, ...], new: Sky, shape: tuple[int, ...], method: str
) -> Any:
    """Return a sparse matrix of weights: a row for each new pixel, and a column for each old."""
    from scipy.sparse import coo_array, vstack

    ensure_room(100 * shape[0] * shape[1], "The new grid")
    height, width = old_shape

    def work(block: blocks.Block) -> Any:
        y, x = np.mgrid[block.index].reshape(2, -1)
        rows, columns, weights = _taps(new, old, method, 1, y, x)
        y, x = ((weights * each).sum(axis=1) for each in (rows, columns))
        is_inside = (np.minimum(x, y) >= -0.5) & (x <= width - 0.5) & (y <= height - 0.5)
        sources = rows.clip(0, height - 1) * width + columns.clip(0, width - 1)
        targets = np.flatnonzero(is_inside).repeat(weights.shape[1])
        entries = weights[is_inside].ravel(), (targets, sources[is_inside].ravel())
        return coo_array(entries, (len(y), height * width))

    return vstack(list(blocks.each_block(work, blocks.slabs(shape, cost=16)))).tocsr()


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


def _taps(
    new: Sky, old: Sky, method: str, scale: float, y: NDArray[Any], x: NDArray[Any]
) -> tuple[Indices, Indices, Floats]:
    """Return the old rows and columns that each new pixel is made from, with their weights."""
    count = min(math.ceil(8 * scale), 48) if method == "exact" else 1  # points across a new pixel
    up, across = ((np.indices((count, count)) + 0.5) / count - 0.5).reshape(2, -1)
    places = new.onto(old, x[..., None] + across, y[..., None] + up)
    x, y = np.nan_to_num(places, nan=-_FAR).clip(-_FAR, _FAR)
    if method != "bilinear":
        return np.rint(y).astype(np.intp), np.rint(x).astype(np.intp), np.full(x.shape, count**-2.0)
    rows, columns = np.floor(y) + np.array([0, 0, 1, 1]), np.floor(x) + np.array([0, 1, 0, 1])
    weights = (1 - np.abs(y - rows)) * (1 - np.abs(x - columns))
    return rows.astype(np.intp), columns.astype(np.intp), weights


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
