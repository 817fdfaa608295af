"""Reads shared collections of macros, and installs from them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from aflakpy.formats.document import MACRO_SUFFIX
from aflakpy.graph.macros import map_files
from aflakpy.graph.model import Graph
from aflakpy.library import macro_library, receipts, versions
from aflakpy.library.checkouts import GIT_SECONDS, checked_out, normalised
from aflakpy.library.macro_library import Entry, unaccented
from aflakpy.runtime.errors import AflakError, describe
from aflakpy.types.inputs import InputFile


class Catalogue(NamedTuple):
    """What some collections offer."""

    entries: list[Entry]  # the latest version of each macro
    unreachable: list[str]  # why, for each collection that could not be read
    unreadable: list[str]  # and for each file

    @property
    def warnings(self) -> list[str]:
        return [*self.unreachable, *self.unreadable]


def catalogue(locations: Iterable[str], seconds: int = GIT_SECONDS) -> Catalogue:
    """Read the collections. One that is out of reach does not hide the others."""
    parts = [_catalogue_of(location, seconds) for location in locations]
    return Catalogue(
        latest(entry for part in parts for entry in part.entries),
        [reason for part in parts for reason in part.unreachable],
        [reason for part in parts for reason in part.unreadable],
    )


def whole_catalogue(locations: Iterable[str]) -> Catalogue:
    """Like `catalogue`, but a collection that is out of reach is an error."""
    found = catalogue(locations)
    if found.unreachable:
        raise AflakError("\n".join(found.unreachable))
    return found


def latest(entries: Iterable[Entry]) -> list[Entry]:
    """Keep the latest version of each macro, or of equals the first."""
    found: dict[str, Entry] = {}
    for entry in entries:
        about = entry.macro.about
        rival = found.setdefault(about.uuid, entry)
        if versions.is_later(about.version, rival.macro.about.version):
            found[about.uuid] = entry
    return list(found.values())


def read_folder(folder: Path, location: str) -> Catalogue:
    files = (path for path in sorted(folder.rglob(f"*{MACRO_SUFFIX}")) if not path.is_symlink())
    entries, reasons = macro_library.read_entries(files, location)
    unreadable = [reason.replace(str(folder), location, 1) for reason in reasons]
    return Catalogue(latest(entries), [], unreadable)


def sources_of(macro: Graph, subscribed: Iterable[str]) -> list[str]:
    """Return where to look for a macro: where it was last installed from or published, too."""
    places = [receipts.receipt_for(macro).collection, *subscribed]
    return list(dict.fromkeys(filter(None, places)))


def search(words: Iterable[str], among: Iterable[Entry]) -> list[Entry]:
    def text(macro: Graph) -> str:
        about = macro.about
        nodes = (
            getattr(n, "type", "")
            for g in (macro, *macro.macros.values())
            for n in g.nodes.values()
        )
        return unaccented(
            " ".join([about.name, about.description, about.author, about.uuid, *nodes])
        )

    wanted = list(map(unaccented, words))
    return [entry for entry in among if all(word in text(entry.macro) for word in wanted)]


def _catalogue_of(location: str, seconds: int) -> Catalogue:
    location = normalised(location)
    try:
        with checked_out(location, seconds) as folder:
            found = read_folder(folder, location)
            return found._replace(entries=list(map(_with_files_here, found.entries)))
    except (AflakError, OSError) as error:
        reason = " ".join(describe(error).split())
        if not reason.startswith("The collection"):
            reason = f"Cannot read the collection {location}: {reason}"
        return Catalogue([], [reason], [])


def _with_files_here(entry: Entry) -> Entry:
    """Look for its input files where we are. Namesakes keep the number that tells them apart."""
    folder = entry.path.resolve().parent

    def here(file: InputFile) -> InputFile:
        parent = file.path.parent
        number = parent.name if parent.parent == folder and parent.name.isdigit() else "."
        return InputFile.parse(f"./{number}/{file.path.name}")

    return entry._replace(macro=map_files(entry.macro, here))
