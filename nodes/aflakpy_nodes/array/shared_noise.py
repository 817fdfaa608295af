"""Says so on a result whose inputs are not independent."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from aflakpy import Array, warn

_MET_TWICE = "Two inputs hold some of the same noise, but the errors take them as independent."


def noting_shared_noise(result: Array, inputs: Iterable[Array]) -> Array:
    noisy = [array.noise for array in inputs if array.has_variance]
    if not any(one.shares_with(other) for one, other in combinations(noisy, 2)):
        return result
    warn(_MET_TWICE)
    return replace(result, noise=result.noise.noting(_MET_TWICE))
