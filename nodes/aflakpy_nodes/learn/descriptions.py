"""Says in words what was found on an ear, by the rules of Emeršič's report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import Image, node, resized

SIDE = 256  # to which a mask is resized, since the rules count pixels
LEAST_AREA, MEDIUM_AREA, LARGE_AREA = 30, 1000, 3000
CENTRE, TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT = 1, 2, 4, 8, 16


@node("learn.describe_accessories", version=1)
def describe_accessories(mask: Image, *, altered: bool = True) -> str:
    """Describe each accessory's size and place in a sentence, and say what was altered.

    At 256 x 256 pixels, one under 30 is ignored, one under 1,000 is small, and one over 3,000 is
    large. The centre is the middle ninth. One that stretches from top to bottom is given no place.
    The rules are those of Emeršič (2018).

    Parameters
    ----------
    mask
        Above 0 on the accessories.
    altered
        Whether the masked pixels were replaced.

    Returns
    -------
    result
        The description.
    """
    marked = mask.data > 0
    sentences = list(_sentences(resized(marked, SIDE, SIDE) >= 0.5)) or ["No accessory was found."]
    if altered and marked.any():
        count = f"{marked.sum():,} pixels ({marked.mean():.1%} of the picture)"
        return " ".join(
            [*sentences, f"{count} were replaced by estimates, which are not evidence."]
        )
    return " ".join([*sentences, "The picture was not altered."])


def _sentences(marked: NDArray[Any]) -> Iterator[str]:
    from scipy import ndimage

    y, x = np.indices(marked.shape) - (SIDE - 1) / 2
    corners = np.where(
        y > 0, np.where(x < 0, TOP_LEFT, TOP_RIGHT), np.where(x < 0, BOTTOM_LEFT, BOTTOM_RIGHT)
    )
    places = np.where(np.maximum(np.abs(x), np.abs(y)) < SIDE / 6, CENTRE, corners)
    blobs = ndimage.label(marked, np.ones((3, 3)))[0]
    areas = np.bincount(blobs.ravel())[1:]
    for number in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas >= LEAST_AREA)]:
        size = (
            "small"
            if areas[number] < MEDIUM_AREA
            else "medium-sized"
            if areas[number] <= LARGE_AREA
            else "large"
        )
        place = _place(int(np.unique(places[blobs == number + 1]).sum()))
        yield f"A {size} accessory is {f'in the {place} of' if place else 'on'} the ear."


def _place(code: int) -> str:
    top, bottom = code & (TOP_LEFT | TOP_RIGHT), code & (BOTTOM_LEFT | BOTTOM_RIGHT)
    left, right = code & (TOP_LEFT | BOTTOM_LEFT), code & (TOP_RIGHT | BOTTOM_RIGHT)
    if code == CENTRE or (top and bottom):
        return "centre" if code == CENTRE else ""
    side = "" if left and right else " left" if left else " right"
    return f"{'top' if top else 'bottom'}{side} part"
