"""Finding which known sketch a new one is: MARQS, and templates."""

from typing import NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Table, node
from aflakpy_nodes.sketch.recognisers import kim
from aflakpy_nodes.sketch.recognisers.ink import Ink, inks_of, resampled
from aflakpy_nodes.sketch.strokes import Path, Strokes

FEATURES = ("aspect", "density", "curvature", "corners")
_PIXELS = 24  # along the major axis
_TEMPLATE_POINTS = 64


class Found(NamedTuple):
    matches: Table
    mean_rank: float
    top: float


@node("sketch.search_features", version=1, title="MARQS features")
def search_features(strokes: Strokes, *, group: str = "") -> Table:
    """Describe sketches by four numbers that ignore their size, their turn and their stroke order.

    Parameters
    ----------
    strokes
        The strokes.
    group
        A field that the strokes of one sketch share. Without it, each stroke is a sketch.

    Returns
    -------
    result
        With the major axis level: the box's aspect, the share of it that is inked, the mean
        curvature, and the corners.
    """
    keys = strokes.about.column(group) if group else np.arange(len(strokes))
    sketches: dict[object, list[Ink]] = {}
    for key, ink in zip(keys, inks_of(strokes), strict=True):
        sketches.setdefault(key, []).append(ink)
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    return strokes.take(firsts).table(
        [dict(zip(FEATURES, _described(inks), strict=True)) for inks in sketches.values()]
    )


def _described(inks: list[Ink]) -> tuple[float, ...]:
    points = np.concatenate([ink.placed(ink.points) for ink in inks])
    few = points[:: 1 + len(points) // 500]
    spans = (few[:, None] - few).ravel()
    major = spans[np.abs(spans).argmax()] or 1
    level = points / major
    pixels = np.floor(
        (level - complex(level.real.min(), level.imag.min())).view(float).reshape(-1, 2)
        * (_PIXELS - 1e-6)
    )
    density = len(np.unique(pixels, axis=0)) / np.prod(pixels.max(axis=0) + 1)
    length = sum(ink.length * ink.size for ink in inks) / abs(major)
    turning = sum(np.abs(np.diff(ink.direction)).sum() for ink in inks)
    return (
        float(np.ptp(level.imag)),
        float(density),
        turning / (length or 1),
        sum(len(kim.corners(ink)) for ink in inks),
    )


@node("sketch.search", version=1, title="Search sketches", measures=True)
def search(known: Table, queries: Table) -> Found:
    """Rank the known classes for each query.

    While each class has one example, the nearest wins. With more, a linear classifier ranks them.

    Parameters
    ----------
    known
        MARQS features, with labels.
    queries
        MARQS features.

    Returns
    -------
    matches
        The best three classes for each query, and the rank of its own label if it has one.
    mean_rank
        The mean of that rank.
    top
        The share of queries whose own class comes first.
    """
    features, (classes, numbers) = (
        known.matrix(FEATURES),
        np.unique(known.column("label"), return_inverse=True),
    )
    means, whitening = linear_classifier(features, numbers)
    distances = np.linalg.norm((queries.matrix(FEATURES)[:, None] - means) @ whitening, axis=2)
    order = classes[np.argsort(distances, axis=1, kind="stable")]
    table = dict(zip(("first", "second", "third"), order.T, strict=False))
    if "label" not in queries.columns:
        return Found(Table(table), np.nan, np.nan)
    hits = order == queries.columns["label"][:, None]
    ranks = np.where(hits.any(axis=1), hits.argmax(axis=1) + 1, np.nan)
    judged = ranks[np.isfinite(ranks)] if hits.any() else ranks
    top = float(np.mean(judged == 1)) if hits.any() else np.nan
    return Found(
        Table({"label": queries.columns["label"], **table, "rank": ranks}),
        float(judged.mean()),
        top,
    )


def linear_classifier(features: Floats, classes: np.ndarray) -> tuple[Floats, Floats]:
    """Return Rubine's class means, and the matrix after which distance to them is Euclidean.

    With one example to a class there is no scatter to pool, and features are only standardised.
    """
    means = np.array(
        [features[classes == number].mean(axis=0) for number in range(classes.max() + 1)]
    )
    scatter, spare = features - means[classes], len(features) - len(means)
    prior = np.diag(0.1 * np.where(features.std(axis=0) > 0, features.var(axis=0), 1))
    return means, np.linalg.cholesky(np.linalg.inv((scatter.T @ scatter + prior) / (spare + 1)))


@node("sketch.match_templates", version=1)
def match_templates(strokes: Strokes, templates: Strokes, *, turning: bool = False) -> Table:
    """Give each stroke the label of the template that it follows best, drawn in either direction.

    Parameters
    ----------
    strokes
        The strokes.
    templates
        Labelled strokes, of any size.
    turning
        Whether a template may be turned to fit.

    Returns
    -------
    result
        For each stroke, the template's label and a score of at most 1.
    """
    if not len(templates):
        raise AflakError("There are no templates.")
    labels, known = templates.labels(), np.array([_normalised(path) for path in templates.paths])
    rows = []
    for path, _ in strokes.each():
        products = np.array([known.conj() @ _normalised(way) for way in (path, path[::-1])])
        scores = (np.abs(products) if turning else products.real).max(axis=0)
        rows.append({"template": labels[scores.argmax()], "score": scores.max()})
    return strokes.table(rows)


def _normalised(path: Path) -> Path:
    points = resampled(Ink.of(path).points, _TEMPLATE_POINTS)
    return np.asarray((points - points.mean()) / (np.linalg.norm(points - points.mean()) or 1))
