"""Chooses the region that a shape is drawn into, and gives a new one its spectrum."""

from collections import deque

from aflakpy.data.array import Array
from aflakpy.data.axes import COLOUR_AXIS, LinearAxis
from aflakpy.data.region import Region
from aflakpy.editor.canvas.boxes import NARROW, WIDE
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.handles.bindings import (
    is_cube,
    roles_for,
    stored_value,
    toggled,
    with_new_handle,
)
from aflakpy.editor.viewers.state import ViewerState
from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address
from aflakpy.graph import edits
from aflakpy.graph.interface import inputs_of
from aflakpy.graph.layout import Handle
from aflakpy.graph.model import OUTPUT_PORT, Graph, Link, Output, Transform, Value
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import RESULT

_PATH = "path"  # the name of an input that takes lines, and no areas


def region_to_draw_in(viewer: ViewerState) -> str:
    """Return the region that the user chose, or else one that suits the tool."""
    root, shown = viewer.session.document.root, viewer.regions()
    if viewer.output is None or viewer.region in shown:
        return shown[0]
    paths = [id for id in shown if any(port == _PATH for _, port in root.consumers.get(id, ()))]
    areas = [id for id in shown if id not in paths]
    if suited := [*paths, *areas] if viewer.tool == "line" else areas:
        return suited[0]
    if viewer.tool != "line" and (id := _region_of_a_spectrum(viewer)):
        handle = Handle(viewer.output, id)
        viewer.session.document.edit_root("Draw region", lambda graph: toggled(graph, handle))
        return id
    return new_region(viewer, with_spectrum=viewer.tool != "line")


def new_region(viewer: ViewerState, name: str = "region", *, with_spectrum: bool = True) -> str:
    """Add a region node, shown on the maps of this field. In a cube it gets a spectrum."""
    assert viewer.output is not None
    session, value = viewer.session, Value("Region", Region(), name)
    graph, id = with_new_handle(session.document.root, viewer.output, value, "")
    for output in graph.outputs:
        shown = session.live.results.get(output_address(output))
        fits = not isinstance(viewer.value, Array) or _shares_field(shown, viewer.value)
        if output != viewer.output and roles_for("Region", shown) and fits:
            graph = toggled(graph, Handle(output, id))
    if with_spectrum and (cubes := _cubes_behind(viewer)):
        graph = _with_spectrum(session, graph, id, cubes[0])
    session.document.edit_root("Draw region", lambda _: graph)
    return id


def _summers(session: Session) -> dict[NodeType, str]:
    """Return the nodes that make a spectrum of a region, each with the input that takes it."""
    return {
        declared: ports[0]
        for declared, _ in session.registry.backdrops("Band")
        if (ports := [id for id, port in declared.inputs.items() if "Region" in port.type.kinds])
    }


def _shares_field(one: object, other: object) -> bool:
    """Return whether a place on one can be found on the other, as it cannot from a cut."""
    if not (isinstance(one, Array) and isinstance(other, Array)):
        return False
    is_cut = any(axis is each.spectral for each in (one, other) for axis in each.axes[-2:])
    return not is_cut and (bool(one.sky and other.sky) or one.shape[-2:] == other.shape[-2:])


def _cubes_behind(viewer: ViewerState) -> list[Link]:
    """Return the cubes, or else stacks, of the same field behind a map, the nearest first."""
    assert viewer.output is not None
    session = viewer.session
    root, pending, seen = session.document.root, deque([viewer.output]), dict[Link, None]()
    while pending:
        node = root.nodes[pending.popleft()]
        for link in filter(None, map(node.links.get, inputs_of(node, session.registry))):
            if link not in seen:
                seen[link] = None
                pending.append(link.node)
    values = {link: stored_value(session.live, Address(link[:1], link.port)) for link in seen}
    suited = {link: each for link, each in values.items() if _shares_field(each, viewer.value)}
    cubes = [link for link in suited if is_cube(suited[link])]
    return cubes or [link for link in suited if _is_stack(suited[link])]


def _is_stack(value: object) -> bool:
    """Return whether it is frames or slices, through which a region gives a curve."""
    if not (isinstance(value, Array) and value.ndim == 3 and value.sky is None):
        return False
    axis = value.axes[0]
    return isinstance(axis, LinearAxis) and not axis.labels and axis != COLOUR_AXIS


def _region_of_a_spectrum(viewer: ViewerState) -> str | None:
    """Return a region whose spectrum, in a cube behind this map, is an output already."""
    session, root = viewer.session, viewer.session.document.root
    if not (cubes := _cubes_behind(viewer)):
        return None
    ports = {declared.id: port for declared, port in _summers(session).items()}
    for output in root.outputs.values():
        node = root.nodes[link.node] if (link := output.links.get(OUTPUT_PORT)) else None
        if isinstance(node, Transform) and set(node.links.values()) & set(cubes):
            link = node.links.get(ports.get(node.type, ""))
            if link and isinstance(root.nodes[link.node], Value):
                return link.node
    return None


def _with_spectrum(session: Session, graph: Graph, region: str, cube: Link) -> Graph:
    for declared, port in list(_summers(session).items())[:1]:
        (x, y), registry = graph.layout.positions[region], session.registry
        node = Transform(declared.id, declared.version)
        graph, id = edits.add_new(graph, node, (x + NARROW + 40, y))
        graph = edits.connect(graph, cube, id, next(iter(declared.inputs)), registry)
        graph = edits.connect(graph, Link(region, RESULT), id, port, registry)
        output = Output(
            edits.fresh_name(f"{graph.parameters[region].name}_spectrum", graph.outputs)
        )
        graph, shown = edits.add_new(graph, output, (x + NARROW + WIDE + 80, y))
        graph = edits.connect(
            graph, Link(id, declared.first_output.id), shown, OUTPUT_PORT, registry
        )
    return graph
