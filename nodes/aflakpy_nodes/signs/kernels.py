"""Dynamic programming for DTW and HMMs. Importing this compiles it, or loads it.

A chain of states is described by `emits`, the column of the log densities that each state uses,
and by the log probabilities of staying in it and of leaving it for the next.
"""

import math
from typing import Any

import numpy as np

from aflakpy import compiled


@compiled
def warping_costs(first: Any, second: Any) -> Any:
    """Return the least sum of squared distances to each pair of frames, with a border in front."""
    costs = np.full((len(first) + 1, len(second) + 1), np.inf)
    costs[0, 0] = 0
    for i in range(len(first)):
        ours = first[i]
        for j in range(len(second)):
            theirs, distance = second[j], 0.0
            for k in range(len(ours)):
                distance += (ours[k] - theirs[k]) ** 2
            costs[i + 1, j + 1] = distance
        for j in range(len(second)):
            costs[i + 1, j + 1] += min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
    return costs


@compiled
def _either(a: float, b: float, best_only: bool) -> float:
    high, low = max(a, b), min(a, b)
    return (
        high
        if best_only or low - high < -40 or low == -np.inf
        else high + math.log1p(math.exp(low - high))
    )


@compiled
def forward(
    densities: Any, emits: Any, stay: Any, leave: Any, skips: Any, starts: Any, best_only: bool
) -> Any:
    """Run the forward algorithm.

    `skips` gives each state a second one that it can be entered from, or -1.
    """
    alpha = np.empty((len(densities), len(emits)))
    for t in range(len(densities)):
        for s in range(len(emits)):
            score = starts[s]
            if t:
                score = alpha[t - 1, s] + stay[s]
                for source in (s - 1, skips[s]):
                    if source >= 0:
                        score = _either(score, alpha[t - 1, source] + leave[source], best_only)
            alpha[t, s] = score + densities[t, emits[s]]
    return alpha


@compiled
def occupancy(
    densities: Any,
    emits: Any,
    stay: Any,
    leave: Any,
    skips: Any,
    starts: Any,
    ends: Any,
    best_only: bool,
) -> tuple[Any, Any]:
    """Return how much each frame is in each state, and how often each state follows itself.

    With `best_only` this is Viterbi's path. If no path fits the frames, both are 0.
    """
    alpha = forward(densities, emits, stay, leave, skips, starts, best_only)
    shares, loops, total = np.zeros(alpha.shape), np.zeros(len(emits)), -np.inf
    for s in range(len(emits)):
        total = _either(total, alpha[-1, s] + ends[s], best_only)
    if total == -np.inf:
        return shares, loops
    for s in range(len(emits)):
        shares[-1, s] = math.exp(alpha[-1, s] + ends[s] - total)
        if best_only and shares[-1, s] < 1:
            shares[-1, s] = 0
    for t in range(len(densities) - 1, 0, -1):
        for s in range(len(emits)):
            if shares[t, s] < 1e-12:
                continue
            arrival, best, best_score = alpha[t, s] - densities[t, emits[s]], s, -np.inf
            for source in (s, s - 1, skips[s]):
                if source >= 0:
                    score = alpha[t - 1, source] + (stay[s] if source == s else leave[source])
                    if score > best_score:
                        best, best_score = source, score
                    if not best_only:
                        flow = shares[t, s] * math.exp(score - arrival)
                        shares[t - 1, source] += flow
                        loops[s] += flow * (source == s)
            if best_only:
                shares[t - 1, best] += shares[t, s]
                loops[s] += shares[t, s] * (best == s)
    return shares, loops


@compiled
def looped(
    densities: Any, stay: Any, leave: Any, offsets: Any, entry_costs: Any
) -> tuple[Any, Any]:
    """Viterbi over a loop in which any model may follow any other.

    Returns, for each frame, the best model that ends there and the frame at which it began.
    """
    scores, began = np.full(len(stay), -np.inf), np.zeros(len(stay), np.int64)
    enders, beginnings, best = np.full(len(densities), -1), np.zeros(len(densities), np.int64), 0.0
    for t in range(len(densities)):
        entry, best = best, -np.inf
        for model in range(len(offsets) - 1):
            first, last = offsets[model], offsets[model + 1] - 1
            for s in range(last, first - 1, -1):
                arriving = scores[s - 1] + leave[s - 1] if s > first else entry - entry_costs[model]
                scores[s] += stay[s]
                if arriving > scores[s]:
                    scores[s], began[s] = arriving, began[s - 1] if s > first else t
                scores[s] += densities[t, s]
            if scores[last] + leave[last] > best:
                best, enders[t], beginnings[t] = scores[last] + leave[last], model, began[last]
    return enders, beginnings
