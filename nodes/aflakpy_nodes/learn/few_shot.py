"""Classifier aggregation: features from several independently trained classifiers, side by side."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Images,
    Pictures,
    Range,
    Seed,
    Table,
    Unit,
    ensure_room,
    memoised,
    node,
    progress,
    scene,
    value_type,
    warn,
)
from aflakpy_nodes.learn.backbones import described
from aflakpy_nodes.learn.drawings import are_drawn, is_drawn
from aflakpy_nodes.learn.model import Ensemble, Epochs, Members, colours_of, need_torch

_BATCH, _RATE = 128, 3e-3
_PATCHES = 256  # that a pretrained network cuts a picture into
_WAYS, _RANKED = 20, 10


@value_type("learn.Embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    features: NDArray[np.float32]  # [member, picture, feature]
    labels: NDArray[np.str_]

    def __repr__(self) -> str:
        return "Features from {} members, of {:,} pictures, {} each".format(*self.features.shape)


@value_type("learn.Accuracies")
@dataclass(frozen=True, eq=False)
class Accuracies:
    together: NDArray[np.float64]
    intervals: NDArray[np.float64]
    alone: NDArray[np.float64]

    def scene(self, view: scene.View) -> scene.Scene:
        members = np.arange(1.0, len(self.alone) + 1)
        layers = (
            scene.Curve(members, self.together, self.intervals, "together"),
            scene.Points(members, self.alone, label="each alone"),
        )
        return scene.Scene(layers, scene.SceneAxis("Members"), scene.SceneAxis("Accuracy"))


class Classified(NamedTuple):
    label: str
    ranking: Table


class Episodes(NamedTuple):
    accuracy: float
    interval: float
    table: Table
    curve: Accuracies


@node("learn.train_ensemble", version=1)
def train_ensemble(
    pictures: Pictures,
    *,
    members: Members = 4,
    epochs: Epochs = 3,
    side: Annotated[int, Range(16, 256), Unit("pixels")] = 28,
    turn: Annotated[float, Range(0, 180), Unit("deg")] = 12.0,
    shift: Annotated[float, Range(0, 0.5)] = 0.08,
    seed: Seed = 0,
) -> Ensemble:
    """Train four-block classifiers, each on its own, with early stopping. Needs the extra "learn".

    Members are kept in the disk cache one by one, so asking for more trains only the new ones. The
    method is ClassAgg (Kikuchi and Ozasa).

    Parameters
    ----------
    pictures
        Labelled pictures, of other classes than those to be recognised later.
    members
        How many classifiers.
    epochs
        The most for each. A fifth of the pictures, up to 3,000, is held out to decide.
    side
        To which pictures are resized.
    turn, shift
        How far each is turned, in degrees, and shifted and stretched, as a share of its side, anew
        in every epoch.
    seed
        For the weights and the batches.

    Returns
    -------
    result
        The classifiers, without their last layer.
    """
    need_torch()
    from aflakpy_nodes.learn import training

    names, classes = np.unique(pictures.labels, return_inverse=True)
    if len(names) < 2:
        raise AflakError("Training needs at least two classes: a subfolder for each.")
    # For each pixel of a batch, the first block keeps its features several times over.
    ensure_room((1000 * _BATCH + 24 * len(pictures)) * side**2, f"Training at {side} pixels")
    stack = pictures.stacked(side, 3 if any(image.ndim == 3 for image in pictures.images) else 1)
    found = []
    for number in range(members):
        course = training.Course(
            "four-block", epochs, _BATCH, _RATE, (seed, number), partial(_report, number, members)
        )
        train = partial(training.classifier, course, stack, classes, turn, shift)
        found.append(memoised((stack, classes, epochs, turn, shift, seed, number), train))
    return Ensemble(tuple(found))


def _report(member: int, members: int, share: float) -> None:
    progress(member + share, members)


@node("learn.embed", version=1, title="Aggregate features")
def embed(ensemble: Ensemble, pictures: Pictures) -> Embedding:
    """Describe pictures by the features of every member. Needs the extra "learn".

    Parameters
    ----------
    ensemble
        From Train ensemble, Pretrained network or Choose features.
    pictures
        Of any classes.

    Returns
    -------
    result
        The features.
    """
    if ensemble.is_pretrained:
        found = described(ensemble.members[0], pictures.images, _PATCHES)
        return Embedding(np.array([[each.whole for each in found]]), pictures.labels)
    need_torch()
    from aflakpy_nodes.learn.training import applied

    stack = pictures.stacked(ensemble.members[0].side, ensemble.members[0].colours)
    return Embedding(
        np.array([applied(member, stack) for member in ensemble.members]), pictures.labels
    )


@node("learn.match", version=1, title="Match to examples")
def match(examples: Embedding, queries: Embedding) -> Table:
    """Give each query the label of the example nearest to it, by the cosine of their features.

    Parameters
    ----------
    examples, queries
        From one ensemble.

    Returns
    -------
    result
        For each query, its label, the predicted one and the cosine.
    """
    cosines = _likeness(examples, queries)
    return Table(
        {
            "label": queries.labels,
            "predicted": examples.labels[cosines.argmax(axis=1)],
            "cosine": cosines.max(axis=1),
        }
    )


@node("learn.classify", version=1, title="Classify by examples", measures=True)
def classify(image: Images, ensemble: Ensemble, examples: Embedding) -> Classified:
    """Give a picture the label of the example nearest to it. Needs the extra "learn".

    Parameters
    ----------
    image
        In colour or grey, from 0 to 1 or in 8 or 16 bits.
    ensemble
        The one that described the examples.
    examples
        From Aggregate features. One of each class is enough.

    Returns
    -------
    label
        The nearest class, even for a picture that belongs to none.
    ranking
        The ten nearest classes, with the cosine to the nearest example of each.
    """
    if len(classes := set(map(str, examples.labels))) < 2:
        raise AflakError(
            f"The examples need at least two classes, but have only {', '.join(classes)!r:.80}. "
            "Give each class a subfolder, or name the files CLASS.jpg or CLASS_anything.jpg."
        )
    query = Pictures((colours_of(image)[0],), np.array(["query"]))
    [cosines] = _likeness(examples, embed(ensemble, query))
    order = np.argsort(-cosines, kind="stable")
    best = order[np.sort(np.unique(examples.labels[order], return_index=True)[1])][:_RANKED]
    ranking = Table({"label": examples.labels[best], "cosine": cosines[best]})
    if is_drawn(image) and not are_drawn(examples.labels):
        warn("The picture to classify is invented, and of none of these classes. Give yours.")
        return Classified("none", ranking)
    return Classified(str(examples.labels[best[0]]), ranking)


def _likeness(examples: Embedding, queries: Embedding) -> NDArray[np.float32]:
    if examples.features.shape[::2] != queries.features.shape[::2]:
        raise AflakError("The examples and the queries were described by different ensembles.")
    return np.asarray(_cosines(queries.features, examples.features)[0][-1])


def _cosines(
    queries: NDArray[np.float32], examples: NDArray[np.float32]
) -> list[NDArray[np.float32]]:
    """Return [member, query, example], for the members up to each together, and for each alone."""
    terms = (
        queries @ examples.swapaxes(1, 2),
        np.square(queries).sum(2)[:, :, None],
        np.square(examples).sum(2)[:, None],
    )
    return [
        dot / np.sqrt(a * b + 1e-30) for dot, a, b in ([t.cumsum(axis=0) for t in terms], terms)
    ]


@node("learn.episodes", version=1, title="Few-shot episodes", measures=True)
def episodes(
    embedding: Embedding,
    *,
    ways: Annotated[int, Range(min=2)] | None = None,
    shots: Annotated[int, Range(min=1)] = 1,
    count: Annotated[int, Range(2, 1_000_000)] = 1000,
    seed: Seed = 0,
) -> Episodes:
    """Measure how well new classes are recognised from a few examples of each.

    Parameters
    ----------
    embedding
        Of classes that the ensemble has not seen.
    ways
        How many classes an episode has. Each gives one query. If empty, 20, or as many as there
        are with a picture to spare.
    shots
        How many examples of each.
    count
        How many episodes.
    seed
        For drawing them.

    Returns
    -------
    accuracy
        Of the whole ensemble.
    interval
        Half the width of its 95% confidence interval.
    table
        For each number of members, the same two, and the accuracy of the last of them alone.
    curve
        That table as a plot.
    """
    classes = [np.flatnonzero(embedding.labels == name) for name in np.unique(embedding.labels)]
    classes, random = [rows for rows in classes if len(rows) > shots], np.random.default_rng(seed)
    if ways is None:
        ways = min(_WAYS, len(classes))
        if ways < 2:
            warn(f"The accuracy is unknown: it takes two classes of over {shots} pictures each.")
            return _summary(*np.full((3, len(embedding.features)), np.nan))
        if ways < _WAYS:
            warn(f"The accuracy is {ways}-way, since no more classes have a picture to spare.")
    if len(classes) < ways:
        raise AflakError(
            f"Only {len(classes)} classes have more than {shots} pictures, and {ways} are needed."
        )
    scores = []
    for done in range(count):
        progress(done, count)
        drawn = np.array(
            [
                random.permutation(classes[c])[: shots + 1]
                for c in random.choice(len(classes), ways, replace=False)
            ]
        )
        cosines = np.array(
            _cosines(
                embedding.features[:, drawn[:, 0]], embedding.features[:, drawn[:, 1:].ravel()]
            )
        )
        scores.append((cosines.argmax(axis=-1) // shots == np.arange(ways)).mean(axis=-1))
    together, alone = np.mean(scores, axis=0)
    return _summary(together, 1.96 * np.std(scores, axis=0, ddof=1)[0] / np.sqrt(count), alone)


def _summary(
    together: NDArray[np.float64], intervals: NDArray[np.float64], alone: NDArray[np.float64]
) -> Episodes:
    table = {
        "members": np.arange(1, len(alone) + 1),
        "accuracy": together,
        "interval": intervals,
        "alone": alone,
    }
    return Episodes(
        float(together[-1]),
        float(intervals[-1]),
        Table(table),
        Accuracies(together, intervals, alone),
    )
