"""Builds a graph from the calls of nodes that a function makes."""

import contextlib
import inspect
import typing
import uuid
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from aflakpy.graph import edits
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import inputs_of, title_of
from aflakpy.graph.model import (
    OUTPUT_PORT,
    About,
    Graph,
    Instance,
    Link,
    Node,
    Output,
    Transform,
    Value,
)
from aflakpy.graph.recording.placeholders import Placeholder, link_of, refuse_tests_for_none
from aflakpy.graph.rules import MacroRecursionError, WrongTypeError, check_structure
from aflakpy.packs.calls import Each, has_loop, heard_by, reader_for_name
from aflakpy.packs.declare import NodeType, parse_docstring
from aflakpy.packs.ports import MISSING, RESULT, Port
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, suggest
from aflakpy.types.codec import fingerprint_of
from aflakpy.types.contents import detached, is_in_memory
from aflakpy.types.ports import PortType
from aflakpy.types.registry import kind_of

_NAMESPACE = uuid.UUID("5d0b1c0e-6f0a-4d55-9b0c-3a1f6c7e2b94")
_SEQUENCES = (list, tuple, set, dict)


class Recorded(NamedTuple):
    graph: Graph
    shaped: Callable[[Mapping[str, Any]], Any]  # outputs by name, as the function returned them

    @property
    def macro(self) -> Graph:
        """The graph with a UUID. Unless it has its own, equal macros share one."""
        graph = self.graph
        if graph.about.uuid:
            return graph
        held = [fingerprint_of(n.value) for n in graph.parameters.values() if is_in_memory(n.value)]
        own = uuid.uuid5(_NAMESPACE, " ".join([graph.revision, *held]))
        return replace(graph, about=replace(graph.about, uuid=str(own)))


