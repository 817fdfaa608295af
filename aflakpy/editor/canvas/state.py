"""All that is needed to draw the canvas, and the ways to aim it."""

from collections.abc import Container
from dataclasses import dataclass

from aflakpy.editor.canvas.board import Board
from aflakpy.editor.canvas.boxes import Wire, short_text
from aflakpy.editor.canvas.camera import Camera
from aflakpy.editor.canvas.wiring import End, Fitter
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.history.comparison import Comparison
from aflakpy.editor.session.document import graph_within
from aflakpy.editor.session.session import Session
from aflakpy.engine.plan import Address, Constant, NodePath
from aflakpy.graph.interface import is_left_out
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph
from aflakpy.packs.ports import RESULT

THUMBNAIL_ZOOM = 0.36  # below this, they would be specks
_READABLE_ZOOM = THUMBNAIL_ZOOM + 0.01

_NOTHING = Graph()
_MARGIN = 12.0
_MINIMAP = (132.0, 88.0)
_LEGIBLE_ZOOM = 0.8


@dataclass(frozen=True)
class Overlay:
    """What the gesture in hand adds to the picture."""

    lasso: Rect | None = None
    wire: Wire | None = None
    loose_end: End | None = None  # where `wire` is attached
    splice: End | None = None
    refusal: str = ""


