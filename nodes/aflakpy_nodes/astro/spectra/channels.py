"""What the nodes of this pack all do with a spectral axis."""

from dataclasses import replace
from typing import Annotated

from aflakpy import Array, AxesOf, Band, Floats, SpectralAxis, warn

C_KMS = 299_792.458
ALL_CHANNELS = Band()
MAD_TO_SIGMA = 1.4826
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
    if (beams := axis_of(part).beams) is not None:
        areas = beams[:, 0] * beams[:, 1]
        if areas.max() > (1 + _BEAM_TOLERANCE) * areas.min():
            warn('The beam varies by over 10% across this band. Use "Smooth to beam" first.')
    return part


def with_axis(data: Array, axis: SpectralAxis) -> Array:
    return replace(data, axes=tuple(axis if each is data.spectral else each for each in data.axes))


def along_first(values: Floats, ndim: int) -> Floats:
    """Shape one number for each channel so that it broadcasts over an array of spectra."""
    return values.reshape(-1, *(1,) * (ndim - 1))
