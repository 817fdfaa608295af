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


@node("patterns.laesa_index", version=1, title="LAESA index")
def laesa_index(
    prototypes: Table,
    *,
    metric: Literal["euclidean", "manhattan", "chebyshev", "edit"] = "euclidean",
    pivots: Annotated[int, Range(1, 10_000)] = 24,
    label: str = "label",
) -> Index:
    """Choose pivots far apart among the prototypes, and measure their distances to all the rest.

    Parameters
    ----------
    prototypes
        A row for each. The vector is all its other columns of numbers, and the string its first
        other column of text.
    metric
        "edit" is Levenshtein's distance between strings. The others are between vectors.
    pivots
        How many. Each costs one distance in every search, and spares others.
    label
        The column of classes.

    Returns
    -------
    result
        The index.
    """
    labels, kinds = prototypes.column(label), "SU" if metric == "edit" else "biuf"
    names = [n for n, c in prototypes.columns.items() if c is not labels and c.dtype.kind in kinds]
    if not names or not len(labels):
        raise AflakError(
            f"The prototypes have no {'text' if metric == 'edit' else 'numbers'} to compare."
        )
    columns = tuple(names[:1] if metric == "edit" else names)
    items = _items(prototypes, columns, metric)
    return Index(
        items,
        labels,
        columns,
        label,
        metric,
        *laesa.chosen_pivots(items, pivots, laesa.METRICS[metric]),
    )


@node("patterns.classify", version=1, title="Nearest neighbours", measures=True)
def classify(
    index: Index,
    queries: Table,
    *,
    k: Annotated[int, Range(1, 10_000)] = 1,
    method: Literal["exact", "approximate", "exhaustive"] = "exact",
) -> Classified:
    """Give each query the commonest class among its k nearest prototypes.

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

    Returns
    -------
    predictions
        For each query, its class and the number of distances computed.
    neighbours
        query, prototype and distance, for those that voted.
    error
        The share of wrong classes, or NaN if the true ones are not given.
    distances
        The mean number computed for a query.
    """
    measure, items = laesa.METRICS[index.metric], _items(queries, index.columns, index.metric)
    if not len(items):
        raise AflakError("There are no queries.")
    voters, counts = list[laesa.Found](), []
    prototypes = index.items.astype(object) if index.metric == "edit" else index.items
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
            item, prototypes, index.pivots, index.distances, measure, wanted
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
        np.nan if truth is None else float(np.mean(predicted.astype(str) != truth.astype(str))),
        float(np.mean(counts)),
    )


def _items(table: Table, columns: tuple[str, ...], metric: str) -> NDArray[Any]:
    return table.column(columns[0]).astype(str) if metric == "edit" else table.matrix(columns)
