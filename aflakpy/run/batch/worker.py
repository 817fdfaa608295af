"""Does one run after another, keeping what they share. All that it is sent and sends is msgpack."""

import contextlib
import hashlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import astropy.units as u
import msgpack
import msgspec
import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.units import unit_to_text
from aflakpy.disk.atomic import staging_folder
from aflakpy.engine.evaluation import Snapshot
from aflakpy.formats.document import loads
from aflakpy.graph.macros import without_folders
from aflakpy.graph.model import Graph
from aflakpy.network.permission import fetching, take_their_word
from aflakpy.packs.identity import digests_are_true, software_digest
from aflakpy.packs.plugins import load_plugin
from aflakpy.provenance.privacy import without_paths
from aflakpy.run.analysis import Analysis, Results
from aflakpy.run.batch import folders
from aflakpy.run.batch.folders import Owner, Receipt, Scalar, StoredOutput
from aflakpy.run.batch.jobs import Assignments, Job
from aflakpy.run.export.folder import export
from aflakpy.run.export.writers import as_json, is_plain
from aflakpy.runtime.errors import describe
from aflakpy.user.file_hashes import sha256_of

ATTEMPTS = 2  # at a run whose worker dies
_ONE_AT_A_TIME = threading.Lock()  # a run has threads of its own


class Recipe(msgspec.Struct):
    """What all the runs of a batch have in common."""

    id: str  # of this batch, so that a worker that outlives it starts afresh on the next
    graph: bytes
    owner: Owner
    settings: Assignments
    outputs: tuple[str, ...]
    png: bool
    folder: str
    plugins: list[str]
    may_fetch: bool
    typed_addresses: list[str]
    also: tuple[str, ...] = ()  # the suffixes of other formats to write


class Report(msgspec.Struct):
    error: str = ""
    was_done: bool = False  # by an earlier batch
    scalars: dict[str, Scalar] = {}
    warnings: list[str] = []
    inputs: list[tuple[str, str]] = []  # names, with their SHA-256


def work(recipe: bytes, job: bytes, budget: int | None, threads: int) -> bytes:
    with _ONE_AT_A_TIME:
        try:
            report = _worker(recipe, budget, threads).run(Job(*_unpacked(job)))
        except Exception as error:
            report = Report(error=_encodable(describe(error) or "It failed."))
    return msgspec.msgpack.encode(report)


def death_report(cause: str) -> bytes:
    error = f"The worker died in each of {ATTEMPTS} attempts ({cause}). It may lack memory."
    return msgspec.msgpack.encode(Report(error=error))


def packed(value: Recipe | Job) -> bytes:
    """Encode a message. A file's name need not be valid Unicode, which msgspec would refuse."""
    plain = msgspec.to_builtins(value, builtin_types=(bytes,))
    return bytes(msgpack.packb(plain, unicode_errors="surrogateescape"))


def _unpacked(content: bytes) -> Any:
    return msgpack.unpackb(content, unicode_errors="surrogateescape")


@lru_cache(maxsize=1)
def _worker(recipe: bytes, budget: int | None, threads: int) -> "_Worker":
    return _Worker(Recipe(**_unpacked(recipe)), budget, threads)


