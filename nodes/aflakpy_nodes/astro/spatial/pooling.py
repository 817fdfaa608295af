"""Weighted means of many sets of pixels at once, in every plane."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import Array, Floats, Indices, Noise, blocks, variance_after


def pooled(
    data: Array,
    count: int,
    pool: Indices,
    y: Indices,
    x: Indices,
    weights: Floats | None = None,
    *,
    as_bins: bool = False,
) -> tuple[NDArray[Any], Callable[[], Floats] | None, Noise]:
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

    def summed(terms: NDArray[Any], by: Any = matrix) -> Floats:
        columns = terms.reshape(-1, height * width).T.astype(np.float64)
        return np.reshape((by @ columns).T, (*terms.shape[:-2], count))

    def means(variance: bool) -> Floats:
        squared = partial(summed, by=matrix.power(2)) if variance else None

        def work(block: blocks.Block) -> Floats:
            values = part.read(block.index)
            valid = values == values
            covered = summed(valid)
            covered[covered <= 1e-9] = np.nan
            if squared:
                return variance_after(step, part, block.index, squared) / covered**2
            return summed(np.where(valid, values, 0)) / covered

        result, parts = np.empty((*data.shape[:-2], count)), blocks.planes(part.shape)
        for block, found in zip(parts, blocks.each_block(work, parts), strict=True):
            result[block.index[:-2]] = found
        return result

    variance = partial(means, True) if data.has_variance else None
    return means(False).astype(data.dtype), variance, step.noise
