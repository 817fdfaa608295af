"""Puts spectra on other channels."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from astropy.units import Quantity
from numpy.typing import ArrayLike, NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Floats,
    Spectra,
    SpectralAxis,
    blocks,
    brightness,
    broadened,
    doppler_factor,
    node,
    variance_after,
)
from aflakpy_nodes.astro.spectra.channels import along_first, axis_of

MAX_CHANNELS = 1_000_000
_LEAST_COVER = 0.5


@node("astro.resample", version=2)
def resample(
    data: Spectra,
    like: Spectra | None = None,
    *,
    step: Quantity | None = None,
    logarithmic: bool = False,
) -> Annotated[Array, AxesOf("data")]:
    """Move to other channels, keeping the integral of the flux.

    A new channel is the mean of the old ones, by their overlap with it. It is NaN unless half of it
    is covered by valid ones. A known spectral resolution widens by that mixing.

    Parameters
    ----------
    data
        A spectrum or a cube.
    like
        One whose channels are wanted. The data are shifted to its frame, and keep their own rest
        frequency, so another line's cube is matched by velocity.
    step
        Otherwise, the width of the new channels. By default, their number stays the same.
    logarithmic
        Whether the new channels are even in the logarithm, starting at that width.

    Returns
    -------
    result
        The data on the new channels.
    """
    old = axis_of(data)
    new = _even_axis(old, step, logarithmic) if like is None else _axis_like(old, axis_of(like))
    doppler = doppler_factor(like if like and not data.sky else data, new.frame, old.frame)
    overlaps, widths = _overlaps(old, new, doppler)
    given, data = data, brightness.in_one_beam(data)
    shape = (len(widths), *data.shape[1:])
    parts = [
        blocks.Block(index := (slice(None), *b.index[1:]), index, (slice(None),) * len(shape))
        for b in blocks.tiles((max(shape[0], data.shape[0]), *shape[1:]), cost=4)
    ]

    mixing = data.noise.mixed(data.shape, 0, overlaps)

    def summed(terms: NDArray[Any], by: Any = overlaps) -> Floats:
        columns = terms.reshape(len(terms), -1).astype(np.float64)
        return np.reshape(by @ columns, (-1, *terms.shape[1:]))

    squared = partial(summed, by=overlaps.power(2))

    def resampled(block: blocks.Block, variance: bool) -> NDArray[Any]:
        values = data.read(block.index)
        valid = values == values
        covered = summed(valid)
        covered[covered < (_LEAST_COVER - 1e-9) * along_first(widths, covered.ndim)] = np.nan
        if variance:
            return variance_after(mixing, data, block.index, squared) / covered**2
        return summed(np.where(valid, values, 0)) / covered

    def whole(variance: bool) -> ArrayLike:
        dtype = np.float64 if variance else data.dtype
        return blocks.assemble(lambda block: resampled(block, variance), parts, shape, dtype)

    beams = None if old.beams is None else old.beams[np.ravel(overlaps.argmax(axis=1))]
    new = replace(new, frame=old.frame if doppler == 1 else new.frame)
    axes = (replace(new, beams=beams if data is given else None), *data.axes[1:])
    variance = (lambda: whole(True)) if data.has_variance else None
    result = data.derive(whole(False), axes=axes, variance=variance, noise=mixing.noise)
    if beams is not None and data is not given:
        result = brightness.with_beams(result, beams)
    offsets = _square_offsets(overlaps, old.centres, new.express(new.centres, old, doppler))
    return broadened(result, offsets / widths**2)


def _square_offsets(overlaps: Any, old: Floats, new: Floats) -> Floats:
    """Return the mean square distance from each new centre to the old ones that it takes."""
    pairs = overlaps.tocoo()
    squares = (old[pairs.col] - new[pairs.row]) ** 2
    total, covered = (np.bincount(pairs.row, pairs.data * by, len(new)) for by in (squares, 1))
    return np.asarray(total / np.where(covered > 0, covered, 1))


def _axis_like(old: SpectralAxis, like: SpectralAxis) -> SpectralAxis:
    """Return `like` with the rest frequency of `old`.

    The other's line is taken only where nothing else could relate velocities to frequencies.
    """
    borrowed = like.rest_frequency if old.is_velocity != like.is_velocity else None
    return replace(like, rest_frequency=old.rest_frequency or borrowed)


def _even_axis(old: SpectralAxis, step: Quantity | None, logarithmic: bool) -> SpectralAxis:
    low, high = old.edges(range(len(old.centres)))
    if logarithmic and low <= 0:
        raise AflakError("An axis that reaches zero cannot be logarithmic.")
    span = np.log(high / low) if logarithmic else high - low
    pace = span / len(old.centres)
    if step is not None:
        if not step.unit.is_equivalent(old.unit):
            raise AflakError(f'"step" is in "{step.unit}", but the axis is in "{old.unit}".')
        pace = abs(float(step.to_value(old.unit))) / (low if logarithmic else 1)
    if not span / MAX_CHANNELS <= pace <= span * (1 + 1e-9):
        raise AflakError(
            f"That step does not give 1 to {MAX_CHANNELS:,} channels ({old.describe()})."
        )
    offsets = (np.arange(int(span / pace + 1e-6)) + 0.5) * pace
    centres = low * np.exp(offsets) if logarithmic else low + offsets
    return replace(
        old, centres=centres, steps=centres * pace if logarithmic else np.full(len(centres), pace)
    )


def _overlaps(old: SpectralAxis, new: SpectralAxis, doppler: float) -> tuple[Any, Floats]:
    """Return the length that each new channel shares with each old one, and the new widths."""
    from scipy.sparse import coo_array

    ours, theirs = _edges(old), new.express(_edges(new), old, doppler)
    cuts = np.unique(np.r_[ours, theirs])
    middles, lengths = (cuts[:-1] + cuts[1:]) / 2, np.diff(cuts)
    row, column = np.digitize(middles, theirs) - 1, np.digitize(middles, ours) - 1
    shape, widths = (len(theirs) - 1, len(ours) - 1), np.abs(np.diff(theirs))
    shared = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
    shared &= lengths > 1e-9 * widths.min()  # not the rounding between two equal edges
    if not shared.any():
        raise AflakError(
            f"The axes do not overlap: {old.describe()} and {new.describe()}. To match two lines, "
            'first give "like" velocities with "Convert spectral axis".'
        )
    return coo_array((lengths[shared], (row[shared], column[shared])), shape).tocsr(), widths


def _edges(axis: SpectralAxis) -> Floats:
    starts, ends = axis.centres - axis.steps / 2, axis.centres + axis.steps / 2
    return np.concatenate([starts[:1], (ends[:-1] + starts[1:]) / 2, ends[-1:]])
