"""Weighted means of many sets of pixels at once, in every plane."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import Array, Floats, Indices, Noise, blocks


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

    def means(variance: bool) -> Floats:
        def work(block: blocks.Block) -> Floats:
            values = part.read(block.index)
            valid = (values == values).reshape(-1, height * width).T
            terms = (
                (part.read_variance(block.index) if variance else values)
                .reshape(-1, height * width)
                .T
            )
            total = matrix.power(1 + variance) @ np.where(valid, terms, 0).astype(np.float64)
            covered = matrix @ valid.astype(np.float64)
            mean = total / np.where(covered > 1e-9, covered, np.nan) ** (1 + variance)
            return np.reshape(mean.T, (*values.shape[:-2], count))

        result, parts = np.empty((*data.shape[:-2], count)), blocks.planes(part.shape)
        for block, found in zip(parts, blocks.each_block(work, parts), strict=True):
            result[block.index[:-2]] = found
        return result

    variance = (lambda: means(True) * step.inflation()) if data.has_variance else None
    return means(False).astype(data.dtype), variance, step.noise
