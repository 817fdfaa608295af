"""The ports, title and help of any node in a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from aflakpy.graph.model import OUTPUT_PORT, Graph, Instance, Node, Output, Transform, Value
from aflakpy.packs.ports import MISSING, RESULT, Port
from aflakpy.packs.registry import Registry
from aflakpy.types.ports import PortType


@dataclass(frozen=True)
class Interface:
    title: str
    help: str
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]


def title_of(node: Node, registry: Registry) -> str:
    match node:
        case Value():
            return node.name or node.kind
        case Output():
            return node.name
        case Instance(macro=macro, each=each):
            names = ", ".join(macro.parameters[id].name for id in each)
            return f"For each {names}: {macro.about.name}" if each else macro.about.name
    declared = registry.find(node.type)
    return declared.title if declared else node.type


def interface_of(graph: Graph, id: str, registry: Registry) -> Interface:
    node = graph.nodes[id]
    interface = known_interface(node, registry)
    if interface is not None:
        return interface
    # Nothing declares this node, so its ports are those that the graph uses.
    assert isinstance(node, Transform)
    inputs = {port: Port(port, port) for port in (*node.links, *node.settings)}
    used = (graph.nodes[other].links[port].port for other, port in graph.consumers.get(id, ()))
    outputs = {port: Port(port, port) for port in used}
    return Interface(node.type, registry.why_missing(node.type), inputs, outputs)


def known_interface(node: Node, registry: Registry) -> Interface | None:
    """Return the node's interface, or None if no installed pack declares it."""
    title = title_of(node, registry)
    match node:
        case Value():
            return Interface(
                title, node.help, {}, {RESULT: Port(RESULT, RESULT, PortType.named(node.kind))}
            )
        case Output():
            return Interface(title, node.help, {OUTPUT_PORT: Port(OUTPUT_PORT, OUTPUT_PORT)}, {})
        case Instance(macro=macro):
            outputs = {id: output_port(macro, id, registry) for id in macro.outputs}
            if node.each:
                outputs = {id: replace(p, type=p.type.listed()) for id, p in outputs.items()}
            return Interface(title, macro.about.description, inputs_of(node, registry), outputs)
    declared = registry.find(node.type)
    return Interface(title, declared.help, declared.inputs, declared.outputs) if declared else None


def inputs_of(node: Node, registry: Registry) -> Mapping[str, Port]:
    """Return the node's inputs; none if no installed pack declares it."""
    if isinstance(node, Instance):
        ports = parameter_ports(node.macro, registry)
        for id in node.each:
            ports[id] = replace(ports[id], type=ports[id].type.looped(), default=MISSING)
        return ports
    interface = known_interface(node, registry)
    return interface.inputs if interface else {}


def parameter_ports(graph: Graph, registry: Registry) -> dict[str, Port]:
    """Return the inputs of `graph`, seen from outside."""
    key = "parameters", registry, registry.revision
    if key not in graph.memo:
        graph.memo[key] = {id: settable_port(graph, id, registry) for id in graph.parameters}
    return dict(graph.memo[key])


def settable_port(graph: Graph, id: str, registry: Registry) -> Port:
    """Return a value node as a port, with the choices, range and unit of what it feeds."""
    node = graph.nodes[id]
    assert isinstance(node, Value)
    port = value_port(id, node)
    for consumer, name in graph.consumers.get(id, ()):
        wanted = inputs_of(graph.nodes[consumer], registry).get(name)
        if wanted and port.type.kinds and (both := wanted.type.intersection(port.type)):
            port = replace(port, type=both)
    return replace(port, default=None) if is_left_out(graph, id, registry) else port


def is_left_out(graph: Graph, id: str, registry: Registry) -> bool:
    """Return whether a value node is empty, and all that it feeds can do without it."""
    node, consumers = graph.nodes[id], graph.consumers.get(id, ())
    if not (isinstance(node, Value) and node.value is None and consumers):
        return False
    ports = (inputs_of(graph.nodes[other], registry).get(name) for other, name in consumers)
    return all(port and port.default is None for port in ports)


def value_port(id: str, node: Value) -> Port:
    """Return a value node as a port that takes anything of its kind."""
    default = MISSING if node.value is None else node.value
    return Port(id, node.name or node.kind, PortType.named(node.kind), default, node.help)


def output_port(graph: Graph, id: str, registry: Registry) -> Port:
    """Return an output of `graph`, with the kind of whatever is linked to it."""
    output = graph.outputs[id]
    found, loops, link = PortType(), 0, output.links.get(OUTPUT_PORT)
    # A loop, not a call of known_interface: that would visit every output at every depth.
    while link is not None and isinstance(node := graph.nodes[link.node], Instance):
        graph, loops = node.macro, loops + bool(node.each)
        link = graph.nodes[link.port].links.get(OUTPUT_PORT)
    interface = link and known_interface(graph.nodes[link.node], registry)
    if link and interface and (source := interface.outputs.get(link.port)):
        # A derivation speaks of the inner node's inputs, which mean nothing out here.
        found = replace(source.type, derivation=None)
    for _ in range(loops):
        found = found.listed()
    return Port(id, output.name, found, help=output.help)
