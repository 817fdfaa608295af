import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, Band
from aflakpy.library.bundled import built_in_macros
from aflakpy.runtime import blocks
from aflakpy.runtime.context import Context
from aflakpy_nodes import astro
from tests.support.cubes import cube_of
from tests.support.files import real
from tests.support.noises import SHAPE, noise, observed, source
from tests.support.outside import real_fits


def masked_moments(name):
    return aflakpy.load(built_in_macros()["masked_moments"]).run(cube=real_fits(name))


def test_a_line_that_fills_the_band_keeps_its_flux_and_its_peak():
    whole = astro.moments(real("l1448_13co.fits")).moment0.data
    sample = aflakpy.load("moment_maps").run(cube=real_fits("l1448_13co.fits"), min_snr=3.0)
    for maps in sample, masked_moments("l1448_13co.fits"):
        assert np.nansum(maps["moment0"].data) == pytest.approx(whole.sum(), rel=0.1)
        assert maps["moment0"].data.flat[whole.argmax()] == pytest.approx(whole.max(), rel=0.02)


@pytest.mark.filterwarnings("ignore:.*gives no unit")
def test_nothing_is_found_away_from_ngc_4324():
    y, x = np.nonzero(np.isfinite(masked_moments("ngc4324_co_4d.fits")["moment0"].data))
    assert len(y) > 500
    assert np.hypot(y - 49.5, x - 49.5).max() < 36  # the ring's radius is some 25 pixels


@pytest.mark.parametrize(("peak", "smoothing"), [(1, 0), (3, (0, 1.5, 1.5)), (30, (1, 2, 2))])
def test_a_source_keeps_its_flux_however_faint(peak, smoothing):
    truth, kept, measured = peak * source(), [], []
    for each in (sign * noise(seed, smoothing) for seed in (11, 12, 13) for sign in (1, -1)):
        mask = astro.signal_mask(observed(truth + each)).data
        kept.append(np.sum(mask * truth))
        measured.append(np.sum(mask * (truth + each)))
    assert min(kept) > 0.85 * truth.sum()
    assert np.mean(measured) == pytest.approx(truth.sum(), rel=0.15)


@pytest.mark.filterwarnings("ignore:Nothing stands out")
@pytest.mark.parametrize("smoothing", [0, (0, 1, 1), (1, 2.5, 2.5)])
def test_blank_sky_stays_blank_where_the_noise_rises_to_the_edge(smoothing):
    gain = 1 / source(np.inf, 25)
    maps = [astro.moments(observed(gain * noise(n, smoothing)), min_snr=3) for n in range(20, 26)]
    assert np.isfinite([each.moment0.data for each in maps]).mean() < 0.01


def test_errors_that_are_too_small_detect_nothing_and_say_so():
    with pytest.warns(AflakWarning, match="Nothing stands out"):
        assert not astro.signal_mask(cube_of(noise(0), variance=0.25)).data.any()


def test_errors_of_masked_moments_match_their_scatter():
    shape = (40, 20, 20)
    truth = 15 * source(2.5, 4, shape)
    cubes = (cube_of(truth + noise(seed, 0, shape), variance=1.0) for seed in range(60))
    results = zip(*(astro.moments(cube, min_snr=3) for cube in cubes), strict=True)
    # A dispersion is the root of a noisy number, so its first-order error is the least exact.
    for trials, tolerance in zip(results, (0.1, 0.1, 0.25), strict=True):
        maps = [each[7:14, 7:14] for each in trials]
        scatter = np.nanstd([each.data for each in maps], axis=0)
        quoted = np.sqrt(np.nanmedian([each.variance for each in maps], axis=0))
        assert np.median(scatter / quoted) == pytest.approx(1, abs=tolerance)


def test_a_single_spectrum_keeps_a_faint_wide_line_and_its_blanks():
    line = 2 * np.exp(-0.5 * ((np.arange(600) - 200) / 12) ** 2)
    trials = line + np.random.default_rng(0).standard_normal((20, 600))
    trials[:, 500] = np.nan
    mask = np.mean([astro.signal_mask(cube_of(each)[:, 0, 0]).data for each in trials], axis=0)
    assert np.nansum(mask * line) > 0.85 * line.sum()
    assert np.nanmean(mask[300:]) < 0.01
    assert np.flatnonzero(np.isnan(mask)).tolist() == [500]


def test_sources_that_cross_blocks_on_disk_give_the_same_mask(monkeypatch):
    cube = observed(noise(3) + 8 * source(6, 3) + 9 * np.roll(source(2, 2), (15, 20), (0, 1)))
    whole = astro.signal_mask(cube).data
    monkeypatch.setattr(blocks, "SLAB_PIXELS", 4000)
    monkeypatch.setattr(blocks, "TILE_PIXELS", 40_000)
    with Context(budget=1000).active():
        np.testing.assert_array_equal(astro.signal_mask(cube).data, whole)
    assert whole[24, 28, 28] == whole[39, 48, 28] == 1


def test_a_given_mask_lines_up_with_a_band():
    cube = cube_of(np.arange(200.0))
    mask = cube.derive(cube.data % 2)
    assert astro.moments(cube, Band(100, 104), mask).moment0.data.item() == 101 + 103
    with pytest.raises(AflakError, match="does not fit"):
        astro.moments(cube, Band(0, 4), mask[:100])


@pytest.mark.parametrize(("channels", "period"), [(40, 2), (400, 2), (500, 3)])
def test_noise_is_measured_between_blank_channels(channels, period):
    values = noise(0, (0, 1, 1), (channels, 20, 20))
    values[::period] = np.nan
    variance = astro.measure_noise(observed(values)).variance
    assert np.median(variance[np.isfinite(values)]) == pytest.approx(1, abs=0.1)


Z, Y, X = np.indices(SHAPE)


@pytest.mark.filterwarnings("ignore:Nothing stands out")
@pytest.mark.parametrize(
    "is_noisy",
    [(Z == 0) | (Z == 47), X > 35, (abs(X - 27.5) > 25) | (abs(Y - 27.5) > 25)],
    ids=["end channels", "seam", "rim"],
)
def test_blank_sky_stays_blank_where_the_noise_jumps(is_noisy):
    cubes = [observed((1 + 2 * is_noisy) * noise(seed)) for seed in range(30, 34)]
    assert np.mean([astro.signal_mask(cube).data.any(axis=0) for cube in cubes]) < 0.01
    errors = np.sqrt(astro.measure_noise(cubes[0]).variance)
    assert np.median(errors[is_noisy]) == pytest.approx(3, rel=0.15)


def test_a_line_of_one_channel_keeps_its_flux():
    truth = 8 * source(0.4, 5)
    for seed in range(4):
        assert (
            np.sum(astro.signal_mask(observed(truth + noise(seed))).data * truth)
            > 0.85 * truth.sum()
        )
