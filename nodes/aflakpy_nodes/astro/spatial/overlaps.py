"""How much of each pixel of one grid is covered by each pixel of another."""

from typing import Any

import numpy as np

from aflakpy import Floats, Sky, blocks, ensure_room

_SLIVER = 1e-9  # of an old pixel
_ACROSS_A_SEAM = 20  # times the usual size, past which a pixel has been torn apart


def overlaps(old: Sky, old_shape: tuple[int, ...], new: Sky, shape: tuple[int, ...]) -> Any:
    """Return a sparse matrix of areas in new pixels: a row for each, and a column for each old."""
    from scipy.sparse import coo_array, hstack

    side = np.sqrt(old.pixel_area / new.pixel_area)
    count = old_shape[0] * old_shape[1]
    ensure_room(32 * (count + shape[0] * shape[1]) * min(4, (1 + side) ** 2), "The two grids")

    def work(block: blocks.Block) -> Any:
        rows = range(old_shape[0])[block.index[0]]
        y, x = np.mgrid[rows.start : rows.stop + 1, : old_shape[1] + 1] - 0.5
        mesh = np.array(old.onto(new, x, y)) + 0.5
        around = mesh[:, :-1, :-1], mesh[:, :-1, 1:], mesh[:, 1:, 1:], mesh[:, 1:, :-1]
        corners = np.reshape(around, (4, 2, -1))  # [corner, (x, y), old pixel]
        low, high, size = corners.min(axis=0), corners.max(axis=0), np.c_[[shape[1], shape[0]]]
        is_met = ((high > 0) & (low < size) & (high - low < _ACROSS_A_SEAM * side)).all(axis=0)
        first = np.floor(np.maximum(low[:, is_met], 0)).astype(np.intp)
        across, up = np.ceil(np.minimum(high[:, is_met], size)).astype(np.intp) - first
        pair = np.repeat(np.arange(len(up)), across * up)
        number = np.arange(len(pair)) - (np.cumsum(across * up) - across * up)[pair]
        cells = first[:, pair] + np.divmod(number, up[pair])
        sources = np.flatnonzero(is_met)[pair]
        areas = _areas_in_unit_square(corners[..., sources] - cells)
        kept = areas > _SLIVER * min(1, side**2)
        places = (cells[1] * shape[1] + cells[0])[kept], sources[kept]
        return coo_array((areas[kept], places), (shape[0] * shape[1], corners.shape[-1]))

    parts = blocks.slabs(old_shape, cost=int(16 * (1 + side) ** 2))
    return hstack(list(blocks.each_block(work, parts))).tocsr()


def _areas_in_unit_square(polygons: Floats) -> Floats:
    """Integrate the height, held between 0 and 1, around polygons of [corner, (x, y), polygon]."""
    total = np.zeros(polygons.shape[-1])
    for (x0, y0), (x1, y1) in zip(polygons, np.roll(polygons, 1, axis=0), strict=True):
        left, right = np.clip([x0, x1], 0, 1)
        slope = (y1 - y0) / np.where(x0 == x1, 1, x1 - x0)
        low, high = np.sort([y0 + slope * (left - x0), y0 + slope * (right - x0)], axis=0)
        bottom, top = np.clip([low, high], 0, 1)
        area = (top - bottom) * (top + bottom) / 2 + np.maximum(high, 1) - np.maximum(low, 1)
        is_level = high - low < 1e-9
        total += (right - left) * np.where(is_level, top, area / np.where(is_level, 1, high - low))
    return np.abs(total)
