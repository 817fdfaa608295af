import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import signal

import aflakpy
from aflakpy import Array
from aflakpy_nodes import patterns
from aflakpy_nodes.patterns.samples import TARGET_AT, butterflies
from tests.support.agreement import assert_agree
from tests.support.outside import shared

LEVELS = arrays.arrays(
    np.uint8, arrays.array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 7)
)


def counted(scene, target):
    padded = np.pad(scene, [(n // 2, (n - 1) // 2) for n in target.shape])
    return ((sliding_window_view(padded, target.shape) == target) & (target > 0)).sum(axis=(2, 3))


@given(LEVELS, LEVELS)
def test_song_counts_equal_pixels_and_weights_give_the_linear_correlation(scene, target):
    pair, levels = (Array.of(scene), Array.of(target)), np.arange(1.0, 8)
    counts = patterns.correlate(*pair).data
    assert_agree(counts, counted(scene, target))
    assert np.trace(patterns.correlation_matrix(*pair, x=len(scene.T) - 1).data) == counts[0, -1]
    linear = signal.fftconvolve(1.0 * scene, 1.0 * target[::-1, ::-1], "same")
    assert_agree(patterns.correlate(*pair, method="linear").data, linear, rtol=1e-7, atol=1e-9)
    weighted = patterns.weighted_correlation(*pair, Array.of(np.outer(levels, levels)))
    assert_agree(weighted.data, linear, rtol=1e-7, atol=1e-9)
    assert_agree(sum(q * patterns.level_slice(pair[0], level=q).data for q in range(8)), scene)


def test_single_precision_is_exact_at_its_limit():
    counts = patterns.correlate(Array.of(np.ones((1500, 1500))), Array.of(np.ones((512, 512)))).data
    along = np.convolve(np.ones(1500), np.ones(512), "same")
    assert_agree(counts, np.outer(along, along))


@pytest.mark.parametrize("sigma", [0.2, 1, 1.9])
def test_song_finds_the_target_and_beats_linear_correlation(sigma):
    scene, (x, y) = butterflies(sigma), TARGET_AT
    found = {
        m: patterns.correlate(scene, patterns.target(), method=m)
        for m in ("song", "linear", "phase-only")
    }
    for method, slack in (("song", int(sigma > 1)), ("phase-only", 1)):
        assert_agree(
            patterns.peaks(found[method]).matrix("xy")[0], TARGET_AT, rtol=1e-7, atol=slack
        )
    song, linear = (patterns.discrimination(found[m], x=x, y=y) for m in ("song", "linear"))
    assert song > linear + 0.1


def test_the_sample_finds_a_patch_of_a_photograph(tmp_path):
    photograph = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    Image.fromarray(photograph).save(tmp_path / "scene.png")
    Image.fromarray(photograph[10:31, 40:61]).save(tmp_path / "target.png")
    results = aflakpy.load("song_detection").run(
        scene=tmp_path / "scene.png", target=tmp_path / "target.png"
    )
    assert [results["peaks"].columns[name][0] for name in "xy"] == [50, 89 - 20]
    assert results["correlation"].shape == (90, 120)
    with pytest.raises(aflakpy.AflakError, match="Quantise it first"):
        patterns.correlate(Array.of([[0.5]]), Array.of([[1]]))


def test_the_sample_finds_patches_in_a_darker_jpeg_of_a_real_scene(tmp_path):
    with Image.open(shared("data/images/kodim08.png")) as whole:
        picture = whole.crop((200, 100, 520, 340))
    picture.point(lambda level: round(0.6 * level)).save(tmp_path / "scene.jpg", quality=85)
    sample, found = aflakpy.load("song_detection"), 0
    for n, (x, y) in enumerate(np.random.default_rng(0).integers(20, (299, 219), (10, 2)).tolist()):
        picture.crop((x - 20, y - 20, x + 21, y + 21)).save(target := tmp_path / f"{n}.png")
        peaks = sample.run(scene=tmp_path / "scene.jpg", target=target)["peaks"]
        is_there = np.abs(peaks.matrix("xy")[0] - (x, 239 - y)).max() <= 1
        found += is_there and peaks.columns["match"][0]
    assert found >= 9


@pytest.mark.parametrize("by", ["slope", "brightness"])
def test_the_sample_tells_the_butterflies_apart(by):
    peaks = aflakpy.load("song_detection").run(by=by)["peaks"]
    assert tuple(peaks.matrix("xy")[0]) == TARGET_AT
    assert list(peaks.columns["match"]) == [True, False, False, False, False]


@pytest.mark.parametrize("by", ["slope", "brightness"])
@pytest.mark.parametrize("side", [25, 90])
def test_the_sample_says_that_a_target_is_absent(by, side, tmp_path):
    with Image.open(shared("data/images/kodim08.png")) as houses:
        houses.crop((300, 200, 300 + side, 200 + side)).save(target := tmp_path / "target.png")
    given = {"scene": shared("data/images/kodim13.png"), "target": target, "by": by}
    with pytest.warns(aflakpy.AflakWarning, match="target was not found"):
        results = aflakpy.load("song_detection").run(**given)
    assert results["found"] is False
    assert not results["peaks"].columns["match"].any()


def test_levels_of_slope_follow_a_ramp_and_ignore_units_flats_and_blanks():
    y, x = np.indices((21, 21))
    for level, angle in enumerate(np.radians(np.arange(0, 360, 45)), 1):
        ramp = 1e-17 * (50 + x * np.cos(angle) + y * np.sin(angle))
        ramp[10, 7] = np.nan
        levels = patterns.quantise(Array.of(ramp), by="slope").data
        assert (levels[10, 10], levels[10, 7]) == (level, 0)
    flat = np.where(x == y, np.nan, 7.3)
    assert not patterns.quantise(Array.of(flat), by="slope").data.any()
