"""Reads boxes of pixels from the tiles in which CASA stores an image and its mask."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy.data.sources import box_index
from aflakpy.formats.fits.storage import OnDisk, unbuffered
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import Box, RawArray
from aflakpy.runtime.tiled_arrays import read_tiled, tile_counts
from aflakpy.types.aliases import Floats

PIXELS = "table.f0_TSM0"
_TYPES = {"float": "f4", "double": "f8", "bool": "?"}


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
        counts = tile_counts(self.shape, self._tile)
        if self.dtype == bool:  # a bit for each pixel, and whole bytes for each tile
            layout, stored = (*counts, -(-math.prod(self._tile) // 8)), np.dtype(np.uint8)
        else:
            layout = counts + self._tile
            stored = self.dtype.newbyteorder(">" if manager.big_endian else "<")
        if (needed := math.prod(layout) * stored.itemsize) > self.file.size:
            raise AflakError(f"it is truncated: {self.file.path} should have {needed:,} bytes")
        self._layout = layout
        self._raw = RawArray(partial(unbuffered, self.file), 0, layout, stored)

    def read(self, box: Box) -> NDArray[Any]:
        """Return a new array in the machine's byte order."""
        return read_tiled(box, self._tile, self._pieces, self.dtype)

    def _pieces(self, tiles: Box, parts: Box) -> NDArray[Any]:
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
