"""Sets the redshift from a spectrum: for its line labels, and for the graph's nodes."""

from functools import partial
from typing import Final

import astropy.units as u
import numpy as np

from aflakpy.data.astro.lines import LINES, STRONG_LINES, air_to_vacuum
from aflakpy.editor.controls.rows import Item, submenu
from aflakpy.editor.viewers.handles.bindings import toggled, with_new_handle
from aflakpy.editor.viewers.picture import Picture
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.graph import edits
from aflakpy.graph.interface import inputs_of
from aflakpy.graph.layout import Handle, Point
from aflakpy.graph.model import Graph, Link, Value
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.compose import shown_unit
from aflakpy.scenes.scene import Curve

_PORT: Final = "redshift"
_LOWEST, _HIGHEST = -0.01, 12.0
_REACH = 8.0  # pixels of the screen


def peak_items(viewer: ViewerState, picture: Picture, at: Point) -> list[Item]:
    """Return the menu that names the peak nearest the pointer, if this is a spectrum."""
    angstrom = _peak_near(viewer, picture, at)
    redshifts = {name: round(angstrom / LINES[name] - 1, 5) for name in reversed(STRONG_LINES)}
    items = [
        Item(name, partial(set_redshift, viewer, z), f"z = {z:.4f}")
        for name, z in redshifts.items()
        if _LOWEST < z < _HIGHEST
    ]
    return [submenu("This peak is", items)] if items else []


def set_redshift(viewer: ViewerState, redshift: float | None) -> None:
    """Label the lines at this redshift, and give it to the graph, which the labels then follow."""
    document, output = viewer.session.document, viewer.output
    axis = viewer.picture and viewer.picture.scene.spectral
    if redshift is None or (axis and axis.frame == "SOURCE"):  # that is not the source's redshift
        viewer.restyle(redshift=redshift)
        return
    graph = _with_redshift(document.root, output, redshift, viewer.session.registry)
    if graph is not document.root:
        document.edit_root("Set redshift", lambda _: graph)
    viewer.restyle(redshift=redshift)


def _with_redshift(graph: Graph, output: str | None, redshift: float, registry: Registry) -> Graph:
    """Set the value that feeds the nodes' redshifts. If there is none, one is added for them."""
    takers = [id for id, node in graph.nodes.items() if _PORT in inputs_of(node, registry)]
    sources = (link.node for id in takers if (link := graph.nodes[id].links.get(_PORT)))
    id = next((id for id in sources if isinstance(graph.nodes[id], Value)), None)
    if id is not None:
        graph = edits.set_value(graph, id, redshift, registry)
        handle = Handle(output or "", id, _PORT)
        return graph if not output or handle in graph.layout.handles else toggled(graph, handle)
    unlinked = [taker for taker in takers if _PORT not in graph.nodes[taker].links]
    if not (output and unlinked):
        return graph
    graph, id = with_new_handle(graph, output, Value("float", redshift, _PORT), _PORT)
    for taker in unlinked:
        graph = edits.connect(graph, Link(id, RESULT), taker, _PORT, registry)
    return graph


def _peak_near(viewer: ViewerState, picture: Picture, at: Point) -> float:
    """Return its centroid in vacuum and in Angstrom, or NaN."""
    curve, axis, plot = picture.main, picture.scene.spectral, picture.plot
    if not (isinstance(curve, Curve) and axis and plot.area.contains(at)):
        return np.nan
    x, edge = plot.to_scene(at)[0], plot.to_scene((at[0] + _REACH, at[1]))[0]
    gaps, y = np.abs(curve.x - x), np.nan_to_num(curve.y, nan=-np.inf)
    near = np.flatnonzero(gaps <= max(abs(edge - x), 3 * gaps.min()))
    top = int(near[np.argmax(y[near])])
    if not np.isfinite(y[top]):
        return np.nan
    while y[higher := max(max(top - 1, 0), min(top + 1, len(y) - 1), key=y.__getitem__)] > y[top]:
        top = higher
    half = (y[top] + np.nanmedian(curve.y[max(0, top - 60) : top + 60])) / 2
    if not y[top] > half:
        return np.nan
    below = np.r_[-1, np.flatnonzero(y <= half), len(y)]
    core = slice(below[below < top].max() + 1, below[below > top].min())
    centre = np.average(curve.x[core], weights=y[core] - half)
    try:
        angstrom = axis.convert(centre, shown_unit(axis, viewer.display), u.Angstrom)
    except AflakError:
        return np.nan
    return float(air_to_vacuum(angstrom) if axis.kind == "AWAV" else angstrom)
