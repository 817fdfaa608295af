"""Paints one viewer on a thread of its own, as soon as the engine has a new value for it."""

import contextlib
import threading
import traceback
from dataclasses import dataclass, replace
from typing import NamedTuple

from aflakpy.editor.desk import Desk
from aflakpy.editor.viewers.picture import Look, Picture, image_area, picture_of
from aflakpy.editor.viewers.plot import squared
from aflakpy.editor.viewers.rasters import size_of
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, Place
from aflakpy.scenes.compose import compose
from aflakpy.scenes.looks import header_scene
from aflakpy.values.array import Array
from aflakpy.values.context import Context
from aflakpy.values.errors import Cancelled, describe
from aflakpy.values.scene import View

_ERRORS_PATIENCE = 0.03  # seconds; a slower error band is added in a second pass
_PENDING = object()


class Spaxel(NamedTuple):
    cube: Array
    x: int
    y: int


Source = Address | Spaxel


@dataclass(frozen=True)
class Order:
    source: Source
    look: Look
    overlays: tuple[tuple[str, Source], ...] = ()
    header: bool = False


class Painting(NamedTuple):
    order: Order
    value: object
    result: Picture | Failure


class Painter:
    def __init__(self, desk: Desk) -> None:
        self.painting: Painting | None = None
        self._desk = desk
        self._order: Order | None = None
        self._painted: tuple[Order, list[object]] | None = None
        self._errors: _ErrorBand | None = None
        self._wake = threading.Event()
        self._working = self._closed = False
        threading.Thread(target=self._work, name="aflakpy-painter", daemon=True).start()

    @property
    def busy(self) -> bool:
        errors = self._errors
        return self._wake.is_set() or self._working or bool(errors and errors.is_alive())

    def ask(self, order: Order | None) -> None:
        if order != self._order:
            self._order = order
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
            if order := self._order:
                self._paint_if_new(order)
            self._working = False
        if self._errors:
            self._errors.context.cancelled = True

    def _paint_if_new(self, order: Order) -> None:
        results = self._desk.live.results
        sources = [order.source, *(source for _, source in order.overlays)]
        values = [s if isinstance(s, Spaxel) else results.get(s, _PENDING) for s in sources]
        before, self._painted = self._painted, (order, values)
        is_same = before and before[0] == order and all(map(_same, before[1], values))
        if values[0] is _PENDING or is_same:
            return
        try:
            result = values[0] if isinstance(values[0], Failure) else self._picture(order, values)
        except Exception as error:  # a lazy read, or a pack's own scene
            path = order.source.path if isinstance(order.source, Address) else ("viewer",)
            result = Failure(describe(error), (Place(path, ("Drawing",)),), traceback.format_exc())
        self.painting = Painting(order, values[0], result)
        self._desk.changed.set()

    def _picture(self, order: Order, values: list[object]) -> Picture:
        value, *others = (v.cube[:, v.y, v.x] if isinstance(v, Spaxel) else v for v in values)
        look, area = order.look, image_area(order.look.size)
        if order.header and isinstance(value, Array):
            return picture_of(header_scene(value), look)
        names = (name for name, _ in order.overlays)
        overlays = {
            name: other
            for name, other in zip(names, others, strict=True)
            if other is not _PENDING and not isinstance(other, Failure)
        }
        has_errors = look.display.errors and self._errors_are_ready(values[0])
        window = squared(look.window, area) if look.window else None
        view = View(look.display.channel, window, size_of(area, look.density))
        display = replace(look.display, errors=has_errors)
        return picture_of(compose(value, view, display, overlays), look)

    def _errors_are_ready(self, value: object) -> bool:
        if not (isinstance(value, Array) and value.ndim == 1 and value.has_variance):
            return False
        if self._errors is None or self._errors.spectrum is not value:
            if self._errors:
                self._errors.context.cancelled = True
            self._errors = _ErrorBand(value, self, self._desk.live.engine.new_context())
            self._errors.start()
            self._errors.join(_ERRORS_PATIENCE)
        return self._errors.is_ready

    def paint_again(self) -> None:
        self._painted = None
        self.wake()


class _ErrorBand(threading.Thread):
    """Has a spectrum compute its variance, which may mean reading a whole cube again."""

    def __init__(self, spectrum: Array, painter: Painter, context: Context) -> None:
        super().__init__(name="aflakpy-errors", daemon=True)
        self.spectrum, self.context, self.is_ready = spectrum, context, False
        self._painter = painter

    def run(self) -> None:
        # If the file has changed, the engine is about to replace this spectrum anyway.
        with contextlib.suppress(Cancelled, Exception), self.context.active():
            self.spectrum.read_variance()
            self.is_ready = True
            self._painter.paint_again()


def _same(one: object, other: object) -> bool:
    return one is other or (isinstance(one, Spaxel | Failure) and one == other)
