"""Finds the node behind a mistake in a lazy value, whose code runs only when another reads it."""

from collections.abc import Iterable, Iterator

from aflakpy.engine.live import LiveEngine
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address, NodePath, Plan
from aflakpy.packs.registry import Registry


def lazy_mistakes(
    live: LiveEngine, in_viewers: Iterable[tuple[Address, Failure]]
) -> Iterator[tuple[NodePath, str]]:
    """Yield each plug-in's node whose result failed in a later node or in a viewer, and why."""
    evaluation, registry = live.evaluation, live.engine.registry
    if evaluation is None or not registry.plugins:
        return
    plan = evaluation.snapshot.plan
    failures = [(path, e.error, e.traceback) for path, e in list(evaluation.errors.items())]
    for address, failure in in_viewers:
        if isinstance(feed := plan.resolve(address), Address):
            failures.append((feed.path, failure.cause, failure.traceback))
    for path, cause, traceback in failures:
        if author := _nearest_author(plan, path, traceback, registry):
            yield author, cause


def _nearest_author(
    plan: Plan, path: NodePath, traceback: str, registry: Registry
) -> NodePath | None:
    """Return the first step, from `path` back, whose plug-in has a file in the traceback."""
    suspects = {
        id
        for plugin, load in registry.loads.items()
        if any(f'"{file}"' in traceback for file in load.files)
        for id in registry.plugins.get(plugin, ())
    }
    behind = (plan.steps[each] for each in plan.behind([path] if suspects else []))
    return next((s.place.path for s in behind if s.type and s.type.id in suspects), None)
