"""Runs the graph that a result carries, and says whether the result comes out the same."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aflakpy import __version__
from aflakpy.data.array import Array
from aflakpy.engine.engine import Engine, Watcher
from aflakpy.formats.document import loads
from aflakpy.formats.records import read_record
from aflakpy.graph.macros import map_files
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import Graph
from aflakpy.network.addresses import is_address, without_secrets
from aflakpy.packs.identity import software_digest
from aflakpy.packs.registry import Registry
from aflakpy.provenance.exports import library_versions
from aflakpy.provenance.lineage import Lineage
from aflakpy.run.analysis import RunError
from aflakpy.run.comparison import disagreements
from aflakpy.run.engines import budget_in_bytes
from aflakpy.run.export.writers import (
    data_writer,
    digest_of,
    file_format_of,
    is_plain,
    suffix_of,
    variance_digest_of,
)
from aflakpy.run.parameters import with_parameters
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import AflakError
from aflakpy.types.contents import files_in
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files
from aflakpy.user.file_hashes import last_seen, sha256_of


@dataclass
class Verdict:
    differences: list[str] = field(default_factory=list)  # any of these fails it
    corrected: list[str] = field(default_factory=list)  # the nodes that explain the differences
    notes: list[str] = field(default_factory=list)  # what else has changed since

    @property
    def lines(self) -> list[str]:
        cause = (
            "It differs because a node that made it has since been corrected: "
            f"{' or '.join(self.corrected)}. The changelog says how."
        )
        return [*self.differences, *([cause] if self.corrected else []), *self.notes]


def lineage_in(result: Path) -> Lineage:
    record = read_record(result) if result.exists() else None
    if record is None:
        raise AflakError(
            f"{result} has no record of provenance."
            if result.exists()
            else f"{result} does not exist."
        )
    try:
        return Lineage(record)
    except AflakError as error:
        raise AflakError(f"Cannot use {result}. {error}") from None


def restored_graph(result: Path, lineage: Lineage) -> tuple[Graph, dict[str, InputFile]]:
    """Return the graph that made a result, and the best guess at each of its inputs, by name."""
    folder = result.absolute().parent
    found = {name: _located(name, sha256, folder) for name, sha256 in lineage.inputs.items()}
    by_place = {n if is_address(n) else str(folder / n): file for n, file in found.items()}
    graph = loads(lineage.graph_text.encode(), folder)
    return map_files(graph, lambda file: by_place.get(str(file), file), addresses=True), found


def reproduce(
    result: Path, settings: Mapping[str, str], registry: Registry, watcher: Watcher | None = None
) -> Verdict:
    """Run a result's own graph again, and compare.

    `settings` gives parameters, or places for input files by their recorded names.
    """
    whole, verdict = lineage_in(result), Verdict()
    if whole.is_summary:
        raise AflakError(f"{result} sums up a batch. Reproduce the results in its runs' folders.")
    runs = whole.by_run()
    takes = [_settings_of(lineage) for lineage in runs]
    for lineage, own in zip(runs, takes, strict=True):
        others = set[str]().union(*takes) - own
        wanted = {name: value for name, value in settings.items() if name not in others}
        graph, is_as_recorded = _graph_to_run(result, lineage, wanted, registry, verdict)
        # With other inputs or settings, nobody can say that a correction is the cause.
        corrected = _corrected_nodes(lineage, registry) if is_as_recorded else []
        try:
            values = _values_now(result, lineage, graph, registry, watcher)
            differences = _differences(result, lineage, values)
        except RunError as failure:
            if not corrected:
                raise
            differences = [f"The graph now fails. {failure}"]
        verdict.differences += differences
        verdict.corrected += corrected if differences else []
        verdict.notes += _software_changes(lineage, registry)
    verdict.corrected = sorted(set(verdict.corrected))
    verdict.notes = list(dict.fromkeys(verdict.notes))
    return verdict


def _settings_of(lineage: Lineage) -> set[str]:
    graph = loads(lineage.graph_text.encode(), Path())
    return {*lineage.inputs, *(node.name for node in graph.parameters.values())}


def _graph_to_run(
    result: Path,
    lineage: Lineage,
    settings: Mapping[str, str],
    registry: Registry,
    verdict: Verdict,
) -> tuple[Graph, bool]:
    """Return the graph on the inputs that were found, and whether all is as it was recorded."""
    for what, parameter in lineage.inputs_in_memory:
        if parameter not in settings:
            advice = f"Give a file of the same data with --set {parameter}=PATH."
            raise AflakError(
                f"An input was not a file, but {what}. "
                + (advice if parameter else "A macro held it, so it cannot be given again.")
            )
        verdict.notes.append(f'"{parameter}" was {what}, so its file has no hash to match.')
    graph, guessed = restored_graph(result, lineage)
    moved = {
        guessed[name]: InputFile.parse(settings[name]) for name in guessed.keys() & settings.keys()
    }
    parameters = {name: value for name, value in settings.items() if name not in guessed}
    graph = map_files(
        upgraded(graph, registry)[0], lambda file: moved.get(file, file), addresses=True
    )
    configured = with_parameters(graph, parameters, registry)
    is_as_recorded = not lineage.inputs_in_memory
    for id, node in graph.parameters.items():
        now = configured.parameters.get(id, node).value
        if isinstance(node.value, InputFile) and isinstance(now, InputFile) and now != node.value:
            moved[node.value] = now
        elif isinstance(node.value, Files) and isinstance(now, Files) and now != node.value:
            old, new = node.value.patterns, now.matched().patterns
            if len(old) != len(new):
                raise AflakError(f'"{node.name}" had {len(old):,} files, and not {len(new):,}.')
            moved |= zip(old, new, strict=True)
        elif node.name in parameters and not isinstance(now, InputFile | Files):
            is_as_recorded = False
    for name, guess in guessed.items():
        file = moved.get(guess, guess)
        file.fetch()
        if not file.path.exists():
            raise AflakError(
                f"The input {name} was not found. "
                f"Give its place with --set {_handle(graph, guess, name)}=PATH."
            )
        if sha256_of(InputFile(str(file.path))) != lineage.inputs[name]:
            is_as_recorded = False
            # A file that the user offers may be the same data, saved another way.
            (verdict.notes if guess in moved else verdict.differences).append(
                f"The input {name} differs: {without_secrets(str(file))} does not have the "
                "recorded SHA-256."
            )
    return configured, is_as_recorded


def _values_now(
    result: Path, lineage: Lineage, graph: Graph, registry: Registry, watcher: Watcher | None
) -> dict[str, object]:
    addresses = {id: lineage.address(id) for id in lineage.results}
    engine = Engine(registry, budget=budget_in_bytes(None))
    evaluation = engine.evaluate(graph, list(addresses.values()), watcher=watcher)
    if evaluation.failures:
        raise RunError(evaluation.failures[0])
    if evaluation.results.keys() != set(addresses.values()):
        raise AflakError(f"The graph in {result} does not have the node that its record names.")
    return {lineage.results[id]: evaluation.results[address] for id, address in addresses.items()}


def _differences(result: Path, lineage: Lineage, values: Mapping[str, object]) -> list[str]:
    digest, errors = (
        lineage.get(next(iter(lineage.results)), f"aflakpy:{part}Sha256")
        for part in ("data", "variance")
    )
    if not digest:
        return _compared(result, values)
    if digest != digest_of(*values.values()):
        return ["The values behind the file differ."]
    if errors and errors != variance_digest_of(*values.values()):
        return ["The errors behind the file differ."]
    return []


def _located(name: str, sha256: str, folder: Path) -> InputFile:
    """Prefer a file with the right content, and then one with the right name."""
    seen, depth = list(last_seen(sha256)), len(Path(name).parts)
    if is_address(name):  # with its token, it may have been downloaded to another place
        kept = (InputFile(str(place)) for place in seen if place.is_file())
        is_here = InputFile(name).path.is_file()
        return next((f for f in kept if not is_here and sha256_of(f) == sha256), InputFile(name))
    # Of several files with the same bytes only one is remembered, but the others lie beside it.
    beside = (Path(*Path(place).parts[:-depth], name) for place in seen)
    places = [Path.cwd() / Path(name).name, folder / Path(name).name, *beside, *seen]
    present = [InputFile(str(place)) for place in places if place.is_file() or place.is_dir()]
    fallback = next(iter(present), InputFile(str(folder / name)))
    return next((file for file in present if sha256_of(file) == sha256), fallback)


def _handle(graph: Graph, file: InputFile, name: str) -> str:
    holders = (node for node in graph.parameters.values() if file in files_in(node.value))
    return next((node.name for node in holders), name)


def _compared(result: Path, values: Mapping[str, object]) -> list[str]:
    """Write the new values as the old were written, so that the two are read back alike."""
    value = next(iter(values.values()))

    def read(path: Path) -> Any:
        if not is_plain(value):
            return file_format_of(value).read(path)
        entries = json.loads(path.read_bytes()).items()
        return {key: entry for key, entry in entries if key.partition(":")[0] in values}

    with tempfile.TemporaryDirectory() as folder, Context().active():  # which keeps warnings
        again = Path(folder) / f"again{suffix_of(value)}"
        with again.open("wb") as stream:
            data_writer(values, record="{}")(stream)  # a record marks a file as ours
        stored = read(result)
        if isinstance(value, Array) and value.has_variance and not stored.has_variance:
            return ["The result has an uncertainty, which the file lacks."]
        return list(disagreements(stored, read(again), "The values"))


def _corrected_nodes(lineage: Lineage, registry: Registry) -> list[str]:
    """A node's version is raised whenever its results change."""
    return [
        id
        for id, (version, _) in lineage.nodes.items()
        if (declared := registry.find(id)) and version in map(str, range(declared.version))
    ]


def _software_changes(lineage: Lineage, registry: Registry) -> Iterator[str]:
    edited = set()
    for id, (version, source) in lineage.nodes.items():
        declared = registry.find(id)
        if declared and str(declared.version) != version:
            yield f"The node {id} was at version {version}, and is now at {declared.version}."
        elif declared and declared.source != source:
            edited.add(declared.pack)
    yield from (f'The source of the pack "{pack}" has changed.' for pack in sorted(edited))
    now = library_versions() | {"aflakpy": __version__}
    for name, version in lineage.libraries.items():
        if now.get(name, version) != version:
            yield f"{name} was at {version}, and is now at {now[name]}."
    if lineage.software not in ("", software_digest()):
        yield "Python, an installed library or aflakpy's own code has changed."
