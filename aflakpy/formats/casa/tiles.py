"""Reads boxes of pixels from the tiles in which CASA stores an image and its mask."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from io import RawIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.sources import box_index
from aflakpy.formats.fits.storage import OnDisk
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import Box, RawArray
from aflakpy.types.aliases import Floats

PIXELS = "table.f0_TSM0"
_TYPES = {"float": "f4", "double": "f8", "bool": "?"}
_MOST_AT_ONCE = 1 << 22  # pixels of whole tiles


class Tiles:
    """The one column of a table, which is an array cut into equal tiles."""

    def __init__(self, folder: Path) -> None:
        from casa_formats_io.casa_low_level_io.table import CASATable

        table = CASATable.read(str(folder))
        manager, kind = table.column_set.data_managers[0], table.desc.column_description[0]
        if kind.value_type not in _TYPES:
            raise AflakError(f"its pixels are {kind.value_type}, and not real numbers")
        self.shape = tuple(map(int, manager.cube_shapes[0][::-1]))
        self.dtype = np.dtype(_TYPES[kind.value_type])
        self._tile = tuple(map(int, manager.tile_shapes[0][::-1]))
        self.file = OnDisk(folder / PIXELS)
        counts = tuple(-(-n // size) for n, size in zip(self.shape, self._tile, strict=True))
        if self.dtype == bool:  # a bit for each pixel, and whole bytes for each tile
            layout, stored = (*counts, -(-math.prod(self._tile) // 8)), np.dtype(np.uint8)
        else:
            layout = counts + self._tile
            stored = self.dtype.newbyteorder(">" if manager.big_endian else "<")
        if (needed := math.prod(layout) * stored.itemsize) > self.file.size:
            raise AflakError(f"it is truncated: {self.file.path} should have {needed:,} bytes")
        self._layout, self._raw = layout, RawArray(self._unbuffered, 0, layout, stored)

    @contextmanager
    def _unbuffered(self) -> Iterator[RawIOBase]:
        with self.file.opened() as stream:
            yield stream.raw  # type: ignore[attr-defined]

    def read(self, box: Box) -> NDArray[Any]:
        """Return a new array in the machine's byte order."""
        values = np.empty(tuple(map(len, box)), self.dtype)
        if values.size:
            self._fill(values, box)
        return values

    def _fill(self, values: NDArray[Any], box: Box) -> None:
        ends = [sorted((picks[0], picks[-1])) for picks in box]
        tiles = [range(a // n, b // n + 1) for (a, b), n in zip(ends, self._tile, strict=True)]
        # Within one tile, only the part that is wanted is read.
        parts = [
            range(a % n, b % n + 1) if len(across) == 1 else range(n)
            for (a, b), n, across in zip(ends, self._tile, tiles, strict=True)
        ]
        size = math.prod(map(len, tiles)) * math.prod(self._tile)
        axis = next((k for k, t in enumerate(tiles) if len(t) > 1), None)
        if axis is not None and size > _MOST_AT_ONCE:
            middle = len(box[axis]) // 2
            for half in slice(middle), slice(middle, None):
                halved = (*box[:axis], box[axis][half], *box[axis + 1 :])
                self._fill(values[(slice(None),) * axis + (half,)], halved)
            return
        count = len(box)
        pieces = self._pieces(tuple(tiles), tuple(parts))
        joined = pieces.transpose([k + side for k in range(count) for side in (0, count)]).reshape(
            [len(across) * len(part) for across, part in zip(tiles, parts, strict=True)]
        )
        starts = (t[0] * n + p[0] for t, n, p in zip(tiles, self._tile, parts, strict=True))
        within = (range(p.start - s, p.stop - s, p.step) for p, s in zip(box, starts, strict=True))
        values[...] = joined[box_index(tuple(within))]

    def _pieces(self, tiles: Box, parts: Box) -> NDArray[Any]:
        """Return an array whose first axes count the tiles, and the rest the pixels of each."""
        if self.dtype != bool:
            return self._raw.read(tiles + parts)
        packed = self._raw.read((*tiles, range(self._layout[-1])))
        bits = np.unpackbits(packed, -1, math.prod(self._tile), "little").view(bool)
        return bits.reshape(*map(len, tiles), *self._tile)[
            (slice(None),) * len(tiles) + box_index(parts)
        ]


class CasaSource:
    """An image, less the pixels that its mask does not call good."""

    steps, nbytes, has_variance = 0, 0, False

    def __init__(self, pixels: Tiles, good: Tiles | None) -> None:
        if good and good.shape != pixels.shape:
            raise AflakError("its mask is of another shape")
        self._pixels, self._good = pixels, good
        self.shape, self.dtype = pixels.shape, pixels.dtype
        self.fingerprint = ascii([tiles and tiles.file.identity for tiles in (pixels, good)])

    def read(self, box: Box) -> Floats:
        values = self._pixels.read(box)
        invalid = np.isinf(values)
        if self._good:
            invalid |= ~self._good.read(box)
        np.copyto(values, np.nan, where=invalid)
        return values

    def read_variance(self, box: Box) -> NDArray[np.float64]:
        raise AflakError("A CASA image has no uncertainty.")
