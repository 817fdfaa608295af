"""Finds a graph by path or name, and opens it, whether it is ours or the original aflak's."""

import os
from pathlib import Path

from aflakpy.formats.document import GRAPH_SUFFIX, read_graph
from aflakpy.graph.model import Graph
from aflakpy.library import macro_library
from aflakpy.library.bundled import sample_graphs
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, suggest

ORIGINAL_SUFFIXES = (".ron", ".macro")


def locate_graph(name: str | os.PathLike[str]) -> Path:
    """Return the file that a path, a sample's name or that of a macro in the library stands for."""
    path, samples = Path(name), sample_graphs()
    bare = os.fspath(name).removesuffix(GRAPH_SUFFIX)
    if not path.is_file() and bare in samples:
        return samples[bare]
    if not path.exists() and os.fspath(name) == bare:
        found = macro_library.matching(bare, macro_library.entries())
        if path.name != bare:  # a mistyped path, unless it is a name such as dF/F
            found = [entry for entry in found if "/" in entry.macro.about.name]
        if found:
            return macro_library.only_one(bare, found).path
        if path.name == bare and not path.suffix:
            raise AflakError(
                f'"{bare}" is not a file, a sample or a macro. {suggest(bare, samples)}'
            )
    return path


def open_graph(path: Path, registry: Registry) -> tuple[Graph, list[str]]:
    """Read a graph of any kind, with what the user should know of its conversion."""
    if path.suffix.lower() not in ORIGINAL_SUFFIXES:
        return read_graph(path), []
    from aflakpy.original.convert import read_original

    return read_original(path, registry)
