"""Lifts some nodes out of one graph, and puts them into another."""

from collections.abc import Collection
from dataclasses import replace

from aflakpy.graph import edits
from aflakpy.graph.layout import Layout, Point
from aflakpy.graph.model import Graph, Link, Node, Output, Value
from aflakpy.graph.rules import check_macros


def extract(graph: Graph, ids: Collection[str]) -> Graph:
    """Return the nodes `ids`, with the links, displays and handles among them."""
    kept = edits.remove(graph, graph.nodes.keys() - set(ids))
    return Graph(kept.nodes, layout=replace(kept.layout, frames=()))


def corner(graph: Graph) -> Point:
    """Return the top left of all that is in `graph`."""
    points = [*graph.layout.positions.values(), *(frame.position for frame in graph.layout.frames)]
    return min((x for x, _ in points), default=0.0), min((y for _, y in points), default=0.0)


def insert(graph: Graph, fragment: Graph, at: Point) -> tuple[Graph, dict[str, str]]:
    """Add a copy of `fragment` with its corner `at`. Also returns each node's new id."""
    ids: dict[str, str] = {}
    taken = {id.casefold() for id in graph.nodes}
    for id in fragment.nodes:
        ids[id] = edits.unused(id, taken)
        taken.add(ids[id].casefold())
    names = {
        Value: {node.name.casefold() for node in graph.parameters.values()},
        Output: {node.name.casefold() for node in graph.outputs.values()},
    }

    def copied(node: Node) -> Node:
        if isinstance(node, Value | Output) and node.name:
            node = replace(node, name=edits.unused(node.name, names[type(node)]))
            names[type(node)].add(node.name.casefold())
        links = {port: Link(ids[link.node], link.port) for port, link in node.links.items()}
        return edits.with_links(node, links)

    nodes = {**graph.nodes, **{ids[id]: copied(node) for id, node in fragment.nodes.items()}}
    edited = replace(graph, nodes=nodes, layout=_joined(graph.layout, fragment, ids, at))
    check_macros(edited)
    return edited, ids


def _joined(layout: Layout, fragment: Graph, ids: dict[str, str], at: Point) -> Layout:
    left, top = corner(fragment)
    more = fragment.layout

    def shifted(point: Point) -> Point:
        return float(point[0] - left + at[0]), float(point[1] - top + at[1])

    positions = {new: shifted(more.positions.get(id, (left, top))) for id, new in ids.items()}
    displays = {
        ids[id]: replace(display, overlays=tuple(ids[o] for o in display.overlays if o in ids))
        for id, display in more.displays.items()
    }
    frames = (replace(frame, position=shifted(frame.position)) for frame in more.frames)
    handles = (replace(h, output=ids[h.output], value=ids[h.value]) for h in more.handles)
    return replace(
        layout,
        positions={**layout.positions, **positions},
        frames=(*layout.frames, *frames),
        displays={**layout.displays, **displays},
        handles=(*layout.handles, *handles),
    )
