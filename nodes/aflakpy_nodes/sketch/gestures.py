"""Long's model of how alike gestures look, fitted to the judgements that you give it."""

import hashlib
import itertools
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Floats,
    LinearAxis,
    Map,
    Range,
    Seed,
    Table,
    node,
    progress,
    value_type,
    warn,
)
from aflakpy_nodes.sketch.recognisers.ink import resampled, travelled
from aflakpy_nodes.sketch.retrieval import linear_classifier
from aflakpy_nodes.sketch.strokes import Path, Strokes

RUBINE = (
    "start_cos", "start_sin", "diagonal", "diagonal_angle", "span", "span_cos", "span_sin",
    "length", "angle", "total_angle", "sharpness",
)  # fmt: skip
LONG = ("aspect", "curviness", "density", "openness", "log_length")
_POINTS = 32
_GENTLE = np.radians(19)
_RIDGE = 1.0
_MOST_GESTURES = 100
_WEAK = 0.5  # a correlation
_MARK = "simulated_for"  # a column that invented judgements, and all that is made of them, carry
# What the simulated judge goes by.
_SIMULATED = {"total_angle": 1.0, "openness": 1.0, "span_cos": 0.7, "aspect": 0.5}


@value_type("sketch.Similarity")
@dataclass(frozen=True, eq=False)
class Similarity:
    weights: Floats  # from features to perceived coordinates, in which the mean distance is 1
    simulated_for: str = ""  # the signature of the gestures, if nobody judged them
    judged: tuple[str, ...] = ()  # the labels that the judges saw, which 0.1.0 did not keep

    def __repr__(self) -> str:
        kind = "Simulated" if self.simulated_for else "Perceived"
        return f"{kind} similarity in {self.weights.shape[1]} dimensions"


class Regression(NamedTuple):
    model: Similarity
    correlation: float


class Advice(NamedTuple):
    distances: Map
    advice: Table


@node("sketch.gesture_features", version=2)
def gesture_features(strokes: Strokes) -> Table:
    """Measure 13 features of Rubine (1991) and five of Long et al. (2000), on 32 even points.

    Parameters
    ----------
    strokes
        The gestures. The strokes of one sketch are joined in their order.

    Returns
    -------
    result
        A row for each. Rubine's two features of time are NaN where there are no times.
    """
    sketches, rows = strokes.sketches(), list[dict[str, float]]()
    for numbers in sketches:
        progress(len(rows), len(sketches))
        path = np.concatenate([strokes.paths[n] for n in numbers])
        clocks = [times for n in numbers if (times := strokes.times[n]) is not None]
        times = np.concatenate(clocks) if len(clocks) == len(numbers) else None
        rows.append(_measured(path, times))
    return strokes.sketch_table(sketches, rows)


def _measured(path: Path, times: Floats | None) -> dict[str, float]:
    points = resampled(path, _POINTS)
    steps, length = np.diff(points), travelled(points)[-1]
    turns = np.angle(steps[1:] * steps[:-1].conj() + 0.0)
    start = points[2] - points[0]
    span = points[-1] - points[0]
    box = complex(np.ptp(path.real), np.ptp(path.imag))
    first, last = np.exp(1j * np.angle([start, span]))
    values = (
        *(first.real, first.imag, abs(box), np.angle(box), abs(span), last.real, last.imag, length),
        *(turns.sum(), np.abs(turns).sum(), np.square(turns).sum()),
        *(abs(np.pi / 4 - np.angle(box)), np.abs(turns[np.abs(turns) < _GENTLE]).sum()),
        *(length / (abs(box) or 1), abs(span) / (abs(box) or 1), np.log(length or 1)),
    )
    timed = {"top_speed_squared": np.nan, "duration": np.nan}
    if times is not None and (moving := np.diff(times) > 0).any():
        fastest = (np.abs(np.diff(path))[moving] / np.diff(times)[moving]).max()
        timed = {"top_speed_squared": fastest**2, "duration": times[-1] - times[0]}
    return dict(zip(RUBINE + LONG, map(float, values), strict=True)) | timed


def _by_class(features: Table) -> tuple[np.ndarray, Floats, np.ndarray]:
    names, numbers = np.unique(features.column("label").astype(str), return_inverse=True)
    if not 3 <= len(names) <= _MOST_GESTURES:
        raise AflakError(f"Give from 3 to {_MOST_GESTURES} kinds of gesture, each with its label.")
    return names, linear_classifier(features.matrix(RUBINE + LONG), numbers)[0], numbers


