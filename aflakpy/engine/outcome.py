"""What comes of running a step: outputs, or a failure that is a value like any other."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from aflakpy.engine.plan import Place


@dataclass(frozen=True, slots=True)
class Outcome:
    outputs: Mapping[str, object] = field(default_factory=dict)
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()  # the step's own
    inherited: tuple[str, ...] = ()  # from upstream, whose outcomes may since have been evicted
    error: str = ""
    traceback: str = ""
    repeatable: bool = True  # false if the machine was at fault, so that a retry may succeed


@dataclass(frozen=True)
class Failure:
    """Stands in for a value that could not be computed."""

    cause: str
    chain: tuple[Place, ...]  # from the node that failed to the last one that needed it
    traceback: str = ""

    @property
    def origin(self) -> Place:
        return self.chain[0]

    def __str__(self) -> str:
        needed = [str(place) for place in self.chain[1:]]
        if len(needed) > 6:
            needed[3:-2] = [f"{len(needed) - 5} more"]
        lines = [self.cause, f"  in {self.origin}", *(f"  needed by {name}" for name in needed)]
        return "\n".join(lines)
