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
from aflakpy.editor.controls.dialogs import Menu, Sheet
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.controls.rows import SEPARATOR, Buttons, Item, Listing, Row, submenu
from aflakpy.editor.history.comparison import Comparison
from aflakpy.editor.history.panel import when
from aflakpy.graph import edits
from aflakpy.graph.layout import Point
from aflakpy.graph.macros import count_instances, graph_at

_ZOOM_PER_NOTCH = 1.15
_WIRE_REACH = 6.0


class Canvas(CanvasState):
    def resize(self, size: Point | None) -> None:
        if size and size != self.size:
            saw_all, self.size = self.sees_every_node(), size
            if self.camera is self.overview:
                self.frame_all()
            elif saw_all and not self.sees_every_node():  # as when a new result takes its room
                self.cameras.pop(self.session.document.trail, None)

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
            if (fold := self.board.boxes[id].fold) and fold.contains(point):
                self.toggle_fold(id)
                return None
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

    def rows(self) -> list[Row]:
        """Return what stands above the canvas, inside a macro and during a comparison."""
        document = self.session.document
        rows: list[Row] = [Buttons((*self.breadcrumb(), *self._reach()))] if document.trail else []
        if (comparison := self.comparison) and (other := document.history.compared):
            said = f'Against "{other.title[:40]}" of {when(other)}: {comparison.summary}'
            items = (
                Item("Stop comparing", partial(document.compare_with, None)),
                Item("Swap", self._swap, help="Go to that state, and compare it with this one."),
                Item(said, partial(self._list_changes, comparison), tone="warning"),
            )
            rows.append(Buttons(items))
        return rows

    def _reach(self) -> list[Item]:
        """Say how many instances an edit of the entered macro changes."""
        document = self.session.document
        count = count_instances(document.root, document.graph.key)
        if count == 1:
            return [Item("An edit changes 1 instance", enabled=False)]
        said = Item(f"An edit changes {count:,} instances", tone="warning")
        return [
            said,
            Item("Change only this one", partial(macro_commands.single_out, self.session)),
        ]

    def _swap(self) -> None:
        document, step = self.session.document, self.session.document.history.current
        if document.history.compared:
            document.jump(document.history.compared)
            document.compare_with(step)

    def _list_changes(self, comparison: Comparison) -> None:
        changes = comparison.changes.values()
        lines = [f"{change.title}: {line}" for change in changes for line in change.lines]
        listing = Listing(tuple(map(Item, lines[:500])), lines=min(14, max(1, len(lines))))
        self.session.show(Sheet("From that state to this one", lambda: [listing], 620))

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
