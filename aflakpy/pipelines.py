"""`@pipeline`: a graph that is written as a Python function.

It stands above the editor, whose layout it gives to the graphs that it saves.
"""

import contextlib
import functools
import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from aflakpy.disk.settings import Settings
from aflakpy.engine.engine import Engine, Watcher
from aflakpy.formats.document import (
    GRAPH_SUFFIX,
    MACRO_SUFFIX,
    content_for,
    read_graph,
    write_graph,
)
from aflakpy.graph.macros import SECRETS_LEFT_OUT, has_secrets, map_graphs, nodes_in
from aflakpy.graph.model import About, Graph, Transform
from aflakpy.graph.recording.recorder import Recorded, Recorder
from aflakpy.network.permission import take_their_word
from aflakpy.packs.calls import has_loop, listener
from aflakpy.packs.registry import Registry, installed
from aflakpy.run.analysis import Analysis, Results
from aflakpy.run.engines import new_engine
from aflakpy.run.own_nodes import OwnNodes
from aflakpy.runtime.errors import AflakError, AflakWarning
from aflakpy.types.contents import is_in_memory
from aflakpy.types.registry import kind_of

if TYPE_CHECKING:
    import networkx as nx


class Pipeline:
    """A function whose calls of nodes make a graph. Use it from one thread at a time.

    The function is recorded at each use, so like any other it sees its globals as they are then.
    """

    def __init__(
        self, function: Callable[..., Any], about: About, budget: int | str | None = None
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.about, self._budget = function, about, budget
        self._nodes = OwnNodes(installed())

    @property
    def registry(self) -> Registry:
        return self._nodes.registry

    @functools.cached_property
    def engine(self) -> Engine:
        return new_engine(self.registry, self._budget)

    @property
    def graph(self) -> Graph:
        return self._recorded().graph

    @property
    def parameters(self) -> dict[str, object]:
        """The value that each parameter has unless a run overrides it."""
        return self._analysis(self.graph).parameters

    @property
    def outputs(self) -> list[str]:
        return self._analysis(self.graph).outputs

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Give what the function returns. In another pipeline, this one becomes a macro."""
        arguments = inspect.signature(self.function).bind_partial(*args, **kwargs).arguments
        if isinstance(recorder := listener.get(), Recorder):
            return recorder.instance(recorder.nested(self.function, self.about), arguments)
        take_their_word(*arguments.values())
        recorded, parameters = self._recorded_for(arguments)
        return recorded.shaped(self._analysis(recorded.graph).compute((), parameters).warned())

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
        recorded, parameters = self._recorded_for(parameters)
        return self._analysis(recorded.graph).compute(outputs, parameters, watcher)

    def to_networkx(self) -> "nx.MultiDiGraph[str]":
        """Return the nodes by id, each with its `role` and `title`, and an edge for each link."""
        return self._analysis(self.graph).to_networkx()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the graph, laid out for the editor. With the suffix .aflakmacro, as a macro.

        A file that holds anything else is replaced only with `overwrite`.
        """
        from aflakpy.editor.canvas.arrange import arranged, completed

        path, recorded = Path(path).expanduser(), self._recorded()
        if path.suffix not in (GRAPH_SUFFIX, MACRO_SUFFIX):
            raise AflakError(f"The name of {path} must end in {GRAPH_SUFFIX} or {MACRO_SUFFIX}.")
        _refuse_data_in_memory(recorded.graph)
        graph = _as_macro(recorded, path) if path.suffix == MACRO_SUFFIX else recorded.graph
        graph = arranged(map_graphs(graph, lambda g: completed(g, self.registry)), self.registry)
        is_other = path.is_file() and path.read_bytes() != content_for(graph, path)
        if is_other and not overwrite:
            raise AflakError(f"{path} exists, and differs. Pass overwrite=True to replace it.")
        write_graph(graph, path)
        if path.suffix == MACRO_SUFFIX and has_secrets(graph):
            warnings.warn(f"{path.name} is a macro. {SECRETS_LEFT_OUT}", AflakWarning, stacklevel=2)
        if own := _unknown_nodes(graph):
            warnings.warn(
                f"{path.name} uses {', '.join(own)}, which only this program declares. "
                "To run it elsewhere, put them in a plug-in.",
                AflakWarning,
                stacklevel=2,
            )

    def __repr__(self) -> str:
        return f'<Pipeline "{self.about.name}">'

    def _recorded(self) -> Recorded:
        return self._recorder().record(self.function, self.about)

    def _recorder(self) -> Recorder:
        self._nodes.forget()
        return Recorder(self.registry, self._nodes.declaration)

    def _recorded_for(
        self, arguments: Mapping[str, object]
    ) -> tuple[Recorded, Mapping[str, object]]:
        """Return the graph to run, and its parameters. A loop goes in a graph around this one."""
        if not has_loop(arguments):
            return self._recorded(), arguments
        return self._recorder().record(lambda: self(**arguments), About(self.about.name)), {}

    def _analysis(self, graph: Graph) -> Analysis:
        return Analysis(graph, self.registry, engine=self.engine)


@overload
def pipeline(function: Callable[..., Any], /) -> Pipeline: ...


@overload
def pipeline(
    *, name: str = "", version: str = "1.0", author: str = "", budget: int | str | None = None
) -> Callable[[Callable[..., Any]], Pipeline]: ...


def pipeline(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str = "",
    version: str = "1.0",
    author: str = "",
    budget: int | str | None = None,
) -> Pipeline | Callable[[Callable[..., Any]], Pipeline]:
    """Make a graph of a function: its calls of nodes are recorded, not run.

    Its parameters become the graph's, and what it returns becomes the outputs.

    Parameters
    ----------
    name
        By default, made from the function's name.
    version, author
        What a macro says of itself. The author is by default the one in your settings.
    budget
        The memory to stay within, in bytes or as in "8 GiB".
    """

    def declare(function: Callable[..., Any]) -> Pipeline:
        title = name or function.__name__.strip("<>_").replace("_", " ").capitalize()
        about = About(title, author=author or Settings.load().author, version=version)
        return Pipeline(function, about, budget)

    return declare(function) if function else declare


def _as_macro(recorded: Recorded, path: Path) -> Graph:
    """Saved over an earlier version of itself, a macro keeps its UUID, and so can update it."""
    macro = recorded.macro
    with contextlib.suppress(AflakError):
        if (old := read_graph(path).about).uuid and old.name == macro.about.name:
            return replace(macro, about=replace(macro.about, uuid=old.uuid))
    return macro


def _refuse_data_in_memory(root: Graph) -> None:
    for graph in (root, *root.macros.values()):
        for node in graph.parameters.values():
            if is_in_memory(node.value):
                raise AflakError(
                    f'"{graph.about.name}" is not saved: "{node.name}" holds data in memory '
                    f"({kind_of(node.value)}), which a graph's file cannot. Make it a parameter "
                    "and pass the data to `run`, or write them with aflakpy.save and give the "
                    "file's name."
                )


def _unknown_nodes(root: Graph) -> list[str]:
    types = {node.type for node in nodes_in(root) if isinstance(node, Transform)}
    return sorted(f'"{id}"' for id in types if not installed().find(id))
