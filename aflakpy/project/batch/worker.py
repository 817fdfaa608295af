"""Does one run after another, keeping what they share. All that it is sent and sends is msgpack."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import astropy.units as u
import msgpack
import msgspec

from aflakpy import __version__
from aflakpy.engine.evaluation import Snapshot
from aflakpy.formats.document import loads
from aflakpy.graph.macros import without_folders
from aflakpy.graph.model import Graph
from aflakpy.project.analysis import Analysis, Results
from aflakpy.project.batch import folders
from aflakpy.project.batch.folders import Receipt
from aflakpy.project.batch.jobs import Job, Settings
from aflakpy.project.export import as_json, export, is_plain
from aflakpy.project.inputs import sha256_of
from aflakpy.project.plugins import load_plugin
from aflakpy.values.array import Array
from aflakpy.values.errors import describe
from aflakpy.values.units import unit_to_text

_ONE_AT_A_TIME = threading.Lock()  # a run has threads of its own


class Recipe(msgspec.Struct):
    """What all the runs of a batch have in common."""

    id: str  # of this batch, so that a worker that outlives it starts afresh on the next
    graph: bytes
    settings: Settings
    outputs: tuple[str, ...]
    png: bool
    folder: str
    plugins: list[str]


class Report(msgspec.Struct):
    receipt: Receipt | None = None
    error: str = ""
    was_done: bool = False  # by an earlier batch


def work(recipe: bytes, job: bytes, budget: int | None, threads: int) -> bytes:
    with _ONE_AT_A_TIME:
        try:
            report = _worker(recipe, budget, threads).run(Job(*_unpacked(job)))
        except Exception as error:
            report = Report(error=describe(error).encode(errors="replace").decode())
    return msgspec.msgpack.encode(report)


def packed(value: Recipe | Job) -> bytes:
    """A file's name need not be valid Unicode, which msgspec would refuse."""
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
        self._recipe, self._batch = recipe, Path(recipe.folder)
        self._analysis = Analysis(loads(recipe.graph, self._batch), budget=budget, threads=threads)

    def run(self, job: Job) -> Report:
        recipe, analysis, folder = self._recipe, self._analysis, self._batch / job.folder
        settings = recipe.settings | job.varied
        if (old := folders.receipt_in(folder)) and folders.is_complete(folder, old):
            graph = analysis.configured(settings)
            if old.key == self._key(graph, analysis.engine.snapshot(graph)):
                return Report(old, was_done=True)
        results = analysis.compute(tuple(recipe.outputs), settings)
        with folders.staged(self._batch) as stage:
            files = export(results, stage, png=recipe.png, overwrite=True)
            receipt = Receipt(
                self._key(results.run.graph, results.run.snapshot),
                {file.name: file.stat().st_size for file in files},
                _scalars(results),
                list(results.warnings),
            )
            folders.publish(stage, receipt, folder)
        return Report(receipt)

    def _key(self, graph: Graph, snapshot: Snapshot) -> str:
        """By content, unlike a fingerprint, so that it holds on another machine or in a copy."""
        recipe = self._recipe
        portable, names = without_folders(graph)
        inputs = sorted(
            (names[file], sha256_of(file, identity))
            for file, identity in snapshot.identities.items()
            if file.sample is None and file.path.exists()
        )
        types = {step.type for step in snapshot.plan.steps.values() if step.type}
        code = sorted((type.id, type.version, type.source) for type in types)
        pictures = recipe.png and (graph.layout.displays, graph.layout.handles)
        facts = __version__, portable.revision, inputs, code, sorted(recipe.outputs), pictures
        return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _scalars(results: Results) -> dict[str, Any]:
    found = {}
    for name, value in results.items():
        if isinstance(value, Array) and not value.ndim:
            value = value.to_quantity()
        if isinstance(value, u.Quantity) and value.isscalar:
            found[name] = as_json(value.value), unit_to_text(value.unit)
        elif is_plain(value):
            found[name] = as_json(value), ""
    return found
