"""From strokes to corners and clean shapes."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import Array, Axes, LinearAxis, Range, Table, Unit, node
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.drawn import Piece, Sketch
from aflakpy_nodes.sketch.preparation import ink_of
from aflakpy_nodes.sketch.recognisers import constraints, kim, paleo, sezgin, yu
from aflakpy_nodes.sketch.recognisers.ink import Ink, inks_of
from aflakpy_nodes.sketch.strokes import Strokes

Curvature = Literal["monotonic", "convex", "support", "circle", "bending"]
Reach = Annotated[float, Range(0, 0.49)]

_NONE = np.zeros(0, complex)


class Recognised(NamedTuple):
    shapes: Table
    sketch: Sketch


class Corners(NamedTuple):
    counts: Table
    sketch: Sketch


@node("sketch.recognise", version=2, title="Recognise shapes")
def recognise(strokes: Strokes) -> Recognised:
    """Name the shape of each stroke and draw it cleanly, after Paulson and Hammond (2007).

    The shapes are line, arc, circle, ellipse, polyline, triangle, rectangle, polygon, curve,
    spiral, helix and complex. A dot is a line of no length.

    Parameters
    ----------
    strokes
        The strokes, at any scale.

    Returns
    -------
    shapes
        For each stroke: its shape, its straight sides, and whether it was gone over again.
    sketch
        The clean shapes.
    """
    rows, pieces = [], list[Piece]()
    for number, ink in enumerate(inks_of(strokes)):
        reading = paleo.recognised(ink)
        rows.append(
            {"shape": reading.shape, "sides": reading.sides, "overtraced": reading.overtraced}
        )
        pieces += [Piece(fit.kind, ink.placed(fit.points), number) for fit in reading.pieces]
    return Recognised(strokes.table(rows, "shape"), Sketch(strokes.paths, tuple(pieces), _NONE))


@node("sketch.corners", version=1, title="Find corners")
def corners(
    strokes: Strokes,
    *,
    method: Literal["kim", "sezgin", "yu"] = "kim",
    curvature: Curvature = "monotonic",
) -> Corners:
    """Find where strokes turn sharply. Their ends do not count.

    Parameters
    ----------
    strokes
        The strokes. Without times, only curvature is used.
    method
        That of Kim and Kim (2006), Sezgin et al. (2001), or Yu and Cai (2003).
    curvature
        For Kim and Kim's; see Stroke curvature.

    Returns
    -------
    counts
        The number of corners in each stroke.
    sketch
        The corners, joined by lines.
    """
    finders: dict[str, Callable[[Ink], list[int]]] = {
        "kim": partial(kim.corners, curvature=curvature),
        "sezgin": sezgin.corners,
        "yu": yu.corners,
    }
    inks = inks_of(strokes)
    vertices = [
        ink.placed(ink.points[[0, *(finders[method](ink) if ink.size else ()), -1]]) for ink in inks
    ]
    pieces = tuple(Piece("polyline", points, number) for number, points in enumerate(vertices))
    marks = np.concatenate([_NONE, *(points[1:-1] for points in vertices)])
    return Corners(
        strokes.table([{"corners": len(v) - 2} for v in vertices], "corners"),
        Sketch(strokes.paths, pieces, marks),
    )


@node("sketch.curvature", version=1, title="Stroke curvature")
def curvature(
    strokes: Strokes, *, stroke: int = 0, kind: Curvature = "monotonic"
) -> Annotated[Array, Axes(1, spectral=False)]:
    """Estimate the curvature along one stroke, in one of the ways that Kim and Kim (2006) compare.

    Parameters
    ----------
    strokes
        The strokes.
    stroke
        Which, from 0.
    kind
        "support" adds up the turns of the neighbours; "convex", only while they have one sign; and
        "monotonic", only while they also shrink. "circle" is that of the circumscribed circle, and
        "bending" the angle between two chords.

    Returns
    -------
    result
        In degrees.
    """
    ink = ink_of(strokes, stroke)
    axis = LinearAxis("Length", step=ink.size * limits.SPACING or 1)
    return Array.of(np.degrees(kim.CURVATURES[kind](ink)), axes=(axis,), unit="deg").labelled(
        "Turn"
    )


@node("sketch.segment", version=1, title="Segment strokes")
def segment(strokes: Strokes, *, method: Literal["yu", "sezgin"] = "yu") -> Sketch:
    """Break strokes into primitives.

    Parameters
    ----------
    strokes
        The strokes.
    method
        Yu and Cai's (2003) gives lines, arcs, circles and ellipses. Sezgin's (2001) gives lines and
        Bezier curves.

    Returns
    -------
    result
        The pieces.
    """
    split = {"yu": yu.pieces, "sezgin": sezgin.pieces}[method]
    inks = inks_of(strokes)
    pieces = (
        Piece(f.kind, ink.placed(f.points), n)
        for n, ink in enumerate(inks)
        if ink.size
        for f in split(ink)
    )
    return Sketch(strokes.paths, tuple(pieces), _NONE)


@node("sketch.tidy", version=1, title="Tidy lines")
def tidy(
    sketch: Sketch,
    *,
    reach: Reach = 0.2,
    angle: Annotated[float, Range(0, 40), Unit("deg")] = 8.0,
    perpendicular: bool = True,
) -> Sketch:
    """Join lines that nearly meet, and make those that are nearly parallel exactly so.

    The method is after Sezgin et al. (2001).

    Parameters
    ----------
    sketch
        The pieces. Polylines become lines.
    reach
        How close two ends must be, as a share of the shorter line.
    angle
        How close two headings must be, in degrees.
    perpendicular
        Whether to make right angles too.

    Returns
    -------
    result
        The tidied pieces.
    """
    lines, others = _lines_and_others(sketch)
    if not lines:
        return sketch
    ends = constraints.tidied(
        np.array([p.points for p in lines]), reach, math.radians(angle), 4 if perpendicular else 2
    )
    return replace(
        sketch, pieces=(*others, *(replace(p, points=e) for p, e in zip(lines, ends, strict=True)))
    )


@node("sketch.basic_objects", version=2)
def basic_objects(sketch: Sketch, *, reach: Reach = 0.2) -> Recognised:
    """Gather rings of lines, from any number of strokes, into triangles, rectangles and polygons.

    The method is after Yu and Cai (2003).

    Parameters
    ----------
    sketch
        The pieces.
    reach
        How close two ends must be, as a share of the shorter line.

    Returns
    -------
    shapes
        Each object's shape, and the first stroke in it.
    sketch
        The objects.
    """
    lines, others = _lines_and_others(sketch)
    pieces = sorted(
        [*others, *(constraints.closed_figures(lines, reach) if lines else ())],
        key=lambda p: p.stroke,
    )
    table = Table(
        {
            "stroke": np.array([p.stroke for p in pieces], int),
            "shape": np.array([p.kind for p in pieces], str),
        }
    )
    return Recognised(table, replace(sketch, pieces=tuple(pieces)))


def _lines_and_others(sketch: Sketch) -> tuple[list[Piece], list[Piece]]:
    straight = ("line", "polyline")
    lines = [
        Piece("line", np.array(ends), piece.stroke)
        for piece in sketch.pieces
        if piece.kind in straight
        for ends in itertools.pairwise(piece.points)
    ]
    return lines, [piece for piece in sketch.pieces if piece.kind not in straight]
