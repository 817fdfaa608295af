"""Keeps a copy of unsaved work, and finds the copies that dead editors left behind.

A copy is an ordinary graph file. Its editor holds a lock beside it, which the system releases
however that editor ends. While the editor computes, a mark lies there too, which names the graph.
"""

import contextlib
import json
import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from aflakpy.disk.atomic import write_files
from aflakpy.editor.session.document import Document
from aflakpy.formats.document import GRAPH_SUFFIX, dumps, read_graph
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError

INTERVAL = 1.0  # seconds between copies while the graph keeps changing
_MARK = ".computing"
_MARK_LINGERS = 0.25  # seconds, so that a drag does not write it in every frame


@dataclass(frozen=True)
class Orphan:
    file: Path
    title: str
    saved_at: float


def recovery_folder() -> Path:
    return user_state_path("aflakpy", appauthor=False) / "recovery"


def orphans() -> list[Orphan]:
    """Return the copies whose editors are gone, newest first."""
    found = []
    for file in recovery_folder().glob(f"*{GRAPH_SUFFIX}"):
        with contextlib.suppress(OSError), _lock_of(file):
            title = str(_origin(file).get("title", "Untitled"))
            found.append(Orphan(file, title, file.stat().st_mtime))
    return sorted(found, key=lambda orphan: -orphan.saved_at)


def discard(orphan: Orphan) -> None:
    with _lock_of(orphan.file):
        _remove(orphan.file)
        orphan.file.with_suffix(_MARK).unlink(missing_ok=True)
    orphan.file.with_suffix(".lock").unlink(missing_ok=True)


class Recovery:
    """Keeps a copy of unsaved work. The UI thread calls its methods, and another one writes."""

    def __init__(self) -> None:
        self._file = recovery_folder() / f"{secrets.token_hex(8)}{GRAPH_SUFFIX}"
        self._lock = _lock_of(self._file)
        self._kept: Graph | None = None
        self._kept_at = 0.0
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="aflakpy-recovery")
        self._writing: Future[None] | None = None
        self._marked, self._marked_at = "", 0.0

    def mark_computing(self, document: Document) -> None:
        """Call this before a node can start, since it may end the process at once."""
        self._marked_at = time.monotonic()
        if self._marked != (name := _name_of(document)):
            self._marked = name
            with contextlib.suppress(OSError):  # `update` reports a folder that cannot be written
                self._hold_lock()
                self._file.with_suffix(_MARK).write_text(name)

    def follow_engine(self, document: Document, *, is_computing: bool) -> None:
        if is_computing:
            self.mark_computing(document)
        elif time.monotonic() > self._marked_at + _MARK_LINGERS:
            self._unmark()

    def was_fatal(self, document: Document) -> bool:
        """Return whether an editor died computing this graph. A mark with no copy counts once."""
        found = document.was_fatal
        for mark in recovery_folder().glob(f"*{_MARK}"):
            with contextlib.suppress(OSError), _lock_of(mark):
                if mark.read_text() == _name_of(document):
                    found = True
                    if not mark.with_suffix(GRAPH_SUFFIX).exists():
                        mark.unlink()
                        mark.with_suffix(".lock").unlink()
        return found

    def update(self, document: Document) -> None:
        """Call this often. It raises if the last copy could not be written."""
        if self._writing and self._writing.done():
            finished, self._writing = self._writing, None
            if error := finished.exception():
                raise AflakError(f"Unsaved work is not being backed up. {error}")
        wanted = document.root if document.dirty else None
        if wanted is self._kept or self._writing or time.monotonic() < self._kept_at + INTERVAL:
            return
        self._kept, self._kept_at = wanted, time.monotonic()
        if wanted is None:
            self._writing = self._writer.submit(_remove, self._file)
            return
        path = document.path and str(document.path)
        origin = {"title": document.title, "path": path, "identity": document.identity}
        origin["source"] = document.source
        self._writing = self._writer.submit(self._write, document.whole, origin)

    def adopt(self, orphan: Orphan, registry: Registry) -> Document:
        """Open an orphan and make its copy ours, so that there is never a moment without one."""
        lock = _lock_of(orphan.file)
        try:
            lock.acquire()
        except Timeout:
            raise AflakError(f'Another window has recovered "{orphan.title}".') from None
        try:
            graph, origin = read_graph(orphan.file), _origin(orphan.file)
        except AflakError:
            lock.release()
            raise
        self._writer.submit(self._give_up).result()
        self._file, self._lock, self._kept = orphan.file, lock, graph
        path, identity = origin.get("path"), origin.get("identity")
        document = Document(graph, registry, Path(path) if isinstance(path, str) else None)
        document.source = str(origin.get("source", document.source))
        document.saved, document.was_fatal = None, orphan.file.with_suffix(_MARK).exists()
        self._marked = _name_of(document) if document.was_fatal else ""
        document.identity = tuple(identity) if isinstance(identity, list) else ()
        return document

    def close(self, unsaved: Document | None) -> None:
        """End with no copy, or if the editor is going down with `unsaved` work, a last one."""
        if unsaved is None:
            self._writer.submit(self._give_up)
        else:
            self._kept_at, self._writing = 0.0, None
            self.update(unsaved)
        self._writer.shutdown()
        self._lock.release(force=True)

    def _write(self, graph: Graph, origin: object) -> None:
        self._hold_lock()
        write_files({
            self._file.with_suffix(".json"): lambda s: s.write(json.dumps(origin).encode()),
            self._file: lambda stream: stream.write(dumps(graph, None)),
        })  # fmt: skip

    def _hold_lock(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not self._lock.is_locked:
            self._lock.acquire()

    def _unmark(self) -> None:
        if self._marked:
            self._marked = ""
            with contextlib.suppress(OSError):
                self._file.with_suffix(_MARK).unlink()

    def _give_up(self) -> None:
        self._unmark()
        _remove(self._file)
        self._lock.release(force=True)
        self._file.with_suffix(".lock").unlink(missing_ok=True)


def _name_of(document: Document) -> str:
    return ascii(str(document.path or document.title))


def _lock_of(file: Path) -> FileLock:
    return FileLock(file.with_suffix(".lock"), timeout=0, thread_local=False)


def _origin(file: Path) -> dict[str, object]:
    try:
        return dict(json.loads(file.with_suffix(".json").read_bytes()))
    except (OSError, ValueError, TypeError):  # the graph is still worth having
        return {}


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_suffix(".json").unlink(missing_ok=True)
