"""Cuts along a path, and averages in rings."""

import math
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

ImageOrCube = Annotated[Array, Axes(2, most=3)]

_WHOLE_FIELD = Region()
_LONGEST_CUT = 100_000


@node("astro.position_velocity", version=1, title="Position-velocity cut")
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
        A line, or a polygon, whose corners are followed from first to last. With all, the middle
        row.
    width
        How many pixels to average across the path.

    Returns
    -------
    result
        [channel, offset], with the offset counted from the middle of the path; NaN off the field.
    """
    height, columns = data.shape[-2:]
    middle = float(height // 2)
    shape = _only_shape(path, data, ("line", "polygon")) or Shape(
        "line", (0, middle, columns - 1, middle)
    )
    corners = shape.vertices[np.r_[True, np.diff(shape.vertices, axis=0).any(axis=1)]]
    legs = np.diff(corners, axis=0)
    ends = np.r_[0, np.cumsum(np.hypot(*legs.T))]
    if not 1 <= ends[-1] <= _LONGEST_CUT:
        raise AflakError(f"The path must be 1 to {_LONGEST_CUT:,} pixels long.")
    count = math.floor(ends[-1] + 1e-9) + 1
    along = np.arange(count) + (ends[-1] - count + 1) / 2
    leg = np.clip(np.searchsorted(ends, along, side="right") - 1, 0, len(legs) - 1)
    forward = legs[leg] / np.diff(ends)[leg, None]
    centres = corners[leg] + forward * (along - ends[leg])[:, None]
    aside = (np.arange(width) - (width - 1) / 2)[:, None, None] * forward[:, ::-1] * (-1, 1)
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
    step, unit = _scale(data, forward.mean(axis=0) if len(legs) == 1 else forward[0])
    offset = LinearAxis("OFFSET", unit, -step * (count - 1) / 2, step)
    return data.derive(values, axes=(*data.axes[:-2], offset), variance=variance, noise=noise)


@node("astro.radial_profile", version=1)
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
        centre, and all means the middle of the field.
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
    major, minor, degrees = rest if len(rest) == 3 else (*(rest or [math.inf]) * 2, 0.0)
    if not major or not minor:
        raise AflakError(f"The outline {shape} has no size.")
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    dy, dx = np.arange(height)[:, None] - y0, np.arange(width) - x0
    radius = np.hypot(
        dx * cos + dy * sin, (dy * cos - dx * sin) * (1 if major == minor else major / minor)
    )
    y, x = np.nonzero(radius < major)
    if not len(y):
        raise AflakError(f"The outline {shape} holds no pixel of the field of {width} x {height}.")
    ring = (radius[y, x] / step).astype(np.intp)
    values, variance, noise = pooled(data, int(ring.max()) + 1, ring, y, x)
    scale, unit = _scale(data, np.array([cos, sin]))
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


def _scale(data: Array, direction: Floats) -> tuple[float, str]:
    """Return the length of one pixel in that direction, and its unit."""
    return (
        (3600 * float(np.hypot(*data.sky.matrix @ direction)), "arcsec")
        if data.sky
        else (1.0, "pix")
    )
