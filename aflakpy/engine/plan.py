"""Expands a graph into a flat list of function calls.

Value nodes and macro boundaries vanish here, so the same calls are made, and share their cached
results, whether or not they sit in a macro.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from aflakpy.graph.interface import is_left_out, title_of
from aflakpy.graph.model import OUTPUT_PORT, Graph, Instance, Output, Transform, Value
from aflakpy.graph.rules import in_order
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import MISSING, RESULT
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError

NodePath = tuple[str, ...]  # the ids of the instances entered, then the node's own


class Address(NamedTuple):
    """An output port of any node, at any depth."""

    path: NodePath
    port: str


class Constant(NamedTuple):
    value: object
    parameter: str = ""  # the name of the graph's parameter that holds it, if one does


Feed = Address | Constant


class Place(NamedTuple):
    """A node, with the titles of the macros around it and then its own."""

    path: NodePath
    titles: tuple[str, ...]

    def __str__(self) -> str:
        return f"{' > '.join(self.titles)} [{self.path[-1]}]"


@dataclass(slots=True)
class Step:
    """One call, or if `fault` is set, the reason why this node cannot give a value."""

    place: Place
    type: NodeType | None = None
    feeds: Mapping[str, Feed] = field(default_factory=dict)
    fault: str = ""

    def upstream(self) -> list[NodePath]:
        return [feed.path for feed in self.feeds.values() if isinstance(feed, Address)]


class Plan:
    def __init__(self, graph: Graph, registry: Registry) -> None:
        self.steps: dict[NodePath, Step] = {}  # sources first
        self._aliases: dict[Address, Feed] = {}
        self._registry = registry
        self._expand(graph, Place((), ()), {})

    def behind(self, paths: Iterable[NodePath]) -> Iterator[NodePath]:
        """Yield these steps and all that they need, each once."""
        seen, pending = set[NodePath](), list(paths)
        while pending:
            if (path := pending.pop()) not in seen:
                seen.add(path)
                yield path
                pending += self.steps[path].upstream()

    def resolve(self, address: Address) -> Feed | None:
        """Return the constant or the step's port behind `address`, if there is such a node."""
        return self._aliases.get(address, address if address.path in self.steps else None)

    def _expand(self, graph: Graph, outer: Place, bound: Mapping[str, Feed]) -> None:
        for id in in_order(graph):
            node = graph.nodes[id]
            place = Place((*outer.path, id), (*outer.titles, title_of(node, self._registry)))
            feeds: dict[str, Feed] = {}
            if isinstance(node, Transform | Instance):
                feeds = {port: Constant(value) for port, value in node.settings.items()}
            for port, link in node.links.items():
                feeds[port] = self._source((*outer.path, link.node), link.port)
            try:
                match node:
                    case Transform():
                        self.steps[place.path] = self._call(place, node, feeds)
                    case Value():
                        held = bound.get(id) or self._held(graph, id, node, outer)
                        self._aliases[Address(place.path, RESULT)] = held
                    case Output():
                        self._aliases[Address(place.path, OUTPUT_PORT)] = _linked(feeds)
                    case Instance(macro=macro):
                        self._expand(macro, place, feeds)
                        for port in macro.outputs:
                            inner = self._source((*place.path, port), OUTPUT_PORT)
                            self._aliases[Address(place.path, port)] = inner
            except AflakError as error:
                self.steps[place.path] = Step(place, fault=str(error))

    def _held(self, graph: Graph, id: str, node: Value, outer: Place) -> Constant:
        if node.value is None and not is_left_out(graph, id, self._registry):
            raise AflakError(f'"{node.name or id}" has no value.')
        return Constant(node.value, "" if outer.path else node.name)

    def _source(self, path: NodePath, port: str) -> Feed:
        address = Address(path, port)
        return self._aliases.get(address, address)

    def _call(self, place: Place, node: Transform, given: Mapping[str, Feed]) -> Step:
        declared = self._registry.find(node.type)
        if declared is None:
            raise AflakError(self._registry.why_missing(node.type))
        if unknown := given.keys() - declared.inputs.keys():
            raise AflakError(f'This node has no input "{min(unknown)}".')
        feeds: dict[str, Feed] = {}
        for name, port in declared.inputs.items():
            feed = given.get(name) or Constant(port.default)
            if isinstance(feed, Address):
                feeds[name] = feed
            elif feed.value is MISSING:
                advice = "Link it or set it" if port.type.settable else "Link it"
                raise AflakError(f'"{name}" has no value. {advice}.')
            else:
                feeds[name] = Constant(port.coerce(feed.value), feed.parameter)
        return Step(place, declared, feeds)


def _linked(feeds: Mapping[str, Feed]) -> Feed:
    if OUTPUT_PORT not in feeds:
        raise AflakError("Nothing is linked to this output.")
    return feeds[OUTPUT_PORT]
