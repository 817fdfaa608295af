"""The scenes of numbers, spectra, images and cubes."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.lost_axis import is_vague, is_width
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.axes import COLOUR_AXIS, Axis, LinearAxis
from aflakpy.data.units import parse_unit, unit_label
from aflakpy.scenes.scene import Cells, Curve, Raster, Scene, SceneAxis, Text, View, Window
from aflakpy.scenes.sky.orientation import aspect_of
from aflakpy.scenes.ticks import with_error
from aflakpy.types.aliases import Floats
from aflakpy.types.registry import to_text

_SAMPLE_SIDE = 256
_MATRIX_SIDE = 6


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
    if is_matrix(array):
        return _matrix_scene(array)
    return _curve_scene(array) if array.ndim == 1 else _image_scene(array, view)


def is_matrix(array: Array) -> bool:
    """Return whether it is so small, and so unlike an image, that its numbers say more."""
    is_bare = all(isinstance(axis, LinearAxis) and not axis.unit for axis in array.axes)
    return array.ndim == 2 and max(array.shape) <= _MATRIX_SIDE and is_bare and array.unit == u.one


def _matrix_scene(array: Array) -> Scene:
    rows, columns = (
        getattr(axis, "labels", ()) or tuple(map(str, range(length)))
        for axis, length in zip(array.axes, array.shape, strict=True)
    )
    numbers = [np.array([f"{value:.5g}" for value in column]) for column in array.data.T]
    return Scene((Cells((array.quantity, *columns), (np.array(rows), *numbers)),))


def _curve_scene(array: Array) -> Scene:
    scene_axis = _scene_axis(array.axes[0], array.shape[0], "Pixel")
    x = (
        np.arange(array.shape[0], dtype=np.float64)
        if scene_axis.values is None
        else scene_axis.values
    )
    return Scene(
        (Curve(x, array.data),),
        replace(scene_axis, values=None),
        SceneAxis(array.quantity, unit_label(array.unit)),
        spectral=array.spectral,
    )


def _image_scene(array: Array, view: View) -> Scene:
    captions = []
    while array.ndim > 3:
        captions.append(_plane_name(array.axes[0], 0))
        array = array[0]
    planes, channel, plane, spectral = 0, 0, "", None
    if array.ndim == 3 and (array.axes[0], array.shape[0]) != (COLOUR_AXIS, 3):
        planes = array.shape[0]
        is_stokes = isinstance(axis := array.axes[0], LinearAxis) and bool(axis.stokes(range(1)))
        first = 0 if is_stokes else planes // 2
        channel = first if view.channel is None else min(max(view.channel, 0), planes - 1)
        plane, depth = _plane_name(array.axes[0], channel), image_axis(array.axes[0], planes, "")
        if (
            depth.values is not None
            and not is_stokes
            and (depth.unit or depth.values[channel] != channel)
        ):
            captions.append(f"{_to_a_tenth_step(depth.values, channel)} {depth.unit}".rstrip())
        spectral = array.axes[0] if isinstance(array.axes[0], SpectralAxis) else None
        array = array[channel]
    if name := array.card("PLANE"):
        rest = array.card("RESTW")
        captions.append(f"{name} ({rest:.6g} Å)" if isinstance(rest, float) else str(name))
    elif not is_vague(array.quantity):
        captions.append(array.quantity)
    elif (lost := array.lost_axis) and not planes and array.ndim == 2:
        captions.append(_band_text(lost))
    height, width = array.shape[-2:]
    bounds = Window(-0.5, width - 0.5, -0.5, height - 0.5)
    return Scene(
        (_raster(array, view.window or bounds, view.resolution),),
        image_axis(array.axes[-1], width, "x"),
        image_axis(array.axes[-2], height, "y"),
        bounds,
        square=array.sky is not None or _has_square_pixels(array),
        sky=array.sky,
        spectral=spectral,
        planes=planes,
        channel=channel,
        plane=plane,
        caption=", ".join(dict.fromkeys(each for each in captions if each != plane)),
        beam=_beam_in_pixels(array),
        aspect=aspect_of(array.sky),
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
    unit, factor = _in_kilometres(image.unit)
    return Raster(
        values,
        extent,
        sample,
        unit_label(unit),
        _is_velocity(image, sample),
        variances,
        _classes_in(image, sample),
        _white_of(image, sample),
        factor,
    )


def _in_kilometres(unit: u.UnitBase) -> tuple[u.UnitBase, float]:
    """Return the unit with km/s for any m/s in it, and the factor to that."""
    powers = dict(zip(getattr(unit, "bases", ()), getattr(unit, "powers", ()), strict=True))
    is_per_second = (powers.get(u.m), powers.get(u.s)) == (1, -1)
    return (unit * u.km / u.m, 1e-3) if is_per_second else (unit, 1.0)


def _classes_in(image: Array, sample: Floats) -> dict[int, str]:
    """The names stay in the header through steps, such as smoothing, that leave no classes."""
    classes = image.classes
    return classes if classes and np.isin(sample[sample == sample], list(classes)).all() else {}


def _white_of(image: Array, sample: Floats) -> float | None:
    """Likewise the values must still be tones. Those of a colour picture may go without saying."""
    stated = image.card("WHITE")
    whites = [stated] if isinstance(stated, float) else []
    whites += [1.0, 255.0] if image.ndim == 3 else []
    if not whites or image.unit != u.one or (sample < 0).any():
        return None
    brightest = np.nanmax(sample, initial=0)
    return next((white for white in whites if white / 8 < brightest <= white * 1.001), None)


def _plane_name(axis: Axis, number: int) -> str:
    if isinstance(axis, SpectralAxis):
        return f"channel {number}"
    if not isinstance(axis, LinearAxis):
        return f"plane {number}"
    if stokes := axis.stokes(range(number, number + 1)):
        return f"Stokes {stokes[0]}"
    return axis.labels[number] if axis.labels else f"{axis.name.lower() or 'plane'} {number}"


def _to_a_tenth_step(values: Floats, number: int) -> str:
    step = np.abs(np.diff(values[max(0, number - 1) : number + 2])).min(initial=np.inf)
    digits = 1 - math.floor(math.log10(step)) if 0 < step < math.inf else 12
    return f"{round(float(values[number]), digits):.9g}"


def _band_text(band: SpectralAxis) -> str:
    """Return where in the spectrum a map comes from."""
    unit = band.usual_unit
    low, high = sorted(band.convert(band.edges(range(1)), band.unit, unit))
    digits = max(0, 1 - math.floor(math.log10(high - low))) if 0 < high - low < math.inf else 3
    return f"{low:.{digits}f} to {high:.{digits}f} {unit_label(unit)}".rstrip()


def _visible(low: float, high: float, length: int, resolution: int) -> range:
    step = max(1, int((high - low) / max(1, resolution)))
    first = min(max(0, math.floor(low + 0.5)), length - 1) // step * step
    return range(first, max(first + 1, min(length, math.ceil(high + 0.5))), step)


def _slices(ranges: Iterable[range]) -> tuple[slice, ...]:
    return tuple(slice(picks.start, picks.stop, picks.step) for picks in ranges)


def _span(picks: range) -> tuple[float, float]:
    return picks[0] - 0.5, picks[-1] + picks.step - 0.5


def image_axis(axis: Axis, length: int, otherwise: str) -> SceneAxis:
    if not isinstance(axis, SpectralAxis):
        return _scene_axis(axis, length, otherwise)
    unit = axis.usual_unit
    return SceneAxis(
        name_in(axis, unit), unit_label(unit), axis.convert(axis.centres, axis.unit, unit)
    )


def name_in(axis: SpectralAxis, unit: u.UnitBase) -> str:
    """Return what a spectral axis measures when it is shown in this unit."""
    if unit.is_equivalent(axis.unit):
        return axis.name
    if unit.is_equivalent(u.km / u.s):
        return "Radio velocity" if axis.kind == "FREQ" else "Optical velocity"
    return "Wavelength" if unit.is_equivalent(u.m) else "Frequency"


def _scene_axis(axis: Axis, length: int, otherwise: str) -> SceneAxis:
    if isinstance(axis, LinearAxis) and axis.labels:
        return SceneAxis(axis.name, names=axis.labels)
    if isinstance(axis, SpectralAxis):
        return SceneAxis(axis.name, unit_label(axis.unit), axis.centres)
    if isinstance(axis, LinearAxis) and axis.name:
        values = axis.first + axis.step * np.arange(length, dtype=np.float64)
        name = axis.name.capitalize() if axis.name.isupper() else axis.name
        return SceneAxis(name, unit_label(parse_unit(axis.unit)), values)
    return SceneAxis(otherwise)


def _is_velocity(image: Array, sample: np.ndarray) -> bool:
    """A dispersion is in km/s too, and so is an integral of bare numbers. Names tell them apart."""
    if not image.unit.is_equivalent(u.km / u.s):
        return False
    name = image.quantity.lower()
    if name.endswith("velocity") or is_width(name) or name in ("moment 0", "line flux"):
        return name.endswith("velocity")
    return bool((sample < 0).any())


def _beam_in_pixels(image: Array) -> tuple[float, float, float] | None:
    if image.beam is None or image.sky is None:
        return None
    ways, variances, _ = np.linalg.svd(image.beam.covariance(image.sky))
    long, short = np.sqrt(8 * math.log(2) * variances)
    return float(long), float(short), math.degrees(math.atan2(ways[1, 0], ways[0, 0])) % 180


def _has_square_pixels(image: Array) -> bool:
    """Return whether both axes measure the same thing in equal steps, as a picture's do."""
    match image.axes[-2:]:
        case LinearAxis() as y, LinearAxis() as x:
            is_alike = x.unit == y.unit and (bool(x.unit) or x.name == y.name)
            return is_alike and abs(x.step) == abs(y.step)
    return False
