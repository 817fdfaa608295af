"""Finds the source files that some code imports, without running it."""

import contextlib
import hashlib
import os
import re
import site
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder, all_suffixes
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

CORE = Path(__file__).parents[1]

# Parsing would cost a headless start a tenth of its time, and a false match does no harm. Each
# pattern begins with a fixed word, which is sought many times faster than a choice of words.
_IMPORT = re.compile(r"import(?<!\wimport) +(\([^)]*\)|(?:[^\n#;\\]|\\\r?\n)*)")
_FROM = re.compile(r"from +([\w.]+) +$")
_IMPORTS_BY_NAME = [
    re.compile(rf"""{call}\(\s*["']([\w.]+)["']""")
    for call in ("import_module", "__import__", "require")
]
_LOADS_ANY_FILE = [
    *map(re.compile, ("spec_from_file_location", "SourceFileLoader", "run_path", "run_module")),
    re.compile(r"exec(?<!\wexec)\("),
    *(
        re.compile(rf"""{call}\((?!\s*["']\w[\w.]*["']\s*\))""")
        for call in ("import_module", "__import__")
    ),
]
_QUOTED = re.compile(r"""["']([^"'\n]{1,200})["']""")
_MOST_FOLDERS = 200  # a plug-in may lie in a home folder


def source_digest(files: Iterable[Path]) -> str:
    """Return a hash of the files' content, which is the same wherever they lie."""
    return content_digest(file.read_bytes() for file in files)


def content_digest(contents: Iterable[bytes]) -> str:
    parts = sorted(hashlib.sha256(content).digest() for content in contents)
    return hashlib.sha256(b"".join(parts)).hexdigest()


def with_imports(files: Iterable[Path]) -> set[Path]:
    """Return the files with all that they may import at any depth, apart from installed libraries.

    Nothing is run, so an import inside a function counts as much as one at the top.
    """
    found, pending = set[Path](), list(files)
    roots, nearby, members = cache(_roots), cache(_folders_under), cache(_members)
    while pending:
        if (file := pending.pop()) in found:
            continue
        found.add(file)
        text = file.read_text("utf-8", "replace") if file.suffix == ".py" else ""
        if any(pattern.search(text) for pattern in _LOADS_ANY_FILE):
            pending += [path for folder in nearby(file.parent) for path in folder.glob("*.py")]
        # Code that changes the path as it runs may reach any folder near it, or one that it names.
        folders: tuple[Path, ...] = (file.parent,)
        if "sys.path" in text:
            named = (file.parent / os.path.expanduser(word) for word in _QUOTED.findall(text))  # noqa: PTH111
            folders += (*filter(os.path.isdir, named), *nearby(file.parent))
        for name in _imported_names(text):
            top, *parts = name.split(".")
            if top:
                starts = roots(top, folders)
            else:
                depth = len(name) - len(name.lstrip("."))
                starts, parts = list(file.parents[depth - 1 : depth]), name[depth:].split(".")
            for start in starts:
                pending += _modules_along(start, parts, file, members)
    return found


def is_library(path: Path) -> bool:
    """Return whether it is installed, so that `software_digest` stands for it."""
    return any(map(path.is_relative_to, (CORE, Path(os.__file__).parent, *site_folders())))


def _imported_names(text: str) -> set[str]:
    names = {name for pattern in _IMPORTS_BY_NAME for name in pattern.findall(text)}
    for found in _IMPORT.finditer(text):
        before = _FROM.search(text, text.rfind("\n", 0, found.start()) + 1, found.start())
        package, listed = before[1] if before else "", found[1]
        prefix = package if not package or package.endswith(".") else f"{package}."
        names |= {prefix + word for word in re.findall(r"[\w.]+|\*", listed)}
    return names


def _roots(name: str, folders: tuple[Path, ...]) -> list[Path]:
    """Return the file or the folders of a top-level module, unless it is a library's."""
    if name in sys.stdlib_module_names or name == "__main__":
        return []
    spec = None
    with contextlib.suppress(ImportError, ValueError):
        spec = find_spec(name)
    spec = spec or PathFinder.find_spec(name, list(map(os.path.abspath, folders)))
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    paths = [path for path in map(Path, places) if path.is_absolute()]
    # A single file among the libraries may well have been put there by hand.
    return [p for p in paths if not is_library(p) or (p.parent in site_folders() and p.is_file())]


def _folders_under(folder: Path) -> list[Path]:
    """Return a folder and those within it, the nearest first, less hidden ones and environments."""
    found = [folder]
    for parent in found:
        with contextlib.suppress(OSError):
            inner = (path for path in sorted(parent.iterdir()) if path.name[0] not in "._")
            found += [p for p in inner if p.is_dir() and not (p / "pyvenv.cfg").exists()]
        if len(found) > _MOST_FOLDERS:
            break
    return found[:_MOST_FOLDERS]


def file_of(module: object) -> Path | None:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file) if isinstance(file, str) and os.path.isabs(file) else None  # noqa: PTH117


def _members(package: Path) -> dict[str, Path]:
    """Return the modules and the folders in a package, by name. A module has none."""
    try:
        names = os.listdir(package)  # noqa: PTH208 (on the path of every start)
    except OSError:
        return {}
    modules = {
        name.removesuffix(suffix): name
        for suffix in reversed(all_suffixes())
        for name in names
        if name.endswith(suffix)
    }
    folders = {name: name for name in names if name.isidentifier()}
    return {stem: package / name for stem, name in (folders | modules).items()}


def _modules_along(
    path: Path, parts: list[str], importer: Path, members: Callable[[Path], dict[str, Path]]
) -> Iterator[Path]:
    """Yield the modules that importing `parts` from the package at `path` would run."""
    for part in parts:
        if part not in (inner := members(path)):
            break
        # A module that reaches a sibling through its own package takes nothing from the package.
        if "__init__" in inner and importer.parts[: len(path.parts)] != path.parts:
            yield inner["__init__"]
        path = inner[part]
    if (module := members(path).get("__init__", path)).is_file():
        yield module


@cache
def site_folders() -> list[Path]:
    return [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
