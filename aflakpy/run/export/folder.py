"""Writes a run's results into a folder: all of them or none, and never over anything unasked."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from aflakpy.disk.atomic import Staging, Writer, locked
from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address
from aflakpy.formats.records import lineage_if_any, sidecar_of
from aflakpy.graph.interface import output_port
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry
from aflakpy.provenance.record import Product
from aflakpy.run.analysis import Results
from aflakpy.run.displays import bound_display, stand_ins
from aflakpy.run.export.records import Records
from aflakpy.run.export.values_file import VALUES_FILE, ValuesFile
from aflakpy.run.export.writers import (
    all_formats_of,
    data_files,
    foreign_files,
    formats_of,
    is_plain,
    picture_files,
    suffix_of,
)
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.termination import unwinding_on_termination
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import type_named

_ADVICE = "Pass --overwrite to replace it, or choose another -o."


class Exported(NamedTuple):
    written: list[Path]
    removed: list[Path]  # what an earlier run wrote for the same outputs, and this one did not


def export(
    results: Results, folder: Path, *, png: bool, overwrite: bool, also: Collection[str] = ()
) -> Exported:
    """Write each result with its provenance. Results of other names stay as they are.

    A result that can be written with one of the suffixes `also` is written so too.
    """
    records, inputs = Records(results.run), results.run.snapshot.identities
    with results.context.active():
        files, plain = _files_of(results, records, folder, png, also)
    values = {name: product.value for name, product in plain.items()}
    record = records.of(VALUES_FILE, plain) if plain else ""
    protect_inputs(files, inputs)
    if not overwrite:
        refuse_existing(files)
    with unwinding_on_termination(), _created(folder), Staging() as staging:
        with results.context.active():
            staging.write(files)
        with locked(folder):  # another run may have finished in the meantime
            shared = ValuesFile(folder)
            changes = shared.updated(results, values, record)
            protect_inputs(changes, inputs)
            stale = [p for p in _earlier_files(folder, results, files) if not _is_input(p, inputs)]
            if not overwrite:
                refuse_existing([*files, *stale, *(changes if shared.is_foreign else ())])
                _refuse_entries(shared, results)
            written = {path: write for path, write in changes.items() if write}
            staging.write(written)
            stale += [path for path in changes if path not in written]
            staging.commit(removing=stale)
    return Exported([*files, *written], stale)


def refuse_foreseen(graph: Graph, ids: Iterable[str], folder: Path, registry: Registry) -> None:
    """Refuse now, and not after a long computation, what is known to be in the way."""
    ports = [output_port(graph, id, registry) for id in ids]
    for port in ports:
        if (declared := type_named(port.kind)) and declared.file_format:
            refuse_existing([folder / f"{port.name}{declared.file_format.suffix}"])
    _refuse_entries(ValuesFile(folder), [port.name for port in ports])


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise AflakError(f"{path} exists. {_ADVICE}")


def protect_inputs(paths: Iterable[Path], inputs: Collection[InputFile]) -> None:
    for path in paths:
        if _is_input(path, inputs):
            raise AflakError(f"{path} is an input of this graph, so no result may replace it.")


def _files_of(
    results: Results, records: Records, folder: Path, png: bool, also: Collection[str]
) -> tuple[dict[Path, Writer], dict[str, Product]]:
    """Return the files to write, and the results that share values.json."""
    graph, plain = results.run.graph, {}
    files: dict[Path, Writer] = {}
    for id, output in graph.outputs.items():
        if (name := output.name) not in results:
            continue
        product = Product(output_address(id), value := results[name])
        if is_plain(value):
            plain[name] = product
        else:
            files |= data_files(folder / f"{name}{suffix_of(value)}", records, {name: product})
        asked = (suffix for suffix in all_formats_of(value) if suffix in also)
        for suffix in dict.fromkeys([*list(formats_of(value))[:1], *asked]):
            files |= foreign_files(folder / f"{name}{suffix}", records, name, product)
        if png and not is_plain(value):
            display = bound_display(graph, id, _found(results))
            names = (graph.outputs[o].name for o in display.overlays if o in graph.outputs)
            overlays = {other: results[other] for other in names if other in results}
            path = folder / f"{name}.png"
            files |= picture_files(path, records, name, product, display, overlays)
    return files, plain


def _found(results: Results) -> dict[str, object]:
    """Return the results that stand in for empty parameters."""
    graph, plan = results.run.graph, results.run.snapshot.plan
    outputs = (item for item in graph.outputs.items() if item[1].name in results)
    feeds = ((plan.resolve(output_address(id)), output.name) for id, output in outputs)
    values = {feed: results[name] for feed, name in feeds if isinstance(feed, Address)}
    places = stand_ins(graph, results.run.registry)
    return {id: values[address] for id, address in places.items() if address in values}


def _earlier_files(folder: Path, outputs: Collection[str], new: Collection[Path]) -> Iterator[Path]:
    """Yield the other files that a run wrote for these outputs. Any PDF or JSON stays."""
    for path in folder.iterdir():
        if path.stem not in outputs or path in new or path.suffix in (".pdf", ".json"):
            continue
        if (lineage := lineage_if_any(path)) and path.stem in lineage.results.values():
            yield from filter(None, (path, sidecar_of(path)))


def _refuse_entries(shared: ValuesFile, outputs: Iterable[str]) -> None:
    for name in outputs:
        if shared.holds(name):
            raise AflakError(f'{shared.path} exists, and holds "{name}". {_ADVICE}')


def _is_input(path: Path, inputs: Iterable[InputFile]) -> bool:
    sources = (file.path for file in inputs if file.sample is None and file.path.exists())
    return path.exists() and any(map(path.samefile, sources))


@contextlib.contextmanager
def _created(folder: Path) -> Iterator[None]:
    """Make the folder, and take it away again if nothing comes to be in it."""
    created = [part for part in (folder, *folder.parents) if not part.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for part in created:
            with contextlib.suppress(OSError):
                part.rmdir()
        raise
