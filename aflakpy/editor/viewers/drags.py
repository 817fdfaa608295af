"""The gestures of a viewer that change what is seen, or move a handle."""

from collections.abc import Callable

from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.viewers.handles.placed import Mover, digits_for
from aflakpy.editor.viewers.picture import Picture
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.graph.layout import Point
from aflakpy.scenes.scene import Curve, Window

_DEGREES_PER_PIXEL = 0.4


def pan(
    viewer: ViewerState, picture: Picture, start: Pointer, on_click: Callable[[], object] | None
) -> Drag:
    plot, moved = picture.plot, False
    fits_y = isinstance(picture.main, Curve) and not (viewer.window and viewer.window.height)
    x, y = plot.to_scene(start.at)
    while (pointer := (yield)).button:
        moved = moved or pointer.left(start)
        if moved:
            dx, dy = x - plot.to_scene(pointer.at)[0], y - plot.to_scene(pointer.at)[1]
            left, right, bottom, top = plot.window
            heights = (0.0, 0.0) if fits_y else (bottom + dy, top + dy)
            viewer.zoom_to(Window(left + dx, right + dx, *heights))
    if on_click and not moved:
        on_click()


def zoomed(window: Window, factors: Point, around: Point) -> Window | None:
    """Return None at the limits, past which floats or patience run out."""
    (x, y), (across, up) = around, factors
    left, right = (x + (edge - x) / across for edge in window[:2])
    bottom, top = (y + (edge - y) / up for edge in window[2:])
    is_sane = 1e-9 * max(abs(left), abs(right)) < right - left < 1e100
    return Window(left, right, bottom, top) if is_sane else None


def move_handle(viewer: ViewerState, start: Pointer, id: str, mover: Mover) -> Drag:
    moved = False
    while (pointer := (yield)).button:
        moved = moved or pointer.at != start.at
        if moved:
            viewer.set_value(id, mover(pointer.at))


def swipe(viewer: ViewerState, picture: Picture) -> Drag:
    area = picture.plot.area
    while (pointer := (yield)).button:
        viewer.divider = min(1.0, max(0.0, (pointer.at[0] - area.left) / area.width))


def orbit(viewer: ViewerState, start: Pointer) -> Drag:
    viewer.is_orbiting = True
    try:
        yield from _orbit(viewer, start)
    finally:
        viewer.is_orbiting = False


def _orbit(viewer: ViewerState, start: Pointer) -> Drag:
    display = viewer.display
    while (pointer := (yield)).button:
        dx, dy = (
            _DEGREES_PER_PIXEL * (now - then)
            for now, then in zip(pointer.at, start.at, strict=True)
        )
        azimuth, elevation = (
            (display.azimuth - dx) % 360,
            max(-90.0, min(90.0, display.elevation + dy)),
        )
        viewer.restyle(azimuth=round(azimuth, 1), elevation=round(elevation, 1))


def move_limit(viewer: ViewerState, picture: Picture, start: Pointer) -> Drag:
    """Drag the upper half of the colour bar to move the upper limit, the lower for the lower."""
    scale, bar = picture.scale, picture.bar
    assert scale and bar
    span, held = scale.high - scale.low, bar.fraction(start.at)
    step = span / bar.length
    while (pointer := (yield)).button:
        if pointer.left(start):
            low, high, rise = scale.low, scale.high, (bar.fraction(pointer.at) - held) * span
            if held > 0.5:
                high = max(high + rise, low + 4 * step)
            else:
                low = min(low + rise, high - 4 * step)
            digits = digits_for(step)
            viewer.restyle(interval="manual", low=round(low, digits), high=round(high, digits))