def _signature(features: Table) -> str:
    """Name a set of gestures, in a way that survives being saved as text."""
    rows = zip(features.column("label"), features.numbers("length"), strict=True)
    text = " ".join(sorted(f"{label} {length:.4g}" for label, length in rows))
    return f"set {hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _simulated_for(table: Table) -> str:
    return max(map(str, table.columns.get(_MARK, ())), default="")


def _refuse_others(simulated_for: str, features: Table) -> None:
    if simulated_for and simulated_for != _signature(features):
        raise AflakError(
            "The judgements were simulated for other gestures, and say nothing about these. Show "
            "people three of yours at a time, and give a table with the columns a, b, c and odd."
        )


@node("sketch.simulate_triads", version=2, measures=True)
def simulate_triads(
    features: Table,
    *,
    judges: Annotated[int, Range(1, 50)] = 5,
    noise: Annotated[float, Range(0, 10)] = 0.3,
    seed: Seed = 0,
) -> Table:
    """Invent judgements of which of three gestures is the odd one. They are not people's.

    Parameters
    ----------
    features
        From Gesture features, with labels.
    judges
        How many judge each triad. They go by total angle, openness, direction and aspect.
    noise
        How much they waver.
    seed
        For that.

    Returns
    -------
    result
        a, b, c and odd, which are labels, and a mark that keeps them to these gestures.
    """
    names, means, _ = _by_class(features)
    cues = means[:, [(RUBINE + LONG).index(name) for name in _SIMULATED]]
    places = cues / (cues.std(axis=0) + 1e-12) * list(_SIMULATED.values())
    triads = np.repeat(list(itertools.combinations(range(len(names)), 3)), judges, axis=0)
    others = np.linalg.norm(places[np.roll(triads, 1, 1)] - places[np.roll(triads, 2, 1)], axis=2)
    odd = (others + np.random.default_rng(seed).normal(0, noise, others.shape)).argmin(axis=1)
    return Table(
        dict(zip("abc", names[triads].T, strict=True))
        | {"odd": names[triads[np.arange(len(odd)), odd]]}
        | {_MARK: np.full(len(odd), _signature(features))}
    )


@node("sketch.scale_triads", version=2, title="Scale triads", measures=True)
def scale_triads(triads: Table, *, dimensions: Annotated[int, Range(1, 20)] = 5) -> Table:
    """Place gestures so that those judged alike are close, by multidimensional scaling.

    The method is after Long et al. (2000).

    Parameters
    ----------
    triads
        a, b, c and odd: three labels, and the one of them that a person found least like the rest.
    dimensions
        The most to use.

    Returns
    -------
    result
        label and coordinates. A distance is about how often a pair was not judged the alike one.
    """
    *shown, odd = (triads.column(name).astype(str) for name in ("a", "b", "c", "odd"))
    names, numbers = np.unique(shown, return_inverse=True)
    is_odd = np.array(shown) == odd
    if len(rows := np.flatnonzero(is_odd.sum(axis=0) != 1)):
        raise AflakError(f'In row {rows[0] + 1}, "odd" must be just one of a, b and c.')
    if not 3 <= len(names) <= _MOST_GESTURES:
        raise AflakError(f"The triads must be of 3 to {_MOST_GESTURES} gestures.")
    met, apart = np.zeros((2, len(names), len(names)))
    for one, other in itertools.permutations(range(3), 2):
        np.add.at(met, (numbers[one], numbers[other]), 1)
        np.add.at(apart, (numbers[one], numbers[other]), is_odd[one] | is_odd[other])
    squares = np.where(met > 0, apart / np.maximum(met, 1), 2 / 3) ** 2 * (1 - np.eye(len(names)))
    centring = np.eye(len(names)) - 1 / len(names)
    variances, axes = np.linalg.eigh(-centring @ squares @ centring / 2)
    places = (axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :dimensions]
    columns = {f"dimension_{n}": column for n, column in enumerate(places.T, 1)}
    if simulated_for := _simulated_for(triads):
        columns[_MARK] = np.full(len(names), simulated_for)
    return Table({"label": names} | columns)


