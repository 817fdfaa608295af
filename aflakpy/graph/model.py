"""Graphs and macros as immutable values. An edit makes a new graph, so any graph is a snapshot."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from aflakpy.graph.layout import Layout
from aflakpy.types.registry import kind_of, to_text

OUTPUT_PORT = "value"  # the one input of an output node


class Link(NamedTuple):
    """Where an input's value comes from."""

    node: str
    port: str


@dataclass(frozen=True)
class Transform:
    """A call of a declared function. A link overrides a setting, which overrides a default."""

    type: str
    version: int
    settings: Mapping[str, object] = field(default_factory=dict)
    links: Mapping[str, Link] = field(default_factory=dict)
    bypassed: bool = False


@dataclass(frozen=True)
class Instance:
    """A use of a macro. Settings and links are keyed by the ids of the macro's port nodes.

    With `each` it is a loop: those inputs take lists, in step, and every output is a list.
    """

    macro: Graph
    settings: Mapping[str, object] = field(default_factory=dict)
    links: Mapping[str, Link] = field(default_factory=dict)
    each: tuple[str, ...] = ()
    shown: int = field(default=0, compare=False)  # the item whose values the nodes inside show
    bypassed: bool = False


@dataclass(frozen=True)
class Value:
    """A constant. With a name it is a parameter of the graph, and an input of the macro."""

    kind: str
    value: object = None
    name: str = ""
    help: str = ""
    links: ClassVar[Mapping[str, Link]] = {}


@dataclass(frozen=True)
class Output:
    """A result of the graph, and an output of the macro."""

    name: str
    links: Mapping[str, Link] = field(default_factory=dict)
    help: str = ""


Node = Transform | Instance | Value | Output


@dataclass(frozen=True)
class About:
    """What a graph says of itself. With a UUID, it can be used as a macro."""

    name: str = ""
    description: str = ""
    author: str = ""
    version: str = ""
    uuid: str = ""

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


@dataclass(frozen=True)
class Requirement:
    """A pack that a macro needs, and where its author had it from. It is told, never acted on."""

    pack: str
    uses: tuple[str, ...] = ()  # the ids of its nodes, its types, and `sample:NAME`
    distribution: str = ""
    version: str = ""  # of the distribution
    plugin: str = ""  # the name of its file


@dataclass(frozen=True)
class Graph:
    nodes: Mapping[str, Node] = field(default_factory=dict)
    about: About = About()
    layout: Layout = field(default_factory=Layout)
    requires: tuple[Requirement, ...] = field(default=(), compare=False)  # when it was last shared

    @cached_property
    def parameters(self) -> dict[str, Value]:
        """The named value nodes, by id."""
        return {
            id: node for id, node in self.nodes.items() if isinstance(node, Value) and node.name
        }

    @cached_property
    def outputs(self) -> dict[str, Output]:
        return {id: node for id, node in self.nodes.items() if isinstance(node, Output)}

    @cached_property
    def instances(self) -> dict[str, Instance]:
        return {id: node for id, node in self.nodes.items() if isinstance(node, Instance)}

    @cached_property
    def consumers(self) -> dict[str, list[tuple[str, str]]]:
        """The inputs that each node feeds, as ids and ports. Those that feed none are left out."""
        found: dict[str, list[tuple[str, str]]] = {}
        for id, node in self.nodes.items():
            for port, link in node.links.items():
                found.setdefault(link.node, []).append((id, port))
        return found

    @cached_property
    def macros(self) -> dict[tuple[str, str], Graph]:
        """Every macro used at any depth, by `key`, each after those that it uses."""
        found: dict[tuple[str, str], Graph] = {}
        for instance in self.instances.values():
            if instance.macro.key not in found:
                found |= instance.macro.macros
                found[instance.macro.key] = instance.macro
        return found

    @cached_property
    def depth(self) -> int:
        """How many levels of macros lie below this graph."""
        return max((1 + instance.macro.depth for instance in self.instances.values()), default=0)

    @cached_property
    def size(self) -> int:
        """The number of nodes once every macro is expanded."""
        return len(self.nodes) + sum(instance.macro.size for instance in self.instances.values())

    @cached_property
    def revision(self) -> str:
        """A hash of everything but the layout and the requirements."""
        about = self.about
        content = [(id, _content(node)) for id, node in self.nodes.items()]
        described = (about.name, about.description, about.author, about.version, content)
        return hashlib.sha256(ascii(described).encode()).hexdigest()[:16]

    @cached_property
    def memo(self) -> dict[object, Any]:
        """Room for answers about these nodes, which can never go out of date."""
        return {}

    @property
    def key(self) -> tuple[str, str]:
        """What an instance refers to, so that two revisions of a macro can share a graph."""
        return self.about.uuid, self.revision


def _content(node: Node) -> tuple[object, ...]:
    links = sorted((port, *link) for port, link in node.links.items())
    match node:
        case Value():
            return "value", node.kind, typed_text(node.value), node.name, node.help
        case Output():
            return "output", node.name, node.help, links
    target = (node.type, node.version) if isinstance(node, Transform) else node.macro.key
    settings = sorted((port, typed_text(value)) for port, value in node.settings.items())
    each = node.each if isinstance(node, Instance) else ()
    return *target, settings, links, *each, *([True] if node.bypassed else [])


def is_bypassed(node: Node) -> bool:
    return isinstance(node, Transform | Instance) and node.bypassed


def typed_text(value: object) -> tuple[str, str]:
    return kind_of(value), to_text(value)
