import numpy as np
import pytest
from astropy.io import fits
from scipy.ndimage import gaussian_filter1d

import aflakpy
from aflakpy import LINES, AflakError, Band, open_fits
from aflakpy_nodes import astro
from tests.support.galaxies import RATIOS, observed, population, rotating, spectrum
from tests.support.line_peer import C
from tests.support.outside import real_fits, shared

MUSE = np.arange(4750, 9350, 1.25)


def speed_between(one, other):
    return C * abs(one - other) / (1 + other)


@pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
@pytest.mark.parametrize(
    ("name", "redshift"),
    [
        ("fits/muse_abell478_halpha_cut.fits", 0.0858),
        ("fits/sami_209807_sectors_red.fits.gz", 0.05386),
        ("sami/209807_A_sectors_blue.fits.gz", 0.05386),
        ("fits/sdss_spectrum_table.fits", 0.08181),
        ("fits/gmos_ngc3081.fits", 0.007976),
        ("fits/kmos_gum43.fits.gz", 0),
    ],
)
def test_real_redshifts_are_found_without_the_header(name, redshift):
    data = open_fits(shared(f"data/{name}"))
    found = astro.find_redshift(aflakpy.Array(data.source, data.axes))
    assert speed_between(found.redshift, redshift) < 100
    assert found.confidence > 0.98


@pytest.mark.parametrize("seed", range(20))
def test_random_galaxies(seed):
    random = np.random.default_rng(seed)
    z, flux, width = random.uniform(0, 0.8), random.uniform(30, 300), random.uniform(50, 250)
    stars = population(random.choice([0.3, 1, 3]))
    data = observed(spectrum(MUSE, z, flux, width, stars), MUSE, 0.04, seed, stated=seed % 2)
    assert speed_between(astro.find_redshift(data).redshift, z) < 60


def test_a_cut_around_h_alpha_and_a_small_galaxy_in_a_wide_field():
    x = np.arange(6950.0, 7110)
    assert astro.find_redshift(observed(rotating(x, 0.07), x, 0.1)).redshift == pytest.approx(
        0.07, abs=2e-4
    )
    x = MUSE[:2000]
    cube = np.zeros((len(x), 60, 60), np.float32)
    cube[:, 7:9, 50:52] = spectrum(x, 0.061, 60)[:, None, None]
    assert astro.find_redshift(observed(cube, x, 1.0)).redshift == pytest.approx(0.061, abs=2e-4)


@pytest.mark.parametrize("seed", range(12))
def test_none_is_found_in_noise_nor_in_old_stars_nor_in_one_line(seed):
    noise = np.random.default_rng(seed).standard_normal((len(MUSE), 5, 5))
    values = [
        noise,
        gaussian_filter1d(noise, 2, axis=0),
        population(9, 200)(MUSE / (1 + seed / 40)),
        spectrum(MUSE, seed / 40, ratios={"H-alpha": 1}),
    ][seed % 4]
    with pytest.raises(AflakError, match="none found"):
        astro.find_redshift(observed(values, MUSE, 0.02, seed))


def test_the_header_is_kept_unless_the_lines_contradict_it():
    galaxy, blank = (observed(spectrum(MUSE, 0.1, flux), MUSE, 0.05) for flux in (30, 0))
    assert astro.find_redshift(galaxy.with_card("Z_SPEC", 0.1002)).redshift == 0.1002
    assert astro.find_redshift(blank.with_card("REDSHIFT", 0.3))[:2] == (0.3, 0)
    with pytest.warns(match="REDSHIFT is 0.3, but the lines give 0.(099|100)"):
        found = astro.find_redshift(galaxy.with_card("REDSHIFT", 0.3))
    assert found.redshift == pytest.approx(0.1, abs=1e-4)
    assert astro.find_redshift(galaxy, 0.2).redshift == 0.2


@pytest.mark.parametrize("name", ["H-alpha", "H-beta", "[O III] 5007", "[N II] 6583"])
def test_side_bands_are_clear_of_every_line(name):
    data = observed(spectrum(MUSE, 0.1, 100), MUSE, 1e-3)
    blue, line, red = (
        astro.crop_band(data, astro.place_band(data, side=side, name=name).band)
        for side in ("blue", "line", "red")
    )
    assert np.r_[blue.data, red.data] == pytest.approx(1, abs=0.01)
    assert blue.spectral.centres[-1] < LINES[name] * 1.1 < red.spectral.centres[0]
    assert np.sum(line.data - 1) * 1.25 == pytest.approx(100 * RATIOS[name], rel=0.01)


