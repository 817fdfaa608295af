"""Tells a radio continuum from a line that runs off an end of the band.

Spectra are given as the means of equal parts of the band, along the first axis, and their errors.
"""

from typing import Any

import numpy as np

from aflakpy import Floats, Indices
from aflakpy_nodes.astro.spectra.channels import along_first

_PARTS, FEWEST_PARTS = 12, 8

_SURE = 3.0  # sigma
_FLAT = 0.05  # of a continuum, by which it may change over a quarter of the band
_RISE = 0.12  # of a continuum, by which it may rise from one part to the next
_STEEPENING = 1.5  # from one part to the next, of the slope of a line's logarithm
_WING = 0.02  # of a line's height, which may be left in a side that is clear
_LIT = 0.1  # of a line's height: an ordinary fit copes with one that is so high in under a third
_TILT = 0.25  # of a line's height, by which its baseline may change over the band
_OVER_A_STEP = 0.15  # of a continuum, by which two spectral windows may differ
_UNLIKE_A_CURVE = 0.1  # of a line's height, which a parabola must leave


def edges_of_parts(channels: int) -> Indices:
    return np.linspace(0, channels, min(_PARTS, channels) + 1).round().astype(np.intp)


def parts_of(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean of the valid values in each part of the band, and how many those are."""
    parts = np.split(values, edges_of_parts(len(values))[1:-1])
    counts = np.array([np.isfinite(part).sum(axis=0) for part in parts], np.float64)
    counts[counts == 0] = np.nan
    return np.array([np.nansum(part, axis=0) for part in parts]) / counts, counts


def flat_level(means: Floats, errors: Floats) -> Floats:
    """Return the level of a flat quarter of the band at either end, or 0 if neither is flat.

    No part may lie under it: the top of a wide line is flat too.
    """
    count, levels = len(means) // 4, []
    for side in np.s_[:count], np.s_[-count:]:
        level, error = means[side].mean(axis=0), errors[side].max(axis=0)
        slack = _SURE * error + _FLAT * abs(level)
        is_flat = np.ptp(means[side], axis=0) < slack
        levels.append(np.where(is_flat & ~(means < level - 2 * slack).any(axis=0), level, np.nan))
    return np.nan_to_num(np.fmin(*levels))


def steepness(means: Floats) -> Floats:
    """Return how much more both ends go on rising inwards than a continuum's do.

    It is positive where the band cuts a line at both ends. A bandpass that rolls off rises once.
    """
    first, second, third = np.stack([means[:3], means[:-4:-1]], axis=1)
    outer, inner = second - first, third - second
    with np.errstate(all="ignore"):  # wings over a continuum steepen in the logarithm, too
        beyond_a_wing = _STEEPENING * outer - inner * first / second
    least = _RISE * abs(first)
    return np.asarray(np.min([outer - least, inner - least, beyond_a_wing], axis=(0, 1)))


def clear_side(means: Floats, errors: Floats) -> Any:
    """Mark a straight third of the band at one end, in spectra whose line runs off the other."""
    first, last = (_starts_clear(means[::way], errors[::way]) for way in (1, -1))
    third = along_first(np.arange(len(means), dtype=float), means.ndim) < len(means) // 3
    first &= ~last | (means[0] < means[-1])  # a flat top looks clear too, and emission is likelier
    return np.where(first, third, third[::-1] & last)


def _is_line(means: Floats, errors: Floats, height: Floats) -> Any:
    """Whether what stands this high over a straight baseline is more than a smooth curve."""
    parabola = np.tensordot(_fit_to(len(means), len(means), degree=2), means, 1)
    return (abs(means - parabola) > _SURE * errors + _UNLIKE_A_CURVE * height).any(axis=0)


def _starts_clear(means: Floats, errors: Floats) -> Any:
    count, error = len(means) // 3, errors.max(axis=0)
    extend = _fit_to(count, len(means), degree=1)
    line = np.tensordot(extend, means[:count], 1)
    gaps = means - line
    sign = np.sign(gaps.sum(axis=0))  # absorption runs off an end as emission does
    gaps, rises = sign * gaps, sign * (means - means[:count].mean(axis=0))
    height = gaps.max(axis=0)
    doubt = _SURE * error * along_first(np.sqrt(1 + (extend**2).sum(axis=1)), means.ndim)
    return (
        (abs(gaps[:count]).max(axis=0) < _SURE * error + _WING * height)
        & (abs(line[-1] - line[0]) < _TILT * height)
        & (_TILT * height > doubt[-1])
        & ((np.minimum(gaps, rises) > _LIT * height).sum(axis=0) > count)
        & (gaps > -doubt - _UNLIKE_A_CURVE * height).all(axis=0)
        & (gaps > doubt + _OVER_A_STEP * abs(line[0]))[-2:].any(axis=0)
        & _is_line(means, errors, height)
    )


def _fit_to(count: int, parts: int, degree: int) -> Floats:
    """Return the matrix that takes the first few parts to a polynomial's values in them all."""
    powers = np.vander(np.linspace(-1, 1, parts), degree + 1)
    return np.asarray(powers @ np.linalg.pinv(powers[:count]))
