"""Weighted means of many sets of pixels at once, in every plane."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import Array, Floats, Indices, Noise, blocks

_LARGE_PLANE = 10_000  # pixels
_FEWEST_BLOCKS = 8

# The means, a function that gives their variance, and their noise.
Means = tuple[NDArray[Any], Callable[[], Floats] | None, Noise]


def pooled(
    data: Array,
    count: int,
    pool: Indices,
    y: Indices,
    x: Indices,
    weights: Floats | None = None,
    *,
    as_bins: bool = False,
) -> Means:
    """Put pixel (x[k], y[k]) in pool[k] with weights[k], and average the valid pixels of each.

    The pools take the place of the last two axes. Also returns a function that gives the variance,
    and the noise: of the pools, or with `as_bins`, of pixels that each hold their pool's mean.
    """
    from scipy.sparse import coo_array

    box = slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
    part = data[(*(slice(None) for _ in data.shape[:-2]), *box)]
    height, width = part.shape[-2:]
    places = (y - y.min()) * width + x - x.min()
    entries = np.ones(len(pool)) if weights is None else weights
    matrix = coo_array((entries, (pool, places)), (count, height * width)).tocsr()
    matrix.eliminate_zeros()
    if as_bins:
        labels = np.full(data.shape[-2:], -1)
        labels[y, x] = pool
        step = data.noise.binned(data.shape, labels)
    else:
        step = part.noise.pooled(part.shape, matrix)

    used = np.flatnonzero(np.bincount(matrix.indices, minlength=height * width))
    of_used = matrix[:, used]
    squared = of_used.power(2)

    parts = blocks.planes(part.shape)
    if part.ndim == 3:  # a block holds only the pixels that are used
        depth = min(blocks.SLAB_PIXELS // max(1, len(used)), part.shape[0] // _FEWEST_BLOCKS)
        parts = min(parts, blocks.grid(part.shape, (max(1, depth), height, width), 0), key=len)

    def summed(terms: NDArray[Any], by: Any) -> Floats:
        if len(used) > _LARGE_PLANE:  # turning it to have the planes last would cost more
            return np.array([by @ plane for plane in terms])
        return np.asarray((by @ terms.T).T)

    def work(block: blocks.Block, with_variance: bool) -> tuple[Floats, ...]:
        if len(used) == height * width:
            reading = part.reading(block.index, with_variance=with_variance)
        else:
            reading = part.reading_at(block.index, used, with_variance=with_variance)
        values, valid, *variance = (x.reshape(-1, len(used)) for x in reading if x is not None)
        covered = summed(valid[:1] if (valid == valid[0]).all() else valid, of_used)
        covered[covered <= 1e-9] = np.nan
        found = [summed(np.where(valid, values, 0), of_used) / covered]
        found += [summed(np.where(valid, each, 0), squared) / covered**2 for each in variance]
        planes = [cut.stop - cut.start for cut in block.index[:-2]]
        return tuple(each.reshape(*planes, count) for each in found)

    def means(with_variance: bool) -> Floats:
        result = np.empty((1 + with_variance, *data.shape[:-2], count))
        found = blocks.each_block(partial(work, with_variance=with_variance), parts)
        for block, each in zip(parts, found, strict=True):
            result[(slice(None), *block.index[:-2])] = each
        return result

    first = means(data.has_ready_variance)

    def variance() -> Floats:
        return np.asarray((first if len(first) > 1 else means(True))[1] * step.inflation())

    return first[0].astype(data.dtype), variance if data.has_variance else None, step.noise


def partitioned(image: Array, count: int, pools: Callable[[range], Indices]) -> Means:
    """Like `pooled`, for an image of any size whose pixels are each in one pool.

    `pools` gives those of some rows, with `count` for a pixel that is in none.
    """

    def work(block: blocks.Block) -> list[NDArray[Any]]:
        values, valid, variance = image.reading(block.index)
        numbers = np.where(valid, pools(range(image.shape[0])[block.index[0]]), count).ravel()
        terms = [None, values.ravel(), *([] if variance is None else [variance.ravel()])]
        return [np.bincount(numbers, each, count + 1)[:count] for each in terms]

    def matrix() -> Any:
        from scipy.sparse import coo_array

        numbers = pools(range(image.shape[0])).ravel()
        places = np.flatnonzero(numbers < count)
        entries = np.ones(len(places)), (numbers[places], places)
        return coo_array(entries, (count, numbers.size)).tocsr()

    parts = blocks.each_block(work, blocks.slabs(image.shape, cost=4))
    sums: Any = sum(map(np.array, parts), np.zeros(count))
    counts, total, *squares = sums
    counts[counts == 0] = np.nan
    step = image.noise.partitioned(image.shape, count, matrix)
    variance = (lambda: squares[0] / counts**2 * step.inflation()) if squares else None
    return (total / counts).astype(image.dtype), variance, step.noise
