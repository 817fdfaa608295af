"""Makes Python import the user's own modules again, once they have been edited."""

import contextlib
import sys
from importlib.metadata import entry_points
from importlib.util import cache_from_source
from pathlib import Path

from aflakpy.packs.identity import edited_since_watched
from aflakpy.packs.mistakes import PREFIX
from aflakpy.packs.registry import ENTRY_POINT_GROUP
from aflakpy.runtime.imports import file_of


def forget_old_code(files: set[Path], imported: set[str], edited: set[Path]) -> bool:
    """Have all these modules imported afresh if any may be older than its file, and say if so.

    Only one that is among `imported` can be. `edited` are files that are known to have changed.
    """
    names = {
        name: file
        for name, module in list(sys.modules.items())
        if (file := file_of(module)) in files and not name.startswith(("__main__", PREFIX))
    }
    removed = [file for file in files if _remove_old_bytecode(file)]
    old = {
        name.partition(".")[0]
        for name, file in names.items()
        if file in removed or (name in imported and (file in edited or _may_be_edited(file)))
    }
    if not old:
        return False
    # The types of a pack that was imported twice would no longer be those that its nodes give.
    packs = {point.module.partition(".")[0] for point in entry_points(group=ENTRY_POINT_GROUP)}
    for name in names:
        if name.partition(".")[0] not in packs - old:
            package, _, last = name.rpartition(".")
            sys.modules.pop(name, None)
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
