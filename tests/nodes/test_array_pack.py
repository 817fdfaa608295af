import colorsys
import contextlib

import astropy.units as u
import numpy as np
import pytest
from astropy.convolution import Gaussian2DKernel, convolve
from astropy.nddata import NDDataArray, VarianceUncertainty
from astropy.stats import sigma_clipped_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from aflakpy import AflakError, Array, Region, Table
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array, colour
from aflakpy_nodes.colour.tones import ToneCurve
from tests.support.cubes import cube_of, write_cube


def noisy(*shape, seed=0, blanks=0.1):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < blanks, np.nan, rng.normal(5, 1, shape))


@pytest.mark.parametrize("operation", ["add", "subtract", "multiply", "divide"])
def test_arithmetic_agrees_with_astropy_s_nddata(operation):
    x, y = noisy(4, 5), noisy(4, 5, seed=1)
    pairs = (x, u.Jy), (y, u.mJy)
    ours = array.arithmetic(
        *(Array.of(v, unit=unit, variance=v / 9) for v, unit in pairs), operation=operation
    )
    first, second = (
        NDDataArray(v, unit=unit, uncertainty=VarianceUncertainty(v / 9)) for v, unit in pairs
    )
    theirs = getattr(first, operation)(second)
    ours = ours.to(theirs.unit)
    np.testing.assert_allclose(ours.data, theirs.data)
    np.testing.assert_allclose(ours.variance, theirs.uncertainty.array)


def test_a_map_and_a_spectrum_stretch_over_a_cube_of_any_shape():
    data = noisy(4, 4, 4)
    cube = cube_of(data)
    result = array.expression(cube, cube[0], cube[:, 1, 2], 3 * u.s, formula="(a - b) * c / d")
    np.testing.assert_allclose(result.data, (data - data[0]) * data[:, 1:2, 2:3] / 3)
    assert (result.unit, result.spectral) == (u.s**-1, cube.spectral)


def test_an_input_that_appears_twice_is_not_independent_of_itself():
    a = Array.of([2.0], variance=[1.0])
    assert array.expression(a, formula="a * a - 3 * a").variance == 1
    assert array.arithmetic(a, a, operation="subtract").variance == 0


def test_a_long_chain_on_a_cube_neither_recurses_nor_doubles_its_cost():
    cube = cube_of(np.ones((3, 2, 2)))
    for _ in range(300):
        cube = array.expression(cube, cube[:], formula="(a + b) / 2")
    assert cube.data.mean() == 1


def test_arrays_on_different_grids_are_refused(tmp_path):
    here = open_fits(write_cube(tmp_path / "a.fits", np.ones((3, 2, 2))))
    for cards, cause in (
        ({"CRPIX1": 3.0}, "different grids"),
        ({"CRVAL3": 5001.0}, "spectral axes differ"),
    ):
        with pytest.raises(AflakError, match=cause):
            array.arithmetic(
                here, open_fits(write_cube(tmp_path / "b.fits", np.ones((3, 2, 2)), cards))
            )


TERMS = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*/"), inner).map(
            lambda parts: "({} {} {})".format(*parts)
        ),
        st.tuples(st.sampled_from(["sin", "atan", "tanh", "asinh", "-"]), inner).map(
            lambda parts: "{}({})".format(*parts)
        ),
        st.tuples(st.sampled_from(["min", "max", "hypot"]), inner, inner).map(
            lambda parts: "{}({}, {})".format(*parts)
        ),
    ),
    max_leaves=8,
)


@given(TERMS.filter(lambda text: "atan" not in text))
def test_a_formula_gives_what_numpy_gives_and_its_errors_follow_its_slopes(text):
    names = {
        "sin": np.sin,
        "tanh": np.tanh,
        "asinh": np.arcsinh,
        "min": np.minimum,
        "max": np.maximum,
        "hypot": np.hypot,
    }
    a, b = np.array([0.731]), np.array([1.377])

    def by_numpy(a, b):
        return eval(
            text.replace("2", "two").replace("0.5", "(1 / two)"),
            names | {"a": a, "b": b, "two": np.float64(2)},
        )

    ours = array.expression(Array.of(a, variance=[1.0]), Array.of(b), formula=text)
    with np.errstate(all="ignore"):
        expected, slope = by_numpy(a, b), (by_numpy(a + 1e-7, b) - by_numpy(a - 1e-7, b)) / 2e-7
    np.testing.assert_allclose(ours.data, np.where(np.isinf(expected), np.nan, expected))
    if np.isfinite(ours.variance).all():
        np.testing.assert_allclose(ours.variance, slope**2, rtol=1e-4, atol=1e-10)


