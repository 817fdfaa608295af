"""Weighted sums along the first axis, with their covariance from the same read.

The planes are cut into fixed runs, whose sums are added in a fixed order. So the bits are the same
whether a run's sums were kept from an earlier band or worked out now.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.array import Array
from aflakpy.data.noise.sums import FEW_LAGS, covariance_of_run, covariance_of_spectra
from aflakpy.data.readings import Reading, zeroed
from aflakpy.runtime.blocks import Slices, each_block, runs_and_strips, serial_blas
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.kept import Kept
from aflakpy.runtime.once import Once
from aflakpy.types.aliases import Floats

_SHORTEST_KEPT = 8  # planes; fewer take more memory, and more leave longer ends to read
_BRANCHES = 4  # kept runs that make up the next longer one
_FEW_COLUMNS = 1 / 8


class PlaneSums(NamedTuple):
    """The sums of the valid pixels, for each row of weights."""

    totals: Floats  # [row, ...]
    counts: NDArray[np.uint32]  # of valid pixels
    # [row][row]. A valid pixel of unknown variance makes it unknown.
    covariance: Callable[[], Sequence[Sequence[Floats]]]


class _Sums(NamedTuple):
    """Those of a run of planes in one strip, with the pixels along the last axis."""

    totals: Floats
    counts: NDArray[Any]
    pairs: Floats  # the covariance's upper triangle, or no rows


_KEPT = Kept[list[_Sums]]()


def plane_sums(array: Array, weights: Floats) -> PlaneSums:
    """Sum along the first axis once for each row of `weights`, leaving out invalid pixels.

    A variance that is at hand, as a file's is, is summed in the same read. Any other waits until
    the covariance is asked for.
    """
    return _with_covariance(array, weights, _Summing.in_order)


def band_sums(band: Array, cube: Array, start: int) -> PlaneSums:
    """Like `plane_sums` with weights of 1, for the planes of `cube` from `start` on.

    The sums of whole runs are kept, so another band of this cube costs little more than its ends.
    """
    weights = np.ones((1, band.shape[0]))
    return _with_covariance(band, weights, lambda job: _KeptRuns(job, cube, start).sums())


def weighted_sums(
    read: Callable[[Slices], NDArray[Any]], shape: tuple[int, ...], weights: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Sum along the first axis once for each row of `weights`, leaving out NaN.

    Also returns where anything was valid.
    """
    sums = _Summing(lambda index: Reading.of(read(index)), shape, weights, None).in_order()
    return sums.totals, np.asarray(sums.counts > 0)


def covariance_of_sums(array: Array, weights: Floats) -> Floats:
    """Return the covariance of the sums that `weighted_sums` gives, as `[row, row, ...]`.

    Blanks are left out. A valid pixel of unknown variance makes the result unknown.
    """
    return np.array(_covariance(array, weights, _Summing.in_order))


def _with_covariance(
    array: Array, weights: Floats, add: Callable[["_Summing"], _Sums]
) -> PlaneSums:
    bands = _bands_of(array) if array.has_ready_variance and array.ndim > 1 else None
    read = partial(array.reading, with_variance=bands is not None)
    totals, counts, pairs = add(_Summing(read, array.shape, weights, bands))
    if bands is None:
        return PlaneSums(totals, counts, Once(partial(_covariance, array, weights, add)))
    square = _square(pairs, len(weights))
    return PlaneSums(totals, counts, lambda: square)


def _covariance(
    array: Array, weights: Floats, add: Callable[["_Summing"], _Sums]
) -> list[list[Floats]]:
    if not array.has_variance:
        raise AflakError("This array has no uncertainty.")
    if (bands := _bands_of(array)) is None:
        return _square(covariance_of_spectra(array, weights), len(weights))
    return _square(add(_Summing(array.reading, array.shape, weights, bands)).pairs, len(weights))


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


