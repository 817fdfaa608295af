"""Sets the scene of a pinned result against that of the live one."""

import contextlib
import math
from dataclasses import replace

import astropy.units as u
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.combining import matched
from aflakpy.data.pixelwise import pixelwise
from aflakpy.data.table import Table
from aflakpy.graph.display import Display
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.compose import compose, shown_unit
from aflakpy.scenes.scene import Curve, Points, Raster, Scene, SceneAxis, Shapes, View, Window
from aflakpy.scenes.sky.overlays import channel_like
from aflakpy.types.aliases import Floats

_FINEST = 4  # parts of a live pixel, for a pinned map on a finer grid


def pinned_scene(pinned: object, value: object, live: Scene, view: View, display: Display) -> Scene:
    """Return the scene of a pinned value in the units of the live one, and on its pixels."""
    display = replace(display, errors=False, residual=False)
    if not (isinstance(pinned, Array) and isinstance(value, Array)):
        return compose(pinned, view, display, {})
    pinned = pinned.to(value.unit) if pinned.unit.is_equivalent(value.unit) else pinned
    if (ours := value.spectral) and pinned.spectral:
        display = replace(display, spectral_unit=str(shown_unit(ours, display)))
        with contextlib.suppress(AflakError):
            view = replace(view, channel=channel_like(pinned, ours, live.channel))
    is_same_grid = value.sky == pinned.sky and value.shape[-2:] == pinned.shape[-2:]
    if value.sky and pinned.sky and not is_same_grid:
        return _on_grid_of(compose(pinned, View(view.channel), display, {}), live)
    scene = compose(pinned, view, display, {})
    if _is_shifted(scene, live):
        return _on_grid_of(compose(pinned, View(view.channel), display, {}), live)
    return scene


def difference(live: object, pinned: object) -> object:
    """Return the live value less the pinned one. Their noise is the same, so it has no error."""
    if isinstance(live, Array) and isinstance(pinned, Array):
        if live.classes and pinned.classes and (live.shape, live.sky) == (pinned.shape, pinned.sky):
            return _class_changes(live, pinned)
        ours, theirs = live.without_variance(), matched(pinned.without_variance(), live)
        return pixelwise(np.subtract, ours, theirs, is_interim=True).labelled("Difference")
    if isinstance(live, Table) and isinstance(pinned, Table):
        return _table_difference(live, pinned)
    if all(isinstance(x, int | float | np.number | u.Quantity) for x in (live, pinned)):
        if isinstance(live, bool) or not u.Quantity(live).unit.is_equivalent(
            u.Quantity(pinned).unit
        ):
            raise AflakError("These two have no difference.")
        return live - pinned  # type: ignore[operator]
    raise AflakError(
        "Only arrays, tables and numbers have a difference. Compare them side by side."
    )


def about_zero(scene: Scene) -> Scene:
    """Give a map of differences colours that part at zero."""
    if not isinstance(raster := scene.layers[0], Raster) or raster.classes:
        return scene
    sample = np.concatenate([raster.sample.ravel(), -raster.sample.ravel()])
    return _with_main(scene, replace(raster, sample=sample, diverging=True, white=None))


def sharing_limits(live: Scene, pinned: Scene) -> tuple[Scene, Scene]:
    """Give both the same colours and the same window, if they measure the same thing."""
    ours, theirs = live.layers[0], pinned.layers[0]
    if isinstance(ours, Raster) and isinstance(theirs, Raster):
        if ours.unit != theirs.unit:
            return live, pinned
        sample = np.concatenate([ours.sample.ravel(), theirs.sample.ravel()])
        diverging = ours.diverging or theirs.diverging
        return (
            _with_main(live, replace(ours, sample=sample, diverging=diverging)),
            _with_main(pinned, replace(theirs, sample=sample, diverging=diverging)),
        )
    is_chart = isinstance(ours, Curve | Points | Shapes) and type(ours) is type(theirs)
    if not is_chart or (live.x.unit, live.y.unit) != (pinned.x.unit, pinned.y.unit):
        return live, pinned
    both = tuple(layer for scene in (live, pinned) for layer in scene.layers)
    bounds = live.bounds and pinned.bounds and _around(live.bounds, pinned.bounds)
    return replace(live, bounds=bounds, framed=both), replace(pinned, bounds=bounds, framed=both)


