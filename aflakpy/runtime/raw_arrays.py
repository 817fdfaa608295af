"""Reads and writes boxes of an array that lies in a file, in as few runs of bytes as pay."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Box = tuple[range, ...]
Opener = Callable[[], AbstractContextManager[Any]]  # gives an unbuffered stream

_SEEK_BYTES = 16_384  # about what can be read in the time that one more read costs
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

    def write(self, box: Box, values: NDArray[Any]) -> None:
        """Write a box of the array, which has no steps."""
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
        size, strides = self._dtype.itemsize, self._strides
        lengths = [len(picks) for picks in box]
        reaches = [
            (picks[-1] - picks[0]) * stride for picks, stride in zip(box, strides, strict=True)
        ]
        split = min(
            range(len(box) + 1),
            key=lambda k: math.prod(lengths[:k]) * (_SEEK_BYTES + size * (1 + sum(reaches[k:]))),
        )
        span = 1 + sum(reaches[split:])
        length = span * size
        wasted = math.prod(lengths[:split]) * (span - math.prod(lengths[split:])) * size
        if wasted > _LARGEST_REUSED:
            return self._read_halves(box)
        runs = _buffer(math.prod(lengths[:split]) * length).reshape(-1, length)
        turn = _SHORT_READS if length < _SEEK_BYTES * 4 else nullcontext()
        with turn, self._opened() as raw:
            for run, start in zip(runs, self._starts(box, split), strict=True):
                raw.seek(start)
                filled = raw.readinto(run) or 0
                while filled < length:  # the system reads 2 GiB at most
                    if not (more := raw.readinto(run[filled:])):
                        raise EOFError
                    filled += more
        values = runs.view(self._dtype)
        if span == math.prod(lengths[split:]):
            return values.reshape(lengths)
        steps = [p.step * stride * size for p, stride in zip(box, strides, strict=True)][split:]
        picked = as_strided(values, (len(runs), *lengths[split:]), (length, *steps))
        return picked.copy().reshape(lengths)

    def _read_halves(self, box: Box) -> NDArray[Any]:
        """A thin cut spans most of a cube, which must not all be in memory at once."""
        axis = next(axis for axis, picks in enumerate(box) if len(picks) > 1)
        middle, values = len(box[axis]) // 2, np.empty(tuple(map(len, box)), self._dtype)
        for half in (slice(middle), slice(middle, None)):
            part = (*box[:axis], box[axis][half], *box[axis + 1 :])
            values[(slice(None),) * axis + (half,)] = self._read_runs(part)
        return values

    def _starts(self, box: Box, split: int) -> Iterator[int]:
        choices = [picks if axis < split else picks[:1] for axis, picks in enumerate(box)]
        scaled = [
            [i * stride * self._dtype.itemsize for i in picks]
            for picks, stride in zip(choices, self._strides, strict=True)
        ]
        return map(sum, itertools.product([self._offset], *scaled))


def _buffer(size: int) -> NDArray[np.uint8]:
    """Return this thread's buffer. Fresh pages from the system cost more than the read itself."""
    if size > _LARGEST_REUSED:
        return np.empty(size, np.uint8)
    if not hasattr(_per_thread, "buffer"):
        _per_thread.buffer = np.empty(_LARGEST_REUSED, np.uint8)
    return np.asarray(_per_thread.buffer[:size])
