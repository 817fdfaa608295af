"""The macro library: those that are built in, and the user's own. A macro is known by its UUID."""

import hashlib
import re
import time
import unicodedata
import uuid
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from aflakpy.disk.atomic import write_bytes
from aflakpy.disk.settings import data_folder
from aflakpy.formats.document import MACRO_SUFFIX, dumps, read_graph
from aflakpy.graph.differences import differences
from aflakpy.graph.macros import without_folders
from aflakpy.graph.model import Graph
from aflakpy.library import receipts, requirements
from aflakpy.library.bundled import built_in_macros
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, suggest
from aflakpy.types.inputs import Identity, InputFile
from aflakpy.user.file_hashes import sha256_of

Choice = Literal["keep", "update", "both"]
BUILT_IN, OWN = "built in", "yours"


class Entry(NamedTuple):
    macro: Graph
    path: Path
    source: str


class ConflictError(AflakError):
    """A macro with this UUID is there already, and differs."""

    def __init__(self, old: Entry, new: Graph, summary: str = "") -> None:
        self.lines = differences(old.macro, new)
        self.summary = (
            summary or f'"{old.macro.about.name}" ({old.source}) has this UUID but other content.'
        )
        super().__init__("\n  ".join([self.summary, *self.lines]))


def own_folder() -> Path:
    return data_folder() / "macros"


def entries() -> list[Entry]:
    """List the macros. The user's own copy of a macro hides the one that is built in."""
    built_in, _ = read_entries(built_in_macros().values(), BUILT_IN)
    own, _ = read_entries(sorted(own_folder().glob(f"*{MACRO_SUFFIX}")), OWN)
    return list({entry.macro.about.uuid: entry for entry in (*built_in, *own)}.values())


def read_entries(paths: Iterable[Path], source: str) -> tuple[list[Entry], list[str]]:
    """Return the macros that can be read, and why the others cannot."""
    found, reasons = [], []
    for path in paths:
        try:
            found.append(Entry(_read(path, InputFile(str(path)).identity()), path, source))
        except AflakError as error:
            reasons.append(str(error))
    return [entry for entry in found if entry.macro.about.uuid], reasons


def matching(name: str, among: Iterable[Entry]) -> list[Entry]:
    """Return those with that name, in any case, spacing or accents, or whose UUID starts so."""

    def fits(entry: Entry) -> bool:
        about = entry.macro.about
        return slug(unaccented(name)) in (
            slug(unaccented(n)) for n in (about.name, entry.path.stem)
        ) or (len(name) >= 8 and about.uuid.startswith(name))

    found = list(filter(fits, among))
    return [entry for entry in found if slug(entry.macro.about.name) == slug(name)] or found


def unaccented(text: str) -> str:
    """Return text as one types it who lacks its accents."""
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def only_one(name: str, found: list[Entry], known: Iterable[Entry] = ()) -> Entry:
    if not found:
        raise AflakError(
            f'There is no macro "{name}". {suggest(name, (e.macro.about.name for e in known))}'
        )
    if len(found) > 1:
        each = ", ".join(f"{entry.macro.about.uuid} ({entry.source})" for entry in found)
        raise AflakError(f'Several macros are called "{name}". Choose one of {each}.')
    return found[0]


def with_uuid(wanted: str, among: Iterable[Entry]) -> Entry | None:
    return next((entry for entry in among if entry.macro.about.uuid == wanted), None)


def add(macro: Graph, choice: Choice | None = None) -> tuple[Graph, str]:
    """Put a macro in the user's library. Returns the one that is there now, and what was done."""
    old, name = with_uuid(macro.about.uuid, entries()), macro.about.name
    if old and not differences(old.macro, macro):
        return old.macro, f'"{name}" is in the library already.'
    if old and choice is None:
        raise ConflictError(old, macro)
    if old and choice == "keep":
        return old.macro, f'Kept your "{old.macro.about.name}".'
    if old and choice == "both":
        # The same import gives the same UUID, so that doing it twice makes one copy.
        revision = receipts.content_revision(macro)
        twin = str(uuid.uuid5(uuid.NAMESPACE_OID, macro.about.uuid + revision))
        return add(
            replace(macro, about=replace(macro.about, uuid=twin, name=f"{name} ({revision[:4]})")),
            "keep",
        )
    path = old.path if old and old.source == OWN else own_folder() / file_name(macro)
    own_folder().mkdir(parents=True, exist_ok=True)
    if not path.exists():
        write_bytes(path, dumps(macro, None))
        return macro, f'Added "{name}" to the library.'
    # Written anew, since its paths may be relative to the folder that it leaves.
    content = dumps(old.macro, None) if old and old.path == path else path.read_bytes()
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{hashlib.sha256(content).hexdigest()[:6]}"
    backup = own_folder() / "replaced" / f"{stamp}-{path.name}"
    backup.parent.mkdir(exist_ok=True)
    write_bytes(backup, content)
    write_bytes(path, dumps(macro, None))
    version = f" to {macro.about.version}" if macro.about.version else ""
    return macro, f'Updated "{name}"{version}. The old one is in {backup}.'


def as_macro(graph: Graph, default_name: str) -> Graph:
    """Return the graph as a macro.

    A graph that is not yet a macro gets a UUID from its content, so it matches itself later.
    """
    about = replace(graph.about, name=graph.about.name or default_name)
    return replace(graph, about=replace(about, uuid=about.uuid or _uuid_of_content(graph)))


def is_plain_graph(macro: Graph) -> bool:
    """Return whether it has its UUID from `as_macro`, so that any edit gives it another."""
    nameless = replace(macro, about=replace(macro.about, name=""))
    return macro.about.uuid in map(_uuid_of_content, (macro, nameless))


def exported(macro: Graph, registry: Registry) -> bytes:
    """Return the macro for sharing, with its packs. Of an input file it has the name and hash."""
    portable, names = without_folders(requirements.recorded(macro, registry))
    return dumps(
        portable,
        None,
        {name: sha256_of(file) for file, name in names.items() if file.path.exists()},
    )


def file_name(macro: Graph) -> str:
    return f"{slug(macro.about.name)[:60]}-{slug(macro.about.uuid)[:8]}{MACRO_SUFFIX}"


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _uuid_of_content(graph: Graph) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, receipts.content_revision(graph)))


@lru_cache(maxsize=512)
def _read(path: Path, _identity: Identity) -> Graph:
    return read_graph(path)
