"""The scenes of numbers, spectra, images and cubes."""

import math
from collections.abc import Iterable
from functools import partial

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import COLOUR_AXIS, Axis, LinearAxis
from aflakpy.data.units import parse_unit, unit_label
from aflakpy.scenes.scene import Cells, Curve, Raster, Scene, SceneAxis, Text, View, Window
from aflakpy.scenes.ticks import with_error
from aflakpy.types.registry import to_text

_SAMPLE_SIDE = 256


def header_scene(array: Array) -> Scene:
    columns = [np.array([to_text(card[k]) for card in array.header], dtype=str) for k in range(3)]
    return Scene((Cells(("Keyword", "Value", "Comment"), tuple(columns)),))


def _text(text: str) -> Scene:
    return Scene((Text(text),))


def array_scene(array: Array, view: View) -> Scene:
    if not array.ndim:
        error = float(np.sqrt(array.read_variance())) if array.has_variance else 0
        return _text(f"{with_error(float(array.data), error)} {unit_label(array.unit)}")
    if not math.prod(array.shape):
        return _text(f"An empty array of shape {array.shape}")
    return _curve_scene(array) if array.ndim == 1 else _image_scene(array, view)


def _curve_scene(array: Array) -> Scene:
    scene_axis = _scene_axis(array.axes[0], array.shape[0], "Pixel")
    x = (
        np.arange(array.shape[0], dtype=np.float64)
        if scene_axis.values is None
        else scene_axis.values
    )
    return Scene(
        (Curve(x, array.data),),
        SceneAxis(scene_axis.name, scene_axis.unit),
        SceneAxis(array.quantity, unit_label(array.unit)),
        spectral=array.spectral,
    )


def _image_scene(array: Array, view: View) -> Scene:
    captions = []
    while array.ndim > 3:
        captions.append(f"{_scene_axis(array.axes[0], array.shape[0], 'Plane').name} 0")
        array = array[0]
    planes, channel, spectral = 0, 0, None
    if array.ndim == 3 and (array.axes[0], array.shape[0]) != (COLOUR_AXIS, 3):
        planes = array.shape[0]
        channel = planes // 2 if view.channel is None else min(max(view.channel, 0), planes - 1)
        depth = _scene_axis(array.axes[0], planes, "")
        if depth.values is not None and not getattr(array.axes[0], "labels", ()):
            captions.append(f"{depth.values[channel]:.8g} {depth.unit}")
        spectral = array.axes[0] if isinstance(array.axes[0], SpectralAxis) else None
        array = array[channel]
    if name := array.card("PLANE"):
        rest = array.card("RESTW")
        captions.append(f"{name} ({rest:.6g} Å)" if isinstance(rest, float) else str(name))
    height, width = array.shape[-2:]
    bounds = Window(-0.5, width - 0.5, -0.5, height - 0.5)
    return Scene(
        (_raster(array, view.window or bounds, view.resolution),),
        _scene_axis(array.axes[-1], width, "x"),
        _scene_axis(array.axes[-2], height, "y"),
        bounds,
        square=array.sky is not None or _has_square_pixels(array),
        sky=array.sky,
        spectral=spectral,
        planes=planes,
        channel=channel,
        caption=", ".join(captions),
        beam=_beam_in_pixels(array),
    )


def _raster(image: Array, window: Window, resolution: tuple[int, int]) -> Raster:
    """Read only what is in the window, and no finer than it can be shown."""
    height, width = image.shape[-2:]
    colours = (slice(None),) * (image.ndim - 2)
    columns = _visible(window.left, window.right, width, resolution[0])
    rows = _visible(window.bottom, window.top, height, resolution[1])
    index = (*colours, *_slices((rows, columns)))
    values = image.read(index)
    if values.shape[-2:] == (height, width) and max(height, width) <= _SAMPLE_SIDE:
        sample = values
    else:
        coarse = [range(0, n, math.ceil(n / _SAMPLE_SIDE)) for n in (height, width)]
        sample = image.read((*colours, *_slices(coarse)))
    extent = Window(*_span(columns), *_span(rows))
    variances = partial(image.read_variance, index) if image.has_variance and not colours else None
    unit, is_velocity = unit_label(image.unit), _is_velocity(image, sample)
    return Raster(values, extent, sample, unit, is_velocity, variances)


def _visible(low: float, high: float, length: int, resolution: int) -> range:
    step = max(1, int((high - low) / max(1, resolution)))
    first = min(max(0, math.floor(low + 0.5)), length - 1) // step * step
    return range(first, max(first + 1, min(length, math.ceil(high + 0.5))), step)


def _slices(ranges: Iterable[range]) -> tuple[slice, ...]:
    return tuple(slice(picks.start, picks.stop, picks.step) for picks in ranges)


def _span(picks: range) -> tuple[float, float]:
    return picks[0] - 0.5, picks[-1] + picks.step - 0.5


def _scene_axis(axis: Axis, length: int, otherwise: str) -> SceneAxis:
    if isinstance(axis, SpectralAxis):
        return SceneAxis(axis.name, unit_label(axis.unit), axis.centres)
    if isinstance(axis, LinearAxis) and axis.name:
        values = axis.first + axis.step * np.arange(length, dtype=np.float64)
        name = axis.name.capitalize() if axis.name.isupper() else axis.name
        return SceneAxis(name, unit_label(parse_unit(axis.unit)), values)
    return SceneAxis(otherwise)


def _is_velocity(image: Array, sample: np.ndarray) -> bool:
    """A dispersion has the same unit as a velocity, but it is never negative."""
    if not image.unit.is_equivalent(u.km / u.s):
        return False
    return image.quantity.lower().endswith("velocity") or bool((sample < 0).any())


def _beam_in_pixels(image: Array) -> tuple[float, float, float] | None:
    if image.beam is None or image.sky is None:
        return None
    angle = math.radians(image.beam.angle)  # from north through east
    to_pixels = np.linalg.inv(image.sky.matrix)
    major = to_pixels @ (np.array([math.sin(angle), math.cos(angle)]) * image.beam.major)
    minor = to_pixels @ (np.array([math.cos(angle), -math.sin(angle)]) * image.beam.minor)
    return math.hypot(*major), math.hypot(*minor), math.degrees(math.atan2(major[1], major[0]))


def _has_square_pixels(image: Array) -> bool:
    """Return whether both axes measure the same thing in equal steps, as a picture's do."""
    match image.axes[-2:]:
        case LinearAxis() as y, LinearAxis() as x:
            is_alike = x.unit == y.unit and (bool(x.unit) or x.name == y.name)
            return is_alike and abs(x.step) == abs(y.step)
    return False
