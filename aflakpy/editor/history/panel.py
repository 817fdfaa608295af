"""The History panel: the steps with the newest first, beside the lines of their tree."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from aflakpy.editor.controls.dialogs import Dialog, Menu, Question
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.mouse import Drag, Pointer
from aflakpy.editor.controls.rows import Buttons, Field, Item, Row
from aflakpy.editor.history.steps import Step
from aflakpy.editor.history.tree import History
from aflakpy.editor.session.session import Session
from aflakpy.graph.layout import Point

LINE = 46.0
SCROLL_BAR = 12.0


class Line(NamedTuple):
    """A step, and the lanes that the tree takes through its row."""

    step: Step
    lane: int
    joining: tuple[int, ...]  # from its children, above
    passing: tuple[int, ...]


class HistoryPanel:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.size: Point | None = None
        self.pointer: Point | None = None
        self.query = ""
        self._first = 0
        self._followed: Step | None = None
        self._listed: tuple[object, list[Step]] = None, []
        self._lines: tuple[object, list[Line]] = None, []

    @property
    def history(self) -> History:
        return self.session.document.history

    @property
    def thumb(self) -> Rect | None:
        """The part of the scroll bar that stands for what is in sight."""
        count, room = len(self._steps()), self._room
        if self.size is None or count <= room:
            return None
        width, height = self.size
        length = max(24.0, height * room / count)
        top = (height - length) * self._first / (count - room)
        return Rect(width - SCROLL_BAR + 3, top, width - 2, top + length)

    def rows(self) -> list[Row]:
        document, current = self.session.document, self.history.current
        named = [
            Item(step.name, partial(document.jump, step), when(step), checked=step is current)
            for step in reversed(self.history.steps.values())
            if step.name
        ]
        buttons = (
            Item("Name…", partial(self._ask_name, current), help="Give this state a name."),
            Item("Named", children=tuple(named), enabled=bool(named)),
            self._compare_item("Compare", current),
        )
        return [
            Buttons(buttons),
            Field("steps", "", self.query, self._search, "filter", hint="Search"),
        ]

    def lines(self) -> list[Line]:
        """Return those in sight. A step that has just become the current one is among them."""
        steps, current = self._steps(), self.history.current
        if current is not self._followed and current in steps:
            place = steps.index(current)
            self._followed, self._first = (
                current,
                min(place, max(self._first, place + 1 - self._room)),
            )
        self._first = max(0, min(self._first, len(steps) - self._room))
        if (key := (self._listed[0], self._first, self._room)) != self._lines[0]:
            every = (Line(step, 0, (), ()) for step in steps) if self.query else _in_lanes(steps)
            self._lines = key, list(islice(every, self._first, self._first + self._room + 1))
        return self._lines[1]

    def step_at(self, point: Point | None) -> Step | None:
        lines = self.lines()
        return (
            lines[int(point[1] // LINE)].step
            if point and 0 <= point[1] < LINE * len(lines)
            else None
        )

    def resize(self, size: Point | None) -> None:
        self.size = size

    def hover(self, pointer: Pointer | None) -> None:
        self.pointer = pointer.at if pointer else None

    def scroll(self, pointer: Pointer, notches: float) -> None:
        self._first -= round(2 * notches)

    def press(self, pointer: Pointer) -> Drag | None:
        if self.thumb and self.size and pointer.at[0] > self.size[0] - SCROLL_BAR:
            return self._drag_bar(pointer, self.size[1])
        if step := self.step_at(pointer.at):
            document = self.session.document
            if pointer.button == "right":
                self.session.show(Menu(self._items(step)))
            elif pointer.shift or pointer.ctrl:
                document.compare_with(step)
            else:
                document.jump(step)
        return None

    @property
    def _room(self) -> int:
        return max(1, int(self.size[1] // LINE)) if self.size else 1

    def _steps(self) -> list[Step]:
        if (key := (self.history, self.history.revision, self.query)) != self._listed[0]:
            steps = list(reversed(self.history.steps.values()))
            for word in self.query.casefold().split():
                steps = [step for step in steps if word in f"{step.name} {step.words}".casefold()]
            self._listed = key, steps
        return self._listed[1]

    def _search(self, query: str) -> None:
        self.query, self._first = query, 0

    def _drag_bar(self, pointer: Pointer, height: float) -> Drag:
        while pointer.button:
            self._first = round(pointer.at[1] / height * len(self._steps()) - self._room / 2)
            pointer = yield

    def _items(self, step: Step) -> list[Item]:
        return [
            Item("Go here", partial(self.session.document.jump, step)),
            self._compare_item("Compare with this", step),
            Item("Name it…", partial(self._ask_name, step)),
        ]

    def _compare_item(self, label: str, step: Step) -> Item:
        document = self.session.document
        is_on = document.history.compared is step
        help = "Mark on the canvas how any other state differs from this one."
        action = partial(document.compare_with, None if is_on else step)
        return Item(label, action, checked=is_on, help=help)

    def _ask_name(self, step: Step) -> None:
        self.session.show(_Naming(self.history, step))


class _Naming(Dialog):
    def __init__(self, history: History, step: Step) -> None:
        self._history, self._step, self._typed = history, step, step.name
        self.title, self.width = "Name this state", 380

    def rows(self) -> list[Row]:
        field = Field("name", "", self._typed, partial(setattr, self, "_typed"), "search")
        return [field, Buttons((Item("Name it", self.accept), Item("Cancel")))]

    def accept(self) -> None:
        self._history.set_name(self._step, self._typed.strip()[:200])


def ask_to_forget(session: Session) -> None:
    document = session.document

    def forget() -> None:
        document.compare_with(None)
        document.history.forget()

    text = "Every state but this one is deleted, the named ones too. This cannot be undone."
    session.show(Question("Forget the history?", text, Item("Cancel"), Item("Forget it", forget)))


def when(step: Step) -> str:
    then = time.localtime(step.time)
    is_today = then[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M", then)


def _in_lanes(steps: list[Step]) -> Iterator[Line]:
    awaited: list[int] = []  # in each lane, the id of the step that its line leads down to
    for step in steps:
        joining = tuple(lane for lane, id in enumerate(awaited) if id == step.id)
        passing = tuple(lane for lane, id in enumerate(awaited) if id not in (0, step.id))
        awaited = [0 if id == step.id else id for id in awaited]
        lane = joining[0] if joining else [*awaited, 0].index(0)
        awaited[lane : lane + 1] = [step.parent]
        yield Line(step, lane, joining, passing)
