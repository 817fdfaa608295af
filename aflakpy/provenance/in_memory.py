"""What a record says of data that were given in memory, kept without the data."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from aflakpy.engine.evaluation import Snapshot
from aflakpy.engine.plan import Constant
from aflakpy.graph.macros import map_graphs, nodes_in
from aflakpy.graph.model import Graph, Value
from aflakpy.packs.registry import Registry
from aflakpy.provenance.document import Json
from aflakpy.types.contents import is_in_memory
from aflakpy.types.inputs import HeldInput


@dataclass(frozen=True)
class Noted(HeldInput):
    """Stands in a finished run for an input in memory, which the run then need not keep alive."""

    facts: Mapping[str, str] = field(default_factory=dict, compare=False)
    earlier: Callable[[], Json | None] | None = field(default=None, compare=False)  # its own record
    depth: int = 0  # how many runs lie behind it


def has_data_in_memory(graph: Graph) -> bool:
    if "in memory" not in graph.memo:
        graph.memo["in memory"] = any(True for _ in _held_values(graph))
    return bool(graph.memo["in memory"])


def emptied(root: Graph) -> Graph:
    """Return the graph with no value in the value nodes that held data in memory."""

    def empty(graph: Graph) -> Graph:
        held = {
            id: replace(node, value=None)
            for id, node in graph.nodes.items()
            if isinstance(node, Value) and is_in_memory(node.value)
        }
        return replace(graph, nodes={**graph.nodes, **held})

    return map_graphs(root, empty)


def with_notes(
    snapshot: Snapshot, graph: Graph, registry: Registry, note: Callable[[object, str], Noted]
) -> Snapshot:
    """Return a copy in which `note(value, parameter)` replaces each input that was in memory."""
    shared: dict[int, object] = {id(registry): registry}
    for step in snapshot.plan.steps.values():
        shared[id(step.type)] = step.type
        for name, feed in step.feeds.items():
            if step.type and isinstance(feed, Constant) and id(feed.value) not in shared:
                is_given = (
                    is_in_memory(feed.value) and feed.value is not step.type.inputs[name].default
                )
                shared[id(feed.value)] = (
                    note(feed.value, feed.parameter) if is_given else feed.value
                )
    for node in _held_values(graph):  # such as one that goes straight to an output
        if id(node.value) not in shared:
            shared[id(node.value)] = note(node.value, node.name)
    return copy.deepcopy(snapshot, shared)


def _held_values(root: Graph) -> Iterator[Value]:
    return (node for node in nodes_in(root) if isinstance(node, Value) and is_in_memory(node.value))
