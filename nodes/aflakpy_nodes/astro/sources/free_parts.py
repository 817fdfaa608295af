"""Tells whether spectra have a baseline, and which parts of the band are free of lines.

Spectra are given as the means of equal parts of the band, along the first axis, and their errors.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from aflakpy import Floats, median_along
from aflakpy_nodes.astro.spectra import sides
from aflakpy_nodes.astro.spectra.channels import along_first
from aflakpy_nodes.astro.spectra.flaws import Flags

_STRAY, _BENT = 2.5, 0.05  # how far a part may be from the line: in sigma, plus a share of it
_STRAIGHT = 0.65  # the share of the parts that must lie on it
_END = 2  # parts, that will do at each end if the others lie above
_AT_EACH_END, _IN_ALL = 2.0, 5.0  # sigma
_OVER_A_WING = 10.0  # sigma, from which one flat side is enough
_OFF = 3.5  # sigma from a baseline
_STEEP = 2.0  # the ratio of a baseline's two ends


class Baseline(NamedTuple):
    line: Floats
    is_free: Flags  # the parts that lie on it
    is_clear: Flags  # the side that it rests on, where a line runs off the other end


def line_through(means: Floats, errors: Floats, places: Floats) -> Baseline:
    """Return a straight line through most of the parts."""
    x, half = along_first(places, 3), len(places) // 2
    slope = median_along((means[half:] - means[:-half]) / (x[half:] - x[:-half]))
    line = median_along(means - slope * x) + slope * x
    # A line in one half of the band tilts that, so a flat one is taken if it suits more parts.
    flat = np.broadcast_to(median_along(means), means.shape)

    def lie_on(line: Floats) -> Flags:
        return np.asarray(np.abs(means - line) < _STRAY * errors + _BENT * np.abs(line))

    is_free, is_flat = lie_on(line), lie_on(flat)
    is_free = np.where(is_flat.sum(axis=0) >= is_free.sum(axis=0), is_flat, is_free)
    # One that fills half the band lifts both, so the ends decide if all the rest is above them.
    level, slope = fitted(means, _ends(means) / errors**2, places)
    is_low = lie_on(lowest := level + slope * x)
    is_lifted = (_ends(means) & ~is_free).any(axis=0) & _is_under_a_line(
        means, errors, lowest, is_low
    )
    is_free = np.where(is_lifted, is_low, is_free)
    is_clear = _clear_of_a_line(means, errors)
    is_free = np.where(is_clear.any(axis=0), is_clear, is_free)
    level, slope = fitted(means, is_free / errors**2, places)
    line = level + slope * x
    return Baseline(line, lie_on(line), is_clear)


def _clear_of_a_line(means: Floats, errors: Floats) -> Flags:
    """Mark the side that shows a continuum plainly, where a line runs off the other end."""
    is_clear, least = np.zeros(means.shape, np.bool_), _OVER_A_WING * errors.max(axis=0)
    at = np.s_[:, means.min(axis=0) > least / 2]  # few spectra are, so this saves time
    is_plain = sides.flat_level(means[at], errors[at]) > least[at[1]]
    is_clear[at] = sides.clear_side(means[at], errors[at]) & is_plain
    return is_clear


def free_by_source(
    means: Floats, errors: Floats, places: Floats, baseline: Baseline, is_taken: Any
) -> Flags:
    """Seek a faint line where each continuum source strays most, and leave it out of all of it."""
    from scipy.ndimage import label, maximum_position

    line, is_free, is_clear = baseline
    strays = np.where(is_free, np.abs(means - line) / errors, 0).max(axis=0)
    labels, count = label(is_taken)
    if not len(bent := np.unique(labels[is_taken & (strays > _OFF)])):
        return is_free
    at = (slice(None), *np.transpose(maximum_position(strays, labels, bent)))
    kept = np.ones((len(places), count + 1), np.bool_)
    found = _without_faint_line(means[at], errors[at], places, is_free[at], is_clear[at])
    kept[:, bent] = found | (found == is_free[at]).all(axis=0)
    fewer = is_free & kept[:, labels]
    return np.where(fewer.sum(axis=0) >= len(places) // 3, fewer, is_free)


def _without_faint_line(
    means: Floats, errors: Floats, places: Floats, is_free: Flags, is_clear: Flags
) -> Flags:
    """Leave out the run of parts that best leaves half or more on a parabola, within the noise.

    On a bright continuum, a line can be far above the noise and yet within a bandpass's bends.
    A wide one must fall again before the end, which a step between spectral windows does not.
    """
    powers = np.vander(places, 3)
    best, least = np.where(is_clear.any(axis=0), is_clear, is_free), np.full(len(means.T), np.inf)
    for start, stop in (0, 0), *itertools.combinations(range(len(places) + 1), 2):
        kept = is_free.copy()
        kept[start:stop] = False
        scales, values = (np.where(kept, each / errors, 0).T[..., None] for each in (1, means))
        parabola = powers @ (np.linalg.pinv(scales * powers) @ values)
        sigmas = np.nan_to_num(np.abs(means - parabola[..., 0].T) / errors)
        cost = np.where(kept, sigmas**2, _STRAY**2).sum(axis=0)
        is_smooth = (sigmas * kept < _OFF).all(axis=0) & (2 * kept.sum(axis=0) >= len(places))
        falls = sigmas[[0, -1]].max(axis=0) < np.maximum(_OFF, sigmas.max(axis=0) / 2)
        is_better = is_smooth & (falls | (3 * kept.sum(axis=0) >= 2 * len(places))) & (cost < least)
        best, least = np.where(is_better, kept, best), np.where(is_better, cost, least)
    return best


def _ends(means: Floats) -> Flags:
    is_known = np.isfinite(means)
    order = np.minimum(is_known.cumsum(axis=0), is_known[::-1].cumsum(axis=0)[::-1])
    return np.asarray(is_known & (order <= _END))


def _is_under_a_line(means: Floats, errors: Floats, line: Floats, is_free: Flags) -> Flags:
    """Whether each part at both ends shows a baseline plainly, and none lies below it."""
    ends = _ends(means)
    is_off = ((ends | (means < line)) & ~is_free) | (ends & (means < _IN_ALL * errors))
    return np.asarray(~is_off.any(axis=0))


def fitted(means: Floats, weights: Floats, places: Floats) -> Floats:
    """Return the level and the slope by least squares."""
    powers = np.vander(places, 3, increasing=True).T
    s0, s1, s2 = np.tensordot(powers, weights, 1)
    t0, t1 = np.tensordot(powers[:2], np.where(weights > 0, weights * means, 0), 1)
    return np.asarray(np.array([s2 * t0 - s1 * t1, s0 * t1 - s1 * t0]) / (s0 * s2 - s1**2))


def is_continuum(means: Floats, errors: Floats, baseline: Baseline) -> Flags:
    """Whether a line holds for most of the band, is significant, and shows at both ends."""
    line, is_free, is_clear = baseline
    is_known, quarter = np.isfinite(means), len(means) // 4
    found = is_free.sum(axis=0) >= _STRAIGHT * is_known.sum(axis=0)
    found |= _is_under_a_line(means, errors, line, is_free)
    found |= is_clear.any(axis=0)
    found &= ~(sides.steepness(means) > errors[0])
    # No continuum is as steep as the flank of a wide line, so such a one is allowed no bends.
    is_straight = (np.abs(means - line) < _OFF * errors).sum(axis=0) >= _STRAIGHT * is_known.sum(0)
    found &= is_straight | (np.abs(line).max(axis=0) < _STEEP * np.abs(line).min(axis=0))
    found &= np.nansum((line / errors) ** 2 * is_free, axis=0) > _IN_ALL**2
    orders = is_known.cumsum(axis=0), is_known[::-1].cumsum(axis=0)[::-1]
    # A wide line leaves the very ends empty.
    ends = [np.where(is_known & (order == 1), errors**-2, 0) for order in orders]
    for weights in *ends, ends[0] + ends[1]:
        seen, expected = (np.nansum(weights * x * np.sign(line), axis=0) for x in (means, line))
        found &= seen > np.minimum(
            expected / 2, expected - _AT_EACH_END * weights.sum(axis=0) ** 0.5
        )
    for order in orders:
        weights = np.where(is_known & (order <= quarter), errors**-2, 0)
        seen, expected = (np.nansum(weights * each, axis=0) for each in (means, line))
        least = np.maximum(_AT_EACH_END * np.sqrt(weights.sum(axis=0)), np.abs(expected) / 2)
        found &= seen * np.sign(expected) > least
    return np.asarray(found)
