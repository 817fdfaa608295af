"""Joins neighbouring pixels."""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Axis,
    LinearAxis,
    Noise,
    Range,
    SkyAxis,
    Step,
    Unit,
    blocks,
    brightness,
    broadened,
    node,
    variance_after,
)
from aflakpy_nodes.array.ranking import over_valid

_SHORT = 16


@node("array.bin", version=2, title="Bin")
def bin_pixels(
    array: Array,
    *,
    pixels: Annotated[int, Range(min=1), Unit("pixels")] = 2,
    planes: Annotated[int, Range(min=1), Unit("channels")] = 1,
    statistic: Literal["mean", "sum"] = "mean",
) -> Annotated[Array, AxesOf("array")]:
    """Join blocks of pixels, leaving out NaN. What is left over at the far edges is dropped.

    The total flux is kept. The mean of a flux per pixel, whether or not its unit says /pixel, is
    scaled to the new, larger pixel. A sum of Jy/beam or MJy/sr is in Jy/pixel. The mean of a map of
    classes is each block's commonest. A known spectral resolution widens with the channels.

    Parameters
    ----------
    array
        The data.
    pixels
        The side of a block of the image.
    planes
        The number of channels in a block, of a cube or a spectrum.
    statistic
        What a block becomes.

    Returns
    -------
    result
        The smaller array, each pixel at the centre of its block.
    """
    sides = (planes,) if array.ndim == 1 else (1, 1, 1, planes, pixels, pixels)[6 - array.ndim :]
    shape = tuple(length // side for length, side in zip(array.shape, sides, strict=True))
    if not array.ndim or not all(shape):
        raise AflakError(f"An array of shape {array.shape} is smaller than one block.")
    is_image = array.ndim > 1 and array.spectral not in array.axes[-2:]
    gain = brightness.gain(array.unit, pixel=pixels**2) if is_image else 1.0
    is_mean = statistic == "mean"
    is_by_vote = is_mean and _holds_classes(array)
    is_flux = not is_mean and is_image and pixels > 1 and brightness.basis(array.unit) != "pixel"
    joined = next(
        (n for axis, n in zip(array.axes, sides, strict=True) if axis is array.spectral), 1
    )
    if joined > 1 and brightness.in_one_beam(array) is not array:
        middles = np.arange(len(array.beams)) // joined * joined + joined // 2
        array = brightness.with_beams(array, array.beams.take(middles, axis=0, mode="clip"))
    if is_flux:
        array = brightness.to_be_summed(array)

    def along(axes: tuple[int, ...], noise: Noise) -> Step:
        size = [sides[axis] for axis in axes]
        return noise.convolved(array.shape, axes, partial(np.ones, size), size)

    image = (array.ndim - 2, array.ndim - 1) if array.ndim > 1 else (0,)
    step = along(image, array.noise)
    if array.ndim > 2 and planes > 1:
        step = step.then(partial(along, (array.ndim - 3,)))

    def binned(variance: bool) -> ArrayLike:
        def work(block: blocks.Block) -> Any:
            index = tuple(
                slice(p.start * n, p.stop * n) for p, n in zip(block.index, sides, strict=True)
            )
            values, valid, _ = array.reading(index, with_variance=False)
            if is_by_vote:
                return _commonest(values, sides, sorted(array.classes))
            is_whole = valid.all()
            count = math.prod(sides) if is_whole else _block_sums(valid, sides, np.uint32)
            factor = np.where(count > 0, gain / np.maximum(count, 1) if is_mean else 1.0, np.nan)
            totals = partial(_block_sums, sides=sides, dtype=np.float64)
            if variance:
                return variance_after(step, array, index, totals, block.index) * factor**2
            return np.asarray(totals(values if is_whole else np.where(valid, values, 0)) * factor)

        parts = blocks.slabs(shape, cost=math.prod(sides))
        return blocks.assemble(work, parts, shape, np.float64 if variance else array.dtype)

    axes = tuple(map(_binned_axis, array.axes, sides, shape))
    variance = (lambda: binned(True)) if array.has_variance else None
    result = array.derive(binned(False), axes=axes, variance=variance, noise=step.noise)
    result = broadened(result, (1 - joined**-2) / 12)
    if not is_flux:
        return result
    flux = brightness.summed(result, array)
    return flux if flux is result else flux.scaled(1, flux.unit / u.pix)


def _block_sums(terms: NDArray[Any], sides: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Sum along one axis at a time. NumPy is slow to reduce a short last axis, so it is sliced."""
    for axis, side in enumerate(sides):
        if side == 1:
            continue
        split = terms.reshape(*terms.shape[:axis], -1, side, *terms.shape[axis + 1 :])
        if axis < terms.ndim - 1 or side > _SHORT:
            terms = split.sum(axis + 1, dtype)
        else:
            terms = np.add(split[..., 0], split[..., 1], dtype=dtype)
            for k in range(2, side):
                terms += split[..., k]
    return np.asarray(terms, dtype)


def _holds_classes(array: Array) -> bool:
    """Return whether it has named classes, and no value between them, as a smoothed map has."""
    if not (classes := list(array.classes)):
        return False
    return all(over_valid(array, lambda values: np.isin(values, classes).all()))


def _commonest(values: NDArray[Any], sides: tuple[int, ...], classes: list[int]) -> NDArray[Any]:
    """Return the class of the most pixels in each block: the lowest of equals, or NaN if none."""
    counts = np.array([_block_sums(values == each, sides, np.uint32) for each in classes])
    return np.where(counts.any(axis=0), np.take(classes, counts.argmax(axis=0)), np.nan)


def _binned_axis(axis: Axis, side: int, length: int) -> Axis:
    if side == 1:
        return axis
    if isinstance(axis, SkyAxis):
        return replace(axis, start=axis.start + axis.step * (side - 1) / 2, step=axis.step * side)
    if isinstance(axis, LinearAxis):
        groups = (axis.labels[n * side : (n + 1) * side] for n in range(length))
        return replace(
            axis,
            first=axis.first + axis.step * (side - 1) / 2,
            step=axis.step * side,
            labels=tuple(" + ".join(group) for group in groups if group),
            wavelengths=(),
        )
    centres, steps = (x[: length * side].reshape(length, side) for x in (axis.centres, axis.steps))
    beams = None if axis.beams is None else axis.beams[side // 2 :: side][:length]
    return replace(axis, centres=centres.mean(axis=1), steps=steps.sum(axis=1), beams=beams)
