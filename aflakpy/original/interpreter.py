"""What an original file leaves unsaid: its nodes' ports, and the meaning of its stored values."""

import inspect
import os
import typing
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from aflakpy.data.region import Region, Shape
from aflakpy.graph.rules import MAX_DEPTH
from aflakpy.original.recipes import RECIPES, Outlets, clip_image_before_2020
from aflakpy.original.source import OldFile, OldGraph, OldNode, Slot
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile

PixelOrder = Literal["row-column", "column-row", "flipped"]

MAX_PORTS = 500
_USUAL_ORDERS: dict[int, PixelOrder] = {
    6: "row-column",
    7: "row-column",
    8: "flipped",
    9: "column-row",
}
FOLDED = {  # these only gather values for a recipe, so they leave no node
    "make_float3": (0.0, 0.0, 0.0),
    "make_plane3d": ((0, 0, 0), (0, 0, 1), (0, 1, 0), 1, 1),
}


class OldPort(NamedTuple):
    name: str
    kind: str  # empty if the value is taken at the import
    default: Any


class Interpreter:
    def __init__(
        self, source: OldFile, folder: Path, pixels: PixelOrder | None, height: int
    ) -> None:
        self.source, self.notes = source, dict[str, None]()
        self._folder, self._pixels, self._height = folder, pixels, height
        self._ports: dict[str, dict[Slot, OldPort]] = {}
        self._entered: list[str] = []

    def macro_ports(self, old: OldGraph) -> dict[Slot, OldPort]:
        """Return a macro's ports.

        They were never stored: they are its unlinked outputs, and then its unlinked inputs.
        """
        if old.uuid not in self._ports:
            if old.uuid in self._entered or len(self._entered) > MAX_DEPTH:
                raise AflakError(
                    f'The macro "{old.name}" contains itself, or nests over {MAX_DEPTH} deep.'
                )
            self._entered.append(old.uuid)
            ports = {
                (-1, n): OldPort("value", "any", None)
                for n, (link, _) in old.outputs.items()
                if not link
            }
            for number, node in old.nodes.items():
                inputs = enumerate(self.inputs(node))
                ports |= {
                    (number, slot): port for slot, port in inputs if (number, slot) not in old.links
                }
                if len(ports) > MAX_PORTS:
                    raise AflakError(f'The macro "{old.name}" has more than {MAX_PORTS} inputs.')
            self._ports[self._entered.pop()] = ports
        return self._ports[old.uuid]

    def inputs(self, node: OldNode) -> list[OldPort]:
        """Return a node's inputs as they were in its day, with the values stored for them."""
        name, ports = str(node.kind.items[0]), []
        if node.kind.tag == "Macro":
            ports = list(self.macro_ports(self.macro(node)).values())
        elif name in FOLDED:
            ports = [OldPort("value", "", default) for default in FOLDED[name]]
        elif node.kind.tag == "Function":
            ports = ports_of(self.recipe(node))
            ports = ports[:1] if name == "open_fits" and self.source.generation < 9 else ports
        stored = (*node.defaults, *[None] * len(ports))
        return [
            p if s is None else p._replace(default=self.value(s))
            for p, s in zip(ports, stored, strict=False)
        ]

    def macro(self, node: OldNode) -> OldGraph:
        if (id := str(node.kind.items[0])) not in self.source.macros:
            raise AflakError(f"It uses the macro {id[:40]}, which it does not carry.")
        return self.source.macros[id]

    def recipe(self, node: OldNode) -> Callable[..., Outlets]:
        name = str(node.kind.items[0])
        if name == "clip_image" and len(node.defaults) <= 3 and self.source.generation < 9:
            return clip_image_before_2020
        if name not in RECIPES:
            raise AflakError(f'Its node "{name[:80]}" has no counterpart here.')
        return RECIPES[name]

    def value(self, stored: Any) -> Any:
        """Return a stored value, with any list of files as a tuple."""
        [content] = stored.items
        match stored.tag:
            case "Path" | "Paths":
                names = [content] if stored.tag == "Path" else content.items[0]
                return tuple(
                    InputFile(os.path.normpath(self._folder / name)) for name in names if name
                )
            case "Roi":
                return Region() if content.tag == "All" else self._region(content.items[0])
            case "ToneCurve":
                return tuple(map(float, content["arr"]))
            case "Float2" | "Float3" | "Float3x3":
                return tuple(
                    tuple(map(float, x)) if isinstance(x, tuple) else float(x) for x in content
                )
        return {"Float": float, "Integer": int, "Bool": bool, "Str": str}[stored.tag](content)

    def _region(self, stored: list[tuple[int, int]]) -> Region:
        order = self._pixels or _USUAL_ORDERS[self.source.generation]
        if not self._pixels:
            note = (
                f"A stored pixel is taken as {order}, but its meaning changed over the years. "
                'Check the regions, and if they are wrong, use "aflakpy convert --pixels".'
            )
            self.notes[note] = None
        top = self._height - 1
        points = (
            {"row-column": (b, a), "column-row": (a, b), "flipped": (a, top - b)}[order]
            for a, b in stored
        )
        return Region((Shape("pixels", tuple(float(n) for point in points for n in point)),))


@cache
def ports_of(recipe: Callable[..., Outlets]) -> list[OldPort]:
    ports = []
    for parameter in list(inspect.signature(recipe).parameters.values())[1:]:
        is_wire = typing.get_origin(parameter.annotation) is typing.Annotated
        default = None if parameter.default is parameter.empty else parameter.default
        ports.append(
            OldPort(
                parameter.name, parameter.annotation.__metadata__[0] if is_wire else "", default
            )
        )
    return ports
