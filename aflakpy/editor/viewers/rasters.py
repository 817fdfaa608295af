"""Images at the resolution of the screen. The toolkit would blur any other size."""

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray
from PIL import Image as Pillow

from aflakpy.data.region import Region
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.viewers.plot import Plot
from aflakpy.scenes.colours import SERIES, ColourScale
from aflakpy.scenes.scene import Curve, Points, Raster, Scene
from aflakpy.scenes.sky.orientation import onto_map

Image = NDArray[np.floating]  # [row, column, RGBA], from 0 to 1, with the top row first


def size_of(area: Rect, density: float) -> tuple[int, int]:
    return max(1, round(area.width * density)), max(1, round(area.height * density))


def resampled(
    raster: Raster, scale: ColourScale, plot: Plot, density: float
) -> tuple[Image | None, Rect | None]:
    """Return the nearest pixel for each of the screen's, and the area that they cover."""
    (width, height), window, extent = size_of(plot.area, density), plot.window, raster.extent
    x = window.left + (np.arange(width) + 0.5) * (window.width / width)
    y = window.top - (np.arange(height) + 0.5) * (window.height / height)
    if plot.turn:
        return _turned(
            raster, scale, onto_map(np.dstack(np.meshgrid(x, y)), window, plot.turn)
        ), plot.area
    across = np.flatnonzero((x >= extent.left) & (x < extent.right))
    down = np.flatnonzero((y >= extent.bottom) & (y < extent.top))
    if not len(across) or not len(down):
        return None, None
    rows, columns = raster.values.shape[-2:]
    column = ((x[across] - extent.left) * (columns / extent.width)).astype(np.intp)
    row = ((y[down] - extent.bottom) * (rows / extent.height)).astype(np.intp)
    corner = plot.area.left + across[0] / density, plot.area.top + down[0] / density
    covered = Rect.at(corner, (len(across) / density, len(down) / density))
    if raster.is_smooth:
        seen = raster.values[..., row[-1] : row[0] + 1, column[0] : column[-1] + 1]
        blended = Pillow.fromarray(scale.rgba(seen)[::-1]).resize((len(across), len(down)))
        return np.asarray(blended) / np.float32(255), covered
    # Each pixel is coloured once, however many times it is shown.
    used_columns, column = np.unique(np.minimum(column, columns - 1), return_inverse=True)
    used_rows, row = np.unique(np.minimum(row, rows - 1), return_inverse=True)
    colours = scale.rgba(raster.values.take(used_rows, -2).take(used_columns, -1)) / np.float32(255)
    return colours.take(column, 1).take(row, 0), covered


def _turned(raster: Raster, scale: ColourScale, places: NDArray[np.floating]) -> Image:
    (rows, columns), extent = raster.values.shape[-2:], raster.extent
    column = np.floor((places[..., 0] - extent.left) * (columns / extent.width))
    row = np.floor((places[..., 1] - extent.bottom) * (rows / extent.height))
    inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    colours = np.vstack([scale.rgba(raster.values).reshape(-1, 4), np.zeros((1, 4), np.uint8)])
    return colours.take(
        np.where(inside, row * columns + column, -1).astype(np.intp), 0
    ) / np.float32(255)


def pasted(canvas: Image | None, area: Rect, image: Image, covered: Rect, part: Rect) -> Image:
    """Copy what an image has within `part` onto a canvas that fills `area`, or onto a new one."""
    density = image.shape[1] / covered.width
    if canvas is None:
        canvas = np.zeros((*size_of(area, density)[::-1], 4), np.float32)
    left, top, start, stop = (
        round(density * length)
        for length in (
            covered.left - area.left,
            covered.top - area.top,
            part.left - covered.left,
            part.right - covered.left,
        )
    )
    start = min(max(start, 0), image.shape[1])
    piece = image[: len(canvas) - top, start : max(start, stop)][
        :, : canvas.shape[1] - left - start
    ]
    canvas[top : top + len(piece), left + start : left + start + piece.shape[1]] = piece
    return canvas


def marks(scene: Scene, plot: Plot, density: float, highlight: Region | None) -> Image | None:
    """Return the error bands and points of a chart, of which there may be millions."""
    image = None
    for number, layer in enumerate(scene.layers):
        if isinstance(layer, Points) or (isinstance(layer, Curve) and layer.error is not None):
            if image is None:
                image = np.zeros((*size_of(plot.area, density)[::-1], 4), np.float32)
            colour = to_rgb(SERIES[number % len(SERIES)])
            if isinstance(layer, Curve):
                image[_error_band(layer, plot, image.shape)] = (*colour, 0.3)
                continue
            image[_dots(layer, slice(None), plot, image.shape)] = (*colour, 0.9)
            if highlight and highlight.shapes and layer.pixels is not None and len(layer.pixels):
                x, y = layer.pixels.T
                chosen = highlight.weights((y.max() + 1, x.max() + 1))[y, x] >= 0.5
                image[_dots(layer, chosen, plot, image.shape)] = (*to_rgb(SERIES[1]), 1)
    return image


def _in_pixels(
    x: NDArray[np.floating], y: NDArray[np.floating], plot: Plot, shape: tuple[int, ...]
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    window = plot.window
    return (x - window.left) * (shape[1] / window.width), (window.top - y) * (
        shape[0] / window.height
    )


def _error_band(curve: Curve, plot: Plot, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    assert curve.error is not None
    request = np.argsort(curve.x)
    x, top = _in_pixels(curve.x[request], (curve.y + curve.error)[request], plot, shape)
    _, bottom = _in_pixels(curve.x[request], (curve.y - curve.error)[request], plot, shape)
    middles, rows = np.arange(shape[1]) + 0.5, np.arange(shape[0])[:, None] + 0.5
    highest, lowest = (np.interp(middles, x, edge, np.nan, np.nan) for edge in (top, bottom))
    seen = (x >= 0) & (x < shape[1])
    np.fmin.at(highest, x[seen].astype(np.intp), top[seen])
    np.fmax.at(lowest, x[seen].astype(np.intp), bottom[seen])
    return np.asarray((rows >= highest) & (rows <= lowest))


def _dots(
    points: Points, which: slice | NDArray[np.bool_], plot: Plot, shape: tuple[int, ...]
) -> NDArray[np.bool_]:
    side = 4 if len(points.x) < 500 else 2 if len(points.x) < 50_000 else 1
    x, y = _in_pixels(points.x[which], points.y[which], plot, shape)
    x, y = x - (side - 1) / 2, y - (side - 1) / 2
    seen = (x >= 0) & (x < shape[1] - side + 1) & (y >= 0) & (y < shape[0] - side + 1)
    column, row = x[seen].astype(np.intp), y[seen].astype(np.intp)
    mask = np.zeros(shape[:2], bool)
    for down, across in np.ndindex(side, side):
        mask[row + down, column + across] = True
    return mask
