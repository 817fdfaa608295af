"""Quoted errors match the scatter of the results, whatever linear steps came before."""

from dataclasses import replace
from functools import partial, reduce

import astropy.units as u
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from aflakpy import Array, Band, Beam, Region, Sky, SkyAxis, SpectralAxis, open_fits
from aflakpy.data.noise.carried import WHITE
from aflakpy.formats.fits import write_fits
from aflakpy.types.codec import decode, encode
from aflakpy_nodes import array as arrays
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree

ARCSEC = 1 / 3600


def sky_axes(size, step=1.0, degrees=0.0):
    cos, sin = (step * ARCSEC * f(np.radians(degrees)) for f in (np.cos, np.sin))
    sky = Sky({
        "CTYPE1": "RA---TAN", "CUNIT1": "deg", "CRVAL1": 10.0, "CRPIX1": (size + 1) / 2,
        "CTYPE2": "DEC--TAN", "CUNIT2": "deg", "CRVAL2": 5.0, "CRPIX2": (size + 1) / 2,
        "CD1_1": -cos, "CD1_2": sin, "CD2_1": sin, "CD2_2": cos,
    })  # fmt: skip
    return SkyAxis(sky, 1), SkyAxis(sky, 0)


def cube_of(values, variance=1.0):
    axis = SpectralAxis.from_centres(5000.0 + np.arange(len(values)), u.Angstrom)
    axes = (axis, *sky_axes(values.shape[-1]))
    cube = Array.of(values.astype(np.float32), axes=axes, unit="K", variance=variance)
    return replace(cube, beam=Beam(2 * ARCSEC, 2 * ARCSEC))


