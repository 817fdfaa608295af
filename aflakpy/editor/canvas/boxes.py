"""The shape of nodes and wires, in the graph's own coordinates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from aflakpy.editor.canvas.leftovers import leftovers_of
from aflakpy.editor.controls.geometry import Path, Rect
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Frame, Point
from aflakpy.graph.model import Graph, Instance, Node, Output, Transform, Value
from aflakpy.packs.ports import MISSING, Port
from aflakpy.packs.registry import Registry
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files
from aflakpy.types.registry import to_text

TITLE, ROW, FOOTER = 24.0, 18.0, 20.0
WIDE, NARROW = 164.0, 140.0
FRAME_GRIP = 16.0

Role = Literal["transform", "macro", "value", "output"]
_ROLES: dict[type, Role] = {
    Transform: "transform",
    Instance: "macro",
    Value: "value",
    Output: "output",
}
_STEPS = np.linspace(0, 1, 20)[:, None]
_BEZIER = np.hstack([n * _STEPS**k * (1 - _STEPS) ** (3 - k) for k, n in enumerate((1, 3, 3, 1))])


class Socket(NamedTuple):
    port: Port
    at: Point
    setting: str = ""  # of an unlinked input
    wanting: bool = False  # whether the input has no link, setting or default
    is_leftover: bool = False  # whether the graph uses it, though the node no longer has it


@dataclass(frozen=True, eq=False)
class Box:
    node: Node
    role: Role
    title: str
    rect: Rect
    inputs: dict[str, Socket]
    outputs: dict[str, Socket]
    has_leftovers: bool = False


@dataclass(frozen=True)
class Wire:
    start: Point
    end: Point
    kind: str
    is_leftover: bool = False  # at either end

    @property
    def controls(self) -> tuple[Point, Point, Point, Point]:
        (x0, y0), (x1, y1) = self.start, self.end
        reach = max(abs(x1 - x0) / 2, min(40.0, abs(y1 - y0) / 2))
        return self.start, (x0 + reach, y0), (x1 - reach, y1), self.end

    @cached_property
    def bounds(self) -> Rect:
        xs, ys = zip(*self.controls, strict=True)
        return Rect(min(xs), min(ys), max(xs), max(ys))

    @cached_property
    def path(self) -> Path:
        return np.asarray(_BEZIER @ np.array(self.controls))


def box_of(graph: Graph, id: str, registry: Registry) -> Box:
    node, interface = graph.nodes[id], interface_of(graph, id, registry)
    gone = leftovers_of(graph, id, registry)
    x, y = graph.layout.positions.get(id, (0.0, 0.0))
    if isinstance(node, Value | Output):  # the one socket is on the title
        size = NARROW, TITLE + (ROW + 4) * isinstance(node, Value)
        rows = [y + TITLE / 2]
    else:
        count = len(interface.inputs) + len(interface.outputs) + sum(map(len, gone))
        size = WIDE, TITLE + 3 + ROW * count + FOOTER
        rows = [y + TITLE + 3 + ROW * (row + 0.5) for row in range(count)]
    heights = iter(rows)
    outputs = {p.id: Socket(p, (x + size[0], next(heights))) for p in interface.outputs.values()}
    for port in gone.outputs:
        outputs[port] = Socket(Port(port, port), (x + size[0], next(heights)), is_leftover=True)
    inputs = {p.id: _input(node, p, (x, next(heights))) for p in interface.inputs.values()}
    for port in gone.inputs:
        inputs[port] = _input(node, Port(port, port), (x, next(heights)))._replace(is_leftover=True)
    rect = Rect.at((x, y), size)
    return Box(node, _ROLES[type(node)], interface.title, rect, inputs, outputs, any(gone))


def frame_rect(frame: Frame) -> Rect:
    return Rect.at(frame.position, frame.size)


def short_text(value: object) -> str:
    """Return a value as it is shown on a node."""
    if isinstance(value, InputFile) and value.sample is None:
        return value.path.name
    if isinstance(value, Files):
        first, *others = map(short_text, value.patterns or [None])
        return f"{first} and {len(others)} more" if others else first
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else " ".join(to_text(value)[:80].split()).replace("Angstrom", "Å")


def _input(node: Node, port: Port, at: Point) -> Socket:
    if port.id in node.links:
        return Socket(port, at)
    settings = node.settings if isinstance(node, Transform | Instance) else {}
    value = settings.get(port.id, port.default)
    return (
        Socket(port, at, wanting=True) if value is MISSING else Socket(port, at, short_text(value))
    )
