"""The block iterator: threads, progress, cancelling and bounded memory for cube-sized work.

Blocks depend on the shape alone and results come back in order, so sums are bit-identical
whatever the thread count or the budget.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from numpy.typing import DTypeLike, NDArray

from aflakpy.values.context import allocate, current, progress

T = TypeVar("T")
Slices = tuple[slice, ...]

# A slab and its temporaries stay in the processor's cache. A tile is read as one short run for
# each channel, so it needs to be larger for those runs to be worth a system call.
SLAB_PIXELS = 1 << 18
TILE_PIXELS = 1 << 22


@dataclass(frozen=True)
class Block:
    """Read `padded`, compute, cut the result to `core`, and it belongs at `index`."""

    index: Slices
    padded: Slices
    core: Slices


def slabs(shape: tuple[int, ...], halo: int = 0) -> list[Block]:
    """Divide an array into runs of whole planes, padded by `halo` planes on each side."""
    planes = max(1, SLAB_PIXELS // max(1, math.prod(shape[1:])))
    return _grid(shape, (planes, *shape[1:]), halo)


def tiles(shape: tuple[int, ...], halo: int = 0) -> list[Block]:
    """Divide a cube into patches of whole spectra, padded by `halo` pixels on each side."""
    channels, _, width = shape
    spectra = max(1, TILE_PIXELS // max(1, channels))
    return _grid(shape, (channels, max(1, spectra // width), min(width, spectra)), halo)


def each_block(work: Callable[[Block], T], blocks: Sequence[Block]) -> Iterator[T]:
    """Yield `work(block)` for every block, in order, computing only a few ahead."""
    threads = min(current().threads, len(blocks))
    results = map(work, blocks) if threads <= 1 else _in_threads(work, blocks, threads)
    progress(0, len(blocks))
    for done, result in enumerate(results, 1):
        progress(done, len(blocks))
        yield result


def assemble(
    work: Callable[[Block], NDArray[Any]],
    blocks: Sequence[Block],
    shape: tuple[int, ...],
    dtype: DTypeLike,
) -> NDArray[Any]:
    """Build an array from `work`, which returns an array the shape of a block's `padded`."""
    whole = allocate(shape, dtype)
    for block, part in zip(blocks, each_block(work, blocks), strict=True):
        whole[block.index] = part[block.core]
    return whole


def _in_threads(work: Callable[[Block], T], blocks: Sequence[Block], threads: int) -> Iterator[T]:
    with ThreadPoolExecutor(threads, thread_name_prefix="aflakpy-block") as pool:
        ahead: deque[Future[T]] = deque()
        try:
            for block in blocks:
                ahead.append(pool.submit(copy_context().run, work, block))
                if len(ahead) > 2 * threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _grid(shape: tuple[int, ...], size: tuple[int, ...], halo: int) -> list[Block]:
    def cuts(length: int, step: int) -> Iterator[tuple[slice, slice, slice]]:
        for start in range(0, length, max(1, step)):
            stop = min(start + step, length)
            low, high = max(0, start - halo), min(length, stop + halo)
            yield slice(start, stop), slice(low, high), slice(start - low, stop - low)

    per_axis = [cuts(length, step) for length, step in zip(shape, size, strict=True)]
    return [Block(*zip(*parts, strict=True)) for parts in itertools.product(*per_axis)]
