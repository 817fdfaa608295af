"""Keeps partial results beside the object that they came from, within a share of the budget."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from aflakpy.runtime.budget import quarter
from aflakpy.runtime.context import current

T = TypeVar("T")


@dataclass
class _Shelf(Generic[T]):
    items: OrderedDict[Hashable, tuple[T, int]] = field(default_factory=OrderedDict)
    size: int = 0


class Kept(Generic[T]):
    """Forgets what was used longest ago, and all of an owner that is gone. For any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shelves: weakref.WeakKeyDictionary[Any, _Shelf[T]] = weakref.WeakKeyDictionary()

    @property
    def limit(self) -> int:
        """The most bytes that it holds, which is a sixteenth of the running node's budget."""
        return quarter(quarter(current().budget))

    @property
    def size(self) -> int:
        with self._lock:
            return sum(shelf.size for shelf in self._shelves.values())

    def find(self, owner: object, key: Hashable) -> T | None:
        with self._lock:
            shelf = self._shelves.get(owner)
            if not shelf or key not in shelf.items:
                return None
            shelf.items.move_to_end(key)
            return shelf.items[key][0]

    def keep(self, owner: object, key: Hashable, item: T, size: int) -> None:
        """`item` must not refer to its owner, nor be changed afterwards."""
        with self._lock:
            newest = self._shelves[owner] = self._shelves.pop(owner, _Shelf())
            if key not in newest.items:
                newest.items[key] = item, size
                newest.size += size
            shelves = list(self._shelves.values())
            excess = sum(shelf.size for shelf in shelves) - self.limit
            for shelf in shelves:
                while excess > 0 and shelf.items:
                    _, (_, freed) = shelf.items.popitem(last=False)
                    shelf.size -= freed
                    excess -= freed
