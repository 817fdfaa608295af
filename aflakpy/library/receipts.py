"""Remembers which contents of a macro this user has received or published.

A copy with any other content holds edits that may exist nowhere else.
"""

import hashlib
import json
from pathlib import Path

import msgspec

from aflakpy.disk.atomic import write_bytes
from aflakpy.disk.settings import data_folder
from aflakpy.graph.macros import without_folders
from aflakpy.graph.model import Graph


class Receipt(msgspec.Struct):
    revisions: list[str] = []
    collection: str = ""  # the last that it came from or went to


def receipt_for(macro: Graph) -> Receipt:
    """Without a readable one, the user is asked before anything is replaced."""
    try:
        return msgspec.convert(json.loads(_path(macro).read_bytes()), Receipt)
    except (OSError, ValueError, msgspec.ValidationError):
        return Receipt()


def is_shared(macro: Graph) -> bool:
    """Return whether this very content was received or published."""
    return content_revision(macro) in receipt_for(macro).revisions


def note_shared(macro: Graph, collection: str) -> None:
    old, path = receipt_for(macro), _path(macro)
    revisions = list(dict.fromkeys([*old.revisions, content_revision(macro)]))
    new = Receipt(revisions, collection)
    if new != old:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, json.dumps(msgspec.to_builtins(new)).encode())


def content_revision(macro: Graph) -> str:
    """Return a revision that is the same wherever the input files lie."""
    return without_folders(macro)[0].revision


def _path(macro: Graph) -> Path:
    name = hashlib.sha256(ascii(macro.about.uuid).encode()).hexdigest()[:32]
    return data_folder() / "macros" / "receipts" / f"{name}.json"
