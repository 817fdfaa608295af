"""Shows the spectrum of the spaxel under the pointer, with any model that was fitted to it."""

from collections.abc import Sequence

import numpy as np

from aflakpy.data.array import Array
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.handles.bindings import (
    array_behind,
    feeds_behind,
    is_cube,
    stored_value,
)
from aflakpy.editor.viewers.painter import Spaxel
from aflakpy.editor.viewers.picture import is_map
from aflakpy.editor.viewers.plot import pixels_onto
from aflakpy.editor.viewers.surface import Viewer
from aflakpy.engine.plan import Address, Plan
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Transform
from aflakpy.graph.rules import in_order
from aflakpy.scenes.scene import Raster, Scene, Window

MODEL = "model"  # the name of an output that fits its node's first input


class Spaxels:
    """Spectra in sight give way to the spaxel's. If there are none, it has a viewer of its own."""

    def __init__(self, session: Session, viewer: Viewer) -> None:
        self.viewer, self._session = viewer, session
        self._pointed: tuple[Viewer, Point] | None = None  # the last place on a map
        self._asked: tuple[object, list[Address]] = None, []
        self._fits: tuple[Plan | None, dict[Address, tuple[Address, Address] | None]] = None, {}

    def targets(self, viewers: Sequence[Viewer]) -> list[Address]:
        """Return what a spectrum needs, which the maps do not if they came from the disk.

        Opening a file costs little. A model is worked out again only once it is pointed at.
        """
        root, registry = self._session.document.root, self._session.registry
        if "readers" not in root.memo:
            nodes = ((id, root.nodes[id]) for id in in_order(root, root.outputs))
            declared = ((id, registry.find(n.type)) for id, n in nodes if isinstance(n, Transform))
            root.memo["readers"] = [
                Address((id,), d.first_output.id) for id, d in declared if d and d.reader
            ]
        has_maps = any(isinstance(v.value, Array) and v.value.sky for v in viewers)
        asked = self._asked[1] if self._asked[0] is root.nodes else []
        return [*root.memo["readers"], *asked] if has_maps else asked

    def has_fit(self, viewers: Sequence[Viewer]) -> bool:
        """A fit to what is no cube, as of a picture's background, has no spectrum to show."""
        fits = (self._fit_behind(viewer) for viewer in viewers if _is_image(viewer.value))
        fitted = (stored_value(self._session.live, fit[0]) for fit in fits if fit)
        return any(is_cube(data) or not isinstance(data, Array) for data in fitted)

    def dismiss(self) -> None:
        self._pointed = None

    def update(self, viewers: Sequence[Viewer], pointed: tuple[Viewer, Point] | None) -> None:
        """`pointed` is the map under the pointer, and the place in its scene."""
        spectra = [viewer for viewer in viewers if viewer.size and is_spectrum(viewer.value)]
        self.viewer.spaxels = {}
        if pointed and (fit := self._fit_behind(pointed[0])):
            self._asked = self._session.document.root.nodes, list(fit)
        if spectra:
            self._pointed = None
            if pointed:
                self._take_over(spectra, *pointed)
            return
        if pointed and self._spaxel(*pointed):
            self._pointed = pointed
        place = (
            self._pointed
            if self._pointed and self._pointed[0] in viewers
            else self._brightest(viewers)
        )
        if place and (spaxel := self._spaxel(*place)):
            self.viewer.spaxels = {None: spaxel}
            if not pointed and spaxel.model:
                place[0].echo = place[1]

    def _take_over(self, spectra: list[Viewer], map: Viewer, at: Point) -> None:
        if not (picture := map.picture):  # its painter may have replaced it since it was pointed at
            return
        for viewer in spectra:
            found = {
                address: _spaxel_of(
                    array_behind(self._session.live, address, is_cube), picture.scene, at
                )
                for address in (viewer.address, *viewer.overlays.values())
                if address
            }
            if viewer.address and found[viewer.address]:
                viewer.spaxels = {address: each for address, each in found.items() if each}
        if (own := self._spaxel(map, at)) and own.model:
            spectra[0].spaxels = {spectra[0].address: own}

    def _spaxel(self, map: Viewer, at: Point) -> Spaxel | None:
        live, picture = self._session.live, map.picture
        if not (picture and map.address):
            return None
        data, model = (
            (stored_value(live, each) for each in fit)
            if (fit := self._fit_behind(map))
            else (None, None)
        )
        is_fit = isinstance(data, Array) and isinstance(model, Array) and data.shape == model.shape
        if is_fit and is_cube(data):
            assert isinstance(data, Array) and isinstance(model, Array)
            spaxel = _spaxel_of(data, picture.scene, at)
            return spaxel and spaxel._replace(model=model)
        return _spaxel_of(array_behind(live, map.address, is_cube), picture.scene, at)

    def _brightest(self, viewers: Sequence[Viewer]) -> tuple[Viewer, Point] | None:
        """Until the user points, a fit is shown where its first map is highest."""
        for viewer in viewers:
            if (picture := viewer.picture) and is_map(picture) and self._fit_behind(viewer):
                raster = picture.main
                assert isinstance(raster, Raster)
                if (
                    raster.values.ndim == 2
                    and not raster.diverging
                    and np.isfinite(raster.values).any()
                ):
                    (rows, columns), extent = raster.values.shape, raster.extent
                    row, column = divmod(int(np.nanargmax(raster.values)), columns)
                    x = extent.left + 0.5 + column * extent.width / columns
                    self._pointed = viewer, (x, extent.bottom + 0.5 + row * extent.height / rows)
                    return self._pointed
        return None

    def _fit_behind(self, viewer: Viewer) -> tuple[Address, Address] | None:
        """Return the data and the model of the nearest fit that a result comes from."""
        evaluation = self._session.live.evaluation
        if evaluation is None or viewer.address is None:
            return None
        if (plan := evaluation.snapshot.plan) is not self._fits[0]:
            self._fits = plan, {}
        if viewer.address not in self._fits[1]:
            steps = ((f.path, plan.steps[f.path]) for f in feeds_behind(plan, viewer.address))
            fits = (
                (data, Address(path, MODEL))
                for path, step in steps
                if step.type and MODEL in step.type.outputs
                if step.type.outputs[MODEL].type.kinds == ("Array",)
                if isinstance(data := next(iter(step.feeds.values()), None), Address)
            )
            self._fits[1][viewer.address] = next(fits, None)
        return self._fits[1][viewer.address]


def is_spectrum(value: object) -> bool:
    return isinstance(value, Array) and value.ndim == 1 and value.spectral is not None


def _is_image(value: object) -> bool:
    return isinstance(value, Array) and value.ndim > 1


def _spaxel_of(cube: Array | None, scene: Scene, at: Point) -> Spaxel | None:
    if cube is None:
        return None
    bounds = Window(-0.5, cube.shape[2] - 0.5, -0.5, cube.shape[1] - 0.5)
    if not (onto := pixels_onto(scene, cube.sky, bounds)):
        return None
    x, y = (int(n) for n in np.floor(onto(at) + 0.5))
    return Spaxel(cube, x, y) if 0 <= x < cube.shape[2] and 0 <= y < cube.shape[1] else None
