"""Finding which known sketch a new one is, by its features or by templates."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Indices, Range, Table, node, progress, warn
from aflakpy_nodes.sketch.descriptors import DIRECTIONS, MARQS, directions, marqs
from aflakpy_nodes.sketch.recognisers.ink import Ink, resampled
from aflakpy_nodes.sketch.strokes import MADE_BY, Path, Strokes

_TEMPLATE_POINTS = 64


class Found(NamedTuple):
    matches: Table
    mean_rank: float
    top: float


class Learnt(NamedTuple):
    matches: Table
    mean_rank: float
    top: float
    known: Table


@node("sketch.search_features", version=2, title="Sketch features")
def search_features(
    strokes: Strokes, *, group: str = "", method: Literal["directions", "marqs"] = "directions"
) -> Table:
    """Describe whole sketches by numbers that ignore their size and their stroke order.

    The search is after MARQS (Paulson and Hammond).

    Parameters
    ----------
    strokes
        The strokes.
    group
        A field that the strokes of one sketch share. By default "sketch", "drawing" or "id". A
        stroke with none is a sketch by itself, and so is all that is drawn on the pad.
    method
        "directions" measures how much ink runs each of four ways in each cell of a grid. "marqs"
        is the paper's aspect, density, curvature and corners. These tell far fewer sketches
        apart, but also ignore how a sketch is turned.

    Returns
    -------
    result
        A row for each sketch, with the number of its first stroke.
    """
    names, describe = (DIRECTIONS, directions) if method == "directions" else (MARQS, marqs)
    sketches, rows = strokes.sketches(group), list[dict[str, Any]]()
    for numbers in sketches:
        progress(len(rows), len(sketches))
        rows.append(dict(zip(names, describe([strokes.paths[n] for n in numbers]), strict=True)))
        if MADE_BY in strokes.about.columns:
            rows[-1][MADE_BY] = strokes.about.columns[MADE_BY][numbers[0]]
    return strokes.sketch_table(sketches, rows)


@node("sketch.search", version=2, title="Search sketches", measures=True)
def search(known: Table, queries: Table) -> Found:
    """Rank the known classes for each query, by a linear classifier of their examples.

    The classifier is Rubine's (1991).

    Parameters
    ----------
    known
        From Sketch features, with labels.
    queries
        From Sketch features.

    Returns
    -------
    matches
        The best three classes for each query, and the rank of its own label if it has one.
    mean_rank
        The mean of that rank.
    top
        The share of queries whose own class comes first.
    """
    queries = _comparable(known, queries)
    index = _Index(known, queries)
    return _found(index.classes[index.ranked(queries.matrix(index.names))], queries)


@node("sketch.search_and_learn", version=1, measures=True)
def search_and_learn(
    known: Table, queries: Table, *, shown: Annotated[int, Range(min=1)] = 3
) -> Learnt:
    """Search for each query in turn, and keep those that succeed as further examples.

    This is how MARQS learns (Paulson and Hammond).

    Parameters
    ----------
    known
        From Sketch features, with labels.
    queries
        From Sketch features. A label says which class was wanted. One with none teaches nothing.
    shown
        A query succeeds if that class is among so many of the best.

    Returns
    -------
    matches, mean_rank, top
        As from Search sketches. Each query is ranked before it is learnt.
    known
        The examples and the successful queries, for later searches.
    """
    queries = _comparable(known, queries)
    index, orders = _Index(known, queries), list[Indices]()
    for features, label in zip(queries.matrix(index.names), _labels(queries), strict=True):
        progress(len(orders), len(queries))
        orders.append(index.ranked(features[None])[0])
        if label in index.classes[orders[-1][:shown]]:
            index.add(features, label)
    return Learnt(*_found(index.classes[np.array(orders)], queries), index.table())


def _comparable(known: Table, queries: Table) -> Table:
    """Return the queries to rank. A sample's synthetic sketches never meet those of a file."""
    examples, asked = (
        table.columns.get(MADE_BY, np.full(len(table), "")).astype(str)
        for table in (known, queries)
    )
    if "sample" in examples and not np.isin(asked, ("sample", "pad")).all():
        raise AflakError(
            "The known sketches are the sample's synthetic ones, and say nothing about yours. Set "
            '"examples" to a file of labelled sketches, one or more of each class.'
        )
    if "sample" not in examples and "sample" in asked:
        if (asked == "sample").all():
            raise AflakError(
                "The queries are the sample's synthetic sketches, but the known ones are yours. "
                'Set "strokes" to a file of sketches to look up, or draw one.'
            )
        return queries.take(np.flatnonzero(asked != "sample"))
    return queries


class _Index:
    """Labelled features, which can grow."""

    def __init__(self, known: Table, queries: Table) -> None:
        if not len(queries):
            raise AflakError("There is no sketch to look for.")
        if not len(examples := np.flatnonzero(_labels(known) != "")):
            raise AflakError('The known sketches need a "label" each.')
        if (DIRECTIONS[0] in known.columns) != (DIRECTIONS[0] in queries.columns):
            raise AflakError("Describe the known sketches and the queries by the same method.")
        self.names = DIRECTIONS if DIRECTIONS[0] in known.columns else MARQS
        self.classes, numbers = np.unique(_labels(known)[examples], return_inverse=True)
        if (wanted := set(_labels(queries)) - {""}) and wanted.isdisjoint(self.classes):
            warn(f'No known sketch has a label of the queries, such as "{min(wanted)}".')
        self._features, self._numbers = list(known.matrix(self.names)[examples]), numbers.tolist()
        self._sums = np.zeros((len(self.classes), len(self.names)))
        np.add.at(self._sums, numbers, self._features)

    def add(self, features: Floats, label: str) -> None:
        self._features.append(features)
        self._numbers.append(int(np.searchsorted(self.classes, label)))
        self._sums[self._numbers[-1]] += features

    def ranked(self, queries: Floats) -> Indices:
        """Return the classes for each query, best first."""
        from scipy.spatial.distance import cdist

        if self.names == MARQS:
            means, whitening = linear_classifier(np.array(self._features), np.array(self._numbers))
            distances = cdist(queries @ whitening, means @ whitening)
        else:
            # A mean of many is shorter than one example, and would otherwise attract every query.
            lengths = np.linalg.norm(self._sums, axis=1, keepdims=True)
            distances = cdist(queries, self._sums / np.maximum(lengths, 1e-12))
        return np.argsort(distances, axis=1, kind="stable")

    def table(self) -> Table:
        columns = dict(zip(self.names, np.transpose(self._features), strict=True))
        return Table({"label": self.classes[self._numbers]} | columns)


def _labels(features: Table) -> np.ndarray:
    return features.columns.get("label", np.full(len(features), "")).astype(str)


def _found(order: np.ndarray, queries: Table) -> Found:
    table = dict(zip(("first", "second", "third"), order.T, strict=False))
    if "label" not in queries.columns:
        return Found(Table(table), np.nan, np.nan)
    hits = order == _labels(queries)[:, None]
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
