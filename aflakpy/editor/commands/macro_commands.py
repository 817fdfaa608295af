"""Commands that make, open and share macros."""

from functools import partial

from aflakpy.disk.settings import Settings
from aflakpy.editor.canvas.leftovers import refuse_leftovers
from aflakpy.editor.canvas.wiring import add_node
from aflakpy.editor.commands.loop_commands import entered_loops, for_each_menu, step
from aflakpy.editor.commands.macro_collections import collection_items
from aflakpy.editor.commands.macro_sharing import sharing_items
from aflakpy.editor.controls.rows import SEPARATOR, Item
from aflakpy.editor.session.session import Session
from aflakpy.graph import edits, grouping, macros
from aflakpy.graph.layout import Point
from aflakpy.graph.model import About, Graph, Instance


def macro_items(session: Session, at: Point) -> list[Item]:
    document = session.document
    id = selected_instance(session)
    one, is_in_loop = id is not None, bool(entered_loops(session))
    macro = document.graph.instances[id].macro if id else document.graph
    return [
        Item("New macro", partial(new_macro, session, at)),
        Item("Group", partial(group, session), "Ctrl+G", enabled=bool(document.selection)),
        Item("Ungroup", partial(ungroup, session), "Ctrl+Shift+G", enabled=one),
        Item("Make unique", partial(make_unique, session), enabled=one),
        for_each_menu(session),
        SEPARATOR,
        Item("Open macro", partial(enter, session), "Ctrl+Down", enabled=one),
        Item("Leave macro", partial(leave, session), "Ctrl+Up", enabled=bool(document.trail)),
        Item("Next item", partial(step, session, 1), "Ctrl+Right", enabled=is_in_loop),
        Item("Previous item", partial(step, session, -1), "Ctrl+Left", enabled=is_in_loop),
        SEPARATOR,
        *sharing_items(session, at, macro),
        *collection_items(session, at, macro),
    ]


def selected_instance(session: Session) -> str | None:
    selection = session.document.selection
    is_one = len(selection) == 1 and selection[0] in session.document.graph.instances
    return selection[0] if is_one else None


def new_macro(session: Session, at: Point) -> None:
    add_node(session, Instance(Graph(about=_new_about(session))), at)
    enter(session)


def group(session: Session) -> None:
    document = session.document
    refuse_leftovers(document.graph, document.selection, session.registry)
    graph, id = grouping.group(
        document.graph, document.selection, _new_about(session), session.registry
    )
    document.edit("Group", lambda _: graph)
    document.select([id])


def ungroup(session: Session) -> None:
    graph, ids = grouping.ungroup(session.document.graph, session.document.selection[0])
    session.document.edit("Ungroup", lambda _: graph)
    session.document.select(ids)


def make_unique(session: Session) -> None:
    id = session.document.selection[0]
    session.document.edit("Make unique", lambda graph: grouping.make_unique(graph, id))


def single_out(session: Session) -> None:
    """Give the entered instance a macro of its own, and so those around it that are shared."""
    document, root = session.document, session.document.root
    for depth, id in enumerate(document.trail):
        if macros.count_instances(root, macros.graph_at(root, document.trail[: depth + 1]).key) > 1:
            change = partial(grouping.make_unique, id=id)
            root = macros.edit_at(root, document.trail[:depth], change, session.registry)
    document.replace_root("Make unique", root)


def enter(session: Session) -> None:
    session.document.go_to((*session.document.trail, session.document.selection[0]))


def leave(session: Session, depth: int | None = None) -> None:
    """Go up to `depth`, by default one level. Inputs left without a value become ports."""
    document = session.document
    for _ in document.trail[-1 if depth is None else depth :]:
        document.edit("Expose inputs", lambda graph: macros.expose_missing(graph, session.registry))
        document.go_to(document.trail[:-1], document.trail[-1:])


def _new_about(session: Session) -> About:
    names = {macro.about.name.casefold() for macro in session.document.root.macros.values()}
    return grouping.new_about(edits.unused("Macro", names), Settings.load().author)
