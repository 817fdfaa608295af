"""Cubes in which each source's pixels hold its number."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from astropy.units import dimensionless_unscaled
from numpy.typing import NDArray

from aflakpy import AflakError, Array, Indices, aligned, blocks, ensure_room

_RUN_BYTES = 120  # what a run takes while it is linked


class Runs(NamedTuple):
    """Unbroken stretches of pixels along x, in the order of the cube's pixels."""

    channel: Indices
    y: Indices
    x: Indices
    length: Indices
    value: NDArray[Any]  # the furthest from 0

    @property
    def middle(self) -> NDArray[np.float64]:
        return self.x + (self.length - 1) / 2

    def take(self, chosen: NDArray[Any]) -> "Runs":
        return Runs(*(column[chosen] for column in self))


def plain(array: Array) -> Array:
    """Take any scale out of the unit of pure numbers."""
    is_number = array.unit.is_equivalent(dimensionless_unscaled)
    return array.to(dimensionless_unscaled) if is_number else array


def runs_in(cube: Array, kind: Callable[[NDArray[Any]], NDArray[Any]]) -> Runs:
    """Return the runs of pixels that are neither 0 nor blank, and are alike in `kind`."""

    def work(block: blocks.Block) -> Runs:
        values = cube.read(block.index)
        places = np.flatnonzero(np.abs(values) > 0)
        found = values.reshape(-1)[places]
        kinds, is_first = kind(found), places % cube.shape[2] == 0
        is_first[:1] = True
        is_first[1:] |= (np.diff(places) > 1) | (kinds[1:] != kinds[:-1])
        starts = np.flatnonzero(is_first)
        channel, y, x = np.unravel_index(places[starts], values.shape)
        peaks = np.maximum.reduceat(np.abs(found), starts) * np.sign(found[starts])
        lengths = np.diff(starts, append=len(places))
        return Runs(channel + block.index[0].start, y, x, lengths, peaks)

    parts, count = [], 0
    for part in blocks.each_block(work, blocks.slabs(cube.shape)):
        parts.append(part)
        count += len(part.x)
        ensure_room(_RUN_BYTES * count, "Listing so many detected pixels")
    return Runs(*map(np.concatenate, zip(*parts, strict=True)))


def extents(mask: Array, cube: Array) -> dict[int, blocks.Slices]:
    """Return the box around each source of a cube's mask, by its number, from 1 up."""
    aligned(mask, cube)  # which refuses a mask that does not fit
    runs = runs_in(mask, lambda numbers: numbers)
    if np.any(runs.value != np.rint(runs.value)):
        raise AflakError("The mask must hold whole numbers: each source's own, and 0 elsewhere.")
    return boxes_of(runs.take(runs.value > 0), cube.shape)


def boxes_of(runs: Runs, shape: Sequence[int]) -> dict[int, blocks.Slices]:
    """Return the box around the runs of each value, which is a whole number."""
    numbers, owners = np.unique(runs.value, return_inverse=True)
    low, high = np.full((3, len(numbers)), max(shape)), np.zeros((3, len(numbers)), np.intp)
    sides = (runs.channel, runs.channel + 1), (runs.y, runs.y + 1), (runs.x, runs.x + runs.length)
    for axis, (start, stop) in enumerate(sides):
        np.minimum.at(low[axis], owners, start)
        np.maximum.at(high[axis], owners, stop)
    return {
        int(number): tuple(map(slice, start, stop))
        for number, start, stop in zip(numbers, low.T.tolist(), high.T.tolist(), strict=True)
    }


def corners_of(boxes: Iterable[blocks.Slices]) -> tuple[Indices, Indices]:
    """Return a row of starts for each box, and a row of stops."""
    sides = np.array([[(part.start, part.stop) for part in box] for box in boxes], np.intp)
    return sides.reshape(-1, 3, 2)[..., 0], sides.reshape(-1, 3, 2)[..., 1]


def widened(box: blocks.Slices, margins: Sequence[int], shape: Sequence[int]) -> blocks.Slices:
    """Return a box with these margins, as far as the cube goes."""
    sides = zip(box, margins, shape, strict=True)
    return tuple(slice(max(0, s.start - by), min(n, s.stop + by)) for s, by, n in sides)


def pieces(box: blocks.Slices, halo: int) -> list[blocks.Block]:
    """Divide a box into runs of its planes, since one source may fill the cube."""
    first, shape = box[0].start, [part.stop - part.start for part in box]
    planes = max(1, halo, blocks.SLAB_PIXELS // (shape[1] * shape[2]))

    def moved(index: blocks.Slices) -> blocks.Slices:
        return slice(first + index[0].start, first + index[0].stop), *box[1:]

    parts = blocks.grid(shape, (planes, *shape[1:]), (halo, 0, 0))
    return [blocks.Block(moved(part.index), moved(part.padded), part.core) for part in parts]


def numbered(like: Array, paint: Callable[[blocks.Slices, NDArray[Any]], None]) -> Array:
    """Return a mask that takes no memory. As a box is read, `paint` writes its numbers on zeros."""

    def values(index: blocks.Slices) -> NDArray[Any]:
        picks = [range(length)[part] for length, part in zip(like.shape, index, strict=True)]
        if not all(picks):
            return np.zeros([len(each) for each in picks])
        box = tuple(slice(min(p[0], p[-1]), max(p[0], p[-1]) + 1) for p in picks)
        found = np.zeros([part.stop - part.start for part in box], like.dtype)
        paint(box, found)
        return found[tuple(slice(None, None, each.step) for each in picks)]

    return like.computed(values, unit=dimensionless_unscaled).labelled("Source")
