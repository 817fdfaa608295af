"""Lets a plug-in import the modules beside it, without putting its folder on Python's path.

Each load of a plug-in imports them into a package of its own. So two plug-ins may each have a
`helpers.py`, no library ever imports one by accident, and a reload starts from nothing.
"""

import builtins
import contextlib
import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from aflakpy.packs.mistakes import PREFIX
from aflakpy.runtime.errors import AflakError, FileChangedError
from aflakpy.runtime.imports import is_library

# Names that stay with their folder, even once a plug-in has put that on the path.
_kept_apart: dict[Path, set[str]] = defaultdict(set)
_first_linked: dict[str, bytes] = {}  # the content of each compiled sibling


class Siblings:
    """The modules in a plug-in's folder. Any thread may import one."""

    def __init__(self, plugin: Path) -> None:
        self.folder = plugin.resolve().parent if plugin.is_symlink() else plugin.parent
        self._package = ModuleType(PREFIX)
        self._contents: Mapping[Path, bytes] = {}
        self._own: set[str] = set()  # the top-level names that mean a sibling
        self._absent: set[str] = set()
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            __getattr__=partial(getattr, importlib), import_module=self._import_module
        )

    def open(self, key: str, contents: Mapping[Path, bytes]) -> None:
        """Begin afresh. From now on, a file is imported only if it still has this content."""
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        self._package = module_from_spec(ModuleSpec(PREFIX + key, None, is_package=True))
        vars(self._package).update(__path__=[str(self.folder)], __siblings__=self)
        self._contents = contents
        self.close()

    def close(self) -> None:
        """Let go of the modules. Code that still runs may import them again."""
        for name in list(sys.modules):
            if name.partition(".")[0] == self._package.__name__:
                sys.modules.pop(name, None)

    def admit(self, module: ModuleType) -> None:
        """Have the module's imports look among the siblings."""
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        module.__package__ = module.__package__ or self._package.__name__

    def holds(self, module_name: str) -> bool:
        return module_name.partition(".")[0] == self._package.__name__

    def guards(self, file: Path) -> bool:
        """Return whether a file is imported from here, and so never after it has changed."""
        if not (
            file.suffix == ".py" and file in self._contents and file.is_relative_to(self.folder)
        ):
            return False
        top, *inner = file.relative_to(self.folder).parts
        return top in self._own if inner else self._is_own(file.stem)

    def places_of(self, names: Iterable[str]) -> Iterator[Path]:
        """Yield the files, there or not, that importing these dotted names would run."""
        for name in names:
            top, path = name.partition(".")[0], self.folder
            if top in sys.stdlib_module_names or (not self._is_own(top) and _usual(top)):
                continue
            for part in name.split("."):
                path /= part
                yield from (path.with_suffix(".py"), path / "__init__.py")
                if not path.is_dir():
                    break

    def checked(self, file: Path) -> bytes:
        content = file.read_bytes()
        if self._contents.get(file, content) != content:
            raise FileChangedError(f"{file} changed after its plug-in was loaded. Load it again.")
        return content

    def _is_own(self, top: str) -> bool:
        """An installed library goes first, and a sibling that Python finds anyway is shared."""
        if top in self._own or top in self._absent:
            return top in self._own
        beside = top.isidentifier() and PathFinder.find_spec(top, [str(self.folder)])
        if not beside or top in sys.stdlib_module_names or top == "__main__":
            self._absent.add(top)
            return False
        if top not in _kept_apart[self.folder] and (usual := _usual(top)):
            ours, theirs = _places(beside), _places(usual)
            is_mere_folder = not beside.origin and usual.origin
            if is_mere_folder or ours & theirs or any(map(is_library, theirs)):
                return False  # for now, since the path may change
        self._own.add(top)
        _kept_apart[self.folder].add(top)
        return True

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top, package = name.partition(".")[0], self._package.__name__
        sys.modules.setdefault(package, self._package)
        if not level and self._is_own(top):
            module = __import__(f"{package}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{package}.{top}"]
        module = __import__(name, globals, locals, fromlist, level)
        return self._importlib if module is importlib else module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        sys.modules.setdefault(self._package.__name__, self._package)
        if self._is_own(name.partition(".")[0]):
            name = f"{self._package.__name__}.{name}"
        return importlib.import_module(name, package)


class _Loader(SourceFileLoader):
    """Uses no bytecode, by which Python would overlook a quick edit of the same length."""

    def __init__(self, name: str, path: str, siblings: Siblings) -> None:
        super().__init__(name, path)
        self._siblings, self.is_checked = siblings, siblings.guards(Path(path))

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._siblings.checked(Path(self.path)), self.path, "exec")

    def exec_module(self, module: ModuleType) -> None:
        self._siblings.admit(module)
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(PREFIX):
            return None
        siblings = getattr(sys.modules.get(name.partition(".")[0]), "__siblings__", None)
        if siblings is None:
            # numba imports the module that a cached loop was in, and needs nothing from it.
            return ModuleSpec(name, None, is_package=True)
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, siblings)
        elif spec and isinstance(spec.loader, ExtensionFileLoader):
            content = siblings.checked(Path(spec.loader.path))
            if _first_linked.setdefault(spec.loader.path, content) != content:
                raise AflakError(f"Python cannot load {spec.origin} twice. Start aflakpy again.")
        return spec


def _usual(top: str) -> ModuleSpec | None:
    with contextlib.suppress(ImportError, ValueError):
        return find_spec(top)
    return None


def _places(spec: ModuleSpec) -> set[Path]:
    places = spec.submodule_search_locations or [spec.origin or ""]
    return {Path(spelling(place)) for place in places for spelling in (str, os.path.realpath)}
