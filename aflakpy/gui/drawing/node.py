"""Draws one node."""

from typing import NamedTuple

from aflakpy.editor.canvas.boxes import ROW, THUMBNAIL, TITLE, Box, Socket, short_text
from aflakpy.editor.canvas.camera import Camera
from aflakpy.editor.canvas.state import THUMBNAIL_ZOOM
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.history.words import Kind
from aflakpy.engine.status import Status
from aflakpy.graph.model import Value, is_bypassed
from aflakpy.gui import colours as c
from aflakpy.gui.drawing.pen import Pen
from aflakpy.gui.typeface import NORMAL, SMALL, wrapped

# Below these zooms, text is too small to read and only costs time.
DETAIL_ZOOM, TITLE_ZOOM = 0.5, THUMBNAIL_ZOOM
_SMALLEST_TEXT = 10.0  # titles and values stay this large
_CHANGES = {"added": c.GOOD, "changed": c.WARNING, "removed": c.ERROR}
_ROUND_ZOOM = 0.62  # and below this, curves a pixel or two across


class NodeDrawing(NamedTuple):
    """Two of these are equal if they would look the same."""

    camera: Camera
    box: Box
    status: Status | None
    is_selected: bool
    passed_in: str  # from outside the macro
    misfits: frozenset[tuple[str, bool]] = frozenset()  # by port, and whether it is an input
    texture: int = 0  # of its thumbnail
    text: str = ""  # in the place of one
    change: Kind | None = None  # from the state that the graph is compared with

    def draw(self, pen: Pen) -> None:
        box, zoom = self.box, self.camera.zoom
        rect = self.camera.rect_to_screen(box.rect)
        rounding = 5 * zoom if zoom > _ROUND_ZOOM else 0
        title = rect._replace(
            bottom=rect.top + max(TITLE * zoom, _SMALLEST_TEXT * (zoom > TITLE_ZOOM))
        )
        is_off = is_bypassed(box.node) or self.change == "removed"
        if box.role != "output":
            pen.rect(rect, c.CARD if is_off else c.RAISED, rounding=rounding)
        pen.rect(title, c.HOVERED if is_off else c.TITLES[box.role], rounding=rounding)
        if self.change:
            pen.rect(rect.grown(3), edge=_CHANGES[self.change], rounding=rounding, thickness=2.5)
        if self.is_selected or self._has_failed:
            edge = c.WHITE if self.is_selected else c.ERROR
            pen.rect(rect.grown(1), edge=edge, rounding=rounding, thickness=1.5)
        if zoom > TITLE_ZOOM:
            self._title(pen, title, c.DIM if is_off else c.WHITE)
            if isinstance(box.node, Value):
                self._value(pen, box.node, rect)
        if zoom > DETAIL_ZOOM:
            self._sockets(pen, rect)
            if box.is_call:
                self._result(pen)
        elif self.texture and not is_off:  # with no rows to read, the picture keeps its size
            room = rect._replace(top=title.bottom).grown(-2)
            scale = min(room.width / THUMBNAIL[0], room.height / THUMBNAIL[1], DETAIL_ZOOM)
            half = THUMBNAIL[0] * scale / 2, THUMBNAIL[1] * scale / 2
            x, y = room.centre
            pen.image(self.texture, Rect(x - half[0], y - half[1], x + half[0], y + half[1]))
        elif self.text and zoom > TITLE_ZOOM:
            at = rect.left + 3, (title.bottom + rect.bottom) / 2
            pen.text(at, self.text, c.TEXT, _SMALLEST_TEXT, room=rect.width - 4)

    @property
    def _has_failed(self) -> bool:
        return bool(self.status and self.status.phase == "failed")

    def _title(self, pen: Pen, title: Rect, colour: c.Colour) -> None:
        zoom, box = self.camera.zoom, self.box
        margin, right = 8 * zoom if zoom > DETAIL_ZOOM else 2, title.right - 2
        if box.foldable and zoom > DETAIL_ZOOM:
            mark = "−" if box.is_unfolded else f"+{box.foldable}"  # noqa: RUF001
            right -= 6 * zoom + pen.text(
                (right - 4 * zoom, title.centre[1]), mark, c.DIM, SMALL * zoom, align=1
            )
        at, size = (title.left + margin, title.centre[1]), max(NORMAL * zoom, _SMALLEST_TEXT)
        pen.text(at, box.title, colour, size, room=right - at[0])

    def _sockets(self, pen: Pen, rect: Rect) -> None:
        box, zoom = self.box, self.camera.zoom
        size, room = SMALL * zoom, rect.width - 20 * zoom
        for is_input, sockets in ((True, box.inputs), (False, box.outputs)):
            for socket in sockets.values():
                x, y = self.camera.to_screen(socket.at)
                self._dot(pen, x, y, 4.2, self._socket_colour(socket, is_input))
                colour = _label_colour(socket, is_input)
                if box.is_call and is_input:
                    taken = pen.text((x + 10 * zoom, y), socket.port.name, colour, size, room=room)
                    if socket.setting:
                        at = rect.right - 8 * zoom, y
                        pen.text(at, socket.setting, c.TEXT, size, align=1, room=room - taken - 4)
                elif box.is_call:
                    beside = (box.status.width - 4) * zoom
                    pen.text(
                        (x - 8 * zoom, y), socket.port.name, colour, size, align=1, room=beside
                    )

    def _dot(self, pen: Pen, x: float, y: float, radius: float, colour: c.Colour) -> None:
        if self.camera.zoom > _ROUND_ZOOM:
            pen.circle((x, y), radius * self.camera.zoom, colour)
        else:
            pen.rect(Rect(x, y, x, y).grown(0.9 * radius * self.camera.zoom), colour)

    def _socket_colour(self, socket: Socket, is_input: bool) -> c.Colour:
        """While a wire is in hand, the sockets that would refuse it go dark."""
        if (socket.port.id, is_input) in self.misfits:
            return c.HOVERED
        return c.of_kind(socket.port.kind)

    def _value(self, pen: Pen, node: Value, rect: Rect) -> None:
        zoom, text, colour = self.camera.zoom, self.passed_in or short_text(node.value), c.TEXT
        if node.value is None and not text:
            text, colour = f"{node.kind}: no value", c.WARNING
        at = (
            rect.left + 8 * zoom,
            rect.top + max((TITLE + ROW / 2 + 2) * zoom, 1.5 * _SMALLEST_TEXT),
        )
        pen.text(
            at, text, colour, max(SMALL * zoom, _SMALLEST_TEXT - 1), room=rect.width - 10 * zoom
        )

    def _result(self, pen: Pen) -> None:
        zoom, status, (text, colour) = self.camera.zoom, self.status, _summary(self.status)
        place, row = map(self.camera.rect_to_screen, (self.box.thumbnail, self.box.status))
        if self.change == "removed":
            text, colour = "removed", c.ERROR
        elif is_bypassed(self.box.node):
            text, colour = "bypassed", c.WARNING
        elif self._has_failed:
            row = row._replace(left=place.left)
        elif self.texture:
            pen.image(self.texture, place)
        elif self.text:
            for number, line in enumerate(wrapped(self.text, THUMBNAIL[0] + 4, 12)[:3]):
                pen.text(
                    (place.left + 2 * zoom, place.top + (9 + 14 * number) * zoom),
                    line,
                    size=12 * zoom,
                )
        if status and status.phase == "running":
            bar = row._replace(right=row.left + row.width * (status.fraction or 0))
            pen.rect(bar, c.CHOSEN, rounding=3 * zoom)
        at = row.right - 4 * zoom, row.centre[1]
        pen.text(at, text, colour, 12 * zoom, align=1, room=row.width - 4 * zoom)


def _label_colour(socket: Socket, is_input: bool) -> c.Colour:
    if socket.is_leftover:
        return c.ERROR
    if socket.wanting:
        return c.WARNING
    return c.DIM if is_input else c.TEXT


def _summary(status: Status | None) -> tuple[str, c.Colour]:
    if status is None or status.phase == "stale":
        return "not computed", c.FAINT
    if status.phase == "failed":
        return status.messages[0], c.ERROR
    if status.phase == "running":
        return "running" + ("" if status.fraction is None else f" {status.fraction:.0%}"), c.TEXT
    seconds = status.seconds
    time = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.{int(seconds < 0.01)}f} ms"
    return (f"⚠ {time}", c.WARNING) if status.messages else (time, c.GOOD)
