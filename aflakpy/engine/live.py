"""Evaluates in the background while the graph keeps changing.

The newest request wins, but it waits a moment for work in hand. Otherwise a drag, which sends a
request every frame, would cancel each evaluation before it showed anything.
"""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from aflakpy.engine.engine import Engine
from aflakpy.engine.evaluation import Evaluation
from aflakpy.engine.outcome import Failure, Outcome
from aflakpy.engine.plan import Address, Place
from aflakpy.engine.task import Task
from aflakpy.graph.model import Graph
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import Cancelled, describe

WORKERS = 4
MAX_ABANDONED = 16  # cancelled nodes that have yet to notice, each holding a thread
PATIENCE = 0.25  # seconds; doubles each time a drag cancels something, up to MAX_PATIENCE
MAX_PATIENCE = 2.0
FILE_CHECK_INTERVAL = 0.5


@dataclass(frozen=True, eq=False)
class Request:
    graph: Graph
    targets: tuple[Address, ...]
    paused: bool = False  # if so, only what is cached is answered


@dataclass(eq=False)
class RunningTask:
    task: Task
    context: Context
    started: float


class LiveEngine:
    """No public method waits for a node, so all may be called from the UI thread."""

    def __init__(self, engine: Engine, on_change: Callable[[], None] = lambda: None) -> None:
        """`on_change` is called, on a worker thread, when a result or a node's state changes."""
        self.engine = engine
        self.results: Mapping[Address, object] = {}  # the newest known, which may be stale
        self.evaluation: Evaluation | None = None
        self.running: dict[str, RunningTask] = {}  # by fingerprint
        self.paused = False
        self._on_change = on_change
        self._newest: Request | None = None
        self._adopted: Request | None = None
        self._settled: Request | None = None
        self._answered: tuple[Request | None, frozenset[Address]] = None, frozenset()
        self._adopted_at = self._files_checked_at = 0.0
        self._patience = PATIENCE
        self._workers = 0
        self._closed = False
        self._lock = threading.Lock()
        self._wake = threading.Semaphore(0)
        for _ in range(WORKERS):
            self._start_worker()

    def request(self, graph: Graph, targets: Sequence[Address]) -> None:
        self._newest = Request(graph, tuple(targets), self.paused)
        self._wake.release()

    def set_paused(self, paused: bool) -> None:
        """Pausing cancels the nodes that are running, and starts no others."""
        if paused != self.paused:
            self.paused = paused
            if self._newest:
                self.request(self._newest.graph, self._newest.targets)

    def forget_results(self) -> None:
        """Show nothing, rather than stale values, until the next request is answered."""
        with self._lock:
            self.results, self._settled = {}, self._adopted

    @property
    def idle(self) -> bool:
        """Whether `results` answers the newest request, as far as a pause lets it."""
        return self._settled is self._newest

    @property
    def graph(self) -> Graph:
        """The graph of the newest request."""
        return self._newest.graph if self._newest else Graph()

    def is_current(self, target: Address) -> bool:
        """Whether `results` answers the newest request for this target."""
        request, answered = self._answered
        return (self.idle and not self.paused) or (request is self._newest and target in answered)

    def close(self) -> None:
        self._closed = True
        for job in list(self.running.values()):
            job.context.cancelled = True
        self._wake.release(WORKERS + MAX_ABANDONED)

    def _start_worker(self) -> None:
        self._workers += 1
        threading.Thread(target=self._work, name="aflakpy-engine", daemon=True).start()

    def _work(self) -> None:
        while not self._closed:
            with self._lock:
                job = self._next_job()
            if job is None:
                pressing = self._adopted is not self._newest
                self._wake.acquire(timeout=0.02 if pressing else FILE_CHECK_INTERVAL)
                continue
            try:
                outcome = job.task.execute(job.context)
            except Cancelled:
                outcome = Outcome(error="This node was cancelled.", repeatable=False)
            with self._lock:
                self._finish(job, outcome)
                if self._workers > WORKERS and job.context.cancelled:
                    self._workers -= 1
                    return
                self._publish()
            if outcome.seconds > PATIENCE and self._is_as_loaded(job.task):
                self._wake.release()  # another worker goes on, in case saving takes a while
                self.engine.store.persist(job.task.fingerprint, outcome, self.engine.new_context())

    def _is_as_loaded(self, task: Task) -> bool:
        """A node that ran across a reload of its plug-in may have imported some of the new code."""
        registry, declared = self.engine.registry, task.step.type
        now = declared and registry.find(declared.id)
        return bool(declared and now and registry.code_of(declared) == registry.code_of(now))

    def _next_job(self) -> RunningTask | None:
        job = self._take()
        if self._should_move_on(has_work=job is not None):
            if job:
                del self.running[job.task.fingerprint]
            self._adopt()
            job = self._take()
        self._publish()
        if job:
            if self.evaluation and self.evaluation.has_ready:
                self._wake.release()
            self._on_change()
        return job

    def _take(self) -> RunningTask | None:
        # One worker stays free, to take up the next request however long the nodes run.
        is_held = self.paused or bool(self._adopted and self._adopted.paused)
        while self.evaluation and not is_held and len(self.running) < WORKERS - 1:
            task = self.evaluation.take()
            if task is None:
                break
            if task.fingerprint not in self.running:  # else an earlier request started it
                job = RunningTask(task, self.engine.new_context(), time.monotonic())
                self.running[task.fingerprint] = job
                return job
        return None

    def _should_move_on(self, has_work: bool) -> bool:
        now = time.monotonic()
        if self._adopted is not self._newest:
            in_hand = has_work or any(j.started >= self._adopted_at for j in self.running.values())
            return self.paused or not in_hand or now - self._adopted_at > self._patience
        if self.evaluation is None or now - self._files_checked_at < FILE_CHECK_INTERVAL:
            return False
        self._files_checked_at = now
        return self.evaluation.snapshot.files_changed()

    def _adopt(self) -> None:
        self._publish()
        request = self._adopted = self._newest
        assert request is not None
        self._settled = None
        try:
            self.evaluation = self.engine.begin(request.graph, request.targets)
        except Exception as error:  # a pack's own parsing or checks run here, and may be faulty
            failure = Failure(describe(error), (Place(("graph",), ("The graph",)),))
            self.evaluation, self.results = None, dict.fromkeys(request.targets, failure)
            self._settled = request
            self._on_change()
        self._adopted_at = time.monotonic()
        self._cancel_all_but(
            self.evaluation.needed() if self.evaluation and not request.paused else set()
        )

    def _cancel_all_but(self, needed: set[str]) -> None:
        unwanted = self.running.keys() - needed
        for fingerprint in unwanted:
            self.running.pop(fingerprint).context.cancelled = True
            if self._workers < WORKERS + MAX_ABANDONED:
                self._start_worker()
        if unwanted:
            self._patience = min(2 * self._patience, MAX_PATIENCE)

    def _finish(self, job: RunningTask, outcome: Outcome) -> None:
        if job.context.cancelled:
            if outcome.repeatable:  # it finished before it noticed, so an undo can still use it
                self.engine.store.put(job.task.fingerprint, outcome)
            return
        del self.running[job.task.fingerprint]
        assert self.evaluation is not None
        self.evaluation.finish(job.task.fingerprint, outcome)
        self._on_change()

    def _publish(self) -> None:
        evaluation, request = self.evaluation, self._adopted
        if evaluation is None or request is None or self._settled is request:
            return
        known = {**self.results, **evaluation.results}
        self.results = {target: known[target] for target in request.targets if target in known}
        self._answered = request, frozenset(evaluation.results)
        if evaluation.done or request.paused:
            self._settled = request
            if request is self._newest:
                self._patience = PATIENCE
        self._on_change()
