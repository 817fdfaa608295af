"""Edits of one graph. Each returns a new graph or raises, so the old graph is its own undo."""

import copy
import itertools
import re
from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import replace
from typing import Any

from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import interface_of, settable_port, value_port
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph, Instance, Link, Node, Output, Transform, Value
from aflakpy.graph.queries import path_between
from aflakpy.graph.rules import (
    EditError,
    WrongTypeError,
    check_macros,
    check_names,
    loop_error,
)
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError


def new_transform(type_id: str, registry: Registry) -> Transform:
    declared = registry.find(type_id)
    if declared is None:
        raise EditError(registry.why_missing(type_id))
    return Transform(declared.id, declared.version)


def unused(stem: str, taken: Container[str]) -> str:
    """Return `stem`, numbered if need be so that it is not in `taken`."""
    base = re.sub(r"_\d+$", "", stem)
    names = itertools.chain([stem], (f"{base}_{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken and name.casefold() not in taken)


def fresh_id(node: Node, taken: Container[str]) -> str:
    """Return a readable id for `node`."""
    match node:
        case Transform():
            stem = node.type.partition(".")[2]
        case Instance():
            stem = node.macro.about.name
        case Value():
            stem = node.name or node.kind
        case Output():
            stem = node.name
    return unused(re.sub(r"\W+", "_", stem).casefold() or "node", taken)


def fresh_name(stem: str, named: Mapping[str, Value | Output]) -> str:
    return unused(stem, {node.name.casefold() for node in named.values()})


def add(graph: Graph, id: str, node: Node, at: Point = (0.0, 0.0)) -> Graph:
    """Add an unlinked node."""
    if id in graph.nodes:
        raise EditError(f'There is already a node "{id}".')
    if node.links:
        raise EditError("A node is added without links, so that each link can be checked.")
    if isinstance(node, Instance) and not node.macro.about.uuid:
        raise EditError("Only a graph with a UUID can be used as a macro.")
    edited = move(with_node(graph, id, node), {id: at})
    if isinstance(node, Value | Output):
        check_names(edited)
    elif isinstance(node, Instance):
        check_macros(edited)
    return edited


def add_new(graph: Graph, node: Node, at: Point) -> tuple[Graph, str]:
    """Add a node under an id of its own, and return that too."""
    return add(graph, id := fresh_id(node, graph.nodes), node, at), id


def remove(graph: Graph, ids: Collection[str]) -> Graph:
    """Remove nodes, with the links and handles that lead to them."""
    nodes = {
        id: with_links(node, {p: link for p, link in node.links.items() if link.node not in ids})
        for id, node in graph.nodes.items()
        if id not in ids
    }
    return replace(graph, nodes=nodes, layout=graph.layout.only(nodes))


def connect(graph: Graph, source: Link, id: str, port: str, registry: Registry) -> Graph:
    """Link `source` to an input, in place of whatever was linked there."""
    if loop := path_between(graph, id, source.node):
        raise loop_error([*loop, id])
    if refusal := Inference(graph, registry).link_refusal(source, id, port):
        raise WrongTypeError(refusal)
    node = graph.nodes[id]
    return with_node(graph, id, with_links(node, {**node.links, port: source}))


def disconnect(graph: Graph, id: str, port: str) -> Graph:
    node = graph.nodes[id]
    return with_node(
        graph, id, with_links(node, {p: s for p, s in node.links.items() if p != port})
    )


def set_input(graph: Graph, id: str, port: str, value: object, registry: Registry) -> Graph:
    """Give an input a setting, parsing it if it is text. None returns it to its default."""
    node, interface = graph.nodes[id], interface_of(graph, id, registry)
    if not isinstance(node, Transform | Instance) or port not in interface.inputs:
        raise EditError(f'"{interface.title}" has no setting "{port}".')
    settings = {name: old for name, old in node.settings.items() if name != port}
    if value is not None:
        if not interface.inputs[port].type.settable:
            raise WrongTypeError(f'"{port}" of "{interface.title}" can only be linked.')
        settings[port] = _checked(interface.inputs[port].coerce, value)
    return with_node(graph, id, replace(node, settings=settings))


def set_value(graph: Graph, id: str, value: object, registry: Registry | None = None) -> Graph:
    """Set a value node, parsing any text. With `registry`, what it feeds must take the value."""
    node = graph.nodes[id]
    if not isinstance(node, Value):
        raise EditError(f'"{id}" is not a value node.')
    port = settable_port(graph, id, registry) if registry else value_port(id, node)
    checked = None if value is None else _checked(port.coerce, value)
    return with_node(graph, id, replace(node, value=checked))


def rename(graph: Graph, id: str, name: str) -> Graph:
    """Name a parameter or an output. Its id stays, so no wire breaks."""
    node = graph.nodes[id]
    if not isinstance(node, Value | Output):
        raise EditError("Only value and output nodes have names.")
    edited = with_node(graph, id, replace(node, name=name))
    check_names(edited)
    return edited


def bypass(graph: Graph, ids: Collection[str], bypassed: bool = True) -> Graph:
    """Have these nodes pass their inputs on, or compute again. Values and outputs are left."""
    for id in ids:
        if isinstance(node := graph.nodes[id], Transform | Instance) and node.bypassed != bypassed:
            graph = with_node(graph, id, replace(node, bypassed=bypassed))
    return graph


def move(graph: Graph, positions: Mapping[str, Point]) -> Graph:
    moved = {id: (float(x), float(y)) for id, (x, y) in positions.items()}
    return with_layout(graph, positions={**graph.layout.positions, **moved})


def with_layout(graph: Graph, **changes: Any) -> Graph:
    # A copy keeps all that is known of the nodes, which a drag would otherwise work out anew.
    moved = copy.copy(graph)
    vars(moved)["layout"] = replace(graph.layout, **changes)
    return moved


def with_node(graph: Graph, id: str, node: Node) -> Graph:
    """Put a node in the graph, unchecked."""
    return graph if graph.nodes.get(id) is node else replace(graph, nodes={**graph.nodes, id: node})


def with_links(node: Node, links: Mapping[str, Link]) -> Node:
    return node if isinstance(node, Value) or links == node.links else replace(node, links=links)


def _checked(coerce: Callable[[object], object], value: object) -> object:
    try:
        return coerce(value)
    except AflakError as error:
        raise WrongTypeError(str(error)) from None
