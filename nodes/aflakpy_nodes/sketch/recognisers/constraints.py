"""Makes lines meet, run parallel and stand at right angles, and finds the rings they form."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aflakpy_nodes.sketch.drawn import Piece
from aflakpy_nodes.sketch.fits import Fit
from aflakpy_nodes.sketch.recognisers.paleo import polygon_of
from aflakpy_nodes.sketch.strokes import Path


def joints(ends: Path, reach: float) -> NDArray[np.intp]:
    """Number the ends of [line, 2] so that those within `reach` of the shorter line share one."""
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    flat, radii = ends.ravel(), reach * np.repeat(np.abs(ends[:, 1] - ends[:, 0]), 2)
    xy = np.column_stack([flat.real, flat.imag])
    links = [
        (a, b)
        for a, near in enumerate(KDTree(xy).query_ball_point(xy, radii))
        for b in near
        if abs(flat[a] - flat[b]) <= radii[b]
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(flat),) * 2)
    return np.asarray(csgraph.connected_components(graph, directed=False)[1]).reshape(-1, 2)


def tidied(ends: Path, reach: float, tolerance: float, fold: int) -> Path:
    """Turn each line to its group's mean heading, then move joined ends to where the lines cross.

    Headings that differ by a turn over `fold` count as one: 2 makes parallels, 4 right angles too.
    """
    spans, middles, shared = ends[:, 1] - ends[:, 0], ends.mean(axis=1), joints(ends, reach)
    folded, is_free = np.exp(1j * fold * np.angle(spans)), np.ones(len(spans), bool)
    for longest in np.argsort(-np.abs(spans)):
        if is_free[longest]:
            group = is_free & (np.abs(np.angle(folded / folded[longest])) <= fold * tolerance)
            spans[group] *= np.exp(
                1j * np.angle(np.abs(spans[group]) @ folded[group] / folded[group]) / fold
            )
            is_free &= ~group
    ends = middles[:, None] + spans[:, None] * np.array([-0.5, 0.5])
    for joint in np.flatnonzero(np.bincount(shared.ravel()) > 1):
        rows, sides = np.nonzero(shared == joint)
        normals, centre = 1j * np.exp(1j * np.angle(spans[rows])), ends[rows, sides].mean()
        offsets = ((middles[rows] - centre) * normals.conj()).real
        ends[rows, sides] = centre + complex(
            *np.linalg.lstsq(np.column_stack([normals.real, normals.imag]), offsets, rcond=0.1)[0]
        )
    return np.asarray(ends)


def closed_figures(lines: list[Piece], reach: float) -> list[Piece]:
    """Replace each ring of lines that meet only each other by the polygon that it forms."""
    ends = np.array([line.points for line in lines])
    shared, meeting, found = joints(ends, reach), defaultdict(list), []
    for row, side in np.ndindex(shared.shape):
        meeting[shared[row, side]].append((row, side))
    free = dict.fromkeys(range(len(lines)))
    while free:
        first = row = next(iter(free))
        ring, vertices, side = [], [], 1
        while row in free:
            del free[row]
            ring.append(row)
            if len(pair := meeting[shared[row, side]]) != 2:
                row = -1
                break
            vertices.append(np.mean([ends[end] for end in pair]))
            row, entered = next(end for end in pair if end != (row, side))
            side = 1 - entered
        if row == first and len(ring) > 2:
            fit = polygon_of(Fit("polygon", np.array(vertices), 0))
            found.append(replace(lines[first], kind=fit.kind, points=fit.points))
        else:
            found += [lines[row] for row in ring]
    return found
