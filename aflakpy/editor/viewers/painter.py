"""Paints one viewer on a thread of its own, as soon as the engine has a new value for it."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from aflakpy.data.array import Array
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.picture import Appearance, Picture, image_area, picture_of, swiped
from aflakpy.editor.viewers.plot import squared
from aflakpy.editor.viewers.rasters import size_of
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, Place
from aflakpy.packs.mistakes import mistake_of
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import AflakError, Cancelled
from aflakpy.scenes.arrays import header_scene
from aflakpy.scenes.comparing import about_zero, difference, pinned_scene, sharing_limits
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import Layer, Raster, Scene, Text, View
from aflakpy.scenes.sky.orientation import aspect_of
from aflakpy.scenes.spaxels import fit_scene
from aflakpy.types.aliases import Floats

_ERRORS_PATIENCE = 0.03  # seconds; a slower error band is added in a second pass
_PENDING = object()


class Spaxel(NamedTuple):
    cube: Array
    x: int
    y: int
    model: Array | None = None  # that was fitted to the cube


@dataclass(eq=False)
class Pin:
    value: object
    label: str
    text: str = ""  # if that is how it was shown


class Compared(NamedTuple):
    pin: Pin
    shown: Literal["live", "pinned", "swipe", "difference"]
    divider: float = 0.5  # across the plot


Source = Address | Spaxel


@dataclass(frozen=True)
class PaintRequest:
    source: Source
    appearance: Appearance
    overlays: tuple[tuple[str, Source], ...] = ()
    header: bool = False
    tells_noise: bool = False  # whether to work out the correlation, for the inspector
    compared: Compared | None = None


class Painting(NamedTuple):
    request: PaintRequest
    value: object
    result: Picture | Failure


class Painter:
    """Turns a viewer's value into a picture, on its own thread. The UI thread calls its methods."""

    def __init__(self, session: Session) -> None:
        self.painting: Painting | None = None
        self._session = session
        self._request: PaintRequest | None = None
        self._painted: tuple[PaintRequest, list[object]] | None = None
        self._band: _Variances | None = None  # of a spectrum
        self._pointed: _Variances | None = None  # of the map under the pointer
        self._wake = threading.Event()
        self._working = self._closed = False
        threading.Thread(target=self._work, name="aflakpy-painter", daemon=True).start()

    @property
    def busy(self) -> bool:
        has_jobs = any(job and job.is_alive() for job in (self._band, self._pointed))
        return self._wake.is_set() or self._working or has_jobs

    def variances_of(self, layer: Layer) -> Floats | None:
        """Return those of a map if they are ready. They are computed when first asked for."""
        if not (isinstance(layer, Raster) and layer.variances):
            return None
        if self._pointed is None or self._pointed.subject is not layer:
            changed = self._session.changed.set
            self._pointed = self._started(self._pointed, layer, layer.variances, changed)
        return self._pointed.found

    def ask(self, request: PaintRequest | None) -> None:
        if request != self._request:
            self._request = request
            self.wake()

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self.wake()

    def _work(self) -> None:
        while self._wake.wait() and not self._closed:
            self._working = True
            self._wake.clear()
            if request := self._request:
                self._paint_if_new(request)
            self._working = False
        for job in filter(None, (self._band, self._pointed)):
            job.context.cancelled = True

    def _paint_if_new(self, request: PaintRequest) -> None:
        results = self._session.live.results
        sources = [request.source, *(source for _, source in request.overlays)]
        values = [s if isinstance(s, Spaxel) else results.get(s, _PENDING) for s in sources]
        before, self._painted = self._painted, (request, values)
        is_same = before and before[0] == request and all(map(_same, before[1], values))
        if values[0] is _PENDING or is_same:
            return
        if (
            isinstance(values[0], Failure)
            and request.compared
            and request.compared.shown == "pinned"
        ):
            values = [request.compared.pin.value, *values[1:]]
        try:
            result = values[0] if isinstance(values[0], Failure) else self._picture(request, values)
        except Exception as error:  # a lazy read, or a pack's own scene
            path = request.source.path if isinstance(request.source, Address) else ("viewer",)
            mistake = mistake_of(error)
            result = Failure(str(mistake), (Place(path, ("Drawing",)),), mistake.traceback)
        self.painting = Painting(request, values[0], result)
        self._session.changed.set()
        if request.tells_noise and isinstance(value := values[0], Array) and value.has_variance:
            with contextlib.suppress(Exception):  # whatever needs the errors will report it
                _ = value.noise.correlation
            self._session.changed.set()

    def _picture(self, request: PaintRequest, values: list[object]) -> Picture:
        value, *others = (v.cube[:, v.y, v.x] if isinstance(v, Spaxel) else v for v in values)
        appearance, area = request.appearance, image_area(request.appearance.size)
        if request.header and isinstance(value, Array):
            return picture_of(header_scene(value), appearance)
        names = (name for name, _ in request.overlays)
        overlays = {
            name: other
            for name, other in zip(names, others, strict=True)
            if other is not _PENDING and not isinstance(other, Failure)
        }
        has_errors = appearance.display.errors and self._errors_are_ready(values[0])
        aspect = (
            aspect_of(value.sky)
            if isinstance(value, Array) and appearance.display.volume == "off"
            else 1
        )
        window = squared(appearance.window, area, aspect) if appearance.window else None
        size = size_of(area, appearance.density)
        view = View(appearance.display.channel, window, size, appearance.is_moving)
        display = replace(appearance.display, errors=has_errors)
        if isinstance(spaxel := values[0], Spaxel) and spaxel.model:
            model, whole = spaxel.model[:, spaxel.y, spaxel.x], window is not None
            return picture_of(
                fit_scene(spaxel.cube[:, spaxel.y, spaxel.x], model, display, whole=whole),
                appearance,
            )
        with self._session.live.engine.new_context().active():  # for its memory budget
            scene = compose(value, view, display, overlays)
        if request.compared:
            return _compared(
                value, scene, view, replace(appearance, display=display), request.compared
            )
        return picture_of(scene, appearance)

    def _errors_are_ready(self, value: object) -> bool:
        if not (isinstance(value, Array) and value.ndim == 1 and value.has_variance):
            return False
        if self._band is None or self._band.subject is not value:
            self._band = self._started(self._band, value, value.read_variance, self._paint_again)
            self._band.join(_ERRORS_PATIENCE)
        return self._band.found is not None

    def _started(
        self,
        before: "_Variances | None",
        subject: object,
        read: Callable[[], Floats],
        then: Callable[[], None],
    ) -> "_Variances":
        if before:
            before.context.cancelled = True
        job = _Variances(subject, read, then, self._session.live.engine.new_context())
        job.start()
        return job

    def _paint_again(self) -> None:
        self._painted = None
        self.wake()


