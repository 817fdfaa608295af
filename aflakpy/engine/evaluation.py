"""The bookkeeping of one evaluation: which steps are needed, which are ready, and the results.

It runs nothing and knows no threads. A driver takes tasks from it and hands back outcomes.
"""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from aflakpy.engine.outcome import Failure, Outcome, Trace
from aflakpy.engine.plan import Address, Constant, NodePath, Plan
from aflakpy.engine.stamps import Stamps
from aflakpy.engine.store import Store
from aflakpy.engine.task import Produced, Task
from aflakpy.types.inputs import Identity, InputFile


@dataclass(frozen=True)
class Snapshot:
    """A graph and its input files at one moment."""

    plan: Plan
    fingerprints: Mapping[NodePath, str]
    identities: Mapping[InputFile, Identity]

    @classmethod
    def of(cls, plan: Plan, stamps: Stamps) -> "Snapshot":
        files = {file for step in plan.steps.values() for file in step.files}
        identities = {file: file.identity() for file in files}
        return cls(plan, stamps.refresh(plan, identities), identities)

    @cached_property
    def linked_ports(self) -> dict[str, frozenset[str]]:
        """The outputs that feed another step, by fingerprint."""
        ports = defaultdict[str, frozenset[str]](frozenset)
        for step in self.plan.steps.values():
            for feed in step.feeds.values():
                if isinstance(feed, Address):
                    ports[self.fingerprints[feed.path]] |= {feed.port}
        return dict(ports)

    def files_changed(self) -> bool:
        is_changed = any(file.identity() != known for file, known in self.identities.items())
        return is_changed or not self.plan.is_listed_as_before()


