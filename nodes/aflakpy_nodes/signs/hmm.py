"""Left-to-right word models with a diagonal Gaussian in each state, and their re-estimation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from aflakpy import AflakError, Floats, Indices, value_type
from aflakpy_nodes.signs.recordings import STATIC

_LEAST_CHANCE = 0.02  # of staying and of leaving

Example = tuple[Sequence[str], Floats]


@value_type("signs.Models")
@dataclass(frozen=True, eq=False)
class Models:
    """The states of all words lie in one list, where word n's start at `offsets[n]`."""

    words: tuple[str, ...]
    offsets: Indices
    means: Floats
    variances: Floats
    stay: Floats
    floor: Floats
    weights: Floats  # of each column's stream
    columns: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Models of {sum(map(bool, self.words))} words, with {len(self.stay):,} states"

    @cached_property
    def transitions(self) -> tuple[Floats, Floats]:
        return np.log(self.stay), np.log1p(-self.stay)

    @cached_property
    def _terms(self) -> Floats:
        precision = self.weights / self.variances
        constant = -0.5 * (
            self.means**2 * precision + self.weights * np.log(2 * np.pi * self.variances)
        ).sum(axis=1)
        return np.column_stack([constant, self.means * precision, -0.5 * precision])

    def densities(self, frames: Floats, states: Indices | slice = slice(None)) -> Floats:
        """Return the log density of each frame in each state, as [frame, state]."""
        return _powers(frames) @ self._terms[states].T

    def states(self, word: str) -> Indices:
        if word not in self.words:
            raise AflakError(f'There is no model of "{word}". Train on an example of it first.')
        number = self.words.index(word)
        return np.arange(self.offsets[number], self.offsets[number + 1])

    def refitted(self, statistics: Floats, loops: Floats) -> Self:
        """Return the model that fits the statistics.

        `statistics` has each state's count, sums and sums of squares. Unseen states are kept.
        """
        counts, width = statistics[:, :1], len(self.columns)
        is_seen, average = counts > 1e-3, statistics / np.maximum(counts, 1e-3)
        means = np.where(is_seen, average[:, 1 : 1 + width], self.means)
        variances = np.where(
            is_seen, np.maximum(average[:, 1 + width :] - means**2, self.floor), self.variances
        )
        stay = np.clip(loops / np.maximum(counts[:, 0], 1e-3), _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return replace(
            self, means=means, variances=variances, stay=np.where(is_seen[:, 0], stay, self.stay)
        )

    def evenly_cut(self, examples: Iterable[Example]) -> Self:
        statistics, loops = self._blank()
        for (word,), frames in examples:
            states = self.states(word)
            owners = states[np.arange(len(frames)) * len(states) // len(frames)]
            np.add.at(statistics, owners, _powers(frames))
            np.add.at(loops, owners[1:], owners[1:] == owners[:-1])
        return self.refitted(statistics, loops)

    def reestimated(
        self, examples: Iterable[Example], *, best_only: bool = False, rests: bool = False
    ) -> Self:
        """One round of Baum-Welch, or of Viterbi training, on words that follow one another."""
        return self.refitted(*self.tallied(examples, best_only=best_only, rests=rests))

    def tallied(
        self, examples: Iterable[Example], *, best_only: bool = False, rests: bool = False
    ) -> tuple[Floats, Floats]:
        """Return what `refitted` takes. The tallies of several sets of examples add up."""
        from aflakpy_nodes.signs.kernels import occupancy

        statistics, loops = self._blank()
        for words, frames in examples:
            states, skips, starts, ends = self.chained(words, rests)
            stay, leave = (values[states] for values in self.transitions)
            shares, stays = occupancy(
                self.densities(frames, states),
                np.arange(len(states)),
                stay,
                leave,
                skips,
                starts,
                ends,
                best_only,
            )
            np.add.at(statistics, states, shares.T @ _powers(frames))
            np.add.at(loops, states, stays)
        return statistics, loops

    def chained(self, words: Sequence[str], rests: bool) -> tuple[Indices, Indices, Floats, Floats]:
        """Return states, skips, starts and ends. A rest may or may not lie around each word."""
        rest = self.states(STATIC) if rests and STATIC in self.words else np.zeros(0, np.intp)
        parts = [rest, *(part for word in words for part in (self.states(word), rest))]
        states, firsts = np.concatenate(parts), np.cumsum(list(map(len, parts)))[:-1:2]
        skips, (starts, ends) = np.full(len(states), -1), np.full((2, len(states)), -np.inf)
        if len(rest):
            skips[firsts[1:]] = firsts[1:] - len(rest) - 1
        starts[[0, len(rest)]] = ends[[-1, -1 - len(rest)]] = 0
        return states, skips, starts, ends

    def _blank(self) -> tuple[Floats, Floats]:
        return np.zeros((len(self.stay), 1 + 2 * len(self.columns))), np.zeros(len(self.stay))


def _powers(frames: Floats) -> Floats:
    return np.column_stack([np.ones(len(frames)), frames, frames**2])
