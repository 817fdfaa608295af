"""Reading whole sentences, and tuning for it on sentences that are held out."""

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Range, Seed, Table, node, progress
from aflakpy_nodes.signs.grammar import Grammar, Network
from aflakpy_nodes.signs.hmm import Models
from aflakpy_nodes.signs.recordings import Recording, Recordings

_PENALTY = 0.7  # without a grammar
_GRID = {
    "floor": (1.0, 0.4, 0.16),
    "weight": (0.0, 0.2, 0.4, 0.7, 1.0, 1.5, 2.5),
    "penalty": (-1.0, -0.3, 0.3, 1.0),
}
_MOST_CELLS = 2e7  # states times held-out frames, which bounds the time that the grid takes


class Tuned(NamedTuple):
    models: Models
    grammar: Grammar
    trials: Table


@node("signs.tune", version=1, title="Learn a grammar and tune")
def tune(
    models: Models,
    recordings: Recordings,
    *,
    folds: Annotated[int, Range(2, 100)] = 5,
    seed: Seed = 0,
) -> Tuned:
    """Learn which words follow which, and choose the weights for reading by cross-validation.

    Each fold of the sentences is read with word models and a grammar that are estimated from the
    other folds, over a grid of variance floors, weights of the grammar and penalties for a word.
    The grammar is smoothed after Kneser and Ney (1995).

    Parameters
    ----------
    models
        From Train word models.
    recordings
        The training sentences with their words, and never those that you will test on.
    folds
        How many parts they are divided into. Repeats of a sentence are dealt out in their order.
    seed
        For the division.

    Returns
    -------
    models
        Estimated again, with the best floor.
    grammar
        A bigram grammar, with the best weight and penalty.
    trials
        The held-out word accuracy over the grid. A floor is a share of that of the given models.
    """
    from scipy.ndimage import gaussian_filter

    recordings.expect_columns(models.columns)
    items = [item for item in recordings if item.words]
    if len(items) < 2:
        raise AflakError("A grammar needs at least two recordings with their words.")
    parts = _divided(items, min(folds, len(items)), np.random.default_rng(seed))
    tallies = [models.tallied(((i.words, i.frames) for i in part), rests=True) for part in parts]
    statistics, loops = (np.sum(each, axis=0) for each in zip(*tallies, strict=True))
    errors, words = list[Floats](), 0
    for fold, part in enumerate(parts):
        grammar = Grammar.of(item.words for other in parts if other is not part for item in other)
        cells = np.cumsum([len(item.frames) for item in part]) * len(models.stay)
        held_out = part[: 1 + np.searchsorted(cells, _MOST_CELLS / len(parts))]
        words += sum(len(item.words) for item in held_out)
        for floor in _GRID["floor"]:
            progress(len(errors), len(parts) * len(_GRID["floor"]))
            others = replace(models, floor=floor * models.floor).refitted(
                statistics - tallies[fold][0], loops - tallies[fold][1]
            )
            errors.append(_errors(others, grammar, held_out))
    accuracy = 1 - np.reshape(errors, (-1, *map(len, _GRID.values()))).sum(axis=0) / words
    trials = np.array(list(itertools.product(*_GRID.values())))
    # The middle of a broad peak carries over to new sentences better than a lucky point does.
    best = gaussian_filter(accuracy, (0, 0.6, 0.6), mode="nearest").argmax()
    floor, weight, penalty = trials[best].tolist()
    return Tuned(
        replace(models, floor=floor * models.floor).refitted(statistics, loops),
        replace(Grammar.of(item.words for item in items), weight=weight, penalty=penalty),
        Table(dict(zip(_GRID, trials.T, strict=True)) | {"accuracy": accuracy.ravel()}),
    )


def _divided(
    items: list[Recording], folds: int, random: np.random.Generator
) -> list[list[Recording]]:
    """Return even, shuffled folds. Repeats that were recorded together are held out together."""
    repeats, places = defaultdict(list), np.zeros(len(items))
    for number, item in enumerate(items):
        repeats[item.words].append(number)
    for numbers in repeats.values():
        places[numbers] = (np.arange(len(numbers)) + random.random()) / len(numbers)
    parts = np.array_split(np.argsort(places), folds)
    return [[items[n] for n in random.permutation(part)] for part in parts]


def _errors(models: Models, grammar: Grammar, items: list[Recording]) -> Floats:
    """Count the wrong words at each weight and penalty."""
    from rapidfuzz.distance.Levenshtein import distance

    network = Network(models, grammar)
    grid = list(itertools.product(_GRID["weight"], _GRID["penalty"]))
    errors = np.zeros(len(grid))
    for item in items:
        densities = models.densities(item.frames)
        errors += [distance(item.words, network.best(densities, *pair)[0]) for pair in grid]
    return errors


@node("signs.decode", version=1, title="Recognise sentences")
def decode(
    models: Models,
    recordings: Recordings,
    grammar: Grammar | None = None,
    *,
    penalty: float | None = None,
    weight: Annotated[float, Range(min=0)] | None = None,
) -> Recordings:
    """Find the likeliest run of words and rests in each recording.

    Parameters
    ----------
    models
        From Train word models.
    recordings
        Those to recognise.
    grammar
        From Learn a grammar and tune. Without one, any word is as likely to follow any other.
    penalty
        The log likelihood that each word costs, per feature. Raising it gives fewer insertions. By
        default it is the grammar's, or 0.7 without one.
    weight
        Of the grammar's log probabilities, per feature, in place of its own.

    Returns
    -------
    result
        The recordings, with the words that were found and their boundaries.
    """
    recordings.expect_columns(models.columns)
    recordings.warn_of_unknown(models.words)
    if grammar is None:
        grammar, weight = replace(Grammar.of([[*filter(None, models.words)]]), penalty=_PENALTY), 0
    network, items = Network(models, grammar), []
    for item in recordings:
        words, spans = network.best(
            models.densities(item.frames),
            grammar.weight if weight is None else weight,
            grammar.penalty if penalty is None else penalty,
        )
        items.append(replace(item, words=words, spans=spans))
    return replace(recordings, items=tuple(items))
