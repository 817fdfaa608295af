"""Reads boxes of pixels from a FITS file, honouring its scaling, blanks and mask."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import RawIOBase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.sources import box_index, float_type
from aflakpy.formats.fits.hdus import Hdu, astropy_hdus
from aflakpy.formats.fits.roles import Uncertainty
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import Box, RawArray
from aflakpy.runtime.scratch import SCRATCH_DISCOUNT
from aflakpy.types.aliases import Floats

_STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_last_flags = threading.local()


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
        self._plain = RawArray(self._unbuffered, hdu.offset, hdu.shape, self.stored)

    @contextmanager
    def _unbuffered(self) -> Iterator[RawIOBase]:
        """The stream's buffer would double the cost of a short run."""
        try:
            with self._storage.opened() as stream:
                yield stream.raw  # type: ignore[attr-defined]
        except EOFError:
            raise AflakError(f"{self._storage.path} is truncated.") from None

    def _raw(self, box: Box) -> NDArray[Any]:
        """Return the numbers as stored, in either byte order, valid until the next read."""
        if not self.hdu.is_compressed or not all(box):
            return self._plain.read(box)
        forward = tuple(picks[::-1] if picks.step < 0 else picks for picks in box)
        with astropy_hdus(self._storage) as opened:
            values = np.array(opened[self.hdu.index].section[box_index(forward)])
        return values[tuple(slice(None, None, np.sign(picks.step)) for picks in box)]

    def values(self, box: Box) -> Floats:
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
        self._token = object()
        roles = [role and (role[0].index, role[1]) for role in (uncertainty, mask)]
        self.fingerprint = ascii((storage.identity, science.index, roles))
        self.shape = science.shape
        self.dtype = self._science.dtype
        self.has_variance = uncertainty is not None
        self.nbytes = storage.scratch // SCRATCH_DISCOUNT

    def read(self, box: Box) -> Floats:
        values = self._science.values(box)
        # Whoever reads a box's variance usually reads its values too, and the flags are dear.
        known, invalid = vars(_last_flags).pop("found", (None, None))
        if known != (self._token, box):
            invalid = self._invalid(values, box)
        if invalid.any():
            np.copyto(values, np.nan, where=invalid)
        return values

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        assert self._uncertainty is not None
        stated = self._uncertainty.values(box)
        values = self._science.values(box)
        invalid = self._invalid(values, box, stated)
        _last_flags.found = (self._token, box), invalid
        np.copyto(stated, np.nan, where=(stated < 0) | invalid | np.isnan(values))
        if self._kind == "variance":
            return stated.astype(np.float64)
        return (np.square if self._kind == "sigma" else np.reciprocal)(stated, dtype=np.float64)

    def _invalid(self, values: Floats, box: Box, stated: Floats | None = None) -> NDArray[np.bool_]:
        invalid = np.isinf(values)
        if self._mask:
            invalid |= self._mask.flagged(box[-len(self._mask.hdu.shape) :], self._bits)
        if self._uncertainty and self._kind == "inverse variance":
            invalid |= ~self._uncertainty.flagged(box) if stated is None else stated == 0
        return invalid
