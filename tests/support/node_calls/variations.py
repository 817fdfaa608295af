"""Other forms of an array that is given to a node."""

from dataclasses import replace

import astropy.units as u
import numpy as np
from astropy.io import fits

from aflakpy import COLOUR_AXIS, LinearAxis, SpectralAxis
from aflakpy.formats.fits import open_fits
from tests.support.node_calls.astronomy import STOKES


def in_memory(array):
    return array.derive(array.data.copy(), variance=array.variance)


def middle(array):
    return tuple(length // 2 for length in array.shape)


def stored(array, path, dtype, under_a_flag=None):
    """Return it from a FITS file, which is big-endian. Integers are scaled by a power of two.

    With `under_a_flag`, the middle pixel holds that number and is flagged.
    """
    data, step = array.data.astype(np.float64), 1.0
    flags = np.isnan(data).astype(np.int16)
    if under_a_flag:
        data[middle(array)], flags[middle(array)] = under_a_flag, 1
    if np.dtype(dtype).kind == "i":
        data = np.nan_to_num(data)
        if (data % 1).any() or np.abs(data).max() >= 2**15:
            step = 2.0 ** (np.ceil(np.log2(np.abs(data).max())) - 14)
        data = np.round(data / step)
    hdus = [fits.PrimaryHDU(data.astype(dtype)), fits.ImageHDU(flags, name="DQ")]
    hdus[0].header["BSCALE"] = step
    if array.has_variance:
        hdus.append(fits.ImageHDU(array.variance, name="STAT"))
    fits.HDUList(hdus).writeto(path)
    return replace(array, source=open_fits(path).source)


def in_shapes(array, spectral):
    """Return arrays of every shape that a user meets, made of the pixels of this one.

    Those with a spectral axis have the array's own, or else `spectral`.
    """
    data, axes = array.data, array.axes
    if array.ndim == 1:
        data, axes = np.tile(data[:, None, None], (1, 3, 4)), (*axes, LinearAxis(), LinearAxis())
    elif array.ndim == 2 and array.spectral:
        data, axes = np.tile(data[:, None], (1, 3, 1)), (axes[0], LinearAxis(), axes[1])
    elif array.ndim == 2:
        data = np.broadcast_to(data, (len(spectral.centres), *data.shape))
    if not isinstance(first := axes[0], SpectralAxis):
        first = spectral.sliced(range(len(data)))
    variance = float(np.nanmean(array.variance)) if array.has_variance else None
    cube = array.derive(data, axes=(first, *axes[-2:]), variance=variance)
    channel, y, x = middle(cube)

    def stack(part, axis):
        data = np.broadcast_to(part.data, (3, *part.shape))
        return part.derive(data, axes=(axis, *part.axes), variance=variance)

    return {
        "a number": cube[channel, y, x],
        "a spectrum": cube[:, y, x],
        "a cut": cube[channel, y],
        "a row of spectra": cube[:, y],
        "a map": cube[channel],
        "a cube": cube,
        "a colour picture": stack(cube[channel], COLOUR_AXIS),
        "Stokes spectra": stack(cube[:, y, x], STOKES),
        "Stokes maps": stack(cube[channel], STOKES),
        "Stokes cubes": stack(cube, STOKES),
    }


def observed(array, frame, rest_frequency):
    """Return it with that frame and rest frequency, on its axis or on the one that it has lost."""
    if axis := array.spectral:
        stated = replace(axis, frame=frame, rest_frequency=rest_frequency)
        return replace(array, axes=tuple(stated if each is axis else each for each in array.axes))
    return array.with_card("SPECSYS", frame).with_card("RESTFRQ", rest_frequency)


def pixels_in(spread, array, sky):
    """Return how many pixels there are in a beam, a steradian or a pixel."""
    pixel = abs(np.linalg.det(sky.matrix)) * u.deg**2
    if spread is u.beam:
        return 1.1330900 * array.beam.major * array.beam.minor / pixel.value
    return 1 / pixel.to_value(u.sr) if spread is u.sr else 1.0


def in_each_pixel(array, sky):
    """Return the flux in each pixel of `sky`, or the array itself if it is no brightness."""
    for spread in {u.beam, u.sr, u.pix}.intersection(array.unit.bases):
        return array.scaled(1 / pixels_in(spread, array, sky), array.unit * spread)
    return array


def spread_over(array, spread):
    """Return the same light per beam, steradian or pixel, or with 1, per pixel unsaid."""
    flux = in_each_pixel(array, array.sky)
    return flux.scaled(pixels_in(spread, array, array.sky), flux.unit / spread)


def in_another_unit(array):
    """A power of two changes no digit."""
    return array.scaled(1024.0, u.Unit(array.unit / 1024))
