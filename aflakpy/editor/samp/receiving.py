"""Turns an accepted offer into a file that lasts, and into nodes that read it."""

import hashlib
import os
import re
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from aflakpy.disk.settings import data_folder
from aflakpy.editor.canvas.board import Board
from aflakpy.editor.canvas.boxes import WIDE
from aflakpy.editor.samp.messages import FITS_TABLE, IMAGE, VOTABLE, Offer
from aflakpy.engine.engine import Engine, output_address
from aflakpy.engine.outcome import Failure
from aflakpy.graph import edits
from aflakpy.graph.model import OUTPUT_PORT, Graph, Link, Output
from aflakpy.network import store
from aflakpy.network.permission import take_their_word
from aflakpy.packs.declare import NodeType
from aflakpy.packs.registry import Registry
from aflakpy.runtime.context import current, progress
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile

# The message alone decides the reader. The sender's file name has no say in it.
_KINDS = {IMAGE: ("Array", ".fits"), FITS_TABLE: ("Table", ".fits"), VOTABLE: ("Table", ".vot")}
_CHUNK = 1 << 22
_GAP = 40


class Received(NamedTuple):
    name: str
    reader: NodeType
    file: InputFile


def received_folder() -> Path:
    return data_folder() / "received"


def stem_of(name: str) -> str:
    """Return a name that suits both a file and an output."""
    bare = re.sub(r"(?i)(\.(fits?|fts|vot|xml|gz|bz2|fz))+$", "", re.split(r"[/\\]", name)[-1])
    return re.sub(r"[^A-Za-z0-9+-]+", "_", bare)[:40].strip("_+-") or "data"


def receive(offer: Offer, registry: Registry, *, in_place: bool) -> tuple[Received, object]:
    """Keep what the user has accepted, and return it with its value. Nothing unreadable is kept."""
    (kind, suffix), stem = _KINDS[offer.mtype], stem_of(offer.name)
    if (reader := registry.reader_for(kind, InputFile(stem + suffix))) is None:
        raise AflakError(f"No installed pack reads {suffix} files.")
    if in_place and offer.file:
        received = Received(stem, reader, InputFile(str(Path(offer.file.name).resolve())))
        return received, _read(received, registry)
    received_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(".part", dir=received_folder()) as folder:
        part = Path(folder, stem + suffix)
        _copy(offer.file, part) if offer.file else _download(offer.url, part)
        value = _read(Received(stem, reader, InputFile(str(part))), registry)
        with part.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if not (path := received_folder() / digest[:16] / part.name).exists():
            path.parent.mkdir(exist_ok=True)
            part.replace(path)
    return Received(stem, reader, InputFile(str(path))), value


def with_reader(graph: Graph, received: Received, registry: Registry) -> Graph:
    """Add the reader and an output, below all else."""
    bounds, reader = Board(graph, registry).bounds, received.reader
    x, y = (bounds.left, bounds.bottom + _GAP) if bounds else (0.0, 0.0)
    graph, id = edits.add_new(graph, edits.new_transform(reader.id, registry), (x, y))
    graph = edits.set_input(graph, id, reader.file_port, received.file, registry)
    output = Output(edits.fresh_name(received.name, graph.outputs))
    graph, shown = edits.add_new(graph, output, (x + WIDE + _GAP, y))
    return edits.connect(graph, Link(id, reader.first_output.id), shown, OUTPUT_PORT, registry)


def _read(received: Received, registry: Registry) -> object:
    graph = with_reader(Graph(), received, registry)
    results = Engine(registry, budget=current().budget).evaluate(graph).results
    if isinstance(value := results[output_address(next(iter(graph.outputs)))], Failure):
        raise AflakError(value.cause.replace(f"{received.file.path.parent}{os.sep}", ""))
    return value


def _copy(source: BinaryIO, path: Path) -> None:
    with path.open("wb") as stream:
        while chunk := source.read(_CHUNK):
            progress(0, 1)
            stream.write(chunk)


def _download(url: str, path: Path) -> None:
    """The user's word is for this once, and a program may serve other data there tomorrow.

    So the address gets a fragment of its own, which no server sees.
    """
    file = InputFile.parse(f"{url.partition('#')[0].replace('|', '%7C')}#{secrets.token_hex(8)}")
    take_their_word(file.location)
    try:
        file.fetch()
        shutil.move(file.path, path)
    finally:
        shutil.rmtree(store.folder_of(file.location), ignore_errors=True)
