"""Decides what a press, a turn of the wheel or a hover means on the canvas."""

from functools import partial

from aflakpy.editor.canvas import drags
from aflakpy.editor.canvas.palette import Palette
from aflakpy.editor.canvas.state import CanvasState
from aflakpy.editor.canvas.wiring import End
from aflakpy.editor.commands import macro_commands
from aflakpy.editor.commands.loop_commands import stepper
from aflakpy.editor.commands.plugin_commands import offer_new_node
from aflakpy.editor.commands.selection import selection_items
from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.controls.rows import SEPARATOR, Item, submenu
from aflakpy.graph import edits
from aflakpy.graph.layout import Point
from aflakpy.graph.macros import graph_at

_ZOOM_PER_NOTCH = 1.15
_WIRE_REACH = 6.0


class Canvas(CanvasState):
    def resize(self, size: Point | None) -> None:
        self.size = size or self.size

    def hover(self, pointer: Pointer | None) -> None:
        self.pointer = pointer.at if pointer else None

    def scroll(self, pointer: Pointer, notches: float) -> None:
        self.camera = self.camera.zoomed(_ZOOM_PER_NOTCH**notches, pointer.at)

    def press(self, pointer: Pointer) -> Drag | None:
        self.hold_still()
        self.pointer = pointer.at
        document, point = self.session.document, self.camera.to_graph(pointer.at)
        if pointer.button != "left" or pointer.alt:
            menu = partial(self._open_menu, point) if pointer.button == "right" else None
            return drags.pan(self, pointer, menu)
        if (minimap := self.minimap) and minimap[0].contains(pointer.at):
            return drags.steer(self, pointer, minimap[1])
        if end := self.hovered_end():
            return drags.draw_wire(self, pointer, end)
        if id := self.board.node_at(point):
            if pointer.double and id in document.graph.instances:
                document.go_to((*document.trail, id))
                return None
            return drags.move_nodes(self, pointer, id)
        if hit := self.board.frame_at(point):
            document.select(())
            document.frame, is_corner = hit
            return (drags.resize_frame if is_corner else drags.move_frame)(self, pointer, hit[0])
        if pointer.double:
            self.open_palette()
            return None
        return drags.select_box(self, pointer)

    def open_palette(self, at: Point | None = None) -> None:
        self.hold_still()
        self.session.show(Palette(self.session, at or self.spot))

    def hovered_end(self) -> End | None:
        if self.pointer is None:
            return None
        # Zoomed far out, the sockets would otherwise cover their whole node.
        reach = min(drags.SOCKET_REACH / self.camera.zoom, 14.0)
        return self.board.end_at(self.camera.to_graph(self.pointer), reach)

    def breadcrumb(self) -> list[Item]:
        document = self.session.document
        depths = range(len(document.trail) + 1)
        names = [graph_at(document.root, document.trail[:depth]).about.name for depth in depths]
        trail = [
            Item(
                name,
                partial(macro_commands.leave, self.session, depth),
                checked=depth == depths[-1],
            )
            for depth, name in enumerate([document.title, *names[1:]])
        ]
        return [*trail, *stepper(self.session)]

    def _open_menu(self, point: Point) -> None:
        document, items = self.session.document, []
        id = self.board.node_at(point)
        if id and id not in document.selection:
            document.select([id])
        elif not id and (end := self.board.wire_at(point, _WIRE_REACH / self.camera.zoom)):
            unlink = partial(edits.disconnect, id=end.node, port=end.port)
            items += [Item("Remove link", partial(document.edit, "Unlink", unlink)), SEPARATOR]
        items += [
            Item("Add node…", partial(self.open_palette, self.spot), "Shift+A"),
            Item("New node…", partial(offer_new_node, self.session, self.spot)),
            submenu("Macro", macro_commands.macro_items(self.session, self.spot)),
            SEPARATOR,
            *selection_items(self.session, self.spot),
        ]
        self.session.show(Menu(items))
