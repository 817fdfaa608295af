"""Projects 3-D points into an image, the nearest point winning each pixel."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aflakpy.graph.display import Display
from aflakpy.scenes.colours import ColourScale, class_scale, colour_scale
from aflakpy.scenes.scene import Points3D, Window
from aflakpy.types.aliases import Floats

WHOLE = Window(-1.05, 1.05, -1.05, 1.05)  # all but strays are scaled to fit the unit sphere
_DEPTH_LEVELS = 1 << 22
_STRAYS = 0.01  # of the points, on any side
_EMPTY = np.iinfo(np.int32).max


def rotation(display: Display) -> Floats:
    """Return the rows right, up and away, for a camera that orbits with z upwards."""
    azimuth, elevation = math.radians(display.azimuth), math.radians(display.elevation)
    right = np.array([-math.sin(azimuth), math.cos(azimuth), 0])
    level = np.array([math.cos(azimuth), math.sin(azimuth), 0])
    away = -(level * math.cos(elevation) + np.array([0, 0, math.sin(elevation)]))
    return np.array([right, np.cross(right, away), away])


def splat(
    points: Points3D, display: Display, window: Window, size: tuple[int, int]
) -> tuple[NDArray[np.uint8], ColourScale]:
    """Return an RGBA image with its top row first, transparent where there is no point."""
    width, height = size
    valid = np.isfinite(points.xyz).all(axis=1)
    xyz = points.xyz[valid]
    values = xyz[:, 2] if points.values is None else points.values[valid]
    if points.classes:
        scale = class_scale(points.classes)
    else:
        stretch = "linear" if display.stretch == "auto" else display.stretch
        scale = colour_scale(
            values[:: 1 + len(values) // 20_000], replace(display, stretch=stretch)
        )
    nearest = np.full(height * width, _EMPTY, np.int32)
    if len(xyz):
        body = _without_strays(xyz)
        middle = (body.min(axis=0) + body.max(axis=0)) / 2
        centred = xyz - middle
        own = centred if body is xyz else body - middle
        radius = math.sqrt(np.einsum("ij,ij->i", own, own).max()) or 1.0
        x, y, depth = rotation(display) @ centred.T / radius
        column = np.floor((x - window.left) * (width / window.width))
        row = np.floor((window.top - y) * (height / window.height))
        side = 3 if len(xyz) < 5_000 else 2 if len(xyz) < 100_000 else 1
        seen = (column >= 0) & (column <= width - side) & (row >= 0) & (row <= height - side)
        # With depth above colour in one integer, a plain minimum is the z-buffer.
        keys = ((depth[seen].clip(-2, 2) + 2) * (_DEPTH_LEVELS / 4)).astype(np.int32) << 8
        keys |= scale.indices(values[seen])
        place = (row[seen] * width + column[seen]).astype(np.intp)
        for down, across in np.ndindex(side, side):
            np.minimum.at(nearest, place + down * width + across, keys)
    image = scale.table[nearest & 0xFF]
    image[nearest == _EMPTY] = 0
    return image.reshape(height, width, 4), scale


def _without_strays(xyz: Floats) -> Floats:
    """Leave out the few points that lie further from the rest than the rest is wide."""
    sample = xyz[:: 1 + len(xyz) // 20_000]
    low = np.quantile(sample, _STRAYS, axis=0, method="lower")
    high = np.quantile(sample, 1 - _STRAYS, axis=0, method="higher")
    margin = (high - low).max()
    is_near = ((xyz >= low - margin) & (xyz <= high + margin)).all(axis=1)
    return xyz if not margin or is_near.all() else xyz[is_near]
