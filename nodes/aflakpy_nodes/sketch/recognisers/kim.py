"""Kim and Kim's curvature, which gathers the turning around a point, and its corners."""

from collections.abc import Callable

import numpy as np

from aflakpy import Floats
from aflakpy_nodes.sketch import thresholds as limits
from aflakpy_nodes.sketch.recognisers.ink import Ink, bends


def supported(turn: Floats, *, convex: bool = True, monotonic: bool = True) -> Floats:
    """Add the neighbours' turns, outwards, while they have the same sign and do not grow."""
    padded, total, count = np.pad(turn, limits.SUPPORT), turn.copy(), len(turn)
    for side in (-1, 1):
        goes_on, last = np.ones(count, bool), turn
        for step in range(1, limits.SUPPORT + 1):
            other = padded[limits.SUPPORT + side * step :][:count]
            goes_on &= other * turn > 0 if convex else True
            goes_on &= np.abs(other) <= np.abs(last) if monotonic else True
            total, last = total + goes_on * other, other
    return total


def circumscribed(ink: Ink) -> Floats:
    """The curvature of the circle through each point and those at its support's ends, as a turn."""
    index, span = np.arange(len(ink.points)), limits.SUPPORT
    chords = np.abs(
        ink.points[np.minimum(index + span, index[-1])] - ink.points[np.maximum(index - span, 0)]
    )
    return np.asarray(
        2 * np.sin(bends(ink.points, span)) * span * limits.SPACING / np.maximum(chords, 1e-3)
    )


CURVATURES: dict[str, Callable[[Ink], Floats]] = {
    "monotonic": lambda ink: supported(ink.turn),
    "convex": lambda ink: supported(ink.turn, monotonic=False),
    "support": lambda ink: supported(ink.turn, convex=False, monotonic=False),
    "circle": circumscribed,
    "bending": lambda ink: bends(ink.points, limits.SUPPORT),
}


def corners(ink: Ink, curvature: str = "monotonic") -> list[int]:
    """Find the corners. A slow pen means it, so there a smaller turn is a corner."""
    strength = (
        np.abs(CURVATURES[curvature](ink)) / np.clip(ink.speed, 0.4, 2) ** limits.SPEED_EFFECT
    )
    # The turn must show at the scale of a side too, or it is a wobble.
    is_real = (
        np.abs(bends(ink.points, round(limits.LEAST_SIDE / limits.SPACING)))
        > 0.7 * limits.CORNER_TURN
    )
    return spaced(np.flatnonzero(is_real & (strength > limits.CORNER_TURN)).tolist(), strength)


def spaced(candidates: list[int], strength: Floats, *, by_strength: bool = False) -> list[int]:
    """Keep the strongest of those that are close together, and none that is close to an end."""
    least, kept = limits.LEAST_SIDE / limits.SPACING, [0, len(strength) - 1]
    for candidate in sorted(candidates, key=lambda n: -strength[n]):
        if min(abs(candidate - other) for other in kept) >= least:
            kept.append(candidate)
    return kept[2:] if by_strength else sorted(kept[2:])
