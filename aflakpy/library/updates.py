"""Compares the library with what collections offer, and takes what is newer."""

from collections.abc import Iterable
from typing import NamedTuple

from aflakpy.graph.differences import differences
from aflakpy.graph.macros import map_files, without_folders
from aflakpy.graph.model import Graph
from aflakpy.library import macro_library, receipts, versions
from aflakpy.library.macro_library import BUILT_IN, Choice, ConflictError, Entry
from aflakpy.library.receipts import content_revision


class Comparison(NamedTuple):
    """A macro of the library, and a collection's copy of it."""

    own: Entry
    offered: Entry

    @property
    def is_same(self) -> bool:
        return content_revision(self.own.macro) == content_revision(self.offered.macro)

    @property
    def may_be_edited(self) -> bool:
        """Whether the library's content is any but one that was received or published."""
        return self.own.source != BUILT_IN and not receipts.is_shared(self.own.macro)

    @property
    def is_newer(self) -> bool:
        """Where versions do not decide, it is newer if it changed where the user had it from."""
        ours, theirs = self.own.macro.about.version, self.offered.macro.about.version
        if self.is_same or versions.is_later(ours, theirs):
            return False
        is_source = receipts.receipt_for(self.own.macro).collection == self.offered.source
        has_changed = is_source and not receipts.is_shared(self.offered.macro)
        return versions.is_later(theirs, ours) or has_changed

    @property
    def mark(self) -> str:
        """Say in a few words how they stand, or nothing if they are the same."""
        ours, theirs = self.own.macro.about.version, self.offered.macro.about.version
        there = f"{theirs or 'the copy'} in {self.offered.source}"
        if self.is_newer:
            return f"newer: {there}" + ("; yours may be edited" if self.may_be_edited else "")
        if versions.is_later(ours, theirs):
            return f"ahead of {there}"
        return "" if self.is_same else f"differs from {there}"


def comparisons(own: Iterable[Entry], offered: Iterable[Entry]) -> dict[str, Comparison]:
    """Pair the macros that are on both sides, by UUID."""
    theirs = {entry.macro.about.uuid: entry for entry in offered}
    return {
        uuid: Comparison(entry, theirs[uuid])
        for entry in own
        if (uuid := entry.macro.about.uuid) in theirs
    }


def install(offered: Entry, choice: Choice | None = None) -> tuple[Graph, str]:
    """Put a collection's macro in the library. Returns the one that is there, and what was done.

    A newer one replaces a copy that is known to be unedited. For any other, the user must choose.
    """
    macro = offered.macro
    if own := macro_library.with_uuid(macro.about.uuid, macro_library.entries()):
        comparison, macro = Comparison(own, offered), _with_files_of(own.macro, macro)
        if comparison.is_newer and choice is None:
            if comparison.may_be_edited:
                raise ConflictError(own, macro, _edited(own.macro, macro))
            choice = "update"
    kept, done = macro_library.add(macro, choice)
    if not differences(kept, macro):
        receipts.note_shared(macro, offered.source)
    return kept, done


def _edited(own: Graph, new: Graph) -> str:
    is_certain = bool(receipts.receipt_for(own).revisions)
    edits = "has edits of your own" if is_certain else "may have edits of your own"
    return f'Your "{own.about.name}" {edits}. Taking {versions.label(new.about.version)} changes:'


def _with_files_of(old: Graph, new: Graph) -> Graph:
    """Keep the place of each input file that the old version names too."""
    places = {name: file for file, name in without_folders(old)[1].items()}
    names = without_folders(new)[1]
    return map_files(new, lambda file: places.get(names[file], file))
