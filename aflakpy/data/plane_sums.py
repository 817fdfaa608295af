"""Weighted sums along the first axis, with their covariance from the same read.

The planes are cut into fixed runs, whose sums are added in order. So the bits are the same whether
a run's sums were kept from an earlier band or worked out now.
"""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.noise.sums import FEW_LAGS, covariance_of_run, covariance_of_spectra
from aflakpy.data.readings import Reading, zeroed
from aflakpy.runtime.blocks import Block, Slices, bricks, each_block, serial_blas
from aflakpy.runtime.budget import quarter
from aflakpy.runtime.context import current
from aflakpy.runtime.once import Once
from aflakpy.types.aliases import Floats

_KEPT_PLANES = 16  # fewer take more memory and more adding; more leave longer ends to read
_FEW_PATCHY = 1 / 8


class PlaneSums(NamedTuple):
    """The sums of the valid pixels, for each row of weights."""

    totals: Floats  # [row, ...]
    counts: NDArray[np.uint32]  # of valid pixels
    # [row][row]. A valid pixel of unknown variance makes it unknown.
    covariance: Callable[[], Sequence[Sequence[Floats]]]


class _Sums(NamedTuple):
    totals: Floats
    counts: NDArray[Any]
    pairs: Floats  # the covariance's upper triangle, or nothing


def plane_sums(array: Array, weights: Floats) -> PlaneSums:
    """Sum along the first axis once for each row of `weights`, leaving out invalid pixels.

    A variance that is at hand, as a file's is, is summed in the same read. Any other waits until
    the covariance is asked for.
    """
    return _plane_sums(array, weights, bricks(array.shape))


def band_sums(band: Array, cube: Array, start: int) -> PlaneSums:
    """Like `plane_sums` with weights of 1, for the planes of `cube` from `start` on.

    The sums of whole runs are kept, so another band of this cube costs little more than its ends.
    """
    parts = bricks(band.shape, _KEPT_PLANES, start)
    return _plane_sums(band, np.ones((1, band.shape[0])), parts, _Place(cube.source, start))


def weighted_sums(
    read: Callable[[Slices], NDArray[Any]], shape: tuple[int, ...], weights: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Sum along the first axis once for each row of `weights`, leaving out NaN.

    Also returns where anything was valid.
    """
    parts = bricks(shape)
    work = partial(_sums_of_block, lambda index: Reading.of(read(index)), weights, None)
    sums = _added(parts, each_block(work, parts), shape, len(weights), 0)
    return sums.totals, np.asarray(sums.counts > 0)


def covariance_of_sums(array: Array, weights: Floats) -> Floats:
    """Return the covariance of the sums that `weighted_sums` gives, as `[row, row, ...]`.

    Blanks are left out. A valid pixel of unknown variance makes the result unknown.
    """
    bands = _bands_of(array)
    if bands is None:
        pairs = covariance_of_spectra(array, weights)
    else:
        pairs = _in_one_read(array, weights, bands, bricks(array.shape), None).pairs
    return np.array(_square(pairs, len(weights)))


class _Place(NamedTuple):
    """Where a band lies in its cube."""

    source: object
    start: int

    def key_of(self, block: Block, bands: Floats | None) -> Hashable:
        """Return all that a block's sums depend on, the correlation of its planes included."""
        run = _with_halo(block.index[0], bands)
        edges = (self.start + n for n in (run.start, block.index[0].start, run.stop))
        strip = ((part.start, part.stop) for part in block.index[1:])
        return *edges, *strip, None if bands is None else bands[:, run].tobytes()


def _plane_sums(
    array: Array, weights: Floats, parts: list[Block], place: _Place | None = None
) -> PlaneSums:
    bands = _bands_of(array) if array.has_ready_variance and array.ndim > 1 else None
    totals, counts, pairs = _in_one_read(array, weights, bands, parts, place)
    if bands is not None:
        square = _square(pairs, len(weights))
        return PlaneSums(totals, counts, lambda: square)

    def later() -> list[list[Floats]]:
        if (bands := _bands_of(array)) is None:
            return _square(covariance_of_spectra(array, weights), len(weights))
        return _square(_in_one_read(array, weights, bands, parts, place).pairs, len(weights))

    return PlaneSums(totals, counts, Once(later))


def _bands_of(array: Array) -> Floats | None:
    """Return the planes' correlation by lag, unless it reaches too far to be summed in runs."""
    bands = array.noise.correlation.along([0]).banded(0, array.shape[0]).values
    return bands if len(bands) <= FEW_LAGS else None


def _square(pairs: Floats, count: int) -> list[list[Floats]]:
    """Return a symmetric matrix of maps from its upper triangle, without copying them."""
    upper = [(a, b) for a in range(count) for b in range(a, count)]
    return [
        [pairs[upper.index((min(a, b), max(a, b)))] for b in range(count)] for a in range(count)
    ]


def _in_one_read(
    array: Array, weights: Floats, bands: Floats | None, parts: list[Block], place: _Place | None
) -> _Sums:
    """With `bands`, the variance is summed too."""
    read = partial(array.reading, with_variance=bands is not None)
    work, rows = partial(_sums_of_block, read, weights, bands), len(weights)
    found = _or_kept(work, parts, place, bands) if place else each_block(work, parts)
    # BLAS may round otherwise with threads, which it would have if one block alone were not kept.
    with serial_blas() if len(parts) > 1 else nullcontext():
        pairs = 0 if bands is None else rows * (rows + 1) // 2
        return _added(parts, found, array.shape, rows, pairs)


def _added(
    parts: list[Block], found: Iterator[_Sums], shape: tuple[int, ...], rows: int, pairs: int
) -> _Sums:
    plane = shape[1:]
    whole = _Sums(np.zeros((rows, *plane)), np.zeros(plane, np.uint32), np.zeros((pairs, *plane)))
    for block, sums in zip(parts, found, strict=True):
        strip: Any = (..., *block.index[1:])
        for total, part in zip(whole, sums, strict=True):
            there = total[strip]
            there += part.reshape(there.shape)
    return whole


def _with_halo(run: slice, bands: Floats | None) -> slice:
    """A pair of correlated planes counts in the run of the later, so a run looks back."""
    return run if bands is None else slice(max(0, run.start - len(bands) + 1), run.stop)


def _sums_of_block(
    read: Callable[[Slices], Reading], weights: Floats, bands: Floats | None, block: Block
) -> _Sums:
    run = _with_halo(block.index[0], bands)
    halo = block.index[0].start - run.start
    values, valid, variance = read((run, *block.index[1:])).reshaped(run.stop - run.start, -1)
    # A product for each row is faster than one for all, when there are so few.
    rows, columns = weights[:, np.newaxis, block.index[0]], _Columns(valid[halo:])
    totals = columns.summed(lambda numbers: (rows @ numbers)[:, 0], values[halo:])
    if bands is None or variance is None:
        return _Sums(totals, columns.counts, np.empty(0))
    of_run = partial(covariance_of_run, weights=weights[:, run], bands=bands[:, run], halo=halo)
    pairs = (_Columns(valid) if halo else columns).summed(of_run, variance)
    return _Sums(totals, columns.counts, pairs)


class _Columns:
    """The spectra of a block. Most are all valid or all blank, and so need no pixel zeroed."""

    def __init__(self, valid: NDArray[np.bool_]) -> None:
        self._valid = valid
        self.counts = valid.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(valid)))
        self._is_blank = self.counts == 0
        self._patchy = np.flatnonzero((self.counts < len(valid)) & ~self._is_blank)
        first, last = (int(np.argmin(each)) for each in (self._is_blank, self._is_blank[::-1]))
        self._span = slice(first, 1 if self._is_blank[first] else len(self.counts) - last)

    def summed(self, add: Callable[[Floats], Floats], numbers: Floats) -> Floats:
        """Return `add` of the columns, which it takes in float64, with 0 for invalid pixels."""
        patchy, inside = self._patchy, numbers[:, self._span]
        if len(patchy) > _FEW_PATCHY * inside.shape[1]:
            patchy, inside = patchy[:0], zeroed(inside, self._valid[:, self._span])
        with np.errstate(all="ignore"):
            found = add(_in_rows(inside))
            sums = np.empty((len(found), len(self.counts)))
            sums[:, self._span] = found
            if len(patchy):
                sums[:, patchy] = add(_in_rows(zeroed(numbers[:, patchy], self._valid[:, patchy])))
        np.copyto(sums, 0, where=self._is_blank)
        return sums


