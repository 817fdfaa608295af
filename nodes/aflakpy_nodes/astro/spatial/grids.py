"""Parts of the sky, and other grids on it."""

import math
from collections.abc import Callable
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
    node,
    quietly,
    require,
)

_PROBES = 32  # new pixels over which the sharing of noise is averaged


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
    is_swapped = sky.names[0].endswith(("DEC", "LAT", "LT"))
    across, up = _limits(longitudes, "RA" in sky.names), _limits(latitudes, False)

    def work(block: blocks.Block) -> NDArray[np.bool_]:
        y, x = np.mgrid[block.index]
        longitude, latitude = sky.to_world(x, y)[:: -1 if is_swapped else 1]
        inside = np.isfinite(longitude)
        if across:
            start, span = across[0], (across[1] - across[0] + 180) % 360 - 180
            inside &= (longitude - min(start, start + span)) % 360 <= abs(span)
        if up:
            inside &= (latitude >= min(up)) & (latitude <= max(up))
        return np.asarray(inside)

    shape = data.shape[-2:]
    inside = np.asarray(blocks.assemble(work, blocks.slabs(shape), shape, bool))
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    if not len(rows):
        centre = ", ".join(f"{n:.5f}" for n in sky.to_world(shape[1] / 2, shape[0] / 2))
        raise AflakError(
            f"No pixel lies within these limits. The field is centred on {centre} degrees."
        )
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return data[(*(slice(None) for _ in data.shape[:-2]), *box)]


@node("astro.reproject", version=2)
def reproject(
    data: Images, like: Images, *, method: Literal["bilinear", "nearest", "exact"] = "bilinear"
) -> Annotated[Array, AxesOf("data")]:
    """Put an image or a cube on another's grid of the sky.

    Needs an extra: pip install "aflakpy[reproject]". Surface brightness is kept, so values per
    pixel are scaled to the new pixels. Blanks do not spread.

    Parameters
    ----------
    data
        An image or a cube.
    like
        One whose grid is wanted.
    method
        Exact averages by area, and is the one for larger pixels. It is slow, and loses precision
        below 0.05 arcsec.

    Returns
    -------
    result
        The data on the new grid; NaN where it is not covered.
    """
    library = require("reproject", extra="reproject")
    source, target = _sky_of(data, "data"), _sky_of(like, "like")
    shape = (*data.shape[:-2], *like.shape[-2:])
    is_per_pixel = dict(zip(data.unit.bases, data.unit.powers, strict=True)).get(u.pix) == -1
    gain = target.pixel_area / source.pixel_area if is_per_pixel else 1.0
    order = {"bilinear": "bilinear", "nearest": "nearest-neighbor"}.get(method)

    def moved(images: NDArray[Any]) -> NDArray[Any]:
        function = library.reproject_interp if order else library.reproject_exact
        options = {"order": order} if order else {}
        with quietly():
            pair = images.astype(np.float64), source.wcs
            wanted = (*images.shape[:-2], *shape[-2:])
            return np.asarray(function(pair, target.wcs, wanted, return_footprint=False, **options))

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

    scale = np.sqrt(target.pixel_area / source.pixel_area)
    height, width = data.shape[-2:]
    middle = np.nan_to_num(source.onto(target, np.array([width / 2]), np.array([height / 2])))
    reach = min(width, height) / scale / 4 + 1
    probes = np.rint(
        middle.T[:, ::-1] + np.random.default_rng(0).uniform(-reach, reach, (_PROBES, 2))
    )
    taps = partial(_taps, target, source, method, scale)
    step = data.noise.regridded(data.shape, taps, probes.astype(np.intp), scale, shape[-2:])
    return data.derive(
        whole(data.read, gain, data.dtype),
        axes=(*data.axes[:-2], *like.axes[-2:]),
        variance=variance if data.has_variance else None,
        noise=step.noise,
    )


def _taps(
    new: Sky, old: Sky, method: str, scale: float, y: NDArray[Any], x: NDArray[Any]
) -> tuple[Indices, Indices, Floats]:
    """Return the old rows and columns that each new pixel is made from, with their weights."""
    count = min(math.ceil(8 * scale), 48) if method == "exact" else 1  # points across a new pixel
    up, across = ((np.indices((count, count)) + 0.5) / count - 0.5).reshape(2, -1)
    x, y = np.nan_to_num(new.onto(old, x[..., None] + across, y[..., None] + up))
    if method != "bilinear":
        return np.rint(y).astype(np.intp), np.rint(x).astype(np.intp), np.full(x.shape, count**-2.0)
    rows, columns = np.floor(y) + np.array([0, 0, 1, 1]), np.floor(x) + np.array([0, 1, 0, 1])
    weights = (1 - np.abs(y - rows)) * (1 - np.abs(x - columns))
    return rows.astype(np.intp), columns.astype(np.intp), weights


def _sky_of(array: Array, name: str) -> Sky:
    if array.sky is None:
        raise AflakError(f'"{name}" has no sky coordinates.')
    return array.sky


def _limits(text: str, in_hours: bool) -> list[float]:
    from astropy.coordinates import Angle

    parts = [part.strip() for part in text.split(",")] if text.strip() else []
    try:
        with quietly():
            units = (
                u.hourangle if in_hours and (":" in part or " " in part) else u.deg
                for part in parts
            )
            limits = [float(Angle(part, unit).deg) for part, unit in zip(parts, units, strict=True)]
    except (ValueError, u.UnitsError):
        limits = [0.0]
    if len(limits) not in (0, 2):
        raise AflakError(f'"{text[:80]}" is not two angles with a comma between them.')
    return limits