@given(st.text("ab+-*/()., 0129e<=[]'_%^", max_size=12))
def test_any_text_is_a_formula_or_gets_a_message(text):
    with contextlib.suppress(AflakError):
        assert array.expression(Array.of([1.0], unit="m"), 2.0, formula=text).shape == (1,)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os')", "no function"),
        ("a.data", "not allowed"),
        ("[x for x in a]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("a + c", '"c" has no value'),
        ("a + b", "cannot be added"),
        ("-" * 900 + "a", "at most|not a formula"),
    ],
)
def test_a_formula_is_refused_with_its_cause(formula, cause):
    with pytest.raises(AflakError, match=cause):
        array.expression(Array.of([1.0], unit="m"), 1 * u.s, formula=formula)


def test_tests_keep_blanks_and_huge_powers_end_at_once():
    a = Array.of([1.0, 5.0, np.nan], unit="km")
    chosen = array.expression(a, 2000 * u.m, formula="where(b < a <= 9 and not isnan(a), a, -1)")
    np.testing.assert_array_equal(chosen.data, [-1, 5, np.nan])
    assert np.isnan(array.expression(a, formula="a * 9**9**9**9").data).all()


@pytest.mark.parametrize("over", ["planes", "y", "x", "image"])
@pytest.mark.parametrize("statistic", ["sum", "mean", "median", "min", "max", "deviation"])
def test_collapsing_agrees_with_numpy(statistic, over):
    data = noisy(30, 7, 6).astype(np.float32)
    axis = {"planes": 0, "y": 1, "x": 2, "image": (1, 2)}[over]
    peer = (
        (lambda *a: np.nanstd(*a, ddof=1))
        if statistic == "deviation"
        else getattr(np, f"nan{statistic}")
    )
    ours = array.collapse_axis(cube_of(data), statistic=statistic, over=over)
    np.testing.assert_allclose(ours.data, peer(data.astype(float), axis), rtol=1e-5)
    blank = array.collapse_axis(cube_of(np.full((3, 2, 2), np.nan)), statistic=statistic, over=over)
    assert np.isnan(blank.data).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1001, 1000])
def test_statistics_and_histograms_agree_with_numpy(dtype, count):
    values = (noisy(count, blanks=0) - 5.2).astype(dtype)
    data, exact = Array.of(np.r_[values, dtype(np.nan)], unit="K"), values.astype(float)
    *found, valid = array.statistics(data)
    expected = (
        exact.mean(),
        np.median(exact),
        exact.std(ddof=1),
        exact.min(),
        exact.max(),
        exact.sum(),
    )
    assert ([q.to_value(u.K) for q in found], valid) == (pytest.approx(expected, rel=1e-12), count)
    counts, edges = np.histogram(exact, 20)
    ours = array.histogram(data, bins=20)
    np.testing.assert_array_equal(ours.data, counts)
    assert ours.axes[0].first == pytest.approx(edges[:2].mean())


def test_smoothing_agrees_with_astropy_and_scipy():
    image = noisy(120, 210)
    kernel = Gaussian2DKernel(2, x_size=17, y_size=17)
    theirs = convolve(image, kernel, boundary="fill", fill_value=np.nan, preserve_nan=True)
    np.testing.assert_allclose(array.smooth(Array.of(image), width=2).data, theirs)
    spectrum = noisy(300, blanks=0)
    for kind, width, weights in (("hanning", 2, (1, 2, 1)), ("box", 3, (1, 1, 1))):
        ours = array.smooth(Array.of(spectrum), width=width, kernel=kind).data
        np.testing.assert_allclose(
            ours[1:-1], ndimage.convolve1d(spectrum, weights)[1:-1] / sum(weights)
        )


def test_binning_keeps_the_total_of_data_per_pixel_and_centres_its_channels():
    data = noisy(7, 6, 9, blanks=0)
    binned = array.bin_pixels(cube_of(data, unit="Jy/pixel"), pixels=3, planes=2)
    np.testing.assert_allclose(binned.data.sum((1, 2)), data[:6].sum((1, 2)).reshape(3, 2).mean(1))
    assert (binned.spectral.centres[0], binned.spectral.steps[0]) == (5000.5, 2)


def test_a_background_is_found_under_sources():
    rng, (y, x) = np.random.default_rng(0), np.indices((200, 300))
    stars = ndimage.gaussian_filter(4000.0 * (rng.random(y.shape) < 1e-3), 1.5) + rng.normal(
        0, 1, y.shape
    )
    truth = 100 + 0.1 * x - 2e-4 * x * y
    found = array.background(Array.of(truth + stars), degree=2)
    np.testing.assert_allclose(found.model.data, truth, atol=0.2)
    flat = array.background(Array.of(stars))
    mean, _, deviation = sigma_clipped_stats(stars, stdfunc="mad_std", maxiters=15)
    assert (flat.model.data[0, 0], flat.noise.data) == pytest.approx((mean, deviation), abs=0.01)


