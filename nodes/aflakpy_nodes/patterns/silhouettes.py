"""Shapes against a plain background, and their outlines as strings."""

from typing import Annotated, Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Image,
    Pictures,
    Range,
    Table,
    Unit,
    node,
    progress,
    resized,
)

# Freeman's directions as (y, x), anticlockwise from east.
_STEPS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


@node("patterns.silhouette", version=1)
def silhouette(image: Image) -> Annotated[Array, AxesOf("image")]:
    """Part a shape from its background, whether it is the darker or the lighter.

    The threshold is Otsu's (1979).

    Parameters
    ----------
    image
        The picture. The background is whatever holds most of its border.

    Returns
    -------
    result
        1 on the shape, and 0 elsewhere.
    """
    return image.derive(shape_in(image.data), unit=u.dimensionless_unscaled)


def shape_in(pixels: NDArray[Any]) -> NDArray[np.bool_]:
    from skimage.filters import threshold_otsu

    known = np.isfinite(pixels)
    if not known.any() or np.ptp(pixels[known]) == 0:
        if known.all() or not known.any():
            raise AflakError("The picture is blank, so it shows no shape.")
        return np.asarray(known)  # a shape on a transparent ground
    light = pixels > threshold_otsu(pixels[known])
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    # A shape that is cropped tightly may hold much of the border, but seldom the corners.
    votes = border.mean() + light[[0, 0, -1, -1], [0, -1, 0, -1]].mean()
    return np.asarray(known & (~light if votes > 1 else light))


@node("patterns.chain_codes", version=1)
def chain_codes(
    pictures: Pictures, *, size: Annotated[int, Range(8, 1024), Unit("pixels")] = 48
) -> Table:
    """Write the outline of each picture's largest shape as a chain code (Freeman 1961).

    Parameters
    ----------
    pictures
        Shapes on a plain background.
    size
        To which each shape's longer side is first scaled, in pixels.

    Returns
    -------
    result
        label and code. A code has a letter for each step: a for east, then anticlockwise to h.
    """
    codes = []
    for done, image in enumerate(pictures.images):
        progress(done, len(pictures))
        shape = shape_in(image if image.ndim == 2 else image.mean(axis=0))
        rows, columns = (np.flatnonzero(shape.any(axis=axis)) for axis in (1, 0))
        cropped = shape[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        height, width = (max(1, round(n * size / max(cropped.shape))) for n in cropped.shape)
        small = resized(cropped, height, width)
        codes.append(traced(small >= 0.4 * small.max()))
    return Table({"label": pictures.labels, "code": np.array(codes)})


def traced(shape: NDArray[np.bool_]) -> str:
    """Follow the largest part anticlockwise, from the leftmost of its lowest pixels."""
    from scipy import ndimage

    parts, _ = ndimage.label(np.pad(shape, 1), np.ones((3, 3)))
    inside = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    y, x = start = tuple(np.argwhere(inside)[0].tolist())
    heading, steps = 0, list[int]()
    while True:
        turns = ((heading + 6 + n) % 8 for n in range(8))
        heading = next((h for h in turns if inside[y + _STEPS[h][0], x + _STEPS[h][1]]), -1)
        if heading < 0 or (steps and (y, x) == start and heading == steps[0]):
            return "".join("abcdefgh"[step] for step in steps)
        steps.append(heading)
        y, x = y + _STEPS[heading][0], x + _STEPS[heading][1]
