"""Compares a stated uncertainty with the data's own scatter."""

import numpy as np

from aflakpy import Array, blocks

_CHANNELS = 24
_SIDE = 12
_ENOUGH = 30
_MEDIAN_GAP = 0.9539  # of two Gaussian samples, in sigma


def has_no_errors(image: Array) -> bool:
    """Return whether an image's errors are all 0, as a pipeline may leave them."""
    if not image.has_variance or image.ndim != 2:
        return False
    sample = tuple(slice(None, None, max(1, length // _SIDE)) for length in image.shape)
    variance = image.read_variance(sample)
    return bool((variance == 0).any() and not (variance > 0).any() and not _any_above_0(image))


def _any_above_0(image: Array) -> bool:
    parts = blocks.slabs(image.shape)
    return any(blocks.each_block(lambda b: (image.read_variance(b.index) > 0).any(), parts))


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
