"""Links the values that a program holds to the runs and the calls that made them."""

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from aflakpy.data.array import Array
from aflakpy.engine.plan import Address
from aflakpy.formats.fits.storage import HeldFits
from aflakpy.formats.records import lineage_if_any
from aflakpy.provenance.document import Json
from aflakpy.provenance.in_memory import Noted, emptied, has_data_in_memory, with_notes
from aflakpy.provenance.record import Product, Run
from aflakpy.runtime.errors import AflakError
from aflakpy.types.codec import fingerprint_of
from aflakpy.types.inputs import HeldInput
from aflakpy.types.origins import note_origin, origin_of
from aflakpy.types.registry import type_of

_DEEPEST = 64  # results that were each passed to the next run, and whose records are all kept


@dataclass(frozen=True, eq=False)
class Made:
    """That a value is an output of a run."""

    run: Run
    address: Address
    name: str
    pristine: object = None  # the engine's own copy, of a value that the user could change
    depth: int = 0

    def holds_for(self, value: object) -> bool:
        """Return whether the value is still as the run left it."""
        return self.pristine is None or _fingerprint(value) == _fingerprint(self.pristine)

    def record(self) -> Json:
        from aflakpy.run.export.records import Records

        text = Records(self.run).of(self.name, {self.name: Product(self.address, None)})
        record: Json = json.loads(text)
        return record


def note_results(
    run: Run, addresses: Iterable[Address], given: Mapping[str, object], own: Mapping[str, object]
) -> None:
    """`given` are the copies that the user gets of the engine's `own` results, by name."""
    notes = (file for file in run.snapshot.identities if isinstance(file, Noted))
    depth = max((note.depth for note in notes), default=0)
    for address, (name, value) in zip(addresses, given.items(), strict=True):
        is_fixed = isinstance(value, Array) or value is own[name]
        note_origin(value, Made(run, address, name, None if is_fixed else own[name], depth))


def without_data(run: Run, parameters: Mapping[str, object]) -> Run:
    """Return the run with notes in the place of its inputs in memory.

    A program that keeps a number or a table from each of many cubes then does not keep the cubes.
    """
    if not has_data_in_memory(run.graph):
        return run
    notes: list[Noted] = []

    def note(value: object, parameter: str) -> Noted:
        notes.append(noted(value, type(parameters.get(parameter, value)).__name__))
        return notes[-1]

    snapshot = with_notes(run.snapshot, run.graph, run.registry, note)
    snapshot = replace(snapshot, identities={**snapshot.identities, **dict.fromkeys(notes, ())})
    return run._replace(graph=emptied(run.graph), snapshot=snapshot)


def noted(value: object, what: str) -> Noted:
    """Describe an input in memory. `what` is the class that the user gave."""
    data, fingerprint = value, ""
    if isinstance(value, HeldInput):
        data, what, fingerprint = value.data, value.what, value.fingerprint
    earlier: Callable[[], Json | None] | None = None
    depth = 0
    if isinstance(data, HeldFits):
        if lineage := lineage_if_any(data.path):
            earlier = lineage.record.copy
    elif not is_changed(data) and (made := made_of(data)) and made.depth < _DEEPEST:
        earlier, depth = made.record, made.depth + 1
    fingerprint = fingerprint or _fingerprint(data)
    name = HeldInput.name_for(what, fingerprint)
    return Noted(name, what, fingerprint, None, type_of(data).origin(data), earlier, depth)


def made_of(value: object) -> Made | None:
    """Return the run that gave a value. Nodes that were called as functions count as one."""
    origin: Any = origin_of(value)
    if origin is None or isinstance(origin, Made):
        return origin
    from aflakpy.run.called import run_behind

    return Made(*run_behind(origin), origin.port)


def is_changed(value: object) -> bool:
    """Return whether a result has been changed since it was made."""
    origin: Any = origin_of(value)
    return origin is not None and not origin.holds_for(value)


def _fingerprint(value: object) -> str:
    with contextlib.suppress(AflakError):  # its type cannot be saved
        return fingerprint_of(value)
    return ""
