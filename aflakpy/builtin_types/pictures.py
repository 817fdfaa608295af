"""A set of pictures, each with the name of its class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from aflakpy.runtime.errors import AflakError
from aflakpy.scenes.scene import Page, Raster, Scene, View
from aflakpy.types.registry import value_type

_SIDE = 100  # of each one in a viewer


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
        page = Page(self.labels.tolist(), view)
        size = round(page.bounds.height * _SIDE), round(page.bounds.width * _SIDE)
        sheet = np.full((3, *size), np.nan, np.float32)
        for item, corner in zip(page.items, page.corners, strict=True):
            image = self.images[item]
            height, width = (max(1, n * _SIDE // max(image.shape[-2:])) for n in image.shape[-2:])
            x, y = np.round(corner * _SIDE + (_SIDE - np.array([width, height])) / 2).astype(int)
            sheet[:, y : y + height, x : x + width] = resized(image, height, width)
        raster = Raster(sheet, page.bounds, sheet[:, ::4, ::4], white=1.0)
        return page.scene([raster], self.labels[page.items].tolist(), repr(self)[1:-1])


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
