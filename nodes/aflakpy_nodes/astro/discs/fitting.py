"""Finds the disc that a velocity field shows, with no first guess."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from aflakpy import Floats, progress
from aflakpy_nodes.astro.discs.field import Field, Mask
from aflakpy_nodes.astro.discs.model import Disc
from aflakpy_nodes.astro.discs.scatter import Scatter, cauchy, excess
from aflakpy_nodes.astro.discs.solving import Given, Problem

_TRIAL_POINTS, _TRIAL_KNOTS, _KNOTS, _BENDS = 600, 6, 16, 7
_ROUNDS, _GROWTH = 5, 1.15  # the second is the most that the radius gains in a round
_SPARSE = 0.12  # of the cover of the inner disc
_NEARLY_ALL = 0.9
_CURVED = 70.0  # what a disc must gain in chi-squared over a solid body; noise can gain half that
_AS_CLOSE = 1.3  # times the disc's chi-squared, for a solid body to look no worse
_VAGUE = 0.12  # the relative error of the inclination's sine, past which it is not told
_OUTLINE_ERROR = 0.08  # in the ratio of its axes
_ROUNDEST, _ALIGNED = 0.85, math.radians(15)  # for an outline to be a disc's, not an instrument's


class Tilt(NamedTuple):
    """The cosine of the inclination: its median, and one standard deviation to either side."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, cosine: float, error: float) -> "Tilt":
        """Keep what lies between 0 and 1, where discs that are turned at random lie evenly."""
        measured = NormalDist(min(cosine, 1), math.hypot(error, max(cosine - 1, 1e-9)))
        first, last = measured.cdf(0), measured.cdf(1)
        return cls(*(measured.inv_cdf(first + p * (last - first)) for p in (0.1587, 0.5, 0.8413)))


@dataclass(frozen=True)
class Fit:
    """A flat disc is fitted with its inclination held at the median of `tilt`."""

    disc: Disc
    problem: Problem
    scatter: Scatter
    tilt: Tilt
    told_by: Literal["user", "velocities", "outline", "nothing"]


def fit_disc(field: Field, given: Given, *, warp: bool) -> Fit:
    """Fit the largest group of patches, and any others that one disc explains as well."""
    problem = Problem.of(field.points, field.is_core, given)
    disc = first_guess(problem, field.is_core)
    if field.is_core.sum() < _NEARLY_ALL * field.is_own.sum():
        everything = field.is_own
        wider = Problem.of(field.points, everything, given)
        misses = np.abs(wider.residuals(whole := first_guess(wider, everything)))
        own = np.median(np.abs(problem.residuals(disc))[field.is_core])
        parts = field.is_core, everything & ~field.is_core
        if max(np.median(misses[part]) for part in parts) < 1.5 * own:
            field, problem, disc = replace(field, is_core=everything), wider, whole
    disc, scatter = _refined(disc, problem, field)
    solid = problem.solved(disc.with_knots(disc.knots[[0, -1]]), scatter.weights)
    ours, plain = (scatter.weights @ problem.residuals(each) ** 2 for each in (disc, solid))
    if plain < min(ours + _CURVED, _AS_CLOSE * ours):
        disc = solid  # or else noise would seem to fix its centre and inclination
    if given.cosine is None:
        fit = _tilted(disc, problem, scatter)
    else:
        fit = Fit(disc, problem, scatter, Tilt(*[given.cosine] * 3), "user")
    return _warped(fit, given) if warp else fit


def first_guess(problem: Problem, chosen: Mask) -> Disc:
    """Try several centres and inclinations on a few of the points."""
    few = np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:_TRIAL_POINTS]
    points = problem.points.picked(few)
    problem, least = replace(problem, points=points), (0.01 * problem.amplitude) ** 2

    def variances(residuals: Floats) -> Floats:
        return points.variances + max(least, excess(residuals, points.variances))

    def weights(residuals: Floats) -> Floats:
        spread = variances(residuals)
        return cauchy(residuals / np.sqrt(spread)) / spread

    # The ranks of the velocities, which no outlier can stretch, rise towards the receding side.
    ranks = np.argsort(np.argsort(points.values)) / len(points.values) - 0.5
    offsets = points.offsets - problem.middle[:, None]
    receding = offsets @ ranks
    angle = math.atan2(*receding)
    aside = 0.4 * problem.size * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    trials = []
    for shift, cosine in (aside[0], 0.85), (aside[0], 0.3), *((each, 0.6) for each in aside):
        knots = _knots(problem.size, _TRIAL_KNOTS)
        rising = problem.amplitude * np.tanh(3 * knots[1:] / problem.size)
        geometry = np.r_[problem.middle + shift, angle, cosine]
        disc = Disc(geometry, np.zeros(1), knots, np.r_[np.median(points.values), rising])
        for _ in range(4):
            disc = problem.solved(disc, weights(problem.residuals(disc)), steps=3)
            extent = np.quantile(disc.polar(points.offsets)[0], 0.95)
            disc = disc.with_knots(_knots(float(extent), _TRIAL_KNOTS))
        trials.append((disc, problem.residuals(disc)))
    spread = min((variances(residuals) for _, residuals in trials), key=np.sum)
    return min(trials, key=lambda trial: -np.log(cauchy(trial[1] / np.sqrt(spread))).sum())[0]


