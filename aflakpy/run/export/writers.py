"""Turns one result into the files that hold it and its provenance."""

import hashlib
import json
import math
import numbers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

import astropy.units as u
import numpy as np

from aflakpy.builtin_types.figures import printed
from aflakpy.data.array import Array
from aflakpy.data.units import unit_to_text
from aflakpy.disk.atomic import Writer
from aflakpy.formats.records import sidecar_of
from aflakpy.graph.display import Display
from aflakpy.provenance.record import Product
from aflakpy.run.export.records import Records
from aflakpy.run.saved_values import load_value
from aflakpy.runtime.blocks import each_block, slabs
from aflakpy.scenes.compose import compose
from aflakpy.scenes.figures.model import Figure
from aflakpy.scenes.scene import View, Window
from aflakpy.types.codec import content_of, encode
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files
from aflakpy.types.registry import is_scalar, to_text, type_of
from aflakpy.types.value_types import FileFormat

_SPELLINGS = {".fit": ".fits", ".fts": ".fits", ".tiff": ".tif"}
_MSGPACK = FileFormat(
    ".msgpack", lambda value, stream, record: stream.write(encode(value, record)), load_value
)


def is_plain(value: object) -> bool:
    """Return whether it is an entry of values.json."""
    is_number = isinstance(value, numbers.Real | np.bool_) and not type_of(value).file_format
    return value is None or is_number or is_scalar(value)


def file_format_of(value: object) -> FileFormat:
    return type_of(value).file_format or _MSGPACK


def suffix_of(value: object) -> str:
    return ".json" if is_plain(value) else file_format_of(value).suffix


def written_suffix(path: Path) -> str:
    """Return the suffix by which the format that a path asks for is known."""
    return _SPELLINGS.get(path.suffix.lower(), path.suffix.lower())


def data_files(path: Path, records: Records, products: Mapping[str, Product]) -> dict[Path, Writer]:
    """Plain values share a file. Any other value has one to itself."""
    record = records.of(path.name, products)
    writer = data_writer({name: product.value for name, product in products.items()}, record)
    return with_sidecar(path, writer, record)


def data_writer(values: Mapping[str, object], record: str = "") -> Writer:
    value = next(iter(values.values()))
    if is_plain(value):
        return json_writer(json_entries(values))
    return lambda stream: file_format_of(value).write(value, stream, record)


def formats_of(value: object) -> Mapping[str, Callable[[], bytes]]:
    """Return the formats of a value's own field, by suffix, the usual one first."""
    return type_of(value).formats(value)


def all_formats_of(value: object, name: str = "value") -> Mapping[str, Callable[[], bytes]]:
    """Return those, and the formats of other fields' programs, which are written on request."""
    return {**formats_of(value), **type_of(value).formats_on_request(value, name)}


def foreign_files(path: Path, records: Records, name: str, product: Product) -> dict[Path, Writer]:
    content = all_formats_of(product.value, name)[written_suffix(path)]
    record = records.of(path.name, {name: _with_digests(product)})
    return with_sidecar(path, lambda stream: stream.write(content()), record)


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
    record = records.of(path.name, {name: _with_digests(product)})

    def write(stream: BinaryIO) -> None:
        from aflakpy.scenes.renderer import write_picture  # matplotlib is slow to load

        format = path.suffix.lower()[1:]
        if isinstance(product.value, Figure):
            stream.write(printed(product.value, format, record))
            return
        scene = compose(product.value, View(display.channel, window), display, overlays)
        write_picture(
            scene, stream, title=name, display=display, window=window, format=format, record=record
        )

    return with_sidecar(path, write, record)


def digest_of(value: object) -> str:
    if not isinstance(value, Array):
        return hashlib.sha256(content_of(value)).hexdigest()
    digest = hashlib.sha256(f"{value.shape} {value.unit}".encode())
    for part in each_block(lambda block: value.read(block.index), slabs(value.shape)):
        digest.update(np.where(part == part, part, np.nan).tobytes())  # every NaN alike
    return digest.hexdigest()


def variance_digest_of(value: object) -> str:
    """Return a hash of the errors that a picture shows: those of a number or a spectrum."""
    if not (isinstance(value, Array) and value.ndim < 2 and value.has_variance):
        return ""
    return digest_of(value.derive(value.read_variance()))


def _with_digests(product: Product) -> Product:
    value = product.value
    return product._replace(sha256=digest_of(value), variance_sha256=variance_digest_of(value))


def with_sidecar(path: Path, writer: Writer, record: str) -> dict[Path, Writer]:
    sidecar = sidecar_of(path)
    return {path: writer} | ({sidecar: lambda s: s.write(record.encode())} if sidecar else {})


def json_entries(values: Mapping[str, object]) -> dict[str, object]:
    entries = {}
    for name, value in values.items():
        entries[name] = as_json(value.value if isinstance(value, u.Quantity) else value)
        if isinstance(value, u.Quantity):
            entries[f"{name}:unit"] = unit_to_text(value.unit)  # no output's name has a colon
    return entries


def json_writer(entries: Mapping[str, object]) -> Writer:
    return lambda stream: stream.write(json.dumps(entries, indent=2).encode() + b"\n")


def as_json(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, InputFile) and value.sample is None:
        return value.path.name
    if isinstance(value, Files):
        return " | ".join(str(as_json(file)) for file in value.patterns)
    return value if value is None or isinstance(value, int) else to_text(value)
