"""Follows one person among the several that a pose detector lists, in any order, in each frame."""

from collections.abc import Sequence

import numpy as np

from aflakpy import Floats

_NEAR = 0.1  # of a body's extent
_RIVAL = 0.25  # of the chosen person's certainty, below which another is taken for a stray


def follow(frames: Sequence[Sequence[Floats]]) -> tuple[list[int | None], bool]:
    """Find the person who is the most certain over the whole video.

    Each body is rows of x, y and confidence, with NaN for a point that was not found. Returns which
    is that person's in each frame, if any, and whether someone else is often there too.
    """
    if (most := max(map(len, frames))) < 2:
        return [0 if len(bodies) else None for bodies in frames], False
    from scipy.optimize import linear_sum_assignment

    count = len(next(bodies for bodies in frames if len(bodies))[0])
    last, certainty = np.full((most, count, 2), np.nan), np.zeros(most)
    picks = np.full((len(frames), most), -1)
    for pick, bodies in zip(picks, frames, strict=True):
        if not len(bodies):
            continue
        points, confidence = np.split(np.array(bodies), [2], axis=2)
        tracks, found = linear_sum_assignment(_likeness(last, points), maximize=True)
        pick[tracks] = found
        last[tracks] = np.where(np.isnan(points[found]), last[tracks], points[found])
        certainty[tracks] += np.nansum(confidence[found], axis=(1, 2))
    second, best = np.argsort(certainty)[-2:]
    chosen = [None if number < 0 else number for number in picks[:, best].tolist()]
    return chosen, bool(certainty[second] > _RIVAL * certainty[best])


def _likeness(last: Floats, points: Floats) -> Floats:
    """Return `[track, body]`. Each point adds up to 1, so a stray limb cannot pass for a body."""
    extents = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    near = _NEAR * np.nanmax(extents, initial=0) or 1
    distances = np.linalg.norm(last[:, np.newaxis] - points, axis=3)
    return np.asarray(np.nansum(near / (near + distances), axis=2))
