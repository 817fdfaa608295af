"""Notes of the calls of nodes that a program makes, from which a result's provenance is written.

A note keeps no data alive, and reads none to hash them.
"""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from aflakpy.packs.ports import RESULT
from aflakpy.runtime.context import hearing_warnings
from aflakpy.types.contents import is_in_memory
from aflakpy.types.inputs import HeldInput, Identity, InputFile
from aflakpy.types.origins import note_origin, origin_of
from aflakpy.types.registry import is_scalar, to_text, type_of

_DEEPEST = 1000  # calls in a chain, as a loop may make. Before those, a value counts as given


class Given(NamedTuple):
    """An input in memory that no noted call made."""

    what: str
    fingerprint: str
    facts: Mapping[str, str]
    origin: object  # the run that made it, if one did


@dataclass(frozen=True, eq=False, repr=False)
class Call:
    function: Callable[..., Any]
    feeds: Mapping[str, object]  # each a setting, a `Returned` or a `Given`
    files: Mapping[InputFile, Identity]
    started: float
    seconds: float
    warnings: tuple[str, ...]
    scalars: Mapping[str, str]
    facts: Mapping[str, str]
    id: str
    depth: int


@dataclass(frozen=True, eq=False)
class Returned:
    call: Call
    port: str
    state: object

    def holds_for(self, value: object) -> bool:
        """Return whether the value is still as the node gave it."""
        return bool(type_of(value).state(value) == self.state)


def noted_call(
    function: Callable[..., Any],
    run: Callable[[], Any],
    given: Mapping[str, object],
    taken: Mapping[str, object],
) -> object:
    """Return what `run` does. The node has `taken` its arguments for those that were `given`."""
    feeds = {name: _feed(value, given[name]) for name, value in taken.items()}
    files = {f: f.identity() for f in feeds.values() if isinstance(f, InputFile)}
    when, started = time.time(), time.perf_counter()
    with hearing_warnings() as heard:
        returned = run()
    seconds = time.perf_counter() - started
    outputs = returned._asdict() if hasattr(returned, "_asdict") else {RESULT: returned}
    scalars = {port: to_text(value) for port, value in outputs.items() if is_scalar(value)}
    is_read = any(isinstance(value, InputFile) for value in taken.values())
    facts = {k: v for o in outputs.values() if is_read for k, v in type_of(o).origin(o).items()}
    depth = 1 + max((f.call.depth for f in feeds.values() if isinstance(f, Returned)), default=0)
    warnings, id = tuple(dict.fromkeys(heard)), os.urandom(8).hex()
    call = Call(function, feeds, files, when, seconds, warnings, scalars, facts, id, depth)
    for port, value in outputs.items():
        is_new = origin_of(value) is None and not any(value is old for old in given.values())
        if is_new and (state := type_of(value).state(value)) is not None:
            note_origin(value, Returned(call, port, state))
    return returned


def _feed(value: object, given: object) -> object:
    if not is_in_memory(value):
        return value.copy() if hasattr(value, "copy") else value  # a Quantity can be changed
    if isinstance(value, HeldInput):
        return Given(value.what, value.fingerprint, {}, None)
    origin: Any = origin_of(value)
    if origin is None or not origin.holds_for(value):
        origin = None
    elif isinstance(origin, Returned):
        if origin.call.depth < _DEEPEST:
            return origin
        origin = None
    return Given(type(given).__name__, "", type_of(value).origin(value), origin)
