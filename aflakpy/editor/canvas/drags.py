"""The gestures of the canvas."""

from collections.abc import Callable, Iterable

from aflakpy.editor.canvas.boxes import NARROW, ROW, Wire, frame_rect
from aflakpy.editor.canvas.camera import Camera
from aflakpy.editor.canvas.palette import Palette
from aflakpy.editor.canvas.state import CanvasState, Overlay
from aflakpy.editor.canvas.wiring import End, best_end, joined, spliced
from aflakpy.editor.commands.selection import with_frame
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.graph import edits
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph
from aflakpy.graph.rules import EditError

SOCKET_REACH = 9.0  # on the screen
_SMALLEST_FRAME = (90.0, 40.0)


def pan(canvas: CanvasState, start: Pointer, on_click: Callable[[], object] | None) -> Drag:
    held, moved = canvas.camera.to_graph(start.at), False
    while (pointer := (yield)).button:
        moved = moved or pointer.left(start)
        if moved:
            canvas.camera = canvas.camera.pinning(held, pointer.at)
    if on_click and not moved:
        on_click()


def steer(canvas: CanvasState, start: Pointer, minimap: Camera) -> Drag:
    pointer = start
    while pointer.button:
        canvas.camera = canvas.camera.pinning(minimap.to_graph(pointer.at), canvas.rect.centre)
        pointer = yield


def select_box(canvas: CanvasState, start: Pointer) -> Drag:
    document = canvas.session.document
    kept = document.selection if start.shift or start.ctrl else ()
    corner = canvas.camera.to_graph(start.at)
    document.select(kept)
    try:
        while (pointer := (yield)).button:
            lasso = Rect.between(corner, canvas.camera.to_graph(pointer.at))
            canvas.overlay = Overlay(lasso=lasso)
            boxes = canvas.board.boxes.items()
            document.select([*kept, *(id for id, box in boxes if box.rect.touches(lasso))])
    finally:
        canvas.overlay = Overlay()


def move_nodes(canvas: CanvasState, start: Pointer, id: str) -> Drag:
    document = canvas.session.document
    if start.shift or start.ctrl:
        others = [other for other in document.selection if other != id]
        document.select(others if id in document.selection else [*others, id])
    elif id not in document.selection:
        document.select([id])
    shift, moved, splice = _shifter(canvas, start, document.selection), False, None
    try:
        while (pointer := (yield)).button:
            moved = moved or pointer.left(start)
            if moved:
                shift("Move", pointer)
                splice = _splice_under(canvas, id) if document.selection == (id,) else None
                canvas.overlay = Overlay(splice=splice and splice[0])
    finally:
        canvas.overlay = Overlay()
    if splice:
        document.edit("Splice", lambda _: splice[1])
    elif not (moved or start.shift or start.ctrl):
        document.select([id])


def move_frame(canvas: CanvasState, start: Pointer, index: int) -> Drag:
    document = canvas.session.document
    rect = frame_rect(document.graph.layout.frames[index])
    held = [id for id, box in canvas.board.boxes.items() if rect.encloses(box.rect)]
    shift = _shifter(canvas, start, held)
    while (pointer := (yield)).button:
        dx, dy = shift("Move frame", pointer)
        graph = with_frame(document.graph, index, position=(rect.left + dx, rect.top + dy))
        _set(canvas, "Move frame", graph)


def resize_frame(canvas: CanvasState, start: Pointer, index: int) -> Drag:
    document = canvas.session.document
    width, height = document.graph.layout.frames[index].size
    held = canvas.camera.to_graph(start.at)
    while (pointer := (yield)).button:
        dx, dy = _offset(canvas, held, pointer)
        size = max(_SMALLEST_FRAME[0], width + dx), max(_SMALLEST_FRAME[1], height + dy)
        _set(canvas, "Resize frame", with_frame(document.graph, index, size=size))