class _Summing(NamedTuple):
    """One pass over an array. With `bands`, the planes' correlation, it sums the variance too."""

    read: Callable[[Slices], Reading]
    shape: tuple[int, ...]
    weights: Floats
    bands: Floats | None

    def in_order(self) -> _Sums:
        depth, strips = runs_and_strips(self.shape)
        planes = range(self.shape[0])
        runs = [planes[start : start + depth] for start in planes[::depth]]
        return self.joined(_added(self.each_run(runs, strips)))

    def each_run(self, runs: Sequence[range], strips: list[Slices]) -> Iterator[Iterator[_Sums]]:
        """Yield each run's sums strip by strip. All of one must be taken before the next."""
        found = each_block(self._of_block, [(run, strip) for run in runs for strip in strips])
        for _ in runs:
            yield islice(found, len(strips))
        next(found, None)  # which lets its threads go

    def with_halo(self, run: range) -> slice:
        """A pair of correlated planes counts in the run of the later, so a run looks back."""
        reach = 0 if self.bands is None else len(self.bands) - 1
        return slice(max(0, run.start - reach), run.stop)

    def joined(self, strips: list[_Sums]) -> _Sums:
        """Put the strips together as whole planes."""
        plane, rows = self.shape[1:], len(self.weights)
        if not strips:  # there are no pixels
            pairs = np.zeros((rows * (rows + 1) // 2, *plane))
            return _Sums(np.zeros((rows, *plane)), np.zeros(plane, np.uint32), pairs)
        whole = (np.concatenate(parts, axis=-1) for parts in zip(*strips, strict=True))
        return _Sums(*(each.reshape((*each.shape[:-1], *plane)) for each in whole))

    def _of_block(self, block: tuple[range, Slices]) -> _Sums:
        own, strip = block
        run = self.with_halo(own)
        halo = own.start - run.start
        values, valid, variance = self.read((run, *strip)).reshaped(halo + len(own), -1)
        # A product for each row is faster than one for all, when there are so few.
        rows, columns = self.weights[:, np.newaxis, own.start : own.stop], _Columns(valid[halo:])
        totals = columns.summed(lambda numbers: (rows @ numbers)[:, 0], values[halo:])
        counts = columns.counts.astype(np.uint32)
        if self.bands is None or variance is None:
            return _Sums(totals, counts, np.empty((0, len(counts))))
        add = partial(covariance_of_run, self.weights[:, run], self.bands[:, run], halo)
        return _Sums(totals, counts, (_Columns(valid) if halo else columns).summed(add, variance))


def _added(runs: Iterable[Iterable[_Sums]]) -> list[_Sums]:
    """Add up the runs in order, leaving them as they are."""
    whole: list[_Sums] = []
    for number, run in enumerate(runs):
        if not number:
            whole = list(run)
            continue
        for place, sums in enumerate(run):
            # The first addition makes new arrays, and the others reuse them.
            pairs = zip(whole[place], sums, strict=True)
            whole[place] = _Sums(*(np.add(a, b, out=a if number > 1 else None) for a, b in pairs))
    return whole


class _KeptRuns:
    """Sums a band from its two ends and its middle, which stays the same for several moves.

    A long run is the sum of a few shorter ones, and only the shortest are read.
    """

    def __init__(self, job: _Summing, cube: Array, start: int) -> None:
        self._job, self._owner, self._start = job, cube.source, start
        self._depth, self._strips = runs_and_strips(cube.shape, _SHORTEST_KEPT)
        self._known: dict[range, list[_Sums]] = {}

    def sums(self) -> _Sums:
        job, pieces = self._job, self._pieces()
        read = job.each_run([run for each in pieces for run in self._unknown(each)], self._strips)
        # BLAS may round otherwise with threads, which it would have if one block alone were read.
        with serial_blas() if job.shape[0] >= self._depth else nullcontext():
            whole = _added(self._of_run(piece, read) for piece in pieces)
            next(read, None)
        return job.joined(whole)

    def _pieces(self) -> list[range]:
        """Return the band's first end, its middle of whole runs, and its last end."""
        count, depth = self._job.shape[0], self._depth
        first, last = -self._start % depth, count - (self._start + count) % depth
        cuts = (0, count) if count < depth else (0, first, last, count)
        return [range(*edges) for edges in pairwise(cuts) if edges[0] < edges[1]]

    def _parts(self, run: range) -> Iterator[range]:
        """Yield the longest of the cube's fixed runs that are shorter than this, and make it up."""
        first = run.start
        while first < run.stop:
            length, room = self._depth, min(run.stop - first, len(run) - 1)
            while (longer := length * _BRANCHES) <= room and not (self._start + first) % longer:
                length = longer
            yield range(first, first + length)
            first += length

    def _unknown(self, run: range) -> list[range]:
        """Return the runs that must be read, and hold on to those that need not."""
        if len(run) >= self._depth and (known := _KEPT.find(self._owner, self._key(run))):
            self._known[run] = known
            return []
        if len(run) <= self._depth:
            return [run]
        return [each for part in self._parts(run) for each in self._unknown(part)]

    def _of_run(self, run: range, read: Iterator[Iterator[_Sums]]) -> list[_Sums]:
        if run in self._known:
            return self._known[run]
        if len(run) <= self._depth:
            sums = list(next(read))
        else:
            sums = _added(self._of_run(part, read) for part in self._parts(run))
        size = sum(array.nbytes for strip in sums for array in strip)
        # If there is no room for all of a band's runs of this length, longer ones serve it better.
        if len(run) >= self._depth and 2 * size * (self._job.shape[0] // len(run)) <= _KEPT.limit:
            _KEPT.keep(self._owner, self._key(run), sums, size)
        return sums

    def _key(self, run: range) -> Hashable:
        """Return all that a run's sums depend on, the correlation of its planes included."""
        read, bands = self._job.with_halo(run), self._job.bands
        edges = (self._start + plane for plane in (read.start, run.start, run.stop))
        return *edges, self._depth, None if bands is None else bands[:, read].tobytes()


class _Columns:
    """The spectra of a block. Most are all valid or all blank, and so need no pixel zeroed."""

    def __init__(self, valid: NDArray[np.bool_]) -> None:
        self._valid = valid
        self.counts = valid.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(valid)))
        self._is_blank = self.counts == 0
        self._patchy = np.flatnonzero((self.counts < len(valid)) & ~self._is_blank)
        first, last = (int(np.argmin(each)) for each in (self._is_blank, self._is_blank[::-1]))
        self._span = slice(first, 1 if self._is_blank[first] else len(self.counts) - last)
        if self._span.stop - first > (1 - _FEW_COLUMNS) * len(self.counts):
            self._span = slice(None)  # cutting off so few blanks would cost more than it saves

    def summed(self, add: Callable[[Floats], Floats], numbers: Floats) -> Floats:
        """Return `add` of the columns, which it takes in float64, with 0 for invalid pixels."""
        patchy, inside = self._patchy, numbers[:, self._span]
        if len(patchy) > _FEW_COLUMNS * inside.shape[1]:
            patchy, inside = patchy[:0], zeroed(inside, self._valid[:, self._span])
        with np.errstate(all="ignore"):
            sums = add(_in_rows(inside))
            if inside.shape != numbers.shape:
                found, sums = sums, np.empty((len(sums), len(self.counts)))
                sums[:, self._span] = found
            if len(patchy):
                sums[:, patchy] = add(_in_rows(zeroed(numbers[:, patchy], self._valid[:, patchy])))
        np.copyto(sums, 0, where=self._is_blank)
        return sums


def _in_rows(numbers: Floats) -> Floats:
    """BLAS adds in another order if the columns are what lies together in memory."""
    is_fit = numbers.dtype == np.float64 and numbers.strides[0] > numbers.strides[1] == 8
    return numbers if is_fit else np.ascontiguousarray(numbers, np.float64)
