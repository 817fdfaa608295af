"""Training word models, recognising with them, and scoring the result."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Floats,
    LinearAxis,
    Map,
    Range,
    Table,
    node,
    progress,
    suggest,
)
from aflakpy_nodes.signs.hmm import Models
from aflakpy_nodes.signs.recordings import STATIC, Recordings, folded

Rounds = Annotated[int, Range(0, 1000)]

_STATIC_STATES = 3


class Score(NamedTuple):
    accuracy: float
    errors: Table
    sentences: Table


@node("signs.train", version=1, title="Train word models")
def train(
    recordings: Recordings,
    *,
    frames_per_state: Annotated[float, Range(min=1)] = 2.0,
    max_states: Annotated[int, Range(1, 200)] = 30,
    floor: Annotated[float, Range(min=1e-6)] = 1.0,
    weights: str = "",
    viterbi: Rounds = 2,
    baum_welch: Rounds = 4,
) -> Models:
    """Train a left-to-right HMM for each word, and one for the rest between words.

    Parameters
    ----------
    recordings
        With word boundaries.
    frames_per_state
        A word has a state for so many frames of its median length.
    max_states
        The most for a word.
    floor
        The least variance of a state, as a share of the feature's whole variance.
    weights
        Of the streams, as in "left hand: 0.5". By default each is 1.
    viterbi, baum_welch
        Rounds of each, after an even first cut.

    Returns
    -------
    result
        The models.
    """
    examples = [((word,), frames) for item in recordings for word, frames in item.segments()]
    lengths = defaultdict(list)
    for (word,), frames in examples:
        lengths[word].append(len(frames))
    if not any(lengths):
        raise AflakError("The recordings have no words. Annotate them first.")
    words = tuple(sorted(lengths))
    counts = [
        np.clip(
            round(np.median(lengths[word]) / frames_per_state),
            1,
            max_states if word else _STATIC_STATES,
        )
        for word in words
    ]
    everything, total = np.concatenate([frames for _, frames in examples]), sum(counts)
    variance = np.where(everything.std(axis=0) > 0, everything.var(axis=0), 1)
    means, variances = (np.tile(row, (total, 1)) for row in (everything.mean(axis=0), variance))
    models = Models(
        words,
        np.cumsum([0, *counts]),
        means,
        variances,
        np.full(total, 0.5),
        floor * variance,
        _stream_weights(recordings, weights),
        recordings.columns,
    )
    models = models.evenly_cut(examples)
    for done in range(viterbi + baum_welch):
        progress(done, viterbi + baum_welch)
        models = models.reestimated(examples, best_only=done < viterbi)
    return models


def _stream_weights(recordings: Recordings, text: str) -> Floats:
    weights = np.ones(len(recordings.columns))
    for name, _, value in (part.rpartition(":") for part in text.split(",") if part.strip()):
        if (
            name.strip() not in recordings.streams
            or not value.strip().replace(".", "", 1).isdecimal()
        ):
            choices = suggest(name, sorted(set(recordings.streams)))
            raise AflakError(f'Write a stream\'s weight as "NAME: 0.5". {choices}')
        weights[recordings.streams == name.strip()] = float(value)
    return weights


@node("signs.embedded_training", version=1)
def embedded_training(models: Models, recordings: Recordings, *, rounds: Rounds = 2) -> Models:
    """Adjust word models on sentences, of which only the order of the words is used.

    The method is that of Takayama and Takahashi.

    Parameters
    ----------
    models
        From Train word models.
    recordings
        With their words. One with fewer frames than its words have states is passed over.
    rounds
        Of Baum-Welch.

    Returns
    -------
    result
        The adjusted models.
    """
    recordings.expect_columns(models.columns)
    for _ in range(rounds):
        models = models.reestimated(
            ((item.words, item.frames) for item in recordings if item.words), rests=True
        )
    return models


@node("signs.likelihoods", version=1, title="Word likelihoods")
def likelihoods(
    models: Models, recordings: Recordings, *, free_end: bool = False, best_path: bool = False
) -> Map:
    """Score each whole recording under each word's model.

    Parameters
    ----------
    models
        From Train word models.
    recordings
        Of one word each.
    free_end
        Whether a path may end in any state, the last of which is then never left.
    best_path
        Whether to score only Viterbi's path, which is faster.

    Returns
    -------
    result
        Log likelihoods as [recording, word], with the words in alphabetical order.
    """
    from aflakpy_nodes.signs.kernels import forward

    recordings.expect_columns(models.columns)
    stay, leave = (t.copy() for t in models.transitions)
    lasts = models.offsets[1:] - 1
    states = np.arange(len(models.stay))
    leave[lasts], stay[lasts] = -np.inf, 0 if free_end else stay[lasts]
    starts = np.where(np.isin(states, models.offsets), 0, -np.inf)
    skips = np.full(len(states), -1)
    scores = []
    for item in recordings:
        final = forward(
            models.densities(item.frames), states, stay, leave, skips, starts, best_path
        )[-1]
        scores.append(
            (np.maximum if best_path else np.logaddexp).reduceat(final, models.offsets[:-1])
            if free_end
            else final[lasts]
        )
    values = np.array(scores)[:, STATIC in models.words :]
    return Array.of(
        np.where(np.isinf(values), np.nan, values),
        axes=(LinearAxis("Recording"), LinearAxis("Word")),
    )


@node("signs.classify", version=2, title="Recognise one word")
def classify(models: Models, recordings: Recordings) -> Recordings:
    """Take each whole recording as one word, the likeliest, with any rest before and after it.

    Parameters
    ----------
    models
        From Train word models.
    recordings
        Of one word each.

    Returns
    -------
    result
        The recordings with that word, or with none if they are too short for any.
    """
    from aflakpy_nodes.signs.kernels import forward

    recordings.expect_columns(models.columns)
    recordings.warn_of_unknown(models.words)
    words = [word for word in models.words if word]
    chains = [models.chained([word], rests=True) for word in words]
    states, skips, starts, ends = map(np.concatenate, zip(*chains, strict=True))
    edges = np.cumsum([0, *(len(chain[0]) for chain in chains)])
    stay, leave = (values[states] for values in models.transitions)
    leave[edges[1:] - 1] = -np.inf
    found = []
    for item in recordings:
        last = forward(models.densities(item.frames), states, stay, leave, skips, starts, True)[-1]
        scores = np.maximum.reduceat(last + ends, edges[:-1])
        found.append((words[scores.argmax()],) if np.isfinite(scores).any() else ())
    return replace(
        recordings,
        items=tuple(
            replace(item, words=w, spans=None) for item, w in zip(recordings, found, strict=True)
        ),
    )


@node("signs.accuracy", version=2, title="Word accuracy")
def accuracy(found: Recordings, truth: Recordings) -> Score:
    """Compare recognised words with the true ones.

    Parameters
    ----------
    found, truth
        The same recordings. Case is ignored, except in words that were found in two cases.

    Returns
    -------
    accuracy
        (N - D - S - I) / N, which can be negative.
    errors
        The N words, and the deletions, substitutions and insertions.
    sentences
        What was signed and what was found in each recording.
    """
    from rapidfuzz.distance.Levenshtein import editops

    if [item.name for item in found] != [item.name for item in truth]:
        raise AflakError("The two sets are not of the same recordings.")
    spellings = Counter(map(folded, {word for item in found for word in item.words}))

    def compared(words: tuple[str, ...]) -> list[str]:
        return [word if spellings[folded(word)] > 1 else folded(word) for word in words]

    edits = [
        edit.tag
        for a, b in zip(truth, found, strict=True)
        for edit in editops(compared(a.words), compared(b.words))
    ]
    total = sum(len(item.words) for item in truth)
    counts = {
        "words": total,
        "deletions": edits.count("delete"),
        "substitutions": edits.count("replace"),
        "insertions": edits.count("insert"),
    }
    said = {
        name: np.array([" ".join(item.words) for item in each])
        for name, each in (("signed", truth), ("found", found))
    }
    return Score(
        1 - len(edits) / total if total else np.nan,
        Table({name: np.array([count]) for name, count in counts.items()}),
        Table({"recording": np.array([item.name for item in truth])} | said),
    )
