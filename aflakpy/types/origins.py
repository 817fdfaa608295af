"""Remembers where the values that a program holds came from, for as long as it holds them."""

import weakref
from collections import deque
from contextvars import ContextVar
from functools import partial

# Whether a node's own code is running, as opposed to the user's.
inside_node: ContextVar[bool] = ContextVar("aflakpy_inside_node", default=False)

_by_id: dict[int, tuple[object, object]] = {}  # each origin, and what removes it in the end
# A float cannot say when it is dropped, so only the latest are known.
_floats: deque[tuple[float, object]] = deque(maxlen=256)


def note_origin(value: object, origin: object) -> None:
    """`origin` must not refer to `value`. Whole numbers and texts are shared, and so have none."""
    if isinstance(value, float):
        _floats.append((value, origin))
    elif type(value).__weakrefoffset__:
        _by_id[id(value)] = origin, weakref.ref(value, partial(_by_id.pop, id(value)))


def origin_of(value: object) -> object:
    if isinstance(value, float):
        return next((origin for known, origin in reversed(_floats.copy()) if known is value), None)
    return _by_id.get(id(value), (None,))[0]
