"""Chooses a file by browsing, or by typing part of a name or a whole path."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.filesize import decimal

from aflakpy.editor.controls.dialogs import Dialog, Question
from aflakpy.editor.controls.rows import Buttons, Field, Item, Listing, Note, Row
from aflakpy.editor.session.session import Session
from aflakpy.runtime.errors import AflakError, describe
from aflakpy.types.inputs import InputFile

_MOST_SHOWN = 300


class FilePicker(Dialog):
    width = 600
    may_replace = True

    def __init__(
        self,
        session: Session,
        title: str,
        then: Callable[[Path], object],
        *,
        near: Path | None = None,
        save_as: str = "",
        folders: bool = False,
    ) -> None:
        """With `save_as`, the suggested name, it picks a file to write with that suffix."""
        self._session, self.title, self._then = session, title, then
        self._suggested, self._folders = save_as, folders
        self.name, self.index = save_as, -1
        recent = (Path(path) for path in (*session.preferences.recent, *session.preferences.data))
        files = (
            file
            for file in (near, session.document.path, session.document.data_file, *recent)
            if file
        )
        self.folder = next((file.parent for file in files if file.parent.is_dir()), Path.cwd())
        self._listed: tuple[Path, list[os.DirEntry[str]], str] | None = None

    def rows(self) -> list[Row]:
        folder, entries, problem = self._matches()
        items = tuple(
            Item(entry.name + os.sep * entry.is_dir(), partial(self._click, entry), _size(entry))
            for entry in entries[:_MOST_SHOWN]
        )
        if len(entries) > _MOST_SHOWN:
            problem = f"{len(entries) - _MOST_SHOWN} more are not shown. Type to narrow the list."
        places = (("Up", folder.parent), ("Home", Path.home()), ("Working folder", Path.cwd()))
        buttons = [Item("Save" if self._suggested else "Open", self.accept), Item("Cancel")]
        if self._folders:
            buttons.insert(1, Item("Use this folder", partial(self._then, folder)))
        return [
            Field(str(self.folder), "", self.name, self.type, "search", hint="A name or a path"),
            Buttons(tuple(Item(label, partial(self.enter, place)) for label, place in places)),
            Note(str(folder), "dim"),
            Listing(items, self.index, lines=13),
            *([Note(problem, "warning")] if problem else []),
            Buttons(tuple(buttons)),
        ]

    def type(self, name: str) -> None:
        self.name, self.index = name, -1

    def step(self, by: int) -> None:
        self.index = max(-1, min(self.index + by, min(len(self._matches()[1]), _MOST_SHOWN) - 1))

    def enter(self, folder: Path) -> None:
        self.folder, self.index, self._listed = folder, -1, None
        self.name = self._suggested and (self._typed()[1] or self._suggested)
        self._session.show(self)

    def accept(self) -> None:
        entries, path = self._matches()[1], Path(*self._typed())
        if self.index >= 0:
            path = Path(entries[self.index].path)
        elif not self._suggested and not path.exists() and len(entries) == 1:
            path = Path(entries[0].path)
        if self._is_browsed(path):
            self.name = ""
            self.enter(path)
        elif self._suggested:
            self._save_to(path)
        elif path.exists():
            self._then(path)
        else:
            raise AflakError(f"{path} does not exist.")

    def _click(self, entry: os.DirEntry[str]) -> None:
        if self._is_browsed(Path(entry.path)):
            self.enter(Path(entry.path))
        elif self._suggested:
            self._save_to(Path(entry.path))
        else:
            self._then(Path(entry.path))

    def _is_browsed(self, path: Path) -> bool:
        """A folder that a reader takes whole, as a CASA image, is chosen like a file."""
        if self._suggested or not path.is_dir():
            return path.is_dir()
        return not self._session.registry.readers_of(InputFile(str(path)))

    def _save_to(self, path: Path) -> None:
        suffix = Path(self._suggested).suffix
        if path.suffix.lower() != suffix:
            path = path.with_name(path.name + suffix)
        if not path.parent.is_dir():
            raise AflakError(f"The folder {path.parent} does not exist.")
        if not path.exists():
            self._then(path)
            return
        if not self.may_replace:
            raise AflakError(f"{path} exists. Choose another name.")
        back = Item("Choose another name", partial(self._session.show, self))
        replace = Item("Replace", partial(self._then, path))
        self._session.show(Question("Replace the file?", f"{path} exists.", back, replace))

    def _typed(self) -> tuple[Path, str]:
        folder, name = os.path.split(os.path.expanduser(self.name.strip()))  # noqa: PTH111
        return Path(os.path.normpath(self.folder / folder)), name

    def _matches(self) -> tuple[Path, list[os.DirEntry[str]], str]:
        folder, typed = self._typed()
        if self._listed is None or self._listed[0] != folder:
            try:
                entries = sorted(os.scandir(folder), key=lambda e: (not e.is_dir(), e.name.lower()))
                self._listed = folder, entries, ""
            except (OSError, ValueError) as error:
                self._listed = folder, [], describe(error)
        part, suffix = "" if self._suggested else typed.lower(), Path(self._suggested).suffix
        shown = [
            entry
            for entry in self._listed[1]
            if part in entry.name.lower()
            and (entry.is_dir() or entry.name.lower().endswith(suffix))
            and (typed.startswith(".") or not entry.name.startswith("."))
        ]
        return folder, shown, self._listed[2]


def _size(entry: os.DirEntry[str]) -> str:
    try:
        return "" if entry.is_dir() else decimal(entry.stat().st_size)
    except OSError:
        return "broken link"
