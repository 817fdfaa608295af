"""Rebuilds an original graph from our nodes. A transform that takes several becomes a macro."""

import math
import re
import uuid
from collections.abc import Mapping
from dataclasses import replace
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from aflakpy.formats.delimited import read_text
from aflakpy.graph import edits
from aflakpy.graph.interface import interface_of, value_port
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
from aflakpy.graph.rules import check_structure
from aflakpy.original import ron
from aflakpy.original.interpreter import FOLDED, Interpreter, OldPort, PixelOrder, ports_of
from aflakpy.original.recipes import Assembly, Outlet
from aflakpy.original.source import OldGraph, OldNode, Slot, read_source
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, describe
from aflakpy.types.registry import kind_of, type_of

MAX_NODES = 2000


class Piece(NamedTuple):
    """What stands in for one old node, and the new ports of its old slots."""

    node: Node | None  # None if its first input passes straight through
    inputs: Mapping[int, list[str]]
    outputs: list[str]


def read_original(
    path: Path, registry: Registry, pixels: PixelOrder | None = None, height: int = 74
) -> tuple[Graph, list[str]]:
    """Convert a file of the original aflak, with notes on what differs.

    `pixels` says what a stored pixel (a, b) means, and `height` is for flipped ones.
    """
    text = read_text(path, most=ron.MAX_BYTES)
    try:
        return convert_text(text, path.absolute().parent, registry, pixels, height)
    except AflakError as error:
        raise AflakError(f"Cannot open {path}. {error}") from error


def convert_text(
    text: str, folder: Path, registry: Registry, pixels: PixelOrder | None = None, height: int = 74
) -> tuple[Graph, list[str]]:
    try:
        source = read_source(ron.parse(text))
        interpreter = Interpreter(source, folder, pixels, height)
        return _Converter(interpreter, registry).graph(source.main, ()), list(interpreter.notes)
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise AflakError(
            f"It is damaged, or it is not aflak's ({describe(error)[:200]})."
        ) from error


class _Converter:
    def __init__(self, interpreter: Interpreter, registry: Registry) -> None:
        self.interpreter, self.registry = interpreter, registry
        self._graphs: dict[tuple[str, tuple[Any, ...]], Graph] = {}
        self._made = 0

    def graph(self, old: OldGraph, fixed: tuple[Any, ...]) -> Graph:
        """A macro is built anew for each set of values, by port, that its recipes need fixed."""
        if (old.uuid, fixed) not in self._graphs:
            self._made += len(old.nodes) + len(old.outputs)
            if self._made > MAX_NODES:
                raise AflakError(f"It has more than {MAX_NODES:,} nodes.")
            self._graphs[old.uuid, fixed] = _Builder(self, old, fixed).build()
        return self._graphs[old.uuid, fixed]


