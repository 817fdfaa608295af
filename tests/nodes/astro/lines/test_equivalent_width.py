import warnings

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy import AflakWarning, Analysis, Array, Band, RunError
from aflakpy.library.bundled import built_in_macros
from aflakpy.packs.registry import installed
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of
from tests.support.iraf import equivalent_width_by_iraf
from tests.support.outside import facts_about, real_fits
from tests.support.toys import Builder

PAPER = {"blue": "3098:3118", "line": "3133:3153", "red": "3173:3193"}


def measure(cube, blue="0:2", line="2:7", red="7:9"):
    macro = aflakpy.load(built_in_macros()["equivalent_width"])
    return macro.run(cube=cube, blue=blue, line=line, red=red)["equivalent_width"]


def test_the_map_equals_irafs_wherever_the_continuum_is_valid(manga_cube, tmp_path):
    iraf = equivalent_width_by_iraf(manga_cube, tmp_path, **PAPER)
    ours = aflakpy.load("equivalent_width").run(cube=manga_cube, **PAPER)["equivalent_width"]
    inside = np.isfinite(fits.getdata(manga_cube, "TRUTH")[0])
    assert_agree(np.isfinite(ours.data), inside)
    assert_agree(ours.data, iraf, rtol=1e-5, where=inside)
    assert ours.unit == u.Angstrom


def test_the_map_is_bit_identical_without_the_macro(manga_cube):
    flat = Builder(registry=installed()).node("cube", "io.read_fits", file=manga_cube)
    for name, band in PAPER.items():
        flat.node(name, "astro.band_mean", cube="@cube", band=band)
    sides = {"blue": "@blue.image", "red": "@red.image"}
    centres = {"blue_centre": "@blue.centre", "red_centre": "@red.centre", "centre": "@line.centre"}
    flat.node("level", "astro.interpolate_continuum", **sides, **centres)
    flat.node(
        "ew", "astro.equivalent_width", line="@line.image", continuum="@level", width="@line.width"
    )
    without = Analysis(flat.output("map", "ew").graph).run()["map"]
    within = aflakpy.load("equivalent_width").run(cube=manga_cube, **PAPER)["equivalent_width"]
    assert_agree(without.data, within.data)
    assert without.data.tobytes() == within.data.tobytes()


@pytest.mark.parametrize(
    ("name", "mask", "bands"),
    [
        ("muse_abell478_halpha_cut.fits", "DQ", [(7040, 7080), (7115, 7137), (7180, 7220)]),
        ("sami_209807_sectors_red.fits.gz", None, [(6850, 6870), (6905, 6923), (6960, 6980)]),
        ("gmos_ngc3081.fits", "MASK", [(6540, 6570), (6608, 6625), (6670, 6700)]),
    ],
)
def test_real_cubes_agree_with_float64_numpy(name, mask, bands):
    path, facts = real_fits(name), facts_about(name)
    settings = {key: f"{a}:{b} Angstrom" for key, (a, b) in zip(PAPER, bands, strict=True)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = aflakpy.load("equivalent_width").run(cube=path, **settings)
        flux = fits.getdata(path, facts["data_hdu"]).astype(np.float64)
        flux = np.where(fits.getdata(path, mask) != 0, np.nan, flux) if mask else flux
        wave = np.linspace(facts["spectral"]["first"], facts["spectral"]["last"], len(flux))
        picks = [(wave >= low) & (wave <= high) for low, high in bands]
        blue, line, red = (np.nanmean(flux[pick], axis=0) for pick in picks)
        spectrum = np.nanmean(flux, axis=(1, 2))
    start, centre, end = (wave[pick].mean() for pick in picks)
    continuum = blue + (red - blue) * (centre - start) / (end - start)
    width = picks[1].sum() * (wave[1] - wave[0])
    expected = np.where(continuum > 0, (continuum - line) * width / continuum, np.nan)
    assert np.nanmedian(expected) < 0
    assert_agree(results["equivalent_width"].data, expected, rtol=1e-5, atol=1e-5)
    assert_agree(results["continuum"].data, continuum, rtol=1e-5)
    assert_agree(results["spectrum"].data, spectrum, rtol=1e-6)


@pytest.mark.parametrize("line", ["3:6", "2:7"])
def test_absorption_is_positive_for_any_window_around_it(line):
    assert measure(cube_of([1, 1, 1, 0.5, 0.5, 0.5, 1, 1, 1]), line=line).data == pytest.approx(1.5)


def test_the_width_comes_from_the_axis_in_its_unit_even_if_it_falls():
    result = measure(cube_of([1, 1, 1, 1, 3, 1, 1, 1, 1], 2.2 - 0.001 * np.arange(9), u.um))
    assert (result.data, result.unit) == (pytest.approx(-0.002), u.um)


def test_a_sloping_continuum_has_no_width_between_lopsided_bands():
    result = measure(cube_of(2 + 0.1 * np.arange(40)), "0:3", "5:9", "30:40")
    assert result.data == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("level", [0, -1, np.nan])
def test_no_valid_continuum_gives_nan(level):
    assert np.isnan(measure(cube_of([level] * 2 + [5] * 5 + [level] * 2)).data)


def test_the_quoted_error_matches_the_scatter():
    flux = np.random.default_rng(0).normal(10, 0.5, (9, 100, 100))
    flux[4] += 30
    result = measure(cube_of(flux, variance=0.25))
    assert np.sqrt(result.variance.mean()) == pytest.approx(result.data.std(), rel=0.03)


def test_misplaced_side_bands_are_reported():
    with pytest.warns(AflakWarning, match="extrapolated"):
        measure(cube_of(np.ones(9)), "0:2", "7:9", "2:4")
    with pytest.raises(RunError, match="same centre"):
        measure(cube_of(np.ones(9)), red="0:2")


def test_an_image_in_place_of_a_cube_says_what_is_needed():
    with pytest.raises(RunError, match='"cube" needs three axes but has two'):
        measure(cube_of(np.ones(9))[0])


def test_the_sample_galaxy_rotates_and_its_arms_emit():
    analysis = aflakpy.load("equivalent_width")
    approaching, receding = (
        analysis.run(line=f"{band} Angstrom")["equivalent_width"].data
        for band in ("6755:6761", "6762:6768")
    )
    assert np.nanmean(approaching[:, :40]) < 3 * np.nanmean(receding[:, :40])
    assert np.nanmean(receding[:, 56:]) < 3 * np.nanmean(approaching[:, 56:]) < 0


@pytest.mark.parametrize("window", [Band(4, 7), Band(2, 9), Band(0, 11)])
def test_an_absorption_line_has_the_same_width_in_any_window(window):
    cube, level = cube_of([1] * 4 + [0.5] * 3 + [1] * 4), Array.of([[1.0]])
    mean = astro.band_mean(cube, window)
    for width in (
        astro.integrated_width(cube, window, level),
        astro.equivalent_width(mean.image, level, mean.width),
    ):
        assert (width.data.item(), width.unit) == (pytest.approx(1.5), u.Angstrom)


def test_a_width_is_integrated_against_a_sloping_continuum():
    width = astro.integrated_width(cube_of([0.5, 2, 3]), Band(), cube_of([1.0, 2, 3]))
    assert width.data.item() == pytest.approx(0.5)
