"""Reads and writes graph and macro files. Reading runs nothing and imports no pack."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import msgspec

from aflakpy.disk.atomic import write_bytes
from aflakpy.formats import schema
from aflakpy.graph.display import OPTIONAL, Display
from aflakpy.graph.macros import for_others, map_files
from aflakpy.graph.model import (
    OUTPUT_PORT,
    About,
    Graph,
    Instance,
    Link,
    Node,
    Output,
    Requirement,
    Transform,
    Value,
    is_bypassed,
)
from aflakpy.graph.rules import check_structure
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files
from aflakpy.types.registry import Unparsed, convert, kind_of, to_text, type_named, type_of

GRAPH_SUFFIX = ".aflak"
MACRO_SUFFIX = ".aflakmacro"
MAX_BYTES = 6 << 20
MAX_MARKS = 400_000  # quotes and brackets, which the time to read a file follows
_LIMITS = f"the limit of {MAX_BYTES >> 20} MiB or about 10,000 nodes"

# An innermost list. A string cannot hold a raw line break, so this never matches inside one.
_FLAT_LIST = re.compile(r'\[\n\s*((?:"[^\n]*"|[-+.\w]+),)\n\s*("[^\n]*"|[-+.\w]+)\n\s*\]')

Macros = Mapping[tuple[str, str], Graph]


def read_graph(path: Path) -> Graph:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        return loads(content, path.resolve().parent)
    except OSError as error:
        raise AflakError(f"Cannot read {path}: {error.strerror}.") from error
    except AflakError as error:
        raise AflakError(f"Cannot open {path}: {error}") from error


def content_for(graph: Graph, path: Path) -> bytes:
    """A macro's file is made to be passed on, so it has no logins or tokens."""
    return dumps(for_others(graph) if path.suffix == MACRO_SUFFIX else graph, path.resolve().parent)


def write_graph(graph: Graph, path: Path) -> None:
    content = content_for(graph, path)
    if _is_too_large(content):
        raise AflakError(f"The graph is not saved: it could not be opened, being over {_LIMITS}.")
    write_bytes(path, content)


def loads(content: bytes, folder: Path) -> Graph:
    """Return the graph in `content`, whose relative paths start from `folder`."""
    if _is_too_large(content):
        raise AflakError(f"It is not a graph, or it is over {_LIMITS}.")
    try:
        plain = json.loads(content, object_pairs_hook=_without_repeats, parse_constant=_refuse)
        preamble = msgspec.convert(plain, schema.Preamble)
        if preamble.format != schema.FORMAT:
            raise ValueError(f'its format is "{preamble.format}"')
        if preamble.format_version > schema.VERSION:
            raise AflakError("It was saved by a newer aflakpy. Upgrade to open it.")
        document = msgspec.convert(plain, schema.GraphFile)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise AflakError(f"It is damaged, or it is not an aflakpy graph ({error}).") from error
    graph = graph_of(document.graph, document.macros)
    return map_files(graph, lambda file: InputFile(os.path.normpath(folder / file.location)))


def graph_of(record: schema.GraphRecord, carried: list[schema.GraphRecord]) -> Graph:
    """Return the graph in a record, given those of its macros."""
    macros: dict[tuple[str, str], Graph] = {}
    for each in _inner_first(carried):
        macros[each.uuid, each.revision] = _graph(each, macros)
    return _graph(record, macros)


def dumps(graph: Graph, folder: Path | None, sha256: Mapping[str, str] = {}) -> bytes:
    """Return `graph` with all its macros, with paths relative to `folder` if one is given."""
    if folder is not None:
        graph = map_files(graph, lambda file: _relative(file, folder))
    document = schema.GraphFile(
        format=schema.FORMAT,
        format_version=max(map(_version_needed, (graph, *graph.macros.values()))),
        graph=_record(graph),
        macros=[_record(macro, revision) for (_, revision), macro in graph.macros.items()],
        sha256=dict(sha256),
    )
    plain = msgspec.to_builtins(document)
    for record in (plain["graph"], *plain.get("macros", ())):
        for display in record.get("layout", {}).get("displays", {}).values():
            for name in OPTIONAL:
                if display.get(name) == getattr(Display, name):
                    del display[name]
    text = json.dumps(plain, indent=2, ensure_ascii=False, allow_nan=False)
    # A file name that is not valid UTF-8 becomes a JSON escape, which reads back the same.
    return (_FLAT_LIST.sub(r"[\1 \2]", text) + "\n").encode(errors="backslashreplace")


def _version_needed(graph: Graph) -> int:
    if any(map(is_bypassed, graph.nodes.values())):
        return 3
    return 2 if graph.requires or any(each.each for each in graph.instances.values()) else 1


def _is_too_large(content: bytes) -> bool:
    marks = sum(map(content.count, b'"[{')) + 4 * content.count(b"(")  # a shape is dearer
    return len(content) > MAX_BYTES or marks > MAX_MARKS


