"""The two calls that a loop is planned as: going through its items, and picking one to show."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from aflakpy.graph.model import Graph
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import Port
from aflakpy.packs.registry import Registry
from aflakpy.runtime.errors import AflakError
from aflakpy.types.lists import MAX_ITEMS, Files, Items
from aflakpy.types.ports import PortType

# No node or port has such an id.
PICK, UNUSED = "(item)", "(unused outputs)"
INDEX, LABELS, OWN_FILES = "(index)", "(labels)", "(files in the macro)"


class Loop(NamedTuple):
    macro: Graph
    each: tuple[str, ...]
    types: tuple[NodeType, ...]  # of all the calls in it
    listings: Mapping[Files, Files]  # what the patterns matched when it was planned


def loop_type(
    loop: Loop, inputs: Mapping[str, Port], outputs: Mapping[str, Port], registry: Registry
) -> NodeType:
    """Its `source` covers the macro and its nodes' code. `LoopRunner` is its function."""
    codes = [(each.id, each.version, registry.code_of(each)) for each in loop.types]
    source = hashlib.sha256(ascii((loop.macro.revision, loop.each, [*outputs], codes)).encode())
    inputs = {**inputs, OWN_FILES: Port(OWN_FILES, OWN_FILES, PortType(("Files",)))}
    help = "Run a macro on every item of a list."
    return NodeType(
        "for each", 1, "For each", "", help, inputs, outputs, dict, True, source.hexdigest()
    )


def pick_type(looped: Sequence[Port]) -> NodeType:
    """It gives one item of each list or, with no index, the labels of all."""

    def pick(**arguments: object) -> tuple[object, ...]:
        lists = in_step({port.name: arguments[port.id] for port in looped})
        labels = labels_of(lists)
        if not labels:
            raise AflakError("The list is empty.")
        if not isinstance(wanted := arguments[INDEX], int):
            return *(None for _ in looped), labels
        index = min(wanted, len(labels) - 1)
        if error := earlier_error(lists, index):
            raise AflakError(error)
        return *(item_for(port, lists[port.name][index]) for port in looped), None

    inputs = {port.id: replace(port, type=replace(port.type, element=None)) for port in looped}
    outputs = {port.id: Port(port.id, port.name) for port in looped}
    inputs[INDEX], outputs[LABELS] = Port(INDEX, INDEX), Port(LABELS, LABELS)
    return NodeType("item", 1, "Item", "", "Pick an item.", inputs, outputs, pick, True)


def in_step(wholes: Mapping[str, object]) -> dict[str, Items]:
    """Return the items of each input, by its name. There must be as many of each."""
    lists = {name: Items.of(whole) for name, whole in wholes.items()}
    if len({len(items) for items in lists.values()}) > 1:
        counts = " and ".join(f'"{name}" has {len(items):,}' for name, items in lists.items())
        raise AflakError(f"For each takes an item of every list in turn, but {counts}.")
    if any(len(items) > MAX_ITEMS for items in lists.values()):
        raise AflakError(f"For each goes through {MAX_ITEMS:,} items at most.")
    return lists


def item_for(looped: Port, item: object) -> object:
    """Return an item as the macro's parameter takes it."""
    wanted = looped.type.element or PortType()
    return item if item is None else replace(looped, type=wanted).coerce(item)


def labels_of(lists: Mapping[str, Items]) -> list[str]:
    rows = zip(*(items.labels for items in lists.values()), strict=True)
    return [", ".join(dict.fromkeys(row)) for row in rows]


def earlier_error(lists: Mapping[str, Items], index: int) -> str:
    """Return why an item has no value, if an earlier loop failed on it."""
    return next((items.errors[index] for items in lists.values() if items.errors[index]), "")
