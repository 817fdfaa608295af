"""Reads boxes of pixels from a FITS file, honouring its scaling, blanks and mask."""

import threading
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.astro.instruments import ANY_BIT
from aflakpy.data.readings import Reading
from aflakpy.data.sources import JointSource, float_type, in_slabs
from aflakpy.formats.fits.compressed import CompressedImage
from aflakpy.formats.fits.hdus import Hdu
from aflakpy.formats.fits.names import meaning_of
from aflakpy.formats.fits.quality import Errors, Flags
from aflakpy.formats.fits.roles import Layer, Quality
from aflakpy.formats.fits.storage import Storage, unbuffered
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import Box, RawArray
from aflakpy.runtime.scratch import SCRATCH_DISCOUNT
from aflakpy.types.aliases import Floats, Indices

STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_BARE = Quality()
_last_flags = threading.local()


class StoredImage:
    """The pixels of one HDU, or of the part of it whose first indices are `at`."""

    def __init__(self, storage: Storage, hdu: Hdu, at: tuple[int, ...] = ()) -> None:
        if hdu.get("BITPIX") not in STORED:
            raise AflakError(f"HDU {hdu} has the invalid BITPIX {hdu.get('BITPIX')}.")
        self.hdu, self.ndim = hdu, len(hdu.shape) - len(at)
        self._at = tuple(range(index, index + 1) for index in at)
        self.stored = np.dtype(STORED[hdu.get("BITPIX")])
        self.dtype = float_type(self.stored)
        self.scale, self.zero = hdu.number("BSCALE", 1.0), hdu.number("BZERO", 0.0)
        self._blank = hdu.get("BLANK") if self.stored.kind != "f" else None
        self._compressed = CompressedImage(storage, hdu, self.stored)
        self._plain = RawArray(partial(unbuffered, storage), hdu.offset, hdu.shape, self.stored)

    def _raw(self, box: Box, places: Indices | None) -> NDArray[Any]:
        """Return the numbers as stored, in either byte order, valid until the next read."""
        whole, shape = (*self._at, *box), [len(picks) for picks in box]
        if places is not None:
            return self._plain.read_at(whole, places).reshape(*shape[:-2], -1)
        store = self._compressed if self.hdu.is_compressed and all(box) else self._plain
        return store.read(whole).reshape(shape)

    def values(self, box: Box, places: Indices | None = None) -> Floats:
        """Return physical values in a new native array, with NaN for BLANK."""
        raw = self._raw(box, places)
        if (self.scale, self.zero) == (1, 0):
            values = raw.astype(self.dtype)
        elif (self.scale, self.zero, self.stored.str) == (1, 2**63, ">i8"):
            # As floats, small unsigned numbers would be lost beside their offset.
            values = (raw.astype(np.uint64) ^ np.uint64(2**63)).astype(self.dtype)
        else:
            values = (raw.astype(np.float64) * self.scale + self.zero).astype(self.dtype)
        if self._blank is not None:
            values[raw == self._blank] = np.nan
        return values

    def flagged(self, box: Box, places: Indices | None, bits: int = ANY_BIT) -> NDArray[np.bool_]:
        """Return where any of `bits` is set."""
        is_float = self.stored.kind == "f"
        if self.scale != 1 or (is_float and (self.zero or bits != ANY_BIT)):
            return Flags(bits).condemned(self.values(box, places))
        raw = self._raw(box, places)
        if self.zero:  # unsigned integers are stored with an offset
            raw = raw.astype(np.int64) + np.array(int(self.zero) % 2**64).astype(np.int64)
        # Testing bits needs no byte swap, so long as the pattern is in the same byte order.
        native = np.dtype(f"u{raw.itemsize}")
        if bits == ANY_BIT:
            pattern = ~np.array(-0.0 if is_float else 0, raw.dtype).view(native)
        else:
            pattern = np.array(bits).astype(raw.dtype).view(native)
        flags = raw.view(native)
        return np.asarray(np.bitwise_and(flags, pattern, out=flags) != 0)


