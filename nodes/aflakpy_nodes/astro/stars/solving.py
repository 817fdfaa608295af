"""Fits templates to one spectrum, by Gauss-Newton steps in which no weight may be negative.

The model is (1 + a polynomial) x (the shifted and broadened mix) + another polynomial. Each step
solves for all of these at once, from the Gram matrix of one design.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aflakpy import MAD_TO_SIGMA, Floats, Indices
from aflakpy_nodes.astro.fitting.line_model import AT_A_LIMIT, NOT_CONVERGED
from aflakpy_nodes.astro.stars.bank import Bank

_ITERATIONS = 25
_SETTLED, _NEARLY = 0.3, 40.0  # chi-square that a step promises to gain
_OUTLIER = 4.0  # sigmas
_CLIPPINGS = 3
_LONGEST_LAG = 16


class State(NamedTuple):
    shift: float  # km/s
    variance: float  # of the stars' velocities
    mix: Floats  # of the bank's components
    gain: Floats  # the terms of the polynomial that multiplies


class Fit(NamedTuple):
    state: State
    variances: Floats  # of its shift and variance
    chi_square: float  # per degree of freedom
    significance: float  # of the absorption lines, in sigmas
    flags: int
    used: Indices  # the templates that have weight


@dataclass(frozen=True, eq=False)
class Solver:
    """Any thread may fit."""

    bank: Bank
    added: Floats  # [channel, term]
    multiplied: Floats
    limits: tuple[float, float] | None  # the greatest shift and dispersion, unless both are fixed

    def model(self, state: State) -> Floats:
        """Return the stars' light, without the polynomial that is added."""
        light = self.bank.spectrum(state.mix, state.shift, state.variance)
        return np.asarray(light * (1 + self.multiplied @ state.gain))

    def smooth_part(self, y: Floats, roots: Floats) -> Floats:
        """Fit the terms of the polynomial that multiplies, alone. Outliers count for little."""
        terms, weighted = self.multiplied * roots[:, None], y * roots
        middle = np.median(y[roots > 0]) * roots
        weighted = np.clip(weighted, middle - _OUTLIER, middle + _OUTLIER)
        return np.asarray(np.linalg.solve(_steadied(terms.T @ terms), weighted @ terms))

    def fit(self, y: Floats, roots: Floats, state: State) -> Fit:
        """`y` is about 1. `roots` are roughly the inverses of its errors, or 0 where unused."""
        from aflakpy_nodes.astro.stars.kernels import fill_design

        terms = np.hstack([self.added, self.multiplied])
        free, gains = 2 + terms.shape[1], slice(2 + self.added.shape[1], 2 + terms.shape[1])
        components = np.empty((len(y), len(state.mix)))
        design = np.empty((len(y), free + len(state.mix) + 1))
        offsets: Floats = np.zeros(self.added.shape[1])
        roots, clippings = roots.copy(), 0
        stepper, flags = _Stepper(self.bank, self.limits), NOT_CONVERGED
        for _ in range(_ITERATIONS):
            found = self.bank.evaluated(state.mix, state.shift, state.variance, components)
            found[1:] *= self.limits is not None
            factors = 1 + self.multiplied @ state.gain
            fill_design(design, roots, y, found, factors, terms, len(offsets), components)
            gram = design.T @ design
            step = _Step(gram, self.bank.mixes, gains, state)
            residuals = design @ step.solution
            freedom = max(1, np.count_nonzero(roots) - free - len(step.used))
            scale = float(residuals @ residuals) / freedom + 1e-12
            state, forgone = stepper.moved(state, step.solution[:2])
            now = np.concatenate([[0, 0], offsets, 0 * state.gain, state.mix, [-1]])
            gained = now @ gram @ now + state.gain @ state.gain - step.cost
            promised = (gained - forgone @ gram[:2, :2] @ forgone) / scale
            is_clipped = promised < _NEARLY and clippings < _CLIPPINGS and _clip(roots, residuals)
            if promised < _SETTLED * (1 if self.limits else 10) and not is_clipped:
                flags = AT_A_LIMIT * stepper.is_at_a_limit
                break
            clippings, offsets = clippings + is_clipped, step.solution[2 : gains.start]
            state = state._replace(
                mix=step.solution[free:-1], gain=state.gain + step.solution[gains]
            )
        lags = _correlations(residuals * (roots > 0))
        variances = self._variances(design, gram, step, lags) if self.limits else np.zeros(2)
        significance = math.sqrt(step.power / scale / (1 + 2 * sum(lags)))
        return Fit(state, variances * scale, scale, significance, flags, step.used)

    def model_variances(self, fit: Fit, roots: Floats, probes: Floats) -> Floats:
        """Return those of some weighted sums of the stars' light, given as `[channel, sum]`."""
        state, components = fit.state, np.empty((len(roots), len(fit.state.mix)))
        light = self.bank.evaluated(state.mix, state.shift, state.variance, components)[0]
        templates = components @ self.bank.mixes[:, fit.used]
        factors = 1 + self.multiplied @ state.gain
        slopes = np.hstack([self.multiplied * light[:, None], templates * factors[:, None]])
        design = np.hstack([slopes, self.added]) * roots[:, None]
        sums = np.pad(slopes.T @ probes, [(0, self.added.shape[1]), (0, 0)])
        return np.asarray(np.sum(sums * np.linalg.solve(_steadied(design.T @ design), sums), 0))

    def _variances(self, design: Floats, gram: Floats, step: "_Step", lags: list[float]) -> Floats:
        """The polynomials and the templates in use are free, and channels may share noise."""
        free, size = len(gram) - len(self.bank.mixes) - 1, len(gram)
        chosen = np.zeros((size, free + len(step.used)))
        chosen[:free, :free], chosen[free:-1, free:] = np.eye(free), self.bank.mixes[:, step.used]
        normal = _steadied(chosen.T @ gram @ chosen)
        responses = design @ (chosen @ np.linalg.solve(normal, np.eye(len(normal), 2)))
        total = np.sum(responses**2, axis=0)
        for lag, correlation in enumerate(lags, 1):
            total += 2 * correlation * np.sum(responses[:-lag] * responses[lag:], axis=0)
        return np.where(total > 0, total, np.inf)


