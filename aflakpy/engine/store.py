"""The one store of computed values, keyed by fingerprint and kept within a byte budget."""

import heapq
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from aflakpy.engine.outcome import Outcome, Trace
from aflakpy.packs.ports import RESULT
from aflakpy.runtime.context import Context
from aflakpy.types.codec import fingerprint_of
from aflakpy.types.contents import size_of

_ENTRY_BYTES = 1024  # bookkeeping, which also bounds the number of tiny entries


class Disk(Protocol):
    """A tier that outlives the process. It chooses what to keep, and never raises."""

    def load(self, fingerprint: str) -> Outcome | None: ...

    def save(self, fingerprint: str, outcome: Outcome) -> None: ...


@dataclass(slots=True)
class _Entry:
    outcome: Outcome
    size: int
    priority: float


class Store:
    """Evicts what is cheapest to recompute per byte.

    An entry's priority is that cost plus the priority of the last victim at the time of its last
    use (GreedyDual-Size), so that even a costly value leaves once it has long gone unused.

    Any thread may use it, as a running loop does.
    """

    def __init__(self, budget: int, disk: Disk | None = None) -> None:
        self._disk = disk
        self.budget = budget
        self.used = 0
        self._entries: dict[str, _Entry] = {}
        self._queue: list[tuple[float, str]] = []
        self._floor = 0.0
        self._lock = threading.Lock()

    def peek(self, fingerprint: str) -> Outcome | None:
        """Look without counting it as a use."""
        entry = self._entries.get(fingerprint)
        return entry.outcome if entry else None

    def get(self, fingerprint: str, ports: Collection[str] = ()) -> Outcome | None:
        """Return an outcome, unless it came from the disk without one of `ports`."""
        if entry := self._entries.get(fingerprint):
            entry.priority = self._floor + entry.outcome.seconds / entry.size
        outcome = entry.outcome if entry else self.saved(fingerprint)
        if not outcome or not outcome.left_out.isdisjoint(ports):
            return None
        if not entry:
            self.put(fingerprint, outcome)
        return outcome

    def put(self, fingerprint: str, outcome: Outcome) -> None:
        size = _ENTRY_BYTES + size_of(outcome.outputs) + len(outcome.traceback)
        with self._lock:
            self._insert(fingerprint, outcome, size)

    def _insert(self, fingerprint: str, outcome: Outcome, size: int) -> None:
        old = self._entries.get(fingerprint)
        if size > self.budget or (old and not old.outcome.left_out):
            return
        if old:
            self.used -= self._entries.pop(fingerprint).size
        while self.used + size > self.budget:
            self._evict()
        entry = self._entries[fingerprint] = _Entry(
            outcome, size, self._floor + outcome.seconds / size
        )
        heapq.heappush(self._queue, (entry.priority, fingerprint))
        self.used += size

    def forget_failures(self) -> None:
        with self._lock:
            for key in [key for key, entry in self._entries.items() if entry.outcome.error]:
                self.used -= self._entries.pop(key).size

    def saved(self, fingerprint: str) -> Outcome | None:
        """Return what is on the disk, without keeping it in memory."""
        return self._disk.load(fingerprint) if self._disk else None

    def persist(self, fingerprint: str, outcome: Outcome, context: Context) -> None:
        """Offer an outcome to the disk. This may be slow."""
        if self._disk and outcome.repeatable:
            with context.active():
                self._disk.save(fingerprint, outcome)

    def memoise(self, inputs: object, compute: Callable[[], object]) -> object:
        """Keep a part of a node's work on the disk."""
        key = fingerprint_of(inputs)
        if known := self.saved(key):
            return known.outputs[RESULT]
        started, value = time.time(), compute()
        if self._disk:
            trace = Trace(key, "", started, time.time() - started, (), {}, {}, ())
            self._disk.save(key, Outcome({RESULT: value}, trace.seconds, trace=trace))
        return value

    def _evict(self) -> None:
        while True:
            priority, fingerprint = heapq.heappop(self._queue)
            if not (entry := self._entries.get(fingerprint)):  # a replaced one is queued twice
                continue
            if entry.priority <= priority:
                break
            heapq.heappush(self._queue, (entry.priority, fingerprint))
        self._floor = priority
        self.used -= self._entries.pop(fingerprint).size