class _Builder:
    def __init__(self, converter: _Converter, old: OldGraph, fixed: tuple[Any, ...]) -> None:
        self._converter, self._interpreter, self._old = converter, converter.interpreter, old
        self._ports = self._interpreter.macro_ports(old) if old.uuid else {}
        self._fixed = dict(zip(self._ports, fixed, strict=False))
        self._nodes: dict[str, Node] = {}
        self._positions: dict[str, tuple[float, float]] = {}
        self._sources: dict[Slot, Link] = {}
        self._names: set[str] = set()

    def build(self) -> Graph:
        old = self._old
        for slot, port in self._ports.items():
            if port.kind:
                value = self._fitted(port.default, port.kind, slot[0])
                self._add(_port_id(slot), Value(port.kind, value, self._name(port.name)), None)
        upstream: dict[int, set[int]] = {number: set() for number in old.nodes}
        for (number, _), (source, _) in old.links.items():
            upstream[number].add(source)
        for number in TopologicalSorter(upstream).static_order():
            self._convert(number)
        self._names = set()
        for number, (shown, name) in old.outputs.items():
            link = (
                self._shown(shown)
                if shown
                else Link(_port_id((-1, number)), RESULT)
                if old.uuid
                else None
            )
            name = (
                " ".join(re.sub(r"[^\w .+-]", " ", name).split())[:56].strip(" .+-")
                or f"output_{number}"
            )
            self._add(
                f"output_{number}",
                Output(self._name(name), {OUTPUT_PORT: link} if link else {}),
                ("Output", number),
            )
        identity = (
            old.uuid
            if len(old.uuid) > 9 or not old.uuid
            else str(uuid.uuid5(uuid.NAMESPACE_OID, repr(old)))
        )
        graph = edits.move(Graph(self._nodes, About(old.name, uuid=identity)), self._positions)
        check_structure(graph)
        return graph

    def _convert(self, number: int) -> None:
        old, id = self._old.nodes[number], f"node_{number}"
        if old.kind.tag == "Constant":
            value = self._interpreter.value(old.kind.items[0])
            is_file = old.kind.items[0].tag.startswith("Path")
            value = self._fitted(value, "InputFile", number) if is_file else value
            if is_file or type_of(value).has_text_form:
                name = self._name("file") if is_file and not self._old.uuid else ""
                self._add(
                    id,
                    Value("InputFile" if is_file else kind_of(value), value, name),
                    ("Transform", number),
                )
                self._sources[number, 0] = Link(id, RESULT)
            return
        if old.kind.items[0] in FOLDED:
            return
        ports = self._interpreter.inputs(old)
        fixed = tuple(
            None if port.kind else self._constant((number, slot)) for slot, port in enumerate(ports)
        )
        piece = (
            self._instance(old, fixed)
            if old.kind.tag == "Macro"
            else self._expansion(old, ports, fixed)
        )
        feeds = {
            slot: self._feed((number, slot), port) for slot, port in enumerate(ports) if port.kind
        }
        if piece.node is None:
            if not isinstance(feeds[0], Link):
                self._add(id, Value(ports[0].kind, feeds[0]), ("Transform", number))
            self._sources[number, 0] = feeds[0] if isinstance(feeds[0], Link) else Link(id, RESULT)
            return
        assert isinstance(piece.node, Transform | Instance)
        given = {port: feed for slot, feed in feeds.items() for port in piece.inputs.get(slot, ())}
        links = {port: feed for port, feed in given.items() if isinstance(feed, Link)}
        settings = {
            port: feed for port, feed in given.items() if port not in links and feed is not None
        }
        self._add(
            id,
            replace(piece.node, settings={**piece.node.settings, **settings}, links=links),
            ("Transform", number),
        )
        self._sources |= {(number, slot): Link(id, port) for slot, port in enumerate(piece.outputs)}

    def _instance(self, old: OldNode, fixed: tuple[Any, ...]) -> Piece:
        inner = self._interpreter.macro(old)
        macro = self._converter.graph(inner, fixed)
        ports = enumerate(self._interpreter.macro_ports(inner))
        return Piece(
            Instance(macro), {n: [_port_id(slot)] for n, slot in ports}, list(macro.outputs)
        )

    def _expansion(self, old: OldNode, ports: list[OldPort], fixed: tuple[Any, ...]) -> Piece:
        name, assembly, recipe = str(old.kind.items[0]), Assembly(), self._interpreter.recipe(old)
        arguments = (
            Outlet(p.name) if p.kind else _whole(v) if type(d.default) is int else v
            for p, d, v in zip(ports, ports_of(recipe), fixed, strict=False)
        )
        made = recipe(assembly, *arguments)
        wires = [made] if isinstance(made, Outlet) else list(made)
        self._interpreter.notes |= dict.fromkeys(assembly.notes)
        nodes: dict[str, Node] = {p.name: Value(p.kind, None, p.name) for p in ports if p.kind}
        for id, (type_id, inputs) in assembly.steps.items():
            declared = self._converter.registry.find(type_id)
            if declared is None:
                raise AflakError(self._converter.registry.why_missing(type_id))
            links = {port: Link(*wire) for port, wire in inputs.items() if isinstance(wire, Outlet)}
            settings = {
                p: declared.inputs[p].coerce(v) for p, v in inputs.items() if p not in links
            }
            nodes[id] = Transform(type_id, declared.version, settings, links)
        if len(assembly.steps) < 2:
            node = nodes[next(iter(assembly.steps))] if assembly.steps else None
            uses = dict(node.links) if node else {}
            by_slot = {
                n: [p for p, link in uses.items() if link.node == port.name]
                for n, port in enumerate(ports)
            }
            return Piece(node, by_slot, [wire.port for wire in wires])
        outputs = {
            f"output_{n}": Output(f"output_{n}", {OUTPUT_PORT: Link(*wire)})
            for n, wire in enumerate(wires, 1)
        }
        about = About(
            name, f"aflak's {name}.", uuid=str(uuid.uuid5(uuid.NAMESPACE_OID, f"aflak.{name}"))
        )
        return Piece(
            Instance(Graph(nodes | outputs, about)),
            {n: [p.name] for n, p in enumerate(ports)},
            list(outputs),
        )

    def _feed(self, slot: Slot, port: OldPort) -> Any:
        """Return the link into an input, or else its setting."""
        if slot not in self._old.links:
            return (
                Link(_port_id(slot), RESULT)
                if slot in self._ports
                else self._fitted(port.default, port.kind, slot[0])
            )
        link = self._sources[self._old.links[slot]]
        given = interface_of(Graph(self._nodes), link.node, self._converter.registry).outputs[
            link.port
        ]
        if port.kind == "int" and given.kind == "float":
            id = f"whole_{slot[0]}_{slot[1]}"
            self._add(id, Transform("array.whole_number", 1, links={"number": link}), None)
            return Link(id, RESULT)
        return link

    def _constant(self, slot: Slot) -> Any:
        """Return the value of an input that a recipe needs fixed."""
        if slot not in self._old.links:
            return self._fixed.get(
                slot, self._interpreter.inputs(self._old.nodes[slot[0]])[slot[1]].default
            )
        number = self._old.links[slot][0]
        kind = self._old.nodes[number].kind
        if kind.tag == "Constant":
            self._interpreter.notes[
                "Switches, and numbers that shape a node, are now settings inside it, not links."
            ] = None
            return self._interpreter.value(kind.items[0])
        if kind.items[0] in FOLDED:
            parts = [self._constant((number, n)) for n in range(len(FOLDED[kind.items[0]]))]
            return (*parts[:3], *map(_whole, parts[3:]))
        name = self._old.nodes[slot[0]].kind.items[0]
        raise AflakError(
            f'Input {slot[1] + 1} of its node "{name}" is computed, but here it must be a constant.'
        )

    def _fitted(self, value: Any, kind: str, number: int) -> Any:
        if kind == "InputFile" and value is not None:
            # Of a list of files, aflak opened the one that open_fits chose.
            users = [
                number,
                *(n for (n, _), (source, _) in self._old.links.items() if source == number),
            ]
            openers = [
                n
                for n in users
                if n in self._old.nodes and self._old.nodes[n].kind.items[0] == "open_fits"
            ]
            if len(value) > 1:
                self._interpreter.notes[
                    "Of a list of files, only one is kept. For many, use aflakpy batch."
                ] = None
                return value[_whole(self._constant((openers[0], 1))) if openers else 0]
            return value[0] if value else None
        if value is None or kind == "any":
            return None
        return value_port("", Value(kind)).coerce(_whole(value) if kind == "int" else value)

    def _shown(self, source: Slot) -> Link:
        """An output of an open file showed its headers, which a reader's viewer does here."""
        link = self._sources[source]
        if self._old.nodes[source[0]].kind.items[0] != "open_fits" or self._old.uuid:
            return link
        reader = edits.new_transform("io.read_fits", self._converter.registry)
        id = f"headers_{source[0]}"
        self._add(id, replace(reader, links={"file": link}), ("Transform", source[0]))
        return Link(id, RESULT)

    def _add(self, id: str, node: Node, placed_as: tuple[str, int] | None) -> None:
        self._nodes[id] = node
        if placed_as in self._old.positions:
            self._positions[id] = self._old.positions[placed_as]

    def _name(self, stem: str) -> str:
        name = edits.unused(stem, self._names)
        self._names.add(name.casefold())
        return name


def _port_id(slot: Slot) -> str:
    return f"input_{slot[0]}_{slot[1]}".replace("-1", "output")


def _whole(number: float) -> int:
    """aflak rounds halves away from zero."""
    return int(math.copysign(math.floor(abs(number) + 0.5), number))
