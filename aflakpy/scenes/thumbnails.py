"""A small picture of any scene, with no axes or words."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from aflakpy.data.array import Array
from aflakpy.graph.display import Display
from aflakpy.scenes import splat
from aflakpy.scenes.arrays import is_matrix
from aflakpy.scenes.colours import SERIES, raster_scale
from aflakpy.scenes.compose import compose, natural_window
from aflakpy.scenes.scene import Cells, Curve, Points, Points3D, Raster, Scene, Shapes, Text, View

_GROUND = 25, 27, 32, 255
_MOST_POINTS = 4000
_LONGEST_TEXT = 80


@dataclass(frozen=True, eq=False)
class Thumbnail:
    image: Image.Image | None = None  # RGBA
    text: str = ""  # in its place


def thumbnail_of(value: object, size: tuple[int, int], display: Display) -> Thumbnail:
    view = View(display.channel, None, size, is_moving=True)
    scene = compose(value, view, replace(display, errors=False), {})
    match scene.layers[0]:
        case Text(text):
            return Thumbnail(text=" ".join(text[:_LONGEST_TEXT].split()))
        case Cells(headings, columns):
            shape = len(columns[0]) if columns else 0, len(headings)
            rows, across = (
                value.shape[-2:] if isinstance(value, Array) and is_matrix(value) else shape
            )
            sizes = (rows, "row"), (across, "column")
            return Thumbnail(text=", ".join(f"{n:,} {what}{'s' * (n != 1)}" for n, what in sizes))
        case Raster() as raster:
            image = Image.fromarray(raster_scale(raster, display).rgba(raster.values)[::-1])
            is_small = image.width < size[0] and image.height < size[1]
            method = Image.Resampling.NEAREST if is_small else Image.Resampling.BOX
            if scene.aspect != 1:
                height = round(size[0] * scene.aspect * raster.extent.height / raster.extent.width)
                image = image.resize((size[0], min(max(1, height), 20 * size[0])), method)
            image = (
                ImageOps.pad(image, size, method, _GROUND)
                if _keeps_shape(scene, image)
                else image.resize(size, method)
            )
        case Points3D() as points:
            side = 2 * min(size)
            image = Image.fromarray(splat.splat(points, display, splat.WHOLE, (side, side))[0])
            image = ImageOps.pad(image.crop(image.getbbox()), size, Image.Resampling.BOX)
        case _:
            image = _chart(scene, (2 * size[0], 2 * size[1])).reduce(2)
    return Thumbnail(Image.alpha_composite(Image.new("RGBA", size, _GROUND), image))


def _keeps_shape(scene: Scene, image: Image.Image) -> bool:
    return scene.square and max(image.size) < 12 * min(image.size)


def _chart(scene: Scene, size: tuple[int, int]) -> Image.Image:
    window, image = natural_window(scene), Image.new("RGBA", size, _GROUND)
    scale = np.array(size) / (window.width, -window.height)
    if scene.square:
        scale = np.abs(scale).min() * np.array([1, -1])
    pen = ImageDraw.Draw(image)

    def placed(points: np.ndarray) -> list[float]:
        points = (points[np.isfinite(points).all(axis=1)] - window.middle) * scale + np.array(
            size
        ) / 2
        return list(np.clip(points, -10_000, 10_000).ravel().tolist())

    for number, layer in enumerate(scene.layers[: 4 * len(SERIES)]):
        colour = SERIES[number % len(SERIES)]
        if isinstance(layer, Curve) and len(layer.x):
            starts = np.arange(0, len(layer.x), 1 + len(layer.x) // _MOST_POINTS)
            extremes = np.column_stack([f.reduceat(layer.y, starts) for f in (np.fmin, np.fmax)])
            pen.line(
                placed(np.column_stack([layer.x[starts].repeat(2), extremes.ravel()])), colour, 2
            )
        elif isinstance(layer, Shapes):
            for path in layer.paths[:200]:
                pen.line(placed(path), colour, 2)
        elif isinstance(layer, Points):
            step, half = (
                1 + len(layer.x) // _MOST_POINTS,
                1 if len(layer.x) > 100 else size[0] // 40,
            )
            for x, y in np.reshape(
                placed(np.column_stack([layer.x[::step], layer.y[::step]])), (-1, 2)
            ):
                pen.rectangle((x - half, y - half, x + half, y + half), colour)
    return image
