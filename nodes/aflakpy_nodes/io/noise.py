"""Compares a stated uncertainty with the data's own scatter."""

import numpy as np

from aflakpy import Array

_CHANNELS = 24
_SIDE = 12
_ENOUGH = 30
_MEDIAN_GAP = 0.9539  # of two Gaussian samples, in sigma


def scatter_to_error(array: Array) -> float | None:
    """Return the channel-to-channel scatter over the stated error, from a few central spectra.

    Returns None if there is nothing to judge by. A map has no noise to tell from its structure.
    """
    if not array.has_variance or array.spectral is None:
        return None
    sizes = [
        _CHANNELS * (8 if array.ndim == 1 else 1) if axis is array.spectral else _SIDE
        for axis in array.axes
    ]
    middle = tuple(
        slice(max(0, (length - size) // 2), (length + size) // 2)
        for length, size in zip(array.shape, sizes, strict=True)
    )
    along = array.axes.index(array.spectral)
    gaps = np.abs(np.diff(array.read(middle).astype(np.float64), axis=along))
    errors = np.sqrt(array.read_variance(middle))
    gaps, errors = gaps[gaps > 0], errors[errors > 0]
    if min(len(gaps), len(errors)) < _ENOUGH:
        return None
    return float(np.median(gaps) / _MEDIAN_GAP / np.median(errors))
