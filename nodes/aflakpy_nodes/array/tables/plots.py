"""One column against another, with error bars."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from aflakpy import Floats, Table, node, scene, value_type
from aflakpy_nodes.array.tables.nodes import Column

Scale = Literal["linear", "log", "reversed", "log reversed"]

_MOST_BARS = 1500  # of a series, along each axis. More would only hide the points.
_MARGIN = 0.05


@value_type("array.Plot")
@dataclass(frozen=True, eq=False)
class Plot:
    """Series of points. Each is rows of x, y, the error of x and that of y, which may be NaN."""

    series: dict[str, Floats]
    names: tuple[str, str]
    units: tuple[str, str]
    scales: tuple[str, str]
    categories: tuple[tuple[str, ...], tuple[str, ...]]  # for which an axis of text has numbers
    has_lines: bool

    def axes(self) -> Iterator[scene.SceneAxis]:
        for name, unit, scale, names in zip(
            self.names, self.units, self.scales, self.categories, strict=True
        ):
            yield scene.SceneAxis(name, unit, None, names, "log" in scale, "reversed" in scale)

    def scene(self, view: scene.View) -> scene.Scene:
        x, y = self.axes()
        everything = np.concatenate(list(self.series.values()), axis=1)
        bounds = scene.Window(*_limits(x, *everything[::2]), *_limits(y, *everything[1::2]))
        points, bars, lines = [], [], []
        for label, values in self.series.items():
            across, up = x.position(values[0]), y.position(values[1])
            points.append(scene.Points(across, up, label=label if len(self.series) > 1 else ""))
            rows = _in_sight(across, up, view.window or bounds)
            rows = rows[(values[2:, rows] > 0).any(axis=0)]
            chosen = rows[:: max(1, -(-len(rows) // _MOST_BARS))]
            paths = tuple(_bars(values[:, chosen], x, y, bounds))
            bars.append(scene.Shapes(paths, "bars of a sample" if len(chosen) < len(rows) else ""))
            if self.has_lines:
                order = np.argsort(across, kind="stable")
                lines.append(scene.Curve(across[order], up[order]))
        gap = [scene.Shapes(())] * (scene.COLOURS - len(points))  # so that a series has one colour
        return scene.Scene((*points, *gap, *bars, *gap, *lines), x, y, bounds)


@node("array.plot_table", version=1)
def plot_table(
    table: Table,
    x: Column = "",
    y: Column = "",
    *,
    by: Column = "",
    x_error: Column = "",
    y_error: Column = "",
    x_scale: Scale = "linear",
    y_scale: Scale = "linear",
    errors: bool = True,
    lines: bool = False,
) -> Plot:
    """Plot columns against each other, with their error bars.

    Rows that are blank, or not above 0 on a log axis, are left out with a warning.

    Parameters
    ----------
    table
        The table.
    x
        A column, or a formula as in Compute column. Dates and times such as 2027-01-03 10:30 give
        the time since the first, and other text a place for each of its values. By default, the
        first column.
    y
        The same, or up to six parted by commas. By default, the first other column that has
        errors, or else numbers.
    by
        A column or a formula that gives a colour to each of its values. Past six, the rarest
        share one.
    x_error, y_error
        A column or a formula, in place of the errors that are found by name and propagated.
    x_scale, y_scale
        "reversed" suits magnitudes and right ascension.
    errors
        Whether to draw error bars.
    lines
        Whether to join the points, in the order of x.

    Returns
    -------
    result
        The plot.
    """
    from aflakpy_nodes.array.tables.series import Coordinate, default_axes, series_of

    x, ys = default_axes(table, x, y)
    across = Coordinate.of(table, x, x_error if errors else None, "log" in x_scale)
    ups = [Coordinate.of(table, y, y_error if errors else None, "log" in y_scale) for y in ys]
    return Plot(
        series_of(table, across, ups, by),
        (across.name, ", ".join(up.name for up in ups)),
        (across.unit_text, ups[0].unit_text),
        (x_scale, y_scale),
        (across.categories, ups[0].categories),
        lines,
    )


def _limits(axis: scene.SceneAxis, values: Floats, errors: Floats) -> tuple[float, float]:
    """Take in the points, and their bars as far as a wild one would not squash the rest."""
    if not len(values):
        return 0.0, 1.0
    low, high = sorted(axis.position(np.array([values.min(), values.max()])))
    if axis.names:
        return float(low - 0.5), float(high + 0.5)
    has_bar = errors > 0
    if has_bar.any():
        places, values, errors = axis.position(values[has_bar]), values[has_bar], errors[has_bar]
        ends = axis.position(np.r_[values - errors, values + errors])
        usual = np.median(np.abs(ends[len(places) :] - places))
        reach, ends = max((high - low) / 2, 3 * usual), ends[np.isfinite(ends)]
        low = max(low - reach, ends.min(initial=low))
        high = min(high + reach, ends.max(initial=high))
    pad = (high - low) * _MARGIN or abs(low) / 10 or 0.5
    return float(low - pad), float(high + pad)


def _in_sight(x: Floats, y: Floats, window: scene.Window) -> np.ndarray:
    seen = (x >= window.left) & (x <= window.right)
    return np.flatnonzero(seen & (y >= window.bottom) & (y <= window.top))


def _bars(
    values: Floats, x: scene.SceneAxis, y: scene.SceneAxis, bounds: scene.Window
) -> Iterator[Floats]:
    """Yield the two ends of each. One that reaches 0 on a log axis runs out of the plot."""
    for along, (low, high) in enumerate((bounds[:2], bounds[2:])):
        rows = values[:, values[2 + along] > 0]
        ends = np.repeat(rows[:2, :, None], 2, axis=2)
        ends[along] += rows[2 + along, :, None] * (-1, 1)
        ends[0], ends[1] = x.position(ends[0]), y.position(ends[1])
        ends[along] = np.nan_to_num(ends[along], neginf=2 * low - high, posinf=2 * high - low)
        yield from ends.transpose(1, 2, 0)
