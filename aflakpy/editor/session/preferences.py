"""What the editor remembers from one start to the next."""

import contextlib
import json
from pathlib import Path

import msgspec

from aflakpy.disk.atomic import write_bytes
from aflakpy.disk.settings import config_folder
from aflakpy.editor.panels.tiling import Tree
from aflakpy.runtime.errors import AflakError

SCALES = (1.0, 1.25, 1.5, 1.75, 2.0)
_RECENT_FILES = 10


class Preferences(msgspec.Struct):
    recent: list[str] = []
    data: list[str] = []  # recent files that are no graphs
    plugins: list[str] = []  # that the user has loaded, to be offered and never loaded unasked
    scale: float = 1.0
    link_zoom: bool = True
    panels: dict[str, Tree] = {}  # as the user docked them, by the panels that there were
    size: tuple[int, int] = (1280, 800)

    @classmethod
    def load(cls) -> "Preferences":
        try:
            found = msgspec.convert(json.loads(_file().read_bytes()), cls)
        except (OSError, ValueError, msgspec.ValidationError):
            return cls()
        found.scale = found.scale if found.scale in SCALES else 1.0
        return found

    def save(self) -> None:
        with contextlib.suppress(OSError, AflakError):  # a read-only home must not stop the work
            config_folder().mkdir(parents=True, exist_ok=True)
            write_bytes(_file(), json.dumps(msgspec.to_builtins(self), indent=2).encode())

    def add_recent(self, path: Path) -> None:
        self._add("recent", path)

    def add_data(self, path: Path) -> None:
        self._add("data", path)

    def add_plugin(self, path: Path) -> None:
        self._add("plugins", path)

    def _add(self, name: str, path: Path) -> None:
        on_disk = getattr(Preferences.load(), name)  # another window may have added some
        known = dict.fromkeys([str(path), *on_disk, *getattr(self, name)])
        setattr(self, name, list(known)[:_RECENT_FILES])
        self.save()


def _file() -> Path:
    return config_folder() / "editor.json"
