"""The weights that make the pixels of one grid of the sky from those of another, tile by tile."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import Floats, Indices, Sky, blocks, ensure_room

_SLIVER = 1e-9  # of an old pixel
_ACROSS_A_SEAM = 20  # times the usual size, past which a pixel has been torn apart
_FAR = 1e9  # pixels, for a place that a projection does not reach
_TILE = 160  # pixels on a side, so that the work on one stays in the processor's cache
_BYTES_PER_OVERLAP = 300
_MESH = 8  # cells on the side of a tile, by whose corners it is known to miss the other grid


class Piece(NamedTuple):
    """What a box of the old grid adds to a box of the new."""

    old: blocks.Slices
    new: blocks.Slices
    weights: Any  # a sparse matrix, with a row for each new pixel and a column for each old

    def moved(self, images: NDArray[Any]) -> Floats:
        """Take a stack of images of the old box, with no blanks, to the new."""
        sums = self.weights @ images.reshape(-1, self.weights.shape[1]).T
        return np.reshape(sums.T, (*images.shape[:-2], *(s.stop - s.start for s in self.new)))


class Regridding(NamedTuple):
    old: Sky
    old_shape: tuple[int, ...]
    new: Sky
    shape: tuple[int, ...]
    method: str

    def each_piece(self, use: Callable[[Piece], Any] = lambda piece: piece) -> Iterator[Any]:
        """Yield `use` of each piece, in a fixed order."""
        find = self._overlaps if self.method == "exact" else self._interpolation

        def work(tile: blocks.Slices) -> Any:
            return use(piece) if (piece := find(tile)) else None

        return (each for each in blocks.each_block(work, self._tiles()) if each is not None)

    def taps(
        self, scale: float, y: NDArray[Any], x: NDArray[Any]
    ) -> tuple[Indices, Indices, Floats]:
        """Return the old rows and columns that each new pixel is made from, with their weights."""
        count = min(math.ceil(8 * scale), 48) if self.method == "exact" else 1  # across a new pixel
        up, across = ((np.indices((count, count)) + 0.5) / count - 0.5).reshape(2, -1)
        places = self.new.onto(self.old, x[..., None] + across, y[..., None] + up)
        x, y = np.nan_to_num(places, nan=-_FAR).clip(-_FAR, _FAR)
        if self.method != "bilinear":
            rows, columns, weights = np.rint(y), np.rint(x), np.full(x.shape, count**-2.0)
        else:
            rows, columns = np.floor(y) + np.r_[0, 0, 1, 1], np.floor(x) + np.r_[0, 1, 0, 1]
            weights = (1 - np.abs(y - rows)) * (1 - np.abs(x - columns))
        return rows.astype(np.intp), columns.astype(np.intp), weights

    @property
    def _side(self) -> float:
        """That of an old pixel, in new ones."""
        return math.sqrt(self.old.pixel_area / self.new.pixel_area)

    def _tiles(self) -> list[blocks.Slices]:
        """Return those that may meet the other grid: of the old for areas, and else of the new."""
        grids = (self.old, self.old_shape), (self.new, self.shape)
        (sky, shape), (other, size) = grids if self.method == "exact" else grids[::-1]
        finest = math.ceil(_TILE / max(1, self._side)) if self.method == "exact" else _TILE
        tiles, side = [tuple(slice(0, length) for length in shape)], _TILE
        while True:
            tiles = [part for tile in tiles for part in _cut(tile, side)]
            tiles = _meeting(tiles, sky, other, size) if tiles else []
            if side == finest:
                return tiles
            side = max(finest, side // _MESH)

    def _interpolation(self, tile: blocks.Slices) -> Piece | None:
        (height, width), new = self.old_shape, np.mgrid[tile].reshape(2, -1)
        rows, columns, weights = self.taps(1, *new)
        y, x = ((weights * each).sum(axis=1) for each in (rows, columns))
        is_inside = (np.minimum(x, y) >= -0.5) & (x <= width - 0.5) & (y <= height - 0.5)
        old = rows[is_inside].clip(0, height - 1), columns[is_inside].clip(0, width - 1)
        targets = new[:, is_inside].repeat(weights.shape[1], axis=1)
        return _piece(np.reshape(old, (2, -1)), targets, weights[is_inside].ravel())

    def _overlaps(self, tile: blocks.Slices) -> Piece | None:
        """Return the area, in new pixels, that a tile's old pixels share with the new ones."""
        y, x = np.mgrid[tuple(slice(cut.start, cut.stop + 1) for cut in tile)] - 0.5
        pixels = np.mgrid[tile].reshape(2, -1)
        cells, sources, areas, torn = self._shares(y, x)
        if len(torn):  # nearly all the parts of such a pixel lie on one side of the seam
            steps = np.mgrid[: _MESH + 1, : _MESH + 1] / _MESH - 0.5
            more, parts, shares, _ = self._shares(*(pixels[:, torn, None, None] + steps[:, None]))
            cells, areas = np.hstack([cells, more]), np.r_[areas, shares]
            sources = np.r_[sources, torn[parts // _MESH**2]]
        return _piece(pixels.take(sources, axis=1), cells, areas)

    def _shares(self, y: Floats, x: Floats) -> tuple[Indices, Indices, Floats, Indices]:
        """Return the new pixel, the number and the area of each overlap of a mesh's cells.

        The mesh is of corners on the old grid. Also returns the cells that a seam tears apart.
        """
        mesh, side = np.array(self.old.onto(self.new, x, y)) + 0.5, self._side
        around = mesh[..., :-1, :-1], mesh[..., :-1, 1:], mesh[..., 1:, 1:], mesh[..., 1:, :-1]
        corners = np.reshape(around, (4, 2, -1))  # [corner, (x, y), cell]
        low, high, size = corners.min(axis=0), corners.max(axis=0), np.c_[list(self.shape[::-1])]
        is_near = ((high > 0) & (low < size)).all(axis=0)
        is_met = is_near & (high - low < _ACROSS_A_SEAM * side).all(axis=0)
        first = np.floor(np.maximum(low[:, is_met], 0)).astype(np.intp)
        across, up = np.ceil(np.minimum(high[:, is_met], size)).astype(np.intp) - first
        ensure_room(_BYTES_PER_OVERLAP * int(across @ up), "The new pixels within the old")
        pair = np.repeat(np.arange(len(up)), across * up)
        number = np.arange(len(pair)) - (np.cumsum(across * up) - across * up)[pair]
        cells = first.take(pair, axis=1) + np.divmod(number, up[pair])
        sources = np.flatnonzero(is_met)[pair]
        areas = _areas_in_unit_square(corners.take(sources, axis=-1) - cells)
        kept = np.flatnonzero(areas > _SLIVER * min(1, side**2))
        torn = np.flatnonzero(is_near & ~is_met)
        return cells[::-1].take(kept, axis=1), sources[kept], areas[kept], torn


def _cut(tile: blocks.Slices, side: int) -> Iterator[blocks.Slices]:
    rows, columns = (
        [slice(start, min(start + side, cut.stop)) for start in range(cut.start, cut.stop, side)]
        for cut in tile
    )
    return itertools.product(rows, columns)


def _meeting(
    tiles: list[blocks.Slices], sky: Sky, other: Sky, size: tuple[int, ...]
) -> list[blocks.Slices]:
    """Leave out the tiles that surely miss another grid."""
    ends = np.array([[(cut.start, cut.stop) for cut in tile] for tile in tiles]) - 0.5
    y, x = np.linspace(ends[..., 0].T, ends[..., 1].T, _MESH + 1, axis=-1)
    mesh = np.array(sky.onto(other, *np.broadcast_arrays(x[:, None], y[:, :, None])))
    low, high = mesh.min(axis=(2, 3)), mesh.max(axis=(2, 3))
    margin = (high - low).max(axis=0) / 2 + 1
    misses = ((high + margin < 0) | (low - margin > np.c_[[size[1], size[0]]])).any(axis=0)
    return [tile for tile, is_apart in zip(tiles, misses, strict=True) if not is_apart]


def _piece(old: Indices, new: Indices, weights: Floats) -> Piece | None:
    """Gather weights, each of which has an old and a new pixel, as rows of y and of x."""
    from scipy.sparse import coo_array

    def boxed(pixels: Indices) -> tuple[blocks.Slices, Indices, int]:
        low, high = pixels.min(axis=1).tolist(), (pixels.max(axis=1) + 1).tolist()
        height, width = np.subtract(high, low)
        places = (pixels[0] - low[0]) * width + pixels[1] - low[1]
        return tuple(map(slice, low, high)), places, height * width

    if not len(weights):
        return None
    (old_box, columns, width), (new_box, rows, height) = boxed(old), boxed(new)
    return Piece(old_box, new_box, coo_array((weights, (rows, columns)), (height, width)).tocsr())


def _areas_in_unit_square(polygons: Floats) -> Floats:
    """Integrate the height, held between 0 and 1, around polygons of [corner, (x, y), polygon]."""
    total, held = np.zeros(polygons.shape[-1]), polygons[:, 0].clip(0, 1)
    for corner in range(len(polygons)):
        (x0, y0), (x1, y1) = polygons[corner], polygons[corner - 1]
        left, right = held[corner], held[corner - 1]
        slope = (y1 - y0) / (x1 - x0 + (x0 == x1))
        ends = y0 + slope * (left - x0), y0 + slope * (right - x0)
        low, high = np.minimum(*ends), np.maximum(*ends)
        bottom, top = low.clip(0, 1), high.clip(0, 1)
        area = (top - bottom) * (top + bottom) / 2 + np.maximum(high, 1) - np.maximum(low, 1)
        is_level = high - low < 1e-9
        total += (right - left) * np.where(is_level, top, area / (high - low + is_level))
    return np.abs(total)
