"""Writes results to files: all of them or none, and never over anything unasked."""

import contextlib
import json
import math
import numbers
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import astropy.units as u
import numpy as np

from aflakpy.formats.atomic import Writer, write_files
from aflakpy.formats.ecsv import write_ecsv
from aflakpy.formats.fits import write_fits
from aflakpy.graph.interface import output_port
from aflakpy.graph.model import Graph
from aflakpy.graph.registry import Registry
from aflakpy.project.analysis import Results
from aflakpy.project.displays import bound_display
from aflakpy.scenes.compose import compose
from aflakpy.values.array import Array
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
    """Write each result into `folder`, and return the files."""
    plain = {name: value for name, value in results.items() if is_plain(value)}
    writers = {folder / VALUES_FILE: partial(_write_values, plain)} if plain else {}
    files: dict[Path, Writer] = dict(writers)
    for id, output in results.graph.outputs.items():
        if output.name in results and output.name not in plain:
            value = results[output.name]
            files[folder / f"{output.name}{suffix_of(value)}"] = data_writer(output.name, value)
            if png:
                files[folder / f"{output.name}.png"] = _default_picture(results, id)
    protect_inputs(files, results.inputs)
    if not overwrite:
        refuse_existing(files)
    created = [part for part in (folder, *folder.parents) if not part.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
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


def data_writer(name: str, value: object) -> Writer:
    if isinstance(value, Array):
        return partial(write_fits, value)
    if isinstance(value, Table):
        return partial(write_ecsv, value)
    if is_plain(value):
        return partial(_write_values, {name: value})
    return lambda stream: stream.write(encode(value))


def picture_writer(
    name: str,
    value: object,
    display: Display,
    overlays: Mapping[str, object],
    window: Window | None = None,
    format: str = "png",
) -> Writer:
    def write(stream: BinaryIO) -> None:
        from aflakpy.formats.picture import write_picture  # matplotlib is slow to load

        scene = compose(value, View(display.channel, window), display, overlays)
        write_picture(scene, stream, title=name, display=display, window=window, format=format)

    return write


def _default_picture(results: Results, id: str) -> Writer:
    graph = results.graph
    display = bound_display(graph, id)
    names = [graph.outputs[other].name for other in display.overlays if other in graph.outputs]
    overlays = {name: results[name] for name in names if name in results}
    name = graph.outputs[id].name
    return picture_writer(name, results[name], display, overlays)


def _write_values(values: Mapping[str, object], stream: BinaryIO) -> None:
    document = {}
    for name, value in values.items():
        document[name] = _as_json(value.value if isinstance(value, u.Quantity) else value)
        if isinstance(value, u.Quantity):
            document[f"{name}:unit"] = unit_to_text(value.unit)  # no output's name has a colon
    stream.write(json.dumps(document, indent=2).encode() + b"\n")


def _as_json(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, InputFile) and value.sample is None:
        return value.path.name
    return value if value is None or isinstance(value, int) else str(value)
