"""Commands that make, open and share macros."""

from functools import partial

from aflakpy.editor.desk import Desk
from aflakpy.editor.macro_sharing import sharing_items
from aflakpy.editor.rows import SEPARATOR, Item
from aflakpy.editor.wiring import add_node
from aflakpy.graph import edits, grouping, macros
from aflakpy.graph.layout import Point
from aflakpy.graph.model import About, Graph, Instance
from aflakpy.project.settings import Settings


def macro_items(desk: Desk, at: Point) -> list[Item]:
    document = desk.document
    id = selected_instance(desk)
    one = id is not None
    return [
        Item("New macro", partial(new_macro, desk, at)),
        Item("Group", partial(group, desk), "Ctrl+G", enabled=bool(document.selection)),
        Item("Ungroup", partial(ungroup, desk), "Ctrl+Shift+G", enabled=one),
        Item("Make unique", partial(make_unique, desk), enabled=one),
        SEPARATOR,
        Item("Open macro", partial(enter, desk), "Ctrl+Down", enabled=one),
        Item("Leave macro", partial(leave, desk), "Ctrl+Up", enabled=bool(document.trail)),
        SEPARATOR,
        *sharing_items(desk, at, document.graph.instances[id].macro if id else document.graph),
    ]


def selected_instance(desk: Desk) -> str | None:
    selection = desk.document.selection
    is_one = len(selection) == 1 and selection[0] in desk.document.graph.instances
    return selection[0] if is_one else None


def new_macro(desk: Desk, at: Point) -> None:
    add_node(desk, Instance(Graph(about=_new_about(desk))), at)
    enter(desk)


def group(desk: Desk) -> None:
    document = desk.document
    graph, id = grouping.group(document.graph, document.selection, _new_about(desk), desk.registry)
    document.edit("Group", lambda _: graph)
    document.select([id])


def ungroup(desk: Desk) -> None:
    graph, ids = grouping.ungroup(desk.document.graph, desk.document.selection[0])
    desk.document.edit("Ungroup", lambda _: graph)
    desk.document.select(ids)


def make_unique(desk: Desk) -> None:
    id = desk.document.selection[0]
    desk.document.edit("Make unique", lambda graph: grouping.make_unique(graph, id))


def enter(desk: Desk) -> None:
    desk.document.go_to((*desk.document.trail, desk.document.selection[0]))


def leave(desk: Desk, depth: int | None = None) -> None:
    """Go up to `depth`, by default one level. Inputs left without a value become ports."""
    document = desk.document
    for _ in document.trail[-1 if depth is None else depth :]:
        document.edit("Expose inputs", lambda graph: macros.expose_missing(graph, desk.registry))
        document.go_to(document.trail[:-1], document.trail[-1:])


def _new_about(desk: Desk) -> About:
    names = {macro.about.name.casefold() for macro in desk.document.root.macros.values()}
    return grouping.new_about(edits.unused("Macro", names), Settings.load().author)