def _is_shifted(pinned: Scene, live: Scene) -> bool:
    """Return whether two maps, such as cuts, have the same axes at other values."""
    if not all(isinstance(scene.layers[0], Raster) for scene in (pinned, live)):
        return False
    pairs = (pinned.x, live.x), (pinned.y, live.y)
    if any(a.unit != b.unit or a.values is None or b.values is None for a, b in pairs):
        return False
    return not all(np.array_equal(a.values, b.values) for a, b in pairs)  # type: ignore[arg-type]


def _along(pixels: Floats, axis: SceneAxis, other: SceneAxis) -> Floats:
    """Return the pixels of `other` that have the same values, or NaN beyond its ends."""
    assert axis.values is not None and other.values is not None
    values, order = (
        np.interp(pixels, np.arange(len(axis.values)), axis.values),
        other.values.argsort(),
    )
    known, half = other.values[order], np.abs(np.diff(other.values)).max(initial=0) / 2
    is_inside = (values >= known[0] - half) & (values <= known[-1] + half)
    return np.where(is_inside, np.interp(values, known, order), np.nan)


def _on_grid_of(pinned: Scene, live: Scene) -> Scene:
    """Put a map on the live one's pixels, each from the nearest of its own."""
    ours, theirs = live.layers[0], pinned.layers[0]
    assert isinstance(ours, Raster) and isinstance(theirs, Raster)
    extent, (rows, columns) = ours.extent, ours.values.shape[-2:]
    ratio = 1.0
    if live.sky and pinned.sky:
        ratio = math.sqrt(abs(np.linalg.det(live.sky.matrix) / np.linalg.det(pinned.sky.matrix)))
    parts = max(1, min(_FINEST, round(ratio * extent.width / columns), 512 // max(rows, columns)))
    x, y = np.meshgrid(
        extent.left + (np.arange(columns * parts) + 0.5) * extent.width / (columns * parts),
        extent.bottom + (np.arange(rows * parts) + 0.5) * extent.height / (rows * parts),
    )
    if live.sky and pinned.sky:
        x, y = live.sky.onto(pinned.sky, x, y)
    else:
        x, y = _along(x, live.x, pinned.x), _along(y, live.y, pinned.y)
    (height, width), own = theirs.values.shape[-2:], theirs.extent
    column, row = (x - own.left) * width / own.width, (y - own.bottom) * height / own.height
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    values = np.full((*theirs.values.shape[:-2], *inside.shape), np.nan)
    values[..., inside] = theirs.values[..., row[inside].astype(int), column[inside].astype(int)]
    raster = replace(theirs, values=values, extent=extent, variances=None)
    return replace(live, layers=(raster,), caption=pinned.caption, beam=None)


def _class_changes(live: Array, pinned: Array) -> Array:
    has, had = np.isfinite(live.data), np.isfinite(pinned.data)
    cases = {"same": live.data == pinned.data, "changed": has & had, "gained": has, "lost": had}
    changes = np.select(list(cases.values()), list(map(float, range(len(cases)))), np.nan)
    return live.derive(changes).labelled("Difference").as_classes(dict(enumerate(cases)))


def _table_difference(live: Table, pinned: Table) -> Table:
    if len(live) != len(pinned):
        raise AflakError(f"The table has {len(live):,} rows, and had {len(pinned):,}.")
    columns = dict(live.columns)
    for name, column in live.columns.items():
        before = pinned.columns.get(name)
        if before is None or live.units.get(name) != pinned.units.get(name):
            del columns[name]
        elif {column.dtype.kind, before.dtype.kind} <= set("iuf") and column.shape == before.shape:
            columns[name] = column.astype(float) - before
        elif column.ndim == 1:
            ours, theirs = column.astype(str), before.astype(str)
            columns[name] = np.where(
                ours == theirs, ours, np.char.add(np.char.add(theirs, " → "), ours)
            )
    return Table(columns, {name: unit for name, unit in live.units.items() if name in columns})


def _with_main(scene: Scene, main: Raster) -> Scene:
    return replace(scene, layers=(main, *scene.layers[1:]))


def _around(one: Window, other: Window) -> Window:
    left, right, bottom, top = zip(one, other, strict=True)
    return Window(min(left), max(right), min(bottom), max(top))
