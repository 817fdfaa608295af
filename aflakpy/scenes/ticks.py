"""Where the ticks of a scene's axes go, and what they say."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from aflakpy.data.astro.sky import Sky
from aflakpy.scenes.colours import ColourScale
from aflakpy.scenes.scene import Scene, SceneAxis, Window
from aflakpy.scenes.sky.orientation import offsets_from, onto_map
from aflakpy.types.aliases import Floats

_NAMES = {"RA": "Right ascension", "DEC": "Declination", "GLON": "Galactic longitude",
          "GLAT": "Galactic latitude"}  # fmt: skip
_ANGLES = (1, "arcsec"), (60, "arcmin"), (3600, "deg")
_LETTERS_PER_TICK = 9
_SEXAGESIMAL_STEPS = [n * unit for unit in (1, 60, 3600) for n in (1, 2, 5, 10, 15, 20, 30)]


class Ticks(NamedTuple):
    title: str
    marks: list[tuple[float, str]]  # position in the scene, and label


def scene_ticks(scene: Scene, window: Window, across: int, up: int) -> tuple[Ticks, Ticks]:
    """Return the ticks of x and y: at most about `across` and `up` of them."""
    left, right, bottom, top = window
    if scene.sky is not None:
        label = (
            partial(_offset_ticks, scene) if scene.has_offsets else partial(_sky_ticks, scene.sky)
        )
        edges = (np.linspace((left, bottom), end, 33) for end in ((right, bottom), (left, top)))
        x, y = (
            label(*onto_map(edge, window, scene.turn).T, edge[:, along], most)
            for along, (edge, most) in enumerate(zip(edges, (across, up), strict=True))
        )
        if x and y:
            return x, y
    return ruler_ticks(scene.x, left, right, across), ruler_ticks(scene.y, bottom, top, up)


def linear_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    low, high = sorted((low, high))
    if not (math.isfinite(high - low) and high - low > 1e-13 * max(abs(low), abs(high))):
        return []
    step = _round_step((high - low) / max(1, most))
    values = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if len(values) < 2:  # one label gives no scale
        return linear_ticks(low, high, most + 1)
    largest, finest = max(abs(low), abs(high)), math.floor(math.log10(step))
    if largest >= 1e6 or largest < 1e-3:
        digits = max(0, math.floor(math.log10(largest)) - finest)
        return [
            (v, f"{v:.{digits}e}".replace("e+0", "e").replace("e-0", "e-") if v else "0")
            for v in values
        ]
    return [(value, f"{value:.{max(0, -finest)}f}") for value in values]


def colour_ticks(scale: ColourScale, most: int) -> list[tuple[float, str]]:
    """Return positions along the colour bar, from 0 to 1, leaving out any that would crowd."""
    scale = replace(scale, low=scale.low * scale.factor, high=scale.high * scale.factor)
    candidates = linear_ticks(scale.low, scale.high, most)
    if scale.stretch != "linear":
        for share in (0.1, 0.01):
            candidates += linear_ticks(scale.low, scale.low + share * (scale.high - scale.low), 3)
    marks: list[tuple[float, str]] = []
    for value, label in candidates:
        position = float(scale.fraction(value))
        if all(abs(position - other) > 0.6 / max(1, most) for other, _ in marks):
            marks.append((position, label))
    return sorted(marks)


def sky_position(sky: Sky, x: float, y: float) -> str:
    """Return the coordinates of a pixel, for a read-out."""
    parts = []
    for name, world in zip(sky.names, sky.to_world(x, y), strict=True):
        if not np.isfinite(world):
            return ""
        if name == "RA":
            parts.append(_sexagesimal(float(world) % 360 * 240, 0.01, signed=False))
        elif name == "DEC":
            parts.append(_sexagesimal(float(world) * 3600, 0.1, signed=True))
        else:
            parts.append(f"{float(world):.5f}°")
    return " ".join(parts)


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(factor * decade for factor in (1, 2, 5, 10, 20) if factor * decade >= least)


def ruler_ticks(scene_axis: SceneAxis, low: float, high: float, most: int) -> Ticks:
    if scene_axis.values is None or len(scene_axis.values) < 2:
        low, high = sorted(map(scene_axis.value_at, (low, high)))
        if scene_axis.names:
            marks = _name_ticks(scene_axis.names, low, high, most)
        else:
            marks = (_log_ticks if scene_axis.is_log else linear_ticks)(low, high, most)
        return Ticks(scene_axis.label, [(float(scene_axis.position(v)), t) for v, t in marks])
    positions = np.arange(len(scene_axis.values), dtype=np.float64)
    ends = np.interp([low, high], positions, scene_axis.values)
    locate = _inverse(scene_axis.values, positions)
    share = (min(high, positions[-1]) - max(low, 0)) / (high - low)
    marks = linear_ticks(ends[0], ends[1], max(2, round(most * share)))
    return Ticks(scene_axis.label, [(locate(value), label) for value, label in marks])


def _log_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    if not high > 5 * low > 0:
        return [mark for mark in linear_ticks(low, high, most) if mark[0] > 0]
    first, last = math.log10(low), math.log10(high)
    factors = (1, 2, 5) if last - first < max(2, most / 3) else (1,)
    step = math.ceil((last - first) / max(2, most))
    powers = range(math.floor(first / step) * step, math.floor(last) + 1, step)
    is_plain = first > -4 and last < 6
    marks = [(n * 10.0**power, f"{n}e{power}") for power in powers for n in factors]
    return [(v, f"{v:g}" if is_plain else label) for v, label in marks if low <= v <= high]


def _name_ticks(
    names: tuple[str, ...], low: float, high: float, most: int
) -> list[tuple[float, str]]:
    """Names that are too long lose what they all share, and then their start."""
    seen = range(max(0, math.ceil(low)), min(len(names), math.floor(high) + 1))
    chosen = seen[:: max(1, math.ceil(len(seen) / most))]
    room = int(_LETTERS_PER_TICK * most * chosen.step / max(high - low, chosen.step))
    labels = [names[n] for n in chosen]
    if len(labels) > 1 and max(map(len, labels)) > room:
        start, end = _shared_words(labels), _shared_words([label[::-1] for label in labels])
        labels = [label[start : len(label) - end] or label for label in labels]
    labels = [label if len(label) <= room else f"…{label[1 - room :]}" for label in labels]
    return list(zip(chosen, labels, strict=True))


def _shared_words(texts: list[str]) -> int:
    """Return the length of the whole words with which all the texts begin."""
    return len(re.sub(r"[^\W_]*$", "", commonprefix(texts)))  # noqa: RUF071 (they are no paths)


def _inverse(values: Floats, positions: Floats) -> Callable[[float], float]:
    order = np.argsort(values)
    return lambda value: float(np.interp(value, values[order], positions[order]))


def _sky_ticks(sky: Sky, x: Floats, y: Floats, positions: Floats, most: int) -> Ticks | None:
    """Label an edge with whichever coordinate changes more along it, so rotation is no problem."""
    worlds = [np.unwrap(world, period=360) for world in sky.to_world(x, y)]
    if not np.isfinite(worlds).all():
        return None
    latitude = next((k for k, n in enumerate(sky.names) if n.endswith(("DEC", "LAT", "LT"))), 1)
    spans = [float(np.ptp(world)) for world in worlds]
    spans[1 - latitude] *= math.cos(math.radians(worlds[latitude].mean()))
    index = int(np.argmax(spans))
    name, world = sky.names[index], worlds[index]
    if not np.ptp(world) > 1e-10:
        return None
    title = _NAMES.get(name, name)
    if name not in ("RA", "DEC"):
        world = world - 360 if index != latitude and world.max() > 360 else world
        locate = _inverse(world, positions)
        marks = linear_ticks(world.min(), world.max(), most)
        return Ticks(title, [(locate(value), f"{label}°") for value, label in marks])
    seconds = world * (240 if name == "RA" else 3600)
    least = float(np.ptp(seconds)) / max(1, most)
    step = (
        _round_step(least)
        if least < 1
        else next((s for s in _SEXAGESIMAL_STEPS if s >= least), 108_000)
    )
    locate = _inverse(seconds, positions)
    multiples = range(math.ceil(seconds.min() / step), math.floor(seconds.max() / step) + 1)
    if len(multiples) < 2 and most < 10:
        return _sky_ticks(sky, x, y, positions, most + 1)
    return Ticks(
        title,
        [(locate(n * step), _sexagesimal(n * step, step, signed=name == "DEC")) for n in multiples],
    )


def _offset_ticks(scene: Scene, x: Floats, y: Floats, positions: Floats, most: int) -> Ticks | None:
    """Count from the middle of the map: east or north, or else along the edge."""
    assert scene.sky and scene.bounds
    offsets = offsets_from(scene.sky, scene.bounds.middle, x, y) * 3600
    if not (np.isfinite(offsets).all() and np.ptp(offsets, axis=1).any()):
        return None
    way = offsets[:, -1] - offsets[:, 0]
    index, length = int(np.abs(way).argmax()), float(np.hypot(*way))
    size, unit = next((n, u) for n, u in _ANGLES if length < 1000 * n or n > 60)
    if abs(way[1 - index]) < 0.02 * length:
        along, own = offsets[index] / size, index ^ scene.sky.is_swapped
        name = scene.sky.names[own].replace("DEC", "Dec")
        origin = sky_position(scene.sky, *scene.bounds.middle).split()[own]
        title = f"Δ{name} [{unit}] from {origin}"
    else:  # the ticks of east and north would hold on this edge alone
        along = way @ offsets / (length * size)
        title = f"Offset to PA {math.degrees(math.atan2(*way)) % 360:.0f}° [{unit}]"
    # None lies in a corner, where it would meet a label of the next axis or panel.
    locate, marks = _inverse(along, positions), linear_ticks(along[2], along[-3], most)
    return Ticks(title, [(locate(value), label) for value, label in marks])


def _sexagesimal(seconds: float, step: float, *, signed: bool) -> str:
    digits = max(0, -math.floor(math.log10(step) + 1e-9))
    size = round(abs(seconds), digits) if signed else round(seconds, digits) % 86_400
    minutes, rest = divmod(size, 60)
    sign = ("-" if seconds < 0 and size else "+") * signed
    text = f"{sign}{int(minutes // 60):02}:{int(minutes % 60):02}"
    return text if step >= 60 else f"{text}:{rest:0{2 + bool(digits) + digits}.{digits}f}"


def with_error(value: float, error: float) -> str:
    """Write an error to two figures, and its value to the same place."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.7g}"
    place = math.floor(math.log10(float(f"{error:.1e}"))) - 1
    power = math.floor(math.log10(max(abs(value), error)))
    if place >= -6 and power <= 6:
        return " ± ".join(f"{round(x, -place):.{max(0, -place)}f}" for x in (value, error))
    digits = min(15, max(0, power - place))
    return f"({value / 10.0**power:.{digits}f} ± {error / 10.0**power:.{digits}f})e{power}"