class CanvasState:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.size: Point = (800.0, 500.0)
        self.pointer: Point | None = None
        self.overlay = Overlay()
        self.peeking: str | None = None  # a node that unfolds for the wire in hand
        self.unfolded: dict[NodePath, tuple[str, ...]] = {}  # in each graph
        self._board = Board(session.document.graph, session.registry)
        self._comparison: Comparison | None = None
        self._known: tuple[NodePath, Container[str]] = (), ()
        self._misfits: tuple[object, frozenset[End]] = None, frozenset()
        # A graph with no camera of its own is shown as whole as it can be read.
        self.cameras: dict[NodePath, Camera] = {}
        self.overview: Camera | None = None  # the last that was made to show everything

    @property
    def board(self) -> Board:
        graph, registry = self.session.document.graph, self.session.registry
        trail, before = self.session.document.trail, self._board.graph
        if graph is not before and self.unfolded.get(trail) and graph.nodes.keys() - before.nodes:
            del self.unfolded[trail]  # they lie in front, and might hide the new node
        unfolded = self.unfolded.get(trail, ())
        if self.peeking and self.peeking not in unfolded:
            unfolded += (self.peeking,)
        if registry.revision != self._board.revision:
            self._board = Board(graph, registry, None, unfolded)
        elif graph is not self._board.graph or unfolded != self._board.unfolded:
            self._board = Board(graph, registry, self._board, unfolded)
        return self._board

    @property
    def comparison(self) -> Comparison | None:
        """How the graph on the canvas differs from the state that it is compared with."""
        document, known = self.session.document, self._comparison
        if document.compared_root is None:
            return None
        other = graph_within(document.compared_root, document.trail) or _NOTHING
        if not (known and known.other is other and known.graph is document.graph):
            self._comparison = Comparison(other, document.graph, self.session.registry)
        return self._comparison

    @property
    def bounds(self) -> Rect | None:
        boards = [self.board, *([self.comparison.board] if self.comparison else [])]
        rects = [board.bounds for board in boards if board.bounds]
        return Rect.around(rects) if rects else None

    def toggle_fold(self, id: str) -> None:
        trail = self.session.document.trail
        ids = self.unfolded.get(trail, ())
        self.unfolded[trail] = tuple(n for n in ids if n != id) if id in ids else (*ids, id)

    def pictured(self) -> dict[str, Address]:
        """Return the result that each node in sight has a thumbnail of."""
        board, trail, found = self.board, self.session.document.trail, {}
        seen = self.camera.rect_to_graph(self.rect)
        for id, port in board.pictured.items() if self.camera.zoom > THUMBNAIL_ZOOM else ():
            if board.boxes[id].rect.touches(seen):
                found[id] = Address((*trail, id), port)
        return found

    def misfits(self) -> frozenset[End]:
        """Return the sockets that would refuse the wire in hand."""
        board, wire = self.board, self.overlay.loose_end
        if wire is None:
            return frozenset()
        if self._misfits[0] != (board, wire):
            fitter = Fitter(board.graph, wire, self.session.registry)
            ends = (end for end, _ in board.sockets() if end != wire and not fitter.fits(end))
            self._misfits = (board, wire), frozenset(ends)
        return self._misfits[1]

    @property
    def rect(self) -> Rect:
        return Rect(0, 0, *self.size)

    @property
    def camera(self) -> Camera:
        if camera := self.cameras.get(self.session.document.trail):
            return camera
        bounds = self.bounds
        room = self.rect.grown(-_MARGIN)
        return Camera.showing(bounds, room, least=_READABLE_ZOOM) if bounds else Camera()

    @camera.setter
    def camera(self, camera: Camera) -> None:
        self.cameras[self.session.document.trail] = camera

    @property
    def spot(self) -> Point:
        """Where in the graph a new thing goes: at the pointer, or else in the middle."""
        x, y = self.camera.to_graph(self.pointer or self.rect.centre)
        return float(round(x)), float(round(y))

    @property
    def minimap(self) -> tuple[Rect, Camera] | None:
        """Where the minimap is and how it sees the graph, if part of the graph is out of sight."""
        bounds = self.board.bounds
        if bounds is None or self.camera.rect_to_graph(self.rect).encloses(bounds):
            return None
        rect = Rect.at((self.size[0] - _MINIMAP[0] - 8, self.size[1] - _MINIMAP[1] - 8), _MINIMAP)
        return rect, Camera.showing(bounds, rect.grown(-8), least=0.0001)

    def hold_still(self) -> None:
        """Stop following the graph's bounds, so that an edit does not move what is seen."""
        self.camera = self.camera

    def show_what_is_new(self) -> None:
        """Pan to the selected nodes if they have just been added, and found room out of sight."""
        document, (trail, known) = self.session.document, self._known
        self._known = document.trail, document.graph.nodes
        new = (
            [id for id in document.selection if id not in known] if trail == document.trail else []
        )
        if new and trail in self.cameras:
            boxes = Rect.around(self.board.boxes[id].rect for id in new)
            rect, room = self.camera.rect_to_screen(boxes), self.rect.grown(-4)
            if not room.contains(rect.centre):
                x, y = self.camera.offset
                dx = max(room.left - rect.left, min(0.0, room.right - rect.right))
                dy = max(room.top - rect.top, min(0.0, room.bottom - rect.bottom))
                self.camera = Camera(self.camera.zoom, (x + dx, y + dy))

    def frame_all(self) -> None:
        self.cameras.pop(self.session.document.trail, None)
        if self.minimap and self.bounds:
            self.camera = self.overview = Camera.showing(self.bounds, self.rect.grown(-_MARGIN))

    def sees_every_node(self) -> bool:
        seen = self.camera.rect_to_graph(self.rect)
        return all(seen.touches(box.rect) for box in self.board.boxes.values())

    def frame_selection(self) -> None:
        rects = [self.board.boxes[id].rect for id in self.session.document.selection]
        if rects:
            self.camera = Camera.showing(Rect.around(rects), self.rect.grown(-_MARGIN))
        else:
            self.frame_all()

    def reveal(self, path: NodePath) -> None:
        """Select a node at any depth, and bring it to the middle."""
        self.session.document.go_to(path[:-1], path[-1:])
        for id in self.session.document.selection:
            camera = Camera(max(self.camera.zoom, _LEGIBLE_ZOOM))
            self.camera = camera.pinning(self.board.boxes[id].rect.centre, self.rect.centre)

    def passed_in(self) -> dict[str, str]:
        """Return what a value node passes on that is not its own: found, or given to its macro."""
        document, evaluation = self.session.document, self.session.live.evaluation
        graph, registry = document.graph, self.session.registry
        texts = {id: "automatic" for id in graph.nodes if is_left_out(graph, id, registry)}
        if not document.trail or evaluation is None:
            return texts | {id: f"auto: {short_text(v)}" for id, v in self.session.found().items()}
        plan = evaluation.snapshot.plan
        for id in document.graph.parameters:
            feed = plan.resolve(Address((*document.trail, id), RESULT))
            if isinstance(feed, Constant):
                texts[id] = "automatic" if feed.value is None else short_text(feed.value)
            elif feed and not plan.steps[feed.path].fault:
                texts[id] = f"from {plan.steps[feed.path].place.titles[-1]}"
        return texts
