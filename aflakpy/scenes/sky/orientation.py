"""The shape of a map's pixels, and the turn that puts north up.

A turned map is seen through an upright window, which shares its middle with the map's pixels.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from aflakpy.data.astro.sky import Sky
from aflakpy.scenes.scene import Turn, Window
from aflakpy.types.aliases import Floats

_ALIKE = 1e-3


def aspect_of(sky: Sky | None) -> float:
    """Return the height of a pixel over its width."""
    if sky is None:
        return 1.0
    width, height = np.hypot(*sky.matrix)
    is_oblong = min(width, height) > 0 and abs(height / width - 1) > _ALIKE
    return float(height / width) if is_oblong else 1.0


def offsets_from(sky: Sky, origin: tuple[float, float], x: ArrayLike, y: ArrayLike) -> Floats:
    """Return how far pixels lie east and north of another, in degrees on its tangent plane."""
    order = -1 if sky.is_swapped else 1
    (lon0, lat0), (lon, lat) = (np.radians(sky.to_world(*at))[::order] for at in (origin, (x, y)))
    across = np.cos(lat) * np.cos(lon - lon0)
    east = np.cos(lat) * np.sin(lon - lon0)
    north = np.cos(lat0) * np.sin(lat) - np.sin(lat0) * across
    depth = np.sin(lat0) * np.sin(lat) + np.cos(lat0) * across
    return np.asarray(np.degrees(np.array([east, north]) / np.where(depth > 0, depth, np.nan)))


@lru_cache(maxsize=64)
def steps_at(sky: Sky, at: tuple[float, float]) -> Floats | None:
    """Return the matrix from pixels to degrees east and north; None if that is off the sky."""
    steps = offsets_from(sky, at, at[0] + np.array([0.01, 0]), at[1] + np.array([0, 0.01])) * 100
    return steps if np.isfinite(steps).all() and np.linalg.det(steps) else None


def north_up(sky: Sky, at: tuple[float, float]) -> Turn | None:
    """Return the turn that puts north up and east left, or None if they are so already."""
    if (steps := steps_at(sky, at)) is None:
        return None
    width = float(np.hypot(*steps[:, 0]))
    turn = np.linalg.solve(steps, np.diag([-width, width * aspect_of(sky)]))
    (a, b), (c, d) = turn.tolist()
    return None if np.allclose(turn, np.eye(2), atol=_ALIKE / 10) else ((a, b), (c, d))


def onto_map(points: ArrayLike, window: Window, turn: Turn | None) -> Floats:
    """Return the pixels that are seen at points of a window. x and y are along the last axis."""
    points = np.asarray(points, np.float64)
    return points if turn is None else (points - window.middle) @ np.transpose(turn) + window.middle


def into_window(points: ArrayLike, window: Window, turn: Turn | None) -> Floats:
    return onto_map(points, window, undone(turn))


def undone(turn: Turn | None) -> Turn | None:
    if turn is None:
        return None
    (a, b), (c, d) = np.linalg.inv(turn).tolist()
    return (a, b), (c, d)


def around(window: Window, turn: Turn | None) -> Window:
    """Return the least window that holds a turned one."""
    if turn is None:
        return window
    corners = [(x, y) for x in window[:2] for y in window[2:]]
    x, y = onto_map(corners, window, turn).T
    return Window(x.min(), x.max(), y.min(), y.max())
