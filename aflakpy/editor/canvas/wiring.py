"""Adding nodes and links in the way that a gesture means it."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.handles.bindings import attach_by_default
from aflakpy.graph import edits, macros
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph, Link, Node, Output, Value
from aflakpy.graph.rules import EditError
from aflakpy.packs.ports import MISSING, RESULT, Port
from aflakpy.packs.registry import Registry
from aflakpy.types.ports import PortType


class End(NamedTuple):
    """One end of a wire."""

    node: str
    port: str
    is_input: bool


def port_at(graph: Graph, end: End, registry: Registry) -> Port:
    interface = interface_of(graph, end.node, registry)
    ports = interface.inputs if end.is_input else interface.outputs
    return ports.get(end.port) or Port(end.port, end.port)  # a reload may have taken it away


class Fitter:
    """Says which ports of which nodes the loose end of a wire could be joined to."""

    def __init__(self, graph: Graph, wire: End, registry: Registry) -> None:
        self._graph, self._wire, self._registry = graph, wire, registry
        self._inference = Inference(graph, registry)
        port = port_at(graph, wire, registry)
        self._held, self._name = port.type, port.name
        if not wire.is_input:
            self._held = self._inference.output(Link(wire.node, wire.port))

    def fits(self, end: End) -> bool:
        """Return whether the types allow a link to this end, which is in the graph."""
        return self._fits(self._inference, end)

    def takes(self, node: Node) -> bool:
        """Return whether a new node would have a port that fits."""
        alone = Graph({"new": node})
        inference = Inference(alone, self._registry)
        return any(self._fits(inference, end) for end in self.ends_of(alone, "new"))

    def ends_of(self, graph: Graph, id: str) -> list[End]:
        """Return the node's ends of the wire's kind.

        The best come first: free, of the wire's own name, required and alike.
        """
        interface, links = interface_of(graph, id, self._registry), graph.nodes[id].links
        held = PortType(self._held.kinds)
        if self._wire.is_input:
            ports = [p for p in interface.outputs.values() if held.accepts(PortType(p.type.kinds))]
        else:
            ports = [p for p in interface.inputs.values() if PortType(p.type.kinds).accepts(held)]

        def rank(port: Port) -> tuple[bool, ...]:
            is_taken = not self._wire.is_input and port.id in links
            is_alike = port.type.constraints == self._held.constraints
            is_namesake = port.name == self._name != RESULT
            return is_taken, not is_namesake, port.default is not MISSING, not is_alike

        return [End(id, port.id, not self._wire.is_input) for port in sorted(ports, key=rank)]

    def _fits(self, inference: Inference, end: End) -> bool:
        if end.is_input == self._wire.is_input:
            return False
        if end.is_input:
            return inference.refusal(self._held, end.node, end.port) is None
        given = inference.output(Link(end.node, end.port))
        return self._inference.refusal(given, self._wire.node, self._wire.port) is None


def joined(graph: Graph, one: End, other: End, registry: Registry) -> Graph:
    if one.is_input == other.is_input:
        both = "inputs" if one.is_input else "outputs"
        raise EditError(f"These are both {both}. A wire joins an output to an input.")
    source, target = (other, one) if one.is_input else (one, other)
    return edits.connect(graph, Link(source.node, source.port), target.node, target.port, registry)


def best_end(
    graph: Graph, id: str, wire: End, registry: Registry, *, by_kind: bool = False
) -> End | None:
    """Return where on the node `id` a wire would go, if dropped on its body."""
    fitter = Fitter(graph, wire, registry)
    return next((end for end in fitter.ends_of(graph, id) if by_kind or fitter.fits(end)), None)


def spliced(graph: Graph, id: str, into: End, registry: Registry) -> Graph | None:
    """Return `graph` with the node `id` set into the wire that ends at `into`, if it fits."""
    source = End(*graph.nodes[into.node].links[into.port], is_input=False)
    way_in, way_out = (best_end(graph, id, end, registry) for end in (source, into))
    with contextlib.suppress(EditError):
        if way_in and way_out:
            return joined(joined(graph, source, way_in, registry), way_out, into, registry)
    return None


def add_node(session: Session, node: Node, at: Point, wire: End | None = None) -> None:
    document, graph = session.document, session.document.graph
    if isinstance(node, Output):
        stem = _output_name(graph, wire, session.registry) if wire else node.name
        node = replace(node, name=edits.fresh_name(stem, graph.outputs))
    elif isinstance(node, Value):
        node = replace(node, name=edits.fresh_name(node.name, graph.parameters))
    id = edits.fresh_id(node, graph.nodes)
    graph = edits.add(graph, id, node, at)
    if wire and (end := best_end(graph, id, wire, session.registry)):
        graph = joined(graph, wire, end, session.registry)
    graph = attach_by_default(session, graph, id)
    document.edit("Add node", lambda _: graph)
    if not document.trail:
        document.windows.pop(id, None)  # of a deleted output that had this id
    document.select([id])


def expose_input(session: Session, end: End, at: Point | None = None) -> None:
    graph = macros.expose(session.document.graph, end.node, end.port, session.registry)
    id = graph.nodes[end.node].links[end.port].node
    graph = edits.move(graph, {id: at}) if at else graph
    graph = attach_by_default(session, graph, id)
    session.document.edit("Expose input", lambda _: graph)
    session.document.select([id])


def _output_name(graph: Graph, source: End, registry: Registry) -> str:
    name = port_at(graph, source, registry).name
    return name if name != RESULT else edits.fresh_id(graph.nodes[source.node], ())[:60].strip("_")