class FitsSource(JointSource):
    """The science data, less the pixels that a mask or a weight of zero condemns."""

    steps, has_ready_variance = 0, True

    def __init__(self, storage: Storage, science: Layer, quality: Quality = _BARE) -> None:
        def stored(layer: Layer) -> StoredImage:
            return StoredImage(storage, layer.hdu, layer.at)

        errors = quality.errors
        self._science = stored(science)
        self._errors = errors and (stored(errors[0]), errors[1])
        self._masks = [(stored(layer), flags) for layer, flags in quality.masks]
        self._token = object()
        used = [(science, ()), *filter(None, [errors]), *quality.masks]
        roles = [(layer.hdu.index, layer.at, tuple(meaning)) for layer, meaning in used]
        self._is_compressed = any(layer.hdu.is_compressed for layer, _ in used)
        self.fingerprint = ascii((storage.identity, roles))
        self.shape = science.shape
        self.dtype = self._science.dtype
        self.has_variance = errors is not None
        self.nbytes = storage.scratch // SCRATCH_DISCOUNT

    def read(self, box: Box) -> Floats:
        return in_slabs(box, lambda part: [self._values(part)], [self.dtype])[0]

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        return in_slabs(box, lambda part: [self._variance(part)], [np.float64])[0]

    def _values(self, box: Box) -> Floats:
        values = self._science.values(box)
        # Whoever reads a box's variance usually reads its values too, and the flags are dear.
        known, valid = vars(_last_flags).pop("found", (None, None))
        if known != (self._token, box):
            valid = self._valid(values, box, None)
        if not valid.all():
            np.copyto(values, np.nan, where=~valid)
        return values

    def _variance(self, box: Box) -> NDArray[np.float64]:
        _, valid, found = self.reading(box, True)
        _last_flags.found = (self._token, box), valid
        variance = np.asarray(found, np.float64)
        np.copyto(variance, np.nan, where=~valid)
        return variance

    def reading(self, box: Box, with_variance: bool) -> Reading:
        return self._reading(box, None, with_variance)

    def reading_at(self, box: Box, places: Indices, with_variance: bool) -> Reading:
        if self._is_compressed:
            return super().reading_at(box, places, with_variance)
        return self._reading(box, places, with_variance)

    def _reading(self, box: Box, places: Indices | None, with_variance: bool) -> Reading:
        values = self._science.values(box, places)
        if not (with_variance and self._errors):
            return Reading(values, self._valid(values, box, places))
        image, errors = self._errors
        stated = image.values(box[-image.ndim :], places)
        if stated.shape != values.shape:  # they differ in axes of length one
            stated = np.broadcast_to(stated, values.shape).copy()
        valid = self._valid(values, box, places, stated)
        if (is_negative := stated < 0).any():
            np.copyto(stated, np.nan, where=is_negative)
        if errors == Errors("variance"):
            return Reading(values, valid, stated)
        with np.errstate(all="ignore"):  # of pixels that are not valid
            if errors == Errors("inverse variance"):  # twice as fast as np.reciprocal
                return Reading(values, valid, np.divide(1, stated, dtype=np.float64))
            return Reading(values, valid, errors.variance(stated, values))

    def doubtful_share(self) -> float:
        """Return how much of a sample of the data is blanked, if a mask's meaning is a guess."""
        masks = [image for image, flags in self._masks if flags == Flags()]
        if not any(meaning_of(image.hdu.name).word == "MASK" for image in masks):
            return 0.0
        counts = [3] * (len(self.shape) - 2) + [64] * min(2, len(self.shape))
        steps = (max(1, n // count) for n, count in zip(self.shape, counts, strict=True))
        box = tuple(range(step // 2, n, step) for n, step in zip(self.shape, steps, strict=True))
        has_data = np.nan_to_num(self._science.values(box)) != 0
        return float(np.isnan(self.read(box))[has_data].mean()) if has_data.sum() > 10 else 0.0

    def _valid(
        self, values: Floats, box: Box, places: Indices | None, stated: Floats | None = None
    ) -> NDArray[np.bool_]:
        valid = np.isfinite(values)
        for image, flags in self._masks:
            flagged = image.flagged(box[-image.ndim :], places, flags.bits)
            valid &= flagged if flags.marks_good else ~flagged
        if self._errors and self._errors[1].is_weight:
            image = self._errors[0]
            own = box[-image.ndim :]
            valid &= image.flagged(own, places) if stated is None else stated != 0
        return valid
