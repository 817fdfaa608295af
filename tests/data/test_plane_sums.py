import gc
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from scipy.signal import convolve2d

from aflakpy import (
    Array,
    Band,
    LinearAxis,
    Noise,
    SpectralAxis,
    blocks,
    collapse,
    open_fits,
    pixelwise,
    plane_sums,
)
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.noise.factors import Banded, Kernel
from aflakpy.data.plane_sums import _KEPT
from aflakpy.runtime.context import Context
from aflakpy.runtime.raw_arrays import RawArray
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree

PLANES = 150
LAGS = {
    "white": np.ones((1, PLANES)),
    "near": np.outer([1, 0.4, 0.1], np.ones(PLANES)),
    "changing": np.stack([np.ones(PLANES), np.linspace(0, 0.5, PLANES)]),
    "far": np.outer(0.7 ** np.arange(12), np.ones(PLANES)),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "SLAB_PIXELS", 500)


def pixels(plane=(11, 13), dtype=np.float32):
    """A blank border, a blank plane, scattered blanks and one pixel of unknown variance."""
    rng = np.random.default_rng(2)
    values = rng.normal(100, 30, (PLANES, *plane)).astype(dtype)
    variance = rng.uniform(1, 9, values.shape).astype(dtype)
    flat = values.reshape(PLANES, -1)
    flat[rng.random(flat.shape) < 0.004] = flat[70] = np.nan
    if flat.shape[1] > 6:
        flat[:, :3] = flat[:, -1] = variance.reshape(PLANES, -1)[20, 5] = np.nan
    return values, variance


def cube_of(values, variance, lags):
    correlation = Correlation((Banded((0,), lags),))
    return replace(Array.of(values, variance=variance), noise=Noise(lambda: correlation))


def dense_covariance(values, variance, lags, weights):
    matrix = sum(np.diag(lag[: PLANES - n], n) for n, lag in enumerate(lags))
    errors = np.where(np.isnan(values), 0, np.sqrt(variance, dtype=float))
    terms = np.einsum("ak,k...->ak...", weights, errors)
    whole = matrix + matrix.T - np.eye(PLANES)
    return np.einsum("ak...,kl,bl...->ab...", terms, whole, terms, optimize=True)


@pytest.mark.parametrize("lags", LAGS)
@pytest.mark.parametrize("plane", [(11, 13), (1, 200), (2, 3), (7,), ()])
def test_weighted_sums_have_the_covariance_of_the_dense_matrix(plane, lags):
    values, variance = pixels(plane)
    weights = np.vander(np.linspace(1, 2, PLANES), 3).T
    totals, counts, covariance = plane_sums(cube_of(values, variance, LAGS[lags]), weights)
    assert_agree(totals, np.tensordot(weights, np.nan_to_num(values), 1), rtol=1e-12)
    assert np.array_equal(counts, np.isfinite(values).sum(axis=0))
    expected = dense_covariance(values, variance, LAGS[lags], weights)
    assert_agree(np.array(covariance()), expected, rtol=1e-10)


@pytest.mark.parametrize("lags", LAGS)
@pytest.mark.parametrize("plane", [(11, 13), (2, 3)])
def test_a_band_has_the_same_bits_whatever_was_dragged_before(plane, lags):
    values, variance = pixels(plane, np.float64)
    dragged, rng = cube_of(values, variance, LAGS[lags]), np.random.default_rng(3)
    edges = [(0, 150), (0, 128), (31, 129), (32, 128), (33, 40), (8, 16), (71, 72), (1, 149)]
    for start, stop in [*edges, *np.sort(rng.choice(151, (10, 2), replace=False))]:
        band = range(start, stop)
        with Context(threads=3, budget=int(rng.choice([10**5, 10**6, 10**9]))).active():
            found = collapse(dragged, (0,), mean=False, planes=band)
        with Context(threads=1, budget=0).active():
            anew = cube_of(values, lambda: variance, LAGS[lags])
            fresh = collapse(anew, (0,), mean=False, planes=band)
            assert found.data.tobytes() == fresh.data.tobytes()
            assert found.variance.tobytes() == fresh.variance.tobytes()
        inside = np.isin(np.arange(PLANES), band)
        chosen = np.where(inside[:, None, None], values, np.nan)
        blank = np.where(np.isnan(chosen).all(axis=0), np.nan, 0)
        assert_agree(found.data, np.nansum(chosen, axis=0) + blank, rtol=1e-12)
        [[expected]] = dense_covariance(chosen, variance, LAGS[lags], np.ones((1, PLANES)))
        assert_agree(found.variance, expected + blank, rtol=1e-10)


