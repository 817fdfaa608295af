"""Two states of the history, compared on the canvas."""

from dataclasses import dataclass
from functools import cached_property

from aflakpy.editor.canvas.board import Board
from aflakpy.editor.history.words import Change, changes
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry


@dataclass(frozen=True, eq=False)
class Comparison:
    other: Graph
    graph: Graph  # the one on the canvas
    registry: Registry

    @cached_property
    def changes(self) -> dict[str, Change]:
        return changes(self.other, self.graph, self.registry)

    @cached_property
    def board(self) -> Board:
        """The other state as it lay, for the nodes and wires that are gone."""
        return Board(self.other, self.registry)

    @property
    def summary(self) -> str:
        kinds = [change.kind for change in self.changes.values()]
        counts = (f"{kinds.count(k)} {k}" for k in ("added", "changed", "removed") if k in kinds)
        return ", ".join(counts) or "the nodes are the same"

    def link_differs(self, id: str, port: str) -> bool:
        ours, theirs = (graph.nodes.get(id) for graph in (self.graph, self.other))
        return (ours and ours.links.get(port)) != (theirs and theirs.links.get(port))
