"""Keeps a message from naming a setting that the reader's caller does not have."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_offered: ContextVar[Collection[str] | None] = ContextVar("offered", default=None)


@contextmanager
def offering(settings: Collection[str]) -> Iterator[None]:
    """Within this, advice is given only about these settings. Outside, it is about any."""
    token = _offered.set(settings)
    try:
        yield
    finally:
        _offered.reset(token)


def advice(setting: str, sentence: str) -> str:
    """Return the sentence, to follow another, if the user can change that setting."""
    offered = _offered.get()
    return f" {sentence}" if offered is None or setting in offered else ""
