"""The side panels: the selection's settings, the graph's parameters, and the list of nodes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from aflakpy.data.array import Array
from aflakpy.editor.canvas.boxes import short_text
from aflakpy.editor.canvas.wiring import End, expose_input
from aflakpy.editor.commands import macro_commands
from aflakpy.editor.commands.loop_commands import for_each_menu, item_rows
from aflakpy.editor.commands.macro_sharing import update_items
from aflakpy.editor.commands.selection import with_frame
from aflakpy.editor.controls.rows import (
    Buttons,
    Field,
    Heading,
    Item,
    Listing,
    Note,
    Row,
    Style,
    Tone,
    submenu,
)
from aflakpy.editor.panels.fields import port_field, port_help
from aflakpy.editor.panels.mending import code_rows
from aflakpy.editor.panels.suggestions import offer_suggestions
from aflakpy.editor.session.session import Session
from aflakpy.editor.viewers.handles.bindings import roles_for, toggled
from aflakpy.editor.viewers.menus import ROLE_NAMES
from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address, NodePath
from aflakpy.engine.status import Status
from aflakpy.graph import edits
from aflakpy.graph.interface import interface_of, settable_port, title_of, value_port
from aflakpy.graph.layout import Handle
from aflakpy.graph.macros import count_instances
from aflakpy.graph.model import Graph, Instance, Output, Transform, Value
from aflakpy.packs.ports import Port

_MOST_LISTED = 500


def inspector_rows(
    session: Session,
    statuses: dict[str, Status],
    next_steps: Callable[[str], list[Item]] = lambda _: [],
) -> list[Row]:
    document = session.document
    if document.frame is not None:
        return _frame_rows(session, document.frame)
    if not document.selection:
        return [*item_rows(session), *parameter_rows(session), *_about_rows(session)]
    if len(document.selection) > 1:
        group = Item("Group into a macro", partial(macro_commands.group, session))
        return [
            Heading(f"{len(document.selection)} nodes"),
            Buttons((group, for_each_menu(session))),
        ]
    [id] = document.selection
    node, status = document.graph.nodes[id], statuses.get(id)
    rows: list[Row] = [Heading(title_of(node, session.registry))]
    if status:
        tone: Tone = "error" if status.phase == "failed" else "warning"
        rows += [Note(message, tone) for message in status.messages]
    if isinstance(node, Value | Output):
        return [*rows, *_named_rows(session, id, node)]
    if node.bypassed:
        rows.append(Note("Bypassed: it passes its input on. Ctrl+B brings it back.", "warning"))
    if isinstance(node, Transform):
        rows += code_rows(session, id, node)
    return [*rows, *_call_rows(session, id, node, next_steps(id))]


def parameter_rows(session: Session) -> list[Row]:
    document = session.document
    rows: list[Row] = [Heading("Inputs" if document.trail else "Parameters")]
    for id, node in document.graph.parameters.items():
        port = value_port(id, node)
        rows.append(
            _value_field(session, id, node)
            if port.type.settable
            else Note(f"{node.name}: {node.kind}", "dim")
        )
    return (
        rows
        if len(rows) > 1
        else [*rows, Note("None yet. Name a value node, or expose an input.", "dim")]
    )


def node_list_rows(session: Session, reveal: Callable[[NodePath], None]) -> list[Row]:
    document, graph = session.document, session.document.graph
    ids = list(graph.nodes)[:_MOST_LISTED]
    titles = (title_of(graph.nodes[id], session.registry) for id in ids)
    items = tuple(
        Item(title, partial(reveal, (*document.trail, id)), "" if id == title else id)
        for id, title in zip(ids, titles, strict=True)
    )
    chosen = next((id for id in reversed(document.selection) if id in ids), None)
    rows: list[Row] = [
        Listing(items, ids.index(chosen) if chosen else -1, lines=max(1, min(10, len(ids))))
    ]
    if len(graph.nodes) > len(ids):
        rows.append(Note(f"And {len(graph.nodes) - len(ids)} more.", "dim"))
    return (
        [*rows, Note(interface_of(graph, chosen, session.registry).help, "dim")] if chosen else rows
    )


def _key(session: Session, *parts: str) -> str:
    return repr((*session.document.trail, *parts))


def _text_field(
    session: Session,
    owner: str,
    label: str,
    text: str,
    change: Callable[[Graph, str], Graph],
    hint: str = "",
) -> Field:
    def commit(typed: str) -> None:
        session.document.edit(f"Change {label}", lambda graph: change(graph, typed))

    style: Style = "paragraph" if label in ("description", "comment", "help") else "text"
    return Field(_key(session, owner, label), label, text, commit, style, hint=hint)


def _value_field(session: Session, id: str, node: Value, label: str = "") -> Field:
    def set_to(value: object) -> None:
        session.document.edit(
            f"Set {node.name or id}",
            lambda graph: edits.set_value(graph, id, value, session.registry),
        )

    port = settable_port(session.document.graph, id, session.registry)
    field = port_field(session, _key(session, id), port, node.value, set_to)
    found = session.found().get(id) if node.value is None and not session.document.trail else None
    hint = field.hint if found is None else f"auto: {short_text(found)}"
    return replace(field, label=label or field.label, hint=hint)


def _about_rows(session: Session) -> list[Row]:
    def change(name: str, graph: Graph, text: str) -> Graph:
        return replace(graph, about=replace(graph.about, **{name: text.strip()}))

    about = session.document.graph.about
    names = "name", "author", "version", "description"
    fields = (
        _text_field(session, "", name, getattr(about, name), partial(change, name))
        for name in names
    )
    return [Heading("This macro" if about.uuid else "This graph"), *fields]


def _frame_rows(session: Session, index: int) -> list[Row]:
    text = session.document.graph.layout.frames[index].text
    field = _text_field(
        session, f"frame {index}", "comment", text, lambda g, t: with_frame(g, index, text=t)
    )
    return [Heading("Comment frame"), field]


def _named_rows(session: Session, id: str, node: Value | Output) -> list[Row]:
    def with_help(graph: Graph, text: str) -> Graph:
        now = graph.nodes[id]
        assert isinstance(now, Value | Output)
        return edits.with_node(graph, id, replace(now, help=text))

    hint = "none: a constant" if isinstance(node, Value) else ""
    rows: list[Row] = [
        _text_field(
            session, id, "name", node.name, lambda g, t: edits.rename(g, id, t.strip()), hint
        ),
        _text_field(session, id, "help", node.help, with_help),
    ]
    if isinstance(node, Value):
        if value_port(id, node).type.settable:
            rows.insert(0, _value_field(session, id, node, "value"))
        if items := _handle_items(session, id, node):
            rows.append(Buttons((submenu("Drag it on…", items),)))
    return rows


def _handle_items(session: Session, id: str, node: Value) -> list[Item]:
    document = session.document
    handles = [
        (Handle(output_id, id, role), f"{output.name} {ROLE_NAMES[role]}".strip())
        for output_id, output in ({} if document.trail else document.root.outputs).items()
        for role in roles_for(node.kind, session.live.results.get(output_address(output_id)))
    ]
    return [
        Item(
            label,
            partial(document.edit_root, "Change handles", partial(toggled, handle=handle)),
            checked=handle in document.root.layout.handles,
        )
        for handle, label in handles
    ]


def _call_rows(
    session: Session, id: str, node: Transform | Instance, steps: list[Item]
) -> list[Row]:
    interface = interface_of(session.document.graph, id, session.registry)
    rows = [_input_row(session, id, node, port) for port in interface.inputs.values()]
    if isinstance(node, Instance):
        enter = Item("Open the macro", partial(macro_commands.enter, session))
        rows.append(Buttons((enter, for_each_menu(session), *update_items(session, node.macro))))
        about = node.macro.about
        count = count_instances(session.document.root, node.macro.key)
        credit = (
            f"Macro {about.version}, used {'once' if count == 1 else f'{count:,} times'}",
            about.author,
        )
    else:
        rows.append(Buttons((for_each_menu(session),)))
        declared = session.registry.find(node.type)
        credit = f"{node.type}, version {node.version}", declared.author if declared else ""
    if steps:
        rows += [Heading("Next"), Buttons(tuple(steps))]
    outputs = (Note(port_help(port), "dim") for port in interface.outputs.values() if port.help)
    return [
        *rows,
        *_noise_rows(session, id, interface.outputs),
        Heading("Help"),
        Note(interface.help),
        *outputs,
        Note("\n".join(filter(None, credit)), "dim"),
    ]


def _noise_rows(session: Session, id: str, ports: Iterable[str]) -> list[Row]:
    """Return what the errors of a node's results rest on."""
    addresses = (Address((*session.document.trail, id), port) for port in ports)
    values = (session.live.results.get(address) for address in addresses)
    known = [v.noise.known for v in values if isinstance(v, Array) and v.has_variance]
    notes = dict.fromkeys(note for each in known if each for note in each.notes)
    if any(each and each.factors for each in known):
        notes["Sums and fits allow for the noise that neighbours share."] = None
    return [Heading("Noise"), *(Note(note, "dim") for note in notes)] if notes else []


def _input_row(session: Session, id: str, node: Transform | Instance, port: Port) -> Row:
    document = session.document
    if link := node.links.get(port.id):
        return Note(
            f"{port.name} ← {title_of(document.graph.nodes[link.node], session.registry)}", "dim"
        )
    if not port.type.settable:
        return Note(f"{port.name} takes a link: {port.kind}", "dim")

    def set_to(value: object) -> None:
        document.edit(
            f"Set {port.name}", lambda g: edits.set_input(g, id, port.id, value, session.registry)
        )

    more = [
        Item("Make it a parameter", partial(expose_input, session, End(id, port.id, True))),
        Item("Back to the default", partial(set_to, None), enabled=port.id in node.settings),
    ]
    value = node.settings.get(port.id, port.default)
    buttons = [submenu("▾", more)]
    if port.type.suggestions and isinstance(node, Transform):
        buttons.insert(0, Item("…", partial(offer_suggestions, session, id, port, value, set_to)))
    return port_field(session, _key(session, id, port.id), port, value, set_to, *buttons)
