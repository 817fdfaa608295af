"""Makes a document of whatever the user opens: a graph, a macro, a sample or a data file."""

import os
from dataclasses import replace
from pathlib import Path

from aflakpy.data.array import Array
from aflakpy.data.astro.band import Band
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.editor.canvas.arrange import arranged, completed
from aflakpy.editor.session.document import Document
from aflakpy.engine.engine import Engine, output_address
from aflakpy.engine.outcome import Failure
from aflakpy.formats.document import GRAPH_SUFFIX, MACRO_SUFFIX, read_graph
from aflakpy.formats.records import read_record
from aflakpy.graph import edits
from aflakpy.graph.layout import Handle
from aflakpy.graph.macros import map_graphs
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import OUTPUT_PORT, About, Graph, Link, Node, Output, Value
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.packs.ports import RESULT
from aflakpy.packs.registry import Registry, installed
from aflakpy.run.opening import ORIGINAL_SUFFIXES, locate_graph, open_graph
from aflakpy.run.parameters import with_input
from aflakpy.run.reproduce import lineage_in, restored_graph
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import SAMPLE_PREFIX, InputFile

_READERS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff"), "io.read_image"),
    **dict.fromkeys((".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf"), "io.read_raw"),
    **dict.fromkeys((".csv", ".tsv", ".ecsv"), "io.read_table"),
    **dict.fromkeys((".npy", ".npz"), "io.read_numpy"),
    **dict.fromkeys((".ply", ".pcd", ".xyz"), "clouds.read"),
    ".msgpack": "io.read_value",
}


def document_for(
    name: str | os.PathLike[str], registry: Registry | None = None, data: str | None = None
) -> Document:
    """`data` takes the place of the graph's input file."""
    registry = registry or installed()
    if os.fspath(name).startswith(SAMPLE_PREFIX):
        return Document(_explorer(InputFile(os.fspath(name)), registry), registry)
    path = locate_graph(name).absolute()
    if path.suffix.lower() in (GRAPH_SUFFIX, MACRO_SUFFIX, *ORIGINAL_SUFFIXES):
        graph, notes = open_graph(path, registry)
        # What was converted or comes with aflakpy opens as a copy, so that saving asks where.
        is_copy = path.suffix.lower() in ORIGINAL_SUFFIXES or path in (
            *sample_graphs().values(),
            *built_in_macros().values(),
        )
        return _document(graph, notes, registry, data, None if is_copy else path)
    if path.is_file() and read_record(path) and not lineage_in(path).is_summary:
        return _document(restored_graph(path, lineage_in(path))[0], [], registry, data)
    return Document(_explorer(InputFile(str(path)), registry), registry)


def document_from_ron(text: str, folder: Path, data: str | None) -> Document:
    from aflakpy.original.convert import convert_text  # few starts need the converter

    return _document(*convert_text(text, folder, installed()), installed(), data)


def read_placed(path: Path, registry: Registry) -> Graph:
    return editable(open_graph(path, registry)[0], registry)[0]


def editable(graph: Graph, registry: Registry) -> tuple[Graph, list[str]]:
    """Bring the nodes up to date and give each a place. Also returns notes on their versions."""
    graph, notes = upgraded(graph, registry)
    return map_graphs(graph, lambda each: completed(each, registry)), notes


def _document(
    graph: Graph, notes: list[str], registry: Registry, data: str | None, path: Path | None = None
) -> Document:
    graph, changes = editable(graph, registry)
    document = Document(graph, registry, path)
    document.notes = [*notes, *changes]
    if data:
        document.edit_root("Set the input", lambda root: with_input(root, data))
        document.saved = document.saved if path else document.root
    return document


def _explorer(file: InputFile, registry: Registry) -> Graph:
    name = file.path.name
    graph = Graph({"file": Value("InputFile", file, "file")}, About(name))
    reader = edits.new_transform(_READERS.get(file.path.suffix.lower(), "io.read_fits"), registry)
    graph = _add(graph, registry, "read", reader, file="file")
    graph = _add(graph, registry, "data", Output("data"), **{OUTPUT_PORT: "read"})
    array = Engine(registry).evaluate(graph).results[output_address("data")]
    if isinstance(array, Failure):
        raise AflakError(array.cause)
    if isinstance(array, Array) and array.ndim >= 3 and (axis := array.spectral):
        graph = _cube_explorer(file, axis, registry)
        graph = replace(graph, about=replace(graph.about, name=name, author=""))
    return arranged(graph, registry)


def _cube_explorer(file: InputFile, axis: SpectralAxis, registry: Registry) -> Graph:
    """The sample of that name, and the map of a band: the shortest way to a line map."""
    count = len(axis.centres)
    width = max(3, count // 40)
    graph = edits.with_layout(read_graph(sample_graphs()["cube_explorer"]), frames=())
    graph = edits.set_value(edits.set_value(graph, "cube", file), "channel", count // 3)
    band = Band(count // 2, min(count, count // 2 + width))
    help = "Drag it over a line on the spectrum."
    graph = edits.add(graph, "band", Value("Band", band, "band", help))
    mean = edits.new_transform("astro.band_mean", registry)
    graph = _add(graph, registry, "mean", mean, cube="read", band="band")
    graph = edits.add(graph, "band_map", Output("band_map"))
    graph = edits.connect(graph, Link("mean", "image"), "band_map", OUTPUT_PORT, registry)
    more = Handle("spectrum", "band"), Handle("band_map", "region")
    return edits.with_layout(graph, handles=(*graph.layout.handles, *more))


def _add(graph: Graph, registry: Registry, id: str, node: Node, /, **sources: str) -> Graph:
    graph = edits.add(graph, id, node)
    for port, source in sources.items():
        graph = edits.connect(graph, Link(source, RESULT), id, port, registry)
    return graph
