"""Parts of the sky, and other grids on it."""

from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Images,
    Sky,
    blocks,
    node,
    quietly,
    require,
)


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


@node("astro.reproject", version=1)
def reproject(
    data: Images, like: Images, *, method: Literal["bilinear", "nearest", "exact"] = "bilinear"
) -> Annotated[Array, AxesOf("data")]:
    """Put an image or a cube on another's grid of the sky.

    Needs an extra: pip install "aflakpy[reproject]". Surface brightness is kept, so values per
    pixel are scaled to the new pixels. Blanks do not spread. The errors are dropped.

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

    def work(block: blocks.Block) -> NDArray[Any]:
        values = data.read(block.index[:-2])
        valid = values == values
        total, weight = moved(np.stack([np.where(valid, values, 0), valid]))
        return np.asarray(gain * total / np.where(weight >= 0.5, weight, np.nan))

    cost = max(1, data.shape[-1] * data.shape[-2] // (shape[-1] * shape[-2]))
    pixels = blocks.assemble(work, blocks.planes(shape, cost=cost), shape, data.dtype)
    return data.derive(pixels, axes=(*data.axes[:-2], *like.axes[-2:]))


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
