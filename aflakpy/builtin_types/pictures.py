"""A set of pictures, each with the name of its class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Raster, Scene, View, Window
from aflakpy.types.registry import value_type

_COLUMNS, _ROWS, _SIDE = 12, 8, 64  # of the contact sheet


@value_type("Pictures")
@dataclass(frozen=True, eq=False)
class Pictures:
    """Each is `[y, x]` or `[colour, y, x]`, from 0 to 1, with row 0 at the bottom."""

    images: tuple[NDArray[np.float32], ...]
    labels: NDArray[np.str_]

    def __post_init__(self) -> None:
        if not self.images or len(self.images) != len(self.labels):
            raise AflakError("A set needs at least one picture, and a label for each.")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<{len(self):,} pictures of {len(set(self.labels)):,} classes>"

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(tuple(self.images[row] for row in rows), self.labels[rows])

    def stacked(self, side: int, colours: int) -> NDArray[np.float32]:
        """Return `[picture, colour, y, x]`, each stretched to a square, in grey or in colour."""
        stack = np.empty((len(self), colours, side, side), np.float32)
        for number, image in enumerate(self.images):
            planes = image.reshape(-1, *image.shape[-2:])
            stack[number] = resized(planes if colours == 3 else planes.mean(axis=0), side, side)
        return stack

    def scene(self, view: View) -> Scene:
        shown = self.take(np.unique(np.linspace(0, len(self) - 1, _COLUMNS * _ROWS).astype(int)))
        tiles = np.full((-(-len(shown) // _COLUMNS) * _COLUMNS, 3, _SIDE + 2, _SIDE + 2), np.nan)
        tiles[: len(shown), :, 1:-1, 1:-1] = shown.stacked(_SIDE, 3)
        sheet = np.block([list(row) for row in tiles.reshape(-1, _COLUMNS, *tiles.shape[1:])[::-1]])
        bounds = Window(-0.5, sheet.shape[2] - 0.5, -0.5, sheet.shape[1] - 0.5)
        return Scene(
            (Raster(sheet, bounds, sheet),), bounds=bounds, square=True, caption=repr(self)[1:-1]
        )


def resized(image: NDArray[Any], height: int, width: int) -> NDArray[np.float32]:
    """Resample the last two axes, averaging where they shrink."""
    from PIL import Image

    if image.shape[-2:] == (height, width):
        return np.asarray(image, np.float32)
    planes = np.asarray(image, np.float32).reshape(-1, *image.shape[-2:])
    results = [
        Image.fromarray(p).resize((width, height), Image.Resampling.BILINEAR) for p in planes
    ]
    return np.array(results, np.float32).reshape(*image.shape[:-2], height, width)