def white(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def in_bins(data, side):
    y, x = np.indices(data.shape[1:])
    numbers = (y // side) * 1000 + (x + y // side) // side
    return astro.apply_bins(data, Array.of(numbers * 1.0, axes=data.axes[1:]))


def on_another_grid(data, factor, degrees):
    step = factor * np.sqrt(data.sky.pixel_area) / ARCSEC
    size = int(data.shape[1] / factor)
    like = Array.of(np.zeros((size, size)), axes=sky_axes(size, step, degrees))
    return astro.reproject(data, like)


def draw_step(random):
    width, side = random.uniform(0.6, 2), int(random.integers(2, 4))
    kernel, factor = str(random.choice(["gaussian", "box", "hanning"])), random.uniform(0.8, 1.4)
    steps = {
        "smooth": lambda a: arrays.smooth(a, width=width + (kernel != "gaussian"), kernel=kernel),
        "smooth spectra": lambda a: arrays.smooth(a, width=width, kernel=kernel, along="planes"),
        "to beam": lambda a: astro.smooth_to_beam(a, (a.beam.major + width * ARCSEC) * u.deg),
        "bin": lambda a: arrays.bin_pixels(a, pixels=2),
        "bin channels": lambda a: arrays.bin_pixels(a, pixels=1, planes=2),
        "bins": lambda a: in_bins(a, side),
        "adaptive bins": lambda a: in_adaptive_bins(a, target=2 * side),
        "shift": lambda a: arrays.shift(a, x=side, y=-1),
        "resample": lambda a: astro.resample(a, step=factor * a.spectral.steps[0] * u.Angstrom),
        "reproject": lambda a: on_another_grid(a, factor, 20 * width),
    }
    name = str(random.choice(list(steps)))
    return name, steps[name]


def apertures(data):
    size = data.shape[1]
    centres = np.linspace(0.25, 0.75, 3) * size
    circles = [f"circle({x}, {y}, {max(1.2, size / 16)})" for x in centres for y in centres]
    return [astro.region_spectrum(data, Region.parse(circle)) for circle in circles]


def with_a_line(data):
    x = np.arange(data.shape[0]) / data.shape[0] - 0.5
    line = 40 * np.sqrt(np.nanmedian(data.variance)) * np.exp(-0.5 * (x / 0.11) ** 2)
    return arrays.arithmetic(data, Array.of(line, axes=data.axes[:1], unit=data.unit))


def bands(data):
    step = max(2, data.shape[0] // 8)
    starts = range(1, data.shape[0] - step, step)
    return [astro.band_mean(data, Band.parse(f"{n}:{n + step}")).image for n in starts]


ENDINGS = {
    "aperture": apertures,
    "band": bands,
    "moment": lambda data: astro.moments(with_a_line(data)),
    "fit": lambda data: astro.fit_gaussians(with_a_line(data))[:3],
}


def scatter_over_error(results):
    scores = [(r.data - np.nanmedian(r.data)) / np.sqrt(r.variance) for r in results]
    scores = np.concatenate([score[np.isfinite(score)] for score in scores])
    assert len(scores) > 200
    return scores.std()


@pytest.mark.parametrize("seed", range(40))
def test_random_chains_of_steps(seed):
    random = np.random.default_rng(seed)
    ending = list(ENDINGS)[seed % 4]
    # Long along whichever axis the results lie on, so that their scatter is itself known to 4%.
    shape = (600, 48, 48) if ending == "aperture" else (80, 128, 128)
    data, names = cube_of(white(shape, seed)), []
    for _ in range(random.integers(1, 5)):
        name, step = draw_step(random)
        data, names = step(data), [*names, name]
    assert scatter_over_error(ENDINGS[ending](data)) == pytest.approx(1, abs=0.15), names


def test_an_aperture_after_smoothing_has_the_variance_of_its_weights_on_the_raw_pixels():
    circle = Region.parse("circle(20, 22, 5)")
    variance = np.broadcast_to(np.linspace(1, 1.3, 41), (2, 41, 41))
    smoothed = arrays.smooth(cube_of(white((2, 41, 41)), variance), width=2)
    weights, (box, shares) = np.zeros((41, 41)), circle.footprint((41, 41))
    weights[box] = shares
    expected = np.sum(gaussian_filter(weights, 2) ** 2 * variance, (1, 2))
    assert_agree(astro.region_spectrum(smoothed, circle).variance, expected, rtol=0.01)


@pytest.mark.parametrize("cut", [astro.radial_profile, astro.position_velocity])
def test_profiles_and_sums_of_them(cut):
    profile = cut(arrays.smooth(cube_of(white((1500, 24, 24))), width=1.5))[:, 2:10]
    assert_agree(profile.data.std(axis=0), np.sqrt(profile.variance[0]), rtol=0.1)
    total = arrays.collapse_axis(profile, statistic="sum", over="x")
    assert scatter_over_error([total]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "step",
    [
        lambda a: arrays.smooth(a, width=2, along="planes"),
        lambda a: arrays.bin_pixels(arrays.smooth(a, width=1), planes=2),
        lambda a: in_bins(arrays.smooth(a, width=1), 2),
    ],
    ids=["smoothed spectra", "binned", "bins"],
)
def test_line_free_data_give_no_more_detections(step):
    def detected(data):
        return np.isfinite(astro.fit_gaussians(data).centre.data).mean()

    data = cube_of(white((120, 80, 80)))
    assert detected(step(data)) <= detected(data) + 0.015


def test_adaptive_bins_reach_their_target_in_smoothed_data():
    smoothed = arrays.smooth(cube_of(2 + white((300, 48, 48))), width=1.5)
    bins = astro.adaptive_bins(smoothed[0], target=20)
    binned = astro.apply_bins(smoothed, bins.bins).data
    assert np.nanmedian(binned.mean(axis=0) / binned.std(axis=0)) == pytest.approx(20, rel=0.15)


def test_a_map_that_is_stretched_over_a_cube_is_one_error():
    level = cube_of(white((2, 8, 8)), 4.0)[0]
    cube = arrays.arithmetic(cube_of(np.zeros((30, 8, 8)), None), level)
    assert_agree(
        astro.band_mean(cube, Band.parse(":")).image.variance, np.full((8, 8), 4.0), rtol=1e-12
    )


def test_the_same_noise_met_twice_is_said_on_the_result(tmp_path):
    cube = stored_and_read(cube_of(white((30, 8, 8))), tmp_path)
    with pytest.warns(match="same noise"):
        rough = arrays.arithmetic(cube, arrays.smooth(cube), operation="subtract")
    assert any("same noise" in note for note in rough[0].noise.correlation.notes)
    blue, red = (astro.band_mean(cube, Band.parse(band)).image for band in ("0:10", "20:30"))
    assert not any("same" in note for note in arrays.arithmetic(blue, red).noise.correlation.notes)


def stored_and_read(array, folder):
    with (folder / "a.fits").open("wb") as stream:
        write_fits(array, stream)
    return open_fits(folder / "a.fits")


@pytest.mark.parametrize("keep", [stored_and_read, lambda a, _: decode(encode(a))])
def test_a_stored_result_gives_the_same_errors(keep, tmp_path):
    data = arrays.smooth(cube_of(white((40, 20, 20))), width=1)
    data = astro.resample(in_bins(data, 3), step=1.3 * u.Angstrom)

    def error(cube):
        spectrum = astro.region_spectrum(cube, Region.parse("circle(9, 8, 4)"))
        return astro.moments(spectrum).moment0.variance

    assert_agree(error(keep(data, tmp_path)), error(data), rtol=1e-9)
    assert error(data) > 5 * error(replace(data, noise=WHITE))


def in_adaptive_bins(data, target=8):
    y, x = np.indices(data.shape[1:]) - data.shape[1] / 2
    brightness = 1 + 30 * np.exp(-10 * np.hypot(x, y) / len(y))
    signal = Array.of(brightness, axes=data.axes[1:], variance=1.0)
    return astro.apply_bins(data, astro.adaptive_bins(signal, target=target).bins)


def around(circle, sky=None):
    return lambda data: astro.region_spectrum(data, Region.parse(circle), sky and Region.parse(sky))


def summed_cut(data):
    cut = arrays.section(data, origin="0, 20, 10", width=16, height=data.shape[0])
    return arrays.collapse_axis(cut, statistic="sum", over="x")


def less_a_spectrum(data):
    return arrays.arithmetic(data, cube_of(0.5 * white((1500, 2, 2), 7), 0.25)[:, 0, 0])


@pytest.mark.parametrize(
    "steps",
    [
        (partial(arrays.smooth, width=2), summed_cut),
        (partial(arrays.smooth, width=2), around("circle(20, 20, 4)", "annulus(20, 20, 4, 7)")),
        (around("circle(20, 20, 4)", "annulus(20, 20, 3, 5)"),),
        (in_adaptive_bins, arrays.smooth, around("circle(20, 20, 2)")),
        (in_adaptive_bins, arrays.smooth, around("circle(8, 8, 5)")),
        (in_adaptive_bins, arrays.bin_pixels, around("circle(10, 10, 1.5)")),
        (less_a_spectrum, around("circle(20, 20, 6)")),
    ],
    ids=["section", "near sky", "overlapping sky", "small bins", "large bins", "bin", "spectrum"],
)
def test_steps_whose_correlation_is_uneven(steps):
    result = reduce(lambda data, step: step(data), steps, cube_of(white((1500, 40, 40))))
    assert scatter_over_error([result]) == pytest.approx(1, abs=0.15)


def test_a_band_of_a_cube_less_a_noisy_map():
    level = cube_of(0.5 * white((2, 40, 40), 7), 0.25)[0]
    cube = arrays.arithmetic(cube_of(white((30, 40, 40))), level, operation="subtract")
    assert_agree(
        astro.band_mean(cube, Band.parse(":")).image.variance,
        np.full((40, 40), 0.25 + 1 / 30),
        rtol=1e-6,
    )


def test_a_stack_of_the_same_noise_says_so(tmp_path):
    cube = arrays.smooth(stored_and_read(cube_of(white((30, 8, 8))), tmp_path), along="planes")
    with pytest.warns(match="same noise"):
        arrays.stack(cube[3], cube[4])


def test_a_white_map_stays_white_whatever_beam_it_states(tmp_path):
    image = cube_of(white((2, 100, 100)))[0]
    for values, is_correlated in (image.data, False), (gaussian_filter(image.data, 1), True):
        found = stored_and_read(image.derive(values), tmp_path).noise.correlation
        assert bool(found.factors) == is_correlated


@pytest.mark.parametrize(
    "step",
    [
        partial(on_another_grid, factor=1, degrees=30),
        partial(on_another_grid, factor=0.6, degrees=0),
        partial(on_another_grid, factor=1.4, degrees=10),
        arrays.bin_pixels,
        partial(arrays.bin_pixels, pixels=3),
        lambda a: arrays.arithmetic(a, arrays.smooth(in_adaptive_bins(more()), along="planes")),
    ],
    ids=["turned", "finer", "coarser", "by 2", "by 3", "added to its like"],
)
def test_adaptive_bins_stay_uneven_through_a_step(step):
    data = step(in_adaptive_bins(cube_of(white((1500, 40, 40)))))
    size = data.shape[1]
    for x, y, radius in (0.5, 0.5, 0.06), (0.6, 0.45, 0.1), (0.3, 0.3, 0.15):
        spectrum = around(f"circle({x * size}, {y * size}, {radius * size})")(data)
        assert scatter_over_error([spectrum]) == pytest.approx(1, abs=0.15), (x, y)


def more():
    return cube_of(white((1500, 40, 40), 1))


@pytest.mark.parametrize(
    "smooth",
    [partial(arrays.smooth, width=2), lambda a: astro.smooth_to_beam(a, 5 * u.arcsec)],
    ids=["smooth", "to beam"],
)
def test_smoothing_correlated_noise_beside_edges_and_blanks(smooth):
    values = white((3000, 24, 24))
    values[:, 8:14, 10:] = np.nan
    data = smooth(arrays.smooth(cube_of(values), width=1.5))
    assert_agree(data.data.std(axis=0), np.sqrt(data.variance[0]), rtol=0.2)


def test_the_same_noise_is_known_after_saving_and_in_arrays_from_python(tmp_path):
    made = cube_of(white((30, 8, 8)))
    read = stored_and_read(made, tmp_path)
    for cube, smoothed in (made, arrays.smooth(made)), (read, decode(encode(arrays.smooth(read)))):
        with pytest.warns(match="same noise"):
            arrays.arithmetic(cube, smoothed, operation="subtract")
    ratio = astro.line_ratio(read[0], arrays.smooth(read, along="planes")[0])
    assert any("same noise" in note for note in ratio.noise.correlation.notes)


def test_a_continuum_from_the_line_s_own_channels_is_said_on_the_result():
    cube = cube_of(10 + white((60, 8, 8)))
    line, apart, over = (astro.band_mean(cube, Band.parse(b)).image for b in ("0:20", "30:", ":40"))
    for continuum, is_shared in (apart, False), (over, True):
        flux = astro.line_flux(cube, Band(0, 20), continuum)
        for result in flux, astro.equivalent_width(line, continuum, 20 * u.Angstrom):
            assert any("same noise" in note for note in result.noise.correlation.notes) == is_shared


def test_exported_maps_know_that_they_share_noise(tmp_path):
    cube, maps = stored_and_read(cube_of(white((60, 8, 8))), tmp_path), []
    for band in "0:20", "30:60", "0:40":
        (folder := tmp_path / band.replace(":", "-")).mkdir()
        maps.append(stored_and_read(astro.band_mean(cube, Band.parse(band)).image, folder))
    arrays.arithmetic(maps[0], maps[1])
    with pytest.warns(match="same noise"):
        arrays.arithmetic(maps[0], maps[2])