def _relative(file: InputFile, folder: Path) -> InputFile:
    if file.path.drive != folder.drive:
        return file
    path = file.path.parent.resolve() / file.path.name
    location = Path(os.path.relpath(path, folder)).as_posix()
    return InputFile(location if InputFile(location).is_path else f"./{location}")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A merge gone wrong can repeat a key; taking the last would silently lose a node."""
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'"{key}" appears twice')
        found[key] = value
    return found


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _inner_first(records: list[schema.GraphRecord]) -> list[schema.GraphRecord]:
    by_key = {(record.uuid, record.revision): record for record in records}
    uses = {
        key: [
            (n.uuid, n.revision) for n in r.nodes.values() if isinstance(n, schema.InstanceRecord)
        ]
        for key, r in by_key.items()
    }
    try:
        return [by_key[key] for key in TopologicalSorter(uses).static_order() if key in by_key]
    except CycleError as error:
        raise AflakError(f'The macro "{by_key[error.args[1][0]].name}" contains itself.') from None


def _graph(record: schema.GraphRecord, macros: Macros) -> Graph:
    nodes = {}
    for id, node in record.nodes.items():
        try:
            nodes[id] = _node(node, macros)
        except AflakError as error:
            raise AflakError(f'In the node "{id}": {error}') from None
    about = About(record.name, record.description, record.author, record.version, record.uuid)
    requires = tuple(Requirement(**msgspec.structs.asdict(each)) for each in record.requires)
    graph = Graph(nodes, about, record.layout.only(nodes), requires)
    check_structure(graph)
    return graph


def _node(record: schema.NodeRecord, macros: Macros) -> Node:
    if isinstance(record, schema.ValueRecord):
        value = None if record.value is None else _value(record.value, record.kind)
        return Value(record.kind, value, record.name, record.help)
    if isinstance(record, schema.OutputRecord):
        links = {OUTPUT_PORT: Link(*record.link)} if record.link else {}
        return Output(record.name, links, record.help)
    settings = {port: _value(setting) for port, setting in record.settings.items()}
    links = {port: Link(*link) for port, link in record.links.items()}
    if isinstance(record, schema.TransformRecord):
        return Transform(record.type, record.version, settings, links, record.bypassed)
    if (record.uuid, record.revision) not in macros:
        raise AflakError(f"the file does not carry its macro, {record.uuid}.")
    return Instance(
        macros[record.uuid, record.revision],
        settings,
        links,
        record.each,
        record.shown,
        record.bypassed,
    )


def _value(setting: schema.Setting, kind: str | None = None) -> object:
    """Return a setting as a value; `kind` is given where the record states it."""
    plain: object = setting
    if isinstance(setting, dict):
        [(stated, plain)] = setting.items()
        kind = kind or stated
    if kind is None:
        return plain
    if kind == "InputFile" and isinstance(plain, str) and plain and "\0" not in plain:
        return InputFile(plain)  # still relative to the document
    if kind == "Files" and isinstance(plain, str) and plain and "\0" not in plain:
        return Files(tuple(map(InputFile, plain.split(" | "))))
    if (declared := type_named(kind)) and declared.has_text_form:
        return convert(plain, declared.cls)
    return Unparsed(kind, to_text(plain))


def _record(graph: Graph, revision: str = "") -> schema.GraphRecord:
    about = graph.about
    return schema.GraphRecord(
        uuid=about.uuid,
        revision=revision,
        name=about.name,
        version=about.version,
        author=about.author,
        description=about.description,
        requires=[schema.RequirementRecord(**asdict(each)) for each in graph.requires],
        nodes={id: record_of(node) for id, node in graph.nodes.items()},
        layout=graph.layout.only(graph.nodes),
    )


def record_of(node: Node) -> schema.NodeRecord:
    links = {port: (link.node, link.port) for port, link in sorted(node.links.items())}
    if isinstance(node, Value):
        value = None if node.value is None else _setting(node.value)
        # The record states the kind already, so the text stands alone.
        bare = value[kind_of(node.value)] if isinstance(value, dict) else value
        return schema.ValueRecord(kind=node.kind, name=node.name, value=bare, help=node.help)
    if isinstance(node, Output):
        return schema.OutputRecord(name=node.name, link=links.get(OUTPUT_PORT), help=node.help)
    settings = {port: _setting(node.settings[port]) for port in sorted(node.settings)}
    if isinstance(node, Transform):
        return schema.TransformRecord(
            type=node.type,
            version=node.version,
            bypassed=node.bypassed,
            settings=settings,
            links=links,
        )
    uuid, revision = node.macro.key
    return schema.InstanceRecord(
        uuid=uuid,
        revision=revision,
        each=node.each,
        shown=node.shown,
        bypassed=node.bypassed,
        settings=settings,
        links=links,
    )


def _setting(value: object) -> schema.Setting:
    if isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if not (isinstance(value, Unparsed) or type_of(value).has_text_form):
        raise AflakError(f"A {kind_of(value)} cannot be saved in a graph. Read it from a file.")
    return {kind_of(value): to_text(value)}
