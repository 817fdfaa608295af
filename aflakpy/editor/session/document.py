"""The graph being edited, its history, and where the user is in it."""

from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from aflakpy.formats.document import write_graph
from aflakpy.graph.edits import with_layout
from aflakpy.graph.macros import edit_at, graph_at
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry
from aflakpy.scenes.scene import Window
from aflakpy.types.inputs import Identity, InputFile

UNDO_STEPS = 1000

Edit = Callable[[Graph], Graph]


class UndoStep(NamedTuple):
    """The state on the other side of one edit."""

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
        self.past: deque[UndoStep] = deque(maxlen=UNDO_STEPS)
        self.future: list[UndoStep] = []
        self._in_gesture = False
        self._future_before_gesture: list[UndoStep] | None = None  # None until the gesture edits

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
    def whole(self) -> Graph:
        """The root as it is stored."""
        windows = {id: tuple(map(float, window)) for id, window in self.windows.items()}
        return with_layout(self.root, windows=windows)

    def edit(self, label: str, change: Edit) -> None:
        """Change the graph on the canvas. If `change` raises, nothing happens."""
        self.edit_root(label, lambda root: edit_at(root, self.trail, change, self.registry))

    def edit_root(self, label: str, change: Edit) -> None:
        root = change(self.root)
        if root is self.root:
            return
        if self._future_before_gesture is None:
            self.past.append(self._step(label))
            self._future_before_gesture = self.future if self._in_gesture else None
            self.future = []
        self._become(root, self.trail, self.selection)

    def begin_gesture(self) -> None:
        """Make all edits one undo step, until the gesture ends."""
        self._in_gesture = True

    def end_gesture(self, *, cancel: bool = False) -> None:
        future, self._future_before_gesture = self._future_before_gesture, None
        self._in_gesture = False
        if future is not None and (cancel or self.root == self.past[-1].root):
            self._become(self.past.pop().root, self.trail, self.selection)
            self.future = future

    def undo(self) -> None:
        if self.past:
            step = self.past.pop()
            self.future.append(self._step(step.label))
            self._become(*step[1:])

    def redo(self) -> None:
        if self.future:
            step = self.future.pop()
            self.past.append(self._step(step.label))
            self._become(*step[1:])

    def select(self, ids: Iterable[str]) -> None:
        self.selection, self.frame = tuple(dict.fromkeys(ids)), None

    def go_to(self, trail: tuple[str, ...], selection: Iterable[str] = ()) -> None:
        self.frame = None
        self._become(self.root, trail, tuple(selection))

    def save(self, path: Path) -> None:
        write_graph(self.whole, path)
        self.path, self.saved = path, self.root
        self.identity = self._identity_now()

    def changed_on_disk(self) -> Identity | None:
        """Return the file's new identity, if another program has written it."""
        now = self._identity_now()
        return now if now != self.identity and self.path and self.path.is_file() else None

    def _identity_now(self) -> Identity:
        return InputFile(str(self.path)).identity() if self.path else ()

    def _step(self, label: str) -> UndoStep:
        return UndoStep(label, self.root, self.trail, self.selection)

    def _become(self, root: Graph, trail: tuple[str, ...], selection: tuple[str, ...]) -> None:
        graph = root
        for depth, id in enumerate(trail):
            if id not in graph.instances:
                trail = trail[:depth]
                break
            graph = graph.instances[id].macro
        if trail != self.trail or len(graph.layout.frames) != len(self.graph.layout.frames):
            self.frame = None
        self.root, self.trail = root, trail
        self.selection = tuple(id for id in selection if id in graph.nodes)
