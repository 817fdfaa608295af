"""Says what changed between two graphs, with the names that are on the canvas."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Literal, NamedTuple

from aflakpy.editor.canvas.boxes import short_text
from aflakpy.graph.display import Display
from aflakpy.graph.interface import inputs_of, title_of
from aflakpy.graph.model import Graph, Instance, Output, Value, typed_text
from aflakpy.packs.ports import MISSING, RESULT
from aflakpy.packs.registry import Registry

Kind = Literal["added", "removed", "changed"]

_MOST_NAMED = 3
_LONGEST = 160


class Fact(NamedTuple):
    name: str
    before: str
    after: str


class _Typed(NamedTuple):
    kind: str
    text: str


class Change(NamedTuple):
    kind: Kind
    title: str
    facts: tuple[Fact, ...] = ()

    @property
    def lines(self) -> list[str]:
        told = (
            f"{name}: {before} → {after}".removeprefix(": ") for name, before, after in self.facts
        )
        return [line.removesuffix(":  → ") for line in told] or [self.kind]


def changes(old: Graph, new: Graph, registry: Registry) -> dict[str, Change]:
    """Return how each node differs, by id. A move is no change."""
    found = {}
    for id in {**old.nodes, **new.nodes} if old.nodes is not new.nodes else ():
        before, after = old.nodes.get(id), new.nodes.get(id)
        if before is None or after is None:
            node = before or new.nodes[id]
            found[id] = Change("removed" if before else "added", title_of(node, registry))
        elif before is not after and (facts := tuple(_differing(old, new, id, registry))):
            found[id] = Change("changed", title_of(after, registry), facts)
    return found


def words_for(label: str, old: Graph, new: Graph, registry: Registry) -> str:
    """Describe one edit in a few words. `label` is the name of its command."""
    found = list(changes(old, new, registry).values())
    if len(found) == 1 and len(found[0].facts) == 1:
        title, (name, _, after) = found[0].title, found[0].facts[0]
        sign = " " if after.startswith("←") else " = "
        words = f"{title}: {name}{sign}{after}" if name else f"{title} = {after}"
        return words.removesuffix(" = ")[:_LONGEST]
    for kind in ("added", "removed", "changed"):
        if titles := [change.title for change in found if change.kind == kind]:
            return _listed(label, titles)
    for id, display in new.layout.displays.items():
        if display != (before := old.layout.displays.get(id, Display())) and id in new.nodes:
            settings = (f"{n} = {v}" for n, v in asdict(display).items() if v != getattr(before, n))
            return f"View of {title_of(new.nodes[id], registry)}: {', '.join(settings)}"[:_LONGEST]
    places = old.layout.positions
    moved = [id for id, at in new.layout.positions.items() if places.get(id) != at]
    return _listed(label, [title_of(new.nodes[id], registry) for id in moved if id in new.nodes])


def _listed(label: str, titles: list[str]) -> str:
    names = ", ".join(titles) if len(titles) <= _MOST_NAMED else f"{len(titles)} nodes"
    return f"{label}: {names}".removesuffix(": ")[:_LONGEST]


def _differing(old: Graph, new: Graph, id: str, registry: Registry) -> Iterator[Fact]:
    before, after = _facts(old, id, registry), _facts(new, id, registry)
    for name in {**before, **after}:
        (was, text), (now, new_text) = (each.get(name, (None, "none")) for each in (before, after))
        if was != now:
            if text == new_text and isinstance(was, _Typed) and isinstance(now, _Typed):
                text, new_text = was.text, now.text  # they differ in what a node has no room for
            yield Fact(name, text, new_text)


def _facts(graph: Graph, id: str, registry: Registry) -> dict[str, tuple[object, str]]:
    """Return, by name, what there is to compare of a node: exactly, and as it is told."""

    def fact(value: object, otherwise: str = "none") -> tuple[object, str]:
        if value is None or value is MISSING:
            return None, otherwise
        return _Typed(*typed_text(value)), short_text(value) or "empty"

    node, ports = graph.nodes[id], inputs_of(graph.nodes[id], registry)
    if isinstance(node, Value):
        return {"": fact(node.value, "empty"), "name": fact(node.name), "help": fact(node.help)}
    if isinstance(node, Output):
        facts = {"name": fact(node.name), "help": fact(node.help)}
    else:
        facts = {port.name: fact(port.default) for port in ports.values()}
        facts |= {ports[p].name if p in ports else p: fact(v) for p, v in node.settings.items()}
        facts["bypassed"] = node.bypassed, "yes" if node.bypassed else "no"
        if isinstance(node, Instance):
            facts["its macro differs"] = node.macro.key, ""
            facts["for each"] = fact(", ".join(node.macro.parameters[p].name for p in node.each))
        else:
            facts["node"] = fact(f"{node.type} {node.version}")
    for port, link in node.links.items():
        source = title_of(graph.nodes[link.node], registry)
        text = f"← {source}" if link.port == RESULT else f"← {link.port} of {source}"
        facts[ports[port].name if port in ports else port] = link, text
    return facts
