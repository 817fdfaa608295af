"""Draws into a draw list, in coordinates that do not depend on the interface scale."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import dearpygui.dearpygui as dpg
import numpy as np
from PIL.Image import Image as Pillow

from aflakpy.editor.controls.geometry import Path, Rect
from aflakpy.editor.viewers.rasters import Image
from aflakpy.gui.colours import BORDER, CLEAR, GROUND, TEXT, Colour, faded
from aflakpy.gui.typeface import SMALL, elided, printable, width_of, wrapped

XY = Sequence[float] | Path
Sprite = tuple[object, Callable[["Pen"], None]]  # what it looks like, and how to draw it


class Pen:
    def __init__(self, parent: int, scale: float) -> None:
        """Starts by wiping `parent`."""
        self._parent, self._scale = parent, scale
        dpg.delete_item(parent, children_only=True)

    def rect(
        self,
        rect: Rect,
        fill: Colour = CLEAR,
        edge: Colour = CLEAR,
        *,
        rounding: float = 0,
        thickness: float = 1,
    ) -> None:
        dpg.draw_rectangle(
            self._at(rect[:2]),
            self._at(rect[2:]),
            fill=fill,
            color=edge,
            rounding=rounding * self._scale,
            thickness=thickness * self._scale,
            parent=self._parent,
        )

    def line(self, points: Iterable[XY], colour: Colour, thickness: float = 1) -> None:
        placed = (
            points
            if self._scale == 1 and isinstance(points, list)
            else [self._at(p) for p in points]
        )
        dpg.draw_polyline(
            placed, color=colour, thickness=thickness * self._scale, parent=self._parent
        )

    def curve(
        self, controls: Iterable[XY], colour: Colour, thickness: float, segments: int
    ) -> None:
        points = map(self._at, controls)
        dpg.draw_bezier_cubic(
            *points,
            color=colour,
            thickness=thickness * self._scale,
            segments=segments,
            parent=self._parent,
        )

    def polygon(self, points: Iterable[XY], fill: Colour) -> None:
        dpg.draw_polygon([self._at(p) for p in points], fill=fill, color=CLEAR, parent=self._parent)

    def circle(self, centre: XY, radius: float, fill: Colour = CLEAR, edge: Colour = CLEAR) -> None:
        dpg.draw_circle(
            self._at(centre),
            radius * self._scale,
            fill=fill,
            color=edge,
            segments=10,
            parent=self._parent,
        )

    def image(self, texture: int, rect: Rect) -> None:
        dpg.draw_image(texture, self._at(rect[:2]), self._at(rect[2:]), parent=self._parent)

    def text(
        self,
        at: XY,
        text: str,
        colour: Colour = TEXT,
        size: float = SMALL,
        *,
        align: float = 0,
        room: float = 1e4,
    ) -> float:
        """Write centred on the height of `at`, starting (`align` 0) or ending (1) there.

        Returns the width of what fitted into `room`.
        """
        size = max(1, round(size * self._scale)) / self._scale  # each size has its own glyphs
        text = elided(text, round(room), size)
        width = width_of(text, size)
        x, y = self._at((at[0] - align * width, at[1] - size / 2))
        if text:
            place, height = (round(x), round(y)), size * self._scale
            dpg.draw_text(place, printable(text), color=colour, size=height, parent=self._parent)
        return width

    def tip(self, at: XY, text: str, within: Rect, colour: Colour = TEXT) -> None:
        """Write on a card below `at`, moved if need be to stay `within`."""
        lines = wrapped(text, min(340.0, within.width - 24), SMALL)[:14]
        width, height = max(width_of(line, SMALL) for line in lines) + 16, 16.0 * len(lines) + 10
        left = max(within.left + 2, min(at[0] + 12, within.right - width - 2))
        top = at[1] + 18 if at[1] + 18 + height < within.bottom else max(2, at[1] - 8 - height)
        self.rect(Rect.at((left, top), (width, height)), faded(GROUND, 245), BORDER, rounding=4)
        for number, line in enumerate(lines):
            self.text((left + 8, top + 13 + 16 * number), line, colour)

    def _at(self, point: XY) -> tuple[float, float]:
        return float(point[0]) * self._scale, float(point[1]) * self._scale


class Sprites:
    """Drawings that are kept for as long as they look the same, and moved as one."""

    def __init__(self, parent: int) -> None:
        self._node = dpg.add_draw_node(parent=parent)
        self._kept: dict[Hashable, tuple[int, object]] = {}

    def show(self, sprites: Mapping[Hashable, Sprite], offset: XY, scale: float) -> None:
        before, self._kept = self._kept, {}
        for key, (look, draw) in sprites.items():
            node, was = before.get(key) or (dpg.add_draw_node(parent=self._node), None)
            self._kept[key] = node, (look, scale)
            if was != (look, scale):
                draw(Pen(node, scale))
        for key in before.keys() - sprites.keys():
            dpg.delete_item(before[key][0])
        if list(before) != list(sprites):
            dpg.reorder_items(self._node, 2, [node for node, _ in self._kept.values()])
        shift = [round(offset[0] * scale), round(offset[1] * scale)]  # whole, for sharp text
        dpg.apply_transform(self._node, dpg.create_translation_matrix(shift))


class Texture:
    """Holds one image at a time. Only static textures cost nothing while idle and do not leak."""

    def __init__(self, registry: int) -> None:
        self._registry = registry
        self._shows: object = None
        self._id = 0

    def of(self, image: Image) -> int:
        if image is not self._shows:
            self.release()
            self._id, self._shows = _static_texture(image, self._registry), image
        return self._id

    def release(self) -> None:
        if self._id:
            dpg.delete_item(self._id)
        self._id, self._shows = 0, None


class Textures:
    """Holds many small images, each for as long as every drawing asks for it."""

    def __init__(self, registry: int) -> None:
        self._registry = registry
        self._asked: dict[Hashable, int] = {}
        self._before: dict[Hashable, int] = {}

    def of(self, key: Hashable, load: Callable[[], Pillow]) -> int:
        if key not in self._asked:
            self._asked[key] = self._before.pop(key, 0) or texture_of(load(), self._registry)
        return self._asked[key]

    def release_unused(self) -> None:
        """Call this after each drawing."""
        for texture in self._before.values():
            dpg.delete_item(texture)
        self._before, self._asked = self._asked, {}


def texture_of(image: Pillow, registry: int) -> int:
    return _static_texture(np.asarray(image.convert("RGBA")) / np.float32(255), registry)


def _static_texture(image: Image, registry: int) -> int:
    height, width, _ = image.shape
    pixels = np.ascontiguousarray(image, np.float32).reshape(height * width * 4)
    return int(dpg.add_static_texture(width, height, pixels, parent=registry))
