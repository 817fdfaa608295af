"""The exact share of each pixel that shapes cover, when they are joined and taken out."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.regions.figures import SQUARE
from aflakpy.data.regions.shape import Shape
from aflakpy.types.aliases import Floats

Box = tuple[slice, slice]

_ROUNDING = 1e-9
# With this many sides, a polygon covers each pixel as the true curve does to 1e-6 of the radius.
_SIDES = 2048
# Many shapes share this many, down to 1e-3 of the radius. Their areas stay exact.
_SIDES_IN_ALL, _FEWEST_SIDES = 500_000, 64
_WHOLE_PIXELS = ("point", "pixels", "line")
_SMALL_RADIUS = 100  # up to which a formula for every pixel is quicker than following the outline


def covered(shapes: Sequence[Shape], size: tuple[int, int]) -> tuple[Box, Floats]:
    """Return the rows and columns that shapes in pixels reach, and their weights there."""
    if len(shapes) == 1 and _is_small_disc(shapes[0]):
        return _inside_circles(shapes[0], size)
    sides = min(_SIDES, max(_FEWEST_SIDES, _SIDES_IN_ALL // max(1, len(shapes))))
    if not shapes or any(shape.sign for shape in shapes):
        areas, whole = list(shapes), []
    else:
        areas = [shape for shape in shapes if shape.kind not in _WHOLE_PIXELS]
        whole = [_pixels_of(shape, size) for shape in shapes if shape.kind in _WHOLE_PIXELS]
    if len(areas) == 1 and areas[0].sizes and not areas[0].sign:
        outer, *holes = areas[0].outlines(sides)  # the usual case, for which nothing is loaded
        rings = [outer, *(hole[::-1] for hole in holes)]
    elif shapes:
        rings = _rings_of(_combined(areas, size, sides)) if areas else []
    else:
        return (slice(0, size[0]), slice(0, size[1])), np.ones(size)
    pixels = np.concatenate([np.zeros((0, 2), np.intp), *whole])
    reached = np.floor(np.concatenate([*rings, pixels]) + 0.5)
    low = np.clip(reached.min(axis=0, initial=np.inf), 0, size[::-1]).astype(np.intp)
    high = np.clip(reached.max(axis=0, initial=-1) + 1, low, size[::-1]).astype(np.intp)
    width, height = high - low
    weights = _inside_rings([ring - low for ring in rings], (height, width))
    weights[tuple((pixels - low).T[::-1])] = 1
    return (slice(low[1], high[1]), slice(low[0], high[0])), weights


def pixel_runs(pixels: Floats) -> NDArray[np.float64]:
    """Return the corners, `[run, 4, 2]`, of each row's runs of neighbouring pixels."""
    ordered = np.unique(np.floor(pixels[:, ::-1] + 0.5), axis=0)
    if not len(ordered):
        return np.zeros((0, 4, 2))
    y, x = ordered.T
    breaks = np.flatnonzero((np.diff(y) != 0) | (np.diff(x) != 1))
    first, last = np.r_[0, breaks + 1], np.r_[breaks, len(x) - 1]
    left, right, bottom, top = x[first] - 0.5, x[last] + 0.5, y[first] - 0.5, y[first] + 0.5
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)]).transpose(2, 0, 1)


def filled(paths: Sequence[Floats]) -> Any:
    """Return shapely's area within the first path and outside the others.

    Where a polygon crosses itself, what it goes round twice is outside, as in DS9.
    """
    import shapely

    area = shapely.Polygon(paths[0], paths[1:])
    if area.is_valid:
        return area
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(area)))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])


def _is_small_disc(shape: Shape) -> bool:
    is_round = shape.kind in ("circle", "annulus") and not shape.sign
    return is_round and max(shape.sizes) <= _SMALL_RADIUS


def _inside_circles(shape: Shape, size: tuple[int, int]) -> tuple[Box, Floats]:
    """Like `covered`, for a circle or an annulus."""
    *holes, radius = shape.sizes

    def along(centre: float, length: int) -> tuple[slice, Floats]:
        low, high = (math.floor(centre + side + 0.5) for side in (-radius, radius))
        low, high = min(max(low, 0), length), min(max(high + 1, 0), length)
        return slice(low, high), np.arange(low, high + 1) - 0.5 - centre

    (rows, y), (columns, x) = map(along, shape.positions[::-1], size)
    areas = _area_to_corners(x, y[:, None], radius)
    for hole in holes:
        areas -= _area_to_corners(x, y[:, None], hole)
    strips = areas[1:] - areas[:-1]
    return (rows, columns), _rounded(strips[:, 1:] - strips[:, :-1])


def _area_to_corners(x: Floats, y: Floats, radius: float) -> Floats:
    """Return the signed area of a disc within the rectangles from its centre to these corners."""

    def rise(run: Floats) -> Floats:
        return np.sqrt((radius - run) * (radius + run))

    def under_arc(run: Floats) -> Floats:
        return np.asarray(run * rise(run) + radius**2 * np.arctan2(run, rise(run))) / 2

    width, height = np.minimum(np.abs(x), radius), np.minimum(np.abs(y), radius)
    level = rise(height)  # how far along the top of a rectangle lies inside the disc
    beyond = np.maximum(under_arc(width) - under_arc(level), 0)
    return np.asarray(np.sign(x) * np.sign(y) * (np.minimum(width, level) * height + beyond))


