"""The bitstream: a header, range-coded symbols, and a checksum."""

import struct
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from aflakpy import AflakError, Numbers, value_type
from aflakpy_nodes.codec import syntax
from aflakpy_nodes.codec.dictionaries import SIDE, cut, joined
from aflakpy_nodes.codec.syntax import SCHEMES, Codebook, Quantised

MAX_PIXELS = 1 << 25
_MAGIC = b"AfS1"
_HEADER = struct.Struct("<4s4sBBHII")  # magic, codebook, scheme, planes, 256 x qp, height, width
_CHECKSUM = struct.Struct("<I")
_TO_YCC = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
_TO_RGB = np.rint(np.linalg.inv(_TO_YCC) * 4096).astype(np.int64)
_BACK_OFF = 30  # examples' worth of what all contexts share, in each one's table


@value_type("codec.Stream")
@dataclass(frozen=True)
class Stream:
    content: bytes

    def __repr__(self) -> str:
        return f"A stream of {len(self.content):,} bytes"

    def formats(self) -> dict[str, Callable[[], bytes]]:
        return {".afs": lambda: self.content}


class Tally:
    """A channel that counts symbols, to train the tables."""

    def __init__(self, counts: dict[str, Numbers], qp: float, scheme: str) -> None:
        self._counts, self._setting = counts, (qp, scheme)

    def modelled(
        self, part: str, symbols: Any, contexts: Numbers, shape: tuple[int, int]
    ) -> Numbers:
        counts = np.bincount(contexts * shape[1] + symbols, minlength=shape[0] * shape[1])
        self._counts[syntax.table_name(*self._setting, part)] = counts.reshape(shape).astype(
            np.int32
        )
        return np.asarray(symbols)

    def plain(self, part: str, symbols: Any, sizes: Numbers) -> Numbers:
        return np.asarray(symbols)


class _Coder:
    """A channel that writes symbols, or with `words`, reads them."""

    def __init__(
        self, book: Codebook, qp: float, scheme: str, words: Numbers | None = None
    ) -> None:
        import constriction

        self._library: Any = constriction.stream  # type: ignore[attr-defined, unused-ignore]
        self._book, self._setting, self.bits = book, (qp, scheme), Counter[str]()
        queue = self._library.queue
        self.coder = queue.RangeEncoder() if words is None else queue.RangeDecoder(words)

    def modelled(
        self, part: str, symbols: Numbers | None, contexts: Numbers, shape: tuple[int, int]
    ) -> Numbers:
        found = np.zeros(len(contexts), np.int32) if symbols is None else symbols.astype(np.int32)
        for rows, weights in self._tables(part, contexts):
            model = self._library.model.Categorical(weights / weights.sum(), perfect=False)
            if symbols is None:
                found[rows] = self.coder.decode(model, len(rows))
            else:
                self.coder.encode(found[rows], model)
            self.bits[part] += np.log2(weights.sum() / weights[found[rows]]).sum()
        return found.astype(np.int64)

    def plain(self, part: str, symbols: Numbers | None, sizes: Numbers) -> Numbers:
        found, rows = np.zeros(len(sizes), np.int64), np.flatnonzero(sizes > 1)
        arguments = self._library.model.Uniform(), sizes[rows].astype(np.int32)
        if len(rows) and symbols is None:
            found[rows] = self.coder.decode(*arguments)
        elif len(rows) and symbols is not None:
            self.coder.encode(symbols[rows].astype(np.int32), *arguments)
        self.bits[part] += np.log2(sizes).sum()
        return found if symbols is None else symbols

    def _tables(self, part: str, contexts: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        """The weights are whole numbers, so both ends derive the same probabilities."""
        counts = self._book.counts[syntax.table_name(*self._setting, part)].astype(np.int64)
        shared = counts.sum(axis=0) + 1
        for context in np.unique(contexts):
            yield (
                np.flatnonzero(contexts == context),
                counts[context] * shared.sum() + _BACK_OFF * shared,
            )


def planes_of(pixels: Numbers) -> Numbers:
    """Return the blocks of a grey picture, or those of a colour one's luma and two chromas."""
    planes = pixels[None] if pixels.ndim == 2 else np.tensordot(_TO_YCC, pixels, 1)
    return np.concatenate([cut(plane.astype(np.float64)) for plane in planes])


def picture_of(coded: Quantised, book: Codebook, qp: float, shape: tuple[int, ...]) -> Numbers:
    parts = np.split(coded.blocks(book.dictionaries, qp), 1 if len(shape) == 2 else 3)
    planes = np.array([joined(part, *shape[-2:]) for part in parts])
    pixels = planes[0] if len(shape) == 2 else (np.tensordot(_TO_RGB, planes, 1) + 2048) // 4096
    return np.asarray(pixels.clip(0, 255), np.uint8)


def written(
    coded: Quantised, book: Codebook, qp: float, scheme: str, shape: tuple[int, ...]
) -> tuple[bytes, dict[str, float]]:
    """Return the stream's bytes, and the bits that each part took."""
    channel = _Coder(book, qp, scheme)
    syntax.walk(channel, book, scheme, len(coded.dc), coded)
    header = _HEADER.pack(
        _MAGIC, book.digest, SCHEMES.index(scheme), len(shape), round(qp * 256), *shape[-2:]
    )
    body = header + channel.coder.get_compressed().astype("<u4").tobytes()
    content = body + _CHECKSUM.pack(zlib.crc32(body))
    return content, {**channel.bits, "header and rounding": 8 * len(content) - channel.bits.total()}


def decoded(content: bytes, book: Codebook) -> Numbers:
    body = content[: -_CHECKSUM.size]
    if not content.startswith(_MAGIC):
        raise AflakError("This is not a stream of the sparse codec, or its start is damaged.")
    if (
        len(body) < _HEADER.size
        or len(body) % 4
        or _CHECKSUM.pack(zlib.crc32(body)) != content[len(body) :]
    ):
        raise AflakError("The stream is damaged or cut short: its checksum does not match.")
    _, digest, scheme, axes, steps, height, width = _HEADER.unpack_from(body)
    if digest != book.digest:
        raise AflakError(
            f"The stream needs the codebook {digest.hex()}, but this is {book.digest.hex()}."
        )
    if (
        scheme >= len(SCHEMES)
        or axes not in (2, 3)
        or not steps
        or not 0 < height * width <= MAX_PIXELS
    ):
        raise AflakError("The stream's header is damaged.")
    shape, count = (
        (3, height, width)[-axes:],
        -(-height // SIDE) * -(-width // SIDE) * (1 if axes == 2 else 3),
    )
    channel = _Coder(
        book, steps / 256, SCHEMES[scheme], np.frombuffer(body, "<u4", offset=_HEADER.size).copy()
    )
    try:
        coded = syntax.walk(channel, book, SCHEMES[scheme], count, None)
    except AssertionError:  # as constriction says it
        raise AflakError("The stream is damaged.") from None
    return picture_of(coded, book, steps / 256, shape)
