"""Decides whether two arrays can be combined, and brings one to the other."""

from dataclasses import replace

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.astro.beam import covariances, widest_ratios
from aflakpy.data.astro.brightness import as_if_in_band_of, basis
from aflakpy.data.astro.frames import doppler_factor, move_apart, remeasured
from aflakpy.data.astro.lost_axis import is_vague
from aflakpy.data.astro.spectral import SpectralAxis
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_MISALIGNMENT = 0.05  # of a pixel or a channel
# In a beam's area, or its width along any direction. One cube's bands differ by a few per cent.
_BEAMS_NOTICED, _BEAMS_REFUSED = 1.01, 1.1


def matched(array: Array, like: Array, *, keep_unit: bool = False) -> Array:
    """Return `array` so that its values can be added to those of `like`, or divided by them.

    It converts what loses nothing: the unit; the frame, convention and medium of a line's
    position; and the wavelength that an integral in Jy um is at.

    Another grid or another beam is refused, with the node that would mend it. A mask or a
    weight needs only the grid, which `aligned` and `pixelwise` check.
    """
    fewer, more = sorted((array, like), key=lambda each: each.ndim)
    if (fewer.ndim, more.ndim) != (1, 2) or more.spectral:  # a spectrum and a map share no axis
        check_grids(fewer, more)
    if basis(array.unit) and basis(like.unit):
        _check_beams(array, like)
        array = as_if_in_band_of(array, like)
    ours, theirs = array.measured_on, like.measured_on
    if ours and theirs and (not keep_unit or array.unit.is_equivalent(like.unit)):
        is_moving = move_apart(ours.frame, theirs.frame)
        kind = theirs.kind if ours.kind and theirs.kind else ours.kind
        if is_moving or kind != ours.kind:
            if is_vague(array.quantity) or is_vague(like.quantity):
                raise AflakError(
                    f"These maps are from axes in {_standard(ours)} and in {_standard(theirs)}, "
                    'and do not say what they hold. Name each "Velocity" or "Dispersion" with '
                    '"Set unit", and they will be converted.'
                )
            factor = doppler_factor(array if array.sky else like, ours.frame, theirs.frame)
            target = replace(theirs, kind=kind, frame=theirs.frame if is_moving else ours.frame)
            moved = remeasured(array, target, factor)
            array = moved.to(array.unit) if keep_unit else moved
    if keep_unit:
        return array
    if basis(array.unit) and basis(like.unit) and not array.unit.is_equivalent(like.unit):
        raise AflakError(
            f'Values in "{array.unit}" cannot be converted to "{like.unit}" by a factor alone. '
            'Use "Convert unit" or "Convert brightness" first.'
        )
    return array.to(like.unit)


def first_axis(array: Array, like: Array) -> int:
    """Return the axis of `like` that lines up with the first of `array`."""
    if array.ndim == 1:
        return like.axes.index(like.spectral) if like.spectral else 0
    return like.ndim - array.ndim


def check_grids(array: Array, like: Array) -> None:
    """Refuse an array whose pixels and channels are not those of `like`."""
    first = first_axis(array, like)
    if first < 0 or array.shape != like.shape[first : first + array.ndim]:
        raise AflakError(f"An array of shape {array.shape} does not fit one of shape {like.shape}.")
    if array.sky and like.sky and array.sky != like.sky:
        height, width = like.shape[-2:]
        corners = np.array([(0, width - 1, 0), (0, 0, height - 1)], dtype=float)
        if not np.allclose(array.sky.onto(like.sky, *corners), corners, atol=_MISALIGNMENT):
            raise AflakError("The arrays lie on different grids of the sky. Reproject one of them.")
    ours, theirs = array.spectral, like.spectral
    if ours and theirs and ours is not theirs and len(ours.centres) == len(theirs.centres):
        factor = doppler_factor(like if like.sky else array, ours.frame, theirs.frame)
        gaps = np.abs(ours.express(ours.centres, theirs, factor) - theirs.centres)
        if (gaps > _MISALIGNMENT * np.abs(theirs.steps)).any():
            raise AflakError(
                f"The spectral axes differ: {ours.describe()} in {_standard(ours)}, and "
                f"{theirs.describe()} in {_standard(theirs)}. Resample one onto the other."
            )


def _standard(axis: SpectralAxis) -> str:
    return f"{axis.frame} {axis.name.lower() if axis.kind else 'velocity'}".strip()


def _check_beams(array: Array, like: Array) -> None:
    """One beam goes with a beam for each channel if it is any of them, as a band's is."""
    if array.beam is None or like.beam is None:
        return
    ours, theirs = array.beams, like.beams
    if np.array_equal(ours, theirs):
        return
    one, other = covariances(ours), covariances(theirs)
    areas = np.sqrt(np.linalg.det(one) / np.linalg.det(other))
    ratios = np.max([areas, 1 / areas, widest_ratios(one, other), widest_ratios(other, one)], 0)
    ratio = ratios.max() if len(ours) == len(theirs) else ratios.min()
    advice = 'Put each through "Smooth to beam", with the other as "like".'
    if ratio > _BEAMS_REFUSED:
        raise AflakError(
            f"The beams differ: {array.beam.describe()} and {like.beam.describe()}. {advice}"
        )
    if ratio > _BEAMS_NOTICED:
        warn(f"The beams differ by {ratio - 1:.0%}, which is left as it is. {advice}")
