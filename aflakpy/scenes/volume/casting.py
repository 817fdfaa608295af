"""Casts parallel rays through voxels by shear-warp (Lacroute and Levoy 1994).

The planes across the axis nearest to the rays are slid until the rays run straight through them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aflakpy.types.aliases import Floats

_DEPTH = 40.0  # the optical depth across the whole volume, were it all at the upper limit


class Cast(NamedTuple):
    image: Floats
    corner: Floats  # where in the volume the ray of pixel [0, 0] passes
    axes: tuple[int, int]  # of the volume, along which the image's rows and columns step


def brightest_along(values: Floats, way: Floats) -> Cast:
    """Return the maximum along each ray. `way` is their direction, in voxels along each axis."""
    cast, planes = _sheared(values, way, -np.inf)
    for plane, place in planes:
        np.maximum(cast.image[place], plane, out=cast.image[place])
    return cast


def seen_through(values: Floats, way: Floats, low: float, high: float, step: float) -> Cast:
    """Return what is seen of voxels that glow and hide more as they rise from `low` to `high`.

    `step` is the length of a ray between two planes, as a share of the volume's size.
    """
    cast, planes = _sheared(values, way, 0.0)
    clear, opacity = np.ones_like(cast.image), np.float32(_DEPTH * step)
    for plane, place in planes:
        shade = np.clip(plane, np.float32(low), np.float32(high))
        shade -= np.float32(low)
        shade /= np.float32(high - low)
        hidden = np.minimum(shade * opacity, 1) * clear[place]
        clear[place] -= hidden
        cast.image[place] += hidden * shade
    return cast._replace(image=low + cast.image * (high - low))


def _sheared(
    values: Floats, way: Floats, empty: float
) -> tuple[Cast, Iterator[tuple[Floats, tuple[slice, ...]]]]:
    """Return an empty image, and each plane with its place on that, the nearest first."""
    along = int(np.abs(way).argmax())
    first, second = (axis for axis in range(3) if axis != along)
    planes = np.moveaxis(values, along, 0)
    shifts = -np.outer(np.arange(len(planes)), way[[first, second]] / way[along]).round()
    corner = np.zeros(3)
    corner[[first, second]] = shifts.min(axis=0)
    starts = (shifts - shifts.min(axis=0)).astype(int)
    image = np.full(starts.max(axis=0) + planes.shape[1:], empty, np.float32)
    places = [tuple(map(slice, start, start + planes.shape[1:])) for start in starts]
    order = range(len(planes))[:: 1 if way[along] > 0 else -1]
    return Cast(image, corner, (first, second)), ((planes[n], places[n]) for n in order)
