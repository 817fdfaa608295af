"""Where an array's pixels come from."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from aflakpy.data.astro.spectral import as_slice
from aflakpy.data.readings import Reading, blanked, shared_reads
from aflakpy.runtime.blocks import (
    SLAB_PIXELS,
    Block,
    Slices,
    assemble,
    each_block,
    planes,
    runs,
    slabs,
)
from aflakpy.runtime.once import Once
from aflakpy.runtime.raw_arrays import Box
from aflakpy.runtime.scratch import PixelStore, ScratchArray
from aflakpy.types.aliases import Floats, Indices

Reader = Callable[[Slices], ArrayLike]
Variance = ArrayLike | Callable[[], ArrayLike] | None


class Source(Protocol):
    """Gives native floats for a box of indices, with NaN wherever a pixel is invalid."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    has_variance: bool
    nbytes: int  # held in memory
    steps: int  # of computing that each read repeats
    fingerprint: str  # of the file or the node that the pixels came from, if that is known

    def read(self, box: Box) -> Floats: ...

    def read_variance(self, box: Box) -> NDArray[np.float64]: ...


class JointSource(ABC):
    """A source that reads values, mask and variance together."""

    has_ready_variance: bool  # whether its variance costs about what its values do

    @abstractmethod
    def reading(self, box: Box, with_variance: bool) -> Reading: ...

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        return self.reading(box, True).blanked_variance()

    def reading_at(self, box: Box, places: Indices, with_variance: bool) -> Reading:
        """Read some pixels of each plane of a box, which are counted row by row."""
        return _picked(self, box, places, with_variance)


def reading_of(source: Source, box: Box, with_variance: bool) -> Reading:
    if isinstance(source, JointSource):
        return source.reading(box, with_variance)
    return Reading.of(source.read(box), source.read_variance(box) if with_variance else None)


def reading_at(source: Source, box: Box, places: Indices, with_variance: bool) -> Reading:
    if isinstance(source, JointSource):
        return source.reading_at(box, places, with_variance)
    return _picked(source, box, places, with_variance)


def _picked(source: Any, box: Box, places: Indices, with_variance: bool) -> Reading:
    """Read whole planes, a few at a time, and keep the pixels that are wanted."""
    shape, parts = tuple(map(len, box)), []
    for block in planes(shape):
        reading = reading_of(source, _within(box, block.index), with_variance)
        rows = reading.reshaped(-1, shape[-2] * shape[-1])
        parts.append([each.take(places, axis=1) for each in rows if each is not None])
    return Reading(*map(np.concatenate, zip(*parts, strict=True))).reshaped(*shape[:-2], -1)


def _within(box: Box, index: Slices) -> Box:
    return tuple(picks[cut] for picks, cut in zip(box, index, strict=True))


def has_ready_variance(source: Source) -> bool:
    return source.has_variance and isinstance(source, JointSource) and source.has_ready_variance


def float_type(dtype: DTypeLike) -> np.dtype[Any]:
    """Return the narrowest of float32 and float64 that holds every value of `dtype`."""
    narrow = np.can_cast(dtype, np.float32)
    return np.dtype(np.float32 if narrow else np.float64)


def box_index(box: Box) -> tuple[slice, ...]:
    return tuple(as_slice(picks) for picks in box)


def in_slabs(
    box: Box, read: Callable[[Box], list[NDArray[Any]]], dtypes: Sequence[DTypeLike]
) -> list[NDArray[Any]]:
    """Read a large box in parts, on all cores, so that no temporary is as large as the result."""
    shape = tuple(map(len, box))
    if 0 < math.prod(shape) <= 2 * SLAB_PIXELS:
        return read(box)

    def work(block: Block) -> None:
        for whole, piece in zip(wholes, read(_within(box, block.index)), strict=True):
            whole[block.index] = piece

    wholes = [np.empty(shape, dtype) for dtype in dtypes]
    deque(each_block(work, runs(shape) if all(shape) else []), maxlen=0)
    return wholes


def _read_only(values: ArrayLike) -> PixelStore:
    if isinstance(values, ScratchArray):
        return values
    dtype = float_type(np.asarray(values).dtype)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(dtype), np.nan)
    view = np.asarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


