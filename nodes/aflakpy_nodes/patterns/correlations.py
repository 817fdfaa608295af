"""Correlations of the scene's shape. A value belongs to the pixel under the target's centre."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from aflakpy import Numbers, cores

_EXACT_IN_SINGLE = 1 << 18  # counts up to this still round to the right whole number


def summed(
    pairs: Iterable[tuple[Numbers, Numbers]],
    scene: Numbers,
    target: Numbers,
    dtype: DTypeLike,
    *,
    phase_only: bool = False,
) -> Numbers:
    """Add up the correlations of all the pairs in the frequency domain, and transform back once."""
    from scipy import fft

    # What wraps round falls outside the part that is kept.
    height, width = (
        fft.next_fast_len(max(n + m // 2, m), real=True)
        for n, m in zip(scene.shape, target.shape, strict=True)
    )
    total = np.zeros((height, width // 2 + 1), np.result_type(dtype, np.complex64))
    with fft.set_workers(cores()):
        for ours, theirs in pairs:
            # Rows first, while they are few.
            spectra = [
                fft.fft(fft.rfft(part.astype(dtype), width), height, 0, overwrite_x=True)
                for part in (ours, theirs)
            ]
            if phase_only:
                spectra[1] = np.exp(1j * np.angle(spectra[1]))
            spectra[0] *= np.conjugate(spectra[1], out=spectra[1])
            total += spectra[0]
        whole = fft.irfft2(total, (height, width))
    whole = np.roll(whole, [m // 2 for m in target.shape], (0, 1))[
        : scene.shape[0], : scene.shape[1]
    ]
    return np.asarray(whole)


def song(scene: Numbers, target: Numbers) -> Numbers:
    """Equation 8: the number of pixels that are equal and not 0."""
    pairs = ((scene == level, target == level) for level in np.unique(target) if level)
    dtype = np.float32 if target.size <= _EXACT_IN_SINGLE else np.float64
    return np.asarray(np.abs(np.rint(summed(pairs, scene, target, dtype))))


def weighted(scene: Numbers, target: Numbers, weights: Numbers) -> Numbers:
    """Equation 6. `weights[q, k]` is for the scene's level q on the target's level k."""
    pairs = ((weights[:, level][scene], target == level) for level in np.unique(target) if level)
    return summed(pairs, scene, target, np.float64)
