"""Recognises what is not of the sky: raised channels, and detections sharper than the beam."""

import math

import numpy as np
from numpy.typing import NDArray

from aflakpy import MAD_TO_SIGMA, Array, Floats, blocks, median_along
from aflakpy_nodes.astro.sources.labels import widened

_SURE = 5.0  # sigma
_SAMPLE, _FEWEST_BEAMS = 2500, 40  # of a plane, to tell its level
_AROUND = 9  # channels, of which four can be raised
_EVEN = 1.25  # times its neighbours' scatter: a cloud's channel has more, from its structure
_SUDDEN = 4.0  # times the level around it
_LAGS = (0, 1), (1, 0), (0, 2), (2, 0)
_LEEWAY = 0.75  # of the beam's response, since that is only roughly known


def channel_offsets(cube: Array) -> Floats:
    """Return what has been added evenly to the whole of a few channels, and 0 for the others."""
    from scipy.ndimage import median_filter

    step = math.ceil(math.sqrt(math.prod(cube.shape[1:]) / _SAMPLE))
    values = cube[:, ::step, ::step].data.reshape(cube.shape[0], -1).T
    values = np.where(values == 0, np.nan, values)  # padding is exactly 0
    levels = np.nan_to_num(median_along(values))
    scatter = MAD_TO_SIGMA * np.nan_to_num(median_along(np.abs(values - levels)))
    shared = max(1.0, cube.noise.correlation.kernel((1, 2)).sum() / step**2)
    beams = np.isfinite(values).sum(axis=0) / shared
    usual, quiet = (median_filter(each, _AROUND, mode="mirror") for each in (levels, scatter))
    offsets = levels - usual
    is_raised = np.abs(offsets) * np.sqrt(beams * 2 / np.pi) > _SURE * scatter
    is_raised &= (np.abs(offsets) > _SUDDEN * np.abs(usual)) & (scatter < _EVEN * quiet)
    return np.where(is_raised & (beams >= _FEWEST_BEAMS), offsets, 0)


def is_spike(cube: Array, mask: Array, source: tuple[int, blocks.Slices]) -> bool:
    """Whether a source's bright part is sharper than the sky can be, and the rest is nothing.

    Under a Gaussian beam, the mean of a pixel's two neighbours is at least the pixel times the
    beam's response at that distance.
    """
    from scipy.ndimage import binary_dilation

    number, tight = source
    box = widened(tight, (0, 2, 2), cube.shape)
    if math.prod(part.stop - part.start for part in box) > blocks.SLAB_PIXELS:
        return False
    values, variances = cube.read_both(box)
    assert variances is not None
    with np.errstate(all="ignore"):
        sigmas = np.sign(number) * np.where(values == 0, np.nan, values / np.sqrt(variances))
    if not (inside := (mask.read(box) == number) & np.isfinite(sigmas)).any():
        return False
    bright = inside & (sigmas >= sigmas[inside].max() / 2)
    correlation = cube.noise.correlation.picked(tuple(range(s.start, s.stop) for s in box))

    def stands_out(each: Floats, where: NDArray[np.bool_]) -> bool:
        if not (where := where & np.isfinite(each)).any():
            return False
        variance = np.sum(correlation.times(where.astype(float))[where])
        return bool(each[where].sum() > _SURE * math.sqrt(max(variance, where.sum())))

    if stands_out(sigmas, inside & ~binary_dilation(bright, np.ones((1, 3, 3)))):
        return False
    return any(stands_out(_sharpness(cube, sigmas, lag), bright) for lag in _LAGS)


def _sharpness(cube: Array, sigmas: Floats, lag: tuple[int, int]) -> Floats:
    """Return how far each pixel stands over what its neighbours allow, in sigma."""
    kernel = np.pad(cube.noise.correlation.kernel((1, 2)), 4)
    near, far = (kernel[tuple(np.array(kernel.shape) // 2 + n * np.array(lag))] for n in (1, 2))
    response = max(0, near) ** 2  # noise that was smoothed with the sky is wider than the beam
    if cube.beam and cube.sky:
        step = np.array(lag[::-1])
        stated = math.exp(-0.5 * step @ np.linalg.solve(cube.beam.covariance(cube.sky), step))
        response = min(stated, max(0, near))
    if (least := _LEEWAY * response) < 1 / _SURE:
        return np.zeros_like(sigmas)
    padded = np.pad(sigmas, ((0, 0), *[(n, n) for n in lag]), constant_values=np.nan)
    _, rows, columns = sigmas.shape
    sides = (padded[:, :rows, :columns] + padded[:, -rows:, -columns:]) / 2
    variance = max(least**2 + (1 + far) / 2 - 2 * least * near, (near - least) ** 2)
    return np.asarray((least * sigmas - sides) / math.sqrt(variance))
