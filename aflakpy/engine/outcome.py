"""What comes of running a step: outputs, or a failure that is a value like any other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from aflakpy.engine.plan import Place


class ItemTrace(TypedDict):
    """That a loop ran on an item. It is plain data, so that the disk can keep it."""

    label: str
    started: float
    seconds: float
    error: str
    warnings: list[str]
    files: list[str]  # their locations
    settings: dict[str, str]  # those of the looped inputs that have a form as text
    scalars: dict[str, str]
    origin: dict[str, str]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Trace:
    """That a step ran, and on what. It outlives the values, so a cached result can cite it."""

    fingerprint: str
    id: str  # of this run; a rerun has another
    started: float  # since 1970
    seconds: float
    warnings: tuple[str, ...]
    scalars: Mapping[str, str]  # the outputs that have a form as text
    origin: Mapping[str, str]  # what the outputs of a reader say of where they come from
    sources: tuple["Trace", ...]
    items: Sequence[ItemTrace] = ()  # of a loop

    def lineage(self) -> dict[str, "Trace"]:
        """Return this and all the runs that it came from, by fingerprint."""
        found, pending = {}, [self]
        while pending:
            trace = pending.pop()
            if trace.fingerprint not in found:
                found[trace.fingerprint] = trace
                pending += trace.sources
        return found


@dataclass(frozen=True, slots=True)
class Outcome:
    outputs: Mapping[str, object] = field(default_factory=dict)
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()  # the step's own
    inherited: tuple[str, ...] = ()  # from upstream, whose outcomes may since have been evicted
    error: str = ""
    traceback: str = ""
    repeatable: bool = True  # false if the machine was at fault, so that a retry may succeed
    trace: Trace | None = None
    left_out: frozenset[str] = frozenset()  # outputs that the disk did not keep


@dataclass(frozen=True)
class Failure:
    """Stands in for a value that could not be computed."""

    cause: str
    chain: tuple[Place, ...]  # from the node that failed to the last one that needed it
    traceback: str = ""
    warnings: tuple[str, ...] = ()  # of the steps behind the one that failed

    @property
    def origin(self) -> Place:
        return self.chain[0]

    def __str__(self) -> str:
        needed = [str(place) for place in self.chain[1:]]
        if len(needed) > 6:
            needed[3:-2] = [f"{len(needed) - 5} more"]
        lines = [self.cause, f"  in {self.origin}", *(f"  needed by {name}" for name in needed)]
        return "\n".join(lines)
