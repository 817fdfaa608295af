"""Tile-compressed images. Rice and gzip are decoded here, many tiles at a time.

astropy, which is left the rare codecs, spends far longer on each tile than its decoding takes.
"""

import math
import zlib
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aflakpy.data.sources import box_index
from aflakpy.formats.fits.hdus import Hdu, astropy_hdus
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.raw_arrays import SEEK_BYTES, Box
from aflakpy.runtime.tiled_arrays import read_tiled, tile_counts
from aflakpy.types.aliases import Floats, Indices

_CODECS = ("RICE_1", "RICE_ONE", "GZIP_1", "GZIP_2")
_CODED, _LOSSLESS = "COMPRESSED_DATA", "GZIP_COMPRESSED_DATA"
_COLUMNS = {_CODED, _LOSSLESS, "ZSCALE", "ZZERO", "ZBLANK"}
_RANDOMS, _FIRST_RANDOMS = 10_000, 500
_EXACT_ZERO = -2147483646


class CompressedImage:
    """Any thread may read."""

    def __init__(self, storage: Storage, hdu: Hdu, dtype: np.dtype[Any]) -> None:
        self._storage, self._hdu, self._dtype = storage, hdu, dtype.newbyteorder("=")

    def read(self, box: Box) -> NDArray[Any]:
        """Return the numbers that an uncompressed image would store."""
        header, rows = self._table
        if header.get("ZCMPTYPE") not in _CODECS or not set(rows.dtype.names) <= _COLUMNS:
            return self._by_astropy(box)
        try:
            return read_tiled(box, self._tile, self._pieces, self._dtype)
        except (ValueError, LookupError, TypeError, RuntimeError, zlib.error) as error:
            path = self._storage.path
            raise AflakError(f"{path} is damaged in the tiles of HDU {self._hdu}.") from error

    def _by_astropy(self, box: Box) -> NDArray[Any]:
        forward = tuple(picks[::-1] if picks.step < 0 else picks for picks in box)
        with astropy_hdus(self._storage) as opened:
            values = np.array(opened[self._hdu.index].section[box_index(forward)])
        return values[tuple(slice(None, None, np.sign(picks.step)) for picks in box)]

    @cached_property
    def _table(self) -> tuple[Any, Any]:
        """The header of the table of tiles, and its rows as they are stored."""
        with astropy_hdus(self._storage, disable_image_compression=True) as opened:
            table = opened[self._hdu.index]
            header, row = table.header, table.columns.dtype.newbyteorder(">")
        return header, np.frombuffer(self._bytes(0, header["NAXIS2"] * row.itemsize), row)

    @cached_property
    def _tile(self) -> tuple[int, ...]:
        shape = self._hdu.shape
        header, numbers = self._table[0], range(len(shape), 0, -1)
        sizes = (header.get(f"ZTILE{n}", 1 if n > 1 else shape[-1]) for n in numbers)
        return tuple(max(1, min(size, length)) for size, length in zip(sizes, shape, strict=True))

    def _bytes(self, start: int, count: int) -> bytes:
        if not 0 <= start <= start + count <= self._storage.size - self._hdu.offset:
            raise AflakError(f"{self._storage.path} is truncated or damaged in HDU {self._hdu}.")
        with self._storage.opened() as stream:
            stream.seek(self._hdu.offset + start)
            return stream.read(count)

    def _pieces(self, tiles: Box, parts: Box) -> NDArray[Any]:
        shape, tile = self._hdu.shape, self._tile
        places = np.reshape(np.meshgrid(*tiles, indexing="ij"), (len(shape), -1))
        numbers = np.ravel_multi_index(tuple(places), tile_counts(shape, tile))
        sizes = np.minimum(tile, shape - places.T * tile)  # those at the far edges are cut short
        if (sizes == tile).all():
            pieces = self._decoded(numbers, math.prod(tile))
        else:
            pieces = np.empty((len(numbers), *tile), self._dtype)
            for size in np.unique(sizes, axis=0):
                some = (sizes == size).all(axis=1)
                found = self._decoded(numbers[some], math.prod(size))
                pieces[(some, *map(slice, size))] = found.reshape(-1, *size)
        pieces = pieces.reshape(*map(len, tiles), *tile)
        return pieces[(slice(None),) * len(tiles) + box_index(parts)]

    def _decoded(self, numbers: Indices, size: int) -> NDArray[Any]:
        """Return a row for each of these tiles, which have `size` pixels."""
        rows = self._table[1][numbers]
        is_coded = rows[_CODED][:, 0] > 0
        if is_coded.all():
            return self._restored(self._unpacked(rows[_CODED], size), rows, numbers)
        values = np.empty((len(rows), size), self._dtype)
        values[~is_coded] = _gunzipped(self._streams(rows[_LOSSLESS][~is_coded]), size, "f")
        if is_coded.any():
            values[is_coded] = self._decoded(numbers[is_coded], size)
        return values

    def _streams(self, spans: NDArray[Any]) -> list[Any]:
        """Return the bytes of each (length, offset) in the heap, in few reads."""
        header, rows = self._table
        heap = header.get("THEAP") or rows.nbytes
        lengths, starts = spans.astype(np.int64).T
        ends = starts + lengths
        breaks = np.flatnonzero(np.abs(starts[1:] - ends[:-1]) > SEEK_BYTES) + 1
        streams = []
        for first, last in zip(np.split(starts, breaks), np.split(ends, breaks), strict=True):
            low = int(first.min())
            run = memoryview(self._bytes(heap + low, int(last.max()) - low))
            streams += [run[a:b] for a, b in np.c_[first - low, last - low].tolist()]
        return streams

    def _unpacked(self, spans: NDArray[Any], size: int) -> NDArray[Any]:
        from imagecodecs import rcomp_decode

        header, streams = self._table[0], self._streams(spans)
        if (codec := header["ZCMPTYPE"]).startswith("GZIP"):
            kind = "i" if self._is_quantised else self._dtype.kind
            return _gunzipped(streams, size, kind, is_shuffled=codec == "GZIP_2")
        options = {str(header.get(f"ZNAME{n}")).upper(): header.get(f"ZVAL{n}") for n in (1, 2, 3)}
        width, block = options.get("BYTEPIX", 4), options.get("BLOCKSIZE", 32)
        numbers = np.empty((len(streams), size), "u1" if width == 1 else f"i{width}")
        for stream, row in zip(streams, numbers, strict=True):
            rcomp_decode(stream, nblock=block, out=row)
        return numbers

    @cached_property
    def _is_quantised(self) -> bool:
        header, rows = self._table
        return self._dtype.kind == "f" and ("ZSCALE" in rows.dtype.names or "ZSCALE" in header)

    def _restored(self, coded: NDArray[Any], rows: Any, numbers: Indices) -> NDArray[Any]:
        """Undo the rounding of floats to integers, and mark the blanks."""
        header = self._table[0]

        def of_each(key: str) -> Any:
            return rows[key][:, None] if key in rows.dtype.names else header.get(key)

        values, blank, method = coded, of_each("ZBLANK"), header.get("ZQUANTIZ", "")
        if self._is_quantised:
            values = coded.astype(np.float64)
            if method.startswith("SUBTRACTIVE"):
                values -= _dither(numbers + header.get("ZDITHER0", 1) - 1, coded.shape[1])
            values *= of_each("ZSCALE")
            values += of_each("ZZERO")
            if method == "SUBTRACTIVE_DITHER_2":
                values[coded == _EXACT_ZERO] = 0
        values = values.astype(self._dtype, copy=False)
        mark = np.nan if self._dtype.kind == "f" else self._hdu.get("BLANK")
        if blank is not None and mark is not None and coded.dtype.kind != "f":
            values[coded == blank] = mark
        return values


