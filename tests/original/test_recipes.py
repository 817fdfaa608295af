from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from aflakpy import Analysis
from aflakpy.original.convert import convert_text
from aflakpy.original.recipes import RECIPES
from aflakpy.packs.registry import installed
from tests.support.agreement import assert_agree
from tests.support.cubes import SKY_CARDS, WAVE_CARDS
from tests.support.ron_graphs import function, ron_graph

pytestmark = pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")


@pytest.fixture(autouse=True)
def cube_on_disk(tmp_path, monkeypatch):
    """A line near channel 28 that drifts across the field, with two blank pixels."""
    monkeypatch.chdir(tmp_path)
    channel, y, x = np.indices((60, 6, 9))
    line = (2 + 0.5 * y) * np.exp(-0.5 * ((channel - 27.2 - 0.2 * x) / 2) ** 2)
    flux = 1 + 0.03 * (x + y) + line + np.random.default_rng(0).normal(0, 0.01, line.shape)
    flux[26, 2, 6] = flux[33, 5, 1] = np.nan
    header = fits.Header(SKY_CARDS | WAVE_CARDS | {"CRVAL3": 6528.0, "CDELT3": 1.25})
    hdus = [fits.PrimaryHDU(), fits.ImageHDU(np.float32(flux), header, "FLUX")]
    fits.HDUList(hdus).writeto("cube.fits")


def run_original(nodes, edges, output):
    """Nodes 0 to 4 are the file, its cube, and channels 28, 5 and 28 to 30 of that."""
    start = [
        function("open_fits", 'Paths(FileList(["none", "cube.fits"]))', "Integer(1)"),
        function("fits_to_image", "", "Integer(1)", 'Str("SCI")'),
        function("slice_one_frame", "", "Integer(28)"),
        function("slice_one_frame", "", "Float(4.5)"),
        function("range_specification", "", "Integer(28)", "Integer(31)"),
    ]
    links = [((0, 0), (1, 0)), *(((1, 0), (n, 0)) for n in (2, 3, 4))]
    text = ron_graph([*start, *nodes], [*links, *edges], [output])
    return Analysis(convert_text(text, Path.cwd(), installed())[0]).run()["output_0"]


RANGE = "", "Integer(22)", "Integer(36)"


