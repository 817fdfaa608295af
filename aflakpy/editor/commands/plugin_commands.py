"""Loading, reloading and unloading plug-ins, and opening one in a text editor."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from aflakpy.editor.commands.new_node import NewNode
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import SEPARATOR, Item, submenu
from aflakpy.editor.session.session import Session
from aflakpy.graph.layout import Point
from aflakpy.runtime.errors import AflakError

_LIBRARY_SUFFIXES = (".so", ".dylib", ".dll")
# None of these runs the file, as its usual program on Windows would.
_TEXT_EDITORS = {"win32": ("notepad",), "darwin": ("open", "-t")}


def plugin_items(session: Session, at: Point, *, on_canvas: bool) -> list[Item]:
    loads = session.registry.loads
    loaded = [
        submenu(_label(session, path), [*file_items(session, path), *_load_items(session, path)])
        for path in loads
    ]
    earlier = (path for path in map(Path, session.preferences.plugins) if path not in loads)
    return [
        Item("New node…", partial(offer_new_node, session, at), enabled=on_canvas),
        Item("Load a plug-in…", partial(choose_plugin, session)),
        submenu("Load again", [Item(str(p), partial(session.load_plugin, p)) for p in earlier]),
        *([SEPARATOR, *loaded] if loaded else []),
    ]


def offer_new_node(session: Session, at: Point) -> None:
    session.show(NewNode(session, at))


def choose_plugin(session: Session) -> None:
    def load(path: Path) -> None:
        if path.suffix not in (".py", *_LIBRARY_SUFFIXES):
            raise AflakError(f"{path.name} is no plug-in. Choose a Python file or a C library.")
        session.load_plugin(path)

    session.show(FilePicker(session, "Load a plug-in, which runs its code", load))


def file_items(session: Session, file: Path) -> list[Item]:
    return [
        Item("Edit the code", partial(_edit, file), enabled=file.suffix == ".py"),
        Item("Copy the path", partial(session.clipboard.write, str(file))),
    ]


def _load_items(session: Session, path: Path) -> list[Item]:
    return [
        Item("Reload", partial(session.load_plugin, path)),
        Item("Unload", partial(session.reloader.unload, path)),
    ]


def _label(session: Session, path: Path) -> str:
    is_shared = sum(other.name == path.name for other in session.registry.loads) > 1
    name = str(path) if is_shared else path.name
    return f"{name} (failed)" if session.registry.mistake_in(path) else name


def _edit(file: Path) -> None:
    command = _TEXT_EDITORS.get(sys.platform, ("xdg-open",))
    if not shutil.which(command[0]):
        raise AflakError(f"There is no {command[0]} here. Open {file} in any text editor.")
    null = subprocess.DEVNULL
    subprocess.Popen([*command, file], stdin=null, stdout=null, stderr=null, start_new_session=True)
