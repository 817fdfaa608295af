"""The start screen."""

import time
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path

from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import (
    SEPARATOR,
    Buttons,
    Heading,
    Item,
    Listing,
    Note,
    Row,
    Tile,
    Tiles,
    submenu,
)
from aflakpy.editor.session.files import Files
from aflakpy.editor.session.session import Session
from aflakpy.formats.document import read_graph
from aflakpy.graph.model import Graph
from aflakpy.library.bundled import sample_graphs, sample_index, sample_picture

_MOST_RECENT = 4  # of each kind; the File menu has the rest


def start_rows(session: Session, files: Files) -> list[Row]:
    sections = {
        "Unsaved work": [
            Item(orphan.title, partial(files.recover, orphan), time.ctime(orphan.saved_at))
            for orphan in files.orphans
        ],
        "Recent data": recent_items(files, session.preferences.data[:_MOST_RECENT]),
        "Recent graphs": recent_items(files, session.preferences.recent[:_MOST_RECENT]),
    }
    rows: list[Row] = [
        Note("Build an analysis by wiring nodes, and watch the results follow as you drag.", "dim"),
        Buttons((Item("Open a FITS file or a graph…", files.choose), Item("New graph", files.new))),
    ]
    for heading, items in sections.items():
        rows += [Heading(heading), Listing(tuple(items))] if items else []
    for field, names in sample_index().fields.items():
        rows += [Heading(field), Tiles(tuple(_tile(session, files, name) for name in names))]
    return rows


def recent_items(files: Files, paths: Iterable[str]) -> list[Item]:
    return [
        Item(path.name, partial(files.open, path), str(path.parent)) for path in map(Path, paths)
    ]


def sample_menus(files: Files) -> list[Item]:
    fields = sample_index().fields.items()
    return [
        submenu(field, [_sample_item(files, name) for name in names]) for field, names in fields
    ]


def _sample_item(files: Files, name: str) -> Item:
    path, graph = _sample(name)
    return Item(graph.about.name, partial(files.open, path), help=graph.about.summary)


def _tile(session: Session, files: Files, name: str) -> Tile:
    parameters = _sample(name)[1].parameters.values()
    first = [node.name for node in parameters if node.kind in ("InputFile", "Files")][:1]
    wanted = sample_index().own_files.get(name, first)
    button = Item("Use on my file…", partial(_ask_for, session, files, name, wanted, {}))
    return Tile(_sample_item(files, name), sample_picture(name), button if wanted else None)


def _ask_for(
    session: Session, files: Files, name: str, wanted: list[str], chosen: Mapping[str, str]
) -> None:
    """Ask for each of a sample's files in turn, and then open it on them."""
    path, graph = _sample(name)
    if not wanted:
        files.open(path, chosen)
        return

    def take(file: Path) -> None:
        _ask_for(session, files, name, wanted[1:], {**chosen, wanted[0]: str(file)})

    picker = FilePicker(session, f'{graph.about.name}: choose "{wanted[0]}"', take, folders=True)
    recent = [Item(Path(file).name, partial(take, Path(file))) for file in session.preferences.data]
    if recent and not chosen:
        session.show(
            Menu([Item("Choose a file…", partial(session.show, picker)), SEPARATOR, *recent])
        )
    else:
        session.show(picker)


@cache
def _sample(name: str) -> tuple[str, Graph]:
    return str(path := sample_graphs()[name]), read_graph(path)