def _compared(
    value: object, live: Scene, view: View, appearance: Appearance, compared: Compared
) -> Picture:
    pin, display = compared.pin, appearance.display
    if compared.shown == "difference":
        plain = replace(display, interval="auto", stretch="linear", colormap="auto", reverse=False)
        try:
            scene = about_zero(compose(difference(value, pin.value), view, plain, {}))
        except AflakError as error:
            scene = Scene((Text(str(error)),))
        scene = replace(scene, caption=f"live less that {pin.label}")
        return picture_of(scene, replace(appearance, display=plain))
    live, pinned = sharing_limits(live, pinned_scene(pin.value, value, live, view, display))
    if compared.shown == "pinned":
        return picture_of(replace(pinned, caption=pin.label), appearance)
    if compared.shown == "live":
        return picture_of(replace(live, caption="live"), appearance)
    live = replace(live, caption=f"live | {pin.label}")
    return swiped(picture_of(live, appearance), picture_of(pinned, appearance), compared.divider)


class _Variances(threading.Thread):
    """Computes variances, which may mean reading a whole cube again."""

    def __init__(
        self,
        subject: object,
        read: Callable[[], Floats],
        then: Callable[[], None],
        context: Context,
    ) -> None:
        super().__init__(name="aflakpy-errors", daemon=True)
        self.subject, self.context, self._read, self._then = subject, context, read, then
        self.found: Floats | None = None

    def run(self) -> None:
        # If the file has changed, the engine is about to replace this value anyway.
        with contextlib.suppress(Cancelled, Exception), self.context.active():
            self.found = self._read()
            self._then()


def _same(one: object, other: object) -> bool:
    are_comparable = isinstance(one, Spaxel | Failure) and type(other) is type(one)
    return one is other or (are_comparable and one == other)
