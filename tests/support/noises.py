"""Cubes of known noise, and a judge of the errors of real ones."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from aflakpy import Noise, Region
from aflakpy.data.noise.measuring import find_correlation
from aflakpy_nodes import astro
from tests.support.cubes import cube_of

SHAPE = (48, 56, 56)


def noise(seed, smoothing=(0, 1.5, 1.5), shape=SHAPE):
    white = np.random.default_rng(seed).standard_normal(shape)
    values = gaussian_filter(white, smoothing, mode="wrap")
    return values / values.std()


def source(channels=3, pixels=4, shape=SHAPE):
    z, y, x = np.indices(shape) - np.reshape(shape, (3, 1, 1, 1)) / 2
    return np.exp(-0.5 * ((z / channels) ** 2 + (x**2 + y**2) / pixels**2))


def observed(values):
    """Return a cube as a file would give it: with no errors, and a measured correlation."""
    cube = cube_of(np.float32(values))
    return replace(cube, noise=Noise(lambda: find_correlation(cube)))


def scatter_over_error(cube, radius, gap):
    """Judge by the curvature over `gap` channels, in the quieter 60% of planes."""
    cube = cube if cube.has_variance else astro.measure_noise(cube)
    height, width = cube.shape[1:]
    low, centre, high, scores = np.s_[: -2 * gap], np.s_[gap:-gap], np.s_[2 * gap :], []
    for y in np.linspace(radius + 1, height - radius - 2, 9):
        for x in np.linspace(radius + 1, width - radius - 2, 9):
            circle = Region.parse(f"circle({x}, {y}, {radius})")
            mean = astro.region_spectrum(cube, circle, statistic="mean")
            d, v = mean.data, mean.variance
            curvature = d[centre] - (d[low] + d[high]) / 2
            scores.append(curvature / np.sqrt(v[centre] + (v[low] + v[high]) / 4))
    scores = np.array([score for score in scores if np.isfinite(score).mean() > 0.5])
    is_whole = np.isfinite(scores).all(axis=0)
    pixels = cube.data[centre] - (cube.data[low] + cube.data[high]) / 2
    quiet = np.argsort(np.nanstd(pixels[is_whole], axis=(1, 2)))[: int(0.6 * is_whole.sum())]
    scores = scores[:, is_whole][:, quiet]
    return 1.4826 * np.median(np.abs(scores - np.median(scores, axis=0)))  # less any sky residual
