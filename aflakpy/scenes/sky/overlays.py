"""What other results draw over a map: contours, the outlines of regions, and markers."""

import math
import re
from collections.abc import Iterable

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.lost_axis import is_vague
from aflakpy.data.astro.sky import Sky
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.noise.measuring import MAD_TO_SIGMA
from aflakpy.data.region import Region
from aflakpy.data.regions.coverage import pixel_runs
from aflakpy.data.regions.grid import Grid
from aflakpy.data.table import Table
from aflakpy.graph.display import Display
from aflakpy.runtime.context import hearing_warnings
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Points, Raster, Scene, Shapes, View
from aflakpy.scenes.values import scene_of
from aflakpy.types.aliases import Floats

_SHARES = (0.15, 0.3, 0.5, 0.7, 0.9)  # of the range of the values, where no levels are given
_MOST_LEVELS = 30
_LEVELS = re.compile(r"(.*?)(%|sigma|\N{GREEK SMALL LETTER SIGMA})?", re.DOTALL)


def parse_levels(text: str) -> tuple[list[float], str]:
    """Return the numbers, and what they count: "%" of the peak, "sigma", or else values."""
    match = _LEVELS.fullmatch(text.strip().lower())
    assert match is not None
    try:
        numbers = sorted(set(map(float, match[1].replace(",", " ").split())))
    except ValueError:
        numbers = [math.nan]
    if len(numbers) > _MOST_LEVELS or not all(map(math.isfinite, numbers)):
        raise AflakError(
            f'Levels are up to {_MOST_LEVELS} numbers, as in "0.5, 1", "20, 50 %" or '
            f'"3, 5, 10 sigma", not "{text:.60}".'
        )
    return numbers, {None: "", "%": "%"}.get(match[2], "sigma")


def outlines(name: str, region: Region, grid: Grid) -> Shapes | None:
    try:
        shapes = region.on(grid).shapes
    except AflakError:  # it is on the sky, and the map is not
        return None
    paths: list[Floats] = []
    names = []
    for shape in shapes:
        is_painted = shape.kind == "pixels"
        own = pixel_runs(shape.vertices)[:, [0, 1, 2, 3, 0]] if is_painted else shape.outlines()
        paths += list(own)
        if shape.label and len(own):
            names.append((np.concatenate(list(own)), shape.label))
    return Shapes(tuple(paths), name, names=tuple(names))


def markers(name: str, table: Table, sky: Sky | None) -> Points | None:
    """Return a point for each row: at its place on the sky, or else at its pixel x and y."""
    from aflakpy.data.astro.positions import positions_of

    try:
        if sky:
            with hearing_warnings():
                place = positions_of(table, "", "auto", name).places()
            return Points(*sky.pixel(place), label=name)
    except AflakError:
        pass
    names = {column.lower(): column for column in table.columns}
    if not all(axis in names and table.columns[names[axis]].dtype.kind in "iuf" for axis in "xy"):
        return None
    return Points(table.numbers(names["x"]), table.numbers(names["y"]), label=name)


def contours(name: str, value: object, under: Scene, display: Display, side: int) -> Shapes | None:
    """They are traced on at most about `side` pixels each way."""
    from contourpy import contour_generator

    try:
        channel = channel_like(value, under.spectral, under.channel) if under.planes else None
    except AflakError:  # no channel of one cube is at any of the other's
        return None
    scene = scene_of(value, View(channel, None, (side, side)))
    raster = scene.layers[0]
    if not isinstance(raster, Raster) or raster.values.ndim != 2 or min(raster.values.shape) < 2:
        return None
    if not np.isfinite(raster.values).any():
        return None
    (rows, columns), extent = raster.values.shape, raster.extent
    x = extent.left + 0.5 + np.arange(columns) * extent.width / columns
    y = extent.bottom + 0.5 + np.arange(rows) * extent.height / rows
    tracer = contour_generator(x, y, np.ma.masked_invalid(raster.values))
    beam = scene.beam[0] * columns / extent.width if scene.beam else 0
    levels, told = _levels(raster, display.levels, beam)

    def traced(chosen: Iterable[float]) -> list[Floats]:
        paths = [np.asarray(path) for level in chosen for path in tracer.lines(level)]
        if scene.sky and under.sky and scene.sky != under.sky:
            paths = [np.column_stack(scene.sky.onto(under.sky, *path.T)) for path in paths]
        return [path for path in paths if math.isfinite(path.sum())]

    below, above = traced(x for x in levels if x < 0), traced(x for x in levels if x >= 0)
    quantity = value.quantity if isinstance(value, Array) and not is_vague(value.quantity) else ""
    return Shapes(
        (*below, *above),
        name,
        "" if display.contour_colour == "auto" else display.contour_colour,
        f"{quantity or 'Contours'} at {told}",
        len(below),
    )


def channel_like(value: object, axis: SpectralAxis | None, channel: int) -> int:
    """Return the channel of a cube that lies nearest to a channel on another's axis."""
    if not (axis and isinstance(value, Array) and (own := value.spectral)):
        return channel
    return own.nearest(float(axis.express(axis.centres[channel], own)))


def _noise_of(raster: Raster, beam: float) -> float:
    """With no errors, it is told from pixels a beam apart, so that smooth emission cancels."""
    variances = raster.variances() if raster.variances else np.zeros(0)
    if len(known := variances[variances > 0]):
        return math.sqrt(np.median(known))
    values, gap = np.where(raster.values == 0, np.nan, raster.values), max(2, math.ceil(1.3 * beam))
    bends = values[: -2 * gap] - 2 * values[gap:-gap] + values[2 * gap :]
    return min(robust_sigma(values), robust_sigma(bends) / math.sqrt(6) or math.inf)


def robust_sigma(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return MAD_TO_SIGMA * float(np.median(np.abs(finite - np.median(finite)))) if len(finite) else 0


def _levels(raster: Raster, text: str, beam: float) -> tuple[list[float], str]:
    """Return the levels, and how a legend tells them."""
    (numbers, kind), finite = parse_levels(text), raster.values[np.isfinite(raster.values)]
    if not numbers:
        low, high = np.percentile(finite, [1, 99.9]) * raster.factor
        digits = 1 - math.floor(math.log10(high - low)) if high > low else 0
        numbers, kind = [round(float(low + share * (high - low)), digits) for share in _SHARES], ""
    told = ", ".join(f"{number:g}" for number in numbers)
    if kind == "%":
        return [n * float(finite.max()) / 100 for n in numbers], f"{told}% of the peak"
    if kind == "sigma":
        sigma = _noise_of(raster, beam)
        told += f" \N{MULTIPLICATION SIGN} {sigma * raster.factor:.2g} {raster.unit}".rstrip()
        return [n * sigma for n in numbers], f"{told} (the noise)"
    return [n / raster.factor for n in numbers], f"{told} {raster.unit}".rstrip()
