"""Edits that make a loop of a macro's instance, or of any nodes."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import replace

from aflakpy.graph import edits, grouping, macros
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import inputs_of, title_of
from aflakpy.graph.model import About, Graph, Value
from aflakpy.graph.rules import EditError
from aflakpy.packs.ports import MISSING, Port
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError
from aflakpy.types.lists import Files, Items
from aflakpy.types.registry import is_scalar, kind_of, to_text


def toggled(graph: Graph, id: str, port: str, registry: Registry) -> tuple[Graph, list[str]]:
    """Loop over one more input of an instance, or one fewer.

    What was typed in for it is kept. Also returns the titles of the nodes whose links no longer
    fit, and are dropped.
    """
    old, before = graph.instances[id], Inference(graph, registry).faults()
    is_looped = port not in old.each
    each = (*old.each, port) if is_looped else tuple(p for p in old.each if p != port)
    wanted = inputs_of(new := replace(old, each=each), registry)[port]
    settings = {name: value for name, value in old.settings.items() if name != port}
    present = old.settings.get(port, inputs_of(old, registry)[port].default)
    if (value := _retyped(present, wanted, is_looped)) is not None:
        settings[port] = value
    graph = edits.with_node(graph, id, replace(new, settings=settings))
    if (link := old.links.get(port)) and len(graph.consumers[link.node]) == 1:
        source = graph.nodes[link.node]
        if isinstance(source, Value) and source.kind not in wanted.type.kinds:
            value = _retyped(source.value, wanted, is_looped)
            kind = wanted.type.kinds[0] if value is None and wanted.type.kinds else kind_of(value)
            graph = edits.with_node(graph, link.node, replace(source, kind=kind, value=value))
            handles = tuple(each for each in graph.layout.handles if each.value != link.node)
            graph = edits.with_layout(graph, handles=handles)
    dropped = []
    for fault in Inference(graph, registry).faults():
        if len(fault.path) == 1 and fault not in before:
            [taker] = fault.path
            other = graph.nodes[id].links[fault.port].node if taker == id else taker
            dropped.append(title_of(graph.nodes[other], registry))
            graph = edits.disconnect(graph, taker, fault.port)
    return graph, dropped


def looped_around(
    graph: Graph, ids: Collection[str], id: str, port: str, about: About, registry: Registry
) -> tuple[Graph, str, list[str]]:
    """Group nodes into a loop over an input of one. Returns its id, between what `toggled` does."""
    if port not in graph.nodes[id].links:
        graph = macros.expose(graph, id, port, registry)
    source = graph.nodes[id].links[port]
    graph, loop = grouping.group(graph, set(ids) - {source.node}, about, registry)
    fed = [name for name, link in graph.nodes[loop].links.items() if link == source]
    if not fed:
        raise EditError("For each goes over an input that comes from outside the selection.")
    graph, dropped = toggled(graph, loop, fed[0], registry)
    return graph, loop, dropped


def showing(graph: Graph, items: Mapping[tuple[str, ...], int]) -> Graph:
    """Have the nodes in the loops at these paths show the values of these items."""
    for id in {path[0] for path in items} & graph.instances.keys():
        node, inner = graph.instances[id], {p[1:]: n for p, n in items.items() if p[0] == id}
        shown = inner.pop((), 0)
        graph = edits.with_node(
            graph, id, replace(node, macro=showing(node.macro, inner), shown=shown)
        )
    return graph


def _retyped(value: object, wanted: Port, is_looped: bool) -> object:
    """Return a value as a list of one, or the first of a list; None if that cannot be typed in."""
    if value is None or value is MISSING or not (is_scalar(value) and wanted.type.settable):
        return None
    with contextlib.suppress(AflakError, IndexError):
        if not is_looped and kind_of(value) not in wanted.type.kinds:
            value = Items.of(value.matched() if isinstance(value, Files) else value)[0]
        return wanted.coerce(to_text(value))
    return None
