"""The value type of spectra, images and cubes."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.data.noise.carried import Noise, Origin
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.sources import HeldSource
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy.formats.spreadsheet import csv_of, curve_as_table
from aflakpy.formats.tiff import MOST_AXES, tiff_of
from aflakpy.runtime.blocks import Block, each_block, slabs
from aflakpy.scenes.arrays import array_scene, is_matrix
from aflakpy.scenes.scene import Scene, View
from aflakpy.types.codec import encode
from aflakpy.types.lists import Items
from aflakpy.types.value_types import FileFormat, ValueType

_ORIGIN_CARDS = {
    "INSTRUME": "instrument",
    "TELESCOP": "telescope",
    "OBJECT": "object",
    "ORIGIN": "organisation",
}


class ArrayType(ValueType[Array]):
    name, cls = "Array", Array
    has_items = True
    file_format = FileFormat(".fits", write_fits, open_fits)

    def adopt(self, value: object) -> Array | None:
        from aflakpy.builtin_types.in_memory import as_array

        return as_array(value)

    def parts(self, value: Array) -> Iterable[object]:
        """Its pixels and axes are read-only from the start, and a header is slow to go through."""
        return ()

    def items(self, value: Array) -> Items | None:
        """Give its planes, each known by its name, its place in the spectrum or its number."""
        if not value.ndim:
            return None
        axis, numbers = value.axes[0], range(value.shape[0])
        names = list(getattr(axis, "labels", ()))
        if isinstance(axis, SpectralAxis):
            sources: dict[str, Any] = {axis.name.lower(): list(axis.centres * axis.unit)}
        else:
            sources = {"plane": names or list(numbers)}
        return Items((value[n] for n in numbers), names or [f"plane {n}" for n in numbers], sources)

    def settled(self, value: Array) -> Array:
        """A cube stays lazy. The errors of anything less are worked out, so its inputs can go."""
        if value.ndim > 2:
            return value
        values, variance = value.read_both()
        correlation = value.noise.correlation if value.has_variance else Correlation()
        source = HeldSource(np.array(values), None if variance is None else np.array(variance))
        return replace(value, source=source, noise=Noise(lambda: correlation, value.noise.origins))

    def freeze(self, value: Array, fingerprint: str) -> None:
        value.source.fingerprint = value.source.fingerprint or fingerprint

    def fingerprint(self, value: Array) -> object:
        """Pixels from a file or a node go by where they came from, and are not read."""
        source = value.source
        source.fingerprint = source.fingerprint or _hash_of_pixels(value)
        return _described(value, [source.fingerprint, source.has_variance])

    def state(self, value: Array) -> object:
        return "read-only"

    def size(self, value: Array) -> int:
        return value.nbytes

    def saved_size(self, value: Array) -> float:
        """A cube that is computed as it is read has cost nothing yet, so it is never saved."""
        pixels = math.inf if value.source.steps else math.prod(value.shape)
        return pixels * (value.dtype.itemsize + 8 * value.has_variance)

    def pack(self, value: Array) -> object:
        correlation, packed = (
            value.noise.correlation,
            _described(value, [value.data, value.variance]),
        )
        origins = value.noise.plain_origins()
        if correlation.factors or correlation.notes or origins:
            packed["noise"] = correlation.plain() | {"origins": origins}
        return packed

    def unpack(self, payload: Any) -> Array:
        parts = payload | {"source": (source := HeldSource(*payload["source"]))}
        if noise := parts.get("noise"):
            correlation = Correlation.from_plain(noise, source.shape)
            origins = [Origin.from_plain(*each) for each in noise["origins"]]
            parts["noise"] = Noise(lambda: correlation, origins)
        return Array(**parts)

    def origin(self, value: Array) -> Mapping[str, str]:
        cards = ((name, value.card(key)) for key, name in _ORIGIN_CARDS.items())
        return {name: str(text) for name, text in cards if text}

    def formats_on_request(self, value: Array, name: str) -> Mapping[str, Callable[[], bytes]]:
        if value.ndim == 1:
            return {".csv": lambda: csv_of(curve_as_table(value, name))}
        return {".tif": lambda: tiff_of(value)} if 1 < value.ndim <= MOST_AXES else {}

    def scene(self, value: Array, view: View) -> Scene:
        return array_scene(value, view)

    def is_wide(self, value: Array) -> bool:
        return value.ndim < 2 or is_matrix(value)


def _described(array: Array, source: object) -> dict[str, object]:
    described = {name: getattr(array, name) for name in ("axes", "unit", "beam", "header")}
    return {"source": source} | described


def _hash_of_pixels(array: Array) -> str:
    digest = hashlib.sha256(
        f"{array.shape} {array.dtype}".encode() + encode(array.noise.correlation.plain())
    )

    def content(block: Block) -> bytes:
        variance = array.read_variance(block.index).tobytes() if array.has_variance else b""
        return array.read(block.index).tobytes() + variance

    for part in each_block(content, slabs(array.shape)):
        digest.update(part)
    return digest.hexdigest()
