"""Commands on the selected nodes."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from aflakpy.editor.canvas.arrange import arranged, frame_around
from aflakpy.editor.canvas.boxes import box_of
from aflakpy.editor.commands.macro_sharing import ready
from aflakpy.editor.controls.geometry import Rect
from aflakpy.editor.controls.rows import SEPARATOR, Item
from aflakpy.editor.session.session import Session
from aflakpy.formats.document import dumps, loads
from aflakpy.graph import edits, fragments
from aflakpy.graph.layout import Frame, Point
from aflakpy.graph.model import Graph, Instance, Link, Transform
from aflakpy.runtime.errors import AflakError


def selection_items(session: Session, at: Point) -> list[Item]:
    """Return the menu items for the selection. `at` is where on the canvas new things go."""
    document = session.document
    some = bool(document.selection)
    return [
        Item("Cut", partial(cut, session), "Ctrl+X", enabled=some),
        Item("Copy", partial(copy, session), "Ctrl+C", enabled=some),
        Item("Paste", partial(paste, session, at), "Ctrl+V"),
        Item("Duplicate", partial(duplicate, session), "Ctrl+D", enabled=some),
        Item(
            "Delete", partial(delete, session), "Delete", enabled=some or document.frame is not None
        ),
        Item("Select all", partial(document.select, document.graph.nodes), "Ctrl+A"),
        SEPARATOR,
        _bypass_item(session),
        Item("Add a comment frame", partial(comment, session, at), "Ctrl+J"),
    ]


def _bypass_item(session: Session) -> Item:
    document = session.document
    nodes = [document.graph.nodes[id] for id in document.selection]
    calls = [node for node in nodes if isinstance(node, Transform | Instance)]
    is_on = bool(calls) and all(node.bypassed for node in calls)
    change = partial(edits.bypass, ids=document.selection, bypassed=not is_on)
    return Item("Bypass", partial(document.edit, "Bypass", change), "Ctrl+B", is_on, bool(calls))


def delete(session: Session) -> None:
    document = session.document
    if document.frame is not None:
        frames = list(document.graph.layout.frames)
        del frames[document.frame]
        document.edit("Delete frame", lambda g: edits.with_layout(g, frames=tuple(frames)))
    elif document.selection:
        document.edit("Delete", lambda graph: edits.remove(graph, set(document.selection)))


def copy(session: Session) -> None:
    fragment = fragments.extract(session.document.graph, session.document.selection)
    session.clipboard.write(dumps(fragment, None).decode())


def cut(session: Session) -> None:
    copy(session)
    delete(session)


def paste(session: Session, at: Point) -> None:
    if not (text := session.clipboard.read()):
        raise AflakError("The clipboard holds no nodes. Select some and copy them first.")
    try:
        fragment = loads(text.encode(), Path.cwd())
    except AflakError as error:
        raise AflakError(f"The clipboard holds no nodes. {error}") from None
    graph, ids = fragments.insert(session.document.graph, ready(session, fragment), at)
    session.document.edit("Paste", lambda _: graph)
    session.document.select(ids.values())


def duplicate(session: Session) -> None:
    """Copy the selection. The copies are fed by whatever feeds the originals."""
    before = session.document.graph
    fragment = fragments.extract(before, session.document.selection)
    x, y = fragments.corner(fragment)
    graph, ids = fragments.insert(before, fragment, (x + 30, y + 40))
    for old, new in ids.items():
        links = before.nodes[old].links.items()
        fed = {port: Link(ids.get(link.node, link.node), link.port) for port, link in links}
        graph = edits.with_node(graph, new, edits.with_links(graph.nodes[new], fed))
    session.document.edit("Duplicate", lambda _: graph)
    session.document.select(ids.values())


def comment(session: Session, at: Point) -> None:
    """Put a frame around the selection, or an empty one `at`."""
    document, graph = session.document, session.document.graph
    frame = Frame("Comment", (float(at[0]), float(at[1])), (240.0, 120.0))
    if document.selection:
        rects = (box_of(graph, id, session.registry).rect for id in document.selection)
        frame = frame_around(frame.text, Rect.around(rects))
    document.edit("Add frame", lambda g: edits.with_layout(g, frames=(*g.layout.frames, frame)))
    document.select(())
    document.frame = len(graph.layout.frames)


def with_frame(graph: Graph, index: int, **changes: str | Point) -> Graph:
    frames = list(graph.layout.frames)
    frames[index] = replace(frames[index], **changes)  # type: ignore[arg-type]
    return edits.with_layout(graph, frames=tuple(frames))


def arrange(session: Session) -> None:
    session.document.edit("Arrange", lambda graph: arranged(graph, session.registry))
