"""Reads boxes of an array that is stored in equal tiles."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.runtime.raw_arrays import Box

# Given the tiles to read along each axis, and the part that is wanted of each, it returns an array
# whose first axes count the tiles, and the rest their pixels.
Pieces = Callable[[Box, Box], NDArray[Any]]

_MOST_AT_ONCE = 1 << 19  # pixels of whole tiles, so that they stay in the processor's cache


def tile_counts(shape: tuple[int, ...], tile: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(-(-length // size) for length, size in zip(shape, tile, strict=True))


def read_tiled(
    box: Box, tile: tuple[int, ...], pieces: Pieces, dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Return a new array of the box."""
    values = np.empty(tuple(map(len, box)), dtype)
    if values.size:
        turned = tuple(slice(None, None, 1 if picks.step > 0 else -1) for picks in box)
        rising = tuple(picks[way] for picks, way in zip(box, turned, strict=True))
        _fill(values[turned], rising, tile, pieces)
    return values


def _fill(values: NDArray[Any], box: Box, tile: tuple[int, ...], pieces: Pieces) -> None:
    tiles = tuple(range(p[0] // n, p[-1] // n + 1) for p, n in zip(box, tile, strict=True))
    axis = next((k for k, across in enumerate(tiles) if len(across) > 1), None)
    if axis is not None and math.prod(map(len, tiles)) * math.prod(tile) > _MOST_AT_ONCE:
        picks, edge = box[axis], tiles[axis][len(tiles[axis]) // 2] * tile[axis]
        middle = len(range(picks.start, edge, picks.step))  # so that no tile is read twice
        for half in slice(middle), slice(middle, None):
            halved = (*box[:axis], picks[half], *box[axis + 1 :])
            _fill(values[(slice(None),) * axis + (half,)], halved, tile, pieces)
        return
    parts = tuple(
        range(picks[0] % n, picks[-1] % n + 1) if len(across) == 1 else range(n)
        for picks, n, across in zip(box, tile, tiles, strict=True)
    )
    count = len(box)
    joined = (
        pieces(tiles, parts)
        .transpose([k + side for k in range(count) for side in (0, count)])
        .reshape([len(across) * len(part) for across, part in zip(tiles, parts, strict=True)])
    )
    starts = (t[0] * n + p[0] for t, n, p in zip(tiles, tile, parts, strict=True))
    within = (slice(p[0] - s, p[-1] - s + 1, p.step) for p, s in zip(box, starts, strict=True))
    values[...] = joined[tuple(within)]
