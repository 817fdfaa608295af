"""What a graph still uses of a node whose code has changed. It is kept until the user moves it."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from aflakpy.graph import edits
from aflakpy.graph.interface import title_of
from aflakpy.graph.model import Graph, Link, Node, Transform
from aflakpy.graph.rules import EditError
from aflakpy.packs.mistakes import mistake_at
from aflakpy.packs.registry import Registry


class Leftovers(NamedTuple):
    """Ports that have a link or a setting, and that their node no longer declares."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


def leftovers_of(graph: Graph, id: str, registry: Registry) -> Leftovers:
    node = graph.nodes[id]
    if not (isinstance(node, Transform) and (declared := registry.find(node.type))):
        return Leftovers()
    used = (graph.nodes[other].links[port].port for other, port in graph.consumers.get(id, ()))
    return Leftovers(
        tuple(port for port in {**node.links, **node.settings} if port not in declared.inputs),
        tuple(port for port in dict.fromkeys(used) if port not in declared.outputs),
    )


def refuse_leftovers(graph: Graph, ids: Collection[str], registry: Registry) -> None:
    """Raise if one of these nodes, or one that feeds them, has a port whose type is unknown."""
    sources = [link.node for id in ids for link in graph.nodes[id].links.values()]
    for id in (*ids, *sources):
        inputs, outputs = leftovers_of(graph, id, registry)
        if gone := inputs + outputs:
            title = title_of(graph.nodes[id], registry)
            raise EditError(f'"{title}" no longer has "{gone[0]}". Move it or drop it first.')


def code_faults(graph: Graph, registry: Registry) -> dict[str, str]:
    """Return what is wrong with the plug-in of each node, even one that nothing needs."""
    key = "code faults", registry, registry.revision
    if key not in graph.memo:
        faults = {id: _code_fault(graph, id, registry) for id in graph.nodes if registry.loads}
        graph.memo[key] = {id: fault for id, fault in faults.items() if fault}
    return dict(graph.memo[key])


def _code_fault(graph: Graph, id: str, registry: Registry) -> str:
    node = graph.nodes[id]
    if id in graph.instances:
        return next(iter(code_faults(graph.instances[id].macro, registry).values()), "")
    if not (isinstance(node, Transform) and (plugin := registry.plugin_of(node.type))):
        return ""
    if mistake := registry.mistake_in(plugin):
        return str(mistake)
    inputs, outputs = leftovers_of(graph, id, registry)
    gone = [*(f'input "{port}"' for port in inputs), *(f'output "{port}"' for port in outputs)]
    if not (gone and (declared := registry.find(node.type))):
        return ""
    return str(mistake_at(declared.function, f"This node no longer has the {' or '.join(gone)}."))


def with_input_moved(graph: Graph, id: str, old: str, new: str | None, registry: Registry) -> Graph:
    """Give an input's link and setting to another, or with none, drop them."""
    node = graph.nodes[id]
    assert isinstance(node, Transform)
    settings = {port: value for port, value in node.settings.items() if port != old}
    graph = edits.disconnect(edits.with_node(graph, id, replace(node, settings=settings)), id, old)
    if new and old in node.settings:
        graph = edits.set_input(graph, id, new, node.settings[old], registry)
    if new and old in node.links:
        graph = edits.connect(graph, node.links[old], id, new, registry)
    return graph


def with_output_moved(
    graph: Graph, id: str, old: str, new: str | None, registry: Registry
) -> Graph:
    """Feed from another output all that this one fed, or with none, unlink them."""
    for other, port in graph.consumers.get(id, ()):
        if graph.nodes[other].links[port].port == old:
            graph = edits.disconnect(graph, other, port)
            if new:
                graph = edits.connect(graph, Link(id, new), other, port, registry)
    return graph


def with_type_replaced(graph: Graph, old: str, new: Transform) -> Graph:
    """Make every node of one type one of another, with the same links and settings."""

    def replaced(node: Node) -> Node:
        if isinstance(node, Transform) and node.type == old:
            return replace(node, type=new.type, version=new.version)
        return node

    nodes = {id: replaced(node) for id, node in graph.nodes.items()}
    return graph if nodes == graph.nodes else replace(graph, nodes=nodes)
