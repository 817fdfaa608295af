"""What the nodes of this pack all do with a spectral axis."""

import math
from dataclasses import replace
from typing import Annotated

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import Array, AxesOf, Band, Floats, SpectralAxis, brightness, resolving_powers, warn

C_KMS = 299_792.458
ALL_CHANNELS = Band()
FWHM_TO_SIGMA = 1 / math.sqrt(8 * math.log(2))
_BEAM_TOLERANCE = 0.1  # in area

PerSpectrum = Annotated[Array, AxesOf("data", drop_first=1)]  # a number, a row or a map


def axis_of(data: Array) -> SpectralAxis:
    assert data.spectral is not None
    return data.spectral


def within(data: Array, band: Band) -> Array:
    channels = band.channels(axis_of(data))
    return data[channels.start : channels.stop]


def to_combine(data: Array, band: Band) -> Array:
    """Like `within`, for channels that are about to be added together."""
    part = within(data, band)
    check_beams(axis_of(part))
    return brightness.in_one_beam(part)


def check_beams(axis: SpectralAxis) -> None:
    """Warn if channels that are about to be added together differ in their beams."""
    if (beams := axis.beams) is not None:
        areas = beams[:, 0] * beams[:, 1]
        if areas.max() > (1 + _BEAM_TOLERANCE) * areas.min():
            warn(
                "The beam varies by over 10% across this band. Fluxes allow for that, but a point "
                """source's peak is its flux only after "Smooth to beam"."""
            )


def with_axis(data: Array, axis: SpectralAxis) -> Array:
    return replace(data, axes=tuple(axis if each is data.spectral else each for each in data.axes))


def is_jansky_by_wavelength(data: Array) -> bool:
    """Whether the values are per frequency though the axis is one of wavelength."""
    is_per_hertz = any(base.is_equivalent(u.Jy) for base in data.unit.bases)
    return is_per_hertz and bool(axis_of(data).unit.is_equivalent(u.m))


def in_ergs(flux: Array, data: Array) -> Array:
    """Put a line's flux in the unit that optical papers give, if it came out in Jy Hz."""
    if not (is_jansky_by_wavelength(data) and u.Hz in flux.unit.bases):
        return flux
    jansky = next(base for base in data.unit.bases if base.is_equivalent(u.Jy))
    per = flux.unit / (jansky * u.Hz)
    return flux.to(u.Unit("1e-17 erg / (s cm2)") * u.CompositeUnit(1, per.bases, per.powers))


def resolution_of(data: Array, stated: float | None) -> Floats:
    """Return rows of a wavelength and the instrument's dispersion there, which is 0 if unknown."""
    wavelengths, powers = resolving_powers(data)
    if stated is not None or not len(powers):
        return np.array([[0, stated or 0.0]])
    return np.column_stack([wavelengths, C_KMS / powers * FWHM_TO_SIGMA])


def speed_across(axis: SpectralAxis) -> float:
    """Return the width of an axis in km/s; 0 if it has none."""
    span, middle = float(np.ptp(axis.centres)), float(np.median(axis.centres))
    if axis.is_velocity:
        return float(axis.unit.to("km/s", span))
    return C_KMS * span / middle if axis.centres.min() > 0 and axis.unit.bases else 0.0


def runs_of(is_chosen: NDArray[np.bool_]) -> list[range]:
    """Return each unbroken run of chosen channels."""
    ends = np.flatnonzero(np.diff(np.r_[0, is_chosen, 0]))
    return [range(start, stop) for start, stop in ends.reshape(-1, 2)]


def along_first(values: Floats, ndim: int) -> Floats:
    """Shape one number for each channel so that it broadcasts over an array of spectra."""
    return values.reshape(-1, *(1,) * (ndim - 1))


def at_the_line(result: Array, middle: float, moments: list[float]) -> Array:
    """Narrow the band that a map remembers to where its light is, which is where it is converted.

    `moments` are the whole field's first three, about `middle`. Where noise has made them
    meaningless, the band stays.
    """
    (total, first, second), band = moments, result.lost_axis
    if band is None or total <= 0:
        return result
    centre, spread = middle + first / total, second / total - (first / total) ** 2
    reach = math.sqrt(3 * max(spread, 0))  # of an even band that has this spread
    low, high = band.edges(range(1))
    if spread < -1e-13 * second / total or not low <= centre - reach <= centre + reach <= high:
        return result
    centred = result.with_card("SPCVAL", centre, "the middle of the line")
    return centred.with_card("SPCSPAN", 2 * reach, "its width")