class Evaluation:
    def __init__(
        self,
        snapshot: Snapshot,
        targets: Iterable[Address],
        store: Store,
        run_loop: Callable[[Task], Produced] | None = None,
    ) -> None:
        self.snapshot, self._run_loop = snapshot, run_loop
        self.results: dict[Address, object] = {}  # a value or a Failure, once it is known
        self.traces: dict[Address, Trace] = {}  # of the results that were computed
        self.warnings: dict[str, None] = {}  # in order, without repeats
        self.errors: dict[NodePath, Outcome] = {}  # of the steps that failed by their own fault
        self.executed: list[NodePath] = []
        self.store = store
        self._steps = snapshot.plan.steps
        self._wanted: dict[NodePath, list[tuple[Address, str]]] = defaultdict(list)
        self._held: dict[NodePath, Outcome] = {}
        self._blocked_by: dict[NodePath, NodePath] = {}
        self._waiting: dict[NodePath, int] = {}
        self._consumers: dict[NodePath, list[NodePath]] = defaultdict(list)
        self._readers: Counter[NodePath] = Counter()
        self._ready: list[NodePath] = []
        self._taken: dict[str, list[NodePath]] = {}
        for target in targets:
            feed = snapshot.plan.resolve(target)
            if isinstance(feed, Constant):
                self.results[target] = feed.value
            elif feed is not None:
                self._wanted[feed.path].append((target, feed.port))
        self._ports = defaultdict(frozenset[str], snapshot.linked_ports)  # which may be needed
        for path, wanted in self._wanted.items():
            self._ports[snapshot.fingerprints[path]] |= {port for _, port in wanted}
        self._find_work()

    @property
    def done(self) -> bool:
        return not self._wanted

    @property
    def has_ready(self) -> bool:
        return bool(self._ready)

    @property
    def failures(self) -> list[Failure]:
        return [value for value in self.results.values() if isinstance(value, Failure)]

    def needed(self) -> set[str]:
        """Return the fingerprints that are still to be computed."""
        return {self.snapshot.fingerprints[path] for path in self._waiting}

    def take(self) -> Task | None:
        """Return a step whose inputs are known, or None if there is none just now."""
        while self._ready:
            path = self._ready.pop()
            if path not in self._waiting:
                continue
            fingerprint = self.snapshot.fingerprints[path]
            if fingerprint in self._taken:
                self._taken[fingerprint].append(path)
            elif (known := self.store.get(fingerprint, self._ports[fingerprint])) is not None:
                self._settle(path, known)
            elif isinstance(task := self._task(path, self._held), Outcome):
                self._settle(path, task)
            else:
                self._taken[fingerprint] = [path]
                return task
        return None

    def finish(self, fingerprint: str, outcome: Outcome) -> None:
        if outcome.repeatable:
            self.store.put(fingerprint, outcome)
        if paths := self._taken.pop(fingerprint, None):
            self.executed.append(paths[0])
            for path in paths:
                self._settle(path, outcome)

    def foresee(self, done: Mapping[str, Outcome]) -> Iterator[Task]:
        """Yield the steps that could run once these outcomes were handed in, the soonest first.

        Nothing is changed, so each must still be taken and finished in its turn.
        """
        fingerprints, pending, seen = self.snapshot.fingerprints, list(self._ready), set[NodePath]()
        pending += [path for key in self._taken.keys() & done.keys() for path in self._taken[key]]
        while pending:
            if (path := pending.pop()) in seen or path not in self._waiting:
                continue
            seen.add(path)
            if outcome := done.get(key := fingerprints[path]):
                pending += [] if outcome.error else reversed(self._consumers[path])
            elif key not in self._taken and not self.store.peek(key):
                sources = {s for s in self._steps[path].upstream() if s not in self._held}
                early = {source: done.get(fingerprints[source]) for source in sources}
                known = {source: made for source, made in early.items() if made and not made.error}
                if len(known) < len(sources):
                    continue
                if isinstance(task := self._task(path, ChainMap(known, self._held)), Task):
                    yield task

    def _find_work(self) -> None:
        """Walk upstream from the targets, stopping wherever the store has the answer."""
        known: dict[NodePath, Outcome] = {}
        pending = list(reversed(self._wanted))
        while pending:
            path = pending.pop()
            if path in known or path in self._waiting:
                continue
            fingerprint = self.snapshot.fingerprints[path]
            if (outcome := self.store.get(fingerprint, self._ports[fingerprint])) is not None:
                known[path] = outcome
                continue
            sources = dict.fromkeys(self._steps[path].upstream())
            self._waiting[path] = len(sources)
            for source in sources:
                self._consumers[source].append(path)
                self._readers[source] += 1
            pending += reversed(sources)
        self._ready = [path for path, count in reversed(self._waiting.items()) if not count]
        for path, outcome in known.items():
            self._settle(path, outcome)

    def _task(self, path: NodePath, known: Mapping[NodePath, Outcome]) -> Task | Outcome:
        step, fingerprint = self._steps[path], self.snapshot.fingerprints[path]
        arguments: dict[str, object] = {}
        inherited: dict[str, None] = {}
        for name, feed in step.feeds.items():
            if isinstance(feed, Constant):
                arguments[name] = feed.value
                continue
            source = known[feed.path]
            if feed.port not in source.outputs:
                return Outcome(error=self._no_such_port(feed))
            arguments[name] = source.outputs[feed.port]
            inherited |= dict.fromkeys(source.inherited + source.warnings)
        files = {file: self.snapshot.identities[file] for file in step.files}
        sources = [known[source] for source in step.upstream()]
        traces = tuple(source.trace for source in sources if source.trace)
        repeatable = all(source.repeatable for source in sources)
        return Task(
            step,
            fingerprint,
            arguments,
            files,
            tuple(inherited),
            traces,
            self._run_loop,
            repeatable,
        )

    def _settle(self, path: NodePath, outcome: Outcome) -> None:
        if outcome.error:
            self._fail(path, outcome)
            return
        self._stop_waiting(path)
        for target, port in self._wanted.pop(path, ()):
            self.warnings |= dict.fromkeys(outcome.inherited + outcome.warnings)
            if outcome.trace:
                self.traces[target] = outcome.trace
            if port in outcome.outputs:
                self.results[target] = outcome.outputs[port]
            else:
                cause = self._no_such_port(Address(path, port))
                self.results[target] = Failure(cause, (self._steps[path].place,))
        if self._readers[path]:
            self._held[path] = outcome
        for consumer in reversed(self._consumers[path]):
            if consumer in self._waiting:
                self._waiting[consumer] -= 1
                if not self._waiting[consumer]:
                    self._ready.append(consumer)

    def _stop_waiting(self, path: NodePath) -> None:
        """Let go of the values, and drop the steps, that only `path` was waiting for."""
        pending = [path]
        while pending:
            path = pending.pop()
            if self._waiting.pop(path, None) is None:
                continue
            for source in set(self._steps[path].upstream()):
                self._readers[source] -= 1
                if not self._readers[source]:
                    self._held.pop(source, None)
                    if source not in self._wanted:
                        pending.append(source)

    def _fail(self, origin: NodePath, outcome: Outcome) -> None:
        sources = filter(None, map(self._held.get, self._steps[origin].upstream()))
        warned = tuple(dict.fromkeys(w for each in sources for w in each.inherited + each.warnings))
        self._stop_waiting(origin)
        self.errors[origin] = outcome
        pending = [origin]
        while pending:
            path = pending.pop()
            for target, _ in self._wanted.pop(path, ()):
                chain = [path]
                while chain[-1] != origin:
                    chain.append(self._blocked_by[chain[-1]])
                places = tuple(self._steps[link].place for link in reversed(chain))
                self.results[target] = Failure(outcome.error, places, outcome.traceback, warned)
            for consumer in self._consumers[path]:
                if consumer in self._waiting:
                    self._stop_waiting(consumer)
                    self._blocked_by[consumer] = path
                    pending.append(consumer)

    def _no_such_port(self, address: Address) -> str:
        return f'{self._steps[address.path].place} has no output "{address.port}".'
