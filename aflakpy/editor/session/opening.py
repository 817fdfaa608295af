"""Makes a document of whatever the user opens: a graph, a macro, a sample or a data file."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from aflakpy.editor.canvas.arrange import arranged, completed
from aflakpy.editor.session.document import Document
from aflakpy.engine.engine import Engine, output_address
from aflakpy.engine.outcome import Failure
from aflakpy.formats.document import GRAPH_SUFFIX, MACRO_SUFFIX
from aflakpy.formats.records import read_record
from aflakpy.graph import edits
from aflakpy.graph.macros import map_graphs
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import OUTPUT_PORT, About, Graph, Link, Node, Output, Transform, Value
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.network.addresses import is_address, without_secrets
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import Registry, installed
from aflakpy.run.engines import budget_in_bytes
from aflakpy.run.opening import ORIGINAL_SUFFIXES, locate_graph, open_graph
from aflakpy.run.parameters import with_input, with_parameters
from aflakpy.run.reproduce import lineage_in, restored_graph
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import SAMPLE_PREFIX, InputFile


def document_for(
    name: str | os.PathLike[str],
    registry: Registry | None = None,
    data: str | Mapping[str, str] | None = None,
    budget: int | None = None,
) -> Document:
    """Open a graph, a sample or a data file.

    `data` takes the place of the graph's input file, or of those that it names.
    """
    registry = registry or installed()
    if os.fspath(name).startswith(SAMPLE_PREFIX):
        return _exploring(InputFile(os.fspath(name)), registry, budget)
    if is_address(name):
        (file := InputFile.parse(str(name))).fetch()
        return _exploring(file, registry, budget)
    path = locate_graph(name).absolute()
    if path.suffix.lower() in (GRAPH_SUFFIX, MACRO_SUFFIX, *ORIGINAL_SUFFIXES):
        graph, notes = open_graph(path, registry)
        # What was converted or comes with aflakpy opens as a copy, so that saving asks where.
        is_copy = path.suffix.lower() in ORIGINAL_SUFFIXES or path in (
            *sample_graphs().values(),
            *built_in_macros().values(),
        )
        return _document(graph, notes, registry, data, path, is_copy=is_copy)
    if path.is_file() and read_record(path) and not lineage_in(path).is_summary:
        return _document(restored_graph(path, lineage_in(path))[0], [], registry, data, path)
    return _exploring(InputFile(str(path)), registry, budget)


def document_from_ron(text: str, folder: Path, data: str | None) -> Document:
    from aflakpy.original.convert import convert_text  # few starts need the converter

    return _document(*convert_text(text, folder, installed()), installed(), data, folder)


def read_placed(path: Path, registry: Registry) -> Graph:
    return editable(open_graph(path, registry)[0], registry)[0]


def editable(graph: Graph, registry: Registry) -> tuple[Graph, list[str]]:
    """Bring the nodes up to date and give each a place. Also returns notes on their versions."""
    graph, notes = upgraded(graph, registry)
    return map_graphs(graph, lambda each: completed(each, registry)), notes


def _document(
    graph: Graph,
    notes: list[str],
    registry: Registry,
    data: str | Mapping[str, str] | None,
    source: Path,
    *,
    is_copy: bool = True,
) -> Document:
    graph, changes = editable(graph, registry)
    if isinstance(data, str) and data:
        given, files = with_input(graph, data, registry), [data]
    else:
        given, files = with_parameters(graph, data or {}, registry), list((data or {}).values())
    document = Document(given, registry) if is_copy else Document(graph, registry, source)
    document.notes = [*notes, *changes]
    paths = [file.path.resolve() for file in map(InputFile.parse, files) if file.is_path]
    document.data_file = next(iter(paths), None)
    if is_copy:
        document.source = "\n".join(map(str, [source.resolve(), *paths]))
    else:
        document.replace_root("Set the input", given)
    return document


def _exploring(file: InputFile, registry: Registry, budget: int | None) -> Document:
    document = Document(_explorer(file, registry, budget), registry)
    document.data_file = file.path.resolve() if file.is_path else None
    document.source, document.is_exploring = without_secrets(str(document.data_file or file)), True
    return document


def _explorer(file: InputFile, registry: Registry, budget: int | None) -> Graph:
    """Return the graph that the file's reader asks for, or else one that shows what it reads."""
    readers, failures = registry.readers_of(file), []
    # A FITS file may have any name.
    for reader in readers or filter(None, [registry.reader_for("Array", file)]):
        graph, explore = _showing(file, reader), reader.reader and reader.reader.explore
        if explore is None and len(readers) == 1 and file.path.is_file():
            return arranged(graph, registry)  # it is read in the window, where it can be cancelled
        value = (
            Engine(registry, budget=budget_in_bytes(budget))
            .evaluate(graph)
            .results[output_address("data")]
        )
        if isinstance(value, Failure):
            failures.append(value.cause)
            continue
        if explorer := explore and explore(value):
            path = _explorer_path(explorer.graph, reader)
            graph = with_input(read_placed(path, registry), file.location, registry)
            graph = with_parameters(graph, explorer.parameters, registry)
            about = replace(graph.about, name=file.path.name, author="", uuid="")
            graph = edits.with_layout(replace(graph, about=about), frames=())
        return arranged(graph, registry)
    reason = next(iter(failures), "")
    if readers or not file.path.is_file():
        raise AflakError(reason or f"No installed pack reads {file}.")
    unknown = f'No reader takes "{file.path.suffix}" files. A plug-in\'s needs --plugin.'
    raise AflakError(f"{unknown} {reason}" if file.path.suffix else reason)


def _explorer_path(graph: str | Path, reader: NodeType) -> Path:
    """Return a sample's file, or that of a path taken from the reader's own folder."""
    beside = Path(inspect.getfile(inspect.unwrap(reader.function))).parent / graph
    return sample_graphs().get(str(graph), beside)


def _showing(file: InputFile, reader: NodeType) -> Graph:
    nodes: dict[str, Node] = {
        "file": Value("InputFile", file, "file"),
        "read": Transform(
            reader.id, reader.version, links={reader.file_port: Link("file", RESULT)}
        ),
        "data": Output("data", {OUTPUT_PORT: Link("read", reader.first_output.id)}),
    }
    return Graph(nodes, About(file.path.name))
