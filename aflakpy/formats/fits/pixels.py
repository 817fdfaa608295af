"""Reads boxes of pixels from a FITS file, honouring its scaling, blanks and mask."""

import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from aflakpy.formats.fits.hdus import Hdu, astropy_hdus
from aflakpy.formats.fits.roles import Uncertainty
from aflakpy.formats.fits.storage import Storage
from aflakpy.values.errors import AflakError
from aflakpy.values.sources import Box, Pixels, box_index, float_type

_STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_SEEK_BYTES = 16_384  # about what can be read in the time that one more read costs
_SCRATCH_DISCOUNT = 16  # to the cache, scratch disk is cheaper than memory but not free
_LARGEST_REUSED = 4 << 20
_per_thread = threading.local()
# Threads that all make short reads spend longer passing the interpreter between them than reading.
_SHORT_READS = threading.Lock()


def _buffer(size: int) -> NDArray[np.uint8]:
    """Return this thread's buffer. Fresh pages from the system cost more than the read itself."""
    if size > _LARGEST_REUSED:
        return np.empty(size, np.uint8)
    if not hasattr(_per_thread, "buffer"):
        _per_thread.buffer = np.empty(_LARGEST_REUSED, np.uint8)
    return np.asarray(_per_thread.buffer[:size])


class StoredImage:
    """The pixels of one HDU."""

    def __init__(self, storage: Storage, hdu: Hdu) -> None:
        if hdu.get("BITPIX") not in _STORED:
            raise AflakError(f"HDU {hdu} has the invalid BITPIX {hdu.get('BITPIX')}.")
        self.hdu = hdu
        self.stored = np.dtype(_STORED[hdu.get("BITPIX")])
        self.dtype = float_type(self.stored)
        self.scale, self.zero = hdu.number("BSCALE", 1.0), hdu.number("BZERO", 0.0)
        self._blank = hdu.get("BLANK") if self.stored.kind != "f" else None
        self._storage = storage
        self._strides = [math.prod(hdu.shape[axis + 1 :]) for axis in range(len(hdu.shape))]

    def _raw(self, box: Box) -> NDArray[Any]:
        """Return the numbers as stored, in either byte order, valid until the next read."""
        if not all(box):
            return np.empty([len(picks) for picks in box], self.stored)
        if any(picks.step < 0 for picks in box):
            forward = tuple(picks[::-1] if picks.step < 0 else picks for picks in box)
            return self._raw(forward)[tuple(slice(None, None, np.sign(p.step)) for p in box)]
        if not self.hdu.is_compressed:
            return self._read_runs(box)
        with astropy_hdus(self._storage) as opened:
            return np.array(opened[self.hdu.index].section[box_index(box)])

    def values(self, box: Box) -> Pixels:
        """Return physical values in a new native array, with NaN for BLANK."""
        raw = self._raw(box)
        if (self.scale, self.zero) == (1, 0):
            values = raw.astype(self.dtype)
        else:
            values = (raw.astype(np.float64) * self.scale + self.zero).astype(self.dtype)
        if self._blank is not None:
            values[raw == self._blank] = np.nan
        return values

    def flagged(self, box: Box, bits: int | None = None) -> NDArray[np.bool_]:
        """Return where any of `bits` is set; with None, where the value is not zero."""
        is_float = self.stored.kind == "f"
        if self.scale != 1 or (is_float and (self.zero or bits is not None)):
            values = self.values(box)
            if bits is None:
                return np.asarray(values != 0)
            return (np.nan_to_num(values, nan=-1).astype(np.int64) & bits).astype(bool)
        raw = self._raw(box)
        if self.zero:  # unsigned integers are stored with an offset
            raw = raw.astype(np.int64) + np.array(int(self.zero) % 2**64).astype(np.int64)
        # Testing bits needs no byte swap, so long as the pattern is in the same byte order.
        native = np.dtype(f"u{raw.itemsize}")
        if bits is None:
            pattern = ~np.array(-0.0 if is_float else 0, raw.dtype).view(native)
        else:
            pattern = np.array(bits).astype(raw.dtype).view(native)
        flags = raw.view(native)
        return np.asarray(np.bitwise_and(flags, pattern, out=flags) != 0)

    def _read_runs(self, box: Box) -> NDArray[Any]:
        """Read one run of bytes for each index of the outer axes, spanning the inner ones."""
        size, strides = self.stored.itemsize, self._strides
        lengths = [len(picks) for picks in box]
        reaches = [
            (picks[-1] - picks[0]) * stride for picks, stride in zip(box, strides, strict=True)
        ]
        split = min(
            range(len(box) + 1),
            key=lambda k: math.prod(lengths[:k]) * (_SEEK_BYTES + size * (1 + sum(reaches[k:]))),
        )
        span = 1 + sum(reaches[split:])
        runs = _buffer(math.prod(lengths[:split]) * span * size).reshape(-1, span * size)
        turn = _SHORT_READS if span * size < _SEEK_BYTES * 4 else nullcontext()
        with turn, self._storage.opened() as stream:
            # Past the stream's buffer, which would double the cost of a short run.
            raw, offset, length = stream.raw, self.hdu.offset, span * size  # type: ignore[attr-defined]
            for run, start in zip(runs, self._starts(box, split), strict=True):
                raw.seek(offset + start * size)
                filled = raw.readinto(run)
                while filled < length:  # the system reads 2 GiB at most
                    if not (more := raw.readinto(run[filled:])):
                        raise AflakError(f"{self._storage.path} is truncated.")
                    filled += more
        values = runs.view(self.stored)
        if span == math.prod(lengths[split:]):
            return values.reshape(lengths)
        steps = [p.step * stride * size for p, stride in zip(box, strides, strict=True)][split:]
        picked = as_strided(values, (len(runs), *lengths[split:]), (span * size, *steps))
        return picked.copy().reshape(lengths)

    def _starts(self, box: Box, split: int) -> Iterator[int]:
        choices = [picks if axis < split else picks[:1] for axis, picks in enumerate(box)]
        scaled = [
            [i * stride for i in picks]
            for picks, stride in zip(choices, self._strides, strict=True)
        ]
        return map(sum, itertools.product(*scaled))


