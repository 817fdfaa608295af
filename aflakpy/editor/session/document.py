"""The graph being edited, its history, and where the user is in it."""

import secrets
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from aflakpy.editor.canvas.arrange import clear_of_others
from aflakpy.editor.history.steps import Step
from aflakpy.editor.history.tree import History
from aflakpy.editor.history.words import words_for
from aflakpy.formats.document import write_graph
from aflakpy.graph.edits import with_layout
from aflakpy.graph.macros import edit_at, graph_at
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry
from aflakpy.scenes.scene import Window
from aflakpy.types.inputs import Identity, InputFile

Edit = Callable[[Graph], Graph]

_SELECTIONS_KEPT = 200


class _Begun(NamedTuple):
    """An edit that is not yet a step, and how things stood before it."""

    label: str
    root: Graph
    trail: tuple[str, ...]
    selection: tuple[str, ...]


class Document:
    def __init__(self, root: Graph, registry: Registry, path: Path | None = None) -> None:
        self.root = root
        self.registry = registry
        self.path = path
        self.saved: Graph | None = root
        self.identity = self._identity_now()
        self.notes: list[str] = []  # on how it was opened
        self.was_fatal = False  # whether an editor died while it was computing this
        self.trail: tuple[str, ...] = ()  # the instances entered
        self.items: dict[tuple[str, ...], int] = {}  # the one shown in each loop, by its path
        self.selection: tuple[str, ...] = ()
        self.frame: int | None = None  # the selected comment frame
        # Zooming is saved, but it is no edit: it is not undone and asks for no save.
        self.windows = {id: Window(*window) for id, window in root.layout.windows.items()}
        # What was opened, which its history is kept under. Each new graph has its own.
        self.source = str(path.resolve()) if path else f"new:{secrets.token_hex(8)}"
        self.data_file: Path | None = None  # that it was opened on
        self.is_exploring = False  # whether that file was all that was opened
        self.history = History(root)
        self.compared_root: Graph | None = None
        self._opened_at = time.time()
        self._selections: dict[int, tuple[str, ...]] = {}  # before each recent step, for an undo
        self._in_gesture = False
        self._begun: _Begun | None = None

    @property
    def graph(self) -> Graph:
        """The graph on the canvas: the root, or the macro that has been entered."""
        return graph_at(self.root, self.trail)

    @property
    def title(self) -> str:
        return self.path.name if self.path else self.root.about.name or "Untitled"

    @property
    def dirty(self) -> bool:
        return self.root is not self.saved

    @property
    def is_mid_edit(self) -> bool:
        """Whether a gesture has changed the graph, and is not yet a step."""
        return self._begun is not None

    @property
    def whole(self) -> Graph:
        """The root as it is stored."""
        windows = {id: tuple(map(float, window)) for id, window in self.windows.items()}
        return with_layout(self.root, windows=windows)

    def edit(self, label: str, change: Edit) -> None:
        """Change the graph on the canvas. If `change` raises, nothing happens."""

        def with_room(graph: Graph) -> Graph:
            return clear_of_others(graph, change(graph), self.registry)

        self.replace_root(label, edit_at(self.root, self.trail, with_room, self.registry))

    def edit_root(self, label: str, change: Edit) -> None:
        self.replace_root(label, clear_of_others(self.root, change(self.root), self.registry))

    def replace_root(self, label: str, root: Graph) -> None:
        """Like `edit_root`, but new nodes stay where they are, even on others."""
        if root is self.root:
            return
        self._begun = self._begun or _Begun(label, self.root, self.trail, self.selection)
        self._become(root, self.trail, self.selection)
        if not self._in_gesture:
            self.end_gesture()

    def begin_gesture(self) -> None:
        """Make all edits one step, until the gesture ends."""
        self._in_gesture = True

    def end_gesture(self, *, cancel: bool = False) -> None:
        begun, self._begun, self._in_gesture = self._begun, None, False
        if begun is None:
            return
        if cancel or not self.history.record(
            self.root, begun.label, self._words(begun), begun.trail
        ):
            self._become(begun.root, self.trail, self.selection)
            return
        self.root = self.history.graph_of(self.history.current)
        self._selections[self.history.current.id] = begun.selection
        if len(self._selections) > _SELECTIONS_KEPT:
            del self._selections[next(iter(self._selections))]

    def undo(self) -> None:
        self.end_gesture()
        if previous := self.history.previous:
            undone = self.history.current
            self._visit(previous, undone.trail, self._selections.get(undone.id, ()))

    def redo(self) -> None:
        self.end_gesture()
        if step := self.history.next:
            self._visit(step, step.trail, self.selection)

    def jump(self, step: Step) -> None:
        """Go to any state of the history."""
        self.end_gesture()
        self._visit(step, self.trail, self.selection)

    def compare_with(self, step: Step | None) -> None:
        self.history.compared = step
        self.compared_root = self.history.graph_of(step) if step else None

    def select(self, ids: Iterable[str]) -> None:
        self.selection, self.frame = tuple(dict.fromkeys(ids)), None

    def go_to(self, trail: tuple[str, ...], selection: Iterable[str] = ()) -> None:
        self.frame = None
        self._become(self.root, trail, tuple(selection))

    def save(self, path: Path) -> None:
        write_graph(self.whole, path)
        self.path, self.saved, self.source = path, self.root, str(path.resolve())
        self.keep_history()
        self.identity = self._identity_now()

    def keep_history(self) -> None:
        """Go on from the history that the disk has of what was opened, and add to it."""
        self.history.keep_as(self.source)

    def changed_on_disk(self) -> Identity | None:
        """Return the file's new identity, if another program has written it."""
        now = self._identity_now()
        return now if now != self.identity and self.path and self.path.is_file() else None

    def _identity_now(self) -> Identity:
        return InputFile(str(self.path)).identity() if self.path else ()

    def _words(self, begun: _Begun) -> str:
        trail = min(_within(begun.root, begun.trail), _within(self.root, begun.trail), key=len)
        old, new = graph_at(begun.root, trail), graph_at(self.root, trail)
        if old is new:
            old, new, trail = begun.root, self.root, ()
        words = words_for(begun.label, old, new, self.registry)
        return f"{words}, in {new.about.name}" if trail else words

    def _visit(self, step: Step, trail: tuple[str, ...], selection: tuple[str, ...]) -> None:
        root = self.history.go_to(step)
        if step.time < self._opened_at:  # its nodes may have had new versions since
            root = upgraded(root, self.registry)[0]
        self._become(root, trail, selection)

    def _become(self, root: Graph, trail: tuple[str, ...], selection: tuple[str, ...]) -> None:
        trail = _within(root, trail)
        graph = graph_at(root, trail)
        if trail != self.trail or len(graph.layout.frames) != len(self.graph.layout.frames):
            self.frame = None
        self.root, self.trail = root, trail
        self.selection = tuple(id for id in selection if id in graph.nodes)


def graph_within(root: Graph, trail: tuple[str, ...]) -> Graph | None:
    """Return the macro that these instances lead to, if `root` has them."""
    return graph_at(root, trail) if _within(root, trail) == trail else None


def _within(root: Graph, trail: tuple[str, ...]) -> tuple[str, ...]:
    """Return as much of a trail as can be followed."""
    for depth, id in enumerate(trail):
        if id not in root.instances:
            return trail[:depth]
        root = root.instances[id].macro
    return trail
