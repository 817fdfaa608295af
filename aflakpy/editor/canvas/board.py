"""A graph as it lies on the canvas, and what is at a given point of it."""

import math
from collections.abc import Iterator
from functools import cached_property

from aflakpy.editor.canvas.boxes import FRAME_GRIP, TITLE, Box, Socket, Wire, box_of, frame_rect
from aflakpy.editor.canvas.leftovers import leftovers_of
from aflakpy.editor.canvas.wiring import End
from aflakpy.editor.controls.geometry import Rect, distance_to
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph, Transform
from aflakpy.packs.registry import Registry


class Board:
    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        before: "Board | None" = None,
        unfolded: tuple[str, ...] = (),
    ) -> None:
        """Boxes and wires that have not changed are taken from `before`."""
        self.graph, self.revision, self.unfolded = graph, registry.revision, unfolded
        self.boxes: dict[str, Box] = {}  # back to front
        has_only_moved = before is not None and before.graph.nodes is graph.nodes
        in_front = [id for id in unfolded if id in graph.nodes]
        for id in (*(id for id in graph.nodes if id not in in_front), *in_front):
            box = before.boxes.get(id) if before else None
            if not (
                box
                and box.rect[:2] == graph.layout.positions.get(id)
                and box.is_unfolded == (id in in_front)
                and (has_only_moved or _still_fits(box, graph, id, registry))
            ):
                box = box_of(graph, id, registry, unfolded=id in in_front)
            self.boxes[id] = box
        # By the input at which each ends.
        self.wires: dict[End, Wire] = dict(self._wires(before))
        self._pictured: dict[str, str] | None = (
            before._pictured if before and has_only_moved else None
        )

    def _wires(self, before: "Board | None") -> Iterator[tuple[End, Wire]]:
        boxes, wires = (before.boxes, before.wires) if before else ({}, {})
        changed = {id for id, box in self.boxes.items() if box is not boxes.get(id)}
        for id, box in self.boxes.items():
            for port, link in box.node.links.items():
                end = End(id, port, True)
                if id not in changed and link.node not in changed and end in wires:
                    yield end, wires[end]
                    continue
                start, stop = self.boxes[link.node].outputs.get(link.port), box.inputs.get(port)
                if start and stop:
                    is_loose = start.is_leftover or stop.is_leftover
                    yield end, Wire(start.at, stop.at, start.port.kind, is_loose)

    @cached_property
    def bounds(self) -> Rect | None:
        frames = map(frame_rect, self.graph.layout.frames)
        rects = [*(box.rect for box in self.boxes.values()), *frames]
        return Rect.around(rects) if rects else None

    @property
    def pictured(self) -> dict[str, str]:
        """The output that each node's thumbnail shows: the first that is used, if any is."""
        if self._pictured is None:
            used = {link for node in self.graph.nodes.values() for link in node.links.values()}
            self._pictured = {
                id: next((p for p in box.outputs if (id, p) in used), next(iter(box.outputs)))
                for id, box in self.boxes.items()
                if box.is_call and box.outputs
            }
        return self._pictured

    def socket(self, end: End) -> Socket:
        box = self.boxes[end.node]
        return (box.inputs if end.is_input else box.outputs)[end.port]

    def sockets(self, near: Point | None = None, reach: float = 0) -> Iterator[tuple[End, Socket]]:
        """Yield the sockets of every node, or of those within `reach` of a point."""
        for id, box in self.boxes.items():
            if near is None or box.rect.grown(reach).contains(near):
                for is_input, sockets in ((True, box.inputs), (False, box.outputs)):
                    yield from ((End(id, port, is_input), each) for port, each in sockets.items())

    def node_at(self, point: Point) -> str | None:
        return next(
            (id for id in reversed(self.boxes) if self.boxes[id].rect.contains(point)), None
        )

    def end_at(self, point: Point, reach: float) -> End | None:
        near = [(math.dist(socket.at, point), end) for end, socket in self.sockets(point, reach)]
        distance, end = min(near, default=(math.inf, None))
        return end if distance <= reach else None

    def wire_at(self, point: Point, reach: float) -> End | None:
        near = [
            (distance_to(wire.path, point), end)
            for end, wire in self.wires.items()
            if wire.bounds.grown(reach).contains(point)
        ]
        distance, end = min(near, default=(math.inf, None))
        return end if distance <= reach else None

    def frame_at(self, point: Point) -> tuple[int, bool] | None:
        """Return the frame whose heading or corner is at `point`, and whether it is the corner."""
        for index, frame in reversed(list(enumerate(self.graph.layout.frames))):
            rect = frame_rect(frame)
            if rect.contains(point):
                if min(point[0] - rect.right, point[1] - rect.bottom) > -FRAME_GRIP:
                    return index, True
                if point[1] < rect.top + TITLE or not rect.grown(-6).contains(point):
                    return index, False
        return None


def _still_fits(box: Box, graph: Graph, id: str, registry: Registry) -> bool:
    """The ports of an unknown node depend on its neighbours, and so do leftover ones."""
    node = graph.nodes[id]
    if box.node is not node or (isinstance(node, Transform) and not registry.find(node.type)):
        return False
    return not (box.has_leftovers or any(leftovers_of(graph, id, registry)))