CASES = {
    "variance": ((1,), RANGE, lambda c, a, b: np.nanvar(c[22:36], 0, ddof=1)),
    "stddev": ((1,), RANGE, lambda c, a, b: np.nanstd(c[22:36], 0, ddof=1)),
    "median": ((1,), RANGE, lambda c, a, b: np.nanmedian(c[22:36], 0)),
    "down_sampling": ((1,), ("", "Integer(2)"), lambda c, a, b: c[:, ::2, ::2]),
    "extrude": (
        (1,),
        ("", "Roi(PixelList([(1, 3), (2, 3), (3, 3)]))"),
        lambda c, a, b: c[:, 3, 1:4],
    ),
    "peak_based_wavelength_range": ((1,), RANGE, lambda c, a, b: 21 + np.nanargmax(c[22:36], 0)),
    "create_emission_line_map": (
        (3, 2),
        ("", "", "Float(2)", "Float(inf)", "Bool(true)"),
        lambda c, a, b: 2 * (a - b),
    ),
    "image_multiplier": ((2, 3), ("", "", "Float(2)", "Float(-1)"), lambda c, a, b: a**2 / b),
    "negation": ((2,), (), lambda c, a, b: -a),
    "log10": ((2,), (), lambda c, a, b: np.log10(a)),
    "normalize_image": ((2,), ("", "Float(1)", "Float(5)"), lambda c, a, b: (a - 1) / 4),
    "clip_image": (
        (2,),
        ("", "Float(5)", "Bool(true)", "Float(3)", "Bool(true)"),
        lambda c, a, b: np.where((a < 5) & (a > 3), a, np.nan),
    ),
    "replace_nan_image": ((1,), ("", "Float(7)"), lambda c, a, b: np.nan_to_num(c, nan=7)),
    "change_tag": ((2,), ("", 'Str("BPT")'), lambda c, a, b: a),
    "color_image_from_rgb": ((2, 3, 2), (), lambda c, a, b: [a, b, a]),
    "apply_arcsinh_stretch": (
        (4,),
        ("", "Float(2)"),
        lambda c, a, b: (
            c[28:31] * np.arcsinh(2 * c[28:31].mean(0)) / c[28:31].mean(0) / np.arcsinh(2)
        ),
    ),
    "apply_tone_curve": (
        (2,),
        ("", "ToneCurve((arr: [0, 0.5, 1], cp: []))"),
        lambda c, a, b: a / 2,
    ),
    "histogram_transformation": (
        (2,),
        ("", "Float3((0, 0.5, 0.5))"),
        lambda c, a, b: np.minimum(2 * a - a.min(), a.max()),
    ),
    "histogram_transformation_rgb": ((4,), (), lambda c, a, b: c[28:31]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_transform_does_what_the_original_s_did(name):
    sources, stored, expected = CASES[name]
    cube = fits.getdata("cube.fits").astype(float)
    edges = [((source, 0), (5, slot)) for slot, source in enumerate(sources)]
    ours = run_original([function(name, *stored)], edges, (5, 0))
    assert_agree(ours.data, expected(cube, cube[28], cube[5]), rtol=1e-5, atol=1e-6)


def in_windows_around_the_peak(name):
    nodes = [function("peak_based_wavelength_range", *RANGE, "Integer(4)"), function(name)]
    edges = [((1, 0), (5, 0)), ((1, 0), (6, 0)), ((5, 0), (6, 1)), ((5, 1), (6, 2))]
    return run_original(nodes, edges, (6, 0)).data


def test_each_spaxel_s_centroid_is_taken_in_its_own_window():
    cube, header = fits.getdata("cube.fits", header=True)
    channel = np.arange(len(cube))[:, None, None]
    offset = channel - (22 + np.nanargmax(cube[22:36], 0))
    weights = np.where((offset >= -4) & (offset < 4), np.nan_to_num(cube), 0)
    centres = WCS(header).spectral.pixel_to_world(channel.ravel()).to_value("Angstrom")
    assert_agree(
        in_windows_around_the_peak("extract_centrobaric_wavelength_with_mask"),
        np.tensordot(centres, weights, 1) / weights.sum(0),
        rtol=1e-6,
    )


def test_a_gaussian_finds_the_same_line_in_either_window():
    plain = run_original([function("gaussian", *RANGE)], [((1, 0), (5, 0))], (5, 0)).data
    assert_agree(in_windows_around_the_peak("gaussian_with_mask"), plain, rtol=1e-7, atol=1.25)
    assert 6560 < plain.mean() < 6566


def test_a_plane_is_built_from_its_constants():
    nodes = [
        ("Constant(Float(28.9))", ""),
        function("make_float3"),
        function("make_plane3d", "", "", "", "Integer(9)", "Integer(6)"),
        function("slice_3d_to_2d"),
    ]
    edges = [((5, 0), (6, 0)), ((6, 0), (7, 0)), ((1, 0), (8, 0)), ((7, 0), (8, 1))]
    assert_agree(run_original(nodes, edges, (8, 0)).data, fits.getdata("cube.fits")[28])


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("create_scatter", (2, 3)),
        ("color_image_to_hsv", (4,)),
        ("dynamic_background_extraction", (4,)),
    ],
)
def test_the_remaining_transforms_run(name, sources):
    result = run_original(
        [function(name)], [((s, 0), (5, n)) for n, s in enumerate(sources)], (5, 0)
    )
    assert np.isfinite(
        getattr(result, "x", None) if name == "create_scatter" else result.data
    ).all()
    assert len(RECIPES) + len(("make_float3", "make_plane3d")) == 44