class HeldSource(JointSource):
    """Pixels in memory or in a scratch file. The variance may be a function, for later."""

    steps, fingerprint = 0, ""

    def __init__(
        self, data: ArrayLike, variance: Variance = None, *, is_blanked: bool = False
    ) -> None:
        """A variance `is_blanked` if it is NaN wherever the data are."""
        self._data, self._is_blanked = _read_only(data), is_blanked
        self.dtype = float_type(self._data.dtype)
        self._variance = Once(variance) if callable(variance) else variance
        self.shape = self._data.shape
        self.has_variance = variance is not None
        self.has_ready_variance = not callable(variance)
        self.nbytes = self._data.nbytes * (1 + self.has_variance * 8 // self.dtype.itemsize)

    def read(self, box: Box) -> Floats:
        return np.asarray(self._data[box_index(box)], self.dtype)

    def reading(self, box: Box, with_variance: bool) -> Reading:
        return Reading.of(self.read(box), self._stored_variance(box) if with_variance else None)

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        if self._is_blanked:
            return np.asarray(self._stored_variance(box), np.float64)
        return super().read_variance(box)

    def _stored_variance(self, box: Box) -> Floats:
        whole = self._variance() if callable(self._variance) else self._variance
        if not isinstance(whole, ScratchArray):
            whole = np.asarray(whole)
            whole = whole if whole.shape == self.shape else np.broadcast_to(whole, self.shape)
        return np.asarray(_read_only(whole[box_index(box)]))


class ComputedSource(JointSource):
    """Pixels that are worked out from other sources as they are read, and never kept."""

    fingerprint = ""

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        values: Reader,
        variance: Reader | None,
        inputs: Sequence[Source],
        is_simple: bool = False,
    ) -> None:
        """A step `is_simple` if its variance takes only a little arithmetic on its inputs'."""
        noisy = (source for source in inputs if source.has_variance)
        self.has_ready_variance = is_simple and all(map(has_ready_variance, noisy))
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._values, self._variance = values, variance
        self.has_variance = variance is not None
        self.nbytes = sum(source.nbytes for source in inputs)
        self.steps = 1 + sum(source.steps for source in inputs)

    def read(self, box: Box) -> Floats:
        return self._in_slabs(box, (self._values, self.dtype))[0]

    def reading(self, box: Box, with_variance: bool) -> Reading:
        if not with_variance:
            return Reading.of(self.read(box))
        assert self._variance is not None
        # The variance goes first, since reading an input's variance brings its values too.
        variance, values = self._in_slabs(
            box, (self._variance, np.dtype(np.float64)), (self._values, self.dtype)
        )
        return Reading.of(values, variance)

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        return in_slabs(box, lambda part: [self.reading(part, True).blanked_variance()], [float])[0]

    def kept(self) -> HeldSource:
        """Compute the values now, and the variance when it is first asked for."""
        whole = tuple(map(range, self.shape))

        def held(read: Callable[[Box], Floats], dtype: DTypeLike) -> PixelStore:
            if len(whole) < 3:
                return in_slabs(whole, lambda part: [read(part)], [dtype])[0]
            parts = slabs(self.shape)
            return assemble(
                lambda b: read((whole[0][b.index[0]], *whole[1:])), parts, self.shape, dtype
            )

        def variance(box: Box) -> Floats:
            assert self._variance is not None
            with shared_reads.opened():
                [found] = self._in_slabs(box, (self._variance, np.dtype(np.float64)))
            pixels = values[box_index(box)]
            return blanked(found, pixels == pixels, np.float64)

        values = held(self.read, self.dtype)
        later = partial(held, variance, np.float64) if self.has_variance else None
        return HeldSource(values, later, is_blanked=True)

    def _in_slabs(self, box: Box, *readers: tuple[Reader, np.dtype[Any]]) -> list[NDArray[Any]]:
        def part(picks: Box) -> list[NDArray[Any]]:
            sharing = shared_reads.opened() if len(readers) > 1 else nullcontext()
            with np.errstate(all="ignore"), sharing:
                found = [np.asarray(read(box_index(picks)), dtype) for read, dtype in readers]
            return [np.broadcast_to(each, tuple(map(len, picks))) for each in found]

        return in_slabs(box, part, [dtype for _, dtype in readers])


class ViewSource(JointSource):
    """Part of another source, perhaps with its axes in another order. It holds no pixels."""

    def __init__(self, base: Source, picks: Box, kept: tuple[int, ...]) -> None:
        """`picks` has a range for each axis of `base`; those not in `kept` have one element."""
        self.has_variance: bool = base.has_variance
        self.has_ready_variance = has_ready_variance(base)
        self.fingerprint: str = base.fingerprint and f"{base.fingerprint} {picks} {kept}"
        if isinstance(base, ViewSource):
            picks, kept = base._outer(picks), tuple(base._kept[axis] for axis in kept)
            base = base._base
        self._base: Source = base
        self._picks: Box = picks
        self._kept: tuple[int, ...] = kept
        self._order = (*kept, *(axis for axis in range(len(picks)) if axis not in kept))
        self.shape = tuple(len(picks[axis]) for axis in kept)
        self.dtype, self.steps = base.dtype, base.steps
        self.nbytes = base.nbytes  # a view keeps all of its base alive

    def read(self, box: Box) -> Floats:
        return self._arranged(self._base.read(self._outer(box)), box)

    def reading(self, box: Box, with_variance: bool) -> Reading:
        values, valid, variance = reading_of(self._base, self._outer(box), with_variance)
        variance = None if variance is None else self._arranged(variance, box)
        return Reading(self._arranged(values, box), self._arranged(valid, box), variance)

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        return self._arranged(self._base.read_variance(self._outer(box)), box)

    def reading_at(self, box: Box, places: Indices, with_variance: bool) -> Reading:
        if self._kept != tuple(sorted(self._kept)) or self._kept[-2] != len(self._picks) - 2:
            return super().reading_at(box, places, with_variance)
        found = reading_at(self._base, self._outer(box), places, with_variance)
        return found.reshaped(*map(len, box[:-2]), -1)

    def _outer(self, box: Box) -> Box:
        picks = list(self._picks)
        for axis, inner in zip(self._kept, box, strict=True):
            picks[axis] = picks[axis][as_slice(inner)]
        return tuple(picks)

    def _arranged(self, values: NDArray[Any], box: Box) -> NDArray[Any]:
        return values.transpose(self._order).reshape([len(picks) for picks in box])