def test_a_band_that_is_given_needs_no_redshift():
    assert astro.place_band(observed(np.ones(len(MUSE)), MUSE, 1), Band(1, 5)).band == Band(1, 5)


@pytest.mark.parametrize(
    ("sample", "output"),
    [
        ("line_fit", "flux"),
        ("velocity_field", "velocity"),
        ("equivalent_width", "equivalent_width"),
    ],
)
def test_the_samples_find_the_redshift_of_a_user_s_cube(sample, output):
    path, analysis = real_fits("muse_abell478_halpha_cut.fits"), aflakpy.load(sample)
    found, told = (
        analysis.run(output, cube=path, **z)[output] for z in ({}, {"redshift": 0.08582})
    )
    assert np.isfinite(told.data).mean() > 0.5
    assert np.nanmedian(np.abs(found.data - told.data)) < 0.02 * np.nanstd(told.data)


def test_the_sample_agrees_with_the_sdss_pipeline():
    path = real_fits("sdss_spectrum_table.fits")
    found = aflakpy.load("find_redshift").run(cube=path)["redshift"]
    assert speed_between(found, fits.getdata(path, "SPECOBJ")["Z"][0]) < 100


@pytest.mark.parametrize("given", [0.0808, 0.083, 0.089, 0.0908])
@pytest.mark.parametrize(
    ("sample", "output"), [("line_fit", "flux"), ("velocity_field", "dispersion")]
)
def test_a_redshift_that_is_a_little_off_maps_the_same_line(sample, output, given):
    path, analysis = real_fits("muse_abell478_halpha_cut.fits"), aflakpy.load(sample)
    right = analysis.run(output, cube=path, redshift=0.0858)[output].data
    with pytest.warns(match="lie at redshift 0.0858"):
        found = analysis.run(output, cube=path, redshift=given)[output].data
    assert np.nanmedian(np.abs(found - right)) < 0.02 * np.nanmedian(right)
    assert np.isfinite(found).sum() == pytest.approx(np.isfinite(right).sum(), rel=0.05)


def test_h_alpha_and_its_doublet_are_enough_where_all_else_is_hidden():
    ratios = {name: ratio for name, ratio in RATIOS.items() if name.startswith(("H-a", "[N"))}
    data = observed(spectrum(MUSE, 0.2, 100, ratios=ratios), MUSE, 0.01)
    assert astro.find_redshift(data).redshift == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_galaxies_with_few_metals(seed):
    random = np.random.default_rng(seed)
    weak, z = 10 ** random.uniform(-2, -1), random.uniform(0, 0.3)
    gains = {"[N ": weak, "[S ": weak, "[O III]": 6}
    ratios = {
        name: ratio * next((gain for start, gain in gains.items() if name.startswith(start)), 1)
        for name, ratio in RATIOS.items()
    }
    data = observed(spectrum(MUSE, z, 500, ratios=ratios), MUSE, 0.02, seed)
    assert speed_between(astro.find_redshift(data).redshift, z) < 60


@pytest.mark.parametrize("speed", [250, 450])
def test_a_fast_disc_has_the_redshift_of_its_middle(speed):
    speeds = speed * np.tanh(np.linspace(-4, 4, 16))
    values = np.transpose([spectrum(MUSE, 1.05 * (1 + v / C) - 1) for v in speeds])
    data = observed(np.repeat(values[:, None], 8, axis=1), MUSE, 0.05)
    assert speed_between(astro.find_redshift(data).redshift, 0.05) < 40


def test_a_band_widens_for_a_wide_line():
    data = observed(spectrum(MUSE, 0.1, 100, 400, ratios={"H-beta": 1}), MUSE, 0.01)
    line = astro.crop_band(data, astro.place_band(data, name="H-beta", redshift=0.1).band)
    assert np.sum(line.data - 1) * 1.25 == pytest.approx(100, rel=0.05)


def test_a_line_that_the_spectrum_s_end_cuts_does_not_pull_the_redshift():
    misses = []
    for end in np.arange(6709, 6720):
        x = np.arange(6410 * 1.06, end * 1.06, 1.25)
        data = observed(spectrum(x, 0.06, 100, 130), x, 0.02, end)
        misses.append(speed_between(astro.find_redshift(data).redshift, 0.06))
    assert max(misses) < 40
