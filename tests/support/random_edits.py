"""Random edits, at any depth of macros, and an evaluator that shares nothing with the engine."""

import contextlib

from aflakpy import AflakError
from aflakpy.graph import edits, macros
from aflakpy.graph.interface import interface_of
from aflakpy.graph.model import Instance, Link, Output, Value
from aflakpy.graph.rules import EditError
from tests.support.toys import REGISTRY, Builder, doubler

FAILED = "failed"


def starting_graph(file):
    outer = Builder("Outer").value("x", 1.0).node("inner", doubler(), x="@x").output("y", "inner.y")
    built = Builder().value("p", 2.0).node("file", "read", file=file)
    built.node("m", outer.graph, x="@p").node("n", doubler(), x="@file")
    built.node("sum", "add", a="@m.y", b="@n.y").node("parts", "split", x="@sum")
    return built.output("whole", "parts.whole").output("total", "sum").graph


def random_edit(root, random):
    """Return `root` after one edit, or unchanged if the edit was refused."""
    path = []
    while (inner := list(macros.graph_at(root, path).instances)) and random.random() < 0.4:
        path.append(random.choice(inner))
    with contextlib.suppress(EditError):
        return macros.edit_at(root, path, lambda graph: _edit(graph, root, random), REGISTRY)
    return root


def _edit(graph, root, random):
    action = random.choice(["add", "link", "link", "link", "set", "set", "set", "unlink", "remove"])
    if action == "add" or not graph.nodes:
        new = random.choice(
            [edits.new_transform(f"toy.{t}", REGISTRY) for t in ("add", "scale", "split", "invert")]
            + [Value("float", 1.0, edits.fresh_name("v", graph.parameters))]
            + [Output(edits.fresh_name("out", graph.outputs))]
            + [Instance(macro) for macro in root.macros.values()]
        )
        return edits.add(graph, edits.fresh_id(new, graph.nodes), new)
    id, source = random.choice(list(graph.nodes)), random.choice(list(graph.nodes))
    number = float(random.randint(0, 4))
    if action == "remove":
        return edits.remove(graph, [id]) if random.random() < 0.4 else graph
    if isinstance(graph.nodes[id], Value):
        return edits.set_value(graph, id, number)
    inputs = list(interface_of(graph, id, REGISTRY).inputs)
    outputs = list(interface_of(graph, source, REGISTRY).outputs)
    if not inputs or not outputs:
        return graph
    port = random.choice(inputs)
    if action == "link":
        return edits.connect(graph, Link(source, random.choice(outputs)), id, port, REGISTRY)
    if action == "set":
        return edits.set_input(graph, id, port, number, REGISTRY)
    return edits.disconnect(graph, id, port)


def by_recursion(graph):
    """Evaluate every output as the paper's section 4.3.1 does, with no cache."""
    results = {}
    for id in graph.outputs:
        try:
            results[id] = _inputs(graph, id, {})["value"]()
        except (AflakError, KeyError, TypeError):
            results[id] = FAILED
    return results


def _inputs(graph, id, bound):
    node = graph.nodes[id]
    given = {port: lambda v=value: v for port, value in getattr(node, "settings", {}).items()}
    return given | {p: lambda s=source: _value(graph, s, bound) for p, source in node.links.items()}


def _value(graph, source, bound):
    node = graph.nodes[source.node]
    if isinstance(node, Value):
        return bound[source.node]() if source.node in bound else float(node.value)
    given = _inputs(graph, source.node, bound)
    if isinstance(node, Instance):
        return _inputs(node.macro, source.port, given)["value"]()
    arguments = {port: get() for port, get in given.items()}
    return REGISTRY.find(node.type).call(arguments)[source.port]
