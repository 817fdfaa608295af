"""What the user has drawn with the pointer."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Scene, Shapes, View, Window
from aflakpy.types.registry import value_type


@value_type("Drawing")
@dataclass(frozen=True)
class Drawing:
    """`x,y,t x,y,t` for each stroke, joined by `;`, or `blank`. t is in milliseconds."""

    is_paper = True  # any type that says so can be drawn on in its viewer
    page = Window(0, 800, -600, 0)  # a scene's y runs up, and a pen's runs down

    strokes: tuple[tuple[tuple[float, ...], ...], ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = [] if text.strip() == "blank" else filter(str.strip, text.split(";"))
        strokes = tuple(
            tuple(tuple(map(float, p.split(","))) for p in part.split()) for part in parts
        )
        if not all(len(p) == 3 and math.isfinite(sum(p)) for stroke in strokes for p in stroke):
            raise AflakError("each point of a drawing is x,y,t")
        return cls(strokes)

    def __str__(self) -> str:
        def point(numbers: tuple[float, ...]) -> str:
            return ",".join(repr(float(number)).removesuffix(".0") for number in numbers)

        return "; ".join(" ".join(map(point, stroke)) for stroke in self.strokes) or "blank"

    def scene(self, view: View) -> Scene:
        paths = tuple(np.array(stroke)[:, :2] * (1, -1) for stroke in self.strokes)
        return Scene((Shapes(paths),), bounds=self.page, square=True)
