"""Works out what each link carries before anything runs, and so which links cannot fit."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from aflakpy.graph.bypassing import passed_on
from aflakpy.graph.interface import inputs_of, interface_of, title_of
from aflakpy.graph.model import (
    OUTPUT_PORT,
    Graph,
    Instance,
    Link,
    Output,
    Transform,
    Value,
    is_bypassed,
)
from aflakpy.graph.queries import downstream
from aflakpy.graph.rules import in_order
from aflakpy.packs.ports import MISSING, RESULT, Port
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError
from aflakpy.types.ports import PortType

_ANYTHING = PortType()


class LinkFault(NamedTuple):
    path: tuple[str, ...]  # the ids of the instances entered, then that of the node that takes it
    port: str
    reason: str


class _Inferred(NamedTuple):
    outputs: Mapping[str, PortType]
    faults: tuple[LinkFault, ...] = ()


class Inference:
    """The types in one graph, each worked out when first asked for. Use it from one thread."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        bound: Mapping[str, PortType] = {},
        constants: Mapping[str, object] = {},
    ) -> None:
        """In a macro, `bound` and `constants` have the parameters' types and values, by id."""
        self._graph, self._registry = graph, registry
        self._bound, self._constants = bound, constants
        self._inferred: dict[str, _Inferred] = {}
        self._supposed: dict[tuple[str, str], PortType] = {}
        self._refusals: dict[tuple[str, str, str], str | None] = {}

    def output(self, source: Link) -> PortType:
        self._infer([source.node])
        return self._inferred[source.node].outputs.get(source.port, _ANYTHING)

    def faults(self, ids: Iterable[str] | None = None) -> list[LinkFault]:
        """Return the links that cannot fit, into these nodes or into any, inside macros too."""
        wanted = list(self._graph.nodes if ids is None else ids)
        self._infer(wanted)
        return [fault for id in wanted for fault in self._inferred[id].faults]

    def refusal(self, given: PortType, id: str, port: str, giver: str = "it") -> str | None:
        """Return why an input, or any node after it, could not take `given`."""
        wanted = inputs_of(self._graph.nodes[id], self._registry).get(port)
        if wanted and not wanted.type.accepts(given):
            return self._misfit(id, wanted, giver, given)
        if not given.constraints:
            return None
        key = repr(given), id, port  # a pack's own constraint need not be hashable
        if key not in self._refusals:
            before = {fault[:2] for fault in self._faults_supposing(_ANYTHING, id, port)}
            after = self._faults_supposing(given, id, port)
            new = (f"Further on, {fault.reason}" for fault in after if fault[:2] not in before)
            self._refusals[key] = next(new, None)
        return self._refusals[key]

    def link_refusal(self, source: Link, id: str, port: str) -> str | None:
        """Return why `source` must not be linked to an input, if it must not."""
        giver, taker = (interface_of(self._graph, n, self._registry) for n in (source.node, id))
        if source.port not in giver.outputs:
            return f'"{giver.title}" has no output "{source.port}".'
        if port not in taker.inputs:
            return f'"{taker.title}" has no input "{port}".'
        given = giver.outputs[source.port].type
        node = self._graph.nodes[source.node]
        if given.derivation or not isinstance(node, Transform) or node.bypassed:
            given = self.output(source)
        return self.refusal(given, id, port, f'"{giver.title}"')

    def _faults_supposing(self, given: PortType, id: str, port: str) -> list[LinkFault]:
        affected = {id, *downstream(self._graph, id)}
        other = Inference(self._graph, self._registry, self._bound, self._constants)
        other._supposed = {(id, port): given}
        other._inferred = {n: known for n, known in self._inferred.items() if n not in affected}
        faults = other.faults(n for n in self._graph.nodes if n in affected)
        self._inferred |= {n: known for n, known in other._inferred.items() if n not in affected}
        return faults

    def _infer(self, ids: list[str]) -> None:
        unknown = [id for id in ids if id not in self._inferred]
        for id in in_order(self._graph, unknown):
            if id not in self._inferred:
                self._inferred[id] = self._node(id)

    def _node(self, id: str) -> _Inferred:
        node = self._graph.nodes[id]
        if isinstance(node, Value):
            return _Inferred({RESULT: self._bound.get(id) or PortType.named(node.kind)})
        if is_bypassed(node):
            passed = passed_on(node, self._registry).items()
            return _Inferred({name: self._reaching(id, port) for name, port in passed})
        inputs, faults = self._inputs(id)
        if isinstance(node, Output):
            return _Inferred(inputs, faults)
        if isinstance(node, Instance):
            # Only these decide axes, and a dragged band or number then costs no new inference.
            constants = {n: v for n, v in self._settings(node).items() if isinstance(v, str | int)}
            items = {port: inputs[port].element or _ANYTHING for port in node.each}
            inner = _macro(node.macro, inputs | items, constants, self._registry)
            within = (fault._replace(path=(id, *fault.path)) for fault in inner.faults)
            outputs = {n: t.listed() if node.each else t for n, t in inner.outputs.items()}
            return _Inferred(outputs, (*faults, *within))
        declared = self._registry.find(node.type)
        outputs = {name: port.type for name, port in declared.outputs.items()} if declared else {}
        for name, given in outputs.items():
            if given.derivation:
                derived = given.derivation.derive(inputs, self._settings(node))
                constraints = (derived,) if derived else given.constraints
                outputs[name] = replace(given, constraints=constraints, derivation=None)
        return _Inferred(outputs, faults)

    def _settings(self, node: Transform | Instance) -> dict[str, object]:
        """Return the inputs whose values are known: typed in, or linked to a constant."""
        settings = {}
        for name, port in inputs_of(node, self._registry).items():
            link = node.links.get(name)
            value = self._constant(link.node) if link else node.settings.get(name, port.default)
            if value is not MISSING:
                with contextlib.suppress(AflakError):  # which the plan reports
                    settings[name] = port.coerce(value)
        return settings

    def _constant(self, id: str) -> object:
        """Return a value node's value, unless it is a parameter that a run may override."""
        node = self._graph.nodes[id]
        if isinstance(node, Value) and not node.name and node.value is not None:
            return node.value
        return self._constants.get(id, MISSING)

    def _inputs(self, id: str) -> tuple[dict[str, PortType], tuple[LinkFault, ...]]:
        """Return what reaches each input. A misfit is a fault here, and not again later."""
        node, types, faults = self._graph.nodes[id], {}, []
        for name, port in inputs_of(node, self._registry).items():
            link = node.links.get(name)
            if link or (id, name) in self._supposed:
                given = self._reaching(id, name)
            elif port.default is MISSING:
                given = _ANYTHING
            else:
                continue
            types[name] = port.type.intersection(given) or port.type
            if link and not port.type.accepts(given):
                giver = f'"{title_of(self._graph.nodes[link.node], self._registry)}"'
                faults.append(LinkFault((id,), name, self._misfit(id, port, giver, given)))
        return types, tuple(faults)

    def _reaching(self, id: str, port: str) -> PortType:
        if (id, port) in self._supposed:
            return self._supposed[id, port]
        link = self._graph.nodes[id].links[port]
        return self._inferred[link.node].outputs.get(link.port, _ANYTHING)

    def _misfit(self, id: str, port: Port, giver: str, given: PortType) -> str:
        title = title_of(self._graph.nodes[id], self._registry)
        is_same_kind = PortType(port.type.kinds).accepts(PortType(given.kinds))
        wanted, got = (port.type, given) if is_same_kind else (port.kind, given.kind)
        is_list = given.kinds == ("list",) and not is_same_kind
        advice = " Gather it first, or loop over this input with For each." if is_list else ""
        return f'"{port.name}" of "{title}" takes {wanted}, but {giver} gives {got}.{advice}'


def _macro(
    macro: Graph,
    inputs: Mapping[str, PortType],
    constants: Mapping[str, object],
    registry: Registry,
) -> _Inferred:
    key = "inference", registry, registry.revision, repr((inputs, constants))
    if key not in macro.memo:
        inner = Inference(macro, registry, inputs, constants)
        outputs = {id: inner.output(Link(id, OUTPUT_PORT)) for id in macro.outputs}
        macro.memo[key] = _Inferred(outputs, tuple(inner.faults()))
    inferred: _Inferred = macro.memo[key]
    return inferred
