"""Draws one node."""

from dataclasses import dataclass

from aflakpy.editor.canvas.boxes import FOOTER, ROW, TITLE, Box, Socket, short_text
from aflakpy.editor.canvas.camera import Camera
from aflakpy.editor.controls.geometry import Rect
from aflakpy.engine.status import Status
from aflakpy.graph.model import Value
from aflakpy.gui import colours as c
from aflakpy.gui.drawing.pen import Pen
from aflakpy.gui.typeface import NORMAL, SMALL

# Below these zooms, text is too small to read and only costs time.
DETAIL_ZOOM, TITLE_ZOOM = 0.5, 0.36
_ROUND_ZOOM = 0.62  # and below this, curves a pixel or two across


@dataclass(frozen=True)
class NodeDrawing:
    """Two of these are equal if they would look the same."""

    camera: Camera
    box: Box
    status: Status | None
    is_selected: bool
    passed_in: str  # from outside the macro
    misfits: frozenset[tuple[str, bool]]  # by port, and whether it is an input

    def draw(self, pen: Pen) -> None:
        box, zoom = self.box, self.camera.zoom
        rect = self.camera.rect_to_screen(box.rect)
        rounding = 5 * zoom if zoom > _ROUND_ZOOM else 0
        title = rect._replace(bottom=rect.top + TITLE * zoom)
        if box.role != "output":
            pen.rect(rect, c.RAISED, rounding=rounding)
        pen.rect(title, c.TITLES[box.role], rounding=rounding)
        if self.is_selected or (self.status and self.status.phase == "failed"):
            edge = c.WHITE if self.is_selected else c.ERROR
            pen.rect(rect.grown(1), edge=edge, rounding=rounding, thickness=1.5)
        if zoom > TITLE_ZOOM:
            at = rect.left + 10 * zoom, title.centre[1]
            pen.text(at, box.title, c.WHITE, NORMAL * zoom, room=rect.width - 16 * zoom)
        if zoom > DETAIL_ZOOM:
            self._sockets(pen, rect)
            if isinstance(box.node, Value):
                self._value(pen, box.node, rect)
            elif box.role != "output":
                self._footer(pen, rect)

    def _sockets(self, pen: Pen, rect: Rect) -> None:
        box, zoom = self.box, self.camera.zoom
        size, room = SMALL * zoom, rect.width - 20 * zoom
        is_labelled = box.role in ("transform", "macro")
        for is_input, sockets in ((True, box.inputs), (False, box.outputs)):
            for socket in sockets.values():
                x, y = self.camera.to_screen(socket.at)
                self._dot(pen, x, y, 4.2, self._socket_colour(socket, is_input))
                colour = _label_colour(socket, is_input)
                if is_labelled and is_input:
                    taken = pen.text((x + 10 * zoom, y), socket.port.name, colour, size, room=room)
                    if socket.setting:
                        at = rect.right - 8 * zoom, y
                        pen.text(at, socket.setting, c.TEXT, size, align=1, room=room - taken - 4)
                elif is_labelled:
                    pen.text((x - 10 * zoom, y), socket.port.name, colour, size, align=1, room=room)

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
        at = rect.left + 10 * zoom, rect.top + (TITLE + ROW / 2 + 2) * zoom
        pen.text(at, text, colour, SMALL * zoom, room=rect.width - 14 * zoom)

    def _footer(self, pen: Pen, rect: Rect) -> None:
        zoom, status, (text, colour) = self.camera.zoom, self.status, _summary(self.status)
        y = rect.bottom - FOOTER * zoom / 2
        if status and status.phase == "running":
            right = rect.left + 4 * zoom + (rect.width - 8 * zoom) * (status.fraction or 0)
            bar = Rect(rect.left + 4 * zoom, y - 7 * zoom, right, y + 7 * zoom)
            pen.rect(bar, c.CHOSEN, rounding=3 * zoom)
        self._dot(pen, rect.left + 12 * zoom, y, 2.5, colour)
        shade = c.DIM if colour in (c.GOOD, c.FAINT) else colour
        pen.text((rect.left + 20 * zoom, y), text, shade, 12 * zoom, room=rect.width - 26 * zoom)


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
    return (f"{time}, with a warning", c.WARNING) if status.messages else (time, c.GOOD)
