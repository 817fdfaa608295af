"""A value that is worked out when it is first wanted."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar, cast

from aflakpy.runtime.context import hearing_warnings, warn_again

T = TypeVar("T")


class Once(Generic[T]):
    """Calls a function once, from whichever thread first asks.

    Every node that asks is given the function's warnings, so it does not matter which was first.

    Not a cached_property: before Python 3.12 all instances share its lock, so a value that reads
    another's from block threads would wait for itself.
    """

    def __init__(self, find: Callable[[], T]) -> None:
        self.value: T | None = None
        self._find: Callable[[], T] | None = find
        self._warnings: list[str] = []
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if self._find:
                with hearing_warnings() as heard:
                    self.value, self._find = self._find(), None
                self._warnings = heard
                return self.value
        warn_again(self._warnings)
        return cast(T, self.value)
