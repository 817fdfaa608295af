"""A graph as many small texts, so that a step need hold only those that it changed.

A key is a graph's label, the kind of part and a node's id. The texts are the records of a graph's
file, in JSON. A macro keeps its label when it is edited, so its instances' parts stay as they are.
"""

import hashlib
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import msgspec

from aflakpy.formats import schema
from aflakpy.formats.document import graph_of, record_of
from aflakpy.graph.model import Graph, Instance, Node
from aflakpy.runtime.errors import AflakError

Parts = Mapping[str, str]
Patch = dict[str, str | None]  # None takes a part away

_ROOT = "root"


class Splitter:
    """Splits one state after another, writing only the nodes that the last did not have."""

    def __init__(self) -> None:
        self._texts: dict[int, tuple[Node, str]] = {}

    def parts_of(self, root: Graph) -> dict[str, str]:
        counts, labels = Counter[int](), {}
        for key in root.macros:
            counts[stem := zlib.crc32(ascii(key[0]).encode())] += 1
            labels[key] = f"{stem:x}.{counts[stem]}"
        before, self._texts = self._texts, {}
        graphs = {_ROOT: root} | {labels[key]: macro for key, macro in root.macros.items()}
        parts: dict[str, str] = {}
        for label, graph in graphs.items():
            parts |= dict(_layout_parts(label, graph))
            for node_id, node in graph.nodes.items():
                if isinstance(node, Instance):
                    record: Any = record_of(node)
                    text = _text(msgspec.structs.replace(record, revision=labels[node.macro.key]))
                else:
                    known = before.get(id(node)) or (node, _text(record_of(node)))
                    self._texts[id(node)], text = known, known[1]
                parts[f"{label} node {node_id}"] = text
        return parts


def patch_between(old: Parts, new: Parts) -> Patch:
    patch: Patch = {key: text for key, text in new.items() if old.get(key) != text}
    return patch | dict.fromkeys(old.keys() - new.keys())


def digest_of(parts: Parts) -> bytes:
    text = "\n".join(part for item in sorted(parts.items()) for part in item)
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()


def assembled(parts: Parts) -> Graph:
    by_graph: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    try:
        for key, text in parts.items():
            label, kind, id = key.split(" ", 2)
            by_graph[label][kind][id] = text
        records = {label: _record(label, kinds) for label, kinds in by_graph.items()}
        return graph_of(records.pop(_ROOT), list(records.values()))
    except (KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise AflakError(f"This step of the history is damaged ({error}).") from error


def _text(record: object) -> str:
    return json.dumps(msgspec.to_builtins(record), separators=(",", ":"))


def _layout_parts(label: str, graph: Graph) -> Iterator[tuple[str, str]]:
    layout = graph.layout
    yield f"{label} about ", _text({**asdict(graph.about), "requires": graph.requires})
    yield f"{label} layout frames", _text([asdict(frame) for frame in layout.frames])
    yield f"{label} layout handles", _text([asdict(handle) for handle in layout.handles])
    if label != _ROOT:  # zooming is no step
        yield f"{label} layout windows", _text(dict(layout.windows))
    for id, display in layout.displays.items():
        yield f"{label} display {id}", _text(asdict(display))
    # Each node names the one before it, so that a new one changes no list of them all.
    previous = ""
    for id in graph.nodes:
        at = layout.positions.get(id)
        yield (
            f"{label} place {id}",
            f"{float(at[0])},{float(at[1])} {previous}" if at else f" {previous}",
        )
        previous = f">{id}"


def _record(label: str, kinds: Mapping[str, Mapping[str, str]]) -> schema.GraphRecord:
    places = {id: text.split(" ", 1) for id, text in kinds["place"].items()}
    following = {previous: id for id, (_, previous) in places.items()}
    nodes, previous = {}, ""
    while (id := following.pop(previous, None)) is not None:
        nodes[id], previous = json.loads(kinds["node"][id]), f">{id}"
    layout = {name: json.loads(text) for name, text in kinds["layout"].items()}
    layout["displays"] = {id: json.loads(text) for id, text in kinds["display"].items()}
    layout["positions"] = {id: [*map(float, at.split(","))] for id, (at, _) in places.items() if at}
    plain = json.loads(kinds["about"][""]) | {"revision": label, "nodes": nodes, "layout": layout}
    return msgspec.convert(plain, schema.GraphRecord)
