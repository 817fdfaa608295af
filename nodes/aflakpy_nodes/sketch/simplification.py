"""Fewer points for a stroke, and how far two strokes are apart."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Range, Table, node, progress
from aflakpy_nodes.sketch.drawn import Piece, Sketch
from aflakpy_nodes.sketch.recognisers.ink import travelled
from aflakpy_nodes.sketch.strokes import Path, Strokes

_PART = 20_000
_STEPS = 4000


class Simplified(NamedTuple):
    strokes: Strokes
    sketch: Sketch


@node("sketch.simplify", version=1, title="Simplify strokes")
def simplify(
    strokes: Strokes,
    *,
    points: Annotated[int, Range(2, 100_000)] = 20,
    error: Literal["hausdorff", "frechet"] = "hausdorff",
) -> Simplified:
    """Keep a few points of each stroke, in one pass and in memory that depends only on that few.

    As each point arrives, the kept one whose loss would matter least is dropped. The method is
    after Abam et al. (2007).

    Parameters
    ----------
    strokes
        The strokes.
    points
        The most to keep.
    error
        Frechet error also counts going back and forth along a line.

    Returns
    -------
    strokes
        The kept points.
    sketch
        The same, over the ink.
    """
    from aflakpy_nodes.sketch.streaming import Simplifier

    paths, times = list[Path](), []
    for path, when in strokes.each():
        simplifier = Simplifier(max(2, min(points, len(path))), frechet=error == "frechet")
        for start in range(0, len(path), _PART):
            progress(len(paths) + start / len(path), len(strokes))
            simplifier.push(path[start : start + _PART])
        kept = simplifier.kept()
        paths.append(path[kept])
        times.append(None if when is None else when[kept])
    pieces = tuple(Piece("polyline", path, number) for number, path in enumerate(paths))
    return Simplified(
        replace(strokes, paths=tuple(paths), times=tuple(times)),
        Sketch(strokes.paths, pieces, np.concatenate([np.zeros(0, complex), *paths])),
    )


@node("sketch.hausdorff", version=1, title="Hausdorff distance")
def hausdorff(first: Strokes, second: Strokes) -> Table:
    """Measure the greatest distance from a point of either stroke to the other stroke.

    Parameters
    ----------
    first, second
        Strokes to compare one by one.

    Returns
    -------
    result
        The distance for each pair, to within a 4,000th of the longer's length.
    """
    from aflakpy_nodes.sketch.streaming import farthest_from

    return first.table(
        [
            {"hausdorff": max(farthest_from(a, b), farthest_from(b, a))}
            for a, b in _dense_pairs(first, second)
        ]
    )


@node("sketch.frechet", version=1, title="Frechet distance")
def frechet(first: Strokes, second: Strokes) -> Table:
    """Measure the shortest leash with which two strokes can be walked, neither going back.

    Parameters
    ----------
    first, second
        Strokes to compare one by one.

    Returns
    -------
    result
        The distance for each pair, to within a 4,000th of the longer's length.
    """
    from aflakpy_nodes.sketch.streaming import leash

    return first.table([{"frechet": leash(a, b)} for a, b in _dense_pairs(first, second)])


def _dense_pairs(first: Strokes, second: Strokes) -> Iterator[tuple[Path, Path]]:
    if len(first) != len(second):
        raise AflakError(f"{len(first)} strokes cannot be paired with {len(second)}.")
    for (path, _), other in zip(first.each(), second.paths, strict=True):
        yield _dense(path), _dense(other)


def _dense(path: Path) -> Path:
    along = travelled(path)
    places = np.sort(
        np.r_[np.linspace(0, along[-1], _STEPS + 1), along if len(path) <= _STEPS else ()]
    )
    return np.asarray(np.interp(places, along, path))
