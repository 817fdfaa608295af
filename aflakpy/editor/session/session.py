"""What all parts of the editor share: the document, its results, and a way to tell the user."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from aflakpy.editor.controls.dialogs import Dialog, Menu
from aflakpy.editor.controls.rows import Action, Tone
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.hosts import Hosts
from aflakpy.editor.session.preferences import Preferences
from aflakpy.editor.session.reloading import Reloader, Then
from aflakpy.engine.live import LiveEngine
from aflakpy.engine.outcome import Failure
from aflakpy.graph.inference import Inference, LinkFault
from aflakpy.graph.migrations import upgraded
from aflakpy.graph.model import Graph
from aflakpy.packs.plugins import plugin_path
from aflakpy.packs.registry import Load, Registry
from aflakpy.run.displays import stand_ins
from aflakpy.run.engines import new_engine
from aflakpy.runtime.errors import AflakError, describe

T = TypeVar("T")

_MOST_NOTICES = 3
_log = logging.getLogger("aflakpy")


class Notice(NamedTuple):
    text: str
    tone: Tone
    until: float


class Clipboard(Protocol):
    def read(self) -> str: ...

    def write(self, text: str) -> None: ...


@dataclass
class PrivateClipboard:
    text: str = ""

    def read(self) -> str:
        return self.text

    def write(self, text: str) -> None:
        self.text = text


class Session:
    """Only the UI thread may call its methods. Others may set `changed` and read `live`."""

    def __init__(self, registry: Registry, budget: int | None) -> None:
        self.registry = registry
        self.document = Document(Graph(), registry)
        self.preferences = Preferences.load()
        self.clipboard: Clipboard = PrivateClipboard()
        self.dialog: Dialog | Menu | None = None
        self.notices: tuple[Notice, ...] = ()
        self.changed = threading.Event()  # set, from any thread, when there is news to draw
        self.on_results: tuple[Callable[[], None], ...] = ()  # called on the engine's threads
        self.live = LiveEngine(new_engine(registry, budget), self._announce)
        self.hosts = Hosts()
        self.reloader = Reloader(registry, self.changed.set)
        self._jobs: dict[Future[Any], Callable[[Any], object]] = {}
        self._link_faults: tuple[object, int, list[LinkFault]] = None, 0, []
        self._interruptions: list[Action] = []
        self._pool = ThreadPoolExecutor(2, thread_name_prefix="aflakpy-job")
        for mistake in filter(None, map(registry.mistake_in, registry.loads)):
            self.notify(str(mistake), "error")

    @property
    def busy(self) -> bool:
        return bool(self._jobs) or self.reloader.busy or not self.live.idle

    @property
    def link_faults(self) -> list[LinkFault]:
        """The links that cannot fit. A file may have some, and so may a changed setting."""
        root, revision = self.document.root, self.registry.revision
        if self._link_faults[0] is not root.nodes or self._link_faults[1] != revision:
            self._link_faults = root.nodes, revision, Inference(root, self.registry).faults()
        return self._link_faults[2]

    def found(self) -> dict[str, object]:
        """Return what the nodes have found in the place of each value that was left empty."""
        places = stand_ins(self.document.root, self.registry)
        values = {id: self.live.results.get(address) for id, address in places.items()}
        return {id: v for id, v in values.items() if v is not None and not isinstance(v, Failure)}

    def attempt(self, action: Action) -> bool:
        """Run something that the user asked for, and show what comes of it."""
        self.changed.set()
        return self.guarded(action)

    def guarded(self, action: Action) -> bool:
        """Run `action`, and return whether it worked. If it fails, say why."""
        try:
            action()
        except (AflakError, OSError) as error:
            self.notify(describe(error), "error")
        except Exception as error:
            _log.exception("A fault in the editor")
            self.notify(f"A fault in aflakpy stopped that: {describe(error)}", "error")
        else:
            return True
        return False

    def answer(self, action: Action) -> None:
        """Close the dialog and act on what was chosen in it. If that fails, it stays open."""
        asked, self.dialog = self.dialog, None
        if not self.attempt(action) and isinstance(asked, Dialog) and self.dialog is None:
            self.dialog = asked

    def show(self, dialog: Dialog | Menu) -> None:
        self.dialog = dialog

    def notify(self, text: str, tone: Tone = "plain") -> None:
        others = [notice for notice in self.notices if notice.text != text]
        seconds = (3 if tone == "plain" else 6) + len(text) / 40
        self.notices = (*others, Notice(text, tone, time.monotonic() + seconds))[-_MOST_NOTICES:]
        self.changed.set()

    def in_background(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Do `work` on another thread, and `then` back on this one."""
        future = self._pool.submit(work)
        self._jobs[future] = then
        future.add_done_callback(lambda _: self.changed.set())

    def load_plugin(self, path: Path, then: Then | None = None) -> None:
        """Run a file that the user has named, and again whenever it is saved."""
        path = plugin_path(path)
        self.preferences.add_plugin(path)
        self.reloader.load(path, then)

    def upgrade_nodes(self) -> None:
        root, notes = upgraded(self.document.root, self.registry)
        if notes and root != self.document.root:
            self.document.edit_root("Upgrade nodes", lambda _: root)
            self.notify(" ".join(notes), "warning")

    def interrupt(self, action: Action) -> None:
        """Run `action`, which may open a dialog, once no other is open and no drag is in hand."""
        self._interruptions.append(action)

    def update(self, *, is_dragging: bool = False) -> None:
        for future in [future for future in self._jobs if future.done()]:
            self._conclude(future)
        if not is_dragging and (finished := self.reloader.finished()):
            self.attempt(partial(self._adopt, *finished))
        if question := self.hosts.question():
            self.interrupt(partial(self.show, question))
        if self._interruptions and self.dialog is None and not is_dragging:
            self.attempt(self._interruptions.pop(0))
        if any(notice.until < time.monotonic() for notice in self.notices):
            self.notices = tuple(n for n in self.notices if n.until >= time.monotonic())
            self.changed.set()

    def close(self) -> None:
        self.live.close()
        self.hosts.withdraw()
        self._pool.shutdown()  # an export under way is finished, not lost

    def _adopt(self, load: Load, then: Then | None) -> None:
        registry, is_new = self.registry, load.path not in self.registry.plugins
        done = f"{'Loaded' if is_new else 'Reloaded'} {load.path.name}"
        outdated = str(registry.mistake_in(load.path)), done
        self.notices = tuple(notice for notice in self.notices if notice.text not in outdated)
        try:
            ids = registry.adopt(load)
        except AflakError:
            registry.suspend(load.path)
            self.notify(str(registry.mistake_in(load.path)), "error")
            return
        self.reloader.retry_others(load.path)
        if then:
            then(ids)
        else:
            self.notify(done)
        self.upgrade_nodes()

    def _conclude(self, future: Future[Any]) -> None:
        then = self._jobs.pop(future)
        self.attempt(lambda: then(future.result()))

    def _announce(self) -> None:
        for listener in self.on_results:
            listener()
        self.changed.set()
