"""A radio point source with a known spectrum, and its flux as `moment_maps` finds it."""

from dataclasses import replace

import numpy as np

import aflakpy
from aflakpy_nodes import array, io

CHANNELS = np.arange(120)


def point_source(spectrum, arcsec=None, gains=1.0):
    """Return a cube in Jy/beam, on pixels of 6 arcsec and channels of 8 km/s."""
    like = io.read_fits("sample:radio_field")[:, :64, :64]
    widths = np.full(120, 30.0) if arcsec is None else arcsec
    y, x = 6.0 * (np.mgrid[:64, :64] - 32)
    images = np.exp(-4 * np.log(2) * (x**2 + y**2) / widths[:, None, None] ** 2)
    values = spectrum[:, None, None] * images + np.random.default_rng(0).normal(0, 3e-4, like.shape)
    beams = np.c_[widths, widths, 0 * widths] / 3600
    axes = replace(like.spectral, beams=None if arcsec is None else beams), *like.axes[1:]
    cube = aflakpy.Array.of(values * np.reshape(gains, (-1, 1, 1)), axes=axes, unit=like.unit)
    return replace(cube, beam=aflakpy.Beam.typical(beams))


def summed_moment(cube):
    moment0 = aflakpy.load("moment_maps").run(cube=cube)["moment0"]
    return float(array.collapse_axis(moment0, statistic="sum", over="image").data)
