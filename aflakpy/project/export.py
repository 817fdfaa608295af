"""Writes results to files: all of them or none, and never over anything unasked."""

import contextlib
import hashlib
import json
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import astropy.units as u
import numpy as np

from aflakpy.engine.engine import output_address
from aflakpy.formats.atomic import Writer, write_files
from aflakpy.formats.ecsv import write_ecsv
from aflakpy.formats.fits import write_fits
from aflakpy.formats.records import sidecar_of
from aflakpy.graph.interface import output_port
from aflakpy.graph.model import Graph
from aflakpy.graph.registry import Registry
from aflakpy.project.analysis import Results
from aflakpy.project.displays import bound_display
from aflakpy.project.records import Records
from aflakpy.provenance.record import Product
from aflakpy.scenes.compose import compose
from aflakpy.values.array import Array
from aflakpy.values.blocks import each_block, slabs
from aflakpy.values.codec import encode
from aflakpy.values.display import Display
from aflakpy.values.errors import AflakError
from aflakpy.values.files import InputFile
from aflakpy.values.kinds import has_text_form
from aflakpy.values.scene import View, Window
from aflakpy.values.table import Table
from aflakpy.values.units import unit_to_text

VALUES_FILE = "values.json"
_SUFFIXES = {"Array": ".fits", "Table": ".ecsv"}


def export(results: Results, folder: Path, *, png: bool, overwrite: bool) -> list[Path]:
    """Write each result, with its provenance, into `folder`. Returns the files."""
    run, records, plain = results.run, Records(results.run), {}
    files: dict[Path, Writer] = {}
    for id, output in run.graph.outputs.items():
        if output.name not in results:
            continue
        value = results[output.name]
        product = Product(output_address(id), value)
        if is_plain(value):
            plain[output.name] = product
            continue
        files |= data_files(
            folder / f"{output.name}{suffix_of(value)}", records, {output.name: product}
        )
        for suffix in list(formats_of(value))[:1]:
            files |= foreign_files(folder / f"{output.name}{suffix}", records, output.name, product)
        if png:
            display = bound_display(run.graph, id)
            names = (run.graph.outputs[o].name for o in display.overlays if o in run.graph.outputs)
            overlays = {name: results[name] for name in names if name in results}
            path = folder / f"{output.name}.png"
            files |= picture_files(path, records, output.name, product, display, overlays)
    files |= data_files(folder / VALUES_FILE, records, plain) if plain else {}
    protect_inputs(files, run.snapshot.identities)
    if not overwrite:
        refuse_existing(files)
    created = [part for part in (folder, *folder.parents) if not part.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with results.context.active():
            write_files(files)
    except BaseException:
        for part in created:
            with contextlib.suppress(OSError):
                part.rmdir()
        raise
    return list(files)


def foreseen_files(
    graph: Graph, ids: Iterable[str], folder: Path, registry: Registry
) -> list[Path]:
    """Return the files that are known, before anything is computed, to be going to be written."""
    ports = [output_port(graph, id, registry) for id in ids]
    return [
        folder / f"{port.name}{_SUFFIXES[port.kind]}" for port in ports if port.kind in _SUFFIXES
    ]


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise AflakError(
                f"{path} exists. Pass --overwrite to replace it, or choose another -o."
            )


def protect_inputs(paths: Iterable[Path], inputs: Iterable[InputFile]) -> None:
    sources = [file.path for file in inputs if file.sample is None and file.path.exists()]
    for path in paths:
        if path.exists() and any(path.samefile(source) for source in sources):
            raise AflakError(f"{path} is an input of this graph, so no result may replace it.")


def is_plain(value: object) -> bool:
    if isinstance(value, u.Quantity):
        return bool(value.isscalar)
    return value is None or isinstance(value, numbers.Real | np.bool_) or has_text_form(type(value))


def suffix_of(value: object) -> str:
    return ".json" if is_plain(value) else _SUFFIXES.get(type(value).__name__, ".msgpack")


def data_files(path: Path, records: Records, products: Mapping[str, Product]) -> dict[Path, Writer]:
    """Plain values share a file. Any other value has one to itself."""
    record = records.of(path.name, products)
    writer = data_writer({name: product.value for name, product in products.items()}, record)
    return _with_sidecar(path, writer, record)


def data_writer(values: Mapping[str, object], record: str = "") -> Writer:
    value = next(iter(values.values()))
    if isinstance(value, Array):
        return partial(write_fits, value, record=record)
    if isinstance(value, Table):
        return partial(write_ecsv, value, record=record)
    if is_plain(value):
        return partial(_write_values, values)
    return lambda stream: stream.write(encode(value, record))


def formats_of(value: object) -> Mapping[str, Callable[[], bytes]]:
    """Return the formats of a value's own field, by suffix, the usual one first."""
    return getattr(value, "formats", dict)()


def foreign_files(path: Path, records: Records, name: str, product: Product) -> dict[Path, Writer]:
    content = formats_of(product.value)[path.suffix.lower()]
    record = records.of(path.name, {name: product._replace(sha256=digest_of(product.value))})
    return _with_sidecar(path, lambda stream: stream.write(content()), record)


def picture_files(
    path: Path,
    records: Records,
    name: str,
    product: Product,
    display: Display,
    overlays: Mapping[str, object],
    window: Window | None = None,
) -> dict[Path, Writer]:
    # A picture does not hold the data, so its record says what they were.
    record = records.of(path.name, {name: product._replace(sha256=digest_of(product.value))})

    def write(stream: BinaryIO) -> None:
        from aflakpy.formats.picture import write_picture  # matplotlib is slow to load

        scene = compose(product.value, View(display.channel, window), display, overlays)
        format = path.suffix.lower()[1:]
        write_picture(
            scene, stream, title=name, display=display, window=window, format=format, record=record
        )

    return _with_sidecar(path, write, record)


def digest_of(value: object) -> str:
    if not isinstance(value, Array):
        return hashlib.sha256(encode(value)).hexdigest()
    digest = hashlib.sha256(f"{value.shape} {value.unit}".encode())
    for part in each_block(lambda block: value.read(block.index), slabs(value.shape)):
        digest.update(np.where(part == part, part, np.nan).tobytes())  # every NaN alike
    return digest.hexdigest()


def _with_sidecar(path: Path, writer: Writer, record: str) -> dict[Path, Writer]:
    sidecar = sidecar_of(path)
    return {path: writer} | ({sidecar: lambda s: s.write(record.encode())} if sidecar else {})


def _write_values(values: Mapping[str, object], stream: BinaryIO) -> None:
    document = {}
    for name, value in values.items():
        document[name] = as_json(value.value if isinstance(value, u.Quantity) else value)
        if isinstance(value, u.Quantity):
            document[f"{name}:unit"] = unit_to_text(value.unit)  # no output's name has a colon
    stream.write(json.dumps(document, indent=2).encode() + b"\n")


def as_json(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, InputFile) and value.sample is None:
        return value.path.name
    return value if value is None or isinstance(value, int) else str(value)
