"""Drawing: shapes and painted pixels on a map, a lasso on a scatter plot, or pen strokes."""

import itertools
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from string import ascii_uppercase

import numpy as np

from aflakpy.builtin_types.drawing import Drawing
from aflakpy.data.array import Array
from aflakpy.data.region import Region, Shape
from aflakpy.editor.controls.geometry import Path, inside, simplified
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.viewers.handles import shape_grips
from aflakpy.editor.viewers.handles.outline import Outline
from aflakpy.editor.viewers.handles.placed import digits_for
from aflakpy.editor.viewers.handles.regions import new_region, region_to_draw_in
from aflakpy.editor.viewers.picture import Picture
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.graph.layout import Point
from aflakpy.graph.queries import is_looped_over
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Points

TOOLS = {
    "point": "Point",
    "circle": "Circle",
    "annulus": "Annulus",
    "ellipse": "Ellipse",
    "box": "Box",
    "polygon": "Polygon",
    "line": "Cut line",
    "paint": "Paint pixels",
}
MOST_PIXELS = 200_000
_POLYGON_TOLERANCE = 4.0  # on the screen


def is_on_sky(viewer: ViewerState, region: Region) -> bool:
    """Return whether a shape that is drawn into a region here is fixed to the sky."""
    if not (viewer.picture and (sky := viewer.picture.scene.sky)):
        return False
    if region.shapes or viewer.draws_on_sky is not None:
        return region.is_on_sky if region.shapes else bool(viewer.draws_on_sky)
    # In pixels, a circle would not be round, or would lie elsewhere on another grid.
    arrays = (value for value in viewer.session.live.results.values() if isinstance(value, Array))
    return viewer.picture.scene.aspect != 1 or any(a.sky and a.sky != sky for a in arrays)


def last_tool(viewer: ViewerState) -> str:
    """Return the tool for one more shape like the last area that is shown, if there is one."""
    regions = (viewer.value_node(id).value for id in viewer.regions())
    kinds = (each.shapes[-1].kind for each in regions if isinstance(each, Region) and each.shapes)
    return next((kind for kind in kinds if kind in TOOLS and kind != "line"), "")


def draw(viewer: ViewerState, start: Pointer) -> Drag:
    """Drag out a shape. It replaces the others, unless Shift adds it or Ctrl cuts it out."""
    outline = viewer.outline(region_to_draw_in(viewer))
    if outline is None:
        raise AflakError("This map does not overlap the data that the region applies to.")
    if viewer.tool == "paint":
        yield from _paint(viewer, outline, start)
        return
    kept = outline.region.shapes if start.shift or start.ctrl else ()
    sign = "-" if start.ctrl else "+" if any(shape.sign for shape in kept) else ""
    is_row = not sign and is_looped_over(viewer.session.document.root, outline.id)
    label = _next_letter({shape.label for shape in kept}) if is_row else ""

    def add(make: Callable[..., Shape], *points: Point) -> None:
        shape = outline.drawn(make, *points, on_the_sky=on_the_sky)
        viewer.set_value(outline.id, Region((*kept, replace(shape, sign=sign, label=label))))

    on_the_sky = is_on_sky(viewer, outline.region)
    if viewer.tool == "polygon":
        corners = simplified((yield from _trace(viewer, start)), _POLYGON_TOLERANCE)
        if len(corners) < 3:
            raise AflakError("Hold the button down and go round the area.")
        add(lambda *points: shape_grips.tidy("polygon", np.ravel(points)), *corners.tolist())
    else:
        pointer = start
        while pointer.button:
            if viewer.tool == "point" or pointer.left(start):
                add(partial(shape_grips.drawn, viewer.tool), start.at, pointer.at)
            pointer = yield
    viewer.tool = ""


def _next_letter(taken: set[str]) -> str:
    names = (f"{letter}{n or ''}" for n in itertools.count() for letter in ascii_uppercase)
    return next(name for name in names if name not in taken)


def lasso(viewer: ViewerState, picture: Picture, start: Pointer) -> Drag:
    points, path = picture.main, (yield from _trace(viewer, start))
    assert isinstance(points, Points) and points.pixels is not None
    if len(path) < 3:
        return
    chosen = points.pixels[
        inside(path, picture.plot.to_screen(np.column_stack([points.x, points.y])))
    ]
    if not 0 < len(chosen) <= MOST_PIXELS:
        raise AflakError(
            f"The lasso holds {len(chosen):,} points. A region takes 1 to {MOST_PIXELS:,}."
        )
    id = next(iter(viewer.regions()), None) or new_region(viewer, "selection")
    before = viewer.value_node(id).value
    kept = before.shapes if start.shift and isinstance(before, Region) else ()
    viewer.set_value(id, Region((*kept, shape_grips.pixels_of(chosen))))


def pen_stroke(viewer: ViewerState, picture: Picture, start: Pointer, id: str) -> Drag:
    """Add a stroke to a drawing. The view is pinned, so the paper does not move under the pen."""
    times = [time.monotonic()]
    path = yield from _trace(viewer, start, lambda: times.append(time.monotonic()))
    if len(path) > 1:
        plot, before = picture.plot, viewer.value_node(id).value
        digits = digits_for(plot.window.width / plot.area.width) + 1
        stroke = tuple(
            (round(x, digits), round(-y, digits), round(1000 * (t - times[0])))
            for (x, y), t in zip((plot.to_scene((a, b)) for a, b in path), times, strict=True)
        )
        viewer.window = plot.window
        viewer.set_value(
            id, Drawing((*(before.strokes if isinstance(before, Drawing) else ()), stroke))
        )


def _trace(
    viewer: ViewerState, start: Pointer, on_move: Callable[[], None] = lambda: None
) -> Generator[None, Pointer, Path]:
    trail = [start.at]
    try:
        while (pointer := (yield)).button:
            if pointer.at != trail[-1]:
                trail.append(pointer.at)
                on_move()
                viewer.sketch = np.array(trail)
    finally:
        viewer.sketch = None
    return np.array(trail)


def _paint(viewer: ViewerState, outline: Outline, start: Pointer) -> Drag:
    """A stroke that starts on a painted pixel erases."""
    others = [shape for shape in outline.region.shapes if shape.kind != "pixels" and start.shift]
    painted = {
        (float(x), float(y))
        for shape in outline.region.shapes
        if shape.kind == "pixels"
        for x, y in shape.vertices
    }
    pointer = last = start
    erases = _pixels_along(outline, start.at, start.at) <= painted
    while pointer.button:
        stroke = _pixels_along(outline, last.at, pointer.at)
        painted = painted - stroke if erases else painted | stroke
        shapes: list[Shape] = [
            *others,
            *([shape_grips.pixels_of(sorted(painted))] if painted else []),
        ]
        viewer.set_value(outline.id, Region(tuple(shapes)))
        last, pointer = pointer, (yield)


def _pixels_along(outline: Outline, start: Point, end: Point) -> set[Point]:
    ends = np.array([outline.to_pixels(start), outline.to_pixels(end)])
    steps = int(2 * np.abs(ends[1] - ends[0]).max()) + 2
    return {(x, y) for x, y in np.floor(np.linspace(ends[0], ends[1], steps) + 0.5).tolist()}
