"""Overrides a graph's parameters by name, for one run."""

import shlex
from collections.abc import Collection, Iterable, Mapping

from aflakpy.engine.engine import output_address
from aflakpy.engine.plan import Address, Plan
from aflakpy.graph import edits
from aflakpy.graph.macros import map_files, without_folders
from aflakpy.graph.model import Graph, Link, Transform
from aflakpy.packs.calls import reader_for_name
from aflakpy.packs.declare import NodeType
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError, UsageError, suggest
from aflakpy.types.contents import detached, is_in_memory
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import has_text_form


def takes_a_file(kind: str) -> bool:
    """Return whether a parameter of this type is given as the name of a file."""
    return kind == "InputFile" or (not has_text_form(kind) and kind != "any")


def with_parameters(graph: Graph, values: Mapping[str, object], registry: Registry) -> Graph:
    ids = {node.name: id for id, node in graph.parameters.items()}
    for name, value in values.items():
        if name not in ids:
            raise UsageError(f'This graph has no parameter "{name}". {suggest(name, ids)}')
        id = ids[name]
        try:
            if reader := reader_for_name(graph.parameters[id].kind, value, registry):
                graph = _read_by(graph, id, reader)
                graph = edits.set_input(graph, id, reader.file_port, value, registry)
            else:
                graph = edits.set_value(graph, id, value)
                if graph.parameters[id].value is value and is_in_memory(value):
                    graph = edits.set_value(graph, id, detached(value))  # the caller may change it
        except AflakError as error:
            raise UsageError(f"Bad value for {error}") from None
    return graph


def with_input(graph: Graph, file: str, registry: Registry) -> Graph:
    """Set the first parameter that takes a file, or if there is none, every file that it names."""
    for id, node in graph.parameters.items():
        if node.kind in ("InputFile", "Files"):
            return edits.set_value(graph, id, file)
    for node in graph.parameters.values():
        if takes_a_file(node.kind) and reader_for_name(node.kind, file, registry):
            return with_parameters(graph, {node.name: file}, registry)
    if not without_folders(graph)[1]:
        raise UsageError("This graph reads no file that could be replaced.")
    return map_files(graph, lambda _: InputFile.parse(file), addresses=True)


def refuse_unset(
    graph: Graph, given: Collection[str], outputs: Iterable[str], registry: Registry
) -> None:
    """Name at once all the empty parameters that these outputs need, and that are not `given`."""
    empty = {id: n for id, n in graph.parameters.items() if n.value is None and n.name not in given}
    if not empty:
        return
    plan = Plan(graph, registry)
    feeds = (plan.resolve(output_address(id)) for id in outputs)
    needed = set(plan.behind(feed.path for feed in feeds if isinstance(feed, Address)))
    if unset := [node for id, node in empty.items() if (id,) in needed]:
        lines = (
            f'"{node.name}" has no value. Give it one with --set {shlex.quote(node.name)}='
            f"{'FILE' if takes_a_file(node.kind) else 'VALUE'}. {node.help}".strip()
            for node in unset
        )
        raise AflakError("\n".join(lines))


def output_ids(graph: Graph, names: tuple[str, ...]) -> dict[str, str]:
    """Return the ids of the named outputs, by name. With no names, those of all."""
    ids = {node.name: id for id, node in graph.outputs.items()}
    for name in names:
        if name not in ids:
            raise UsageError(f'This graph has no output "{name}". {suggest(name, ids)}')
    return {name: ids[name] for name in names} or ids


def _read_by(graph: Graph, id: str, reader: NodeType) -> Graph:
    """Put a reader in the place of a value node."""
    for consumer, port in graph.consumers.get(id, ()):
        node = graph.nodes[consumer]
        links = {**node.links, port: Link(id, reader.first_output.id)}
        graph = edits.with_node(graph, consumer, edits.with_links(node, links))
    return edits.with_node(graph, id, Transform(reader.id, reader.version))