class Recorder:
    """Records one function. Only the thread that runs the function may use it."""

    def __init__(
        self,
        registry: Registry,
        declaration: Callable[[Callable[..., Any]], NodeType],
        outer: "Recorder | None" = None,
    ) -> None:
        """`declaration` gives a node's type from its function, and has `registry` know it."""
        self._registry, self._declaration = registry, declaration
        self._begun: dict[object, Recorded | None] = outer._begun if outer else {}
        self._nodes: dict[str, Node] = {}
        self._names: set[str] = set()  # of the parameters
        self._untyped: set[str] = set()  # parameters that take the type of what they first feed
        self._held: dict[tuple[int, str], tuple[object, Link]] = {}
        self._inference = Inference(Graph(self._nodes), registry)  # which sees the nodes grow

    def record(self, function: Callable[..., Any], about: About) -> Recorded:
        """Call `function` with placeholders, and return the graph of what it did with them."""
        self._begun[function] = None
        description, entries = parse_docstring(inspect.getdoc(function) or "")
        signature = inspect.signature(function)
        refuse_tests_for_none(function, signature.parameters)
        hints = typing.get_type_hints(function, include_extras=True)
        given = signature.bind_partial()
        for name, parameter in signature.parameters.items():
            help = entries.get("Parameters", {}).get(name, "")
            given.arguments[name] = self._parameter(parameter, hints.get(name, MISSING), help)
        with heard_by(self):
            returned = function(*given.args, **given.kwargs)
        outputs, shaped = _outputs(returned, about.name)
        for name, value in outputs.items():
            link = self._link(value, Port(OUTPUT_PORT, name))
            self._add(Output(name, {OUTPUT_PORT: link}, entries.get("Returns", {}).get(name, "")))
        for id in list(self._untyped):
            self._settle_type(id, PortType())
        graph = Graph(dict(self._nodes), replace(about, description=description))
        check_structure(graph)
        self._begun[function] = recorded = Recorded(graph, shaped)
        return recorded

    def node(self, function: Callable[..., Any], arguments: Mapping[str, object]) -> object:
        declared = self._declaration(function)
        if has_loop(arguments):
            given = {name: value for name, value in arguments.items() if value is not None}
            return self.instance(_as_macro(declared, given), given)
        id = self._call(Transform(declared.id, declared.version), arguments)
        if not declared.returns_tuple:
            return Placeholder(self, Link(id, RESULT), f'the result of "{declared.title}"')
        return _named(
            {
                port: Placeholder(self, Link(id, port), f'"{port}" of "{declared.title}"')
                for port in declared.outputs
            }
        )

    def nested(self, function: Callable[..., Any], about: About) -> Recorded:
        """Record a pipeline that this one calls, once however often it is called."""
        if function not in self._begun:
            Recorder(self._registry, self._declaration, self).record(function, about)
        if (recorded := self._begun[function]) is None:
            raise MacroRecursionError(f'The pipeline "{about.name}" cannot call itself.')
        return recorded

    def instance(self, recorded: Recorded, arguments: Mapping[str, object]) -> object:
        """Add a use of a macro, given its parameters by name. Every macro enters here."""
        macro = recorded.macro
        ports, title = {node.name: id for id, node in macro.parameters.items()}, macro.about.name
        if unknown := [name for name in arguments if name not in ports]:
            raise AflakError(
                f'"{title}" has no parameter "{unknown[0]}". {suggest(unknown[0], ports)}'
            )
        given = {ports[name]: value for name, value in arguments.items()}
        each = tuple(id for id in macro.parameters if isinstance(given.get(id), Each))
        looped = inputs_of(node := Instance(macro, each=each), self._registry)
        id = self._call(node, given | {id: _written(given[id], looped[id]) for id in each})
        return recorded.shaped(
            {
                output.name: Placeholder(self, Link(id, port), f'"{output.name}" of "{title}"')
                for port, output in macro.outputs.items()
            }
        )

    def _parameter(self, parameter: inspect.Parameter, hint: object, help: str) -> Placeholder:
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise AflakError(f'A pipeline names each of its parameters, and cannot take "*{name}".')
        default = None if parameter.default is parameter.empty else parameter.default
        self._names.add(name.casefold())
        id = self._add(Value("any", default, name, help))
        if hint is MISSING:
            self._untyped.add(id)
        else:
            self._set_type(id, PortType.from_annotation(hint))
        return Placeholder(self, Link(id, RESULT), f'"{name}"')

    def _set_type(self, id: str, wanted: PortType) -> None:
        node = typing.cast(Value, self._nodes[id])
        value = _own(node.value, Port(id, node.name, wanted, default=None))
        self._nodes[id] = replace(node, kind=wanted.kind, value=value)

    def _settle_type(self, id: str, fed: PortType) -> None:
        self._untyped.remove(id)
        node = typing.cast(Value, self._nodes[id])
        if node.value is not None and len(fed.kinds) != 1:
            fed = PortType.named(kind_of(Port(id, node.name, fed).coerce(node.value)))
        self._set_type(id, fed)

    def _call(self, node: Transform | Instance, arguments: Mapping[str, object]) -> str:
        ports, title = inputs_of(node, self._registry), title_of(node, self._registry)
        settings, links = {}, {}
        try:
            for port in ports.values():
                value = arguments.get(port.id)
                if value is None and port.id in arguments:
                    port.coerce(None)
                elif value is None and port.default is MISSING:
                    raise AflakError(f'"{port.name}" needs a value.')
                elif value is not None:
                    feed = self._feed(value, port)
                    if isinstance(feed, Link):
                        links[port.id] = feed
                    else:
                        settings[port.id] = feed
        except AflakError as error:
            raise type(error)(f"{title}: {error}") from None
        id = self._add(replace(node, settings=settings, links=links))
        if faults := self._inference.faults([id]):
            del self._nodes[id]
            self._inference = Inference(Graph(self._nodes), self._registry)
            raise WrongTypeError(faults[0].reason)
        return id

    def _feed(self, value: object, port: Port) -> object:
        """Return a link, or a setting."""
        if isinstance(value, Placeholder):
            link = link_of(value, self)
            if link.node in self._untyped:
                self._settle_type(link.node, port.type)
            return link
        _refuse_wrapped(value, port)
        if not port.type.settable and (reader := reader_for_name(port.kind, value, self._registry)):
            read = self._call(Transform(reader.id, reader.version), {reader.file_port: value})
            return Link(read, reader.first_output.id)
        if (key := (id(value), port.kind)) in self._held:
            return self._held[key][1]
        own = _own(value, port)
        if not is_in_memory(own):
            return own if port.type.settable else self._constant(Value(kind_of(own), own))
        # As a parameter, it can be named in a result's record, and given again to reproduce that.
        self._names.add((name := edits.unused(port.name, self._names)).casefold())
        self._held[key] = value, self._constant(Value(kind_of(own), own, name, port.help))
        return self._held[key][1]

    def _link(self, value: object, port: Port) -> Link:
        if value is None:
            raise AflakError(f'The output "{port.name}" is None. Return what a node gives.')
        return typing.cast(Link, self._feed(value, port))

    def _constant(self, node: Value) -> Link:
        return Link(self._add(node), RESULT)

    def _add(self, node: Node) -> str:
        self._nodes[id := edits.fresh_id(node, self._nodes)] = node
        return id


