"""Yu and Cai's recursive fitting by feature area, with its clean-up."""

import itertools

import numpy as np

from aflakpy import Floats
from aflakpy_nodes.sketch import fits
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.fits import Fit
from aflakpy_nodes.sketch.recognisers.ink import Ink, bends, travelled
from aflakpy_nodes.sketch.strokes import Path

_LEAST_POINTS = round(limits.LEAST_SIDE / limits.SPACING)


def cuts(ink: Ink) -> list[int]:
    """Split at the sharpest bend until each part is a primitive, then rejoin what need not part."""
    sharpness = np.abs(bends(ink.points, 3))
    found, pending = [0, len(ink.points) - 1], [(0, len(ink.points) - 1)]

    def is_one(start: int, stop: int) -> bool:
        return _primitive(ink.points[start : stop + 1], sharpness[start : stop + 1]) is not None

    while pending:
        start, stop = pending.pop()
        if stop - start > 2 * _LEAST_POINTS and not is_one(start, stop):
            cut = (
                start
                + _LEAST_POINTS
                + int(sharpness[start + _LEAST_POINTS : stop - _LEAST_POINTS + 1].argmax())
            )
            found.append(cut)
            pending += [(start, cut), (cut, stop)]
    found.sort()
    for cut in sorted(found[1:-1], key=lambda n: sharpness[n]):
        place = found.index(cut)
        before, here, after = ink.points[found[place - 1 : place + 2]]
        strays = fits.cross(
            after - before, ink.points[found[place - 1] : found[place + 1]] - before
        )
        is_straight = abs(np.angle((after - here) * np.conj(here - before))) < limits.COLLINEAR
        is_straight &= np.abs(strays).max() <= limits.COLLINEAR / 2 * abs(after - before) ** 2
        if is_straight or is_one(found[place - 1], found[place + 1]):
            found.remove(cut)
    return found[1:-1]


def corners(ink: Ink) -> list[int]:
    """Find the corners. A cut where the stroke goes smoothly on is no corner."""
    sharpness = np.abs(bends(ink.points, _LEAST_POINTS))
    return [cut for cut in cuts(ink) if sharpness[cut] > limits.SMOOTH_TURN]


def pieces(ink: Ink) -> list[Fit]:
    if ink.is_closed and (ring := _overtraced(ink)) and len(corners(ink)) < 3:
        return [ring]
    paths = (
        ink.points[a : b + 1] for a, b in itertools.pairwise([0, *cuts(ink), len(ink.points) - 1])
    )
    return [_primitive(path, np.zeros(len(path))) or fits.segment(path) for path in paths]


def _primitive(path: Path, sharpness: Floats) -> Fit | None:
    """Return the line or the arc that fits with little area between it and the path, if any."""
    inner = sharpness[_LEAST_POINTS:-_LEAST_POINTS]
    if inner.max(initial=0) > limits.SMOOTH_TURN + np.median(sharpness):
        return None
    length, chord = travelled(path)[-1], path[-1] - path[0]
    if (
        abs(chord) > 0.8 * length
        and np.abs(fits.cross(chord, path - path[0])).mean()
        <= limits.LINE_AREA * abs(chord) * length
    ):
        return fits.segment(path)
    centre, radius = fits.circle(path)
    arc = fits.arc(path)
    is_arc = (
        np.isfinite(arc.error)
        and np.abs(np.abs(path - centre) - radius).mean() <= limits.ARC_AREA * length
    )
    return arc if is_arc else None


def _overtraced(ink: Ink) -> Fit | None:
    """Fit each whole turn, and average them if they are alike."""
    turns = [
        fits.Loop(part).ellipse()
        for part in np.array_split(ink.points, max(1, int(ink.revolutions + 0.2)))
    ]
    if max(turn.error for turn in turns) > limits.LOOP_ERROR / 2:
        return None
    whole = fits.Loop(ink.points).ellipse()
    return fits.rounded(whole) if whole.error < limits.LOOP_ERROR else None
