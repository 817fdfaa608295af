"""Loads nodes from a Python file or a C library. Only the user's own word leads here."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable
from importlib import invalidate_caches
from importlib.metadata import entry_points
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from aflakpy.packs.identity import edited_since_watched, imported_late, watch
from aflakpy.packs.registry import ENTRY_POINT_GROUP, Registry, installed
from aflakpy.runtime.errors import AflakError, describe
from aflakpy.runtime.imports import file_of, is_library, source_digest, with_imports


def load_plugin(path: str | os.PathLike[str], registry: Registry | None = None) -> list[str]:
    """Run a .py file or load a shared library, add its nodes, and return their ids.

    Loading it again takes up any edit, to it or to a module of your own that it imports.
    """
    path, registry = Path(path).absolute(), registry or installed()
    members: list[object]
    try:
        if path.suffix == ".py":
            module, digest = _loaded(path)
            members = [
                m for m in vars(module).values() if getattr(m, "__module__", "") == module.__name__
            ]
            author = getattr(module, "__author__", "")
        else:
            from aflakpy.packs.c_plugins import c_nodes

            digest = source_digest([path])
            members, author = list(c_nodes(path, digest)), ""
    except (Exception, SystemExit) as error:
        raise AflakError(f"The plug-in {path} failed to load: {describe(error)}") from error
    return registry.add_plugin(path, members, author, digest)


def node_function(id: str) -> Callable[..., Any]:
    """Return a node's function. A script cannot import that of a plug-in."""
    if not (declared := installed().find(id)):
        raise AflakError(installed().why_missing(id))
    return declared.function


# The files that each plug-in was seen to import, under names that its text does not show.
_seen_importing: dict[Path, set[Path]] = {}


def _loaded(path: Path) -> tuple[ModuleType, str]:
    """Return the plug-in, and the digest of the very code that it runs."""
    invalidate_caches()
    sources = with_imports(
        [path, *filter(Path.is_file, {*_seen_importing.get(path, ()), *imported_late()})]
    )
    _forget_old_code(sources - {path}, set(sys.modules))
    before = set(sys.modules)
    module = _executed(path)
    # Only running it shows the folders that it adds to the path, and the names that it computes.
    reached = [sys.modules[name] for name in sys.modules.keys() - before]
    reached += [value for value in vars(module).values() if isinstance(value, ModuleType)]
    files = {file for file in map(file_of, reached) if file and not is_library(file)}
    found = with_imports([path, *files]) - sources
    _seen_importing[path] = _seen_importing.get(path, set()) | files | imported_late()
    if _forget_old_code(found, before):
        module = _executed(path)
    watch((sources | found) - {path})
    return module, source_digest(sources | found)


def _executed(path: Path) -> ModuleType:
    content = path.read_bytes()
    module = ModuleType(f"aflakpy_plugin_{hashlib.sha256(content).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(content, path, "exec"), vars(module))
    return module


def _forget_old_code(files: set[Path], imported: set[str]) -> bool:
    """Have all these modules imported afresh if any may be older than its file, and say if so."""
    names = {
        name: file
        for name, module in list(sys.modules.items())
        if (file := file_of(module)) in files and name != "__main__"
    }
    removed = [file for file in files if _remove_old_bytecode(file)]
    old = {
        name.partition(".")[0]
        for name, file in names.items()
        if file in removed or (name in imported and _may_be_edited(file))
    }
    if not old:
        return False
    # The types of a pack that was imported twice would no longer be those that its nodes give.
    packs = {point.module.partition(".")[0] for point in entry_points(group=ENTRY_POINT_GROUP)}
    for name in names:
        if name.partition(".")[0] not in packs - old:
            package, _, last = name.rpartition(".")
            del sys.modules[name]
            if package in sys.modules:
                vars(sys.modules[package]).pop(last, None)
    return True


def _may_be_edited(file: Path) -> bool:
    if (is_edited := edited_since_watched(file)) is None:
        import psutil

        started = psutil.Process().create_time() - 1  # which is known only to the second
        return bool(file.stat().st_mtime > started)
    return is_edited


def _remove_old_bytecode(file: Path) -> bool:
    """Python overlooks an edit that keeps a file's length and comes within the same second."""
    with contextlib.suppress(OSError):
        bytecode = Path(cache_from_source(file))
        if bytecode.stat().st_mtime_ns < file.stat().st_mtime_ns:
            bytecode.unlink()
            return True
    return False
