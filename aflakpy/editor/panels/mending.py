"""The inspector's rows on a node's code: where it is, and how to follow a change to it."""

from collections.abc import Callable, Iterable
from functools import partial

from aflakpy.editor.canvas import leftovers
from aflakpy.editor.canvas.boxes import short_text
from aflakpy.editor.commands.plugin_commands import choose_plugin, file_items
from aflakpy.editor.controls.rows import Buttons, Item, Note, Row, submenu
from aflakpy.editor.session.session import Session
from aflakpy.graph import edits
from aflakpy.graph.interface import title_of
from aflakpy.graph.macros import map_graphs
from aflakpy.graph.model import Graph, Transform
from aflakpy.packs.registry import Registry

Mover = Callable[[Graph, str, str, str | None, Registry], Graph]


def code_rows(session: Session, id: str, node: Transform) -> list[Row]:
    registry = session.registry
    plugin, is_known = registry.plugin_of(node.type), bool(registry.find(node.type))
    if plugin is None:
        load = Buttons((Item("Load its plug-in…", partial(choose_plugin, session)),))
        return _leftover_rows(session, id, node) if is_known else [load]
    mistake = registry.mistake_in(plugin)
    file = (mistake and mistake.file) or plugin
    rows: list[Row] = [Note(str(file), "dim"), Buttons(tuple(file_items(session, file)))]
    if not (is_known or mistake):
        others = (edits.new_transform(other, registry) for other in registry.plugins[plugin])
        items = [Item(new.type, partial(_replace, session, node.type, new)) for new in others]
        rows.append(Buttons((submenu("Replace with…", items),)))
    return [*rows, *_leftover_rows(session, id, node)]


def _leftover_rows(session: Session, id: str, node: Transform) -> list[Row]:
    graph, registry = session.document.graph, session.registry
    if not (declared := registry.find(node.type)):
        return []
    inputs, outputs = leftovers.leftovers_of(graph, id, registry)
    free = [port for port in declared.inputs if port not in {*node.links, *node.settings}]
    rows: list[Row] = []
    for port in inputs:
        link = node.links.get(port)
        held = f"← {title_of(graph.nodes[link.node], registry)}" if link else ""
        rows += [
            Note(f"{port} {held or '= ' + short_text(node.settings[port])}", "warning"),
            _moves(session, leftovers.with_input_moved, id, port, free),
        ]
    for port in outputs:
        rows += [
            Note(f"{port} →", "warning"),
            _moves(session, leftovers.with_output_moved, id, port, declared.outputs),
        ]
    return rows


def _moves(session: Session, mover: Mover, id: str, old: str, ports: Iterable[str]) -> Buttons:
    def move(new: str | None) -> None:
        label = f"Move {old}" if new else f"Drop {old}"
        session.document.edit(label, lambda graph: mover(graph, id, old, new, session.registry))

    targets = [Item(port, partial(move, port)) for port in ports]
    return Buttons((submenu("Move to…", targets), Item("Drop it", partial(move, None))))


def _replace(session: Session, old: str, new: Transform) -> None:
    change = partial(leftovers.with_type_replaced, old=old, new=new)
    session.document.edit_root("Replace node", lambda root: map_graphs(root, change))
