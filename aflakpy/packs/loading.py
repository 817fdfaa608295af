"""Runs a plug-in, and notes every file that its nodes depend on."""

import hashlib
import os
import sys
from collections.abc import Iterable
from functools import cache
from importlib import invalidate_caches
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from threading import current_thread, main_thread
from types import ModuleType

from aflakpy.packs.declare import NodeType, declaration_of
from aflakpy.packs.identity import identity_now, imported_late, is_watched, watch_from
from aflakpy.packs.mistakes import PREFIX, mistake_of, plugin_files
from aflakpy.packs.registry import ENTRY_POINT_GROUP, Load, Registry
from aflakpy.packs.siblings import Siblings
from aflakpy.packs.stale_modules import forget_old_code
from aflakpy.packs.syntax import function_digests, imported_names, parsed, quoted_ids
from aflakpy.runtime.imports import content_digest, file_of, is_library, source_digest, with_imports
from aflakpy.types.inputs import Identity


def read_plugin(path: Path, registry: Registry) -> Load:
    """Run a plug-in, on any thread, and return what came of it. `registry` is left as it is."""
    if path.suffix != ".py":
        return _read_library(path)
    run = _Run(path, registry)
    try:
        return run.load()
    except BaseException as error:
        run.siblings.close()
        if not isinstance(error, Exception | SystemExit) and current_thread() is main_thread():
            raise  # Ctrl-C, or a signal
        mistake = mistake_of(error, may_refuse=False)
        if mistake.file:
            run.identities.setdefault(mistake.file, identity_now(mistake.file))
        ids = quoted_ids(run.contents.get(path, b""))
        return Load(path, run.identities, mistake=mistake, error=error, mentions=ids)


def _read_library(path: Path) -> Load:
    from aflakpy.packs.c_plugins import c_nodes

    files = {path: identity_now(path)}
    try:
        digest = source_digest([path])
        return Load(path, files, list(c_nodes(path, digest)), digest=digest)
    except Exception as error:
        return Load(path, files, mistake=mistake_of(error), error=error)


_latest: dict[Path, "_Run"] = {}  # of each plug-in, the last that succeeded
# Code that may have imported a module of a later edit, so that its results cannot be trusted.
_doubtful: set[str] = set()


