"""One read of a block: its values, which of them are valid, and their variance."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from aflakpy.runtime.raw_arrays import Box
from aflakpy.types.aliases import Floats

_MOST_SHARED = 16
_LONG_ROW = 1 << 14
_NAN_BITS = np.float32(np.nan).view(np.uint32)


class Reading(NamedTuple):
    """Values and variances mean nothing where a pixel is not valid, as blanking them takes time.

    The variance has either width of float. It is NaN for a valid pixel if it is unknown.
    """

    values: Floats
    valid: NDArray[np.bool_]
    variance: Floats | None = None

    @classmethod
    def of(cls, values: Floats, variance: Floats | None = None) -> "Reading":
        """Take NaN as the mark of an invalid pixel."""
        return cls(values, np.asarray(values == values), variance)

    def reshaped(self, *shape: int) -> "Reading":
        variance = None if self.variance is None else self.variance.reshape(shape)
        return Reading(self.values.reshape(shape), self.valid.reshape(shape), variance)

    def blanked_values(self) -> Floats:
        return blanked(self.values, self.valid)

    def blanked_variance(self) -> NDArray[np.float64]:
        assert self.variance is not None
        return blanked(self.variance, self.valid, np.float64)


def blanked(
    numbers: Floats, valid: NDArray[np.bool_], dtype: DTypeLike | None = None
) -> NDArray[Any]:
    """Return the floats with NaN wherever they are not valid, copying them only if need be."""
    if np.all(valid) or np.all(valid | (numbers != numbers)):
        return np.asarray(numbers, dtype)
    # Taking away 0 or NaN has no branch, so on a speckled mask it is ten times as fast as np.where.
    holes = np.multiply(np.logical_not(valid), _NAN_BITS).view(np.float32)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.subtract(numbers, holes, dtype=dtype, order="C"))


def zeroed(numbers: NDArray[Any], valid: NDArray[np.bool_]) -> NDArray[Any]:
    """Return the numbers with 0 wherever they are not valid."""
    if valid.all():
        return numbers
    # Clearing the bits is several times faster than np.where or np.nansum.
    return np.asarray((numbers.view(f"u{numbers.itemsize}") * valid).view(numbers.dtype))


def counts_in_rows(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Count along the second of two axes. Both ways are much faster than a plain sum."""
    if chosen.shape[1] < _LONG_ROW:
        return np.asarray(chosen.view(np.uint8).sum(axis=1, dtype=np.uint16), np.intp)
    return np.array([np.count_nonzero(row) for row in chosen], np.intp)


class _SharedReads(threading.local):
    """A lazy step's values and its variance ask its inputs for the same box, which is read once.

    Each thread has its own, and holds the last box of each input only while a step is at work.
    """

    _held: dict[object, tuple[Box, Floats, NDArray[np.float64] | None]] | None = None

    @property
    def are_open(self) -> bool:
        return self._held is not None

    @contextmanager
    def opened(self) -> Iterator[None]:
        outer, self._held = self._held, {} if self._held is None else self._held
        try:
            yield
        finally:
            self._held = outer

    def find(self, source: object, box: Box) -> tuple[Floats | None, NDArray[np.float64] | None]:
        found = self._held.get(source) if self._held else None
        return found[1:] if found and found[0] == box else (None, None)

    def keep(
        self, source: object, box: Box, values: Floats, variance: NDArray[np.float64] | None = None
    ) -> None:
        if self._held is not None:
            if len(self._held) >= _MOST_SHARED:
                del self._held[next(iter(self._held))]
            self._held[source] = box, values, variance


shared_reads = _SharedReads()
