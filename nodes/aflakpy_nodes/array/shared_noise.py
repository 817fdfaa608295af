"""Says so on a result whose inputs are not independent."""

from collections.abc import Iterable
from dataclasses import replace

from aflakpy import Array, Noise, warn


def noting_shared_noise(result: Array, inputs: Iterable[Array]) -> Array:
    note = Noise.overlap_among(array.noise for array in inputs if array.has_variance)
    if not note:
        return result
    warn(note)
    return replace(result, noise=result.noise.noting(note))
