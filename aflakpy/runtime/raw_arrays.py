"""Reads and writes boxes of an array that lies in a file, in as few runs of bytes as pay."""

import itertools
import math
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from operator import mul
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Box = tuple[range, ...]
Opener = Callable[[], AbstractContextManager[Any]]  # gives an unbuffered stream

SEEK_BYTES = 16_384  # about what can be read in the time that one more read costs
_CACHED_BYTES = 256 << 10
_MANY_PLANES = 8  # that fit in the cache, for which a loop over planes would cost more than a copy
_LARGEST_REUSED = 4 << 20
_per_thread = threading.local()
# Threads that all make short reads spend longer passing the interpreter between them than reading.
_SHORT_READS = threading.Lock()


class RawArray:
    """Numbers in C order, from `offset` in the file that `opened` gives."""

    def __init__(
        self, opened: Opener, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._opened, self._offset, self._shape, self._dtype = opened, offset, shape, dtype
        self._strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]

    def read(self, box: Box) -> NDArray[Any]:
        """Read a box of the array.

        The result is valid until this thread's next read. Raises EOFError if the file ends.
        """
        if not all(box):
            return np.empty([len(picks) for picks in box], self._dtype)
        if any(picks.step < 0 for picks in box):
            forward = tuple(picks[::-1] if picks.step < 0 else picks for picks in box)
            return self.read(forward)[tuple(slice(None, None, np.sign(p.step)) for p in box)]
        return self._read_runs(box)

    def read_at(self, box: Box, places: NDArray[np.intp]) -> NDArray[Any]:
        """Read some pixels of each plane of a box, counted row by row, skipping long gaps."""
        pixels = math.prod(map(len, box[-2:]))
        few = 2 * _CACHED_BYTES // (pixels * self._dtype.itemsize)
        if len(box) < 3 or few < _MANY_PLANES:
            return self._read_plane_by_plane(box, places)
        groups = (box[-3][first : first + few] for first in range(0, len(box[-3]), few))
        parts = (self.read((*box[:-3], group, *box[-2:])) for group in groups)
        return np.concatenate([p.reshape(*p.shape[:-2], -1).take(places, -1) for p in parts], -2)

    def write(self, box: Box, values: NDArray[Any]) -> None:
        """Write a box of the array, which has no steps."""
        if not all(box):
            return
        cut = [axis for axis, picks in enumerate(box) if len(picks) < self._shape[axis]]
        split = max(cut, default=0)
        runs = np.ascontiguousarray(values, self._dtype).view(np.uint8)
        runs = runs.reshape(math.prod(map(len, box[:split])), -1)
        with self._opened() as raw:
            for run, start in zip(runs, self._starts(box, split), strict=True):
                raw.seek(start)
                while len(run):
                    run = run[raw.write(run) :]

    def _read_runs(self, box: Box) -> NDArray[Any]:
        """Read one run of bytes for each index of the outer axes, spanning the inner ones."""
        size, lengths = self._dtype.itemsize, [len(picks) for picks in box]
        split, span = self._cheapest_runs(box)
        wanted, length = math.prod(lengths[split:]), span * size
        if (span - wanted) * size > _LARGEST_REUSED:
            return self._read_halves(box)
        starts = self._starts(box, split)
        with _SHORT_READS if length < SEEK_BYTES * 4 else nullcontext(), self._opened() as raw:
            if span == wanted:
                runs = _buffer(len(starts) * length).reshape(-1, length)
                _fill(_rows(runs), raw, starts, runs.size)
                return runs.view(self._dtype).reshape(lengths)
            # Runs with gaps are read a few at a time, so that they stay in the processor's cache.
            few = min(len(starts), max(1, _CACHED_BYTES // length))
            runs = _buffer(few * length).reshape(-1, length)
            steps = [picks.step * n * size for picks, n in zip(box, self._strides, strict=True)]
            shape = few, *lengths[split:]
            picked = as_strided(runs.view(self._dtype), shape, (length, *steps[split:]))
            values = np.empty((len(starts), *shape[1:]), self._dtype)
            rows = _rows(runs)
            for first in range(0, len(starts), few):
                some = starts[first : first + few]
                _fill(rows[: len(some)], raw, some, len(some) * length)
                values[first : first + few] = picked[: len(some)]
        return values.reshape(lengths)

    def _read_plane_by_plane(self, box: Box, places: NDArray[np.intp]) -> NDArray[Any]:
        size, inner = self._dtype.itemsize, range(len(box))[-2:]
        indices = np.unravel_index(places, [len(box[axis]) for axis in inner])
        steps = [box[axis].step * self._strides[axis] for axis in inner]
        offsets = sum(map(mul, indices, steps))  # from the first pixel of the box in each plane
        ordered = np.sort(offsets)
        is_first = np.r_[True, np.diff(ordered) * size > SEEK_BYTES]
        firsts = ordered[is_first]
        ends = np.r_[0, np.cumsum(ordered[np.roll(is_first, -1)] + 1 - firsts)]
        run = np.searchsorted(firsts, offsets, side="right") - 1
        wanted, pixels = ends[run] + offsets - firsts[run], _buffer(int(ends[-1]) * size)
        rows = [(pixels.data[a:b],) for a, b in itertools.pairwise((ends * size).tolist())]
        planes = self._starts(box, inner[0])
        values = np.empty((len(planes), len(places)), self._dtype)
        with self._opened() as raw:
            for plane, start in zip(values, planes, strict=True):
                _fill(rows, raw, (start + firsts * size).tolist(), len(pixels))
                pixels.view(self._dtype).take(wanted, out=plane, mode="clip")
        return values.reshape(*map(len, box[:-2]), -1)

    def _cheapest_runs(self, box: Box) -> tuple[int, int]:
        """Return how many axes are outer ones, and the pixels that a run then spans."""
        count, span = math.prod(map(len, box)), 1
        options = [(count * (SEEK_BYTES + self._dtype.itemsize), len(box), span)]
        for axis in reversed(range(len(box))):
            count //= len(box[axis])
            span += (box[axis][-1] - box[axis][0]) * self._strides[axis]
            options.append((count * (SEEK_BYTES + self._dtype.itemsize * span), axis, span))
        return min(options)[1:]

    def _read_halves(self, box: Box) -> NDArray[Any]:
        """A thin cut spans most of a cube, which must not all be in memory at once."""
        axis = next(axis for axis, picks in enumerate(box) if len(picks) > 1)
        middle, values = len(box[axis]) // 2, np.empty(tuple(map(len, box)), self._dtype)
        for half in (slice(middle), slice(middle, None)):
            part = (*box[:axis], box[axis][half], *box[axis + 1 :])
            values[(slice(None),) * axis + (half,)] = self._read_runs(part)
        return values

    def _starts(self, box: Box, split: int) -> list[int]:
        size = self._dtype.itemsize
        starts = [self._offset + size * sum(map(mul, (picks[0] for picks in box), self._strides))]
        for picks, stride in zip(box[:split], self._strides, strict=False):
            step = picks.step * stride * size
            spans = (range(start, start + len(picks) * step, step) for start in starts)
            starts = list(itertools.chain.from_iterable(spans))
        return starts


def _rows(runs: NDArray[np.uint8]) -> list[tuple[memoryview]]:
    """Return each row in the form that `os.preadv` fills."""
    whole, length = runs.reshape(-1).data, runs.shape[1]
    return [(whole[start : start + length],) for start in range(0, runs.size, length)]


def _fill(rows: list[tuple[memoryview]], raw: Any, starts: list[int], total: int) -> None:
    """Read each row from its place in the file, if possible with one system call."""
    if hasattr(os, "preadv") and len(rows[0][0]) <= _LARGEST_REUSED:
        filled = sum(map(os.preadv, itertools.repeat(raw.fileno()), rows, starts))
        if filled == total:
            return
    for (run,), start in zip(rows, starts, strict=True):
        raw.seek(start)
        while len(run):  # the system reads 2 GiB at most
            if not (filled := raw.readinto(run)):
                raise EOFError
            run = run[filled:]


def _buffer(size: int) -> NDArray[np.uint8]:
    """Return this thread's buffer. Fresh pages from the system cost more than the read itself."""
    if size > _LARGEST_REUSED:
        return np.empty(size, np.uint8)
    if not hasattr(_per_thread, "buffer"):
        _per_thread.buffer = np.empty(_LARGEST_REUSED, np.uint8)
    return np.asarray(_per_thread.buffer[:size])