def draw_wire(canvas: CanvasState, start: Pointer, end: End) -> Drag:
    """Drag a wire from a socket.

    From a linked input, this picks the wire up; dropping that on nothing removes it.
    """
    session, document = canvas.session, canvas.session.document
    while not (pointer := (yield)).left(start):
        if not pointer.button:
            document.select([end.node])
            return
    link = document.graph.nodes[end.node].links.get(end.port) if end.is_input else None
    if link:
        _set(canvas, "Change link", edits.disconnect(document.graph, end.node, end.port))
        end = End(*link, is_input=False)
        if link.port not in canvas.board.boxes[link.node].outputs:  # its node is not installed
            return
    try:
        while pointer.button:
            canvas.overlay = _dangling(canvas, end, pointer)
            pointer = yield
        target = _target(canvas, end, pointer)
    finally:
        canvas.overlay, canvas.peeking = Overlay(), None
    if target:
        _set(canvas, "Link", joined(document.graph, end, target, session.registry))
    elif not link and canvas.rect.contains(pointer.at):
        x, y = canvas.camera.to_graph(pointer.at)
        if canvas.board.node_at((x, y)) is None:
            session.show(Palette(session, (round(x) - NARROW * end.is_input, round(y) - 12), end))


def _dangling(canvas: CanvasState, end: End, pointer: Pointer) -> Overlay:
    fixed, free, refusal = canvas.board.socket(end), canvas.camera.to_graph(pointer.at), ""
    try:
        if target := _target(canvas, end, pointer):
            joined(canvas.board.graph, end, target, canvas.session.registry)
            free = canvas.board.socket(target).at
    except EditError as error:
        refusal = str(error)
    points = (free, fixed.at) if end.is_input else (fixed.at, free)
    return Overlay(wire=Wire(*points, fixed.port.kind), loose_end=end, refusal=refusal)


def _target(canvas: CanvasState, end: End, pointer: Pointer) -> End | None:
    """Return the socket under the pointer, or the best one of the node under it."""
    board, point = canvas.board, canvas.camera.to_graph(pointer.at)
    target = board.end_at(point, max(ROW / 2, 1.5 * SOCKET_REACH / canvas.camera.zoom))
    id = target.node if target else board.node_at(point)
    canvas.peeking = None if end.is_input or id == end.node else id
    if id is None or id == end.node:
        return None
    if target := target or best_end(board.graph, id, end, canvas.session.registry):
        return target
    verb, kind = "gives" if end.is_input else "takes", board.socket(end).port.kind
    if alike := best_end(board.graph, id, end, canvas.session.registry, by_kind=True):
        return alike  # which is refused, with the reason
    raise EditError(f'Nothing on "{board.boxes[id].title}" {verb} {kind}.')


def _splice_under(canvas: CanvasState, id: str) -> tuple[End, Graph] | None:
    """A node with no wires of its own may be set into the wire that it covers."""
    board = canvas.board
    if board.graph.nodes[id].links or id in board.graph.consumers:
        return None
    rect = board.boxes[id].rect
    end = board.wire_at(rect.centre, rect.height / 2)
    graph = end and spliced(board.graph, id, end, canvas.session.registry)
    return (end, graph) if end and graph else None


def _shifter(
    canvas: CanvasState, start: Pointer, ids: Iterable[str]
) -> Callable[[str, Pointer], Point]:
    """Return a function that moves `ids` as far as the pointer has gone, and says how far."""
    corners = {id: canvas.board.boxes[id].rect[:2] for id in ids}
    held = canvas.camera.to_graph(start.at)

    def shift(label: str, pointer: Pointer) -> Point:
        dx, dy = _offset(canvas, held, pointer)
        positions = {id: (x + dx, y + dy) for id, (x, y) in corners.items()}
        _set(canvas, label, edits.move(canvas.session.document.graph, positions))
        return dx, dy

    return shift


def _offset(canvas: CanvasState, held: Point, pointer: Pointer) -> Point:
    x, y = canvas.camera.to_graph(pointer.at)
    return float(round(x - held[0])), float(round(y - held[1]))


def _set(canvas: CanvasState, label: str, graph: Graph) -> None:
    canvas.session.document.edit(label, lambda _: graph)
