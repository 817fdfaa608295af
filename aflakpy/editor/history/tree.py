"""The tree of a graph's states. Undoing and then editing starts a branch, and loses nothing."""

import secrets
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from weakref import WeakValueDictionary

from aflakpy.editor.history.journal import Journal
from aflakpy.editor.history.parts import Patch, Splitter, assembled, digest_of, patch_between
from aflakpy.editor.history.steps import Step
from aflakpy.graph.model import Graph

MOST_BYTES = 16 << 20

_GRAPHS_KEPT = 32


class History:
    """Only the UI thread may call its methods."""

    def __init__(self, graph: Graph) -> None:
        self.steps: dict[int, Step] = {}  # by id, the oldest first
        self.size = 0
        self.revision = 0  # raised by every change
        self.journal: Journal | None = None
        self.compared: Step | None = None  # the state that the canvas marks the differences from
        self._limit = MOST_BYTES
        self._is_worth_keeping = False  # as it is not, if the graph was only looked at
        self._onward: dict[int, int] = {}  # from each step, where a redo goes
        self._splitter, self._parts = Splitter(), dict[str, str]()
        self._graphs: WeakValueDictionary[bytes, Graph] = WeakValueDictionary()
        self._recent: deque[Graph] = deque(maxlen=_GRAPHS_KEPT)
        self.current = self._add(graph, self._splitter.parts_of(graph), 0, "Open", "Opened", ())

    @property
    def past(self) -> list[Step]:
        """The steps that can be undone, the oldest first."""
        return [step for step in self.lineage(self.current) if step.parent][::-1]

    @property
    def previous(self) -> Step | None:
        return self.steps.get(self.current.parent)

    @property
    def next(self) -> Step | None:
        return self.steps.get(self._onward.get(self.current.id, 0))

    def lineage(self, step: Step) -> Iterator[Step]:
        """Yield a step, and those that led to it."""
        yield step
        while step.parent:
            yield (step := self.steps[step.parent])

    def record(self, graph: Graph, label: str, words: str, trail: tuple[str, ...]) -> bool:
        """Add a step after the current one, and return True, unless `graph` is no different."""
        parts = self._splitter.parts_of(graph)
        if parts == self._parts:
            return False
        self.current = self._add(graph, parts, self.current.id, label, words, trail)
        self._is_worth_keeping = True
        if self.size > self._limit:
            self._thin_out()
        self._write(self.current)
        return True

    def graph_of(self, step: Step) -> Graph:
        graph = self._graphs.get(step.digest)
        return assembled(self._parts_of(step)) if graph is None else graph

    def go_to(self, step: Step) -> Graph:
        """Make a step the current one. Redoing from any before it then leads back to it."""
        graph = self.graph_of(step)
        self._hold(step, graph)
        self._onward |= {each.parent: each.id for each in self.lineage(step)}
        self.current, self._parts = step, self._parts_of(step)
        self.revision += 1
        return graph

    def set_name(self, step: Step, name: str) -> None:
        step.name, self._is_worth_keeping = name, True
        self._write(step)

    def set_thumbnail(self, step: Step, thumbnail: bytes) -> None:
        self.size += len(thumbnail) - len(step.thumbnail)
        step.thumbnail = thumbnail
        self._write(step)

    def forget(self) -> None:
        """Keep the current state alone, and nothing on the disk."""
        step = self.current
        step.parent, step.patch, step.name = 0, dict(self._parts), ""
        self.steps, self.size, self._is_worth_keeping = {step.id: step}, step.size, False
        self.revision += 1
        if self.journal:
            self.journal.erase()

    def keep_as(self, subject: str) -> None:
        """Take up the steps that are on the disk under this name, and keep all of them there."""
        if self.journal and self.journal.subject == subject:
            return
        self.flush()
        self.journal = Journal(subject)
        ours, self.steps, self.size = self.steps, {}, 0
        self._is_worth_keeping = len(ours) > 1 or bool(self.current.name)
        for step in {step.id: step for step in self.journal.read()}.values():
            if not step.parent or step.parent in self.steps:
                self._insert(step)
        if self.steps and not self._is_worth_keeping:
            self._resume(self.current)
            return
        for step in ours.values():
            self._insert(step)
        self._onward |= {each.parent: each.id for each in self.lineage(self.current)}
        self._write(self.current)

    def flush(self) -> None:
        """Wait until all is on the disk."""
        if self.journal:
            self.journal.flush()
            if self.journal.needs_all:
                self._write(self.current)
                self.journal.flush()

    def _resume(self, opened: Step) -> None:
        """Go on from the newest step that led to this state. With none, it is a new step."""
        same = (step for step in reversed(self.steps.values()) if step.digest == opened.digest)
        if not (step := next(same, None)):
            step, last = opened, next(reversed(self.steps.values()))
            step.parent, step.patch = last.id, patch_between(self._parts_of(last), self._parts)
            step.words = "Opened as it was saved"
            self._insert(step)
        self.current = step

    def _add(
        self,
        graph: Graph,
        parts: dict[str, str],
        parent: int,
        label: str,
        words: str,
        trail: tuple[str, ...],
    ) -> Step:
        id, patch = 1 + secrets.randbits(60), patch_between(self._parts, parts)
        step = Step(id, parent, time.time(), label, words, trail, digest_of(parts), patch)
        self._parts = parts
        self._hold(step, graph)
        self._insert(step)
        return step

    def _hold(self, step: Step, graph: Graph) -> None:
        """A state that comes again is the same graph, so the saved one is still known as saved."""
        self._recent.append(self._graphs.setdefault(step.digest, graph))

    def _insert(self, step: Step) -> None:
        self.size += step.size - (self.steps[step.id].size if step.id in self.steps else 0)
        self.steps[step.id], self._onward[step.parent] = step, step.id
        self.revision += 1

    def _parts_of(self, step: Step) -> dict[str, str]:
        merged: Patch = {}
        for each in reversed(list(self.lineage(step))):
            merged |= each.patch
        return {key: text for key, text in merged.items() if text is not None}

    def _write(self, step: Step) -> None:
        self.revision += 1
        if not (self.journal and self._is_worth_keeping):
            return
        if self.journal.needs_all or self.journal.size > self._limit:
            self.journal.rewrite(self.steps.values())
        else:
            self.journal.append(step)

    def _thin_out(self) -> None:
        """Fold the oldest steps into the next. Named ones, forks and those in use stay."""
        children: dict[int, list[Step]] = defaultdict(list)
        for step in self.steps.values():
            children[step.parent].append(step)
        for step in list(self.steps.values()):
            if self.size < 0.75 * MOST_BYTES:
                break
            is_in_use = step is self.current or step is self.compared
            if step.name or is_in_use or len(children[step.id]) > 1:
                continue
            self.size -= self.steps.pop(step.id).size
            children[step.parent].remove(step)
            for child in children[step.id]:
                self.size -= child.size
                child.parent, child.patch = step.parent, step.patch | child.patch
                self.size += child.size
                children[step.parent].append(child)
        self._onward = {step.parent: step.id for step in self.steps.values()}
        self._limit = max(MOST_BYTES, self.size * 5 // 4)  # named states may fill it by themselves
        if self.journal:
            self.journal.needs_all = True
