"""The one store of computed values, keyed by fingerprint and kept within a byte budget."""

import dataclasses
import heapq
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from aflakpy.engine.outcome import Outcome

_ENTRY_BYTES = 1024  # bookkeeping, which also bounds the number of tiny entries


@dataclass(slots=True)
class _Entry:
    outcome: Outcome
    size: int
    priority: float


class Store:
    """Evicts what is cheapest to recompute per byte.

    An entry's priority is that cost plus the priority of the last victim at the time of its last
    use (GreedyDual-Size), so that even a costly value leaves once it has long gone unused.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: dict[str, _Entry] = {}
        self._queue: list[tuple[float, str]] = []
        self._floor = 0.0

    def peek(self, fingerprint: str) -> Outcome | None:
        """Look without counting it as a use. Unlike the rest, this is safe from any thread."""
        entry = self._entries.get(fingerprint)
        return entry.outcome if entry else None

    def get(self, fingerprint: str) -> Outcome | None:
        entry = self._entries.get(fingerprint)
        if entry is None:
            return None
        entry.priority = self._floor + entry.outcome.seconds / entry.size
        return entry.outcome

    def put(self, fingerprint: str, outcome: Outcome) -> None:
        size = _ENTRY_BYTES + size_of(outcome.outputs) + len(outcome.traceback)
        if size > self.budget or fingerprint in self._entries:
            return
        while self.used + size > self.budget:
            self._evict()
        entry = self._entries[fingerprint] = _Entry(
            outcome, size, self._floor + outcome.seconds / size
        )
        heapq.heappush(self._queue, (entry.priority, fingerprint))
        self.used += size

    def _evict(self) -> None:
        while True:
            priority, fingerprint = heapq.heappop(self._queue)
            entry = self._entries[fingerprint]
            if entry.priority <= priority:
                break
            heapq.heappush(self._queue, (entry.priority, fingerprint))
        self._floor = priority
        self.used -= self._entries.pop(fingerprint).size


def size_of(value: object) -> int:
    """Return roughly how much memory `value` holds."""
    if isinstance(nbytes := getattr(value, "nbytes", None), int):
        return nbytes
    if isinstance(value, Mapping):
        return sum(map(size_of, value.values()))
    if isinstance(value, list | tuple):
        return sys.getsizeof(value) + sum(map(size_of, value))
    if dataclasses.is_dataclass(value):
        return sum(size_of(getattr(value, field.name)) for field in dataclasses.fields(value))
    return sys.getsizeof(value)
