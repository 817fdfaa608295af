"""Stamps decide what is stale, so that only stale nodes are fingerprinted again.

A step takes a fresh stamp whenever it differs from the last time it was seen, for any reason:
an edit, an undo, an override, a change inside a macro or on disk. `updated_on` is the largest
stamp of a step and all upstream of it. While that is unchanged, so is the fingerprint.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from aflakpy.engine.fingerprint import fingerprint
from aflakpy.engine.plan import Address, NodePath, Plan, Step
from aflakpy.packs.registry import Registry
from aflakpy.types.inputs import Identity, InputFile


@dataclass(slots=True)
class Mark:
    step: Step
    files: list[Identity]
    stamp: int
    updated_on: int
    fingerprint: str


class Stamps:
    """Says which steps are stale. Only the thread that holds the engine may use it."""

    def __init__(self, registry: Registry) -> None:
        self.marks: dict[NodePath, Mark] = {}
        self._registry = registry
        self._clock = itertools.count(1)

    def refresh(self, plan: Plan, identities: Mapping[InputFile, Identity]) -> dict[NodePath, str]:
        """Stamp what has changed, and return the fingerprint of every step."""
        marks: dict[NodePath, Mark] = {}
        prints: dict[NodePath, str] = {}
        for path, step in plan.steps.items():
            old = self.marks.get(path)
            files = [identities[file] for file in step.files]
            unchanged = old is not None and old.files == files and _same(old.step, step)
            stamp = old.stamp if old and unchanged else next(self._clock)
            updated_on = max([stamp, *(marks[source].updated_on for source in step.upstream())])
            if old and old.updated_on == updated_on:
                prints[path] = old.fingerprint
            else:
                prints[path] = fingerprint(step, prints, identities, self._registry)
            marks[path] = Mark(step, files, stamp, updated_on, prints[path])
        self.marks = marks
        return prints


def _same(old: Step, new: Step) -> bool:
    if old.type is not new.type or old.fault != new.fault:
        return False
    for before, after in zip(old.feeds.values(), new.feeds.values(), strict=True):
        # Constants compare by identity, since == cannot tell 1 from True or 0.0 from -0.0.
        if isinstance(before, Address) or isinstance(after, Address):
            if type(before) is not type(after) or before != after:
                return False
        elif before.value is not after.value:
            return False
    return True
