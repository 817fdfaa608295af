"""All the viewers: one for each output, and the preview. Links their cursors and their zoom."""

import contextlib
from collections.abc import Callable

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.sky import Sky
from aflakpy.data.constraints import Axes
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.handles.bindings import cube_behind, receiver_of
from aflakpy.editor.viewers.painter import Spaxel
from aflakpy.editor.viewers.picture import Picture, is_map
from aflakpy.editor.viewers.plot import PixelMap, pixel_map
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, NodePath
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import interface_of
from aflakpy.graph.layout import Point
from aflakpy.graph.model import OUTPUT_PORT, Link, Transform, Value
from aflakpy.run.displays import stand_ins
from aflakpy.run.export.writers import is_plain
from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.compose import grid_of, shown_unit
from aflakpy.scenes.scene import Curve, Scene, Window
from aflakpy.types.registry import type_of

HELPER_ID = "(preview)"  # the editor makes no such id for a user's node


class Gallery:
    def __init__(self, session: Session, reveal: Callable[[NodePath], None]) -> None:
        self._session, self._reveal = session, reveal
        self.viewers: dict[str, Viewer] = {}
        self.preview = Viewer(session, None, reveal)
        self.preview_port = ""
        self.helper: Transform | None = None  # a node that only the preview needs
        self.wide: dict[str, bool] = {}  # whether each output suits a wide panel, not a square one
        self._listen()

    @property
    def all(self) -> list[Viewer]:
        return [*self.viewers.values(), self.preview]

    def targets(self) -> list[Address]:
        """Return all that the viewers need computed."""
        root, registry = self._session.document.root, self._session.registry
        values = dict.fromkeys(h.value for h in (*root.layout.handles, *self.preview.handles))
        receivers = (receiver_of(root, value, registry) for value in values)
        shown = (viewer.address for viewer in self.viewers.values())
        wanted = (self.preview.address, *receivers, *stand_ins(root, registry).values(), *shown)
        return list(dict.fromkeys(address for address in wanted if address))

    def follow_document(self) -> None:
        outputs = self._session.document.root.outputs
        if list(outputs) != list(self.viewers):
            for id in self.viewers.keys() - outputs.keys():
                self.viewers[id].painter.close()
                self.wide.pop(id, None)
            self.viewers = {
                id: self.viewers.get(id) or Viewer(self._session, id, self._reveal)
                for id in outputs
            }
            self._listen()
        for id, viewer in self.viewers.items():
            viewer.name, self.wide[id] = outputs[id].name, self._is_wide(id)
        self._aim_preview()

    def update(self, *, dragging: bool) -> None:
        for viewer in self.all:
            viewer.echo, viewer.spaxels = None, {}
        for viewer in self.viewers.values():
            picture = viewer.picture
            if viewer.has_zoomed and picture and self._session.preferences.link_zoom:
                self._share_zoom(viewer, picture)
            viewer.has_zoomed = False
            if picture and viewer.pointer and picture.plot.area.contains(viewer.pointer):
                at = picture.plot.to_scene(viewer.pointer)
                self._share_cursor(viewer, picture, at)
                if is_map(picture) and not (
                    dragging or viewer.tool or viewer.grabbed(viewer.pointer)
                ):
                    self._show_spaxel(viewer, picture.scene, at)
        for viewer in self.all:
            viewer.painter.ask(viewer.request())

    def close(self) -> None:
        for viewer in self.all:
            viewer.painter.close()

    def _listen(self) -> None:
        self._session.on_results = tuple(viewer.painter.wake for viewer in self.all)

    def _is_wide(self, id: str) -> bool:
        value = self.viewers[id].value
        if value is not None and not isinstance(value, Failure):
            return is_plain(value) or type_of(value).is_wide(value)
        if id in self.wide:
            return self.wide[id]
        inference = Inference(self._session.document.root, self._session.registry)
        given = inference.output(Link(id, OUTPUT_PORT))
        return given.settable or any(isinstance(c, Axes) and c.most < 2 for c in given.constraints)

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
        others = (other for other in self.viewers.values() if other is not viewer)
        return [(other, picture) for other in others if (picture := other.picture)]

    def _share_zoom(self, viewer: Viewer, picture: Picture) -> None:
        window = viewer.window
        left, right, bottom, top = window or picture.plot.window
        for other, theirs in self._others(viewer):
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

    def _show_spaxel(self, viewer: Viewer, scene: Scene, at: Point) -> None:
        """Every spectrum gives way to that of the spaxel. If none is in sight, the preview does."""

        def spaxel(address: Address | None) -> Spaxel | None:
            cube = address and cube_behind(self._session.live, address)
            if not cube or not (onto := _onto(scene, cube.sky, _bounds(cube))):
                return None
            x, y = (int(n) for n in np.floor(onto(at) + 0.5))
            return Spaxel(cube, x, y) if 0 <= x < cube.shape[2] and 0 <= y < cube.shape[1] else None

        spectra = [v for v in self.viewers.values() if v.size and _is_spectrum(v.value)]
        for other in spectra:
            found = {
                address: spaxel(address) for address in (other.address, *other.overlays.values())
            }
            if found[other.address]:
                other.spaxels = {address: each for address, each in found.items() if each}
        if not spectra and (own := spaxel(viewer.address)):
            self.preview.spaxels = {self.preview.address: own}


def _is_spectrum(value: object) -> bool:
    return isinstance(value, Array) and value.ndim == 1 and value.spectral is not None


def _bounds(cube: Array) -> Window:
    return Window(-0.5, cube.shape[2] - 0.5, -0.5, cube.shape[1] - 0.5)


def _onto(scene: Scene, sky: Sky | None, bounds: Window | None) -> PixelMap | None:
    """Images without coordinates are taken to match only if they have the same shape."""
    is_related = (scene.sky and sky) or (scene.square and scene.bounds == bounds)
    x, y = grid_of(scene).middle.tolist()
    return pixel_map(scene.sky, sky, (x, y)) if is_related else None


def _map_between(one: Picture, other: Picture) -> PixelMap | None:
    return (
        _onto(one.scene, other.scene.sky, other.scene.bounds)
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
                units = shown_unit(source, viewer.display), shown_unit(target, other.display)
                converted = source.convert(positions, *units)
                return list(converted.tolist()) if np.isfinite(converted).all() else []
    return []
