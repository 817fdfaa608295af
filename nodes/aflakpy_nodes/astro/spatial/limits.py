"""Finds the pixels between limits on the sky, without converting them all."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import Sky, blocks, progress

_POINTS = 64  # along each side of the limits
_ROUND_TRIP = 1e-6  # degrees


def pixels_within(
    sky: Sky, shape: tuple[int, ...], across: Sequence[float], up: Sequence[float]
) -> tuple[slice, slice] | None:
    """Return the box around the pixels between two longitudes and two latitudes, if there are any.

    Either pair may be empty. Longitudes go the shorter way round.
    """
    span = (across[1] - across[0] + 180) % 360 - 180 if across else 0
    west = min(across[0], across[0] + span) if across else 0

    def are_inside(rows: range, columns: range) -> NDArray[np.bool_]:
        x, y = np.meshgrid(columns, rows)
        longitude, latitude = sky.to_world(x, y)[:: -1 if sky.is_swapped else 1]
        inside = np.isfinite(longitude)
        if across:
            inside &= (longitude - west) % 360 <= abs(span)
        if up:
            inside &= (latitude >= min(up)) & (latitude <= max(up))
        return np.asarray(inside)

    rows, columns = range(shape[0]), range(shape[1])
    if across and up:
        rows, columns = _around(sky, shape, (west, west + abs(span)), up) or (rows, columns)
    rows = _trimmed(rows, len(columns), lambda some: are_inside(some, columns).any(axis=1))
    columns = _trimmed(columns, len(rows), lambda some: are_inside(rows, some).any(axis=0))
    return (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)) if columns else None


def _around(
    sky: Sky, shape: tuple[int, ...], across: Sequence[float], up: Sequence[float]
) -> tuple[range, range] | None:
    """Return rows and columns that hold the limits, unless a seam or a horizon may cut them."""
    along = np.linspace(0, 1, _POINTS)
    shares = np.r_[along, np.ones(_POINTS), along[::-1], np.zeros(_POINTS)]
    longitudes = across[0] + np.r_[shares, 0.5] * (across[1] - across[0])
    latitudes = up[0] + np.r_[np.roll(shares, _POINTS), 0.5] * (up[1] - up[0])
    world = np.array([longitudes, latitudes])[:: -1 if sky.is_swapped else 1]
    if np.abs(latitudes).max() > 90:
        return None
    pixels = np.array(sky.to_pixel(*world))
    if not np.isfinite(pixels).all():
        return None
    outline, middle = pixels[:, :-1], pixels[:, -1]
    low, high, leap = outline.min(axis=1), outline.max(axis=1), np.abs(np.diff(outline)).max()
    misses = (sky.to_world(*pixels) - world + 180) % 360 - 180
    is_whole = leap <= (high - low).max() / 8 and ((low <= middle) & (middle <= high)).all()
    if not (is_whole and (np.abs(misses) < _ROUND_TRIP).all()):
        return None
    first, last = np.clip([low - leap / 4 - 1, high + leap / 4 + 2], 0, shape[::-1]).astype(int)
    return range(first[1], last[1]), range(first[0], last[0])


def _trimmed(lines: range, length: int, have_any: Callable[[range], Any]) -> range:
    """Drop the empty rows or columns from each end, trying more of them at every turn."""
    if not length:
        return range(0)
    for _ in range(2):
        count, total = 4, len(lines)
        while lines and not (found := have_any(lines[:count])).any():
            lines, count = lines[count:], min(2 * count, max(1, blocks.SLAB_PIXELS // length))
            progress(total - len(lines), total)
        lines = lines[int(found.argmax()) :][::-1] if lines else lines
    return lines
