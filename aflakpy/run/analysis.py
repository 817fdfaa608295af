"""A graph ready to run from Python or the command line."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, cast

from aflakpy.engine.engine import Engine, Watcher, output_address
from aflakpy.engine.outcome import Failure
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import Graph
from aflakpy.network.permission import take_their_word
from aflakpy.packs.calls import listener
from aflakpy.packs.registry import Registry, installed
from aflakpy.provenance.record import Run
from aflakpy.run.engines import new_engine
from aflakpy.run.opening import locate_graph, open_graph
from aflakpy.run.origins import note_results, without_data
from aflakpy.run.parameters import output_ids, with_parameters
from aflakpy.runtime.context import CORES, Context
from aflakpy.runtime.errors import AflakError, AflakWarning
from aflakpy.types.contents import detached

if TYPE_CHECKING:
    import networkx as nx

_MOST_HINTS = 3


class RunError(AflakError):
    """A node failed. `failure` names it, and the macros and nodes around it."""

    def __init__(self, failure: Failure) -> None:
        """The last warnings behind it are told too, since one may name the real cause."""
        hints = (f"  after the warning: {message}" for message in failure.warnings[-_MOST_HINTS:])
        super().__init__("\n".join([str(failure), *hints]))
        self.failure = failure


@dataclass(frozen=True, eq=False)
class Results(Mapping[str, object]):
    """The values of a run's outputs, by name."""

    by_name: Mapping[str, object]
    warnings: tuple[str, ...]
    run: Run
    context: Context  # for what is computed only as it is read

    def __getitem__(self, name: str) -> object:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def __repr__(self) -> str:
        return repr(self.by_name)

    def warned(self) -> Self:
        """Issue the warnings, at the line that called this method's caller."""
        for message in self.warnings:
            warnings.warn(message, AflakWarning, stacklevel=3)
        return self

    def _repr_html_(self) -> str:
        from aflakpy.run.notebook import html_of

        return html_of(self, self.run.graph)


class Analysis:
    """Runs one graph any number of times, recomputing only what differs."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry | None = None,
        *,
        budget: int | str | None = None,
        threads: int = CORES,
        notes: Sequence[str] = (),
        engine: Engine | None = None,
    ) -> None:
        self.registry = registry or installed()
        self.graph, self.notes = graph, list(notes)  # on how the graph was opened
        self.engine = engine or new_engine(self.registry, budget, threads)
        self._last: tuple[object, Graph] = None, graph
        self._upgrade()

    @property
    def parameters(self) -> dict[str, object]:
        """The value that each parameter has unless a run overrides it."""
        return {node.name: node.value for node in self.graph.parameters.values()}

    @property
    def outputs(self) -> list[str]:
        return [node.name for node in self.graph.outputs.values()]

    def __call__(self, /, **parameters: object) -> Mapping[str, object]:
        """Give all the outputs by name. In a pipeline, this graph becomes a macro."""
        from aflakpy.graph.recording.recorder import Recorded, Recorder

        if isinstance(recorder := listener.get(), Recorder):
            return cast(
                Mapping[str, object], recorder.instance(Recorded(self.graph, dict), parameters)
            )
        take_their_word(*parameters.values())
        return self.compute((), parameters).warned()

    def run(self, /, *outputs: str, **parameters: object) -> Results:
        """Compute the named outputs, or all of them. The parameters hold for this run only."""
        take_their_word(*parameters.values())
        return self.compute(outputs, parameters).warned()

    def compute(
        self,
        outputs: tuple[str, ...],
        parameters: Mapping[str, object],
        watcher: Watcher | None = None,
    ) -> Results:
        """Run the graph as `run` does, but return the warnings and raise none."""
        ids = output_ids(self.graph, outputs)
        context = self.engine.new_context()
        with context.active():  # for the budget and the warnings of reading data in memory
            graph = self.configured(parameters)
        targets = {name: output_address(id) for name, id in ids.items()}
        evaluation = self.engine.evaluate(
            graph, list(targets.values()), stop_at_failure=True, watcher=watcher
        )
        if evaluation.failures:
            raise RunError(evaluation.failures[0])
        own = {name: evaluation.results[target] for name, target in targets.items()}
        given = {name: detached(value) for name, value in own.items()}
        run = Run(graph, self.registry, evaluation.snapshot, evaluation.traces)
        note_results(run := without_data(run, parameters), targets.values(), given, own)
        messages = dict.fromkeys([*self.notes, *context.warnings, *evaluation.warnings])
        return Results(given, tuple(messages), run, context)

    def to_networkx(self) -> "nx.MultiDiGraph[str]":
        """Return the nodes by id, each with its `role` and `title`, and an edge for each link."""
        from aflakpy.graph.queries import described_network

        return described_network(self.graph, self.registry)

    def configured(self, parameters: Mapping[str, object]) -> Graph:
        """Return the graph with `parameters` set: the last run's own, if they are the same."""
        if self._revision != self.registry.revision:
            self._upgrade()
        if not all(type(value) in (str, int, float, bool) for value in parameters.values()):
            return with_parameters(self.graph, parameters, self.registry)
        # repr tells 1 from True and 0.0 from -0.0. A relative path depends on where we are.
        key = repr(parameters), os.getcwd()  # noqa: PTH109
        if key != self._last[0]:
            self._last = key, with_parameters(self.graph, parameters, self.registry)
        return self._last[1]

    def _upgrade(self) -> None:
        self.graph, changes = upgraded(self.graph, self.registry)
        self.notes = list(dict.fromkeys([*self.notes, *changes]))
        self._revision = self.registry.revision
        self._last = None, self.graph


def load(graph: str | os.PathLike[str], *, budget: int | str | None = None) -> Analysis:
    """Open a graph or a macro, given its path or its name among the samples or the library.

    `budget` is the memory to stay within, in bytes or as in "8 GiB".
    """
    opened, notes = open_graph(locate_graph(graph), installed())
    return Analysis(opened, budget=budget, notes=notes)
