"""Says what is under the pointer."""

import math

import numpy as np

from aflakpy.editor.viewers.picture import Picture
from aflakpy.graph.layout import Point
from aflakpy.scenes.scene import Curve, Points, Raster, Scene, SceneAxis
from aflakpy.scenes.ticks import sky_position, with_error
from aflakpy.types.aliases import Floats

_NEAR = 8.0


def readout(picture: Picture, at: Point, variances: Floats | None = None) -> str:
    """`variances` are those of a map's values."""
    if not picture.plot.area.contains(at):
        return ""
    if picture.other and picture.divider is not None and at[0] > picture.divider:
        return f"pinned    {readout(picture.other, at)}"
    scene, (x, y) = picture.scene, picture.plot.to_scene(at)
    match picture.main:
        case Raster() as raster:
            marker = marker_at(picture, at)
            row = f"{marker[0]}, row {marker[1] + 1}    " if marker else ""
            return row + _of_raster(scene, raster, x, y, variances)
        case Curve() as curve if np.isfinite(curve.x).any():
            index = int(np.nanargmin(np.abs(curve.x - x)))
            y = float(curve.y[index])
            value = f"{y:.5g}" if curve.error is None else with_error(y, float(curve.error[index]))
            where = f"channel {index}" if scene.spectral else f"#{index}"
            return f"{where}    {curve.x[index]:.8g} {scene.x.unit}    {value}"
        case Points():
            for points in scene.layers:
                if isinstance(points, Points) and (text := _of_points(picture, points, at)):
                    return text
    return _position(scene, x, y) if picture.ticks else ""


def marker_at(picture: Picture, at: Point) -> tuple[str, int] | None:
    """Return the table and the row whose marker is under the pointer."""
    for points in picture.scene.layers[1:]:
        if isinstance(points, Points) and (row := _nearest(picture, points, at)) is not None:
            return points.label, row
    return None


def _nearest(picture: Picture, points: Points, at: Point) -> int | None:
    gaps = np.hypot(*(picture.plot.to_screen(np.column_stack([points.x, points.y])) - at).T)
    return int(np.nanargmin(gaps)) if (gaps < _NEAR).any() else None


def _position(scene: Scene, x: float, y: float) -> str:
    return f"{scene.x.text_at(x)}, {scene.y.text_at(y)}"


def _of_points(picture: Picture, points: Points, at: Point) -> str:
    if (index := _nearest(picture, points, at)) is None:
        return ""
    text = _position(picture.scene, points.x[index], points.y[index])
    if points.pixels is None:
        return text
    return "{}    from pixel ({}, {})".format(text, *points.pixels[index])


def _of_raster(scene: Scene, raster: Raster, x: float, y: float, variances: Floats | None) -> str:
    """Zoomed far out, this names the pixel that is drawn there, so that its value is exact."""
    extent, (rows, columns) = raster.extent, raster.values.shape[-2:]
    across, up = extent.width / columns, extent.height / rows
    column, row = math.floor((x - extent.left) / across), math.floor((y - extent.bottom) / up)
    if not (0 <= column < columns and 0 <= row < rows):
        return ""
    if not scene.has_ticks:
        return ""
    x = round(extent.left + min(across, 1) / 2 + column * across)
    y = round(extent.bottom + min(up, 1) / 2 + row * up)
    values = np.atleast_1d(raster.values[..., row, column]).astype(float) * raster.factor
    value = raster.classes.get(values[0]) or ", ".join(f"{v:.5g}" for v in values)
    if variances is not None and variances[row, column] > 0:
        value = with_error(values[0], math.sqrt(variances[row, column]) * raster.factor)
    world = sky_position(scene.sky, x, y) if scene.sky else f"{_on(scene.x, x)} {_on(scene.y, y)}"
    return f"({x}, {y})    {value}    {world.strip()}".rstrip()


def _on(scene_axis: SceneAxis, pixel: int) -> str:
    if scene_axis.names:
        return scene_axis.text_at(pixel)
    has_value = scene_axis.values is not None and 0 <= pixel < len(scene_axis.values)
    return (
        f"{scene_axis.values[pixel]:.7g} {scene_axis.unit}"
        if has_value and scene_axis.values is not None
        else ""
    )
