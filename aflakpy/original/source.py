"""An original file's content, in one form whatever its generation (G6 to G9)."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aflakpy.graph.layout import Point
from aflakpy.original.ron import Tagged
from aflakpy.runtime.errors import AflakError

Slot = tuple[int, int]  # a node's number, and that of one of its inputs or outputs


class OldNode(NamedTuple):
    kind: Tagged  # Function, Constant or Macro
    defaults: list[Any]


@dataclass
class OldGraph:
    uuid: str
    name: str
    nodes: dict[int, OldNode]
    links: dict[Slot, Slot]  # from each input to its source
    outputs: dict[int, tuple[Slot | None, str]]
    positions: dict[tuple[str, int], Point] = field(default_factory=dict)


class OldFile(NamedTuple):
    generation: int
    main: OldGraph
    macros: dict[str, OldGraph]


def read_source(document: Any) -> OldFile:
    if "macr" in document:
        top = document["macr"]
        macros = list(map(_macro, (top["main"], *top["subs"])))
        main, body, layouts = macros[0], top["main"]["dst"], [document["editor"]]
    else:
        if "macros" in document:
            body, macros = document["dst"], list(map(_macro, document["macros"]["macros"]))
        elif "main" in document.get("dst", ()):
            body, macros = document["dst"]["main"], list(map(_macro, document["dst"]["subs"]))
        else:
            raise AflakError(_too_old(document))
        main, layouts = _graph("", "", body), document.get("nodes_edit", [])
        main.positions = _positions(document.get("node_states", []))
    by_id = {macro.uuid: macro for macro in macros}
    for layout in layouts:
        id, layout = (layout["macro_id"], layout) if isinstance(layout, dict) else layout
        if str(id) in by_id:
            by_id[str(id)].positions = _positions(layout["node_states"])
    return OldFile(_generation(document, body), main, by_id)


def _generation(document: Any, body: Any) -> int:
    if "macros" in document:
        return 6
    if any(len(id) == 2 for id, _ in body["transforms"]):
        return 9
    return 8 if any(len(output) == 3 for output in body["outputs"]) else 7


def _too_old(document: Any) -> str:
    if "dst" not in document:
        return "It is not an aflak graph, or it is from one of aflak's side branches."
    nodes = [node for _, node in document["dst"]["transforms"]]
    kinds = [node["t"] if isinstance(node, dict) else node for node in nodes]
    if not all(isinstance(node, dict) for node in nodes):
        age = "G1, from before June 2018"
    elif "scrolling" not in document:
        age = "G2, of mid 2018"
    elif any(kind.tag == "Function" and len(kind.items) > 1 for kind in kinds):
        age = "G5, of early 2019"
    elif any(kind.tag == "Constant" and isinstance(kind.items[0], list) for kind in kinds):
        age = "G3, of autumn 2018"
    else:
        age = "G4, of late 2018"
    return (
        f"It is of aflak's generation {age}. Only G6 to G9, from March 2019 on, can be converted."
    )


def _macro(record: Any) -> OldGraph:
    id, record = (record["id"], record) if isinstance(record, dict) else record
    return _graph(str(id), str(record.get("name", f"Macro {id}")), record["dst"])


def _graph(uuid: str, name: str, body: Any) -> OldGraph:
    nodes = {
        _number(id): OldNode(node["t"], list(node["input_defaults"]))
        for id, node in body["transforms"]
    }
    links = {
        _slot(target, "input_i"): _slot(source, "output_i") for source, target in body["edges"]
    }
    outputs = {
        _number(id): (source and _slot(source, "output_i"), str(named[0]) if named else "")
        for id, source, *named in body["outputs"]
    }
    return OldGraph(uuid, name, dict(sorted(nodes.items())), links, dict(sorted(outputs.items())))


def _positions(states: list[Any]) -> dict[tuple[str, int], Point]:
    places = ((thing.tag, _number(thing.items[0]), state["pos"]) for thing, state in states)
    return {
        (tag, number): (float(x), float(y))
        for tag, number, (x, y) in places
        if abs(x) + abs(y) < 1e9
    }


def _slot(end: Any, key: str) -> Slot:
    return _number(end["t_idx"]), _number(end[key])


def _number(id: Any) -> int:
    """An id is `(n)`, or `n` with the macro that it lies in."""
    [number] = (part for part in id if isinstance(part, int))
    return number
