"""LAESA: nearest neighbours in any metric space, from few distances (Micó, Oncina, Moreno-Seco)."""

import bisect
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Distances = Callable[[Any, Any], NDArray[Any]]  # from one item to each of several
Found = list[tuple[float, int]]  # distances and rows, the nearest first

_ROUNDING = 1e-12  # of the largest distance, by which a lower bound may be too high


def _edit(text: str, others: Any) -> NDArray[Any]:
    from rapidfuzz.distance.Levenshtein import distance

    return np.array([distance(text, other) for other in others])


METRICS: dict[str, Distances] = {
    "euclidean": lambda item, others: np.sqrt(np.square(others - item).sum(axis=1)),
    "manhattan": lambda item, others: np.abs(others - item).sum(axis=1),
    "chebyshev": lambda item, others: np.abs(others - item).max(axis=1),
    "edit": _edit,
}


def chosen_pivots(
    items: Any, count: int, measure: Distances
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Take each pivot as far as can be from the others. Also returns their distances to all."""
    pivots, table = [0], [measure(items[0], items)]
    gaps = table[0]
    while len(pivots) < count and gaps.any():
        pivots.append(int(gaps.argmax()))
        table.append(measure(items[pivots[-1]], items))
        gaps = np.minimum(gaps, table[-1])
    return np.array(pivots), np.array(table)


def search(
    query: Any,
    items: Any,
    pivots: NDArray[np.intp],
    table: NDArray[Any],
    measure: Distances,
    k: int,
) -> tuple[Found, Found]:
    """Return exactly the k nearest, and all but the pivots that were measured on the way."""
    to_pivots = measure(query, items[pivots])
    bounds = np.abs(table - to_pivots[:, None]).max(axis=0).astype(np.float64)
    if table.dtype.kind == "f":
        bounds -= _ROUNDING * (to_pivots.max() + bounds.max())
    bounds[pivots] = np.inf
    best, measured = sorted(zip(to_pivots.tolist(), pivots.tolist(), strict=True))[:k], []
    alive = np.flatnonzero(bounds <= best[-1][0] if len(best) == k else bounds < np.inf)
    for row in alive[np.argsort(bounds[alive], kind="stable")].tolist():
        if len(best) == k and (bounds[row], row) > best[-1]:
            break
        measured.append((measure(query, items[row : row + 1]).item(), row))
        bisect.insort(best, measured[-1])
        del best[k:]
    return best, measured


def vote(labels: list[Any]) -> Any:
    """Return the commonest label. A tie goes to the class with the nearest member."""
    return Counter(labels).most_common(1)[0][0]
