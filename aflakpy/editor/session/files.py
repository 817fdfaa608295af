"""New, open, save and quit, with the questions that keep work from being lost."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from aflakpy.editor.controls.dialogs import Question
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import Action, Item
from aflakpy.editor.session import recovery
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.opening import document_for, read_placed
from aflakpy.editor.session.session import Session
from aflakpy.formats.document import GRAPH_SUFFIX, MACRO_SUFFIX
from aflakpy.graph import edits
from aflakpy.graph.macros import SECRETS_LEFT_OUT, has_secrets
from aflakpy.graph.model import Graph, Output
from aflakpy.runtime.errors import describe
from aflakpy.runtime.termination import uninterrupted
from aflakpy.types.inputs import Identity

_DISK_CHECK_INTERVAL = 1.0
_SURPRISE = 1.0  # seconds, after which a question comes while the user is doing something else


class Files:
    def __init__(self, session: Session, present: Callable[[Document], None]) -> None:
        self._session, self._present = session, present
        self.recovery = recovery.Recovery()
        self._checked_at = 0.0
        self._declined: Identity | None = None  # a change on disk that the user has been asked of
        self.orphans = recovery.orphans()
        self.offers_recovery = False  # once no other dialog is in the way
        self.has_quit = False

    def new(self) -> None:
        self._after_saving(lambda: self._present(Document(Graph(), self._session.registry)))

    def choose(self) -> None:
        self._session.show(
            FilePicker(self._session, "Open a graph, a macro or a FITS file", self.open)
        )

    def open(self, name: str | Path, data: Mapping[str, str] | None = None) -> None:
        """`data` has files for a graph's parameters."""
        session, started = self._session, time.monotonic()

        def present(document: Document) -> None:
            if isinstance(name, Path) and not document.data_file:
                session.preferences.add_recent(name)
            self._after_saving(partial(self._present, document))
            if isinstance(session.dialog, Question) and time.monotonic() > started + _SURPRISE:
                session.dialog.ignore_enter(_SURPRISE)

        session.notify(f"Opening {Path(name).name}…")
        read = partial(document_for, name, session.registry, data, session.live.engine.budget)
        session.in_background(read, lambda document: session.interrupt(partial(present, document)))

    def save(self, then: Action = lambda: None) -> None:
        path = self._session.document.path
        if path is None:
            self.save_as(then)
        elif self._session.document.changed_on_disk():
            self._ask(
                "The file has changed",
                f"Another program has changed {path.name} since it was opened here.",
                Item("Save under another name", partial(self.save_as, then)),
                Item("Replace it", partial(self._write, then, path)),
                Item("Cancel"),
            )
        else:
            self._write(then, path)

    def save_as(self, then: Action = lambda: None) -> None:
        document = self._session.document
        stem = document.path.stem if document.path else edits.fresh_id(Output(document.title), ())
        name = stem + (MACRO_SUFFIX if document.root.about.uuid else GRAPH_SUFFIX)
        self._session.show(
            FilePicker(self._session, "Save as", partial(self._write, then), save_as=name)
        )

    def quit(self) -> None:
        self._after_saving(lambda: setattr(self, "has_quit", True))

    def offer_recovery(self) -> None:
        for orphan in self.orphans[:1]:
            self._ask(
                "Recover unsaved work?",
                f'An editor ended without saving "{orphan.title}" ({time.ctime(orphan.saved_at)}).',
                Item("Recover", partial(self.recover, orphan)),
                Item("Not now"),
                Item("Discard it", partial(self._discard, orphan)),
            )

    def recover(self, orphan: recovery.Orphan) -> None:
        def adopt() -> None:
            self._present(self.recovery.adopt(orphan, self._session.registry))
            self.orphans = recovery.orphans()

        self._after_saving(adopt)

    def update(self, *, may_ask: bool) -> None:
        document = self._session.document
        if may_ask and self.offers_recovery:
            self.offers_recovery = False
            self.offer_recovery()
        elif may_ask and time.monotonic() > self._checked_at + _DISK_CHECK_INTERVAL:
            self._checked_at = time.monotonic()
            if (identity := document.changed_on_disk()) not in (None, self._declined):
                self._declined = identity
                self._ask(
                    "The file has changed",
                    f"Another program has changed {document.title}. Reloading can be undone.",
                    Item("Reload", self._reload),
                    Item("Keep this version", lambda: setattr(document, "saved", None)),
                )
        if (journal := document.history.journal) and (error := journal.error):
            journal.error = None
            self._session.notify(f"The history is not being kept. {describe(error)}", "warning")
        self.recovery.update(document)

    def close(self) -> None:
        document = self._session.document
        with uninterrupted():  # a second Ctrl-C must not lose the last edits
            document.end_gesture()
            document.history.flush()
            self.recovery.close(document if document.dirty and not self.has_quit else None)

    def _after_saving(self, proceed: Action) -> None:
        if not self._session.document.dirty:
            proceed()
            return
        self._ask(
            "Save the changes?",
            f'"{self._session.document.title}" has changes that are not saved.',
            Item("Save", partial(self.save, proceed)),
            Item("Discard them", proceed),
            Item("Cancel"),
        )

    def _write(self, then: Action, path: Path) -> None:
        self._session.document.save(path)
        self._session.preferences.add_recent(path)
        is_cut = path.suffix == MACRO_SUFFIX and has_secrets(self._session.document.root)
        self._session.notify(f"Saved {path}. {SECRETS_LEFT_OUT}" if is_cut else f"Saved {path}")
        then()

    def _reload(self) -> None:
        document = self._session.document
        assert document.path is not None
        identity = document.changed_on_disk()
        graph = read_placed(document.path, document.registry)
        document.replace_root("Reload", graph)
        document.saved, document.identity = document.root, identity or document.identity

    def _discard(self, orphan: recovery.Orphan) -> None:
        recovery.discard(orphan)
        self.orphans = recovery.orphans()
        self.offer_recovery()

    def _ask(self, title: str, text: str, *answers: Item) -> None:
        self._session.show(Question(title, text, *answers))
        self._session.changed.set()
