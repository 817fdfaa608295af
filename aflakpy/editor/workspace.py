"""The whole editor, less its window."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from aflakpy.editor.canvas.board import Board
from aflakpy.editor.canvas.leftovers import code_faults
from aflakpy.editor.canvas.surface import Canvas
from aflakpy.editor.canvas.thumbnails import PLAIN, Thumbnails
from aflakpy.editor.commands.loop_commands import entered_loops, labels_address
from aflakpy.editor.commands.next_steps import NextSteps
from aflakpy.editor.controls.dialogs import Sheet
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.mouse import Mouse
from aflakpy.editor.controls.rows import Buttons, Item, Note, Row, submenu
from aflakpy.editor.history.panel import HistoryPanel
from aflakpy.editor.panels.docks import MAP, PINNED, WIDE, Contents, Docks
from aflakpy.editor.panels.inspector import inspector_rows, node_list_rows, parameter_rows
from aflakpy.editor.panels.placing import Need
from aflakpy.editor.samp.link import Samp
from aflakpy.editor.session.blame import lazy_mistakes
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.files import Files
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.card import card_height, card_rows
from aflakpy.editor.viewers.gallery import HELPER_ID, Gallery
from aflakpy.editor.viewers.spaxels import is_spectrum
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.engine.engine import output_address
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, NodePath
from aflakpy.engine.status import Status, statuses
from aflakpy.graph.edits import with_node
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Point
from aflakpy.graph.loops import showing
from aflakpy.graph.model import OUTPUT_PORT, Graph
from aflakpy.packs.registry import Registry, installed

_MOST_PORT_BUTTONS = 3
_ROOM_TO_BUILD, _ROOM_TO_LOOK = (1000.0, 520.0), (400.0, 100.0)  # the least that a graph counts as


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
        self.history = HistoryPanel(session)
        self.thumbnails = Thumbnails(session.live, session.changed.set)
        self.next_steps = NextSteps(session, self.canvas.frame_all)
        self.samp = Samp(session, self._open_document)
        self._statuses: tuple[object, dict[str, Status]] = None, {}
        self._docked_for: object = None
        self._sized_for: tuple[set[str], Point] = set(), _ROOM_TO_LOOK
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
        is_painting = any(viewer.painter.busy for viewer in self.gallery.all)
        return self.session.busy or self.samp.busy or is_painting

    @property
    def is_blinking(self) -> bool:
        return any(viewer.pin and viewer.mode == "blink" for viewer in self.gallery.all)

    @property
    def statuses(self) -> dict[str, Status]:
        trail = self.document.trail
        live = self.session.live
        # While the engine rests, as when a node is moved, they stay as they are.
        key = live.evaluation, trail, live.engine.store.used, live.idle and not live.running
        if key != self._statuses[0] or not key[-1]:
            self._statuses = key, statuses(live, trail)
        found = dict(self._statuses[1])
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
        self.document.history.flush()
        self.session.document, self.at_start = document, False
        document.keep_history()
        self.session.upgrade_nodes()  # a recovered graph is as an earlier release left it
        if document.data_file:
            self.session.preferences.add_data(document.data_file)
        # Until the engine catches up, the last document's results would pass for this one's.
        self.session.live.forget_results()
        self.session.hosts.withdraw()
        self._follow_fate(document)
        self.gallery.close()
        self.gallery = Gallery(self.session, self.reveal)
        self.canvas.cameras.clear()
        self.canvas.unfolded.clear()
        self.thumbnails.shown = {}
        if document.notes:
            self.session.show(
                Sheet("About this graph", lambda: [Note(text) for text in document.notes], 620)
            )
        self._requested = None, None

    def reveal(self, path: NodePath) -> None:
        self.turnkey = False
        self.canvas.reveal(path)

    def viewer_in(self, panel: str) -> Viewer | None:
        gallery = self.gallery
        if panel.startswith(PINNED):
            live = self.viewer_in(panel.removeprefix(PINNED))
            return live and gallery.twins.get(live)
        if panel.startswith((MAP, WIDE)):
            return gallery.viewers.get(panel.partition(":")[2])
        return {"preview": gallery.preview, "spaxel": gallery.spaxels.viewer}.get(panel)

    def rows_of(self, panel: str, statuses: dict[str, Status]) -> list[Row]:
        """Return all of a panel, or what stands above its picture."""
        match panel:
            case "graph":
                steps = [] if self.document.trail else self.next_steps.for_the_file()
                offer = (
                    [
                        Buttons(
                            (
                                Item("Next:", enabled=False),
                                *(replace(s, checked=True) for s in steps),
                            )
                        )
                    ]
                    if steps
                    else []
                )
                return [*offer, *self.canvas.rows()]
            case "inspector":
                return inspector_rows(self.session, statuses, self.next_steps.for_node)
            case "nodes":
                return node_list_rows(self.session, self.reveal)
            case "history":
                return self.history.rows()
            case "parameters":
                return self.turnkey_rows()
            case "values":
                return card_rows(self.gallery.on_card)
            case "preview":
                return self.preview_rows()
            case "spaxel":
                is_shown = self.gallery.spaxels.viewer.spaxels
                return [] if is_shown else [Note("Point at a map to see that spaxel's fit.", "dim")]
        viewer = self.viewer_in(panel)
        return viewer.rows() if viewer else []

    def show_history(self) -> None:
        self.docks.maximised = ""
        self.docks.show("history")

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
        if address is None:
            return []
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
        self.samp.conclude(is_dragging=self.mouse.dragging)
        self.gallery.follow_document()
        root, targets, helper = self.document.root, self.gallery.targets(), self.gallery.helper
        entered = entered_loops(session)
        items = {loop: self.document.items.get(loop, 0) for loop in entered}
        if entered:  # a loop runs apart, so its nodes have values only if they are asked for
            trail = self.document.trail
            inner = (Address((*trail, id), OUTPUT_PORT) for id in self.document.graph.outputs)
            targets = list(dict.fromkeys([*targets, *inner, *map(labels_address, entered)]))
        wanted = targets, helper, items, session.registry.revision, session.hosts.allowed
        if root.nodes is not self._requested[0] or wanted != self._requested[1]:
            self._requested = root.nodes, wanted
            if not session.live.paused:
                self.files.recovery.mark_computing(self.document)
            graph = showing(root, items)
            session.live.request(with_node(graph, HELPER_ID, helper) if helper else graph, targets)
        self.gallery.update(dragging=self.mouse.dragging)
        self.samp.update(self.gallery.all)
        if not self.mouse.dragging:  # no panel may move from under the pointer
            self._follow_panels()
            self.canvas.show_what_is_new()
        self._follow_thumbnails()
        is_computing = (self.busy or self.thumbnails.busy) and not session.live.paused
        self.files.recovery.follow_engine(
            self.document,
            is_computing=self.document.was_fatal or is_computing,
        )
        self.files.update(may_ask=session.dialog is None and not self.mouse.dragging)

    def close(self) -> None:
        self.files.close()
        self.samp.close()
        self.gallery.close()
        self.thumbnails.close()
        self.session.close()

    def _open_document(self) -> Document:
        if self.at_start:
            self.present(Document(Graph(), self.session.registry))
        return self.document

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

    def _follow_thumbnails(self) -> None:
        session, document = self.session, self.document
        if session.live.paused or document.is_mid_edit:
            self.thumbnails.hold()
            return
        on_canvas = {} if self.turnkey else self.canvas.pictured()
        displays = document.root.layout.displays
        results = {output_address(id): displays.get(id, PLAIN) for id in document.root.outputs}
        self.thumbnails.follow(results | dict.fromkeys(on_canvas.values(), PLAIN))
        self.thumbnails.illustrate(document.history, results)

    def _follow_panels(self) -> None:
        gallery, titles, needs = self.gallery, {}, {}
        if self.turnkey:
            titles = {"parameters": self.document.title, "history": "History"}
        elif not self.at_start:
            titles = {
                name: name.capitalize() for name in ("inspector", "nodes", "history", "graph")
            }
            if gallery.preview.address:
                titles["preview"] = f"Preview: {gallery.preview.name}"
        for id, viewer in gallery.viewers.items():
            if need := gallery.needs[id]:
                titles[name := (WIDE if need.is_wide else MAP) + id] = viewer.name
                needs[name] = need._replace(is_paired=viewer in gallery.twins)
        if on_card := gallery.on_card:
            titles["values"] = "Values"
        viewers = list(gallery.viewers.values())
        if gallery.spaxels.has_fit(viewers) and not any(is_spectrum(v.value) for v in viewers):
            titles["spaxel"], needs["spaxel"] = "Spaxel", Need(True)
        elif gallery.spaxels.viewer.spaxels:
            titles["spaxel"] = "Spaxel"
        view = self.document, self.turnkey
        is_new, self._docked_for = view != self._docked_for, view
        if is_new or needs.keys() != self._sized_for[0]:
            self._sized_for = set(needs), self._room_for_the_graph()
        graph = self._sized_for[1] if "graph" in titles else None
        contents = Contents(titles, needs, graph, card_height(card_rows(on_card)))
        self.docks.halved = {name for name in titles if self.viewer_in(name) in gallery.twins}
        if self.docks.hold(contents, afresh=is_new):
            self.session.changed.set()

    def _room_for_the_graph(self) -> Point:
        """It is measured when a result comes or goes, so that other edits move no panel."""
        bounds = Board(self.document.root, self.session.registry).bounds or Rect(0, 0, 0, 0)
        least = _ROOM_TO_BUILD if self.canvas.cameras else _ROOM_TO_LOOK
        return max(least[0], bounds.width), max(least[1], bounds.height)