class _Run:
    """One load of a Python file. Each file is noted before it is read, so no edit goes unseen."""

    def __init__(self, path: Path, registry: Registry) -> None:
        self.path, self.siblings, self._registry = path, Siblings(path), registry
        self.identities: dict[Path, Identity] = {}  # also of the siblings that it looks for in vain
        self.contents: dict[Path, bytes] = {}
        self._unforeseen: set[Path] = set()  # imported under names that its text does not show
        self._sought: set[Path] = set()  # where the siblings that are imported would lie
        self._module = ModuleType(PREFIX)
        self._digests: set[str] = set()

    def load(self) -> Load:
        invalidate_caches()
        path, last = self.path, _latest.get(self.path)
        for run in list(_latest.values()):
            run._unforeseen |= imported_late()
        self._unforeseen = set(last._unforeseen if last else imported_late())
        self._gather([path])
        self._gather(filter(Path.is_file, self._unforeseen))
        self._forget(set(self.contents), before := set(sys.modules), last)
        self._execute()
        # Only running it shows the folders that it adds to the path, and the names it computes.
        reached = [sys.modules.get(name) for name in sys.modules.keys() - before]
        reached += [value for value in vars(self._module).values() if isinstance(value, ModuleType)]
        files = {file for file in map(file_of, reached) if file and not is_library(file)} - {path}
        foreseen = set(self.contents)
        self._unforeseen |= files - foreseen
        self._gather([*files, *with_imports([path])])
        if self._forget(self.contents.keys() - foreseen, before, last):
            self._execute()
        watch_from({file: self.identities[file] for file in self._unguarded()})
        if last:
            last._retire(self)
        _latest[path] = self
        return self._result()

    def _gather(self, files: Iterable[Path]) -> None:
        """Read these files, and all of the user's own that they may import."""
        pending = set(files) - self.contents.keys()
        while pending:
            reached = set[Path]()
            for file in pending:
                reached |= self._read(file)
            pending = (reached | with_imports(pending)) - self.contents.keys()

    def _read(self, file: Path) -> set[Path]:
        """Return the siblings that the file imports, and the plug-ins whose nodes it calls."""
        self.identities[file] = identity_now(file)
        self.contents[file] = content = file.read_bytes()
        is_beside = file.parent == self.path.parent
        if file.suffix != ".py" or not (is_beside or _is_outside_packs(file)):
            return set()
        plugin_files.add(str(file))
        places = set(self.siblings.places_of(imported_names(parsed(content))))
        self._sought |= places
        for place in places - self.identities.keys():
            self.identities[place] = identity_now(place)
        return {*filter(Path.is_file, places), *self._called_plugins(content)}

    def _called_plugins(self, content: bytes) -> list[Path]:
        ids = quoted_ids(content) if b"node_function" in content else frozenset()
        return [path for path, own in list(self._registry.plugins.items()) if ids & set(own)]

    def _forget(self, files: set[Path], imported: set[str], last: "_Run | None") -> bool:
        """Have modules that Python's own import has kept imported afresh, if any is out of date."""
        old = last.identities if last else {}
        edited = {file for file in files & old.keys() if old[file] != self.identities[file]}
        if last and not all(map(last.siblings.guards, edited - {self.path})):
            _doubtful.update(last._digests)
        return forget_old_code(files - {self.path}, imported, edited)

    def _unguarded(self) -> set[Path]:
        """Return the files that Python's own import may load, with no look at their content."""
        shared = {
            file_of(m) for name, m in list(sys.modules.items()) if not name.startswith(PREFIX)
        }
        shared |= imported_late()
        return {
            file
            for file in self.contents.keys() - {self.path}
            if file in shared or is_watched(file) or not self.siblings.guards(file)
        }

    def _execute(self) -> None:
        content = self.contents[self.path]
        self.siblings.open(
            _hash(self.path, content_digest(self.contents.values()))[:16], self.contents
        )
        module = self._module = ModuleType(PREFIX + hashlib.sha256(content).hexdigest()[:16])
        module.__file__ = str(self.path)
        self.siblings.admit(module)
        sys.modules[module.__name__] = module
        exec(compile(content, self.path, "exec"), vars(module))

    def _retire(self, successor: "_Run") -> None:
        if not successor.siblings.holds(self._module.__package__ or ""):
            self.siblings.close()
        if sys.modules.get(self._module.__name__) is self._module:
            del sys.modules[self._module.__name__]

    def _result(self) -> Load:
        module, digest = self._module, content_digest(self.contents.values())
        members = [member for member in vars(module).values() if self._owns(member)]
        others = {file: text for file, text in self.contents.items() if file != self.path}
        imports = content_digest(others.values())
        # A module that imports the plug-in back may call anything in it.
        is_imported = self.path in self._sought or self.path in with_imports(others)
        own = {} if is_imported else function_digests(parsed(self.contents[self.path]))
        codes = {}
        for declared in map(declaration_of, members):
            if isinstance(declared, NodeType):
                name = declared.function.__qualname__
                is_at_top = name in own and vars(module).get(name) is declared.function
                code = _hash(own[name], imports) if is_at_top else digest
                codes[declared.id] = os.urandom(32).hex() if code in _doubtful else code
        self._digests = set(codes.values())
        author, ids = getattr(module, "__author__", ""), quoted_ids(self.contents[self.path])
        return Load(self.path, self.identities, members, author, digest, codes, ids)

    def _owns(self, member: object) -> bool:
        """A plug-in may import another's nodes to call them. A package offers its modules' too."""
        home = str(getattr(member, "__module__", ""))
        is_package = self.path.stem == "__init__"
        return home == self._module.__name__ or (is_package and self.siblings.holds(home))


def _is_outside_packs(file: Path) -> bool:
    return not any(map(file.is_relative_to, _pack_folders()))


@cache
def _pack_folders() -> set[Path]:
    """Return where the installed packs lie. One may be installed from a folder of the user's."""
    tops = {point.module.partition(".")[0] for point in entry_points(group=ENTRY_POINT_GROUP)}
    specs = filter(None, map(find_spec, tops))
    return {Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()}


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
