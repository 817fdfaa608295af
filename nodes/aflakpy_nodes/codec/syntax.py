"""The symbols that stand for quantised blocks, in each of the paper's three schemes.

The same walk over the parts serves to count symbols, to write them and to read them.
"""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Protocol

import numpy as np

from aflakpy import AflakError, Numbers, value_type
from aflakpy_nodes.codec.dictionaries import ATOMS, ONE, SIDE, Dictionaries

SCHEMES = ("direct", "zero-run", "adaptive")
QPS = (3, 6, 11, 16, 24, 32, 40, 64, 110)  # that tables are trained for; the nearest is used
GROUPS = 8  # of atoms, by their feature

# A magnitude is coded as its bucket, and then plainly as its place in it.
_BUCKETS = np.unique(np.r_[np.arange(16), np.round(16 * 2 ** (np.arange(41) / 2))]).astype(np.int64)


@value_type("codec.Codebook")
@dataclass(frozen=True, eq=False)
class Codebook:
    """All that the encoder and the decoder must share."""

    dictionaries: Dictionaries
    ranks: Numbers  # [class, atom]: its place in the scan
    groups: Numbers  # [class, place in the scan]
    counts: dict[str, Numbers]  # [context, symbol], by qp, scheme and part

    def __repr__(self) -> str:
        return f"Codebook {self.digest.hex()}, of {len(self.ranks)} classes"

    @cached_property
    def digest(self) -> bytes:
        parts = (self.dictionaries.atoms, self.ranks, self.groups, *self.counts.values())
        return sha256(b"".join(part.astype("<i8").tobytes() for part in parts)).digest()[:4]


class Quantised(NamedTuple):
    """`atoms` and `levels` list the AC coefficients of all blocks, `sizes` of them for each."""

    classes: Numbers
    dc: Numbers
    sizes: Numbers
    atoms: Numbers
    levels: Numbers

    def blocks(self, dictionaries: Dictionaries, qp: float) -> Numbers:
        """Rebuild the blocks' pixels, in whole numbers throughout."""
        total = np.repeat(self.dc[:, None] * (ONE * 256 // SIDE), SIDE**2, axis=1)
        owners, places = owners_of(self.sizes)
        for place in range(dictionaries.sparsity - 1):
            own = places == place
            atoms = dictionaries.atoms[self.classes[owners[own]], self.atoms[own]]
            total[owners[own]] += self.levels[own, None] * round(qp * 256) * atoms
        return np.asarray((total + ONE * 128) // (ONE * 256))


def quantised(blocks: Numbers, coded: tuple[Numbers, Numbers, Numbers], qp: float) -> Quantised:
    classes, chosen, weights = coded
    levels = np.rint(weights / qp).astype(np.int64).clip(1 - _BUCKETS[-1], _BUCKETS[-1] - 1)
    kept, dc = levels != 0, np.rint(blocks.sum(axis=1) / SIDE).astype(np.int64)
    return Quantised(classes, dc, kept.sum(axis=1), chosen[kept], levels[kept])


class Channel(Protocol):
    """Each method is given the symbols, unless it is reading them, and returns them."""

    def modelled(
        self, part: str, symbols: Numbers | None, contexts: Numbers, shape: tuple[int, int]
    ) -> Numbers: ...

    def plain(self, part: str, symbols: Numbers | None, sizes: Numbers) -> Numbers: ...


def walk(
    channel: Channel, book: Codebook, scheme: str, count: int, given: Quantised | None
) -> Quantised:
    """Pass every part of `count` blocks through a channel."""
    most = book.dictionaries.sparsity
    is_adaptive = scheme == "adaptive"
    none = np.zeros(count, np.int64)
    classes = channel.modelled(
        "class", given.classes if given else None, none, (1, max(2, len(book.ranks)))
    )
    sizes = channel.modelled("count", given.sizes if given else None, none, (1, most))
    dc = np.cumsum(signed(channel, "dc", np.diff(given.dc, prepend=0) if given else None, none, 1))
    owners, places = owners_of(sizes)
    ranks = book.ranks if is_adaptive else np.tile(np.arange(ATOMS), (len(book.ranks), 1))
    if classes.max() >= len(ranks):
        raise AflakError("The stream is damaged.")
    scan = levels = None
    if given:
        order = np.lexsort((ranks[classes[owners], given.atoms], owners))
        scan, levels = ranks[classes[owners], given.atoms][order], given.levels[order]
    by_size = sizes[owners] * is_adaptive
    if scheme == "direct":
        scan = channel.plain("index", scan, np.full(len(owners), ATOMS))
    else:
        runs = None if scan is None else np.where(places, np.diff(scan, prepend=0) - 1, scan)
        passed = np.cumsum(channel.modelled("index", runs, by_size, (most, ATOMS)) + 1)
        scan = passed - np.r_[0, passed][np.arange(len(owners)) - places] - 1
        if scan.max(initial=0) >= ATOMS:
            raise AflakError("The stream is damaged.")
    contexts = by_size * GROUPS + book.groups[classes[owners], scan] * is_adaptive
    levels = signed(channel, "level", levels, contexts, most * GROUPS)
    return Quantised(classes, dc, sizes, np.argsort(ranks, axis=1)[classes[owners], scan], levels)


def signed(
    channel: Channel,
    part: str,
    values: Numbers | None,
    contexts: Numbers,
    count: int,
    edges: Numbers = _BUCKETS,
) -> Numbers:
    buckets = None if values is None else np.searchsorted(edges, np.abs(values), "right") - 1
    buckets = channel.modelled(part, buckets, contexts, (count, len(edges) - 1))
    rests = None if values is None else 2 * (np.abs(values) - edges[buckets]) + (values < 0)
    rests = channel.plain(part, rests, np.where(buckets, 2 * np.diff(edges)[buckets], 1))
    return np.asarray((edges[buckets] + rests // 2) * (1 - 2 * (rests % 2)))


def owners_of(sizes: Numbers) -> tuple[Numbers, Numbers]:
    """Return each coefficient's block, and its place among that block's."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]


def table_name(qp: float, scheme: str, part: str) -> str:
    return f"{min(QPS, key=lambda known: max(known / qp, qp / known))} {scheme} {part}"
