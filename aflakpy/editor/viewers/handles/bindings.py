"""Which value nodes show as handles in which viewers, and which arrays they refer to."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from aflakpy.data.array import Array
from aflakpy.data.astro.band import Band
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.units import unit_to_text
from aflakpy.editor.session.session import Session
from aflakpy.engine.engine import output_address
from aflakpy.engine.live import LiveEngine
from aflakpy.engine.plan import Address, Plan
from aflakpy.graph import edits
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Handle, Role
from aflakpy.graph.model import Graph, Value
from aflakpy.packs.registry import Registry
from aflakpy.types.registry import type_of

_NUMBERS = ("int", "float", "Quantity")


def roles_for(kind: str, shown: object) -> list[Role]:
    """Return the ways in which a value of `kind` can be a handle on the value `shown`."""
    if kind == "Drawing":
        return [""] if type_of(shown).is_paper(shown) else []
    if not isinstance(shown, Array) or not shown.ndim:
        return []
    if shown.ndim == 1:
        if kind == "Band":
            return [""] if shown.spectral else []
        return ["x", "y"] if kind in _NUMBERS else []
    roles: dict[str, list[Role]] = {
        "Region": [""],
        "int": ["x", "y", "channel"] if shown.ndim > 2 else ["x", "y"],
        "float": ["x", "y", "low", "high"],
    }
    return roles.get(kind, [])


def toggled(graph: Graph, handle: Handle) -> Graph:
    handles = graph.layout.handles
    kept = tuple(other for other in handles if other != handle)
    return edits.with_layout(graph, handles=kept if handle in handles else (*handles, handle))


def with_new_handle(graph: Graph, output: str, value: Value, role: Role) -> tuple[Graph, str]:
    """Add `value` below the graph, and show it in the viewer of `output`."""
    value = replace(value, name=edits.fresh_name(value.name, graph.parameters))
    id, positions = edits.fresh_id(value, graph.nodes), graph.layout.positions
    left = min((x for x, _ in positions.values()), default=0.0)
    lowest = max((y for x, y in positions.values() if x < left + 170), default=0.0)
    above = next((id for id, (_, y) in positions.items() if y == lowest), "")
    gap = 64 if isinstance(graph.nodes.get(above), Value) else 190
    return toggled(edits.add(graph, id, value, (left, lowest + gap)), Handle(output, id, role)), id


def attach_by_default(session: Session, graph: Graph, id: str) -> Graph:
    """Show a new band or region in the viewers where it can be dragged."""
    node = graph.nodes[id]
    if session.document.trail or not isinstance(node, Value):
        return graph
    for output in graph.outputs:
        shown = session.live.results.get(output_address(output))
        if "" in roles_for(node.kind, shown):
            graph = toggled(graph, Handle(output, id))
            if node.kind == "Band" and node.value is None:
                assert isinstance(shown, Array) and shown.spectral
                graph = edits.set_value(graph, id, band_in(shown.spectral, 0, len(shown.data)))
    return graph


def band_in(axis: SpectralAxis, first: int, last: int) -> Band:
    """Return a narrow band in the middle of these channels."""
    start = min((first + last) // 2, len(axis.centres) - 1)
    stop = min(len(axis.centres), start + max(1, (last - first) // 16))
    has_unit = bool(axis.unit.bases)
    return Band(unit=unit_to_text(axis.usual_unit) if has_unit else "").moved_to(
        range(start, stop), axis
    )


def receiver_of(graph: Graph, value: str, registry: Registry) -> Address | None:
    """Return the array to which the channels or pixels in a value node refer."""
    for id, _ in graph.consumers.get(value, ()):
        for port in interface_of(graph, id, registry).inputs.values():
            if "Array" in port.type.kinds and (link := graph.nodes[id].links.get(port.id)):
                return Address((link.node,), link.port)
    return None


def is_cube(value: object) -> bool:
    return isinstance(value, Array) and value.ndim == 3 and value.axes[0] is value.spectral


def stored_value(live: LiveEngine, address: Address) -> object:
    """Return a node's result if it is in the cache, whether or not a viewer asked for it."""
    snapshot = live.evaluation.snapshot if live.evaluation else None
    feed = snapshot and snapshot.plan.resolve(address)
    if not (snapshot and isinstance(feed, Address)):
        return None
    outcome = live.engine.store.peek(snapshot.fingerprints[feed.path])
    return outcome.outputs.get(feed.port) if outcome else None


def feeds_behind(plan: Plan, address: Address) -> Iterator[Address]:
    """Yield the port behind `address`, and then all that it needs, the nearest first."""
    pending, seen = deque([plan.resolve(address)]), set()
    while pending:
        if isinstance(feed := pending.popleft(), Address) and feed not in seen:
            seen.add(feed)
            yield feed
            pending += plan.steps[feed.path].feeds.values()


def array_behind(live: LiveEngine, address: Address, fits: Callable[[Array], bool]) -> Array | None:
    """Return the nearest that fits, at or upstream of `address`, among those still in the cache."""
    evaluation = live.evaluation
    feeds = feeds_behind(evaluation.snapshot.plan, address) if evaluation else ()
    values = (stored_value(live, feed) for feed in feeds)
    return next((value for value in values if isinstance(value, Array) and fits(value)), None)
