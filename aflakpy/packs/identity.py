"""The one identity of code, which the cache, batches and provenance all go by.

It has two parts. A node's `source` covers a pack or a plug-in, with the user's own modules that it
imports. `software_digest` covers what they all share: Python, the libraries and our core.
"""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType

from aflakpy.runtime.imports import CORE, file_of, is_library, site_folders, source_digest
from aflakpy.types.inputs import Identity, InputFile, identity_of, settled_status

_AFFECT_NO_RESULT = ("cli", "editor", "gui")

_watched: dict[Path, Identity] = {}  # modules behind a loaded node, as they were when it was loaded
_imported_by_nodes: set[Path] = set()


def watch(files: Iterable[Path]) -> None:
    _watched.update({file: identity_of(settled_status(file)) for file in files})


def watch_from(identities: Mapping[Path, Identity]) -> None:
    """Watch files that were read a while ago, when they had these identities."""
    _watched.update(identities)


def is_watched(file: Path) -> bool:
    return file in _watched


def identity_now(file: Path) -> Identity:
    return InputFile(str(file)).identity()


def edited_since_watched(file: Path) -> bool | None:
    """Return None if the file is not watched."""
    try:
        return identity_of(file.stat()) != _watched[file] if file in _watched else None
    except OSError:
        return False  # what is gone cannot be imported


@contextlib.contextmanager
def noting_imports() -> Iterator[None]:
    """Note the user's own modules that a running node imports."""
    count = len(sys.modules)
    try:
        yield
    finally:
        if len(sys.modules) > count:
            new = (m for m in list(sys.modules.values())[count:] if not _is_checked(m))
            files = map(file_of, new)
            _imported_by_nodes.update(file for file in files if file and not is_library(file))


def _is_checked(module: object) -> bool:
    """The loader of a plug-in's sibling has compared it with what the digest covers."""
    loader = vars(module).get("__loader__") if isinstance(module, ModuleType) else None
    return getattr(loader, "is_checked", False) is True


def imported_late() -> set[Path]:
    """Return the modules that nodes have imported, and that no digest covers."""
    return _imported_by_nodes.copy() - _watched.keys()  # another node may be adding to it


def digests_are_true() -> bool:
    """Return False once a node may have run code that its digest does not cover.

    That is so if it imported a module that was not foreseen, or if a module has been edited, since
    an import after that gets other code.
    """
    return not imported_late() and not any(map(edited_since_watched, list(_watched)))


@cache
def software_digest() -> str:
    """Return a hash of Python's version, the installed libraries and our own core."""
    libraries = {
        _release_of(Path(folder, name))
        for folder in set(filter(os.path.isdir, sys.path))
        # Some libraries add a folder of their own to the path, but only once they are imported.
        if not any(place in Path(folder).parents for place in site_folders())
        for name in _names_in(folder)
        if name.endswith(("dist-info", "egg-info"))
    }
    core = [
        file
        for part in CORE.iterdir()
        if part.is_dir() and part.name not in _AFFECT_NO_RESULT
        for file in part.rglob("*.py")
    ]
    facts = sys.version, sorted(libraries), source_digest(core)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (on the path of every start)
    except OSError:
        return []


def _release_of(metadata: Path) -> str:
    """One's own package is often installed again, changed, under the same version."""
    with contextlib.suppress(OSError):
        if b'"editable"' not in (metadata / "direct_url.json").read_bytes():
            lines = (metadata / "RECORD").read_bytes().splitlines()
            code = (line for line in lines if b"-info/" not in line and b"../" not in line)
            return metadata.name + hashlib.sha256(b"".join(sorted(code))).hexdigest()
    return metadata.name
