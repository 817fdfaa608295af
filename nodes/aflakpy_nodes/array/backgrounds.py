"""The smooth background of an image."""

from typing import Annotated, Any, NamedTuple

import astropy.units as u
import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from aflakpy import (
    MAD_TO_SIGMA,
    AflakError,
    Array,
    AxesOf,
    Floats,
    Images,
    Indices,
    Range,
    Region,
    Unit,
    blocks,
    is_logarithmic,
    node,
    pixelwise,
)

_WHOLE_FIELD = Region()
_MOST_SAMPLES = 250_000
_PASSES = 15
_CALIBRATED = {u.kg, u.m, u.K}  # which no unit of counts is made of


class Background(NamedTuple):
    residual: Annotated[Array, AxesOf("image")]
    model: Annotated[Array, AxesOf("image")]
    noise: Annotated[Array, AxesOf("image", drop_last=2)]


@node("array.background", version=2)
def background(
    image: Images,
    sky: Region = _WHOLE_FIELD,
    *,
    degree: Annotated[int, Range(0, 8)] = 0,
    clip: Annotated[float, Range(min=1), Unit("sigma")] = 3.0,
) -> Background:
    """Fit a polynomial to the background of each image, clipping the sources away.

    Of a large image, an even sample of 250,000 pixels is used.

    Parameters
    ----------
    image
        An image, or a stack of them, which are fitted one by one.
    sky
        Where to sample the background.
    degree
        The highest total power of x and y. With 0, the background is the sigma-clipped mean.
    clip
        Pixels further than this many robust deviations from the fit are left out of it. Whole
        numbers in counts, or with no unit, may lie a little further, as few photons do.

    Returns
    -------
    residual
        The data less the background.
    model
        The background; NaN for an image with too few valid pixels.
    noise
        The standard deviation of the pixels kept, about the fit, for each image.
    """
    height, width = image.shape[-2:]
    rows, columns = (legvander(np.linspace(-1, 1, n), degree) for n in (height, width))
    in_y, in_x = np.nonzero(np.add.outer(np.arange(degree + 1), np.arange(degree + 1)) <= degree)
    y, x = _sample(sky, image)
    design = rows[y][:, in_y] * columns[x][:, in_x]
    terms, noise = np.zeros((*image.shape[:-2], degree + 1, degree + 1)), np.empty(image.shape[:-2])

    unit = image.unit
    may_be_counts = not is_logarithmic(unit) and _CALIBRATED.isdisjoint(unit.decompose().bases)

    def work(block: blocks.Block) -> Floats:
        samples = image.read(block.index)[..., y, x]
        fits = [
            _clipped_fit(design, row, clip, may_be_counts) for row in samples.reshape(-1, len(y))
        ]
        return np.reshape(fits, (*samples.shape[:-1], -1))

    parts = blocks.planes(image.shape)
    for block, fits in zip(parts, blocks.each_block(work, parts), strict=True):
        outer: Any = (*block.index[:-2], ...)
        terms[outer][..., in_y, in_x], noise[outer] = fits[..., :-1], fits[..., -1]
    model = image.computed(lambda index: rows[index[-2]] @ terms[index[:-2]] @ columns[index[-1]].T)
    residual = pixelwise(np.subtract, image, model, variance=lambda _, variances: variances[0])
    return Background(
        residual, model, image.derive(noise.astype(image.dtype), axes=image.axes[:-2])
    )


def _sample(sky: Region, image: Array) -> tuple[Indices, Indices]:
    """Return the rows and columns of an even sample of the pixels in a region."""
    height, width = image.shape[-2:]
    inside = np.flatnonzero(sky.weights(image) >= 0.5) if sky.shapes else None
    if not (count := height * width if inside is None else len(inside)):
        raise AflakError(f"The region {str(sky)[:80]} holds no pixel of the image.")
    picks = np.arange(min(count, _MOST_SAMPLES))
    if count > _MOST_SAMPLES:  # by the golden ratio, so that the sample forms no stripes
        picks = np.sort((picks * 0.6180339887498949 % 1 * count).astype(np.intp))
    return np.divmod(picks if inside is None else inside[picks], width)


def _clipped_fit(design: Floats, values: NDArray[Any], clip: float, may_be_counts: bool) -> Floats:
    """Return the coefficients, and then the noise."""
    valid = np.isfinite(values)
    design, samples = design[valid], values[valid].astype(np.float64)
    kept = np.ones(len(samples), bool)
    # Counts reach further above their mean than a Gaussian does, which matters where they are few.
    skew = (clip**2 + 2) / 6 if may_be_counts and (samples == samples.round()).all() else 0
    for _ in range(_PASSES):
        if kept.sum() < design.shape[1]:
            return np.full(design.shape[1] + 1, np.nan)
        used = design[kept]
        coefficients = np.linalg.lstsq(used.T @ used, used.T @ samples[kept])[0]
        residuals = samples - design @ coefficients
        gaps = np.abs(residuals - np.median(residuals[kept]))
        # Counts that are mostly equal have no median deviation, yet they have noise.
        sigma = MAD_TO_SIGMA * np.median(gaps[kept]) or residuals[kept].std()
        before, kept = kept, gaps <= clip * sigma + skew
        if (kept == before).all():
            break
    return np.append(coefficients, residuals[before].std())
