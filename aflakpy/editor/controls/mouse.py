"""Routes the mouse. A drag is a generator that is sent each pointer until the button is up."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, Protocol

from aflakpy.editor.session.session import Session
from aflakpy.graph.layout import Point

Button = Literal["left", "right", "middle"]

_CLICK_SLOP = 3.0


@dataclass(frozen=True)
class Pointer:
    at: Point  # from the top left of the surface, before the interface is scaled
    button: Button | None = None  # the one held
    double: bool = False
    shift: bool = False
    ctrl: bool = False
    alt: bool = False

    def left(self, start: "Pointer") -> bool:
        """Whether this is too far from `start` for the two to make a click."""
        return math.dist(self.at, start.at) > _CLICK_SLOP


Drag = Generator[None, Pointer, None]


class Surface(Protocol):
    def resize(self, size: Point | None) -> None:
        """Set the surface's size, or hide it with None."""

    def hover(self, pointer: Pointer | None) -> None: ...

    def scroll(self, pointer: Pointer, notches: float) -> None: ...

    def press(self, pointer: Pointer) -> Drag | None: ...


class Mouse:
    """Makes each press, with all that follows until the release, one undo step."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._drag: Drag | None = None

    @property
    def dragging(self) -> bool:
        return self._drag is not None

    def press(self, surface: Surface, pointer: Pointer) -> None:
        def begin() -> None:
            self._drag = surface.press(pointer)
            if self._drag:
                self._advance(self._drag, None)

        if not self.dragging:
            self._session.document.begin_gesture()
            self._settle(self._session.attempt(begin))

    def move(self, pointer: Pointer) -> None:
        """Follow the pointer, and end the drag if it holds no button."""
        if drag := self._drag:
            succeeded = self._session.attempt(lambda: self._advance(drag, pointer))
            if pointer.button is None:
                self._drop()
            self._settle(succeeded)

    def cancel(self) -> None:
        self._settle(succeeded=False)

    def _advance(self, drag: Drag, pointer: Pointer | None) -> None:
        try:
            next(drag) if pointer is None else drag.send(pointer)
        except StopIteration:
            self._drag = None

    def _drop(self) -> None:
        if self._drag:
            self._drag.close()
        self._drag = None

    def _settle(self, succeeded: bool) -> None:
        if not succeeded:
            self._drop()
        if not self.dragging:
            self._session.document.end_gesture(cancel=not succeeded)
