"""What a graph means when some of its nodes are bypassed."""

from dataclasses import replace

from aflakpy.graph.interface import inputs_of, known_interface
from aflakpy.graph.model import Graph, Instance, Link, Node, Transform, Value, is_bypassed
from aflakpy.graph.rules import in_order
from aflakpy.packs.ports import MISSING
from aflakpy.packs.registry import Registry
from aflakpy.types.ports import PortType


def passed_on(node: Node, registry: Registry) -> dict[str, str]:
    """Return the linked input that each output of a bypassed node gives in the place of its own.

    That is the input of the same name. The first output may take any of its kind, unless the node
    measures something: a cube must not pass for its own mask.
    """
    interface = known_interface(node, registry)
    if interface is None:
        return {}
    linked = [port for port in interface.inputs.values() if port.id in node.links]
    found = {}
    for number, output in enumerate(interface.outputs.values()):
        kind = PortType(output.type.kinds)
        alike = [port for port in linked if kind.accepts(PortType(port.type.kinds))]
        named = [port for port in alike if port.name == output.name]
        if ports := named or (alike if number == 0 and not _measures(node, registry) else []):
            found[output.id] = ports[0].id
    return found


def linked_around(graph: Graph, registry: Registry) -> Graph:
    """Return the graph with its links led around the bypassed nodes.

    Where nothing is passed on, an input that can do without its link loses it. Any other stays
    linked, and so fails.
    """
    if not any(map(is_bypassed, graph.nodes.values())):
        return graph
    nodes = dict(graph.nodes)
    for id in in_order(graph):
        node, links = nodes[id], dict[str, Link]()
        for port, link in node.links.items():
            if not is_bypassed(source := nodes[link.node]):
                links[port] = link
            elif passed := passed_on(source, registry).get(link.port):
                links[port] = source.links[passed]
            elif _needs_link(node, port, registry):
                links[port] = link
        if not isinstance(node, Value):
            nodes[id] = replace(node, links=links)
    return replace(graph, nodes=nodes)


def _measures(node: Node, registry: Registry) -> bool:
    if isinstance(node, Instance):
        return any(_measures(inner, registry) for inner in node.macro.nodes.values())
    declared = registry.find(node.type) if isinstance(node, Transform) else None
    return declared is not None and declared.measures


def _needs_link(node: Node, id: str, registry: Registry) -> bool:
    port = inputs_of(node, registry).get(id)
    return port is None or (port.default is MISSING and id not in getattr(node, "settings", ()))
