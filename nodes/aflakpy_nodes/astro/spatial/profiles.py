"""Cuts along a path, and averages in rings."""

import math
from itertools import pairwise
from typing import Annotated

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Axes,
    AxesOf,
    Floats,
    LinearAxis,
    Range,
    Region,
    Shape,
    Unit,
    node,
)
from aflakpy_nodes.astro.spatial.pooling import pooled
from aflakpy_nodes.astro.spatial.rings import Rings

ImageOrCube = Annotated[Array, Axes(2, most=3)]

_WHOLE_FIELD = Region()
_LONGEST_CUT = 100_000
_NEARLY_SQUARE = 0.999  # of a pixel's shorter side to its longer


@node("astro.position_velocity", version=2, title="Position-velocity cut")
def position_velocity(
    data: ImageOrCube,
    path: Region = _WHOLE_FIELD,
    *,
    width: Annotated[int, Range(1, 200), Unit("pixels")] = 1,
) -> Annotated[Array, AxesOf("data", drop_last=2, add_last=1)]:
    """Sample a cube along a path, once for each pixel of its length, by bilinear interpolation.

    Parameters
    ----------
    data
        A cube, or an image for a plain profile.
    path
        A line, several that join end to end, or a polygon, whose corners are followed from first
        to last. With all, the middle row.
    width
        How many pixels to average across the path.

    Returns
    -------
    result
        [channel, offset], with the offset counted from the middle of the path; NaN off the field.
    """
    height, columns = data.shape[-2:]
    middle = float(height // 2)
    shape = _only_shape(_joined(path), data, ("line", "polygon")) or Shape(
        "line", (0, middle, columns - 1, middle)
    )
    corners = shape.vertices[np.r_[True, np.diff(shape.vertices, axis=0).any(axis=1)]]
    legs = np.diff(corners, axis=0)
    lengths = np.hypot(*legs.T)
    # On oblong pixels each leg has its own scale. Steps are as long as those of the first.
    scales, unit = _scales(data, legs / lengths[:, None])
    ends = np.r_[0, np.cumsum(lengths * (scales / scales[:1]).round(12))]
    if not 1 <= ends[-1] <= _LONGEST_CUT:
        raise AflakError(f"The path must be 1 to {_LONGEST_CUT:,} pixels long.")
    count = math.floor(ends[-1] + 1e-9) + 1
    along = np.arange(count) + (ends[-1] - count + 1) / 2
    leg = np.clip(np.searchsorted(ends, along, side="right") - 1, 0, len(legs) - 1)
    forward = legs[leg] / np.diff(ends)[leg, None]
    centres = corners[leg] + forward * (along - ends[leg])[:, None]
    across = (legs / lengths[:, None])[leg, ::-1] * (-1, 1)
    aside = (np.arange(width) - (width - 1) / 2)[:, None, None] * across
    points = (centres + aside)[..., None, :]  # [across, along, corner, (x, y)]
    pixels = np.floor(points) + np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    weights = (1 - np.abs(points - pixels)).prod(axis=-1)
    size = np.array([columns, height])
    used = ((pixels >= 0) & (pixels < size) & (points >= -0.5) & (points <= size - 0.5)).all(
        axis=-1
    )
    if not used.any():
        raise AflakError(f"The path {shape} misses the field of {columns} x {height} pixels.")
    x, y = pixels[used].astype(np.intp).T
    values, variance, noise = pooled(data, count, np.nonzero(used)[1], y, x, weights[used])
    step = float(scales[0])
    offset = LinearAxis("OFFSET", unit, -step * (count - 1) / 2, step)
    return data.derive(values, axes=(*data.axes[:-2], offset), variance=variance, noise=noise)


@node("astro.radial_profile", version=2)
def radial_profile(
    data: ImageOrCube,
    outline: Region = _WHOLE_FIELD,
    *,
    step: Annotated[float, Range(min=0.1), Unit("pixels")] = 1.0,
) -> Annotated[Array, AxesOf("data", drop_last=2, add_last=1)]:
    """Average an image or a cube in rings. A pixel belongs to the ring that holds its centre.

    Parameters
    ----------
    data
        An image, or a cube for a spectrum of each ring.
    outline
        The outermost ring: a circle, or an ellipse for an inclined disc. A point gives just the
        centre, and all means the middle of the field; their rings are round on the sky.
    step
        The width of a ring, in pixels along the ellipse's first axis.

    Returns
    -------
    result
        The mean of each ring, at its middle radius; NaN where it has no valid pixel.
    """
    height, width = data.shape[-2:]
    shape = _only_shape(outline, data, ("circle", "ellipse", "point"))
    x0, y0, *rest = shape.numbers if shape else ((width - 1) / 2, (height - 1) / 2)
    major, minor, degrees = (rest if len(rest) == 3 else (*rest * 2, 0.0)) if rest else _ring(data)
    if not major or not minor:
        raise AflakError(f"The outline {shape} has no size.")
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rings = Rings(x0, y0, cos, sin, major / minor, step, major if rest else math.inf)
    if (found := rings.means(data)) is None:
        raise AflakError(f"The outline {shape} holds no pixel of the field of {width} x {height}.")
    values, variance, noise = found
    scales, unit = _scales(data, np.array([(cos, sin)]))
    scale = float(scales[0])
    if rest and outline.shapes[0].size_unit == "arcsec":  # oblong pixels turn an ellipse's axes
        scale = outline.shapes[0].sizes[0] / major
    axis = LinearAxis("RADIUS", unit, scale * step / 2, scale * step)
    return data.derive(values, axes=(*data.axes[:-2], axis), variance=variance, noise=noise)


def _only_shape(region: Region, data: Array, kinds: tuple[str, ...]) -> Shape | None:
    """Return it in the pixels of the data."""
    if len(region.shapes) > 1 or any(s.kind not in kinds or s.sign for s in region.shapes):
        raise AflakError(f"This takes one {' or '.join(kinds)}, not {str(region)[:80]}.")
    placed = region.on(data, rigid=True).shapes
    if len(placed) > 1 or any(shape.kind not in kinds for shape in placed):
        raise AflakError(f"The region {str(region)[:80]} reaches far outside the field.")
    return placed[0] if placed else None


def _ring(data: Array) -> tuple[float, float, float]:
    """Return the axes and the angle, in pixels, of a small circle on the sky."""
    if not data.sky:
        return 1.0, 1.0, 0.0
    _, (coarse, fine), (_, (x, y)) = np.linalg.svd(data.sky.matrix)
    if fine > _NEARLY_SQUARE * coarse:
        return 1.0, 1.0, 0.0
    return 1.0, float(fine / coarse), math.degrees(math.atan2(y, x))


def _joined(path: Region) -> Region:
    """Return lines that join end to end as the polygon that has their corners."""
    lines = path.shapes
    if len(lines) < 2 or any(line.kind != "line" or line.sign for line in lines):
        return path
    if any(a.numbers[2:] != b.numbers[:2] or a.frame != b.frame for a, b in pairwise(lines)):
        return path
    corners = (*lines[0].numbers[:2], *(n for line in lines for n in line.numbers[2:]))
    return Region((Shape("polygon", corners, lines[0].frame),))


def _scales(data: Array, directions: Floats) -> tuple[Floats, str]:
    """Return the length of one pixel in each direction, and their unit."""
    if not data.sky:
        return np.ones(len(directions)), "pix"
    return 3600 * np.hypot(*data.sky.matrix @ directions.T), "arcsec"
