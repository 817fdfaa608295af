"""Whatever interrupts: a menu, a question, or a sheet of rows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aflakpy.editor.controls.rows import Buttons, Item, Note, Row
from aflakpy.graph.layout import Point


@dataclass(frozen=True, eq=False)
class Menu:
    items: Sequence[Item]
    at: Point | None = None  # in the window; by default, at the pointer


class Dialog:
    """Choosing any of its items closes it, unless the item opens a dialog again."""

    title = ""  # with none, it opens at the pointer and a click elsewhere dismisses it
    width = 440

    def rows(self) -> list[Row]:
        raise NotImplementedError

    @property
    def takes_enter(self) -> bool:
        return True

    def accept(self) -> None:
        """Enter was pressed."""

    def step(self, by: int) -> None:
        """Move the highlight, as an arrow key does."""


class Question(Dialog):
    def __init__(self, title: str, text: str, *answers: Item) -> None:
        """Enter gives the first answer, so that should lose nothing."""
        self.title, self.text, self.answers = title, text, answers
        self._deaf_until = 0.0

    def ignore_enter(self, seconds: float) -> None:
        """Ignore Enter for a while, so that a stray key does not answer an unread question."""
        self._deaf_until = time.monotonic() + seconds

    @property
    def takes_enter(self) -> bool:
        return time.monotonic() >= self._deaf_until

    def rows(self) -> list[Row]:
        return [Note(self.text), Buttons(self.answers)]

    def accept(self) -> None:
        self.answers[0].action()


class Sheet(Dialog):
    def __init__(self, title: str, content: Callable[[], list[Row]], width: int = 440) -> None:
        self.title, self.width, self._content = title, width, content

    def rows(self) -> list[Row]:
        return [*self._content(), Buttons((Item("Close"),))]
