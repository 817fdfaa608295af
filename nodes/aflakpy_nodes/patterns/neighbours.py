"""Classifying by nearest neighbours, and counting the distances that it takes."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Range, Table, node, progress, value_type
from aflakpy_nodes.patterns import laesa


@value_type("patterns.Index")
@dataclass(frozen=True, eq=False)
class Index:
    items: NDArray[Any]
    labels: NDArray[Any]
    columns: tuple[str, ...]
    label: str
    metric: str
    pivots: NDArray[np.intp]
    distances: NDArray[Any]  # from each pivot to each item

    def __repr__(self) -> str:
        return f"{len(self.items):,} prototypes, {len(self.pivots)} pivots, {self.metric}"


class Classified(NamedTuple):
    predictions: Table
    neighbours: Table
    error: float
    distances: float


@node("patterns.laesa_index", version=2, title="LAESA index")
def laesa_index(
    prototypes: Table,
    *,
    metric: Literal["euclidean", "manhattan", "chebyshev", "edit", "erp", "dtw"] = "euclidean",
    pivots: Annotated[int, Range(1, 10_000)] = 24,
    label: str = "label",
    channels: Annotated[int, Range(1, 10_000)] = 1,
) -> Index:
    """Choose pivots far apart among the prototypes, and measure their distances to all the rest.

    This is LAESA (Micó et al. 1994). The distance "erp" is that of Chen and Ng (2004).

    Parameters
    ----------
    prototypes
        A row for each. The vector is all its other columns of numbers, but for one such as "id",
        and the string its first other column of text.
    metric
        "edit" is Levenshtein's distance between strings. "erp" (edit distance with real penalty)
        and "dtw" (dynamic time warping) take a row as a series, which may end early in blanks.
        DTW is no true metric, so a search by it can miss a neighbour. The rest are between vectors.
    pivots
        How many. Each costs one distance in every search, and spares others.
    label
        The column of classes.
    channels
        How many columns in a row make one sample of a series: 2 for x0, y0, x1, y1 and so on.

    Returns
    -------
    result
        The index.
    """
    labels = prototypes.column(label)
    if metric == "edit":
        texts = (n for n, c in prototypes.columns.items() if c.dtype.kind in "SU")
        columns = tuple(name for name in texts if name != prototypes.name_of(label))[:1]
    else:
        columns = tuple(prototypes.feature_names(prototypes.name_of(label)))
    if not columns or not len(labels):
        raise AflakError(
            f"The prototypes have no {'text' if metric == 'edit' else 'numbers'} to compare."
        )
    items = _items(prototypes, columns, metric, channels)
    return Index(
        items,
        labels,
        columns,
        label,
        metric,
        *laesa.chosen_pivots(items, pivots, laesa.METRICS[metric]),
    )


@node("patterns.classify", version=2, title="Nearest neighbours", measures=True)
def classify(
    index: Index,
    queries: Table,
    *,
    k: Annotated[int, Range(1, 10_000)] = 1,
    method: Literal["exact", "approximate", "exhaustive"] = "exact",
    batch: Annotated[int, Range(1, 10_000)] = 128,
) -> Classified:
    """Give each query the commonest class among its k nearest prototypes.

    The approximate search is that of Moreno-Seco, Micó and Oncina.

    Parameters
    ----------
    index
        The prototypes.
    queries
        A table with the same columns. It may lack the classes.
    k
        How many vote.
    method
        Exact finds what exhaustive does. Approximate searches for the nearest alone, and lets the
        best k of what it measured vote, other than pivots, so its cost does not depend on k.
    batch
        The most distances to compute at once. With 1, as published, they are fewest but slowest.

    Returns
    -------
    predictions
        For each query, its class and the number of distances computed.
    neighbours
        query, prototype and distance, for those that voted.
    error
        The share of wrong classes, among the queries whose true one is given; NaN if none is.
    distances
        The mean number computed for a query.
    """
    measure = laesa.METRICS[index.metric]
    items = _items(queries, index.columns, index.metric, index.items.shape[-1])
    if not len(items):
        raise AflakError("There are no queries.")
    voters, counts = list[laesa.Found](), []
    prototypes = index.items.astype(object) if index.metric == "edit" else index.items
    slack = laesa.looseness(index.pivots, index.distances) if index.metric == "dtw" else 1.0
    for item in items:
        progress(len(voters), len(items))
        if method == "exhaustive":
            distances = measure(item, prototypes)
            voters.append(
                [(distances[row], row) for row in np.argsort(distances, kind="stable")[:k]]
            )
            counts.append(len(distances))
            continue
        wanted = k if method == "exact" else 1
        best, measured = laesa.search(
            item, prototypes, index.pivots, index.distances, measure, wanted, batch, slack
        )
        voters.append(best if method == "exact" else sorted({*best, *measured})[:k])
        counts.append(len(index.pivots) + len(measured))
    predicted = np.array([laesa.vote([index.labels[row] for _, row in found]) for found in voters])
    truth = next(
        (c for n, c in queries.columns.items() if n.casefold() == index.label.casefold()), None
    )
    rows = [(query, row, distance) for query, found in enumerate(voters) for distance, row in found]
    return Classified(
        Table(
            ({} if truth is None else {index.label: truth})
            | {"predicted": predicted, "distances": np.array(counts)}
        ),
        Table(
            dict(
                zip(
                    ("query", "prototype", "distance"),
                    map(np.array, zip(*rows, strict=True)),
                    strict=True,
                )
            )
        ),
        np.nan if truth is None else _error_rate(predicted, truth),
        float(np.mean(counts)),
    )


def _error_rate(predicted: NDArray[Any], truth: NDArray[Any]) -> float:
    """Return the share that differ, of those with a true class."""
    is_known = truth != "" if truth.dtype.kind == "U" else truth == truth
    if {predicted.dtype.kind, truth.dtype.kind} & set("SU"):
        predicted, truth = predicted.astype(str), truth.astype(str)
    return float(np.mean((predicted != truth)[is_known])) if is_known.any() else np.nan


def _items(table: Table, columns: tuple[str, ...], metric: str, channels: int) -> NDArray[Any]:
    if metric == "edit":
        return table.column(columns[0]).astype(str)
    if metric not in ("erp", "dtw"):
        return table.matrix(columns)
    if len(columns) % channels:
        raise AflakError(f"{len(columns)} columns do not make whole samples of {channels}.")
    values = np.column_stack([table.numbers(name) for name in columns])
    series = values.reshape(len(values), len(columns) // channels, channels)
    known = np.asarray(np.isfinite(series).all(axis=2))
    broken = (
        ~known[:, 0] | (known[:, 1:] > known[:, :-1]).any(axis=1) | np.isinf(values).any(axis=1)
    )
    if broken.any():
        raise AflakError(f"Row {broken.argmax() + 1} is not a series: only its end may be blank.")
    return series
