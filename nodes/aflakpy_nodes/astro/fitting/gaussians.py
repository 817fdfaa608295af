"""Fits Gaussians on a linear background to many spectra: a search for a start, then
Levenberg-Marquardt. Importing this compiles it, or loads what was compiled before.

The parameters are the background's terms, then the fluxes, then a position and a width for each
group of components that move together.
"""

import math
from typing import Any

import numpy as np

from aflakpy import compiled
from aflakpy_nodes.astro.fitting.line_model import (
    AT_A_LIMIT,
    FIXED_LORENTZIAN,
    GAUSSIAN,
    NOT_CONVERGED,
    TOO_FEW_CHANNELS,
    LineModel,
)

_ITERATIONS = 200
_TOLERANCE = 1e-10  # of chi-square
_ROUNDING = 1e-26  # of the data's own sum of squares, below which a fit is exact
_LEAST_SEEN = 0.4  # of a line's channels, for its flux to be known
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@compiled
def fit_spectra(
    model: LineModel, values: Any, weights: Any, bands: Any
) -> tuple[Any, Any, Any, Any, Any]:
    """Return the parameters, their variances, chi-square per degree of freedom, flags, and the
    chi-square that is left over the lines' own.

    Blanks have weight 0. `bands[lag, n]` is the correlation of channel n with n + lag.
    """
    count, size = len(values), len(model.lower)
    parameters, variances = np.full((count, size), np.nan), np.full((count, size), np.nan)
    chi_square, flags = np.full(count, np.nan), np.full(count, TOO_FEW_CHANNELS)
    terms, misfit = model.basis.shape[1], np.zeros(count)
    first_moving = terms + model.fluxes
    first_prior = first_moving - model.priors
    for n in range(count):
        y, w, p = values[n], weights[n], parameters[n]
        if np.count_nonzero(w) <= size:
            continue
        p[:first_moving], p[first_moving:] = 0.0, model.upper[first_moving:]
        p[first_moving::2] = (model.lower[first_moving::2] + model.upper[first_moving::2]) / 2
        free, residual = np.arange(size) < terms, np.empty(len(y))
        free[first_prior:first_moving] = True
        matrix, gradient = np.empty((size, size)), np.empty(size)
        _minimise(model, y, w, p, free, matrix, gradient, residual, 1)
        for group in range(model.group.max() + 1):
            _search(model, residual, w, p, group)
            for k in np.flatnonzero(model.group == group):
                free[terms + model.flux[k]] = True
            free[first_moving + 2 * group : first_moving + 2 * group + 2] = True
            chi_square[n], has_converged = _minimise(
                model, y, w, p, free, matrix, gradient, residual, _ITERATIONS
            )
        at_limit = (p <= model.lower) | (p >= model.upper)
        flags[n] = NOT_CONVERGED * (not has_converged) + AT_A_LIMIT * at_limit[first_moving:].any()
        power = 1e-300
        for i in range(terms, first_prior):
            power += p[i] ** 2 * matrix[i, i]
        misfit[n] = chi_square[n] / power
        step, slopes, absorbed = np.empty(size), np.empty((size, len(y))), float(size)
        if len(bands) > 1:
            _linearise(model, y, w, p, matrix, gradient, residual, slopes)
            slopes *= np.sqrt(w)
        for i in range(0 if len(bands) > 1 else terms, size):
            gradient[:] = np.arange(size) == i
            if not at_limit[i] and _solve(matrix, gradient, ~at_limit, 0.0, step):
                variances[n, i] = step[i]
                if len(bands) > 1:
                    variances[n, i], share = _with_correlation(slopes, step, i, bands)
                    absorbed += share - 1
        for j in range(model.fluxes - model.priors):
            if _share_seen(model, w, p, j) < _LEAST_SEEN:
                variances[n, terms + j] = np.inf
        chi_square[n] /= max(1.0, np.count_nonzero(w) - absorbed)
    return parameters, variances, chi_square, flags, misfit


