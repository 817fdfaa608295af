"""A part of an image: shapes in its pixels, or on the sky."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.regions.coverage import Box, covered
from aflakpy.data.regions.grid import Grid
from aflakpy.data.regions.placing import in_pixels, nowhere, on_sky
from aflakpy.data.regions.planes import lengths, steps_to
from aflakpy.data.regions.shape import SKY_FRAMES
from aflakpy.data.regions.shape import Shape as Shape
from aflakpy.data.regions.syntax import parse_typed
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError, suggest
from aflakpy.types.aliases import Floats


@dataclass(frozen=True)
class Region:
    """`circle(20, 31.5, 4)`, `icrs; circle(150.1, 2.2, 3")`, several joined by `;`, or `all`.

    It is all that its plain shapes cover, or with none of those, the whole field. Then, in order,
    each shape marked `-` is taken out, and each marked `+` is put back.

    A method that takes an `image` also takes just its shape, for a region in pixels.
    """

    shapes: tuple[Shape, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls() if text.strip().lower() == "all" else cls(parse_typed(text))

    def __str__(self) -> str:
        parts: list[str] = []
        # Text starts in pixels, but a size in arcseconds there would leave the centre in doubt.
        frame = "" if any(shape.sized_in for shape in self.shapes) else "pixel"
        for shape in self.shapes:
            if shape.frame != frame:
                parts.append(frame := shape.frame)
            parts.append(str(shape))
        return "; ".join(parts) or "all"

    @property
    def is_on_sky(self) -> bool:
        """Whether any of its shapes is."""
        return any(shape.is_on_sky for shape in self.shapes)

    def on(self, image: Array | Grid, *, rigid: bool = False) -> Self:
        """Return the region in the pixels of an image or a cube.

        A shape changes its kind where it must: on oblong pixels a circle is an ellipse, and what a
        projection bends is a polygon, unless it is `rigid`.
        """
        if all(shape.is_in_pixels for shape in self.shapes):
            return self
        placed = zip(self.shapes, in_pixels(self.shapes, _grid(image), rigid=rigid), strict=True)
        return type(self)(tuple(s for shape, parts in placed for s in parts or [nowhere(shape)]))

    def to_sky(self, image: Array | Grid, frame: str = "") -> Self:
        """Return the region with its shapes in pixels fixed to the sky, as they lie on an image.

        They take the image's own frame, unless another is named.
        """
        grid = _grid(image)
        if grid.sky is None:
            raise AflakError("This image has no sky coordinates to fix a region to.")
        if frame and frame not in SKY_FRAMES:
            raise AflakError(f'"{frame}" is no frame of the sky. {suggest(frame, SKY_FRAMES)}')
        return type(self)(tuple(on_sky(self.shapes, grid, frame or grid.frame)))

    def weights(self, image: Array | tuple[int, ...]) -> Floats:
        """Return how much of each pixel is inside. Where shapes overlap, it counts once."""
        size, box, shares = self._covered(image)
        weights = np.zeros(size)
        weights[box] = shares
        return weights

    def footprint(self, image: Array | tuple[int, ...]) -> tuple[Box, Floats]:
        """Return the rows and columns that the region reaches, and its weights there."""
        (height, width), (down, across), shares = self._covered(image)
        rows, columns = np.flatnonzero(shares.any(axis=1)), np.flatnonzero(shares.any(axis=0))
        if not len(rows):
            raise AflakError(
                f"The region {str(self)[:80]} covers none of the field of {width} x {height} "
                f"pixels.{self._whereabouts(image)}"
            )
        inner = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        y, x = (
            slice(outer.start + part.start, outer.start + part.stop)
            for outer, part in zip((down, across), inner, strict=True)
        )
        return (y, x), shares[inner]

    def _covered(self, image: Array | tuple[int, ...]) -> tuple[tuple[int, int], Box, Floats]:
        if isinstance(image, Array):
            grid = Grid.of(image)
        elif any(shape.is_on_sky or shape.size_unit == "arcsec" for shape in self.shapes):
            raise AflakError(
                f"The region {str(self)[:80]} is on the sky, but it was given only the size of an "
                "image. Give it the image, or give the region in pixels."
            )
        else:
            grid = Grid((image[-2], image[-1]))
        box, shares = covered(self.on(grid).shapes, grid.size)
        is_whole = shares.shape == grid.size and shares.all()
        if is_whole and any(_dwarfs(shape, grid) for shape in self.shapes):
            warn(
                f"The region {str(self)[:80]} is far larger than the field. On the sky, a size "
                'with no unit is in degrees. For arcseconds, write 4".'
            )
        return grid.size, box, shares

    def _whereabouts(self, image: Array | tuple[int, ...]) -> str:
        first = next((shape for shape in self.shapes if not shape.sign), None)
        if not (first and first.is_on_sky and isinstance(image, Array)):
            return ""
        grid = Grid.of(image)
        middle = grid.convert(grid.middle[None], "pixel", first.frame)[0]
        away = float(lengths(steps_to(first.frame, middle, first.vertices[0]))) / 3600
        if math.isnan(away):
            return ""
        where = f"{middle[0]:.5f}, {middle[1]:.5f} in {first.frame}"
        return f" It lies {away:.3g} degrees from the middle of the field, which is at {where}."


def _dwarfs(shape: Shape, grid: Grid) -> bool:
    if shape.size_unit != "arcsec" or not shape.sizes:
        return False
    return min(shape.figure.outer) >= max(1800, 10 * grid.radius)


def _grid(image: Array | Grid) -> Grid:
    return Grid.of(image) if isinstance(image, Array) else image