def _in_rows(numbers: Floats) -> Floats:
    """BLAS adds in another order if the columns are what lies together in memory."""
    is_fit = numbers.dtype == np.float64 and numbers.strides[0] > numbers.strides[1] == 8
    return numbers if is_fit else np.ascontiguousarray(numbers, np.float64)


def _or_kept(
    work: Callable[[Block], _Sums], parts: list[Block], place: _Place, bands: Floats | None
) -> Iterator[_Sums]:
    """Yield every block's sums in order, working out only those that are not kept."""
    keys = [place.key_of(block, bands) for block in parts]
    kept = [_KEPT.find(place.source, key) for key in keys]
    missing = [block for block, sums in zip(parts, kept, strict=True) if sums is None]
    computed = each_block(work, missing)
    limit = quarter(current().budget) // 4
    room = limit - sum(_size(sums) for sums in kept if sums)  # a band never evicts its own runs
    ends = parts[0].index[0], parts[-1].index[0]
    for block, key, sums in zip(parts, keys, kept, strict=True):
        if sums is None:
            sums = next(computed)
            if block.index[0] not in ends and (room := room - _size(sums)) >= 0:
                _KEPT.keep(place.source, key, sums, limit)
        yield sums
    next(computed, None)  # which lets its threads go


def _size(sums: _Sums) -> int:
    return sum(part.nbytes for part in sums)


class _KeptSums:
    """Forgets the sums that were used longest ago, and those of a cube that is gone.

    Any thread may call it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cubes: weakref.WeakKeyDictionary[Any, OrderedDict[Hashable, _Sums]]
        self._cubes = weakref.WeakKeyDictionary()
        self._sizes: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()

    def find(self, source: object, key: Hashable) -> _Sums | None:
        with self._lock:
            if key not in (runs := self._cubes.get(source, OrderedDict())):
                return None
            runs.move_to_end(key)
            return runs[key]

    def keep(self, source: object, key: Hashable, sums: _Sums, limit: int) -> None:
        with self._lock:
            runs = self._cubes[source] = self._cubes.pop(source, OrderedDict())  # now the newest
            if key not in runs:
                runs[key] = sums
                self._sizes[source] = self._sizes.get(source, 0) + _size(sums)
            excess = sum(self._sizes.values()) - limit
            for cube, held in self._cubes.items():
                while excess > 0 and held:
                    freed = _size(held.popitem(last=False)[1])
                    self._sizes[cube] -= freed
                    excess -= freed


_KEPT = _KeptSums()
