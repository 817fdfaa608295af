"""How each node is faring, for the canvas to show."""

from dataclasses import dataclass
from typing import Literal

from aflakpy.engine.live import LiveEngine
from aflakpy.engine.plan import NodePath

Phase = Literal["cached", "stale", "running", "failed"]
_URGENCY: tuple[Phase, ...] = ("cached", "stale", "running", "failed")


@dataclass(frozen=True)
class Status:
    phase: Phase
    seconds: float = 0.0
    fraction: float | None = None
    messages: tuple[str, ...] = ()  # the error, or else any warnings


def statuses(live: LiveEngine, inside: NodePath) -> dict[str, Status]:
    """Return the status of each node that computes in the graph at `inside`, by id.

    A macro instance sums up the nodes within it.
    """
    evaluation = live.evaluation
    if evaluation is None:
        return {}
    found: dict[str, Status] = {}
    for path, fingerprint in evaluation.snapshot.fingerprints.items():
        if path[: len(inside)] != inside or len(path) == len(inside):
            continue
        if evaluation.snapshot.plan.steps[path].is_bypassed:
            continue
        outcome = evaluation.errors.get(path) or live.engine.store.peek(fingerprint)
        if fault := evaluation.snapshot.plan.steps[path].fault or (outcome and outcome.error):
            status = Status("failed", messages=(fault,))
        elif job := live.running.get(fingerprint):
            status = Status("running", fraction=job.context.fraction)
        elif outcome:
            status = Status("cached", outcome.seconds, messages=outcome.warnings)
        else:
            status = Status("stale")
        id = path[len(inside)]
        found[id] = _combined(found[id], status, not live.idle) if id in found else status
    return found


def _combined(first: Status, second: Status, is_busy: bool) -> Status:
    """Once the engine rests, a step that is still stale is one that nothing needed."""
    phases = {first.phase, second.phase}
    if phases == {"cached"} or (phases == {"cached", "stale"} and not is_busy):
        messages = tuple(dict.fromkeys(first.messages + second.messages))
        return Status("cached", first.seconds + second.seconds, messages=messages)
    return max(first, second, key=lambda status: _URGENCY.index(status.phase))
