"""Questions about a graph's links, answered by networkx.

It is imported on first use, since that would be a fifth of a headless start.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from aflakpy.graph.interface import interface_of
from aflakpy.graph.model import Graph, Instance, Output, Transform, Value, is_bypassed
from aflakpy.packs.registry import Registry
from aflakpy.types.registry import to_text

if TYPE_CHECKING:
    import networkx as nx


def as_networkx(graph: Graph) -> "nx.DiGraph[str]":
    """Return the nodes' ids, with an edge from each to those that it feeds. Do not change it."""
    import networkx as nx

    if "networkx" not in graph.memo:
        digraph: nx.DiGraph[str] = nx.DiGraph()
        digraph.add_nodes_from(graph.nodes)
        digraph.add_edges_from(
            (source, id) for source, fed in graph.consumers.items() for id, _ in fed
        )
        graph.memo["networkx"] = digraph
    return graph.memo["networkx"]  # type: ignore[no-any-return]


def described_network(graph: Graph, registry: Registry) -> "nx.MultiDiGraph[str]":
    """Return a copy for the user. An edge's key is the input that it feeds."""
    import networkx as nx

    network: nx.MultiDiGraph[str] = nx.MultiDiGraph(name=graph.about.name)
    interfaces = {id: interface_of(graph, id, registry) for id in graph.nodes}
    for id, node in graph.nodes.items():
        match node:
            case Transform():
                facts = {"role": "node", "type": node.type}
            case Instance():
                facts = {"role": "macro", "type": node.macro.about.uuid}
                looped = ", ".join(node.macro.parameters[port].name for port in node.each)
                facts |= {"each": looped} if looped else {}
            case Value():
                facts = {"role": "parameter" if node.name else "value", "type": node.kind}
                facts |= {} if node.value is None else {"value": to_text(node.value)}
            case Output():
                facts = {"role": "output"}
        facts |= {"bypassed": "true"} if is_bypassed(node) else {}
        inputs = interfaces[id].inputs
        for port, value in getattr(node, "settings", {}).items():
            facts[f"setting:{inputs[port].name if port in inputs else port}"] = to_text(value)
        network.add_node(id, title=interfaces[id].title, **facts)
    for id, node in graph.nodes.items():
        for port, link in node.links.items():
            given, taken = interfaces[link.node].outputs.get(link.port), interfaces[id].inputs
            name = taken[port].name if port in taken else port
            network.add_edge(link.node, id, name, output=given.name if given else link.port)
    return network


def downstream(graph: Graph, id: str) -> set[str]:
    """Return the nodes that depend on `id`."""
    import networkx as nx

    return nx.descendants(as_networkx(graph), id) if id in graph.consumers else set()


def path_between(graph: Graph, start: str, end: str) -> list[str] | None:
    """Return a shortest path along the links, with both its ends, if there is one."""
    import networkx as nx

    if start != end and start not in graph.consumers:
        return None
    try:
        return list(nx.bidirectional_shortest_path(as_networkx(graph), start, end))
    except nx.NetworkXNoPath:
        return None


def passed_between(graph: Graph, ids: Collection[str]) -> list[str]:
    """Return the other nodes that lie on a path from one of `ids` to another."""
    import networkx as nx

    def reached(digraph: "nx.DiGraph[str]") -> set[str]:
        return {id for layer in nx.bfs_layers(digraph, list(ids)) for id in layer}

    digraph = as_networkx(graph)
    between = reached(digraph) & reached(digraph.reverse(copy=False))
    return [id for id in graph.nodes if id in between and id not in ids]


def layers(graph: Graph) -> list[list[str]]:
    """Put each node just before the first that needs it, and the outputs in the last layer."""
    import networkx as nx

    backwards = as_networkx(graph).reverse()
    end: Any = object()  # which keeps all but the outputs out of the last layer
    backwards.add_edges_from((end, id) for id in graph.nodes if id not in graph.outputs)
    generations = nx.topological_generations(backwards)
    rank = {id: number for number, ids in enumerate(generations) for id in ids}
    found = defaultdict(list)
    for id in graph.nodes:
        found[rank[id]].append(id)
    return [found[number] for number in sorted(found, reverse=True)]


def is_looped_over(graph: Graph, id: str) -> bool:
    """Return whether a For each goes through a node's result, here or inside a macro."""
    fed = ((graph.nodes[consumer], port) for consumer, port in graph.consumers.get(id, ()))
    return any(
        port in node.each or is_looped_over(node.macro, port)
        for node, port in fed
        if isinstance(node, Instance)
    )