class FitsSource:
    """The science HDU, less the pixels that its mask or a zero inverse variance condemn."""

    steps = 0

    def __init__(
        self,
        storage: Storage,
        science: Hdu,
        uncertainty: tuple[Hdu, Uncertainty] | None,
        mask: tuple[Hdu, int | None] | None,
    ) -> None:
        self._science = StoredImage(storage, science)
        self._uncertainty = StoredImage(storage, uncertainty[0]) if uncertainty else None
        self._kind = uncertainty[1] if uncertainty else None
        self._mask = StoredImage(storage, mask[0]) if mask else None
        self._bits = mask[1] if mask else None
        self.shape = science.shape
        self.dtype = self._science.dtype
        self.has_variance = uncertainty is not None
        self.nbytes = storage.scratch // _SCRATCH_DISCOUNT

    def read(self, box: Box) -> Pixels:
        values = self._science.values(box)
        invalid = np.isinf(values)
        if self._mask:
            invalid |= self._mask.flagged(box[-len(self._mask.hdu.shape) :], self._bits)
        if self._uncertainty and self._kind == "inverse variance":
            invalid |= ~self._uncertainty.flagged(box)
        if invalid.any():
            np.copyto(values, np.nan, where=invalid)
        return values

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        assert self._uncertainty is not None
        stated = self._uncertainty.values(box)
        np.copyto(stated, np.nan, where=(stated < 0) | np.isnan(self.read(box)))
        if self._kind == "variance":
            return stated.astype(np.float64)
        return (np.square if self._kind == "sigma" else np.reciprocal)(stated, dtype=np.float64)