def test_kept_sums_stay_within_the_budget_and_go_with_their_cube():
    gc.collect()
    cube = Array.of(pixels()[0])
    with Context(budget=16 * 20_000).active():
        for start in range(0, 100, 7):
            collapse(cube, (0,), mean=True, planes=range(start, start + 40))
            assert 0 < _KEPT.size <= 20_000
    del cube
    gc.collect()
    assert _KEPT.size == 0


@pytest.mark.parametrize("reach", [1, 3, 8])
def test_a_planes_sum_allows_for_the_correlation_on_the_sky(reach):
    variance = np.random.default_rng(4).uniform(1, 9, (2, 19, 27))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] / reach
    kernel = np.exp(-(x**2 + x * y + 2 * y**2))
    noise = Noise(lambda: Correlation((Kernel((1, 2), kernel),)))
    cube = replace(Array.of(np.ones(variance.shape), variance=variance), noise=noise)
    expected = [np.sum(each * convolve2d(each, kernel, "same")) for each in np.sqrt(variance)]
    assert_agree(collapse(cube, (1, 2), mean=False).variance, expected, rtol=1e-10)


@pytest.fixture
def survey(tmp_path):
    """A file's cube with weights and a mask, whose correlation is already known."""
    values, variance = pixels()
    flags = np.zeros(values.shape, np.int32)
    flags[40:50, 4, 4], variance[60, 5, 5], variance[61, 5, 6] = 1024, np.inf, -1
    cards = {"CTYPE3": "WAVE", "CUNIT3": "Angstrom", "CRVAL3": 5e3, "CDELT3": 1.0, "CRPIX3": 1.0}
    layers = {"FLUX": values, "IVAR": 1 / variance, "MASK": flags}
    hdus = [fits.ImageHDU(data, fits.Header(cards), name) for name, data in layers.items()]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "cube.fits")
    return replace(open_fits(tmp_path / "cube.fits"), noise=Noise(Correlation))


@pytest.fixture
def pixels_read(monkeypatch):
    counts, read = [], RawArray._read_runs

    def counting(raw, box):
        counts.append((found := read(raw, box)).size)
        return found

    monkeypatch.setattr(RawArray, "_read_runs", counting)
    return counts


STEPS = {
    "itself": lambda cube: cube,
    "a view": lambda cube: cube[10:140, ::-1, 1:],
    "scaled": lambda cube: cube.scaled(3, cube.unit),
    "squared twice": lambda cube: _squared(_squared(cube))[5:],
    "less a level": lambda cube: cube.computed(lambda i: cube.read(i) - 1, cube.read_variance),
}


def _squared(cube):
    return pixelwise(np.square, cube, variance=lambda x, v: 4 * x[0] ** 2 * v[0])


@pytest.mark.parametrize("step", STEPS)
def test_one_read_gives_what_two_do(survey, pixels_read, step):
    cube = STEPS[step](survey)
    values, variance = cube.read_both((slice(30, 80), 4))
    assert sum(pixels_read) == 3 * values.size
    assert_agree(values, cube.data[30:80, 4], rtol=0)
    assert_agree(variance, cube.variance[30:80, 4], rtol=0)
    assert np.isnan(variance[np.isnan(values)]).all()


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "job", [lambda c: astro.moments(c).moment1, lambda c: collapse(c, (1, 2), mean=True)]
)
def test_a_sum_with_its_errors_reads_each_pixel_once(survey, pixels_read, step, job):
    cube = STEPS[step](survey)
    assert cube.noise.correlation.factors == ()
    pixels_read.clear()
    assert np.isfinite(job(cube).variance).any()
    assert sum(pixels_read) == 3 * np.prod(cube.shape)


def test_a_moved_band_reads_only_its_ends(survey, pixels_read):
    astro.band_mean(survey, Band(5, 133))
    pixels_read.clear()
    assert np.isfinite(astro.band_mean(survey, Band(6, 134)).image.variance).any()
    assert sum(pixels_read) == 3 * (2 + 6) * 11 * 13


def test_a_cube_with_no_planes_sums_to_blanks():
    assert np.isnan(collapse(Array.of(np.ones((4, 2, 3)))[:0], (0,), mean=False).data).all()


@pytest.mark.parametrize("is_deferred", [False, True])
def test_a_peak_has_the_variance_of_its_channel(is_deferred):
    values, variance = pixels()
    axes = (SpectralAxis.from_centres(np.arange(PLANES) + 1.0, u.nm), LinearAxis(), LinearAxis())
    cube = Array.of(values, axes=axes, variance=(lambda: variance) if is_deferred else variance)
    found, channel = astro.peak(cube), np.nan_to_num(values, nan=-1e9).argmax(axis=0)
    blank = np.where(np.isnan(values).all(axis=0), np.nan, 0)
    assert_agree(found.channel.data, channel + blank, rtol=0)
    expected = np.take_along_axis(variance, channel[None], 0)[0] + blank
    assert_agree(found.value.variance, expected, rtol=0)
