"""Puts a macro in a collection, where a version always stands for one content."""

import os
from dataclasses import replace
from pathlib import Path

from aflakpy.disk.atomic import write_bytes
from aflakpy.graph.differences import differences
from aflakpy.graph.model import About, Graph
from aflakpy.library import checkouts, macro_library, receipts, requirements, sharing, versions
from aflakpy.library.macro_library import OWN, ConflictError, Entry
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError


class VersionError(ConflictError):
    """The collection has other content under this version, or a later version."""

    def __init__(self, old: Entry, new: Graph) -> None:
        about = old.macro.about
        is_taken = versions.is_same(about.version, new.about.version)
        theirs, ours = versions.label(about.version), versions.label(new.about.version)
        how = "and other content" if is_taken else f"and yours has {ours}"
        super().__init__(old, new, f'"{about.name}" is in {old.source} with {theirs}, {how}.')
        self.free_version = versions.following(about.version)


def publish(
    macro: Graph, location: str, registry: Registry, *, update: bool, version: str | None = None
) -> str:
    """Put a macro in a folder or a repository, and say what was done.

    It replaces an earlier version that this user has had, and with `update` any earlier version.
    `version` is given to the macro, and to the library's copy if that is the same.
    """
    location = checkouts.normalised(location)
    with checkouts.checked_out(location) as folder:
        old = _predecessor(macro, sharing.read_folder(folder, location).entries)
        about = _about(macro, old, version)
        new = requirements.recorded(replace(macro, about=about), registry)
        is_there = old is not None and not differences(old.macro, new)
        if old and not is_there:
            _check_successor(old, new, update)
        if old is None or not is_there or _known_origins(new) > _known_origins(old.macro):
            path = old.path if old else _free_path(folder, location, new)
            write_bytes(path, macro_library.exported(new, registry))
            message = f"{'Update' if old else 'Add'} {about.name} {about.version}".strip()
            checkouts.commit(folder, location, path, message)
    receipts.note_shared(new, location)
    own = macro_library.with_uuid(about.uuid, macro_library.entries())
    if version is not None and own and own.source == OWN and not differences(own.macro, macro):
        macro_library.add(replace(own.macro, about=about), "update")
    title = f'"{about.name}" {about.version}'.strip()
    return f"{title} is in {location} already." if is_there else f"Published {title} to {location}."


def _predecessor(macro: Graph, entries: list[Entry]) -> Entry | None:
    """Find the collection's copy. A graph that has no UUID of its own goes by its name."""
    if old := macro_library.with_uuid(macro.about.uuid, entries):
        return old
    name = macro_library.slug(macro.about.name)
    namesake = next((e for e in entries if macro_library.slug(e.macro.about.name) == name), None)
    if namesake and not macro_library.is_plain_graph(macro):
        about = namesake.macro.about
        raise AflakError(
            f'{namesake.source} has another macro called "{about.name}" ({about.uuid}). '
            "Rename yours, so that each can be installed by its name."
        )
    return namesake


def _about(macro: Graph, old: Entry | None, version: str | None) -> About:
    about = macro.about if old is None else replace(macro.about, uuid=old.macro.about.uuid)
    if version is not None:
        return replace(about, version=version.strip())
    if old and not versions.is_later(about.version, old.macro.about.version):
        # A graph keeps its old version when its macro is published under another.
        as_published = replace(about, version=old.macro.about.version)
        if not differences(old.macro, replace(macro, about=as_published)):
            return as_published
    return about


def _check_successor(old: Entry, new: Graph, update: bool) -> None:
    theirs, ours = old.macro.about.version, new.about.version
    if versions.is_same(theirs, ours) or versions.is_later(theirs, ours):
        raise VersionError(old, new)
    if not update and not receipts.is_shared(old.macro):
        raise ConflictError(
            old,
            new,
            f'{old.source} has a "{old.macro.about.name}" ({versions.label(theirs)}) that you may '
            "not have seen. Replacing it changes:",
        )


def _known_origins(macro: Graph) -> set[str]:
    return {name for each in macro.requires if requirements.has_origin(each) for name in each.uses}


def _free_path(folder: Path, location: str, macro: Graph) -> Path:
    path = folder / macro_library.file_name(macro)
    if os.path.lexists(path):
        raise AflakError(f"{location} has another file called {path.name}.")
    return path
