"""All the viewers: one for each output, and the preview. Links their cursors and their zoom."""

import contextlib
from collections.abc import Callable

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.constraints import Axes
from aflakpy.editor.panels.placing import Need, need_of
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers import card
from aflakpy.editor.viewers.handles.bindings import receiver_of
from aflakpy.editor.viewers.picture import Picture, is_map
from aflakpy.editor.viewers.plot import PixelMap, pixels_onto
from aflakpy.editor.viewers.readout import marker_at
from aflakpy.editor.viewers.spaxels import Spaxels
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.editor.viewers.table import TableLayout
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, NodePath
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Point
from aflakpy.graph.model import OUTPUT_PORT, Link, Transform, Value
from aflakpy.run.displays import stand_ins
from aflakpy.run.export.writers import is_plain
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.compose import shown_unit
from aflakpy.scenes.scene import Cells, Curve, Points, Window
from aflakpy.types.registry import type_of

HELPER_ID = "(preview)"  # the editor makes no such id for a user's node


class Gallery:
    def __init__(self, session: Session, reveal: Callable[[NodePath], None]) -> None:
        self._session, self._reveal = session, reveal
        self.viewers: dict[str, Viewer] = {}
        self.preview = Viewer(session, None, reveal)
        self.preview_port = ""
        self.helper: Transform | None = None  # a node that only the preview needs
        self.twins: dict[Viewer, Viewer] = {}
        self.spaxels = Spaxels(session, Viewer(session, None, reveal))
        self.needs: dict[str, Need | None] = {}  # of each output; those on the card have none
        self._judged: dict[str, object] = {}  # the values that those were found for
        self._listen()

    @property
    def all(self) -> list[Viewer]:
        return [*self.viewers.values(), self.preview, self.spaxels.viewer, *self.twins.values()]

    @property
    def on_card(self) -> list[Viewer]:
        return [viewer for id, viewer in self.viewers.items() if self.needs[id] is None]

    @property
    def _linked(self) -> list[Viewer]:
        return [*self.viewers.values(), *(twin for twin in self.twins.values() if twin.output)]

    def targets(self) -> list[Address]:
        """Return all that the viewers need computed."""
        root, registry = self._session.document.root, self._session.registry
        values = dict.fromkeys(h.value for h in (*root.layout.handles, *self.preview.handles))
        receivers = (receiver_of(root, value, registry) for value in values)
        shown = (viewer.address for viewer in self.viewers.values())
        wanted = (self.preview.address, *receivers, *stand_ins(root, registry).values(), *shown)
        for_spaxels = self.spaxels.targets(list(self.viewers.values()))
        return list(dict.fromkeys(address for address in (*wanted, *for_spaxels) if address))

    def follow_document(self) -> None:
        outputs = self._session.document.root.outputs
        if list(outputs) != list(self.viewers):
            for id in self.viewers.keys() - outputs.keys():
                self.viewers[id].painter.close()
                self.needs.pop(id, None)
                self._judged.pop(id, None)
            self.viewers = {
                id: self.viewers.get(id) or Viewer(self._session, id, self._reveal)
                for id in outputs
            }
            self._listen()
        for id, viewer in self.viewers.items():
            viewer.name, self.needs[id] = outputs[id].name, self._need_of(id)
        self._aim_preview()
        self._follow_pins()

    def update(self, *, dragging: bool) -> None:
        pointed = None
        for viewer in self.all:
            viewer.echo, viewer.marked_row, viewer.spaxels = None, None, {}
        for viewer in self._linked:
            picture = viewer.picture
            if viewer.has_zoomed and picture and self._session.preferences.link_zoom:
                self._share_zoom(viewer, picture)
            viewer.has_zoomed = False
            if picture and viewer.pointer and picture.plot.area.contains(viewer.pointer):
                at = picture.plot.to_scene(viewer.pointer)
                self._share_cursor(viewer, picture, at)
                self._share_row(viewer, picture, viewer.pointer)
                is_busy = (
                    dragging or viewer.tool or viewer.twin_of or viewer.grabbed(viewer.pointer)
                )
                pointed = (viewer, at) if is_map(picture) and not is_busy else pointed
        self.spaxels.update(list(self.viewers.values()), pointed)
        for viewer in self.on_card:
            viewer.size = card.SIZE
        for viewer in self.all:
            viewer.painter.ask(viewer.request())

    def close(self) -> None:
        for viewer in self.all:
            viewer.painter.close()

    def _listen(self) -> None:
        self._session.on_results = tuple(viewer.painter.wake for viewer in self.all)

    def _need_of(self, id: str) -> Need | None:
        """Return the room that an output wants, or None if it goes on the card.

        Its shape is taken once, so that the panels hold still while the result changes.
        """
        viewer, known = self.viewers[id], self.needs.get(id)
        value, picture = viewer.value, viewer.picture
        if value is None or isinstance(value, Failure):
            return known if id in self.needs else self._expected_need(id)
        if self._judged.get(id) is value and not (known and known.is_guess and picture):
            return known
        self._judged[id] = value
        if card.belongs_on_card(value):
            return None
        is_wide = is_plain(value) or type_of(value).is_wide(value)
        if known and known.is_wide == is_wide and not known.is_guess:
            return known
        painting = viewer.painter.painting
        return need_of(
            value,
            picture.scene if picture and painting and painting.value is value else None,
            is_wide,
        )

    def _expected_need(self, id: str) -> Need | None:
        inference = Inference(self._session.document.root, self._session.registry)
        given = inference.output(Link(id, OUTPUT_PORT))
        most = min((c.most for c in given.constraints if isinstance(c, Axes)), default=2)
        return None if given.settable or not most else Need(most < 2, is_guess=True)

    def _follow_pins(self) -> None:
        """A viewer that compares side by side has a twin, which shows the pinned result."""
        on_card = self.on_card
        wanted = [
            v
            for v in (*self.viewers.values(), self.preview)
            if v.pin and v.mode == "side by side" and v not in on_card
        ]
        if wanted != list(self.twins):
            for viewer in self.twins.keys() - wanted:
                self.twins[viewer].painter.close()
            self.twins = {
                v: self.twins.get(v) or Viewer(self._session, v.output, self._reveal)
                for v in wanted
            }
            self._listen()
        for viewer, twin in self.twins.items():
            twin.twin_of, twin.address, twin.name = viewer, viewer.address, viewer.name

    def _aim_preview(self) -> None:
        """A band or a region is shown on the data that it applies to, to be dragged there."""
        document, preview, address, name = self._session.document, self.preview, None, ""
        preview.selected_value, self.helper = None, None
        for id in document.selection[-1:]:
            node = document.graph.nodes[id]
            interface = interface_of(document.graph, id, self._session.registry)
            ports = [OUTPUT_PORT] if id in document.graph.outputs else list(interface.outputs)
            for port in [self.preview_port] if self.preview_port in ports else ports[:1]:
                address, name = Address((*document.trail, id), port), interface.title
            if isinstance(node, Value) and node.kind == "Drawing" and not document.trail:
                preview.selected_value = id
            is_handle = isinstance(node, Value) and node.kind in ("Band", "Region")
            if is_handle and not document.trail:
                address = self._backdrop(id) or address
        if address != preview.address:
            preview.window, preview.header, preview.tool = None, False, ""
            preview.painter.painting = None
        preview.address, preview.name = address, name

    def _backdrop(self, id: str) -> Address | None:
        root, registry = self._session.document.root, self._session.registry
        address = receiver_of(root, id, registry)
        data = address and self._session.live.results.get(address)
        self.preview.selected_value = id if address else None
        if address is None or not isinstance(data, Array):
            return address
        kind = self.preview.value_node(id).kind
        for declared, settings in registry.backdrops(kind):
            port = next(iter(declared.inputs.values()))
            if not any(constraint.complaint(data) for constraint in port.type.constraints):
                links = {port.id: Link(address.path[0], address.port)}
                self.helper = Transform(declared.id, declared.version, settings, links)
                return Address((HELPER_ID,), declared.first_output.id)
        return address

    def _others(self, viewer: Viewer) -> list[tuple[Viewer, Picture]]:
        others = (other for other in self._linked if other is not viewer)
        return [(other, picture) for other in others if (picture := other.picture)]

    def _share_zoom(self, viewer: Viewer, picture: Picture) -> None:
        window = viewer.window
        left, right, bottom, top = window or picture.plot.window
        for other, theirs in self._others(viewer):
            if other.output == viewer.output:  # twins have one window
                continue
            if onto := _map_between(picture, theirs):
                x, y = onto([(left, bottom), (right, top), (left, top), (right, bottom)]).T
                other.window = window and Window(x.min(), x.max(), y.min(), y.max())
            elif ends := _spectral(viewer, other, [left, right]):
                other.window = window and Window(min(ends), max(ends), 0, 0)

    def _share_cursor(self, viewer: Viewer, picture: Picture, at: Point) -> None:
        for other, theirs in self._others(viewer):
            if onto := _map_between(picture, theirs):
                x, y = onto(at)
                other.echo = float(x), float(y)
            elif position := _spectral(viewer, other, [at[0]]):
                other.echo = position[0], None

    def _share_row(self, viewer: Viewer, picture: Picture, pointer: Point) -> None:
        """A row points to its marker on each map, and a marker to its row."""
        if isinstance(picture.main, Cells):
            if (row := TableLayout(picture, viewer.scrolled).row_at(pointer[1])) is None:
                return
            for other, theirs in self._others(viewer):
                for layer in (each for each in theirs.scene.layers if isinstance(each, Points)):
                    if other.overlays.get(layer.label) == viewer.address and row < len(layer.x):
                        x, y = float(layer.x[row]), float(layer.y[row])
                        other.echo = (x, y) if np.isfinite(x + y) else None
        elif is_map(picture) and (marker := marker_at(picture, pointer)):
            for other, theirs in self._others(viewer):
                if other.address == viewer.overlays.get(marker[0]) and theirs.rows is not None:
                    other.marked_row = marker[1]
                    other.scrolled = TableLayout(theirs, other.scrolled).scrolled_to(marker[1])


def _map_between(one: Picture, other: Picture) -> PixelMap | None:
    return (
        pixels_onto(one.scene, other.scene.sky, other.scene.bounds)
        if is_map(one) and is_map(other)
        else None
    )


def _spectral(viewer: Viewer, other: Viewer, positions: list[float]) -> list[float]:
    """Return positions on one spectrum in the unit of another, if both are spectra."""
    ours, theirs = viewer.picture, other.picture
    if ours and theirs and isinstance(ours.main, Curve) and isinstance(theirs.main, Curve):
        source, target = ours.scene.spectral, theirs.scene.spectral
        with contextlib.suppress(AflakError):
            if source and target:
                own = source.convert(positions, shown_unit(source, viewer.display), source.unit)
                shown = shown_unit(target, other.display)
                converted = target.convert(source.express(own, target), target.unit, shown)
                return list(converted.tolist()) if np.isfinite(converted).all() else []
    return []
