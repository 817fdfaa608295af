"""Loads the plug-ins that the user names, and loads each again when one of its files is saved."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aflakpy.packs.identity import identity_now, imported_late
from aflakpy.packs.loading import read_plugin
from aflakpy.packs.registry import Load, Registry
from aflakpy.types.inputs import Identity

CHECK_INTERVAL = 0.1  # seconds, for which a file must also be still
GAP_PATIENCE = 1.0  # for a file that is missing or empty, as one is while some editors save it
LOAD_PATIENCE = 3.0  # after which an import that may never end holds up no other
_CHECK_SHARE = 0.05  # of the time, where the files are many or their disk is slow
_LONGEST_WAIT = 2.0

Then = Callable[[list[str]], object]  # is given the ids of the nodes


@dataclass
class _Job:
    then: Then | None
    started: float = field(default_factory=time.monotonic)
    load: Load | None = None


class Reloader:
    """Only the UI thread may call its methods. Each plug-in is run on a thread of its own."""

    def __init__(self, registry: Registry, wake: Callable[[], None]) -> None:
        self._registry, self._wake = registry, wake
        self._due: dict[Path, Then | None] = {}
        self._jobs: dict[Path, _Job] = {}
        self._begun: dict[Path, Mapping[Path, Identity]] = {}  # the files as a job found them
        self._changing: dict[Path, tuple[Mapping[Path, Identity], float]] = {}
        self._late: dict[Path, Identity] = {}
        self._next_check = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._due or self._jobs or self._changing)

    def load(self, path: Path, then: Then | None = None) -> None:
        """This is the user's word. Nothing else adds to the files that are run."""
        self._due[path] = then or self._due.get(path)

    def unload(self, path: Path) -> None:
        for table in (self._due, self._jobs, self._begun, self._changing):
            table.pop(path, None)
        self._registry.remove_plugin(path)
        self.retry_others(path)

    def retry_others(self, path: Path) -> None:
        """A plug-in may have failed only because this one had the id of one of its nodes."""
        for other, load in self._registry.loads.items():
            if other != path and load.mistake and not load.error:
                self.load(other)

    def finished(self) -> tuple[Load, Then | None] | None:
        """Return a plug-in that has been run. The registry must take it up before the next call."""
        for path, job in self._jobs.items():
            if job.load:
                del self._jobs[path]
                self._begun.pop(path, None)
                return job.load, job.then
        now = time.monotonic()
        if now > self._next_check:
            self._check_files(now)
            spent = time.monotonic() - now
            self._next_check = now + min(max(CHECK_INTERVAL, spent / _CHECK_SHARE), _LONGEST_WAIT)
        if self._due and all(now > job.started + LOAD_PATIENCE for job in self._jobs.values()):
            self._start(next(iter(self._due)))
        return None

    def _check_files(self, now: float) -> None:
        if not self._registry.loads:
            return
        # Any plug-in's node may have imported these, which only the next load will cover.
        late = {file: self._late.setdefault(file, identity_now(file)) for file in imported_late()}
        for path, load in self._registry.loads.items():
            known = self._begun.get(path) or {**late, **load.files}
            found = {file: identity_now(file) for file in known}
            changed = [file for file in known if found[file] != known[file]]
            if not changed:
                self._changing.pop(path, None)
            elif path not in self._changing or self._changing[path][0] != found:
                self._changing[path] = found, now
            elif now > self._changing[path][1] + GAP_PATIENCE or all(map(_has_content, changed)):
                del self._changing[path]
                self._begun[path] = found
                self._late |= {file: found[file] for file in late.keys() & found.keys()}
                self.load(path)

    def _start(self, path: Path) -> None:
        overtaken = self._jobs[path].then if path in self._jobs else None
        job = self._jobs[path] = _Job(self._due.pop(path) or overtaken)

        def work() -> None:
            job.load = read_plugin(path, self._registry)
            self._wake()

        # A daemon, so that an import that never ends does not keep the editor from quitting.
        threading.Thread(target=work, name="aflakpy-plugin", daemon=True).start()


def _has_content(file: Path) -> bool:
    try:
        return file.stat().st_size > 0
    except OSError:
        return False
