"""Tells a disc from the galaxies and tails that touch it or lie around it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from aflakpy import Floats, median_along
from aflakpy_nodes.astro.discs.field import Field, Mask
from aflakpy_nodes.astro.discs.fitting import first_guess
from aflakpy_nodes.astro.discs.model import Disc
from aflakpy_nodes.astro.discs.scatter import excess
from aflakpy_nodes.astro.discs.solving import Given, Problem

_CLOSE = 0.05  # of the amplitude: how near to a disc's a velocity is, to be explained by it
_NEARLY_ALL, _BETTER = 0.8, 1.1  # what the whole's disc must explain; a part's gain over that
_TRIALS = 400  # centres, and points on which each is tried
_CENTRES, _APART = 4, 0.4  # that are kept; their distance, in the emission's standard deviation
_FEWEST_BEAMS = 4  # for a symmetric part to be fitted by itself
_SURE, _FAR = 4.0, 0.15  # a stranger's velocity is off by so many sigma, and so much amplitude
_INNER = 0.6  # of the disc's radius
_LEAST_BEAMS, _LEAST_SHARE = 1.0, 0.01  # the area of a companion
_SHARED = 0.3  # of a patch: with so much of it mirrored across the centre, it is a warp
_ALIEN = 0.7  # of the amplitude: so far off, it may be a galaxy that is seen through the disc
_FOREIGN = 0.25  # of a companion, that is so far off or has nothing opposite it
_NEIGHBOURS = np.ones((3, 3))


def without_companions(field: Field, given: Given) -> Field:
    """Set aside each patch that is far from the disc's velocities, and has no twin.

    A disc is symmetric about its centre, even if it is warped or its curve falls.
    """
    problem, disc, own = _main_disc(field, given)
    points, residuals = field.points, _residuals(field, disc)
    errors = np.sqrt(points.variances + excess(residuals[own], points.variances[own]))
    is_outer = disc.polar(points.places)[0] > _INNER * disc.extent
    amplitude = np.abs(disc.speeds[1:]).max()
    is_alien = np.abs(residuals) > np.maximum(_SURE * errors, _ALIEN * amplitude)
    is_off = np.abs(residuals) > np.maximum(_SURE * errors, _FAR * amplitude)
    is_off &= is_outer | is_alien
    mirrored = next(_symmetric_parts(field, 2 * _slack(field, problem), given.centre))
    if mirrored.sum() > _NEARLY_ALL * field.is_core.sum():  # a warp can pull a flat disc aside
        is_off &= ~mirrored
    opposite = _values_at(field, residuals, 2 * disc.geometry[:2, None] - points.places)
    is_shared, is_alone = np.abs(residuals + opposite) < np.abs(residuals) / 2, np.isnan(opposite)

    solid = ndimage.binary_opening(field.marked(is_off & field.is_core), _NEIGHBOURS)
    patches, count = ndimage.label(solid, _NEIGHBOURS)
    owners = patches[field.valid]
    areas, shared, foreign = (
        np.bincount(owners, each[field.bins], count + 1)
        for each in (np.ones(len(own)), is_shared, is_alone | is_alien)
    )
    least = max(_LEAST_BEAMS * field.beam.sum(), _LEAST_SHARE * field.sizes[own].sum())
    is_other = (areas >= least) & (shared < _SHARED * areas) & (foreign > _FOREIGN * areas)
    is_other[0] = False
    if not is_other.any():
        return field
    # Parts of a companion have the disc's velocities by chance, and the beam blends the two.
    unsure = field.marked(is_off | is_outer & is_alone)
    other = ndimage.binary_propagation(is_other[patches], _NEIGHBOURS, unsure)
    other = ndimage.binary_dilation(other, field.beam > 0.25)
    is_own = ~field.among(other)
    return replace(field, is_own=is_own, is_core=field.is_core & is_own)


def _main_disc(field: Field, given: Given) -> tuple[Problem, Disc, Mask]:
    """Fit all the emission roughly, or a symmetric part of it if that disc explains more."""
    problem = Problem.of(field.points, field.is_core, given)
    slack = _slack(field, problem)

    def explained(disc: Disc) -> int:
        return int(np.sum(field.is_core & (np.abs(_residuals(field, disc)) < slack)))

    best = problem, first_guess(problem, field.is_core), field.is_core
    if (most := explained(best[1])) > _NEARLY_ALL * field.is_core.sum():
        return best
    most = round(_BETTER * most)
    for part in _symmetric_parts(field, 2 * slack, given.centre):
        if field.sizes[part].sum() > _FEWEST_BEAMS * field.beam.sum():
            own = replace(problem, middle=field.points.places[:, part].mean(axis=1))
            if (count := explained(disc := first_guess(own, part))) > most:
                best, most = (own, disc, part), count
    return best


def _slack(field: Field, problem: Problem) -> Floats:
    return np.asarray(_CLOSE * problem.amplitude + 2 * np.sqrt(field.points.variances))


def _residuals(field: Field, disc: Disc) -> Floats:
    model = disc.velocities(field.points.offsets, disc.extent)
    return np.asarray(field.points.values - field.points.pool @ model)


def _symmetric_parts(field: Field, slack: Floats, centre: Floats | None) -> Iterator[Mask]:
    """Yield the points whose velocities mirror each other, about each of the likeliest centres."""
    places, values = field.points.places, np.where(field.is_core, field.points.values, np.nan)
    few = np.random.default_rng(0).permutation(np.flatnonzero(field.is_core))[:_TRIALS]

    def is_mirrored(centres: Floats, chosen: Any) -> Mask:
        others = _values_at(field, values, 2 * centres[:, :, None] - places[:, None, chosen])
        sums = others + values[chosen]
        return np.asarray(np.abs(sums - median_along(sums.T)[:, None]) < slack[chosen])

    centres = places[:, few] if centre is None else centre[:, None]
    counts, apart = is_mirrored(centres, few).sum(axis=1), _APART * places[:, few].std(axis=1).max()
    for _ in range(min(_CENTRES, len(counts))):
        best = centres[:, [counts.argmax()]]
        counts[np.hypot(*(centres - best)) < apart] = 0
        near = best + field.steps @ np.mgrid[-6:7, -6:7].reshape(2, -1) / 2
        best = near[:, [is_mirrored(near, few).sum(axis=1).argmax()]]
        yield is_mirrored(best, slice(None))[0]


def _values_at(field: Field, values: Floats, offsets: Floats) -> Floats:
    """Return those of the points at these offsets, or NaN where there is none."""
    image = np.where(field.valid, field.painted(values[field.bins]), np.nan)
    steps = np.linalg.inv(field.steps) @ (offsets.reshape(2, -1) - field.points.offsets[:, :1])
    pixels = steps[::-1] + np.argwhere(field.valid)[:1].T
    found = ndimage.map_coordinates(image, pixels, order=0, cval=np.nan)
    return np.asarray(found.reshape(offsets.shape[1:]))
