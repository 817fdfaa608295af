"""The whole editor, less its window."""

from collections.abc import Iterator
from functools import partial

from aflakpy.editor.canvas.leftovers import code_faults
from aflakpy.editor.canvas.surface import Canvas
from aflakpy.editor.commands.loop_commands import entered_loops, labels_address
from aflakpy.editor.controls.dialogs import Sheet
from aflakpy.editor.controls.mouse import Mouse
from aflakpy.editor.controls.rows import Buttons, Item, Note, Row, submenu
from aflakpy.editor.panels.docks import MAP, WIDE, Docks
from aflakpy.editor.panels.inspector import parameter_rows
from aflakpy.editor.session.blame import lazy_mistakes
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.files import Files
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.gallery import HELPER_ID, Gallery
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, NodePath
from aflakpy.engine.status import Status, statuses
from aflakpy.graph.edits import with_node
from aflakpy.graph.interface import interface_of
from aflakpy.graph.loops import showing
from aflakpy.graph.model import OUTPUT_PORT, Graph
from aflakpy.packs.registry import Registry, installed

_MOST_PORT_BUTTONS = 3


class Workspace:
    """All that one window shows. Only the UI thread may call its methods."""

    def __init__(
        self,
        document: Document | None = None,
        registry: Registry | None = None,
        budget: int | None = None,
        paused: bool = False,
    ) -> None:
        """With no document, it begins at the start screen."""
        self.session = session = Session(registry or installed(), budget)
        self.mouse = Mouse(session)
        self.canvas = Canvas(session)
        self.gallery = Gallery(session, self.reveal)
        self.files = Files(session, self.present)
        self.docks = Docks(session.preferences)
        self._docked_for: object = None
        self.at_start = True
        self.turnkey = False
        self._is_wary = False  # whether the pause is ours, and not the user's
        self._requested: tuple[object, object] = None, None
        if document:
            self.present(document)
            self.files.offers_recovery = True
        if paused:
            session.live.set_paused(True)

    @property
    def document(self) -> Document:
        return self.session.document

    @property
    def busy(self) -> bool:
        return self.session.busy or any(viewer.painter.busy for viewer in self.gallery.all)

    @property
    def statuses(self) -> dict[str, Status]:
        trail = self.document.trail
        found = statuses(self.session.live, trail)
        misfits = ((path, reason) for path, _, reason in self.session.link_faults)
        for path, reason in (
            *lazy_mistakes(self.session.live, self._failures_in_viewers()),
            *misfits,
        ):
            if path[: len(trail)] == trail and len(path) > len(trail):
                found[path[len(trail)]] = Status("failed", messages=(reason,))
        for id, fault in code_faults(self.document.graph, self.session.registry).items():
            found[id] = Status("failed", messages=(fault,))
        return found

    def present(self, document: Document) -> None:
        self.mouse.cancel()
        self.session.document, self.at_start = document, False
        # Until the engine catches up, the last document's results would pass for this one's.
        self.session.live.forget_results()
        self._follow_fate(document)
        self.gallery.close()
        self.gallery = Gallery(self.session, self.reveal)
        self.canvas.cameras.clear()
        if document.notes:
            self.session.show(
                Sheet("About this graph", lambda: [Note(text) for text in document.notes], 620)
            )
        self._requested = None, None

    def reveal(self, path: NodePath) -> None:
        self.turnkey = False
        self.canvas.reveal(path)

    def toggle_pause(self) -> None:
        self._is_wary = self.document.was_fatal = False
        if self.session.live.paused:
            self.files.recovery.mark_computing(self.document)
        self.session.live.set_paused(not self.session.live.paused)

    def toggle_turnkey(self) -> None:
        self.turnkey = not self.turnkey
        self.document.go_to(())

    def turnkey_rows(self) -> list[Row]:
        back = Buttons((Item("Show the graph", self.toggle_turnkey),))
        text = self.document.root.about.description
        return [*parameter_rows(self.session), *([Note(text, "dim")] if text else []), back]

    def preview_rows(self) -> list[Row]:
        gallery, document = self.gallery, self.document
        address, rows = gallery.preview.address, gallery.preview.rows()
        if gallery.preview.spaxels:
            return []
        if address is None:
            return [Note("Select a node to see its output.", "dim")]
        if gallery.preview.selected_value or address.path[-1] not in document.graph.nodes:
            return rows
        ports = interface_of(
            document.graph, address.path[-1], self.session.registry
        ).outputs.values()
        items = [
            Item(
                port.name,
                partial(setattr, gallery, "preview_port", port.id),
                checked=port.id == address.port,
            )
            for port in ports
        ]
        if len(items) > _MOST_PORT_BUTTONS:
            items = [
                submenu(f"{next((item.label for item in items if item.checked), '')} ▾", items)
            ]
        return [Buttons(tuple(items)), *rows] if len(ports) > 1 else rows

    def update(self) -> None:
        """Pass on whatever has changed. The window calls this once a frame, after the input."""
        session = self.session
        session.update(is_dragging=self.mouse.dragging)
        self.gallery.follow_document()
        root, targets, helper = self.document.root, self.gallery.targets(), self.gallery.helper
        entered = entered_loops(session)
        items = {loop: self.document.items.get(loop, 0) for loop in entered}
        if entered:  # a loop runs apart, so its nodes have values only if they are asked for
            trail = self.document.trail
            inner = (Address((*trail, id), OUTPUT_PORT) for id in self.document.graph.outputs)
            targets = list(dict.fromkeys([*targets, *inner, *map(labels_address, entered)]))
        wanted = targets, helper, items, session.registry.revision
        if root.nodes is not self._requested[0] or wanted != self._requested[1]:
            self._requested = root.nodes, wanted
            if not session.live.paused:
                self.files.recovery.mark_computing(self.document)
            graph = showing(root, items)
            session.live.request(with_node(graph, HELPER_ID, helper) if helper else graph, targets)
        self._follow_panels()
        self.gallery.update(dragging=self.mouse.dragging)
        self.files.recovery.follow_engine(
            self.document,
            is_computing=self.document.was_fatal or (self.busy and not session.live.paused),
        )
        self.files.update(may_ask=session.dialog is None and not self.mouse.dragging)

    def close(self) -> None:
        self.files.close()
        self.gallery.close()
        self.session.close()

    def _failures_in_viewers(self) -> Iterator[tuple[Address, Failure]]:
        """Yield the present values that were computed, but could not be drawn."""
        paintings = filter(None, (viewer.painter.painting for viewer in self.gallery.all))
        for request, value, result in paintings:
            if isinstance(result, Failure) and isinstance(source := request.source, Address):
                is_present = self.session.live.results.get(source) is value
                if is_present and result is not value:
                    yield source, result

    def _follow_fate(self, document: Document) -> None:
        """What killed the last editor would kill this one, before anything could be changed."""
        if self.files.recovery.was_fatal(document):
            document.was_fatal = True  # which stays on record until the user resumes
            self._is_wary = self._is_wary or not self.session.live.paused
            self.session.live.set_paused(True)
            self.session.notify(
                "An editor ended while it was computing this graph, so it is paused. "
                "Ctrl+P resumes.",
                "warning",
            )
        elif self._is_wary:
            self.session.live.request(
                Graph(), ()
            )  # the fatal graph must not start as the pause ends
            self.toggle_pause()

    def _follow_panels(self) -> None:
        gallery, titles = self.gallery, {}
        if self.turnkey:
            titles = {"parameters": self.document.title}
        elif not self.at_start:
            preview = f"Preview: {gallery.preview.name}".removesuffix(": ")
            titles = {
                "inspector": "Inspector",
                "nodes": "Nodes",
                "graph": "Graph",
                "preview": preview,
            }
        for id, viewer in gallery.viewers.items():
            titles[(WIDE if gallery.wide[id] else MAP) + id] = viewer.name
        view = self.document, self.turnkey
        is_new = view != self._docked_for
        if titles != self.docks.titles or is_new:
            self.docks.hold(titles, afresh=is_new)
            self.session.changed.set()
        self._docked_for = view