@node("sketch.fit_similarity", version=2)
def fit_similarity(features: Table, places: Table) -> Regression:
    """Regress the perceived coordinates of gestures onto their features.

    The method is after Long et al. (2000).

    Parameters
    ----------
    features
        From Gesture features, with labels.
    places
        From Scale triads.

    Returns
    -------
    model
        What predicts the places of other gestures.
    correlation
        Between perceived and predicted distances, for each gesture when it was left out of the fit.
    """
    from scipy.spatial.distance import cdist, pdist

    _refuse_others(simulated_for := _simulated_for(places), features)
    names, means, _ = _by_class(features)
    judged = places.column("label").astype(str)
    if unknown := set(judged) - set(names):
        raise AflakError(f'"{min(unknown)}" was judged, but no gesture has that label.')
    x = means[np.searchsorted(names, judged)]
    y = places.matrix([n for n in places.columns if n not in ("label", _MARK)])

    def weights(rows: np.ndarray) -> Floats:
        scale = 1 / np.where(np.ptp(x[rows], axis=0) > 1e-9, x[rows].std(axis=0), np.inf)
        z = (x[rows] - x[rows].mean(axis=0)) * scale
        return np.asarray(
            scale[:, None] * np.linalg.solve(z.T @ z + _RIDGE * np.eye(z.shape[1]), z.T @ y[rows])
        )

    others = ~np.eye(len(x), dtype=bool)
    predicted = np.array(
        [np.linalg.norm((x - x[n]) @ weights(rows), axis=1) for n, rows in enumerate(others)]
    )
    correlation = np.corrcoef(predicted[others], cdist(y, y)[others])[0, 1]
    if not correlation >= _WEAK:
        warn(
            f"The features predict these judgements poorly (r = {correlation:.2f}), so advice on "
            "what looks alike is weak. Have more triads, of more gestures, judged."
        )
    fitted = weights(np.arange(len(x))) / pdist(y).mean()
    return Regression(Similarity(fitted, simulated_for, tuple(judged.tolist())), float(correlation))


@node("sketch.advise", version=2, title="Advise on gestures")
def advise(
    features: Table,
    model: Similarity,
    *,
    alike: Annotated[float, Range(min=0)] = 0.45,
    confusable: Annotated[float, Range(min=0)] = 5.0,
) -> Advice:
    """Predict how alike gestures look, and name the pairs that are too alike.

    The method is after Long et al. (2001).

    Parameters
    ----------
    features
        From Gesture features, with labels.
    model
        From Fit similarity. One from simulated judgements serves only their own gestures.
    alike
        The distance under which the judges may mix two up, where 1 is the judged gestures' mean.
    confusable
        The Mahalanobis distance under which a recogniser may. It needs several examples of each.

    Returns
    -------
    distances
        Between all pairs, with the labels in alphabetical order.
    advice
        A row for each pair that is predicted to be too alike. It names gestures that nobody judged.
    """
    from scipy.spatial.distance import cdist

    _refuse_others(model.simulated_for, features)
    names, means, numbers = _by_class(features)
    centres, whitening = linear_classifier(features.matrix(RUBINE), numbers)
    seen, computed = (
        cdist(places, places) for places in (means @ model.weights, centres @ whitening)
    )
    to_people, to_computer = seen < alike, (computed < confusable) & (len(numbers) > len(names))
    first, second = np.nonzero(np.triu(to_people | to_computer, 1))
    advice = [
        _advice(model, names[[a, b]].tolist(), to_people[a, b], to_computer[a, b])
        for a, b in zip(first, second, strict=True)
    ]
    gestures = LinearAxis("Gesture", labels=tuple(map(str, names)))
    return Advice(
        Array.of(seen, axes=(gestures, gestures)).labelled("Distance"),
        Table(
            {
                "first": names[first],
                "second": names[second],
                "distance": seen[first, second],
                "advice": np.array(advice, str),
            }
        ),
    )


def _advice(model: Similarity, pair: list[str], to_people: bool, to_computer: bool) -> str:
    sentences = []
    if to_people:
        whose = "simulated" if model.simulated_for else "your" if model.judged else "unknown"
        sentences.append(f"A model of {whose} judges predicts that they look alike.")
        if model.judged:
            unseen = " or ".join(f'"{name}"' for name in pair if name not in model.judged)
            sentences.append(f"Nobody judged {unseen}." if unseen else "Both were judged.")
    if to_computer:
        sentences.append("A recogniser may confuse them.")
    return " ".join(sentences)
