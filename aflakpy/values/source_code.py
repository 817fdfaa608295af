"""The one identity of code, which the cache, batches and provenance all go by.

It has two parts. `source_digest` covers a pack or a plug-in, with the user's own modules that it
imports. `software_digest` covers what they all share: Python, the libraries and our core.
"""

import contextlib
import hashlib
import os
import re
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder, all_suffixes
from importlib.util import find_spec
from pathlib import Path

from aflakpy.values.files import Identity, identity_of, settled_status

_CORE = Path(__file__).parents[1]
_AFFECT_NO_RESULT = ("cli", "editor", "gui")

# Parsing would cost a headless start a tenth of its time, and a false match does no harm.
_IMPORT = re.compile(r"(?:from +([\w.]+) +import|import) +(\([^)]*\)|(?:[^\n#;\\]|\\\r?\n)*)")
_IMPORT_BY_NAME = re.compile(r"""(?:import_module|__import__|require)\(\s*["']([\w.]+)["']""")

_watched: dict[Path, Identity] = {}  # modules behind a loaded node, as they were when it was loaded


def source_digest(files: Iterable[Path]) -> str:
    """Return a hash of the files' content, which is the same wherever they lie."""
    parts = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(parts)).hexdigest()


def watch(files: Iterable[Path]) -> None:
    _watched.update({file: identity_of(settled_status(file)) for file in files})


def edited_since_watched(file: Path) -> bool | None:
    """Return None if the file is not watched."""
    try:
        return identity_of(file.stat()) != _watched[file] if file in _watched else None
    except OSError:
        return False  # what is gone cannot be imported


def digests_are_true() -> bool:
    """Return False once a module is edited, since an import after that gets other code."""
    return not any(map(edited_since_watched, list(_watched)))


def with_imports(files: Iterable[Path]) -> set[Path]:
    """Return the files with all that they import at any depth, apart from installed libraries.

    Nothing is run, so an import inside a function counts as much as one at the top.
    """
    found, pending = set[Path](), list(files)
    folders = [str(file.parent) for file in pending]  # which a script may add to its path
    roots: dict[str, list[Path]] = {}
    while pending:
        file = pending.pop()
        if file in found:
            continue
        found.add(file)
        for name in _imported_names(file) if file.suffix == ".py" else ():
            top, *parts = name.split(".")
            if not top:
                depth = len(name) - len(name.lstrip("."))
                starts, parts = list(file.parents[depth - 1 : depth]), name[depth:].split(".")
            else:
                if top not in roots:
                    roots[top] = _roots(top, folders)
                starts = roots[top]
            for start in starts:
                pending += _modules_along(start, parts, file)
    return found


def is_library(path: Path) -> bool:
    """Return whether it is installed, so that `software_digest` stands for it."""
    return any(map(path.is_relative_to, (_CORE, Path(os.__file__).parent, *_site_folders())))


@cache
def software_digest() -> str:
    """Return a hash of Python's version, the installed libraries and our own core."""
    libraries = {
        _release_of(Path(folder, name))
        for folder in set(filter(os.path.isdir, sys.path))
        # Some libraries add a folder of their own to the path, but only once they are imported.
        if not any(place in Path(folder).parents for place in _site_folders())
        for name in _names_in(folder)
        if name.endswith(("dist-info", "egg-info"))
    }
    core = [
        file
        for part in _CORE.iterdir()
        if part.is_dir() and part.name not in _AFFECT_NO_RESULT
        for file in part.rglob("*.py")
    ]
    facts = sys.version, sorted(libraries), source_digest(core)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _imported_names(file: Path) -> set[str]:
    text = file.read_text("utf-8", "replace")
    names = set(_IMPORT_BY_NAME.findall(text))
    for package, listed in _IMPORT.findall(text):
        prefix = package if not package or package.endswith(".") else f"{package}."
        names |= {prefix + word for word in re.findall(r"[\w.]+|\*", listed)}
    return names


def _roots(name: str, folders: list[str]) -> list[Path]:
    """Return the file or the folders of a top-level module, unless it is a library's."""
    if name in sys.stdlib_module_names or name == "__main__":
        return []
    spec = None
    with contextlib.suppress(ImportError, ValueError):
        spec = find_spec(name)
    spec = spec or PathFinder.find_spec(name, folders)
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    paths = [path for path in map(Path, places) if path.is_absolute()]
    # A single file among the libraries may well have been put there by hand.
    return [p for p in paths if not is_library(p) or (p.parent in _site_folders() and p.is_file())]


def _modules_along(path: Path, parts: list[str], importer: Path) -> Iterator[Path]:
    """Yield the modules that importing `parts` from the package at `path` would run."""
    for part in parts:
        if not path.is_dir():
            break
        files = (path / f"{part}{suffix}" for suffix in all_suffixes())
        inner = next(filter(Path.is_file, files), path / part)
        if not part or not inner.exists():
            break
        # A module that reaches a sibling through its own package takes nothing from the package.
        if not importer.is_relative_to(path):
            yield from path.glob("__init__.py")
        path = inner
    yield from path.glob("__init__.py") if path.is_dir() else filter(Path.is_file, [path])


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


@cache
def _site_folders() -> list[Path]:
    return [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
