"""Turns nodes into a macro and a macro back into nodes. Neither changes any result."""

import uuid
from collections.abc import Collection
from dataclasses import replace

from aflakpy.graph import edits, fragments
from aflakpy.graph.interface import interface_of
from aflakpy.graph.macros import expose_missing
from aflakpy.graph.model import OUTPUT_PORT, About, Graph, Instance, Link, Node, Output, Value
from aflakpy.graph.queries import passed_between
from aflakpy.graph.rules import EditError, check_macros
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import Registry

_COLUMN, _ROW = 240.0, 70.0


def new_about(name: str, author: str = "") -> About:
    return About(name=name, author=author, version="1.0", uuid=str(uuid.uuid4()))


def group(
    graph: Graph, ids: Collection[str], about: About, registry: Registry
) -> tuple[Graph, str]:
    """Replace nodes by an instance of a new macro, whose id is also returned.

    Parameters, outputs and values with handles stay outside, where they are used.
    """
    stay = {*graph.parameters, *graph.outputs, *(handle.value for handle in graph.layout.handles)}
    inner = set(ids) - stay
    if not inner:
        raise EditError("Select some nodes to group, other than parameters and outputs.")
    if between := passed_between(graph, inner):
        raise EditError(
            "A path leaves the selection and comes back into it. "
            f"Select the nodes on it too: {', '.join(between[:8])}."
        )
    macro = replace(fragments.extract(graph, inner), about=about)
    at = fragments.corner(macro)
    macro, inputs = _with_inputs(macro, graph, registry)
    macro, outputs = _with_outputs(macro, graph, inner, registry)
    instance = Instance(expose_missing(macro, registry), links=inputs)
    id = edits.fresh_id(instance, graph.nodes)
    grouped = _relinked(graph, {link: Link(id, port) for link, port in outputs.items()})
    grouped = edits.move(edits.with_node(edits.remove(grouped, inner), id, instance), {id: at})
    check_macros(grouped)
    return grouped, id


def ungroup(graph: Graph, id: str) -> tuple[Graph, list[str]]:
    """Replace an instance by the nodes of its macro, whose ids are also returned."""
    instance = graph.instances[id]
    if instance.each:
        raise EditError("A loop cannot be ungrouped. Turn off its For each first.")
    if instance.bypassed:
        raise EditError("A bypassed macro cannot be ungrouped. Turn off its Bypass first.")
    body = macro = instance.macro
    for port, parameter in macro.parameters.items():
        value = instance.settings.get(port, parameter.value)
        body = edits.with_node(body, port, replace(parameter, name="", value=value))
    ports = {*macro.outputs, *instance.links}
    left, top = fragments.corner(body)
    inner_left, inner_top = fragments.corner(edits.remove(body, ports))
    x, y = graph.layout.positions.get(id, (0.0, 0.0))
    opened, ids = fragments.insert(graph, body, (x + left - inner_left, y + top - inner_top))
    passed = {
        Link(id, port): link
        for port in macro.outputs
        if (link := opened.nodes[ids[port]].links.get(OUTPUT_PORT))
    }
    fed = {Link(ids[port], RESULT): link for port, link in instance.links.items()}
    gone = {ids[port] for port in ports}
    opened = edits.remove(_relinked(_relinked(opened, passed), fed), {id, *gone})
    return opened, [new for new in ids.values() if new not in gone]


def make_unique(graph: Graph, id: str) -> Graph:
    """Give one instance a macro of its own, which can then change without the others."""
    instance = graph.instances[id]
    about = instance.macro.about
    names = {macro.about.name.casefold() for macro in graph.macros.values()}
    about = replace(about, uuid=str(uuid.uuid4()), name=edits.unused(about.name, names))
    return edits.with_node(graph, id, replace(instance, macro=replace(instance.macro, about=about)))


def _with_inputs(macro: Graph, graph: Graph, registry: Registry) -> tuple[Graph, dict[str, Link]]:
    """Give `macro` a parameter for each link that entered it. Also returns what feeds each."""
    ports: dict[Link, str] = {}
    inner, (left, top) = dict(macro.nodes), fragments.corner(macro)
    for id, node in inner.items():
        links = dict(graph.nodes[id].links)
        for port, link in links.items():
            if link.node in inner:
                continue
            if link not in ports:
                given = interface_of(graph, link.node, registry).outputs[link.port]
                wanted = interface_of(graph, id, registry).inputs[port]
                stem = graph.parameters.get(link.node, wanted).name
                name = edits.fresh_name(stem, macro.parameters)
                parameter = Value(
                    (given if given.type.kinds else wanted).kind, None, name, wanted.help
                )
                ports[link] = edits.fresh_id(parameter, macro.nodes)
                at = left - _COLUMN, top + _ROW * (len(ports) - 1)
                macro = edits.add(macro, ports[link], parameter, at)
            links[port] = Link(ports[link], RESULT)
        macro = edits.with_node(macro, id, edits.with_links(node, links))
    return macro, {port: link for link, port in ports.items()}


def _with_outputs(
    macro: Graph, graph: Graph, inner: set[str], registry: Registry
) -> tuple[Graph, dict[Link, str]]:
    """Give `macro` an output for each link that left it, or if none did, for its last nodes."""
    names: dict[Link, str] = {}
    for id, node in graph.nodes.items():
        for link in node.links.values():
            if id not in inner and link.node in inner:
                names[link] = node.name if isinstance(node, Output) else names.get(link, "")
    if not names:
        for id in (id for id in graph.nodes if id in inner and id not in macro.consumers):
            names |= {Link(id, port): "" for port in interface_of(graph, id, registry).outputs}
    right = max((x for x, _ in macro.layout.positions.values()), default=0.0)
    top = fragments.corner(macro)[1]
    ports = {}
    for row, (link, name) in enumerate(names.items()):
        name = name or interface_of(graph, link.node, registry).outputs[link.port].name
        output = Output(edits.fresh_name(name, macro.outputs))
        ports[link] = edits.fresh_id(output, macro.nodes)
        macro = edits.add(macro, ports[link], output, (right + _COLUMN, top + _ROW * row))
        macro = edits.with_node(macro, ports[link], replace(output, links={OUTPUT_PORT: link}))
    return macro, ports


def _relinked(graph: Graph, sources: dict[Link, Link]) -> Graph:
    def relinked(node: Node) -> Node:
        links = {port: sources.get(link, link) for port, link in node.links.items()}
        return edits.with_links(node, links)

    return replace(graph, nodes={id: relinked(node) for id, node in graph.nodes.items()})