@compiled
def _share_seen(model: LineModel, w: Any, p: Any, flux: int) -> float:
    """Return how much of the core of a line's first component falls on valid channels."""
    k = np.argmax(model.flux == flux)
    at = model.basis.shape[1] + model.fluxes + 2 * model.group[k]
    centre = model.origin[k] + model.pace[k] * p[at]
    reach = 1.5 * abs(model.pace[k]) * math.hypot(p[at + 1], model.blur[k])
    first = max(0, np.searchsorted(model.x, centre - reach) - 1)
    last = min(len(w) - model.priors, np.searchsorted(model.x, centre + reach) + 1)
    return np.count_nonzero(w[first:last]) / max(1, last - first)


@compiled
def _with_correlation(slopes: Any, inverse: Any, index: int, bands: Any) -> tuple[float, float]:
    """Return a parameter's variance, and the chi-square that fitting it takes away.

    `inverse` is its row of the inverse of the normal matrix.
    """
    response = np.zeros(slopes.shape[1])
    for j in range(len(slopes)):
        for i in range(len(response)):
            response[i] += inverse[j] * slopes[j, i]
    spread = response.copy()
    for lag in range(1, len(bands)):
        for i in range(len(response) - lag):
            spread[i] += bands[lag, i] * response[i + lag]
            spread[i + lag] += bands[lag, i] * response[i]
    return np.sum(response * spread), np.sum(slopes[index] * spread)


@compiled
def _search(model: LineModel, residual: Any, w: Any, p: Any, group: int) -> None:
    """Start a group where a matched filter gains most, trying each width an octave apart."""
    terms = model.basis.shape[1]
    at = terms + model.fluxes + 2 * group
    members = np.flatnonzero((model.group == group) & (model.flux < model.fluxes - model.priors))
    signal, norm = np.empty(model.fluxes), np.empty(model.fluxes)
    best, width = -1.0, min(3 * model.lower[at + 1], 0.9 * model.upper[at + 1])
    # A filter that spans two lines would count their light twice.
    widest = model.upper[at + 1]
    for k in members:
        for other in members:
            if model.flux[other] != model.flux[k]:
                gap = abs((model.origin[other] - model.origin[k]) / model.pace[k])
                widest = min(widest, max(gap / 3, 1.01 * width))
    while width < widest:
        steps = max(1, math.ceil((model.upper[at] - model.lower[at]) / width))
        for step in range(steps):
            position = model.lower[at] + (step + 0.5) / steps * (model.upper[at] - model.lower[at])
            signal[:], norm[:] = 0.0, 1e-300
            for k in members:
                centre = model.origin[k] + model.pace[k] * position
                sigma = abs(model.pace[k]) * math.hypot(width, model.blur[k])
                i = np.searchsorted(model.x, centre - 3 * sigma)
                while i < len(w) and model.x[i] < centre + 3 * sigma:
                    # Near enough to a Gaussian, without the cost of an exponential.
                    shape = (1 - ((model.x[i] - centre) / sigma) ** 2 / 9) ** 4
                    shape *= model.ratio[k] / (sigma * _ROOT_TWO_PI)
                    signal[model.flux[k]] += w[i] * shape * residual[i]
                    norm[model.flux[k]] += w[i] * shape * shape
                    i += 1
            gain = 0.0
            for j in range(model.fluxes):
                gain += signal[j] ** 2 / norm[j] * (signal[j] * model.sign > 0)
            if gain > best:
                best, p[at], p[at + 1] = gain, position, width
                for k in members:
                    p[terms + model.flux[k]] = signal[model.flux[k]] / norm[model.flux[k]]
        width *= 2


@compiled
def _minimise(
    model: LineModel,
    y: Any,
    w: Any,
    p: Any,
    free: Any,
    matrix: Any,
    gradient: Any,
    residual: Any,
    iterations: int,
) -> tuple[float, bool]:
    """Improve `p` in place, and leave the normal equations and the residual as they are there."""
    trial, step, moving = p.copy(), np.empty(len(p)), free.copy()
    new_matrix, new_gradient, new_residual = matrix.copy(), gradient.copy(), residual.copy()
    slopes = np.empty((len(p), len(y)))
    chi_square, damping = _linearise(model, y, w, p, matrix, gradient, residual, slopes), 1e-4
    rounding = _ROUNDING * np.sum(w * y * y)
    for _ in range(iterations):
        for i in range(len(p)):  # a parameter that presses against its limit rests there
            presses = p[i] >= model.upper[i] if gradient[i] > 0 else p[i] <= model.lower[i]
            moving[i] = free[i] and not presses
        if _solve(matrix, gradient, moving, damping, step):
            promised = 0.0
            for i in range(len(p)):
                trial[i] = min(max(p[i] + step[i], model.lower[i]), model.upper[i])
                promised += step[i] * gradient[i]
            if promised <= _TOLERANCE * chi_square + rounding:
                return chi_square, True
            new = _linearise(model, y, w, trial, new_matrix, new_gradient, new_residual, slopes)
            if new < chi_square:
                p[:], matrix[:], gradient[:], residual[:] = (
                    trial,
                    new_matrix,
                    new_gradient,
                    new_residual,
                )
                chi_square, damping = new, max(damping / 5, 1e-12)
                continue
        damping = max(10 * damping, 1e-3)
        if damping > 1e12:  # no step helps, as at an exact fit
            return chi_square, True
    return chi_square, False


