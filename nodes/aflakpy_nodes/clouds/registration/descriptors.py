"""Matches descriptors with each supervoxel's. Importing this compiles it, or loads it."""

from typing import Any

import numpy as np

from aflakpy import blocks, compiled


def two_nearest(queries: Any, features: Any, labels: Any) -> list[Any]:
    """For each query and label: the nearest row, its squared distance, and the next distance."""
    order = np.argsort(labels, kind="stable")
    ordered, ends = np.ascontiguousarray(features[order].T), np.cumsum(np.bincount(labels))
    squares = np.square(ordered).sum(axis=0)

    def work(block: blocks.Block) -> tuple[Any, Any, Any]:
        part = queries[block.index[0]]
        rows, first, second = _least_two(part @ ordered, squares, ends)
        own = np.square(part).sum(axis=1, keepdims=True)
        return order[rows], np.maximum(first + own, 0), np.maximum(second + own, 0)

    parts = blocks.each_block(work, blocks.slabs((len(queries), len(features))))
    return [np.concatenate(found) for found in zip(*parts, strict=True)]


@compiled
def _least_two(products: Any, squares: Any, ends: Any) -> tuple[Any, Any, Any]:
    shape = len(products), len(ends)
    rows = np.zeros(shape, np.int32)
    firsts = np.empty(shape, np.float32)
    seconds = np.empty(shape, np.float32)
    for query in range(len(products)):
        start = 0
        for label, end in enumerate(ends):
            first = second = np.inf
            for row in range(start, end):
                distance = squares[row] - 2 * products[query, row]
                if distance < first:
                    rows[query, label], first, second = row, distance, first
                elif distance < second:
                    second = distance
            firsts[query, label], seconds[query, label], start = first, second, end
    return rows, firsts, seconds
