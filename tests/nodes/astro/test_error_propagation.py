import astropy.units as u
import numpy as np
import pytest

from aflakpy import Band
from aflakpy_nodes import array, astro
from tests.support.cubes import cube_of


def scatter_over_quoted(results):
    """Every spaxel holds the same truth, so their scatter is the true error."""
    return [
        np.nanstd(r.data, axis=(-2, -1)).mean() / np.sqrt(np.nanmean(r.variance)) for r in results
    ]


def test_propagated_errors_match_the_scatter_of_many_trials():
    x = np.arange(60.0)[:, None, None]
    line, noise = 5 * np.exp(-0.5 * ((x - 27) / 3) ** 2), 0.03 + 0.001 * x + np.zeros((60, 50, 50))
    bare = cube_of(line + np.random.default_rng(0).normal(0, noise), variance=noise**2)
    cube = array.arithmetic(bare, 2.0)
    fit = astro.fit_continuum(cube, exclude=Band(10, 45), clip=0)
    level = astro.band_mean(cube, Band(0, 10)).image
    results = [
        *astro.moments(bare, Band(15, 45)),
        astro.velocity(astro.moments(bare, Band(15, 45)).moment1, "5000 Angstrom"),
        astro.line_flux(cube, Band(15, 40), level),
        astro.line_flux(cube, Band(15, 40), fit.continuum),
        astro.integrated_width(cube, Band(15, 40), fit.continuum),
        fit.continuum[27],
        astro.resample(cube, step=2.5 * u.Angstrom)[3],
        astro.deredden(cube[27], astro.balmer_extinction(cube[26], cube[0]), line="Ha"),
        array.collapse_axis(cube[:9], statistic="median"),
        array.smooth(cube[0], width=0.7),
        array.bin_pixels(cube, pixels=1, planes=4)[0],
        array.expression(cube[27], cube[0], formula="log10(a / b) + a / (a + b)"),
    ]
    assert scatter_over_quoted(results) == pytest.approx([1] * len(results), abs=0.08)
