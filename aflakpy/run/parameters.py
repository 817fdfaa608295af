"""Overrides a graph's parameters by name, for one run."""

import os
from collections.abc import Mapping

from aflakpy.graph import edits
from aflakpy.graph.macros import map_files, without_folders
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, UsageError, suggest
from aflakpy.types.inputs import InputFile

# A macro takes data where a command line can only give a file's name.
READERS = {
    "Array": "io.read_array",
    "Table": "io.read_table",
    "Pictures": "io.read_pictures",
    "clouds.Cloud": "clouds.read",
}


def with_parameters(graph: Graph, values: Mapping[str, object], registry: Registry) -> Graph:
    ids = {node.name: id for id, node in graph.parameters.items()}
    for name, value in values.items():
        if name not in ids:
            raise UsageError(f'This graph has no parameter "{name}". {suggest(name, ids)}')
        id = ids[name]
        reader = READERS.get(graph.parameters[id].kind) if id in graph.parameters else None
        try:
            if reader and isinstance(value, str | os.PathLike):
                graph = edits.with_node(graph, id, edits.new_transform(reader, registry))
                graph = edits.set_input(graph, id, "file", value, registry)
            else:
                graph = edits.set_value(graph, id, value)
        except AflakError as error:
            raise UsageError(f"Bad value for {error}") from None
    return graph


def with_input(graph: Graph, file: str) -> Graph:
    """Replace the graph's first file parameter, or if it has none, every file that it names."""
    for id, node in graph.parameters.items():
        if node.kind == "InputFile":
            return edits.set_value(graph, id, file)
    if not without_folders(graph)[1]:
        raise UsageError("This graph reads no file that could be replaced.")
    return map_files(graph, lambda _: InputFile.parse(file))


def output_ids(graph: Graph, names: tuple[str, ...]) -> dict[str, str]:
    """Return the ids of the named outputs, by name. With no names, those of all."""
    ids = {node.name: id for id, node in graph.outputs.items()}
    for name in names:
        if name not in ids:
            raise UsageError(f'This graph has no output "{name}". {suggest(name, ids)}')
    return {name: ids[name] for name in names} or ids
