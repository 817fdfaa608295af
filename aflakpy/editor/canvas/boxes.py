"""The shape of nodes and wires, in the graph's own coordinates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from aflakpy.editor.canvas.leftovers import leftovers_of
from aflakpy.editor.controls.geometry import Path, Rect
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Frame, Point
from aflakpy.graph.model import Graph, Instance, Node, Output, Transform, Value, typed_text
from aflakpy.packs.ports import MISSING, Port
from aflakpy.packs.registry import Registry
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files
from aflakpy.types.registry import to_text

TITLE, ROW = 24.0, 18.0
WIDE, NARROW = 176.0, 140.0
THUMBNAIL = 64.0, 46.0
FRAME_GRIP = 16.0

_FOLD_WIDTH = 30.0
_DRAGGED = {"Band", "Region"}  # kinds that are linked more often than typed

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
    foldable: int = 0  # how many settings are at their defaults
    is_unfolded: bool = False

    @property
    def is_call(self) -> bool:
        return self.role in ("transform", "macro")

    @property
    def thumbnail(self) -> Rect:
        return Rect.at((self.rect.left + 6, self.rect.top + TITLE + 4), THUMBNAIL)

    @property
    def status(self) -> Rect:
        """The row under the outputs, beside the thumbnail."""
        bottom = self.rect.top + TITLE + _head_height(len(self.outputs))
        return Rect(self.thumbnail.right + 4, bottom - ROW, self.rect.right - 4, bottom)

    @property
    def fold(self) -> Rect | None:
        """Where a click folds or unfolds the settings."""
        top, right = self.rect.top, self.rect.right
        return Rect(right - _FOLD_WIDTH, top, right, top + TITLE) if self.foldable else None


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


def box_of(graph: Graph, id: str, registry: Registry, *, unfolded: bool = False) -> Box:
    node, interface = graph.nodes[id], interface_of(graph, id, registry)
    x, y = graph.layout.positions.get(id, (0.0, 0.0))
    role, title = _ROLES[type(node)], interface.title
    if isinstance(node, Value | Output):  # the one socket is on the title
        rect = Rect.at((x, y), (NARROW, TITLE + (ROW + 4) * isinstance(node, Value)))
        inlet, outlet = (x, y + TITLE / 2), (rect.right, y + TITLE / 2)
        inputs = {p.id: _input(node, p, inlet) for p in interface.inputs.values()}
        return Box(
            node,
            role,
            title,
            rect,
            inputs,
            {p.id: Socket(p, outlet) for p in interface.outputs.values()},
        )

    gone = leftovers_of(graph, id, registry)
    given = [*interface.outputs.values(), *(Port(port, port) for port in gone.outputs)]
    outputs = {
        port.id: Socket(
            port, (x + WIDE, y + TITLE + 3 + ROW * (row + 0.5)), is_leftover=port.id in gone.outputs
        )
        for row, port in enumerate(given)
    }
    ports = [*interface.inputs.values(), *(Port(port, port) for port in gone.inputs)]
    folded = {port.id: port for port in ports[1:] if _is_at_default(node, port)}
    # The folded ones come last, so that unfolding moves no other socket from under the pointer.
    taken = [*(p for p in ports if p.id not in folded), *(folded.values() if unfolded else ())]
    top = y + TITLE + _head_height(len(outputs))
    inputs = {
        port.id: _input(node, port, (x, top + ROW * (row + 0.5)))._replace(
            is_leftover=port.id in gone.inputs
        )
        for row, port in enumerate(taken)
    }
    rect = Rect(x, y, x + WIDE, top + ROW * len(inputs) + 3)
    return Box(node, role, title, rect, inputs, outputs, any(gone), len(folded), unfolded)


def _head_height(outputs: int) -> float:
    return max(THUMBNAIL[1] + 6, 3 + ROW * (outputs + 1))


def _is_at_default(node: Transform | Instance, port: Port) -> bool:
    if port.id in node.links or port.default is MISSING or not port.type.settable:
        return False
    if port.id in node.settings:
        return typed_text(node.settings[port.id]) == typed_text(port.default)
    return _DRAGGED.isdisjoint(port.type.kinds)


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
