"""Between a scene's coordinates and the screen, and between the pixels of two images."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from aflakpy.data.astro.sky import Sky
from aflakpy.editor.controls.geometry import Path, Rect
from aflakpy.graph.layout import Point
from aflakpy.scenes.compose import grid_of
from aflakpy.scenes.scene import Scene, Turn, Window
from aflakpy.scenes.sky.orientation import into_window, onto_map

_FAR = 20_000.0  # off any screen, yet near enough for the rasteriser to be exact


@dataclass(frozen=True)
class Plot:
    area: Rect
    window: Window
    turn: Turn | None = None

    @property
    def upright(self) -> "Plot":
        """For what is placed in the window, and not on a map that is turned in it."""
        return Plot(self.area, self.window) if self.turn else self

    def to_screen(self, points: ArrayLike) -> Path:
        """Convert data to pixels. `points` has x and y along its last axis."""
        origin = self.window.left, self.window.top
        placed = (into_window(points, self.window, self.turn) - origin) * self._scale + self.area[
            :2
        ]
        return np.asarray(np.clip(placed, -_FAR, _FAR))

    def screen_x(self, x: float) -> float:
        return float(self.upright.to_screen((x, 0))[0])

    def screen_y(self, y: float) -> float:
        return float(self.upright.to_screen((0, y))[1])

    def to_scene(self, point: Point) -> Point:
        across, up = self._scale
        x = self.window.left + (point[0] - self.area.left) / across
        y = self.window.top + (point[1] - self.area.top) / up
        x, y = onto_map((x, y), self.window, self.turn).tolist()
        return x, y

    @property
    def _scale(self) -> Point:
        return self.area.width / self.window.width, -self.area.height / self.window.height


def squared(window: Window, area: Rect, aspect: float = 1.0) -> Window:
    """Widen `window` until a step along y is `aspect` times as long in `area` as one along x."""
    scale = max(window.width / area.width, aspect * window.height / area.height)
    x, y = window.middle
    across, up = scale * area.width / 2, scale * area.height / 2 / aspect
    return Window(x - across, x + across, y - up, y + up)


@dataclass(frozen=True, eq=False)
class PixelMap:
    """An affine map, which is as good as the WCS over the field of one cube."""

    matrix: Path
    shift: Path

    def __call__(self, points: ArrayLike) -> Path:
        return np.asarray(points, np.float64) @ self.matrix + self.shift

    def inverse(self, point: Point) -> Point:
        x, y = (np.asarray(point) - self.shift) @ np.linalg.inv(self.matrix)
        return float(x), float(y)


SAME_PIXELS = PixelMap(np.eye(2), np.zeros(2))


@lru_cache(maxsize=64)
def pixel_map(source: Sky | None, target: Sky | None, near: Point) -> PixelMap | None:
    """Return where the pixels of `source` about `near` lie on `target`; None if nowhere."""
    if source is None or target is None or source == target:
        return SAME_PIXELS
    x, y = near
    try:
        at, across, up = np.column_stack(source.onto(target, [x, x + 1, x], [y, y, y + 1]))
    except (ValueError, TypeError):  # frames that astropy cannot relate
        return None
    matrix = np.array([across - at, up - at])
    return PixelMap(matrix, at - (x, y) @ matrix) if np.isfinite(matrix).all() else None


def pixels_onto(scene: Scene, sky: Sky | None, bounds: Window | None) -> PixelMap | None:
    """Images without coordinates are taken to match only if they have the same shape."""
    is_related = (scene.sky and sky) or (scene.square and scene.bounds == bounds)
    x, y = grid_of(scene).middle.tolist()
    return pixel_map(scene.sky, sky, (x, y)) if is_related else None
