"""Says in words how one graph differs from another, apart from its layout."""

from collections.abc import Iterator
from dataclasses import asdict

from aflakpy.graph.macros import without_folders
from aflakpy.graph.model import Graph, Instance, Node, Output, Value
from aflakpy.types.registry import to_text


def differences(old: Graph, new: Graph) -> list[str]:
    """Describe how two graphs differ, a line for each change.

    Files are compared by name alone, since their folders differ from machine to machine.
    """
    old, new = without_folders(old)[0], without_folders(new)[0]
    lines = list(_between(old, new))
    for before, after in _changed_macros(old, new):
        changes = [f"  {line}" for line in _between(before, after)]
        lines += [f'In the macro "{after.about.name}":', *changes] if changes else []
    if not lines and old.revision != new.revision:
        return ["The nodes are in another order."]
    return lines


def _changed_macros(old: Graph, new: Graph) -> Iterator[tuple[Graph, Graph]]:
    """Pair them by UUID, or else by name, since a nested pipeline's UUID follows its content."""
    gone = [macro for key, macro in old.macros.items() if key not in new.macros]
    by_name = {macro.about.name: macro for macro in gone}
    by_uuid = {uuid: macro for (uuid, _), macro in old.macros.items()}
    for key, macro in new.macros.items():
        earlier = by_uuid.get(key[0], by_name.get(macro.about.name))
        if key not in old.macros and earlier is not None:
            yield earlier, macro


def _between(old: Graph, new: Graph) -> Iterator[str]:
    yield from _changes("", asdict(old.about), asdict(new.about))
    for id in {**old.nodes, **new.nodes}:
        if id in old.nodes and id in new.nodes:
            yield from _changes(f"{id}: ", _facts(old.nodes[id]), _facts(new.nodes[id]))
        else:
            sign, node = ("-", old.nodes[id]) if id in old.nodes else ("+", new.nodes[id])
            yield f"{sign} {id}: " + ", ".join(
                f"{key} {text}" for key, text in _facts(node).items() if text
            )


def _changes(prefix: str, old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            before, after = (facts.get(key) or "nothing" for facts in (old, new))
            yield f"~ {prefix}{key}: {before} -> {after}"


def _facts(node: Node) -> dict[str, str]:
    links = {port: f"from {link.node}.{link.port}" for port, link in node.links.items()}
    if isinstance(node, Value):
        value = "" if node.value is None else to_text(node.value)
        return {"kind": node.kind, "name": node.name, "value": value, "help": node.help}
    if isinstance(node, Output):
        return {"output": node.name, "help": node.help} | links
    about = node.macro.about if isinstance(node, Instance) else None
    what = f'"{about.name}" ({about.uuid[:8]})' if about else f"{node.type} v{node.version}"  # type: ignore[union-attr]
    links |= {"for each": ", ".join(node.each)} if isinstance(node, Instance) and node.each else {}
    links |= {"bypassed": "yes"} if node.bypassed else {}
    return {"node": what} | {port: to_text(value) for port, value in node.settings.items()} | links
