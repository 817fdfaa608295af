"""Tells a graph's own earlier runs, which a batch may replace, from those of another graph."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from aflakpy.formats.document import loads
from aflakpy.formats.records import lineage_if_any
from aflakpy.graph import edits
from aflakpy.graph.macros import map_files, without_folders
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import Graph
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.run.analysis import Analysis
from aflakpy.run.batch.folders import Owner, Receipt, receipt_in
from aflakpy.run.batch.summary import SUMMARY, listed_folders
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile


def owner_of(graph: Graph, source: Path, batch: Path) -> Owner:
    """Return what identifies a graph to a batch.

    Paths are taken from the batch's folder, so that a copy of the whole project is the same.
    """

    def relative(path: Path) -> str:
        with contextlib.suppress(ValueError):  # on another drive
            return os.path.relpath(path.resolve(), batch.resolve())
        return str(path)

    is_bundled = source in (*sample_graphs().values(), *built_in_macros().values())
    place = is_bundled, source.name if is_bundled else relative(source)
    named = ascii((place, graph.about.name, graph.about.uuid)).encode()
    content = map_files(graph, lambda file: InputFile(relative(file.path))).revision
    return Owner(hashlib.sha256(named).hexdigest()[:16], content)


def refuse_foreign_runs(
    batch: Path, wanted: Sequence[str], owner: Owner, analysis: Analysis, varied: Collection[str]
) -> None:
    """Raise if the summary, or a run's folder that is `wanted`, is another graph's."""
    for folder, receipt in _runs_at_stake(batch, wanted):
        if receipt.owner:
            is_ours = owner.place == receipt.owner.place or owner.revision == receipt.owner.revision
        else:
            is_ours = _was_made_by(_graph_behind(folder, receipt), analysis, varied)
        if not is_ours:
            other = _graph_behind(folder, receipt)
            name = f', "{other.about.name}"' if other and other.about.name else ""
            raise AflakError(
                f"{batch} holds the results of another graph{name}. "
                "Choose another -o, or pass --overwrite to replace them."
            )


def _runs_at_stake(batch: Path, wanted: Sequence[str]) -> Iterator[tuple[Path, Receipt]]:
    for name in listed_folders(batch / SUMMARY):
        if receipt := receipt_in(batch / name):
            yield batch / name, receipt
            break  # one speaks for the summary
    yield from ((batch / name, r) for name in wanted if (r := receipt_in(batch / name)))


def _graph_behind(folder: Path, receipt: Receipt) -> Graph | None:
    for name in receipt.sizes:
        if lineage := lineage_if_any(folder / name):
            return loads(lineage.graph_text.encode(), folder)
    return None


def _was_made_by(old: Graph | None, analysis: Analysis, varied: Collection[str]) -> bool:
    """A receipt of 0.1.0 names no owner, but the results carry their graph as it was run."""
    ids = {id for id, node in analysis.graph.parameters.items() if node.name in varied}

    def fixed_part(graph: Graph) -> str:
        return without_folders(edits.remove(upgraded(graph, analysis.registry)[0], ids))[0].revision

    return old is not None and fixed_part(old) == fixed_part(analysis.graph)
