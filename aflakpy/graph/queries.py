"""Questions about a graph's links, answered by networkx.

It is imported on first use, since that would be a fifth of a headless start.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from aflakpy.graph.model import Graph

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
