"""Dynamic time warping, and the three ways to give recordings their first word boundaries."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Indices, Table, node, scene, value_type
from aflakpy_nodes.signs.recordings import Recording, Recordings

_MOST_CELLS = 1 << 27
_MOST_SHOWN = 1000  # frames along a side of the picture


class Warp(NamedTuple):
    cost: float
    path: Table


@value_type("signs.Warping")
@dataclass(frozen=True, eq=False)
class Warping:
    first: Recording
    second: Recording
    path: Indices  # pairs of frames

    def __repr__(self) -> str:
        return f'Warping of "{self.first.name}" onto "{self.second.name}"'

    def scene(self, view: scene.View) -> scene.Scene:
        from scipy.spatial.distance import cdist

        up, across = self.first.frames, self.second.frames
        distances = cdist(*(frames[:: 1 + len(frames) // _MOST_SHOWN] for frames in (up, across)))
        extent = scene.Window(-0.5, len(across) - 0.5, -0.5, len(up) - 0.5)
        layers: list[scene.Layer] = [
            scene.Raster(distances, extent, distances.ravel()),
            scene.Shapes((self.path[:, ::-1].astype(float),), "path"),
        ]
        if self.first.spans is not None:
            edges = np.setdiff1d(self.first.spans, [0, len(up)])
            elbows = tuple(
                np.array([(-0.5, y), (x, y), (x, -0.5)])
                for x, y in zip(_carried(edges, self.path), edges, strict=True)
            )
            layers.append(scene.Shapes(elbows, "boundaries", dashed=len(elbows)))
        y, x = (
            scene.SceneAxis(f"Frame of {item.name}: {' '.join(item.words)}".rstrip(": "))
            for item in (self.first, self.second)
        )
        return scene.Scene(tuple(layers), x, y, square=True)


def _carried(frames: Indices, path: Indices) -> Indices:
    """Where several frames align with a boundary, the paper takes the last."""
    return np.asarray(path[np.searchsorted(path[:, 0], frames, "right") - 1, 1])


def warped(first: Floats, second: Floats) -> tuple[float, Indices]:
    """Return the cost, and the pairs of frames along the best path."""
    from aflakpy_nodes.signs.kernels import warping_costs

    _check_lengths(len(first), len(second))
    costs, path = warping_costs(first, second), [(len(first), len(second))]
    while path[-1] != (1, 1):
        i, j = path[-1]
        path.append(min(((i - 1, j - 1), (i - 1, j), (i, j - 1)), key=costs.__getitem__))
    return float(costs[-1, -1]), np.array(path[::-1]) - 1


def _check_lengths(first: int, second: int) -> None:
    if first * second > _MOST_CELLS:
        raise AflakError(f"Recordings of {first:,} and {second:,} frames are too long to warp.")


@node("signs.dtw", version=1, title="DTW", measures=True)
def dtw(recordings: Recordings, *, first: int = 0, second: int = 1) -> Warp:
    """Align two recordings in time.

    This is dynamic time warping (Sakoe and Chiba 1978).

    Parameters
    ----------
    recordings
        The recordings.
    first, second
        Which two, from 0.

    Returns
    -------
    cost
        The sum of the squared distances between aligned frames.
    path
        Those pairs of frames.
    """
    cost, path = warped(*(item.frames for item in _two_of(recordings, first, second)))
    return Warp(cost, Table({"first": path[:, 0], "second": path[:, 1]}))


@node("signs.warping", version=1, title="DTW picture")
def warping(recordings: Recordings, *, first: int = 0, second: int | None = None) -> Warping:
    """Show the path that aligns two recordings, over the distances between their frames.

    Parameters
    ----------
    recordings
        The recordings.
    first
        The one that runs upwards, from 0. Its word boundaries are carried over to the other.
    second
        The one that runs across. By default, the one whose words are most like the first's.

    Returns
    -------
    result
        The picture.
    """
    from rapidfuzz.distance.Levenshtein import distance

    if second is None:
        words = _two_of(recordings, first, first)[0].words
        second = min(
            range(len(recordings)),
            key=lambda n: (n == first, distance(recordings.items[n].words, words)),
        )
    one, other = _two_of(recordings, first, second)
    return Warping(one, other, warped(one.frames, other.frames)[1])


def _two_of(recordings: Recordings, first: int, second: int) -> tuple[Recording, Recording]:
    if not (0 <= first < len(recordings) and 0 <= second < len(recordings)):
        raise AflakError(f"The recordings are numbered from 0 to {len(recordings) - 1}.")
    return recordings.items[first], recordings.items[second]


@node("signs.nearest_by_dtw", version=1, title="Nearest by DTW")
def nearest_by_dtw(known: Recordings, recordings: Recordings) -> Recordings:
    """Give each recording the words of the known one that it warps to most cheaply.

    Parameters
    ----------
    known
        Annotated recordings.
    recordings
        Those to recognise.

    Returns
    -------
    result
        The recordings, with those words.
    """
    from aflakpy_nodes.signs.kernels import warping_costs

    recordings.expect_columns(known.columns)
    recordings.warn_of_unknown(word for item in known.items for word in item.words)
    _check_lengths(*(max(len(item.frames) for item in each.items) for each in (known, recordings)))
    nearest = (
        min(known.items, key=lambda other: warping_costs(other.frames, item.frames)[-1, -1])
        for item in recordings
    )
    return replace(
        recordings,
        items=tuple(
            replace(item, words=other.words, spans=None)
            for item, other in zip(recordings.items, nearest, strict=True)
        ),
    )


@node("signs.initialise", version=2, title="Initialise boundaries")
def initialise(
    recordings: Recordings,
    *,
    method: Literal["dtw", "flat", "bootstrap"] = "dtw",
    rests: bool = True,
) -> Recordings:
    """Give every recording word boundaries to start training from.

    The alignment by warping is that of Takayama and Takahashi.

    Parameters
    ----------
    recordings
        With their words in order.
    method
        "bootstrap" keeps all the annotated boundaries, and "flat" uses none: it cuts evenly. "dtw"
        uses only those of each word's first annotated example, and carries them over by warping.
    rests
        For "flat", whether recordings start and end at rest.

    Returns
    -------
    result
        The recordings with boundaries.
    """
    examples: dict[str, tuple[Recording, int]] = {}
    for item in recordings:
        if not item.words:
            raise AflakError(f'"{item.name}" has no words. Annotate the recordings first.')
        for place, word in enumerate(item.words if item.spans is not None else ()):
            examples.setdefault(word, (item, place))
    if method == "bootstrap":
        return recordings
    spans = (
        _flat(item, rests) if method == "flat" else _transferred(item, examples)
        for item in recordings
    )
    return replace(
        recordings,
        items=tuple(
            replace(item, spans=s) for item, s in zip(recordings.items, spans, strict=True)
        ),
    )


def _flat(item: Recording, rests: bool) -> Indices:
    edges = (
        np.linspace(0, len(item.frames), len(item.words) + 1 + 2 * rests)
        .round()
        .astype(np.intp)[rests : len(item.words) + 1 + rests]
    )
    return np.column_stack([edges[:-1], edges[1:]])


def _transferred(item: Recording, examples: dict[str, tuple[Recording, int]]) -> Indices:
    """The reference is the examples end to end, between the rests of the first and the last."""
    parts = []
    for number, word in enumerate(item.words):
        if word not in examples:
            raise AflakError(f'"{word}" needs one recording in which its boundaries are marked.')
        source, place = examples[word]
        assert source.spans is not None
        parts += [source.frames[: source.spans[0, 0]]] * (number == 0)
        parts += [source.frames[slice(*source.spans[place])]]
        parts += [source.frames[source.spans[-1, 1] :]] * (number == len(item.words) - 1)
    reference, edges = np.concatenate(parts), np.cumsum(list(map(len, parts)))[:-1]
    last = _carried(edges, warped(reference, item.frames)[1])
    moved = np.where(edges == 0, 0, np.where(edges == len(reference), len(item.frames), last))
    # A word that is warped onto one frame keeps that frame, or it might get no model.
    starts = np.minimum(moved[:-1], len(item.frames) - 1)
    return np.column_stack([starts, np.maximum(moved[1:], starts + 1)])


@node("signs.boundary_error", version=1)
def boundary_error(found: Recordings, truth: Recordings) -> float:
    """Measure how far word boundaries are from the true ones.

    Parameters
    ----------
    found, truth
        The same recordings, with the same words.

    Returns
    -------
    result
        The mean distance, in frames.
    """
    if [item.words for item in found] != [item.words for item in truth]:
        raise AflakError("The two sets must have the same words in the same order.")
    pairs = zip(found, truth, strict=True)
    gaps = [
        np.abs(a.spans - b.spans) for a, b in pairs if a.spans is not None and b.spans is not None
    ]
    return float(np.concatenate(gaps).mean()) if gaps else np.nan
