"""Builds the scene of one output as the user has set it up: units, overlays, errors, labels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.band import Band
from aflakpy.data.astro.lines import LINES, STRONG_LINES, vacuum_to_air
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.region import Region
from aflakpy.data.regions.grid import Grid
from aflakpy.data.table import Table
from aflakpy.data.units import parse_unit, unit_label
from aflakpy.graph.display import Display
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.arrays import name_in
from aflakpy.scenes.scene import (
    Curve,
    Layer,
    Marks,
    Points,
    Raster,
    Scene,
    SceneAxis,
    Shapes,
    View,
    Window,
)
from aflakpy.scenes.sky.orientation import around, north_up, undone
from aflakpy.scenes.sky.overlays import contours, markers, outlines
from aflakpy.scenes.values import scene_of
from aflakpy.scenes.volume.view import is_volume, volume_scene
from aflakpy.types.aliases import Floats

_CONTOUR_SIDE, _PRINTED_CONTOURS = 256, 1024
_LABEL_ROOM = 0.07  # above a curve, for the names of bands and lines


def compose(value: object, view: View, display: Display, overlays: Mapping[str, object]) -> Scene:
    """Return the scene that shows a value.

    `overlays` holds, by name, the values to draw on top. Those that do not fit are left out.
    """
    if display.volume != "off" and isinstance(value, Array) and is_volume(value):
        return volume_scene(value, view, display)
    turn = None
    if display.north_up and isinstance(value, Array) and value.sky:
        turn = north_up(value.sky, ((value.shape[-1] - 1) / 2, (value.shape[-2] - 1) / 2))
    scene = scene_of(value, replace(view, window=view.window and around(view.window, turn)))
    if isinstance(scene.layers[0], Raster):
        grid = Grid.of(value) if isinstance(value, Array) else grid_of(scene)
        side = _PRINTED_CONTOURS if view.resolution == View.resolution else _CONTOUR_SIDE

        def drawn(name: str, other: object) -> Layer | None:
            if isinstance(other, Region):
                return outlines(name, other, grid)
            if isinstance(other, Table):
                return markers(name, other, scene.sky)
            return contours(name, other, scene, display, side)

        return replace(
            scene,
            layers=(*scene.layers, *filter(None, map(drawn, overlays, overlays.values()))),
            turn=turn,
            has_offsets=display.offsets,
            has_compass=display.compass,
            has_scale_bar=display.scale_bar,
        )
    if isinstance(value, Array) and value.ndim == 1:
        return _spectrum(value, scene, display, overlays)
    return scene


def grid_of(scene: Scene) -> Grid:
    """Return the pixels of a map, on which a region can be placed."""
    bounds = scene.bounds or Window(0, 1, 0, 1)
    return Grid((round(bounds.height), round(bounds.width)), scene.sky)


def shown_unit(axis: SpectralAxis, display: Display) -> u.UnitBase:
    """Return the unit that the user chose, if this axis can be put in it."""
    if display.spectral_unit == "auto":
        return axis.usual_unit
    unit = parse_unit(display.spectral_unit)
    return unit if display.spectral_unit and _can_show(axis, unit) else axis.unit


@lru_cache(maxsize=16)  # a menu asks in every frame
def unit_choices(axis: SpectralAxis) -> tuple[str, ...]:
    common = ("Angstrom", "nm", "um", "mm", "GHz", "MHz", "km/s")
    return tuple(name for name in common if _can_show(axis, parse_unit(name)))


def natural_window(scene: Scene, span: tuple[float, float] | None = None) -> Window:
    """Return the window that shows everything, or everything with x inside `span`."""
    if scene.bounds is not None:
        return around(scene.bounds, undone(scene.turn))
    xs: list[Floats] = [np.zeros(0)]
    ys: list[Floats] = [np.zeros(0)]
    for layer in scene.framed or scene.layers:
        if isinstance(layer, Curve | Points):
            xs.append(layer.x)
            ys.append(layer.y)
        elif isinstance(layer, Shapes):
            xs += [path[:, 0] for path in layer.paths]
            ys += [path[:, 1] for path in layer.paths]
    x, y = np.concatenate(xs), np.concatenate(ys)
    is_curve = isinstance(scene.layers[0], Curve)
    left, right = span or _padded(x, 0 if is_curve else 0.05)
    bottom, top = _padded(y[(x >= left) & (x <= right)], 0.06)
    room = _LABEL_ROOM * (top - bottom) if is_curve else 0
    return Window(left, right, bottom, top + room)


def stepped(curve: Curve) -> Floats:
    """Return the corners of a spectrum in which each channel is level from edge to edge."""
    x = curve.x
    if len(x) < 2:
        return np.column_stack([x, curve.y])
    edges = np.r_[1.5 * x[0] - x[1] / 2, (x[1:] + x[:-1]) / 2, 1.5 * x[-1] - x[-2] / 2]
    return np.column_stack([edges.repeat(2)[1:-1], curve.y.repeat(2)])


def has_steps(scene: Scene, curve: Curve) -> bool:
    return scene.spectral is not None and curve.label != "model"


def _padded(values: Floats, margin: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0, 1.0
    low, high = float(finite.min()), float(finite.max())
    pad = (high - low) * margin if high > low else abs(low) / 10 or 0.5
    return low - pad, high + pad


def _can_show(axis: SpectralAxis, unit: u.UnitBase) -> bool:
    try:
        ends = axis.convert(axis.centres[[0, -1]], axis.unit, unit)
    except AflakError:
        return False
    # A reciprocal of an axis that crosses zero would not be in order.
    crosses_zero = axis.centres[0] * axis.centres[-1] <= 0 and not axis.kind.startswith("V")
    return bool(np.isfinite(ends).all()) and (unit.is_equivalent(axis.unit) or not crosses_zero)


def _spectrum(
    array: Array, scene: Scene, display: Display, overlays: Mapping[str, object]
) -> Scene:
    main, axis = scene.layers[0], array.spectral
    assert isinstance(main, Curve)
    if display.errors and array.has_variance:
        main = replace(main, error=np.sqrt(array.read_variance()))
    curves = [main]
    for name, other in overlays.items():
        if isinstance(other, Array) and other.ndim == 1 and (curve := _beside(array, other, name)):
            curves.append(curve)
    if display.residual and len(curves) > 1:
        order = np.argsort(curves[1].x)
        model = np.interp(main.x, curves[1].x[order], curves[1].y[order], np.nan, np.nan)
        curves.append(Curve(main.x, main.y - model, label="residual"))
    if axis is None:
        return replace(scene, layers=tuple(curves))
    unit = shown_unit(axis, display)
    layers: list[Layer] = [replace(c, x=axis.convert(c.x, axis.unit, unit)) for c in curves]
    if display.redshift is not None:
        layers.append(_line_marks(axis, unit, display.redshift))
    x = SceneAxis(name_in(axis, unit), unit_label(unit))
    return replace(scene, layers=tuple(layers), x=x, band=_ends_of(display.band, axis, unit))


def _ends_of(band: str, axis: SpectralAxis, unit: u.UnitBase) -> tuple[float, float] | None:
    try:
        ends = axis.edges(Band.parse(band).channels(axis)) if band else None
    except AflakError:  # it is off the axis
        return None
    return ends and tuple(axis.convert(np.array(ends), axis.unit, unit).tolist())


def _beside(array: Array, other: Array, name: str) -> Curve | None:
    """Return `other` as a curve in the units of `array`."""
    curve = scene_of(other, View()).layers[0]
    if not isinstance(curve, Curve):
        return None
    x, y = curve.x, curve.y
    if array.spectral and other.spectral:
        try:
            x = other.spectral.express(x, array.spectral)
        except AflakError:
            return None
    if other.unit.is_equivalent(array.unit):
        return Curve(x, other.unit.to(array.unit, y), label=name)
    return Curve(x, y, label=SceneAxis(name, unit_label(other.unit) or "no unit").label)


def _line_marks(axis: SpectralAxis, unit: u.UnitBase, redshift: float) -> Marks:
    names = tuple(dict.fromkeys((*STRONG_LINES, *LINES)))
    observed = np.array([LINES[name] for name in names]) * (1 + redshift)
    if axis.kind == "AWAV":
        observed = vacuum_to_air(observed)
    try:
        return Marks(axis.convert(observed, u.Angstrom, unit), names)
    except AflakError:
        return Marks(np.zeros(0), ())
