"""Batch orthogonal matching pursuit. Importing this compiles it, or loads it."""

import math
from typing import Any

import numpy as np

from aflakpy import blocks, compiled

_AT_ONCE = 512  # signals, whose products with the atoms then stay in the processor's cache


def pursued(signals: Any, atoms: Any, count: int, least: float = 0.0) -> tuple[Any, Any]:
    """Return which `count` atoms best make each signal, and their weights. Both are in rows.

    A signal takes no more once an atom would lower its squared error by less than `least`.
    """
    gram, columns = atoms @ atoms.T, np.ascontiguousarray(atoms.T)
    chosen, weights = np.zeros((len(signals), count), np.int64), np.zeros((len(signals), count))

    def work(block: blocks.Block) -> None:
        rows = block.index[0]
        _pursue(signals[rows] @ columns, gram, chosen[rows], weights[rows], least)

    for _ in blocks.each_block(work, blocks.slabs((len(signals), blocks.SLAB_PIXELS // _AT_ONCE))):
        pass
    return chosen, weights


@compiled
def _pursue(products: Any, gram: Any, chosen: Any, weights: Any, least: float) -> None:
    """Fill in `chosen` and `weights`, from each signal's products with the atoms.

    Each new atom is made orthogonal to the earlier ones, in terms of its products with all.
    """
    count, size = chosen.shape[1], len(gram)
    bases, steps = np.empty((count, size)), np.empty(count)
    for n in range(len(products)):
        left, taken = products[n], 0
        while taken < count:
            atom = _largest(left)
            basis, row, rest = bases[taken], gram[atom], gram[atom, atom]
            for k in range(size):
                basis[k] = row[k]
            for earlier in range(taken):
                other, overlap = bases[earlier], bases[earlier, atom]
                rest -= overlap**2
                for k in range(size):
                    basis[k] -= overlap * other[k]
            if rest < 1e-9 or abs(left[atom]) < 1e-9 or left[atom] ** 2 < least * rest:
                break
            scale = 1 / math.sqrt(rest)
            chosen[n, taken], step = atom, left[atom] * scale
            for k in range(size):
                basis[k] *= scale
                left[k] -= step * basis[k]
            steps[taken] = step
            taken += 1
        for i in range(taken - 1, -1, -1):
            for j in range(i + 1, taken):
                steps[i] -= bases[i, chosen[n, j]] * weights[n, j]
            weights[n, i] = steps[i] / bases[i, chosen[n, i]]


@compiled
def _largest(values: Any) -> int:
    """Return the place of the value that is largest in magnitude.

    Magnitudes are in the same order as their bits, and a maximum of integers vectorises.
    """
    bits, most = values.view(np.int64), 0
    for k in range(len(bits)):
        most = max(most, bits[k] & 0x7FFFFFFFFFFFFFFF)
    for k in range(len(bits)):
        if bits[k] & 0x7FFFFFFFFFFFFFFF == most:
            return k
    return 0
