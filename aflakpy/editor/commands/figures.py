"""Adds what a viewer shows to the graph's figure, as a node that follows the result."""

from dataclasses import asdict
from functools import partial

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.band import Band
from aflakpy.data.region import Region
from aflakpy.editor.canvas.boxes import WIDE
from aflakpy.editor.controls.rows import SEPARATOR, Item
from aflakpy.editor.viewers.exporting import zoomed_part
from aflakpy.editor.viewers.handles.bindings import receiver_of, stored_value
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.graph import edits
from aflakpy.graph.model import OUTPUT_PORT, Graph, Link, Output, Transform
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import Registry
from aflakpy.run.displays import bound_values, stand_ins
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Curve
from aflakpy.types.registry import kind_of

_FIGURE = "Figure"


def figure_items(viewer: ViewerState) -> list[Item]:
    """Any pack may have the nodes: one adds anything to a figure, and one takes a figure alone."""
    root = viewer.session.document.root
    is_linked = viewer.output in root.outputs and root.nodes[viewer.output].links
    if not is_linked or kind_of(viewer.value) == _FIGURE:
        return []
    return [SEPARATOR, Item("Add to figure", partial(add_to_figure, viewer))]


def add_to_figure(viewer: ViewerState) -> None:
    session, registry = viewer.session, viewer.session.registry
    makers = [each for each in registry.all() if each.first_output.kind == _FIGURE]
    if not makers:
        raise AflakError("No installed pack makes figures.")
    adder = next(each for each in makers if not next(iter(each.inputs.values())).type.kinds)
    layout = next(each for each in makers if next(iter(each.inputs.values())).kind == _FIGURE)
    graph, end = _with_layout(session.document.root, layout, registry)
    x, y = graph.layout.positions[end]
    graph, id = edits.add_new(graph, edits.new_transform(adder.id, registry), (x - WIDE - 40, y))
    links, left_out = _links(viewer, adder)
    links |= _bound_links(viewer)
    for band in _bands(viewer):
        if "band" not in links and _suits(viewer, band) and (link := _link_from(viewer, band)):
            links["band"] = link
        else:
            left_out.append(f'"{viewer.value_node(band).name or band}"')
    if before := graph.nodes[end].links.get(port := next(iter(layout.inputs))):
        links[next(name for name, each in adder.inputs.items() if each.kind == _FIGURE)] = before
    for name, link in links.items():
        graph = edits.connect(graph, link, id, name, registry)
    for name, value in _settings(viewer).items():
        if name in adder.inputs.keys() - links and value != adder.inputs[name].default:
            graph = edits.set_input(graph, id, name, value, registry)
    graph = edits.connect(graph, Link(id, adder.first_output.id), end, port, registry)
    session.document.edit_root("Add to figure", lambda _: graph)
    session.document.go_to((), [id])
    if left_out:
        session.notify(
            f"A panel takes one overlay of each kind, so it lacks {', '.join(left_out)}."
        )


def _with_layout(graph: Graph, layout: NodeType, registry: Registry) -> tuple[Graph, str]:
    """Return the graph's last node that lays a figure out, which is added if there is none."""
    for id, node in reversed(list(graph.nodes.items())):
        if isinstance(node, Transform) and node.type == layout.id:
            return graph, id
    x = max(x for x, _ in graph.layout.positions.values()) + 2 * WIDE
    y = max(y for _, y in graph.layout.positions.values())
    graph, id = edits.add_new(graph, edits.new_transform(layout.id, registry), (x, y))
    output = Output(edits.fresh_name("figure", graph.outputs))
    graph, shown = edits.add_new(graph, output, (x + WIDE + 40, y))
    return edits.connect(graph, Link(id, layout.first_output.id), shown, OUTPUT_PORT, registry), id


def _links(viewer: ViewerState, adder: NodeType) -> tuple[dict[str, Link], list[str]]:
    """Return what feeds each input, and the names of the overlays for which there is none."""
    root, results = viewer.session.document.root, viewer.session.live.results
    assert viewer.output is not None
    first, *others = adder.inputs.values()
    links, left_out = {first.id: root.nodes[viewer.output].links[OUTPUT_PORT]}, []
    overlays = [
        (name, kind_of(results.get(address)), root.nodes[address.path[0]].links.get(OUTPUT_PORT))
        for name, address in viewer.overlays.items()
    ]
    for id in viewer.regions():
        if isinstance(region := viewer.value_node(id).value, Region) and region.shapes:
            overlays.append((viewer.value_node(id).name or id, "Region", Link(id, RESULT)))
    for name, kind, link in overlays:
        port = next((p.id for p in others if p.kind == kind and p.id not in links), None)
        if port and link:
            links[port] = link
        else:
            left_out.append(f'"{name}"')
    return links, left_out


def _bound_links(viewer: ViewerState) -> dict[str, Link]:
    """A setting that a value node gives goes on following it."""
    assert viewer.output is not None
    bound = bound_values(viewer.session.document.root, viewer.output).items()
    return {setting: link for setting, (id, _) in bound if (link := _link_from(viewer, id))}


def _link_from(viewer: ViewerState, id: str) -> Link | None:
    """Return a link from a value node, or from what stands in for it."""
    if address := stand_ins(viewer.session.document.root, viewer.session.registry).get(id):
        return Link(address.path[0], address.port)
    return None if viewer.value_node(id).value is None else Link(id, RESULT)


def _bands(viewer: ViewerState) -> list[str]:
    """Return the value nodes that a spectrum shows as bands."""
    if not (viewer.picture and isinstance(viewer.picture.main, Curve)):
        return []
    return [each.value for each in viewer.handles if viewer.value_node(each.value).kind == "Band"]


def _suits(viewer: ViewerState, id: str) -> bool:
    """A band in channels counts those of the array that receives it, which may be another's."""
    session, shown = viewer.session, viewer.value
    band = session.found().get(id, viewer.value_node(id).value)
    if isinstance(band, Band) and band.unit:
        return True
    address = receiver_of(session.document.root, id, session.registry)
    receiver = address and stored_value(session.live, address)
    if not (isinstance(receiver, Array) and isinstance(shown, Array)):
        return True
    theirs, own = receiver.spectral, shown.spectral
    return bool(theirs and own and np.array_equal(theirs.centres, own.centres))


def _settings(viewer: ViewerState) -> dict[str, object]:
    settings, picture = asdict(viewer.display) | {"band": None}, viewer.picture
    if window := zoomed_part(viewer):
        is_level = (
            picture and isinstance(picture.main, Curve) and not (viewer.window or window).height
        )
        settings["zoom"] = ", ".join(f"{edge:.7g}" for edge in window[: 2 if is_level else 4])
    return settings
