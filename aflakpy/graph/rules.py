"""What makes a graph well formed. Edits and the file reader both answer to these rules."""

import re
from collections.abc import Iterable, Iterator

from aflakpy.graph.model import OUTPUT_PORT, Graph, Instance, Link, Output, Transform, Value
from aflakpy.packs.ports import RESULT
from aflakpy.runtime.errors import AflakError

MAX_DEPTH = 32
MAX_NODES = 100_000

# A name becomes a file name and the left side of --set NAME=VALUE.
_NAME = re.compile(r"\w(?:[\w .+-]{0,62}[\w+-])?")


class EditError(AflakError):
    """The change would leave the graph ill formed, so it was not made."""


class CycleError(EditError):
    pass


class WrongTypeError(EditError):
    pass


class MacroRecursionError(EditError):
    pass


def in_order(graph: Graph, targets: Iterable[str] | None = None) -> list[str]:
    """Return `targets` (by default every node) and all they depend on, sources first.

    Every headless run needs this, so it does without networkx.
    """
    finished: dict[str, None] = {}
    for target in graph.nodes if targets is None else targets:
        trail: dict[str, Iterator[Link]] = {target: iter(graph.nodes[target].links.values())}
        while trail:
            id = next(reversed(trail))
            link = next(trail[id], None)
            if link is None:
                del trail[id]
                finished[id] = None
            elif link.node in trail:
                ids = list(trail)
                raise loop_error([link.node, *reversed(ids[ids.index(link.node) :])])
            elif link.node not in finished:
                trail[link.node] = iter(graph.nodes[link.node].links.values())
    return list(finished)


def loop_error(loop: list[str]) -> CycleError:
    shown = loop if len(loop) <= 8 else [*loop[:4], "...", *loop[-3:]]
    return CycleError(f"The links form a loop: {' -> '.join(shown)}.")


def check_names(graph: Graph) -> None:
    for role, named in (("parameter", graph.parameters), ("output", graph.outputs)):
        seen = set()
        for node in named.values():
            if not _NAME.fullmatch(node.name):
                raise EditError(
                    f'"{node.name[:80]}" is not a valid {role} name. Use up to 64 letters, digits, '
                    "spaces and _ . + -, starting with a letter or a digit."
                )
            # Some file systems would let "Map.fits" replace "map.fits".
            if node.name.casefold() in seen:
                raise EditError(f'Another {role} is already named "{node.name}".')
            seen.add(node.name.casefold())


def check_macros(graph: Graph) -> None:
    if graph.depth > MAX_DEPTH:
        raise EditError(f"Macros may nest {MAX_DEPTH} deep at most.")
    if graph.size > MAX_NODES:
        raise EditError(f"A graph may have {MAX_NODES} nodes at most, with its macros expanded.")
    if any(uuid == graph.about.uuid for uuid, _ in graph.macros):
        raise MacroRecursionError(f'The macro "{graph.about.name}" cannot contain itself.')


def check_structure(graph: Graph) -> None:
    """Check all that needs no pack. A graph with an unknown node still passes."""
    check_macros(graph)
    check_names(graph)
    for id, node in graph.nodes.items():
        taken = [*node.links, *((*node.settings, *node.each) if isinstance(node, Instance) else ())]
        for port in taken:
            if not _has_input(node, port):
                raise EditError(f'The node "{id}" has no input "{port}".')
        if isinstance(node, Instance) and len(set(node.each)) < len(node.each):
            raise EditError(f'The node "{id}" loops over one input twice.')
        for link in node.links.values():
            if link.node not in graph.nodes:
                raise EditError(f'The node "{id}" is linked to "{link.node}", which is missing.')
            if not _has_output(graph.nodes[link.node], link.port):
                raise EditError(f'The node "{link.node}" has no output "{link.port}".')
    in_order(graph)


def _has_input(node: object, port: str) -> bool:
    if isinstance(node, Instance):
        return port in node.macro.parameters
    return isinstance(node, Transform) or (isinstance(node, Output) and port == OUTPUT_PORT)


def _has_output(node: object, port: str) -> bool:
    if isinstance(node, Instance):
        return port in node.macro.outputs
    return isinstance(node, Transform) or (isinstance(node, Value) and port == RESULT)
