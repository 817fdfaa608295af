"""Draws the canvas: a grid, the graph as sprites, and what lies over them."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import partial

from aflakpy.editor.canvas.boxes import ROW, Wire, frame_rect
from aflakpy.editor.canvas.camera import Camera
from aflakpy.editor.canvas.surface import Canvas
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.history.comparison import Comparison
from aflakpy.editor.panels.fields import port_help
from aflakpy.engine.plan import Address
from aflakpy.engine.status import Status
from aflakpy.graph.layout import Frame, Point
from aflakpy.gui import colours as c
from aflakpy.gui.drawing.node import DETAIL_ZOOM, TITLE_ZOOM, NodeDrawing
from aflakpy.gui.drawing.pen import Pen, Sprite, Textures
from aflakpy.gui.typeface import NORMAL, wrapped
from aflakpy.scenes.thumbnails import Thumbnail

_GRID = 80.0
_BLANK = Thumbnail()
_EMPTY_HINT = "Double-click, or press Shift+A, to add a node."


def draw_grid(pen: Pen, canvas: Canvas) -> None:
    rect, zoom, (left, top) = canvas.rect, canvas.camera.zoom, canvas.camera.offset
    step = _GRID * zoom * 2 ** max(0, math.ceil(-math.log2(zoom * 1.5)))
    for n in range(int(rect.width / step) + 1):
        x = round(left % step + n * step)
        pen.rect(Rect(x, 0, x + 1, rect.bottom), c.GRID)
    for n in range(int(rect.height / step) + 1):
        y = round(top % step + n * step)
        pen.rect(Rect(0, y, rect.right, y + 1), c.GRID)
    if canvas.board.bounds is None:
        pen.text(rect.centre, _EMPTY_HINT, c.DIM, NORMAL, align=0.5, room=rect.width)


def graph_sprites(
    canvas: Canvas,
    statuses: dict[str, Status],
    thumbnails: dict[Address, Thumbnail],
    textures: Textures,
) -> dict[Hashable, Sprite]:
    """Return what is in sight, back to front, zoomed but not yet shifted by the camera."""
    board, document, faults = canvas.board, canvas.session.document, canvas.session.link_faults
    broken = {(f.path[-1], f.port) for f in faults if f.path[:-1] == document.trail}
    seen, lens = (
        canvas.camera.rect_to_graph(canvas.rect).grown(10),
        Camera(canvas.camera.zoom, (0, 0)),
    )
    sprites: dict[Hashable, Sprite] = {}
    for index, frame in enumerate(board.graph.layout.frames):
        chosen = index == document.frame
        sprites[index] = (lens, frame, chosen), partial(_frame, lens, frame, chosen)
    comparison = canvas.comparison
    changes = comparison.changes if comparison else {}
    if comparison:
        sprites |= _sprites_of_the_gone(comparison, lens)
    for end, wire in board.wires.items():
        if wire.bounds.touches(seen):
            is_broken = wire.is_leftover or end[:2] in broken
            mark = c.WHITE if end == canvas.overlay.splice else c.ERROR if is_broken else None
            mark = mark or (c.GOOD if comparison and comparison.link_differs(*end[:2]) else None)
            sprites[end] = (lens, wire, mark), partial(_wire, lens, wire, mark)
    selection, passed_in = set(document.selection), canvas.passed_in()
    misfits, pictured = defaultdict(set), canvas.pictured()
    for end in canvas.misfits():
        misfits[end.node].add((end.port, end.is_input))
    for id, box in board.boxes.items():
        if box.rect.touches(seen):
            thumbnail = thumbnails.get(pictured[id], _BLANK) if id in pictured else _BLANK
            image = thumbnail.image
            node = NodeDrawing(
                lens,
                box,
                statuses.get(id),
                id in selection,
                passed_in.get(id, ""),
                frozenset(misfits[id]),
                textures.of(thumbnail, image.copy) if image else 0,
                thumbnail.text,
                changes[id].kind if id in changes else None,
            )
            sprites[id] = node, node.draw
    return sprites


def _sprites_of_the_gone(comparison: Comparison, lens: Camera) -> dict[Hashable, Sprite]:
    sprites: dict[Hashable, Sprite] = {}
    colour = c.faded(c.ERROR, 130)
    for end, wire in comparison.board.wires.items():
        if comparison.link_differs(*end[:2]):
            sprites["gone", end] = (lens, wire), partial(_wire, lens, wire, colour)
    for id, change in comparison.changes.items():
        if change.kind == "removed":
            node = NodeDrawing(lens, comparison.board.boxes[id], None, False, "", change="removed")
            sprites["gone", id] = node, node.draw
    return sprites


def draw_overlays(pen: Pen, canvas: Canvas, statuses: dict[str, Status]) -> None:
    overlay = canvas.overlay
    if overlay.wire:
        _wire(canvas.camera, overlay.wire, None, pen)
    if overlay.lasso:
        pen.rect(canvas.camera.rect_to_screen(overlay.lasso), c.faded(c.ACCENT, 30), c.ACCENT)
    if minimap := canvas.minimap:
        rect, camera = minimap
        seen = camera.rect_to_screen(canvas.camera.rect_to_graph(canvas.rect))
        if seen.touches(rect):
            pen.rect(
                Rect(*map(max, seen[:2], rect[:2]), *map(min, seen[2:], rect[2:])), edge=c.ACCENT
            )
    if tip := tip_of(canvas, statuses):
        pen.tip(*tip, canvas.rect, c.ERROR if overlay.refusal else c.TEXT)


def minimap_sprites(canvas: Canvas) -> dict[Hashable, Sprite]:
    if not (minimap := canvas.minimap):
        return {}
    rect, camera = minimap
    boxes, selection = canvas.board.boxes, set(canvas.session.document.selection)
    chosen = [boxes[id] for id in selection]
    others = [box for id, box in boxes.items() if id not in selection]

    def draw_others(pen: Pen) -> None:
        pen.rect(rect, c.faded(c.GROUND, 230), c.BORDER, rounding=4)
        for box in others:
            pen.rect(camera.rect_to_screen(box.rect).grown(0.4), c.TITLES[box.role])

    def draw_chosen(pen: Pen) -> None:  # apart, so that a drag redraws only these
        for box in chosen:
            pen.rect(camera.rect_to_screen(box.rect).grown(0.4), c.WHITE)

    return {"others": ((minimap, others), draw_others), "chosen": ((minimap, chosen), draw_chosen)}


def tip_of(canvas: Canvas, statuses: dict[str, Status]) -> tuple[Point, str] | None:
    """Return where a tip is due and what it says: of a refused link, a port, or a status."""
    if canvas.pointer is None:
        return None
    if canvas.overlay.wire:
        return (canvas.pointer, canvas.overlay.refusal) if canvas.overlay.refusal else None
    if end := canvas.hovered_end():
        socket = canvas.board.socket(end)
        return canvas.camera.to_screen(socket.at), port_help(socket.port)
    point = canvas.camera.to_graph(canvas.pointer)
    id = canvas.board.node_at(point)
    if id is None:
        return None
    box, comparison = canvas.board.boxes[id], canvas.comparison
    if comparison and id in comparison.changes:
        lines = comparison.changes[id].lines
    elif box.fold and box.fold.contains(point):
        lines = [
            f"{'Hide' if box.is_unfolded else 'Show'} the settings that are at their defaults."
        ]
    elif canvas.camera.zoom <= DETAIL_ZOOM:
        lines = [box.title, *(statuses[id].messages if id in statuses else ())]
    else:
        lines = list(statuses[id].messages) if id in statuses else []
    at = canvas.camera.to_screen((box.rect.left, box.rect.bottom))
    return ((at[0], at[1] - 12), "\n".join(lines)) if lines else None


def _frame(camera: Camera, frame: Frame, is_chosen: bool, pen: Pen) -> None:
    rect, zoom = camera.rect_to_screen(frame_rect(frame)), camera.zoom
    edge = c.ACCENT if is_chosen else c.BORDER
    pen.rect(rect, c.faded(c.WHITE, 9), edge, rounding=6 * zoom)
    x, y = rect.right - 3 * zoom, rect.bottom - 3 * zoom
    pen.polygon([(x, y), (x - 8 * zoom, y), (x, y - 8 * zoom)], edge)
    lines = wrapped(frame.text, (frame.size[0] - 20) * 0.94) if zoom > TITLE_ZOOM else ()
    for number, line in enumerate(lines[: int((frame.size[1] - 8) // ROW)]):
        at = rect.left + 10 * zoom, rect.top + (15 + ROW * number) * zoom
        pen.text(at, line, c.DIM, NORMAL * zoom)


def _wire(camera: Camera, wire: Wire, mark: c.Colour | None, pen: Pen) -> None:
    colour = mark or c.faded(c.of_kind(wire.kind), 210)
    thickness = max(1.0, (3.5 if mark else 1.8) * camera.zoom)
    segments = max(5, min(20, round(math.dist(wire.start, wire.end) * camera.zoom / 10)))
    pen.curve(map(camera.to_screen, wire.controls), colour, thickness, segments)
