"""The noise of a result to which several arrays add their own."""

from collections.abc import Callable, Sequence

import numpy as np

from aflakpy.data.noise.carried import Noise
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.noise.factors import Kernel
from aflakpy.data.noise.steps import noting_averaged_bins

_UNLIKE = "Inputs were correlated differently. They are blended as in the middle of the data."


def combined(parts: Sequence[Noise], shares: Callable[[], list[float]], ndim: int) -> Noise:
    """Return the noise of a sum. `shares` gives what each part adds to its variance."""
    if len(parts) == 1:
        return parts[0]
    blend = Noise(lambda: _blended([part.correlation for part in parts], shares, ndim))
    return blend.meeting(*parts)


def _blended(
    parts: Sequence[Correlation], find_shares: Callable[[], list[float]], ndim: int
) -> Correlation:
    """Keep the correlation along the axes where all agree on it, and average it on the others."""
    notes = [note for part in parts for note in part.notes]
    groups = (*((axis,) for axis in range(ndim - 2)), tuple(range(ndim))[-2:])
    unlike = [axes for axes in groups if not all(_are_alike(parts[0], p, axes) for p in parts[1:])]
    if not unlike:
        return parts[0].noting(*notes)
    shares = np.array(find_shares())
    found = parts[int(np.argmax(shares))].noting(*notes)
    if np.count_nonzero(shares) < 2:
        return found
    for axes in unlike:
        kernels = [part.kernel(axes) for part in parts]
        size = np.max([kernel.shape for kernel in kernels], axis=0)
        padded = [np.pad(kernel, ((size - kernel.shape) // 2)[:, None]) for kernel in kernels]
        found = found.replacing(axes, Kernel(axes, np.average(padded, 0, shares)))
        found = found.noting(*(n for part in parts for n in noting_averaged_bins(part, axes).notes))
    return found.noting(_UNLIKE)


def _are_alike(one: Correlation, other: Correlation, axes: Sequence[int]) -> bool:
    def areas(correlation: Correlation) -> list[float]:
        return [correlation.kernel([axis]).sum() for axis in axes]

    return one.factors == other.factors or np.allclose(areas(one), areas(other), rtol=0.1)
