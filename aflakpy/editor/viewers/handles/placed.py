"""Value nodes placed on a picture. Each says where it is, and what a drag would make of it."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.band import Band
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.region import Region
from aflakpy.data.regions.grid import Grid
from aflakpy.data.units import parse_unit
from aflakpy.editor.viewers.handles.outline import REACH, Outline, outline_of
from aflakpy.editor.viewers.picture import Picture, is_map
from aflakpy.editor.viewers.plot import PixelMap, Plot, pixel_map
from aflakpy.graph.display import Display
from aflakpy.graph.layout import Handle, Point
from aflakpy.graph.model import Value
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.compose import grid_of, shown_unit
from aflakpy.scenes.scene import Curve

Mover = Callable[[Point], object]  # from where the pointer is now to the node's new value

KNOB = 44.0  # how far down from the top a line is taken before a band that it lies in


@dataclass(frozen=True)
class Channels:
    """A spectral axis as it lies across the screen."""

    axis: SpectralAxis
    unit: u.UnitBase  # of the plot
    plot: Plot

    def screen(self, position: float, unit: u.UnitBase | None = None) -> float:
        source = self.axis.unit if unit is None else unit
        return self.plot.screen_x(float(self.axis.convert(position, source, self.unit)))

    def position(self, point: Point, unit: u.UnitBase) -> float:
        return float(self.axis.convert(self.plot.to_scene(point)[0], self.unit, unit))

    def nearest(self, point: Point) -> int:
        return self.axis.nearest(self.position(point, self.axis.unit))

    def edge(self, number: int) -> float:
        """Return where the boundary before channel `number` is."""
        centres, steps = self.axis.centres, self.axis.steps
        inner = min(number, len(centres) - 1)
        return self.screen(centres[inner] + steps[inner] * (-0.5 if number == inner else 0.5))

    def nearest_edge(self, point: Point) -> int:
        channel = self.nearest(point)
        return min(channel, channel + 1, key=lambda number: abs(self.edge(number) - point[0]))


@dataclass(frozen=True)
class Span:
    id: str
    name: str
    band: Band
    channels: Channels

    @cached_property
    def is_inside(self) -> bool:
        try:
            return bool(self.band.channels(self.channels.axis))
        except AflakError:
            return False

    @cached_property
    def picked(self) -> range:
        """A band that is off the axis waits at the nearer end, to be dragged onto it."""
        axis = self.channels.axis
        if self.is_inside:
            return self.band.channels(axis)
        count, wanted = len(axis.centres), self.band.start or self.band.stop or 0
        if self.band.unit:
            with contextlib.suppress(AflakError):
                wanted = axis.nearest(
                    float(axis.convert(wanted, parse_unit(self.band.unit), axis.unit))
                )
        width = max(1, count // 30)
        start = int(min(max(wanted, 0), count - width))
        return range(start, start + width)

    @cached_property
    def ends(self) -> tuple[float, float]:
        return self.channels.edge(self.picked.start), self.channels.edge(self.picked.stop)

    def grab(self, at: Point, *, finely: bool) -> Mover | None:
        picked, (left, right) = self.picked, sorted(self.ends)
        # A narrow band keeps its inside for moving, and is resized from just outside.
        inner = min(REACH, (right - left) / 4) if right - left > 2 * REACH else -2.0
        if left + inner < at[0] < right - inner:
            return None if finely and right - left > 2 * REACH else self._slider(at)
        if not left - REACH <= at[0] <= right + REACH:
            return None
        is_start = abs(at[0] - self.ends[0]) < abs(at[0] - self.ends[1])
        fixed = picked.stop if is_start else picked.start

        def resize(point: Point) -> Band:
            edge = self.channels.nearest_edge(point)
            edge = edge if edge != fixed else fixed + (-1 if is_start else 1)
            return self._band(range(min(edge, fixed), max(edge, fixed)))

        return resize

    def _slider(self, at: Point) -> Mover:
        width, held = len(self.picked), self.channels.nearest(at) - self.picked.start

        def slide(point: Point) -> Band:
            last = len(self.channels.axis.centres) - width
            start = min(max(self.channels.nearest(point) - held, 0), last)
            return self._band(range(start, start + width))

        return slide

    def _band(self, picked: range) -> Band:
        if self.is_inside and picked == self.picked:
            return self.band
        try:
            return self.band.moved_to(picked, self.channels.axis)
        except AflakError:  # its unit means nothing on this axis
            return Band(picked.start, picked.stop)


@dataclass(frozen=True)
class Line:
    id: str
    name: str
    is_vertical: bool
    at: float
    mover: Mover

    def grab(self, at: Point, *, finely: bool) -> Mover | None:
        return self.mover if abs(at[not self.is_vertical] - self.at) <= REACH else None


Placed = Span | Line | Outline


def place(
    handle: Handle, node: Value, picture: Picture, display: Display, receiver: object
) -> Placed | None:
    """Return a handle as it lies on a picture, if it can.

    `receiver` is the array that the node's channels or pixels refer to, if that is known.
    """
    scene, plot, value = picture.scene, picture.plot, node.value
    array = receiver if isinstance(receiver, Array) else None
    name = node.name or node.kind
    if is_map(picture):
        shown = grid_of(scene)
        taker = Grid.of(array) if array and array.ndim > 1 else shown
        onto = pixel_map(taker.sky, scene.sky, (taker.size[1] / 2, taker.size[0] / 2))
        if onto and node.kind == "Region":
            region = value if isinstance(value, Region) else Region()
            return outline_of(handle.value, name, region, plot, onto, taker, shown)
        if onto and not plot.turn and handle.role in ("x", "y") and isinstance(value, int | float):
            return _pixel_line(handle, name, value, plot, onto)
    elif isinstance(picture.main, Curve):
        channels = None
        if scene.spectral:
            axis = (array and array.spectral) or scene.spectral
            channels = Channels(axis, shown_unit(scene.spectral, display), plot)
        with contextlib.suppress(AflakError):  # units that have nothing to do with each other
            if isinstance(value, Band) and channels:
                span = Span(handle.value, name, value, channels)
                return span if np.isfinite(span.ends).all() else None
            if handle.role in ("x", "y") and isinstance(value, int | float | u.Quantity):
                return _chart_line(handle, name, value, plot, channels)
    return None


def _pixel_line(handle: Handle, name: str, value: float, plot: Plot, onto: PixelMap) -> Line:
    along = int(handle.role == "y")

    def mover(point: Point) -> object:
        return round(
            onto.inverse(plot.to_scene(point))[along], None if isinstance(value, int) else 2
        )

    at = plot.to_screen(onto((0, value) if along else (value, 0)))[along]
    return Line(handle.value, name, not along, float(at), mover)


def _chart_line(
    handle: Handle, name: str, value: float | u.Quantity, plot: Plot, channels: Channels | None
) -> Line:
    along = int(handle.role == "y")
    number, unit = (value.value, value.unit) if isinstance(value, u.Quantity) else (value, None)
    if channels and not along and isinstance(value, int):
        centres = channels.axis.centres
        at = channels.screen(centres[min(max(value, 0), len(centres) - 1)])
        return Line(handle.value, name, True, at, channels.nearest)

    def read(point: Point) -> float:
        if channels and not along:
            return channels.position(point, channels.axis.unit if unit is None else unit)
        return plot.to_scene(point)[along]

    def mover(point: Point) -> object:
        step = abs(read((point[0] + 1, point[1] + 1)) - read(point))
        tidy = round(read(point), None if isinstance(value, int) else digits_for(step))
        return tidy if unit is None else tidy * unit

    is_spectral = channels and not along
    at = (
        channels.screen(number, unit)
        if channels and is_spectral
        else plot.to_screen((number, number))[along]
    )
    return Line(handle.value, name, not along, float(at), mover)


def digits_for(step: float) -> int:
    """Return how many decimals tell two values `step` apart."""
    return -math.floor(math.log10(step)) if 0 < step < math.inf else 6
