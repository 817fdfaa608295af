"""Asks for a name, writes a starter plug-in, loads it, and puts its node on the canvas."""

import itertools
import keyword
import os
import re
import unicodedata
from functools import partial
from pathlib import Path

import aflakpy
from aflakpy.editor.canvas.wiring import End, add_node, port_at
from aflakpy.editor.controls.dialogs import Dialog
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import Buttons, Field, Item, Note, Row
from aflakpy.editor.session.session import Session
from aflakpy.graph import edits
from aflakpy.graph.layout import Point
from aflakpy.graph.macros import nodes_in
from aflakpy.runtime.errors import AflakError

_PACK = "mine"
_HEAD = '''\
"""Saving this file, or a module that it imports, reloads it in the editor.

To run a graph that uses it without the editor, name it with --plugin.
"""

'''
_FOR_ARRAYS = '''\
from aflakpy import Array, node, pixelwise


@node("{id}", version=1{title})
def {name}(data: Array, *, factor: float = 1.0) -> Array:
    """Multiply every pixel by a factor.

    Parameters
    ----------
    factor
        Each parameter becomes a port, and this text its help.
    """
    # This works through a cube of any size, and keeps its coordinates and unit. To have
    # all the pixels at once, as a NumPy array: return data.derive(factor * data.data)
    return pixelwise(
        lambda pixels: factor * pixels,
        data,
        # The result has errors only if you say how they follow from the input's:
        # variance=lambda pixels, variances: factor**2 * variances[0],
    )
'''
_FOR_OTHERS = '''\
from aflakpy import {imports}


@node("{id}", version=1{title})
def {name}(data: {kind}) -> {kind}:
    """Pass the data on. Each parameter that you add becomes a port."""
    return data
'''
_STARTER_WORDS = ("node", "pixelwise", "float", "int", "str", "bool", "object")


class NewNode(Dialog):
    title, width = "New node", 520

    def __init__(self, session: Session, at: Point, wire: End | None = None) -> None:
        self._session, self._at, self._wire = session, at, wire
        path = session.document.path
        self._folder = path.parent if path else Path.cwd()
        self._typed = ""

    def rows(self) -> list[Row]:
        name = self._name()
        return [
            Field("name", "", self._typed, self._type, "search", hint="Its name, such as My node"),
            Note(f"{_PACK}.{name} will be written to {self._file()}, and loaded.", "dim"),
            Buttons(
                (Item("Create", self.accept), Item("Another file…", self._browse), Item("Cancel"))
            ),
        ]

    def accept(self) -> None:
        self._create(self._file())

    def _type(self, text: str) -> None:
        self._typed = text

    def _browse(self) -> None:
        file = self._file()
        picker = FilePicker(self._session, "New node", self._create, near=file, save_as=file.name)
        picker.may_replace = False
        self._session.show(picker)

    def _name(self) -> str:
        """Return a name for the function that no node has."""
        plain = unicodedata.normalize("NFKD", self._typed).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")[:60] or "my_node"
        if stem[0].isdigit() or keyword.iskeyword(stem) or stem in _STARTER_WORDS:
            stem = f"my_{stem}"
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(name for name in names if not self._is_taken(name))

    def _is_taken(self, name: str) -> bool:
        """The graph may use a node whose plug-in is not loaded, and that must not change."""
        id, root, registry = f"{_PACK}.{name}", self._session.document.root, self._session.registry
        is_used = any(getattr(node, "type", "") == id for node in nodes_in(root))
        is_known = registry.find(id) or registry.plugin_of(id)
        return bool(is_used or is_known or os.path.lexists(self._path_for(name)))

    def _file(self) -> Path:
        return self._path_for(self._name())

    def _path_for(self, name: str) -> Path:
        """A file named as a library is would be imported in its place by scripts in its folder."""
        return self._folder / (f"{name}.py" if "node" in name else f"{name}_node.py")

    def _create(self, file: Path) -> None:
        session, name = self._session, self._name()
        text = starter(name, self._typed.strip(), self._kind())
        try:
            with file.open("x", encoding="utf-8") as stream:
                stream.write(text)
        except FileExistsError:
            raise AflakError(f"{file} exists. Choose another name.") from None
        document = session.document
        session.load_plugin(file, partial(self._place, file, document, document.trail))

    def _kind(self) -> str:
        session, wire = self._session, self._wire
        port = wire and port_at(session.document.graph, wire, session.registry)
        return next(iter(port.type.kinds), "Array") if port else "Array"

    def _place(self, file: Path, document: object, trail: object, ids: list[str]) -> None:
        session = self._session
        if (session.document, session.document.trail) == (document, trail):
            is_held = self._wire and self._wire.node in session.document.graph.nodes
            node = edits.new_transform(ids[0], session.registry)
            add_node(session, node, self._at, self._wire if is_held else None)
        session.notify(f"Edit {file}. Each time that you save it, the results follow.")


def starter(name: str, title: str, kind: str) -> str:
    """Return a plug-in with one node, which takes and gives a value of this kind."""
    is_implied = title.lower() in ("", name.replace("_", " ")) and title[1:] == title[1:].lower()
    is_public = kind in dir(aflakpy) and kind != "InputFile"  # which no node may give
    return _HEAD + (_FOR_ARRAYS if kind == "Array" else _FOR_OTHERS).format(
        id=f"{_PACK}.{name}",
        name=name,
        title="" if is_implied else f", title={title!r}",
        imports=f"{kind}, node" if is_public else "node",
        kind=kind if is_public or kind in _STARTER_WORDS else "object",
    )
