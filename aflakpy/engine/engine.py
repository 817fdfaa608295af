"""Evaluates graphs for the calling thread, remembering results from one call to the next."""

from collections.abc import Mapping, Sequence

from aflakpy.engine.evaluation import Evaluation, Snapshot
from aflakpy.engine.lookahead import Lookahead
from aflakpy.engine.lookahead import Watcher as Watcher
from aflakpy.engine.looping import LoopRunner
from aflakpy.engine.plan import Address, Plan
from aflakpy.engine.stamps import Stamps
from aflakpy.engine.store import Disk, Store
from aflakpy.graph.model import OUTPUT_PORT, Graph, Node
from aflakpy.packs.registry import Registry
from aflakpy.runtime.budget import default_budget, quarter, threads_within
from aflakpy.runtime.context import CORES, Context


def output_address(id: str) -> Address:
    return Address((id,), OUTPUT_PORT)


class Engine:
    """Use it from one thread at a time; `LiveEngine` drives it from several."""

    def __init__(
        self,
        registry: Registry,
        *,
        budget: int | None = None,
        threads: int = CORES,
        disk: Disk | None = None,
    ) -> None:
        self.budget = default_budget() if budget is None else budget
        self.store = Store(quarter(self.budget), disk)
        self.stamps = Stamps(registry)
        self._registry, self._revision = registry, registry.revision
        self._threads = threads_within(self.budget, threads)
        self._seen: tuple[Mapping[str, Node], Snapshot] | None = None

    @property
    def registry(self) -> Registry:
        return self._registry

    def snapshot(self, graph: Graph) -> Snapshot:
        """Return `graph` as it stands now. If nothing changed, this costs a stat of each file."""
        if self._revision != self._registry.revision:
            self._revision, self._seen = self._registry.revision, None
            self.stamps = Stamps(self._registry)
            self.store.forget_failures()  # their lines may have moved
        last = self._seen[1] if self._seen and self._seen[0] is graph.nodes else None
        if last and not last.files_changed():
            return last
        plan = last.plan if last and not last.plan.listings else Plan(graph, self._registry)
        snapshot = Snapshot.of(plan, self.stamps)
        self._seen = graph.nodes, snapshot
        return snapshot

    def begin(self, graph: Graph, targets: Sequence[Address] | None = None) -> Evaluation:
        """Find what it takes to know `targets`, which by default are the graph's outputs."""
        if targets is None:
            targets = [output_address(id) for id in graph.outputs]
        return Evaluation(
            self.snapshot(graph), targets, self.store, LoopRunner(self._registry, self.store)
        )

    def new_context(self) -> Context:
        return Context(self.budget, self._threads, self.store.memoise)

    def evaluate(
        self,
        graph: Graph,
        targets: Sequence[Address] | None = None,
        *,
        stop_at_failure: bool = False,
        watcher: Watcher | None = None,
    ) -> Evaluation:
        """Compute `targets`. `watcher` is given each step as it starts, to follow its progress."""
        evaluation = self.begin(graph, targets)
        # A plug-in may seed a global generator, or call a library that is not safe from threads.
        loners = {id for ids in self._registry.plugins.values() for id in ids}
        Lookahead(evaluation, self.new_context, loners).run(watcher, stop_at_failure)
        return evaluation