def test_slices_sections_stacks_and_shifts():
    data = noisy(6, 7, 8, blanks=0)
    cube = cube_of(data)
    np.testing.assert_array_equal(
        array.slice_array(cube, "[-2, 1:5:2, ::-1]").data, data[-2, 1:5:2, ::-1]
    )
    cut = array.section(cube, origin="0, 1, 1", across="0, 1, 1", width=7, height=6).data
    np.testing.assert_array_equal(cut, np.c_[data[:, range(1, 7), range(1, 7)], np.full(6, np.nan)])
    pile = array.stack(array.stack(cube[0], cube[1]), cube[2], cube[3])
    np.testing.assert_array_equal(pile[::-1].data, data[3::-1])
    moved = array.shift(cube, y=2, x=-1)[:, ::-2].data
    np.testing.assert_array_equal(
        moved, ndimage.shift(data, (0, 2, -1), order=0, cval=np.nan)[:, ::-2]
    )
    for text in ("9:12", "3:3", "::0", "1, 2, 3, 4", "a"):
        with pytest.raises(AflakError, match=r"slice|outside|parts"):
            array.slice_array(cube, text)


def test_masks():
    image = Array.of([[1.0, 2, 3, np.nan]], unit="m")
    nan = np.nan
    cases = [
        (array.threshold(image, low=2, high=250 * u.cm), [nan, 2, nan, nan]),
        (array.threshold(image, high=0, judged_by=Array.of([[0.0, 1, 0, 0]])), [1, nan, 3, nan]),
        (array.mask(image, Array.of([[1.0, 0, nan, 1]]), invert=True), [nan, 2, 3, nan]),
        (array.mask_region(image, Region.parse("box(1.5, 0, 2, 1, 0)")), [nan, 2, 3, nan]),
        (array.fill(image, 1 * u.km), [1, 2, 3, 1000]),
    ]
    for result, expected in cases:
        np.testing.assert_array_equal(result.data[0], expected)


def test_a_column_becomes_a_spectrum():
    columns = {"w": np.array([500.0, 501, 503]), "f": np.array([1, 2, 3]), "e": np.full(3, 500.0)}
    spectrum = array.column(
        Table(columns, {"w": u.nm, "f": u.Jy, "e": u.mJy}), "f", against="w", error="e"
    )
    assert (spectrum.spectral.centres[2], spectrum.unit, spectrum.variance[0]) == (503, u.Jy, 0.25)
    with pytest.raises(AflakError, match="not evenly spaced"):
        array.column(Table(columns), "f", against="w")


def test_hsv_agrees_with_colorsys_both_ways():
    pixels = np.random.default_rng(0).random((3, 1, 40))
    pixels[:, 0, :2] = 0.5, 0
    parts = colour.split(colour.rgb(*map(Array.of, pixels)))
    expected = np.transpose([colorsys.rgb_to_hsv(*pixel) for pixel in pixels[:, 0].T])
    np.testing.assert_allclose([part.data[0] for part in parts[3:]], expected)
    np.testing.assert_allclose(
        colour.hsv(parts.hue, parts.value, parts.saturation).data, pixels, atol=1e-12
    )


def test_stretches():
    picture = colour.rgb(*(Array.of([[0, 0.01 * n, 5.0 * n]]) for n in (3, 2, 1)))
    stretched = colour.asinh_stretch(picture).data[:, 0]
    np.testing.assert_allclose(stretched[:, 1].mean(), np.arcsinh(0.2) / np.arcsinh(10))
    np.testing.assert_allclose(stretched[:, [0, 2]].T, [(0, 0, 0), (1, 2 / 3, 1 / 3)])
    ramp = Array.of([[0.0, 10, 12, 20, 30]])
    np.testing.assert_allclose(
        colour.midtones(ramp, shadows=10, midtone=0.2, highlights=20).data, [[0, 0, 0.5, 1, 1]]
    )
    curve = ToneCurve.parse("20:1, 0:0, 12:0.9")
    assert ToneCurve.parse(str(curve)) == curve
    np.testing.assert_allclose(colour.tone_curve(ramp, curve).data[0, 2:], (0.9, 1, 1))
    np.testing.assert_allclose(
        colour.normalise(ramp, black=25, white=75).data, [[-1, 0, 0.2, 1, 2]]
    )


@pytest.mark.parametrize(("kind", "unit", "reddest"), [("WAVE", u.nm, 2), ("FREQ", u.Hz, 0)])
def test_the_longest_wavelengths_are_red(kind, unit, reddest):
    assert (
        colour.spectral_colours(cube_of([0.0, 1, 2], [1, 2, 3], unit, kind)).data[0].item()
        == reddest
    )