def _refined(disc: Disc, problem: Problem, field: Field) -> tuple[Disc, Scatter]:
    """Fit again and again, as the weights settle and the disc takes in the patches at its rim."""
    trusted = field.is_core
    for number in range(_ROUNDS):
        progress(number, _ROUNDS)
        chosen = disc.polar(field.points.places)[0] < _GROWTH * _extent(disc, field, trusted)
        scatter = Scatter.about(disc, field, chosen & field.is_own, rejects=number > 1)
        knots = _knots(_extent(disc, field, trusted := scatter.trusted), _KNOTS)
        disc = problem.solved(disc.with_knots(knots), scatter.weights)
        if problem.given.angle is None and np.median(disc.speeds[1:]) < 0:
            disc = _turned_round(disc)
    return disc, scatter


def _extent(disc: Disc, field: Field, trusted: Mask) -> float:
    """Return the radius past which rings are nearly empty, as where they cross a companion."""
    radii = disc.polar(field.points.offsets)[0][trusted[field.bins]]
    least, most = np.quantile(radii, (0.8, 0.99))
    counts, edges = np.histogram(radii, 20, (0, most))
    fullest = (np.cumsum(counts) / edges[1:] ** 2).max()
    return float(max(least, edges[1:][counts / np.diff(edges**2) > _SPARSE * fullest][-1]))


def _knots(extent: float, count: int) -> Floats:
    """They crowd at the centre, where curves bend most."""
    return extent * np.linspace(0, 1, count + 1) ** 1.5


def _turned_round(disc: Disc) -> Disc:
    geometry = np.r_[disc.geometry[:2], disc.angles + math.pi, disc.cosines]
    return replace(disc, geometry=geometry, speeds=np.r_[disc.speeds[0], -disc.speeds[1:]])


def _cosine(disc: Disc, problem: Problem, scatter: Scatter) -> tuple[float, float]:
    """Return that of the inclination, as a mean over the bends, and its variance."""
    influence = problem.influence(disc, scatter.weights, problem.slopes(disc))
    return float(disc.cosines.mean()), scatter.variance(influence[disc.tilts].mean(axis=0))


def _is_told(cosine: float, variance: float) -> bool:
    most, sine, least = np.sqrt(1 - np.square(Tilt.of(cosine, math.sqrt(variance))))
    return bool(most - least < 2 * _VAGUE * sine and variance < _OUTLINE_ERROR**2)


def _tilted(disc: Disc, problem: Problem, scatter: Scatter) -> Fit:
    """Settle the inclination: by the velocities, or failing them by the outline of the emission."""
    cosine, variance = _cosine(disc, problem, scatter)
    fit = Fit(disc, problem, scatter, Tilt.of(cosine, math.sqrt(variance)), "velocities")
    field, trusted = scatter.field, scatter.trusted
    if not _is_told(cosine, variance):
        fit = replace(fit, told_by="nothing")
        # Rings of a wrong shape have cut off points that are as good as the others.
        is_close = np.abs(problem.residuals(disc)) < 3 * scatter.errors
        trusted = trusted | field.is_core & is_close
        if (ratio := _outline(disc, field, trusted)) is not None:
            share = variance / (variance + _OUTLINE_ERROR**2)
            tilt = Tilt.of(cosine + share * (ratio - cosine), math.sqrt(share) * _OUTLINE_ERROR)
            fit = replace(fit, tilt=tilt, told_by="outline")
    held = replace(problem, given=replace(problem.given, cosine=fit.tilt.median))
    disc = replace(disc, geometry=np.r_[disc.geometry[:3], fit.tilt.median])
    disc = disc.with_knots(disc.knots * _extent(disc, field, trusted) / disc.extent)
    disc = held.solved(disc, scatter.weights)
    if fit.told_by != "velocities":
        scatter = Scatter.about(disc, field, trusted, rejects=True)
        disc = held.solved(disc, scatter.weights)
    return replace(fit, disc=disc, problem=held, scatter=scatter)


def _outline(disc: Disc, field: Field, trusted: Mask) -> float | None:
    """Return the ratio of the emission's axes, if it is clearly drawn out along the rotation."""
    offsets = field.points.offsets[:, trusted[field.bins]]
    (minor, major), axes = np.linalg.eigh(np.cov(offsets) - field.blur)
    is_aligned = abs(math.cos(math.atan2(*axes[:, 1]) - disc.angles[0])) > math.cos(_ALIGNED)
    if field.is_cut_off or not is_aligned or not 0 < minor < _ROUNDEST**2 * major:
        return None
    return math.sqrt(minor / major)


def _warped(flat: Fit, given: Given) -> Fit:
    """Free the angles at each bend. An inclination that the velocities do not tell stays held."""
    field, start = flat.scatter.field, flat.disc
    is_solid = len(start.knots) == 2
    start = start.with_bends(np.linspace(0, start.extent, _BENDS + 1)[1:])
    if given.cosine is None and not is_solid:
        problem = replace(flat.problem, given=given)
        disc, scatter = _refined(start, problem, field)
        cosine, variance = _cosine(disc, problem, scatter)
        if disc.cosines.max() < 1 and _is_told(cosine, variance):
            return Fit(disc, problem, scatter, Tilt.of(cosine, math.sqrt(variance)), "velocities")
    disc, scatter = _refined(start, flat.problem, field)
    return replace(flat, disc=disc, scatter=scatter)