def _named(outputs: Mapping[str, object]) -> object:
    return namedtuple("Outputs", outputs)(**outputs)


def _as_macro(declared: NodeType, given: Iterable[str]) -> Recorded:
    """Return a macro of one node, with a parameter for each of these inputs."""
    nodes: dict[str, Node] = {name: Value(declared.inputs[name].kind, name=name) for name in given}
    call = Transform(declared.id, declared.version, links={id: Link(id, RESULT) for id in nodes})
    nodes[id := edits.fresh_id(call, nodes)] = call
    names = {port: port if declared.returns_tuple else id for port in declared.outputs}
    for port, name in names.items():
        nodes[edits.unused(name, nodes)] = Output(name, {OUTPUT_PORT: Link(id, port)})
    return Recorded(
        Graph(nodes, About(declared.title, version="1.0")),
        lambda values: _named(values) if declared.returns_tuple else values[id],
    )


def _written(marked: Any, looped: Port) -> object:
    """Return Python's own list of names or numbers in the form that a graph's file can hold."""
    items = list(marked.items) if isinstance(marked.items, Iterator) else marked.items
    if type(items) not in (list, tuple, range):
        return items
    with contextlib.suppress(AflakError):
        if items and looped.type.kinds[0] in ("Files", "Sweep") and not _has_placeholder(items):
            return PortType(looped.type.kinds[:1]).coerce(items, looped.name)
    return list(items)


def _own(value: object, port: Port) -> object:
    """Return the value as the port takes it, safe from what the caller does to it later."""
    coerced = port.coerce(value)
    return detached(value) if coerced is value and is_in_memory(value) else coerced


def _refuse_wrapped(value: object, port: Port) -> None:
    parts = value.values() if isinstance(value, dict) else value
    if not (isinstance(value, _SEQUENCES) and _has_placeholder(parts)):
        return
    if names := getattr(value, "_fields", list(value) if isinstance(value, dict) else ()):
        raise WrongTypeError(
            f'"{port.name}" takes one value, but is given several. Pick one: {", ".join(names)}.'
        )
    raise WrongTypeError(f'"{port.name}" cannot take placeholders inside a {kind_of(value)}.')


def _has_placeholder(parts: Any) -> bool:
    return any(isinstance(part, Placeholder) for part in parts)


def _outputs(
    returned: object, title: str
) -> tuple[dict[str, object], Callable[[Mapping[str, Any]], Any]]:
    """Return the outputs by name, and a function that puts others in the same shape."""
    if isinstance(returned, Placeholder):
        return {RESULT: returned}, lambda values: values[RESULT]
    if isinstance(returned, Mapping) and returned and all(isinstance(n, str) for n in returned):
        return dict(returned), lambda values: values
    if isinstance(returned, tuple) and returned:
        names = getattr(returned, "_fields", [f"{RESULT}_{n + 1}" for n in range(len(returned))])
        make = getattr(returned, "_make", tuple)
        return dict(zip(names, returned, strict=True)), lambda v: make(v[name] for name in names)
    raise AflakError(
        f'The pipeline "{title}" must return what a node gives, or a dict of such by name.'
    )
