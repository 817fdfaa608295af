"""How a graph is shown. It is saved with the graph and never affects a result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from aflakpy.graph.display import Display

Point = tuple[float, float]
Role = Literal["", "x", "y", "low", "high", "channel", "redshift"]


@dataclass(frozen=True)
class Handle:
    """Shows a value node in an output's viewer, where dragging it sets the value."""

    output: str
    value: str
    # For a number: a line at that x or y, a colour limit, the plane shown, or the lines' redshift.
    role: Role = ""


@dataclass(frozen=True)
class Frame:
    """A comment drawn behind the nodes. Moving it moves those that it encloses."""

    text: str
    position: Point
    size: Point


@dataclass(frozen=True)
class Layout:
    positions: Mapping[str, Point] = field(default_factory=dict)
    frames: tuple[Frame, ...] = ()
    displays: Mapping[str, Display] = field(default_factory=dict)  # by output node
    windows: Mapping[str, tuple[float, float, float, float]] = field(default_factory=dict)
    handles: tuple[Handle, ...] = ()

    def only(self, ids: Collection[str]) -> Self:
        """Return this layout in the order of `ids`, less anything that refers to another node."""
        return replace(
            self,
            positions={id: self.positions[id] for id in ids if id in self.positions},
            displays={id: self.displays[id] for id in ids if id in self.displays},
            windows={id: self.windows[id] for id in ids if id in self.windows},
            handles=tuple(h for h in self.handles if h.output in ids and h.value in ids),
        )