def _gunzipped(streams: list[Any], size: int, kind: str, is_shuffled: bool = False) -> NDArray[Any]:
    """Shuffled tiles hold all the first bytes of their numbers, then all the second, and so on."""
    inflated = [_inflated(stream, 8 * size) for stream in streams]
    if len(set(map(len, inflated))) > 1:
        raise ValueError("the tiles differ in length")
    tiles = b"".join(inflated)
    width = len(tiles) // (len(streams) * size)
    stored = np.frombuffer(tiles, np.uint8).reshape(len(streams), width, size)
    stored = stored.transpose(0, 2, 1) if is_shuffled else stored
    return stored.copy().reshape(len(streams), -1).view("u1" if width == 1 else f">{kind}{width}")


def _inflated(stream: Any, most: int) -> bytes:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with a header of gzip or of zlib
    tile = inflater.decompress(stream, most + 1)
    if not inflater.eof:  # only at its end is the checksum tested
        raise ValueError("the tile is too long, or cut short")
    return tile


def _dither(seeds: Indices, size: int) -> Floats:
    """Return what was added to each tile's pixels before rounding, by the standard's sequence."""
    randoms = _randoms()
    starts, offsets = (randoms * _FIRST_RANDOMS).astype(np.intp), randoms.astype(np.float64) - 0.5
    if size <= _RANDOMS - _FIRST_RANDOMS:
        return sliding_window_view(offsets, size)[starts[seeds % _RANDOMS]]
    turns = np.arange(size // (_RANDOMS - _FIRST_RANDOMS) + 1)
    runs = ([offsets[start:] for start in starts[(seed + turns) % _RANDOMS]] for seed in seeds)
    return np.array([np.concatenate(each)[:size] for each in runs])


@cache
def _randoms() -> NDArray[np.float32]:
    """Park and Miller's minimal generator, from a seed of 1."""
    modulus = 2**31 - 1
    seeds = accumulate(range(_RANDOMS - 1), lambda seed, _: seed * 16807 % modulus, initial=16807)
    return (np.fromiter(seeds, np.float64) / modulus).astype(np.float32)
