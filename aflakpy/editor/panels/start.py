"""The start screen."""

import time
from functools import cache, partial
from pathlib import Path

from aflakpy.editor.controls.rows import Buttons, Heading, Item, Listing, Note, Row
from aflakpy.editor.session.files import Files
from aflakpy.editor.session.session import Session
from aflakpy.formats.document import read_graph
from aflakpy.graph.model import About
from aflakpy.library.bundled import sample_graphs


def start_rows(session: Session, files: Files) -> list[Row]:
    sections = {
        "Unsaved work": [
            Item(orphan.title, partial(files.recover, orphan), time.ctime(orphan.saved_at))
            for orphan in files.orphans
        ],
        "Recent files": recent_items(session, files),
        "Samples": sample_items(files),
    }
    rows: list[Row] = [
        Note("Build an analysis by wiring nodes, and watch the results follow as you drag.", "dim"),
        Buttons((Item("Open a FITS file or a graph…", files.choose), Item("New graph", files.new))),
    ]
    for heading, items in sections.items():
        rows += [Heading(heading), Listing(tuple(items))] if items else []
    return rows


def recent_items(session: Session, files: Files) -> list[Item]:
    paths = map(Path, session.preferences.recent)
    return [Item(path.name, partial(files.open, path), str(path.parent)) for path in paths]


def sample_items(files: Files) -> list[Item]:
    return [
        Item(about.name, partial(files.open, path), about.summary)
        for path, about in _samples().items()
    ]


@cache
def _samples() -> dict[str, About]:
    return {str(path): read_graph(path).about for path in sample_graphs().values()}
