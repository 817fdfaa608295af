"""Finds node types in packs, importing a pack only when one of its nodes is asked for."""

import contextlib
import inspect
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from aflakpy.packs.declare import (
    Migration,
    NextStep,
    NodeType,
    Reader,
    Sample,
    WarmUp,
    declaration_of,
)
from aflakpy.packs.identity import watch
from aflakpy.packs.mistakes import Mistake, MistakeError, mistake_at, mistake_of
from aflakpy.runtime.errors import AflakError, suggest
from aflakpy.runtime.imports import source_digest, with_imports
from aflakpy.types.inputs import Identity, InputFile
from aflakpy.types.registry import kind_of, registered_types, type_for

T = TypeVar("T")

ENTRY_POINT_GROUP = "aflakpy.nodes"


class Load(NamedTuple):
    """What came of running a plug-in."""

    path: Path
    files: Mapping[Path, Identity]  # whose change would change the outcome, as they were
    members: Sequence[object] = ()
    author: str = ""
    digest: str = ""
    codes: Mapping[str, str] = {}  # by id, a hash of what each node runs
    mentions: frozenset[str] = frozenset()  # the ids in its text
    mistake: Mistake | None = None
    error: BaseException | None = None  # what running it raised


class Registry:
    """Any thread may look a node up. Only one at a time may add any."""

    def __init__(self, packs: Mapping[str, Callable[[], ModuleType]] | None = None) -> None:
        """`packs` maps each pack's name to a function that imports it."""
        self._unloaded = dict(packs or {})
        self._types: dict[str, NodeType] = {}
        self._samples: dict[str, Sample] = {}
        self._digests: dict[Sample, str] = {}
        self._warm_ups: list[WarmUp] = []
        self._next_steps: dict[NextStep, None] = {}
        self._lock = threading.RLock()
        self.migrations: dict[tuple[str, int], Migration] = {}  # by id and old version
        self.plugins: dict[Path, list[str]] = {}  # loaded on the user's word, with their nodes' ids
        self.loads: dict[Path, Load] = {}  # the last attempt at each, whether or not it worked
        self._members: dict[Path, Sequence[object]] = {}
        self._homes: dict[str, Path] = {}  # the plug-in that last had each id
        self._codes: WeakKeyDictionary[NodeType, str] = WeakKeyDictionary()
        self.revision = 0  # raised whenever a node may have come to mean something else
        self.broken: dict[str, str] = {}  # pack: why it failed to load

    def add(self, functions: Iterable[object], *, author: str = "", digest: str = "") -> None:
        """Register those of `functions` that are declared as nodes or samples."""
        for declared in filter(None, map(declaration_of, functions)):
            if isinstance(declared, Migration):
                self.migrations[declared.id, declared.version] = declared
            elif isinstance(declared, WarmUp):
                self._warm_ups.append(declared)
            elif isinstance(declared, NextStep):
                self._next_steps[declared] = None
            elif isinstance(declared, Sample):
                self._samples[declared.name], self._digests[declared] = declared, digest
            else:
                self._types[declared.id] = replace(
                    declared, author=declared.author or author, source=digest
                )

    def add_plugin(
        self,
        path: Path,
        functions: Sequence[object],
        author: str,
        digest: str,
        codes: Mapping[str, str] = {},
    ) -> list[str]:
        """Put a plug-in's nodes in the place of those that it had before, and return their ids."""
        declared = map(declaration_of, dict.fromkeys(filter(inspect.isfunction, functions)))
        nodes = [each for each in declared if isinstance(each, NodeType)]
        if not nodes and not any(map(_is_value_type, functions)):
            raise AflakError("it declares no node and no type.")
        ids: list[str] = []
        for node in nodes:
            if node.id in ids or (node.id not in self.plugins.get(path, ()) and self.find(node.id)):
                cause = f'There is already a node "{node.id}".'
                raise MistakeError(mistake_at(node.function, cause))
            ids.append(node.id)
        self._withdraw(path, but=ids)
        self.add(functions, author=author, digest=digest)
        self._codes.update({self._types[id]: code for id, code in codes.items()})
        self._members[path], self.plugins[path] = functions, ids
        self._homes |= dict.fromkeys(ids, path)
        self.revision += 1
        return ids

    def adopt(self, load: Load) -> list[str]:
        """Take up a plug-in that has been read, and return its nodes' ids.

        If it has a mistake, that is noted and raised, and its nodes stay as they were.
        """
        self.loads[load.path] = load
        if not load.mistake:
            try:
                return self.add_plugin(
                    load.path, load.members, load.author, load.digest, load.codes
                )
            except AflakError as error:
                load = self.loads[load.path] = load._replace(mistake=mistake_of(error))
        self.revision += 1
        raise AflakError(f"The plug-in {load.path} failed to load: {load.mistake}") from load.error

    def suspend(self, path: Path) -> None:
        """Have the nodes of a plug-in fail with its mistake. They keep their ports."""
        mistake = self.mistake_in(path)
        assert mistake is not None

        def fail(*_: object, **__: object) -> None:
            raise MistakeError(mistake)

        for id in self.plugins.get(path, ()):
            self._types[id] = replace(self._types[id], function=fail, source=f"broken: {mistake}")
        self.revision += 1

    def remove_plugin(self, path: Path) -> None:
        self._withdraw(path)
        for table in (self.plugins, self.loads, self._members):
            table.pop(path, None)
        self.revision += 1

    def plugin_of(self, id: str) -> Path | None:
        """Return the loaded plug-in that has a node, that had it, or that may once it is mended."""
        if (path := self._homes.get(id)) in self.loads:
            return path
        loads = () if self.find(id) else list(self.loads.values())
        return next((load.path for load in loads if load.mistake and id in load.mentions), None)

    def mistake_in(self, path: Path | None) -> Mistake | None:
        """Return why a plug-in failed, the last time that it was loaded."""
        load = self.loads.get(path) if path else None
        if load is None or load.mistake is None:
            return None
        if load.mistake.file:
            return load.mistake
        return load.mistake._replace(cause=f"{load.path.name} failed to load: {load.mistake}")

    def code_of(self, declared: NodeType) -> str:
        """Return a hash of all the code that a node can run."""
        return self._codes.get(declared, declared.source)

    def find(self, id: str) -> NodeType | None:
        if id not in self._types:
            self._load(id.partition(".")[0])
        return self._types.get(id)

    def why_missing(self, id: str) -> str:
        pack, plugin = id.partition(".")[0], self.plugin_of(id)
        if plugin:
            return str(self.mistake_in(plugin) or f'{plugin.name} no longer has the node "{id}".')
        if pack in self.broken:
            return f'The node "{id}" is unavailable: its pack failed to load ({self.broken[pack]}).'
        return f'No pack has the node "{id}". Install the pack "{pack}", or give its --plugin.'

    def all(self) -> list[NodeType]:
        for pack in list(self._unloaded):
            self._load(pack)
        return sorted(self._types.values(), key=lambda declared: declared.id)

    def readers(self) -> Iterator[tuple[NodeType, Reader]]:
        """Yield the plug-ins' readers, and then each pack's, loading it only when it is reached."""
        plugged = [id for ids in self.plugins.values() for id in ids]
        for id in plugged:
            if reader := self._types[id].reader:
                yield self._types[id], reader
        for pack in sorted(
            {*self._unloaded, *(known.pack for known in list(self._types.values()))}
        ):
            self._load(pack)
            for declared in list(self._types.values()):
                if declared.pack == pack and declared.reader and declared.id not in plugged:
                    yield declared, declared.reader

    def readers_of(self, file: InputFile) -> list[NodeType]:
        """Return those that may open a file, the likeliest first.

        Of the installed readers, one of a core type knows more files than one of a pack's own.
        """
        plugged = {id for ids in self.plugins.values() for id in ids}
        name = file.path.name.lower()
        found = [declared for declared, reader in self.readers() if name.endswith(reader.suffixes)]
        start = _start_of(file.path)
        signed = [n for n, r in self.readers() if r.signature and start.startswith(r.signature)]
        found.sort(
            key=lambda n: (n.id not in plugged, "." in n.first_output.kind, n.first_output.kind)
        )
        return [n for n in signed if n not in found] + found

    def reader_for(self, kind: str, file: InputFile | None = None) -> NodeType | None:
        """Return the reader that gives `kind` from this file, or with none, any that gives it."""
        default = None
        for declared, reader in self.readers():
            if declared.first_output.kind == kind:
                if file is None or file.path.name.lower().endswith(reader.suffixes):
                    return declared
                default = default or (declared if reader.is_default else None)
        return default

    def backdrops(self, kind: str) -> list[tuple[NodeType, Mapping[str, object]]]:
        """Return the nodes on whose result a `kind` can be dragged, with their settings."""
        return [
            (n, n.backdrop.settings) for n in self.all() if n.backdrop and n.backdrop.kind == kind
        ]

    def warm_ups(self) -> list[WarmUp]:
        self.all()
        return list(self._warm_ups)

    def next_steps(self) -> list[NextStep]:
        self.all()
        return sorted(self._next_steps, key=lambda step: step.place)

    def sample(self, name: str) -> Sample:
        for pack in list(self._unloaded):
            if name not in self._samples:
                self._load(pack)
        if name not in self._samples:
            raise AflakError(f'There is no sample input "{name}". {suggest(name, self._samples)}')
        return self._samples[name]

    def sample_digest(self, name: str) -> str:
        try:
            return self._digests[self.sample(name)]
        except AflakError:  # the node that reads it will say so
            return ""

    def _withdraw(self, path: Path, but: Collection[str] = ()) -> None:
        gone = [id for id in self.plugins.get(path, ()) if id not in but]
        if gone:
            self.plugins[path] = [id for id in self.plugins[path] if id in but]
        for id in gone:
            del self._types[id]
        for declared in map(declaration_of, self._members.get(path, ())):
            if isinstance(declared, Migration):
                self.migrations.pop((declared.id, declared.version), None)
            elif isinstance(declared, NextStep):
                self._next_steps.pop(declared, None)
            elif isinstance(declared, Sample) and self._samples.get(declared.name) is declared:
                del self._samples[declared.name], self._digests[declared]

    def _load(self, pack: str) -> None:
        with self._lock:
            load = self._unloaded.get(pack)
            if load is None:
                return
            try:
                module = load()
                members = [member for member in vars(module).values() if _belongs(member, pack)]
                self.add(members, author=getattr(module, "__author__", ""), digest=_digest(module))
            except (Exception, SystemExit) as error:  # it must not take the other packs down
                self.broken[pack] = f"{type(error).__name__}: {error}"
            del self._unloaded[pack]


@cache
def installed() -> Registry:
    """Return the registry of every installed pack, built in or not."""
    points = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name)
    return Registry({point.name: point.load for point in points})


def load_sample(name: str, kind: type[T]) -> T:
    """Generate the input that `sample:NAME` stands for, which the caller needs to be a `kind`."""
    value = installed().sample(name).generate()
    if not isinstance(value, kind):
        raise AflakError(
            f"sample:{name} holds a value of type {kind_of(value)}, not {type_for(kind).name}."
        )
    return value


def _belongs(member: object, pack: str) -> bool:
    """A pack may import another's nodes to call them, but it only declares its own."""
    declared = declaration_of(member)
    return not isinstance(declared, NodeType) or declared.pack == pack


def _is_value_type(member: object) -> bool:
    return any(member is each.cls or member is type(each) for each in registered_types())


def _digest(module: ModuleType) -> str:
    file = Path(inspect.getfile(module))
    sources = with_imports(file.parent.rglob("*.py") if file.stem == "__init__" else [file])
    watch(sources)
    return source_digest(sources)


def _start_of(path: Path) -> bytes:
    """Return nothing of a pipe, which a look would empty."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(256)
    return b""
