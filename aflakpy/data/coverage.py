"""The exact share of each pixel that a polygon covers."""

import numpy as np

from aflakpy.types.aliases import Floats

_ROUNDING = 1e-9


def polygon_coverage(path: Floats, shape: tuple[int, int]) -> Floats:
    """Return the share of each pixel that lies inside a polygon.

    `path` is closed, with pixel centres at whole coordinates.

    Each edge is cut at the pixel boundaries. A piece that rises by dy covers that much of every
    pixel to its right and a trapezoid of its own, so a running sum along each row gives the area.
    """
    height, width = shape
    points = _cut_at_boundaries(path + 0.5, width, height)
    points = np.clip(points, 0, (width, height))
    rise = np.diff(points[:, 1])
    x, y = ((points[:-1] + points[1:]) / 2).T
    column, row = x.astype(np.intp), np.minimum(y.astype(np.intp), height - 1)
    coverage = np.zeros(shape)
    left, right, bottom, top = column.min(), column.max() + 2, row.min(), row.max() + 1
    changes = np.zeros((top - bottom, right - left))
    np.add.at(changes, (row - bottom, column - left), rise * (1 - (x - column)))
    np.add.at(changes, (row - bottom, column - left + 1), rise * (x - column))
    covered = np.abs(np.cumsum(changes, axis=1))[:, : min(right, width) - left]
    covered[covered < _ROUNDING] = 0
    covered[covered > 1 - _ROUNDING] = 1
    coverage[bottom:top, left:right] = covered
    return coverage


def _cut_at_boundaries(path: Floats, width: int, height: int) -> Floats:
    """Return `path` with a vertex added wherever it crosses a grid line of the image."""
    along = [np.arange(len(path), dtype=np.float64)]
    for coordinate, limit in zip(path.T, (width, height), strict=True):
        start, end = coordinate[:-1], coordinate[1:]
        first = np.maximum(np.floor(np.minimum(start, end)) + 1, 0)
        last = np.minimum(np.ceil(np.maximum(start, end)) - 1, limit)
        counts = np.maximum(last - first + 1, 0).astype(np.intp)
        edge = np.repeat(np.arange(len(start)), counts)
        line = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
        along.append(edge + (line - start[edge]) / (end - start)[edge])
    where = np.sort(np.concatenate(along))
    return np.column_stack([np.interp(where, along[0], coordinate) for coordinate in path.T])
