"""The value types of lists: those that For each gives, and those that are typed in."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from aflakpy.scenes.scene import Cells, Scene, Text, View
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import Files, Items, Sweep
from aflakpy.types.plain import CollectionType
from aflakpy.types.registry import convert, is_scalar, to_text, type_of
from aflakpy.types.value_types import DataclassType

_MOST_SHOWN = 2000


class ListType(CollectionType):
    """Serves both classes under one name. Only `Items` are packed: msgpack saves a plain list."""

    def __init__(self, cls: type) -> None:
        self.name, self.cls = "list", cls

    def parts(self, value: Any) -> Iterable[object]:
        return [*value, *getattr(value, "sources", {}).values()]

    def pack(self, value: Items) -> object:
        return [list(value), value.labels, value.sources, value.name, value.errors, value.warnings]

    def unpack(self, payload: Any) -> Items:
        return Items(*payload)

    def text(self, value: Any) -> str:
        return f"{len(value):,} item{'' if len(value) == 1 else 's'}"

    def scene(self, value: Any, view: View) -> Scene:
        items = Items.of(value)
        shown = zip(items[:_MOST_SHOWN], items.errors, strict=False)
        texts = [f"Failed: {error}" if error else _summary(item) for item, error in shown]
        labels = items.labels[:_MOST_SHOWN]
        if more := len(items) - len(texts):
            labels, texts = [*labels, f"{more:,} more"], [*texts, ""]
        headings = ", ".join(items.sources) or "item", items.name or "value"
        return Scene((Cells(headings, (np.array(labels, str), np.array(texts, str))),))

    def is_wide(self, value: Any) -> bool:
        return True


class FilesType(DataclassType[Files]):
    def __init__(self) -> None:
        super().__init__("Files", Files)

    def adopt(self, value: object) -> Files | None:
        """Take a list of names, or of data in memory, or one such."""
        is_many = type(value) in (list, tuple) or isinstance(value, Iterator)
        items: Any = value if is_many else [value]
        return Files(tuple(convert(item, InputFile) for item in items))

    def is_scalar(self, value: Files) -> bool:
        return not any(file.in_memory for file in value.patterns)


class SweepType(DataclassType[Sweep]):
    def __init__(self) -> None:
        super().__init__("Sweep", Sweep)

    def adopt(self, value: object) -> Sweep | None:
        """Take a list or an array of plain values, if its text reads back as they do."""
        is_many = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
        items: Any = value if is_many else [value]
        plain = [item.item() if isinstance(item, np.generic) else item for item in items]
        if not (plain and all(map(is_scalar, plain))):
            return None
        sweep = Sweep(", ".join(texts := list(map(to_text, plain))))
        return sweep if sweep.for_each() == texts else None


def _summary(item: object) -> str:
    declared = type_of(item)
    if getattr(item, "shape", None) == () and (scene := declared.scene(item, View())):
        return next((layer.text for layer in scene.layers if isinstance(layer, Text)), "")
    if isinstance(item, InputFile):
        return item.path.name
    if declared.has_text_form or isinstance(item, list):
        return " ".join(declared.text(item)[:200].split())
    return " ".join([declared.name, " x ".join(map(str, getattr(item, "shape", ())))]).strip()