def _rounded(shares: Floats) -> Floats:
    shares[shares < _ROUNDING] = 0
    shares[shares > 1 - _ROUNDING] = 1
    return shares


def _pixels_of(shape: Shape, size: tuple[int, int]) -> NDArray[np.intp]:
    centres = shape.vertices
    if shape.kind == "line":
        centres = np.linspace(centres[0], centres[1], math.ceil(np.ptp(centres, axis=0).max()) + 1)
    pixels = np.floor(centres + 0.5).astype(np.intp)
    return np.asarray(pixels[((pixels >= 0) & (pixels < size[::-1])).all(axis=1)])


def _combined(shapes: Sequence[Shape], size: tuple[int, int], sides: int) -> Any:
    """Join the plain shapes, or take the whole field, and then apply the signed ones in order.

    Before anything is taken out, a shape marked + has nothing to put back, and counts as plain.
    """
    import shapely

    field = shapely.Polygon((SQUARE + 0.5) * size[::-1] - 0.5)

    def joined(some: Any) -> Any:
        parts: list[Any] = []
        for shape in some:
            if shape.kind in _WHOLE_PIXELS:
                parts += list(shapely.polygons(pixel_runs(_pixels_of(shape, size) * 1.0)))
            elif not _is_plainly_outside(shape, size):
                parts.append(filled(shape.outlines(sides)))
        return _union(np.array(parts, dtype=object))

    first_cut = next((n for n, shape in enumerate(shapes) if shape.sign == "-"), len(shapes))
    plain = [shape for n, shape in enumerate(shapes) if not shape.sign or n < first_cut]
    area = joined(plain) if plain else field
    for sign, some in groupby((s for s in shapes if s.sign), lambda shape: shape.sign):
        area = (area.difference if sign == "-" else area.union)(joined(some))
    return area


def _is_plainly_outside(shape: Shape, size: tuple[int, int]) -> bool:
    if not shape.sizes:
        return False
    (x, y), reach = shape.positions, 1.01 * shape.figure.reach + 1
    return not (-reach < x < size[1] + reach and -reach < y < size[0] + reach)


def _union(parts: NDArray[Any]) -> Any:
    """Join only those that meet, since most shapes of a catalogue meet no other."""
    import shapely
    from scipy.sparse import coo_array, csgraph

    if len(parts) < 200:
        return shapely.union_all(parts)
    pairs = shapely.STRtree(parts).query(parts)
    meeting = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (len(parts),) * 2)
    labels = csgraph.connected_components(meeting, directed=False)[1]
    order = np.argsort(labels, kind="stable")
    groups = np.split(parts[order], np.flatnonzero(np.diff(labels[order])) + 1)
    unions = [shapely.union_all(group) if len(group) > 1 else group[0] for group in groups]
    return shapely.multipolygons(shapely.get_parts(unions))


def _rings_of(area: Any) -> list[Floats]:
    """Return closed paths that run anticlockwise round the area, and clockwise round its holes."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    points = shapely.get_coordinates(rings)
    return (
        np.split(points, np.cumsum(shapely.get_num_coordinates(rings))[:-1]) if len(rings) else []
    )


def _inside_rings(rings: Sequence[Floats], size: tuple[int, int]) -> Floats:
    """Return the share of each pixel within closed paths, of which holes run the other way.

    Each edge is cut at the pixel boundaries. A piece that rises by dy covers that much of every
    pixel to its right and a trapezoid of its own, so a running sum along each row gives the area.
    """
    height, width = size
    if not (rings and height and width):
        return np.zeros(size)
    starts = np.concatenate([ring[:-1] for ring in rings]) + 0.5
    ends = np.concatenate([ring[1:] for ring in rings]) + 0.5
    for axis, limit in enumerate((width, height)):
        starts, ends = _cut_at_boundaries(starts, ends, axis, limit)
    starts, ends = np.clip([starts, ends], 0, (width, height))
    rise, (x, y) = (ends - starts)[:, 1], ((starts + ends) / 2).T
    column, row = x.astype(np.intp), np.minimum(y.astype(np.intp), height - 1)
    changes = np.zeros((height, width + 2))
    np.add.at(changes, (row, column), rise * (1 - (x - column)))
    np.add.at(changes, (row, column + 1), rise * (x - column))
    return _rounded(np.abs(np.cumsum(changes, axis=1, out=changes), out=changes)[:, :width])


def _cut_at_boundaries(
    starts: Floats, ends: Floats, axis: int, limit: int
) -> tuple[Floats, Floats]:
    """Return the edges in pieces that cross none of the image's grid lines along one axis."""
    start, end = starts[:, axis], ends[:, axis]
    first = np.maximum(np.floor(np.minimum(start, end)) + 1, 0)
    last = np.minimum(np.ceil(np.maximum(start, end)) - 1, limit)
    counts = np.maximum(last - first + 1, 0).astype(np.intp)
    edge = np.repeat(np.arange(len(start)), counts)
    passed = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    line = np.where((end > start)[edge], first[edge] + passed, last[edge] - passed)
    share = (line - start[edge]) / (end - start)[edge]
    cuts = starts[edge] + share[:, None] * (ends - starts)[edge]
    return np.insert(starts, edge + 1, cuts, axis=0), np.insert(ends, edge, cuts, axis=0)