class _Worker:
    def __init__(self, recipe: Recipe, budget: int | None, threads: int) -> None:
        for plugin in recipe.plugins:
            load_plugin(plugin)
        take_their_word(recipe.typed_addresses)
        self._recipe, self._batch, self._owner = recipe, Path(recipe.folder), Owner(*recipe.owner)
        self._analysis = Analysis(loads(recipe.graph, self._batch), budget=budget, threads=threads)
        layout = self._analysis.graph.layout
        self._views = _hash(layout.displays, layout.handles) if recipe.png else ""
        self._views += "".join(recipe.also)

    def run(self, job: Job) -> Report:
        analysis, folder = self._analysis, self._batch / job.folder
        settings, receipt = self._recipe.settings | job.varied, folders.receipt_in(folder)
        graph = analysis.configured(settings)
        snapshot = analysis.engine.snapshot(graph)
        outputs = dict(receipt.outputs) if receipt else {}
        if receipt and not folders.is_complete(folder, receipt):
            outputs = {name: msgspec.structs.replace(old, key="") for name, old in outputs.items()}
        if not self._recipe.outputs and outputs.keys() - analysis.outputs:
            outputs = {}  # so that what the graph no longer gives is cleared away
        key = self._key(graph, snapshot) if outputs else None
        due = [
            name
            for name in dict.fromkeys(self._recipe.outputs or analysis.outputs)
            if name not in outputs
            or outputs[name].key != key
            or self._views not in ("", outputs[name].views)
        ]
        if due:
            with fetching() if self._recipe.may_fetch else contextlib.nullcontext():
                results = analysis.compute(self._with_overlays(due, graph), settings)
            snapshot, key = results.run.snapshot, self._key(graph, results.run.snapshot)
            outputs = self._replace(folder, results, key, receipt, outputs)
        fresh = {n: outputs[n] for n in analysis.outputs if n in outputs and outputs[n].key == key}
        warnings = [warning for output in fresh.values() for warning in output.warnings]
        if stale := [name for name in outputs if name not in fresh]:
            warnings.append(f"Not asked for, and left out of date: {', '.join(stale)}.")
        return Report(
            was_done=not due,
            scalars={name: output.scalar for name, output in fresh.items() if output.scalar},
            warnings=list(dict.fromkeys(warnings)),
            inputs=[(_encodable(name), sha256) for name, sha256 in _inputs(graph, snapshot)],
        )

    def _with_overlays(self, due: list[str], graph: Graph) -> tuple[str, ...]:
        """A picture needs the outputs that are drawn over it, though they may be up to date."""
        asked = self._recipe.outputs or self._analysis.outputs
        has_overlays = any(display.overlays for display in graph.layout.displays.values())
        return tuple(asked if self._recipe.png and has_overlays else due)

    def _replace(
        self,
        folder: Path,
        results: Results,
        key: str,
        receipt: Receipt | None,
        outputs: dict[str, StoredOutput],
    ) -> dict[str, StoredOutput]:
        """Put `results` in the run's folder, beside any outputs that they leave alone."""
        with staging_folder(self._batch) as staging:
            (stage := staging / "run").mkdir()
            if receipt and len(results) < len(self._analysis.outputs):
                folders.carry_over(folder, receipt, stage)
            else:
                outputs = {}
            export(results, stage, png=self._recipe.png, overwrite=True, also=self._recipe.also)
            paths = [str(file.path) for file in results.run.snapshot.identities]
            messages = (*results.warnings, *results.context.warnings)
            warnings = [_encodable(without_paths(message, paths)) for message in messages]
            for name, value in results.items():
                outputs[name] = StoredOutput(key, self._views, _scalar(value), warnings)
            sizes = {file.name: file.stat().st_size for file in stage.iterdir()}
            # A copy of the graph may bring these results up to date, but does not come to own them.
            earlier = receipt.owner if receipt else None
            owner = earlier if earlier and earlier.revision == self._owner.revision else self._owner
            folders.write_receipt(Receipt(sizes, owner, outputs), stage)
            folders.check_running(self._batch, self._recipe.id)
            folders.publish(stage, folder)
        return outputs

    def _key(self, graph: Graph, snapshot: Snapshot) -> str:
        """By content, unlike a fingerprint, so that it holds on another machine or in a copy."""
        types = {step.type for step in snapshot.plan.steps.values() if step.type}
        samples = sorted(file.sample for file in snapshot.identities if file.sample)
        return _hash(
            without_folders(graph)[0].revision,
            _inputs(graph, snapshot),
            sorted((type.id, type.version, type.source) for type in types),
            list(map(self._analysis.registry.sample_digest, samples)),
            software_digest(),
            digests_are_true(),
        )


def _inputs(graph: Graph, snapshot: Snapshot) -> list[tuple[str, str]]:
    names = without_folders(graph)[1]
    return sorted(
        (names.get(file, file.path.name), sha256_of(file, identity))
        for file, identity in snapshot.identities.items()
        if file.sample is None and file.path.exists()
    )


def _scalar(value: object) -> Scalar | None:
    error = None
    if isinstance(value, Array) and not value.ndim:
        error = float(np.sqrt(value.read_variance())) if value.has_variance else None
        value = value.to_quantity()
    if not is_plain(value):
        return None
    unit = unit_to_text(value.unit) if isinstance(value, u.Quantity) else ""
    plain: Any = as_json(value.value if isinstance(value, u.Quantity) else value)
    return Scalar(_encodable(plain) if isinstance(plain, str) else plain, unit, error)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _hash(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