class _Stepper:
    """Takes as much of each step in shift and variance as can be trusted."""

    def __init__(self, bank: Bank, limits: tuple[float, float] | None) -> None:
        self._bank, self._limits, self._least = bank, limits, bank.least_variance + 1
        self._last, self._asked, self._longest = np.zeros(2), np.zeros(2), np.full(2, np.inf)
        self.is_at_a_limit = False

    def moved(self, state: State, step: Floats) -> tuple[State, Floats]:
        """Return the new state, and the part of the step that there is no hope of taking."""
        if self._limits is None:
            return state, np.zeros(2)
        # A step that turns back by about as much as the last has overshot, and is halved.
        last = np.abs(self._last)
        is_back = (step * self._last < 0) & (np.abs(step) < 4 * self._asked)
        self._longest = np.where(is_back, last / 2, 1.5 * self._longest)
        whole, here = state.variance - self._least + self._bank.sharpest, np.array(state[:2])
        allowed = np.clip(step, (-math.sqrt(whole), -whole / 2), (math.sqrt(whole), whole))
        wanted = here + np.clip(allowed, -self._longest, self._longest)
        farthest, widest = self._limits
        there = np.clip(wanted, (-farthest, self._least), (farthest, widest**2))
        self._last, self._asked = there - here, np.abs(step)
        self.is_at_a_limit = bool((there != wanted).any())
        forgone = (step - self._last) * (is_back | (there != wanted))
        return state._replace(shift=there[0], variance=there[1]), forgone


class _Step:
    """Solves one linear problem: the free columns are eliminated, and then the weights found.

    Each term of the polynomial that multiplies has a prior of 0 and 1 sigma. It may not change the
    model's scale, since the weights could then make up for it by being negative in effect.
    """

    def __init__(self, gram: Floats, mixes: Floats, gains: slice, state: State) -> None:
        from scipy.linalg.lapack import dpotrf, dtrtrs
        from scipy.optimize import nnls

        free, matrix, each = gains.stop, _steadied(gram), np.arange(gains.start, gains.stop)
        gain, along = state.gain, gram[gains, free:-1] @ state.mix
        light = state.mix @ gram[free:-1, free:-1] @ state.mix
        matrix[gains, gains] += 100 * np.outer(along, along) / (light + 1e-30)
        matrix[each, each] += 1
        matrix[gains, -1] -= gain
        matrix[-1, -1] += gain @ gain
        root = dpotrf(matrix)[0]
        weights, misfit = nnls(root[free:-1, free:-1] @ mixes, root[free:-1, -1], maxiter=3000)
        mix = mixes @ weights
        others = dtrtrs(root[:free, :free], root[:free, -1] - root[:free, free:-1] @ mix)[0]
        self.solution: Floats = np.concatenate([others, mix, [-1]])
        self.used = np.flatnonzero(weights)
        self.power = max(0.0, root[free:-1, -1] @ root[free:-1, -1] - misfit**2)  # of the templates
        after = gain + others[gains]
        self.cost = float(self.solution @ gram @ self.solution + after @ after)


def _steadied(gram: Floats) -> Floats:
    """Make it positive definite, though a column is empty or repeats others."""
    diagonal = np.diagonal(gram)
    return np.asarray(gram + np.diag(np.where(diagonal > 0, 1e-11 * diagonal, 1)))


def _correlations(residuals: Floats) -> list[float]:
    """Return them at lags 1, 2 and so on, while they are more than chance gives.

    They are not taken from the data's noise, since the templates' mismatch is part of them.
    """
    power, chance = residuals @ residuals + 1e-300, 1.5 / math.sqrt(len(residuals))
    each = (float(residuals[:-lag] @ residuals[lag:] / power) for lag in range(1, _LONGEST_LAG))
    return list(itertools.takewhile(lambda correlation: correlation > chance, each))


def _clip(roots: Floats, residuals: Floats) -> bool:
    """Take the outliers' weights away, and return whether there were enough to matter."""
    sizes = np.abs(residuals)
    limit = _OUTLIER * MAD_TO_SIGMA * np.median(sizes[roots > 0])
    is_outlier = sizes > max(limit, 1e-3 * roots.max())
    roots[is_outlier] = 0
    return bool(np.sum(sizes[is_outlier] ** 2) > 3 * limit**2)
