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
    def __init__(self, graph: Graph, registry: Registry, before: "Board | None" = None) -> None:
        """Boxes and wires that have not changed are taken from `before`."""
        self.graph, self.revision = graph, registry.revision
        self.boxes: dict[str, Box] = {}
        for id, node in graph.nodes.items():
            old = before.boxes.get(id) if before else None
            # The ports of an unknown node depend on its neighbours, and so do leftover ones.
            is_known = not isinstance(node, Transform) or registry.find(node.type)
            if old and (old.has_leftovers or any(leftovers_of(graph, id, registry))):
                old = None
            is_same = old and old.node is node and old.rect[:2] == graph.layout.positions.get(id)
            self.boxes[id] = old if old and is_same and is_known else box_of(graph, id, registry)
        # By the input at which each ends.
        self.wires: dict[End, Wire] = dict(self._wires(before.wires if before else {}))

    def _wires(self, before: dict[End, Wire]) -> Iterator[tuple[End, Wire]]:
        for id, box in self.boxes.items():
            for port, link in box.node.links.items():
                start, stop = self.boxes[link.node].outputs.get(link.port), box.inputs.get(port)
                if start and stop:
                    end, is_loose = End(id, port, True), start.is_leftover or stop.is_leftover
                    wire = Wire(start.at, stop.at, start.port.kind, is_loose)
                    yield end, before[end] if before.get(end) == wire else wire

    @cached_property
    def bounds(self) -> Rect | None:
        frames = map(frame_rect, self.graph.layout.frames)
        rects = [*(box.rect for box in self.boxes.values()), *frames]
        return Rect.around(rects) if rects else None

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