@compiled
def _linearise(
    model: LineModel, y: Any, w: Any, p: Any, matrix: Any, gradient: Any, residual: Any, slopes: Any
) -> float:
    terms, channels = model.basis.shape[1], len(y)
    slopes[:] = 0.0
    for i in range(channels):
        residual[i] = y[i]
        for j in range(terms):
            slopes[j, i] = model.basis[i, j]
            residual[i] -= p[j] * model.basis[i, j]
    for j in range(1, model.priors + 1):
        slopes[terms + model.fluxes - j, channels - j] = 1.0
        residual[channels - j] -= p[terms + model.fluxes - j]
    for k in range(len(model.origin)):
        flux, at = terms + model.flux[k], terms + model.fluxes + 2 * model.group[k]
        own = p[at + 1] if model.form[k] == GAUSSIAN else 0.0
        width, is_lorentzian = math.hypot(own, model.blur[k]), model.form[k] == FIXED_LORENTZIAN
        centre, sigma = model.origin[k] + model.pace[k] * p[at], abs(model.pace[k]) * width
        reach = sigma * (30 if is_lorentzian else 8 if own else 5)
        height = model.ratio[k] / (sigma * (math.pi if is_lorentzian else _ROOT_TWO_PI))
        for i in range(
            np.searchsorted(model.x, centre - reach), np.searchsorted(model.x, centre + reach)
        ):
            offset = (model.x[i] - centre) / sigma
            if is_lorentzian:
                shape = height / (1 + offset * offset)
                slope = 2 * offset / (1 + offset * offset)
            else:
                shape, slope = height * math.exp(-0.5 * offset * offset), offset
            residual[i] -= p[flux] * shape
            slopes[flux, i] += shape
            slopes[at, i] += p[flux] * shape * slope * model.pace[k] / sigma
            slopes[at + 1, i] += p[flux] * shape * (offset * offset - 1) * own / (width * width)
    for a in range(len(p)):
        for b in range(a + 1):
            total = 0.0
            for i in range(channels):
                total += w[i] * slopes[a, i] * slopes[b, i]
            matrix[a, b] = total
        total = 0.0
        for i in range(channels):
            total += w[i] * slopes[a, i] * residual[i]
        gradient[a] = total
    total = 0.0
    for i in range(channels):
        total += w[i] * residual[i] ** 2
    return total


@compiled
def _solve(matrix: Any, right: Any, moving: Any, damping: float, step: Any) -> bool:
    """Solve by Cholesky for the moving parameters, from the lower triangle. False if singular."""
    size = len(right)
    root = np.zeros((size, size))
    step[:] = 0.0
    for i in range(size):
        if not (moving[i] and matrix[i, i] > 0):
            continue
        for j in range(i + 1):
            total = matrix[i, j] * (1 + damping * (i == j))
            for k in range(j):
                total -= root[i, k] * root[j, k]
            if j < i:
                root[i, j] = total / root[j, j] if root[j, j] else 0.0
            elif not total > 1e-14 * matrix[i, i]:
                return False
            else:
                root[i, i] = math.sqrt(total)
        step[i] = right[i]
        for k in range(i):
            step[i] -= root[i, k] * step[k]
        step[i] /= root[i, i]
    for i in range(size - 1, -1, -1):
        if root[i, i]:
            for k in range(i + 1, size):
                step[i] -= root[k, i] * step[k]
            step[i] /= root[i, i]
    return True
