"""Turns the lists that For each gives into a table, a stack or a plot."""

from dataclasses import dataclass
from typing import Annotated, Any

import astropy.units as u
import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Axes,
    Floats,
    Items,
    LinearAxis,
    Table,
    gathered,
    node,
    scene,
    scene_with,
    unit_label,
    value_type,
    warn,
)
from aflakpy_nodes.array.cutting import piled
from aflakpy_nodes.array.shared_noise import noting_shared_noise
from aflakpy_nodes.array.tables.plots import Plot, plot_table

_MOST_COMPARED = 16  # layers, for noise that they share


@value_type("array.Curves")
@dataclass(frozen=True, eq=False)
class Curves:
    """Spectra or profiles, drawn over each other."""

    curves: dict[str, Floats]  # by label, as rows of x and y
    names: tuple[str, str]
    units: tuple[str, str]

    is_wide = True

    def scene(self, view: scene.View) -> scene.Scene:
        has_legend = len(self.curves) <= scene.COLOURS
        layers = (
            scene.Curve(x, y, label=label if has_legend else "")
            for label, (x, y) in self.curves.items()
        )
        across, up = map(scene.SceneAxis, self.names, self.units)
        return scene.Scene(tuple(layers), across, up)


@node("array.gather_table", version=1)
def gather_table(
    a: list[Any],
    b: list[Any] | None = None,
    c: list[Any] | None = None,
    d: list[Any] | None = None,
    e: list[Any] | None = None,
    f: list[Any] | None = None,
) -> Table:
    """Make a table of what For each gave, with a row for each item.

    The first columns say what the item was: its file, shape or number, or the columns of its row.
    Then each list has a column of its own name and unit, and NAME_error if it has errors. Items
    that are tables give all their rows. One that failed is blank, with the cause under "error".

    Parameters
    ----------
    a, b, c, d, e, f
        Lists of one length, of single values or of tables.

    Returns
    -------
    result
        The table, which ends with the columns "warnings" and "error".
    """
    given = zip("abcdef", (a, b, c, d, e, f), strict=True)
    lists = {port: _items(values) for port, values in given if values is not None}
    if len({len(items) for items in lists.values()}) > 1:
        counts = " and ".join(f'"{port}" has {len(items):,}' for port, items in lists.items())
        raise AflakError(f"The lists must be of one length, but {counts}.")
    results = [(items.name or port, items) for port, items in lists.items()]
    said = [
        (
            name,
            [" ".join(" ".join(dict.fromkeys(texts)).split()) for texts in zip(*each, strict=True)],
        )
        for name, each in (
            ("warnings", [items.warnings for items in lists.values()]),
            ("error", [items.errors for items in lists.values()]),
        )
    ]
    return gathered([*_sources(*lists.values()), *results, *said])


@node("array.gather_stack", version=1)
def gather_stack(items: list[Array | float | u.Quantity]) -> Annotated[Array, Axes(1, most=8)]:
    """Pile what For each gave along a new first axis, which names the items.

    Parameters
    ----------
    items
        Arrays on one grid and with one beam, or single values. An item that failed is blank.

    Returns
    -------
    result
        The pile, in the unit of the first, which Collapse can average.
    """
    listed = _items(items)
    listed = listed.holding(x if x is None or isinstance(x, Array) else Array.of(x) for x in listed)
    present = _present(listed)
    first = present[0]
    blank = first.computed(lambda _: np.nan, (lambda _: np.nan) if first.has_variance else None)
    pile = piled([blank if item is None else item for item in listed], _axis_of(listed), first)
    return noting_shared_noise(pile, present[:_MOST_COMPARED])


@node("array.gather_plot", version=1)
def gather_plot(items: list[Any]) -> Plot | Curves:
    """Plot what For each gave: numbers against their items, or spectra over each other.

    Parameters
    ----------
    items
        Single values, which are drawn with their errors, or spectra or profiles.

    Returns
    -------
    result
        The plot. Up to six curves have a legend.
    """
    listed = _items(items)
    first = _present(listed)[0]
    if isinstance(first, Table):
        raise AflakError("These are tables. Gather a table of them, and plot its columns.")
    if not (isinstance(first, Array) and first.ndim):
        sources = gathered(_sources(listed))
        x, y = next(iter(sources.columns)), listed.name or "a"
        across = Table({x: sources.columns[x]}, {n: v for n, v in sources.units.items() if n == x})
        table = gathered([(x, across), (y, _of_one_kind(listed))])
        return plot_table(table, f"`{x}`", f"`{list(table.columns)[1]}`")
    if any(not isinstance(item, Array) or item.ndim != 1 for item in _present(listed)):
        raise AflakError("Only single values and curves can be plotted. Gather a stack of images.")
    shown, curves = scene_with(first, scene.View()), {}
    for number, (label, item) in enumerate(zip(listed.labels, listed, strict=True)):
        if item is not None:
            label = f"{label} ({number + 1})" if label in curves else label
            curves[label] = np.array([_positions(item, first), item.to(first.unit).data])
    names = shown.x.name, listed.name or first.quantity
    return Curves(curves, names, (shown.x.unit, unit_label(first.unit)))


def _items(values: list[Any]) -> Items:
    return values if isinstance(values, Items) else Items(values)


def _sources(*lists: Items) -> list[tuple[str, Any]]:
    """Say what the items were: once for lists that come of the same, and else for each."""
    distinct = {}
    for name, each in (source for items in lists for source in items.sources.items()):
        table = gathered([(name, each)])
        content = ((n, table.units.get(n), c.tobytes()) for n, c in table.columns.items())
        distinct[tuple(content)] = name, each
    return list(distinct.values()) or [("item", range(1, len(lists[0]) + 1))]


def _present(items: Items) -> list[Any]:
    if not (present := [item for item in items if item is not None]):
        raise AflakError("The list is empty.")
    return present


def _of_one_kind(items: Items) -> Items:
    """Blank the values that cannot share an axis with those of the commonest kind of unit."""
    units = [getattr(item, "unit", u.one) for item in _present(items)]
    usual = max(dict.fromkeys(units), key=lambda unit: sum(map(unit.is_equivalent, units)))
    if odd := len(units) - sum(map(usual.is_equivalent, units)):
        warn(f'{odd:,} of the values cannot be converted to "{usual}", and are not drawn.')
    return items.holding(
        x if usual.is_equivalent(getattr(x, "unit", u.one)) else None for x in items
    )


def _positions(curve: Array, like: Array) -> Floats:
    """Return where a curve's points lie, on the axis of another."""
    if curve.spectral and like.spectral:
        return curve.spectral.express(curve.spectral.centres, like.spectral)
    own, other = (scene_with(each, scene.View()) for each in (curve, like))
    if own.x.unit != other.x.unit:
        raise AflakError(f'The curves lie along "{other.x.label}" and "{own.x.label}".')
    return next(layer.x for layer in own.layers if isinstance(layer, scene.Curve))


def _axis_of(items: Items) -> LinearAxis:
    """Evenly spaced numbers become the axis's coordinates, and anything else its labels."""
    name, source = next(iter(items.sources.items()), ("", ()))
    if len(items.sources) == 1 and len(items) > 1 and not isinstance(source, Table):
        table = gathered([(name, source)])
        if table.columns[name].dtype.kind in "iuf":
            values = table.numbers(name)
            if values[1] != values[0] and np.allclose(
                np.diff(values), values[1] - values[0], atol=0
            ):
                unit = str(table.units.get(name, u.one))
                return LinearAxis(name, unit, float(values[0]), float(values[1] - values[0]))
    return LinearAxis(name, labels=tuple(items.labels))
