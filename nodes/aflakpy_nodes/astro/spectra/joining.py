"""Joins two ranges of a spectrum into one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Floats,
    Spectra,
    SpectralAxis,
    blocks,
    collapse,
    doppler_factor,
    matched,
    node,
    warn,
    with_resolving_powers,
)
from aflakpy_nodes.astro.lines.summing import with_any_errors
from aflakpy_nodes.astro.spectra.channels import (
    C_KMS,
    FWHM_TO_SIGMA,
    axis_of,
    resolution_of,
    with_axis,
)

_MOST_BLANKS = 1000  # channels that fill a gap
_NOTICED = 0.1  # by which the arms' fluxes differ where they overlap


@node("astro.join_arms", version=1)
def join_arms(first: Spectra, second: Spectra) -> Annotated[Array, AxesOf("first")]:
    """Join the spectra of two arms of a spectrograph, or of two spectral windows.

    Nothing is resampled, so each keeps its channels, its errors and its resolution. A gap between
    them is filled with blank channels. An overlap is cut in its middle.

    Parameters
    ----------
    first
        A spectrum or a cube, whose unit, medium and frame the result has.
    second
        Another on the same grid of the sky, on either side of the first.

    Returns
    -------
    result
        Both, on one rising axis.
    """
    if first.shape[1:] != second.shape[1:]:
        raise AflakError(
            f"The arms have the shapes {first.shape} and {second.shape}. Reproject one of them."
        )
    if first.ndim == 3:
        matched(second[0], first[0])
    if first.has_variance != second.has_variance:
        first, second = with_any_errors(first), with_any_errors(second)
    axis, own = axis_of(first), axis_of(second)
    moved = own.expressed(axis, doppler_factor(second, own.frame, axis.frame))
    second = with_axis(second.to(first.unit), replace(moved, beams=own.beams))
    arms = (arm[::-1] if axis_of(arm).steps[0] < 0 else arm for arm in (first, second))
    lower, upper = _apart(*sorted(arms, key=lambda arm: axis_of(arm).centres[0]))
    joined, gap = _joined_axis(axis, lower, upper)
    lengths = lower.shape[0], gap, upper.shape[0]

    def reader(read: Callable[[Array, blocks.Slices], NDArray[Any]]) -> Callable[..., NDArray[Any]]:
        def both(index: blocks.Slices) -> NDArray[Any]:
            channels = np.arange(sum(lengths))[index[0]]
            sizes = (
                len(range(n)[part]) for n, part in zip(first.shape[1:], index[1:], strict=True)
            )
            found = np.full((len(channels), *sizes), np.nan)
            for arm, start in (lower, 0), (upper, lengths[0] + gap):
                if (is_its := (channels >= start) & (channels < start + arm.shape[0])).any():
                    own = channels[is_its] - start
                    part = slice(own.min(), own.max() + 1, abs(index[0].step or 1))
                    found[is_its] = read(arm, (part, *index[1:]))[:: -1 if own[0] > own[-1] else 1]
            return found

        return both

    result = first.computed(
        reader(Array.read),
        reader(Array.read_variance) if first.has_variance and second.has_variance else None,
        inputs=[lower, upper],
        shape=(sum(lengths), *first.shape[1:]),
        axes=(joined, *first.axes[1:]),
        noise=lower.noise.followed_by(upper.noise, lengths),
        is_simple=True,
    )
    return _with_resolution(result, lower, upper)


def _apart(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Cut away what overlaps."""
    below, above = axis_of(lower), axis_of(upper)
    if above.centres[-1] <= below.centres[-1] or above.centres[0] == below.centres[0]:
        raise AflakError(
            f"One arm lies within the other: {below.describe()} and {above.describe()}."
        )
    start, stop = above.centres[0], below.centres[-1]
    if start > stop + below.steps[-1] / 2:
        return lower, upper
    shared = lower[below.nearest(start) :], upper[: above.nearest(stop) + 1]
    one, other = (np.median(_mean_spectrum(part)) for part in shared)
    if min(part.shape[0] for part in shared) > 10 and one > 0 < other:
        errors = (np.std(np.diff(y)) / np.sqrt(len(y)) for y in map(_mean_spectrum, shared))
        if abs(other - one) > _NOTICED * one + 3 * np.hypot(*errors):
            warn(f"Where the arms overlap, the upper has {other / one:.2f} times the lower's flux.")
    last = max(0, int(np.searchsorted(below.centres, (start + stop) / 2, "right")) - 1)
    after = int(np.searchsorted(above.centres, below.centres[last] + below.steps[last] / 2))
    return lower[: last + 1], upper[min(after, upper.shape[0] - 1) :]


def _mean_spectrum(data: Array) -> Floats:
    mean = collapse(data, tuple(range(1, data.ndim)), mean=True) if data.ndim > 1 else data
    return np.nan_to_num(mean.data.astype(np.float64))


def _joined_axis(like: SpectralAxis, lower: Array, upper: Array) -> tuple[SpectralAxis, int]:
    """Return it, and how many of its channels fill the gap."""
    below, above = axis_of(lower), axis_of(upper)
    start, stop = below.centres[-1] + below.steps[-1], above.centres[0] - above.steps[0]
    count = min(_MOST_BLANKS, round(2 * (stop - start) / (below.steps[-1] + above.steps[0])) + 1)
    blanks = (
        np.linspace(start, stop, count) if count > 1 else np.full(max(0, count), (start + stop) / 2)
    )
    centres = np.r_[below.centres, blanks, above.centres]
    steps = np.r_[below.steps, np.gradient(centres)[len(below.steps) :][: len(blanks)], above.steps]
    beams = None
    if (
        len(lower.beams)
        and len(upper.beams)
        and len(np.unique(np.vstack([lower.beams, upper.beams]), axis=0)) > 1
    ):
        sizes = (
            (lower.beams, lower.shape[0]),
            (lower.beams[-1], len(blanks)),
            (upper.beams, upper.shape[0]),
        )
        beams = np.vstack([np.broadcast_to(each, (size, 3)) for each, size in sizes])
    return replace(like, centres=centres, steps=steps, beams=beams), len(blanks)


def _with_resolution(result: Array, *arms: Array) -> Array:
    """Each arm's holds up to its last channel. If either is unknown, so is the whole."""
    knots, blurs = [], []
    for arm in arms:
        axis, known = axis_of(arm), resolution_of(arm, None)
        if not (known[:, 1].all() and axis.unit.is_equivalent(u.m)):
            if any(each.card("RESPOWER") for each in arms):
                warn('Only one arm has a resolution. Use "Set resolution" on the other.')
            return replace(result, header=tuple(c for c in result.header if c[0] != "RESPOWER"))
        low, high = axis.centres[[0, -1]] * axis.unit.to(u.Angstrom)
        knots.append(np.r_[low, known[(known[:, 0] > low) & (known[:, 0] < high), 0], high])
        blurs.append(np.interp(knots[-1], known[:, 0], known[:, 1]))
    return with_resolving_powers(result, np.hstack(knots), C_KMS * FWHM_TO_SIGMA / np.hstack(blurs))
