"""Silences a library's warnings for one thread, without holding up the others.

`warnings.catch_warnings` swaps the filters of the whole process. These filters stay in place
instead, with a category that matches only while the caller is inside `quietly`.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from aflakpy.runtime.errors import AflakWarning

_active: ContextVar[frozenset[type]] = ContextVar("aflakpy_filters", default=frozenset())


class _MatchesWhileActive(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or (cls in _active.get() and subclass is not AflakWarning)


@contextmanager
def quietly(*, raising: str = "") -> Iterator[None]:
    """Ignore all warnings but ours, except that one whose message matches `raising` is raised."""
    wanted = [("error", raising), ("ignore", "")] if raising else [("ignore", "")]
    categories = [_category(pattern) for _, pattern in wanted]
    if not _are_in_force(categories):
        for (action, pattern), category in zip(wanted[::-1], categories[::-1], strict=True):
            warnings.filterwarnings(action, pattern, category)  # type: ignore[arg-type]
    token = _active.set(frozenset(categories))
    try:
        yield
    finally:
        _active.reset(token)


@cache
def _category(pattern: str) -> type[Warning]:
    return _MatchesWhileActive("Quiet", (Warning,), {})  # type: ignore[return-value]


def _are_in_force(categories: list[type[Warning]]) -> bool:
    """Return whether their filters come in this order, and before everyone else's."""
    waiting = list(categories)
    for _, _, category, _, _ in warnings.filters:
        if not waiting or not isinstance(category, _MatchesWhileActive):
            break
        if category is waiting[0]:
            waiting.pop(0)
    return not waiting
