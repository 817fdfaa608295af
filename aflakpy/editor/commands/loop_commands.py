"""Commands that make a loop, and step through its items."""

from functools import partial

from aflakpy.disk.settings import Settings
from aflakpy.editor.canvas.leftovers import refuse_leftovers
from aflakpy.editor.controls.rows import Buttons, Field, Heading, Item, Note, Row, submenu
from aflakpy.editor.session.session import Session
from aflakpy.engine.loop_types import LABELS
from aflakpy.engine.plan import Address, NodePath
from aflakpy.graph import edits, grouping, loops
from aflakpy.graph.interface import inputs_of, title_of
from aflakpy.graph.macros import graph_at
from aflakpy.graph.model import Graph, Instance, Transform

_MOST_OFFERED = 40


def for_each_menu(session: Session) -> Item:
    """List the inputs of the selection. Those that a macro loops over are ticked."""
    document, graph, registry = session.document, session.document.graph, session.registry
    ids = [id for id in document.selection if isinstance(graph.nodes[id], Transform | Instance)]
    if len(ids) == 1 and (instance := graph.instances.get(ids[0])):
        items = [
            Item(node.name, partial(_toggle, session, ids[0], port), checked=port in instance.each)
            for port, node in instance.macro.parameters.items()
        ]
        return submenu("For each", items)
    items = []
    for id in ids:
        node = graph.nodes[id]
        prefix = f"{title_of(node, registry)}: " if len(ids) > 1 else ""
        for port in inputs_of(node, registry).values():
            link = node.links.get(port.id)
            if link.node not in ids if link else port.type.kinds:
                items.append(Item(prefix + port.name, partial(_wrap, session, id, port.id)))
    return submenu("For each", items[:_MOST_OFFERED])


def entered_loops(session: Session) -> list[NodePath]:
    root, trail = session.document.root, session.document.trail
    paths = (trail[: depth + 1] for depth in range(len(trail)))
    return [path for path in paths if graph_at(root, path[:-1]).instances[path[-1]].each]


def labels_address(loop: NodePath) -> Address:
    return Address((*loop, LABELS), LABELS)


def step(session: Session, by: int) -> None:
    """Show another item of the innermost loop that has been entered."""
    for loop in entered_loops(session)[-1:]:
        _show(session, loop, _shown(session, loop) + by)


def stepper(session: Session) -> list[Item]:
    """Return the buttons that follow the breadcrumb."""
    if not (entered := entered_loops(session)) or not (labels := _labels(session, entered[-1])):
        return []
    index = _shown(session, entered[-1])
    return [
        Item("<", partial(step, session, -1), enabled=index > 0),
        Item(">", partial(step, session, 1), enabled=index < len(labels) - 1),
        Item(f"{index + 1} of {len(labels):,}: {labels[index][:40]}", enabled=False),
    ]


def item_rows(session: Session) -> list[Row]:
    """Return a slider for each loop that has been entered, with its items that failed."""
    rows: list[Row] = []
    for loop in entered_loops(session):
        if not (labels := _labels(session, loop)):
            continue
        index = _shown(session, loop)

        def commit(text: str, loop: NodePath = loop) -> None:
            _show(session, loop, int(float(text)))

        slider = Field(repr(loop), "item", str(index), commit, "slider", count=len(labels))
        rows += [Heading("For each"), Note(f"{index + 1} of {len(labels):,}: {labels[index]}")]
        rows += [slider] if len(labels) > 1 else []
        failed = [
            Item(label, partial(_show, session, loop, number))
            for number, label in _failures(session, loop)[:_MOST_OFFERED]
        ]
        rows += [Buttons((submenu("Go to one that failed", failed),))] if failed else []
    return rows


def _failures(session: Session, loop: NodePath) -> list[tuple[int, str]]:
    evaluation = session.live.evaluation
    key = evaluation and evaluation.snapshot.fingerprints.get(loop)
    outcome = session.live.engine.store.peek(key) if key else None
    items = outcome.trace.items if outcome and outcome.trace else ()
    return [(number, item["label"]) for number, item in enumerate(items) if item["error"]]


def _labels(session: Session, loop: NodePath) -> list[str]:
    labels = session.live.results.get(labels_address(loop))
    return labels if isinstance(labels, list) else []


def _shown(session: Session, loop: NodePath) -> int:
    return min(session.document.items.get(loop, 0), max(0, len(_labels(session, loop)) - 1))


def _show(session: Session, loop: NodePath, index: int) -> None:
    session.document.items[loop] = max(0, min(index, len(_labels(session, loop)) - 1))


def _toggle(session: Session, id: str, port: str) -> None:
    graph, dropped = loops.toggled(session.document.graph, id, port, session.registry)
    _adopt(session, graph, id, dropped)


def _wrap(session: Session, id: str, port: str) -> None:
    document, registry = session.document, session.registry
    refuse_leftovers(document.graph, document.selection, registry)
    calls = [n for n in document.selection if isinstance(document.graph.nodes[n], Transform)]
    stem = title_of(document.graph.nodes[id], registry) if calls == [id] else "Macro"
    names = {macro.about.name.casefold() for macro in document.root.macros.values()}
    about = grouping.new_about(edits.unused(stem, names), Settings.load().author)
    _adopt(
        session, *loops.looped_around(document.graph, document.selection, id, port, about, registry)
    )


def _adopt(session: Session, graph: Graph, id: str, dropped: list[str]) -> None:
    session.document.edit("For each", lambda _: graph)
    session.document.select([id])
    if dropped:
        names = ", ".join(f'"{title}"' for title in dict.fromkeys(dropped))
        advice = " A loop takes and gives lists." if graph.instances[id].each else ""
        session.notify(f"The links with {names} no longer fit, and are gone.{advice}", "warning")
