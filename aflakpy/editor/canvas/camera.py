"""From the graph's coordinates to the canvas's: `screen = graph * zoom + offset`."""

from dataclasses import dataclass

from aflakpy.editor.controls.geometry import Rect
from aflakpy.graph.layout import Point

MIN_ZOOM, MAX_ZOOM = 0.03, 3.0


@dataclass(frozen=True)
class Camera:
    zoom: float = 1.0
    offset: Point = (40.0, 40.0)

    @classmethod
    def showing(cls, what: Rect, within: Rect, *, least: float = MIN_ZOOM) -> "Camera":
        fit = min(within.width / max(what.width, 1), within.height / max(what.height, 1))
        return cls(min(1.0, max(least, fit))).pinning(what.centre, within.centre)

    def to_screen(self, point: Point) -> Point:
        return point[0] * self.zoom + self.offset[0], point[1] * self.zoom + self.offset[1]

    def to_graph(self, point: Point) -> Point:
        return (point[0] - self.offset[0]) / self.zoom, (point[1] - self.offset[1]) / self.zoom

    def rect_to_screen(self, rect: Rect) -> Rect:
        return Rect(*self.to_screen(rect[:2]), *self.to_screen(rect[2:]))

    def rect_to_graph(self, rect: Rect) -> Rect:
        return Rect(*self.to_graph(rect[:2]), *self.to_graph(rect[2:]))

    def pinning(self, point: Point, on_screen: Point) -> "Camera":
        x, y = on_screen[0] - point[0] * self.zoom, on_screen[1] - point[1] * self.zoom
        return Camera(self.zoom, (x, y))

    def zoomed(self, factor: float, around: Point) -> "Camera":
        zoom = min(MAX_ZOOM, max(MIN_ZOOM, self.zoom * factor))
        return Camera(zoom).pinning(self.to_graph(around), around)
