"""The original aflak's files, against what the original itself computed from them."""

import contextlib
import shutil

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Analysis, load
from aflakpy.editor.session.opening import document_for
from aflakpy.original import ron
from aflakpy.original.convert import convert_text
from aflakpy.original.recipes import RECIPES
from aflakpy.packs.registry import installed
from tests.support.commands import aflakpy
from tests.support.outside import shared

pytestmark = pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")

TEMPLATES = [
    *(f"G{n}_equivalent_width" for n in (6, 7, 9)),
    *(f"G{n}_{name}" for n in (7, 9) for name in ("fits_cleaning", "velocity_field")),
    *(f"G{n}_waveform" for n in (7, 8, 9)),
]


def old(name):
    return shared(f"data/aflak_files/{name}")


@pytest.fixture(scope="module")
def probe():
    return load(old("golden/probe.ron")).run()


@pytest.mark.parametrize("number", range(1, 13))
def test_the_probe_gives_the_original_s_outputs(probe, number):
    ours = probe[f"output_{number}"].data.ravel().astype(float)
    theirs = fits.getdata(old(f"golden/output-{number}.fits")).ravel()
    # The deliberate differences: a NaN no longer spoils a result, and c is exact.
    comparable = np.isfinite(theirs) | (number in (10, 12))
    if number == 4:
        comparable[[1 * 9 + 7, 4 * 9 + 2]] = False
    if number == 6:
        ours *= 3e5 / 299_792.458
    tolerance = 0.1 if number == 6 else 0  # two float32 steps of a wavelength, in km/s
    np.testing.assert_allclose(ours[comparable], theirs[comparable], rtol=3e-6, atol=tolerance)
    assert comparable.sum() >= len(ours) - 2


def test_the_import_says_where_it_differs(probe):
    for difference in ("one NaN", "speed of light", "restarted the search", "row-column"):
        assert difference in " ".join(probe.warnings)


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_template_converts_with_its_layout_and_runs(tmp_path, manga_cube, name):
    source = old(f"{name}.ron")
    assert aflakpy("convert", source, "-o", tmp_path / "new.aflak").status == 0
    for graph, folder in ((source, "direct"), (tmp_path / "new.aflak", "converted")):
        assert aflakpy("run", graph, "-f", manga_cube, "-o", tmp_path / folder).status == 0
    files = sorted(path.name for path in (tmp_path / "direct").iterdir())
    assert len(files) >= 2
    assert all(file.startswith("output_") for file in files) == (name < "G8")
    for file in files:
        direct, converted = (
            fits.getdata(tmp_path / folder / file) for folder in ("direct", "converted")
        )
        np.testing.assert_array_equal(direct, converted)
        assert np.isfinite(direct).any()
    placed = {state["pos"] for _, state in ron.parse(source.read_text())["node_states"]}
    graph = document_for(source).root
    assert len(placed & set(graph.layout.positions.values())) >= len(graph.nodes) - 1


def test_nested_macros_and_a_macro_file_give_the_probe_s_average(tmp_path, probe):
    cube = old("golden/cube.fits")
    shutil.copy(cube, tmp_path), shutil.copy(old("nested_macros.ron"), tmp_path)
    nested = load(tmp_path / "nested_macros.ron").run()
    macro = load(old("band.macro")).run(path=cube, start=22, end=36)
    for results in (nested, macro):
        np.testing.assert_array_equal(results["output_1"].data, probe["output_1"].data)
    assert aflakpy("macro", "import", old("band.macro")).status == 0


@pytest.mark.parametrize("flags", [("-t", "velocity_field"), ("--ron", "G9_waveform.ron"), ()])
def test_the_original_s_flags_open_the_editor_on_the_file(monkeypatch, manga_cube, flags):
    opened = []
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setattr("aflakpy.gui.app.run_editor", lambda document, *_: opened.append(document))
    monkeypatch.chdir(old(""))
    assert aflakpy(*flags, "-f", manga_cube).status == 0
    assert manga_cube in [
        getattr(node.value, "path", None) for node in opened[0].root.parameters.values()
    ]


def ron_graph(nodes, edges=(), outputs=(), subs="", id="(None, {})"):
    def end(slot, key):
        return f"(t_idx: {id.format(slot[0])}, {key}: ({slot[1]}))"

    transforms = ", ".join(
        f"({id.format(n)}, (t: {kind}, input_defaults: [{stored}]))"
        for n, (kind, stored) in enumerate(nodes)
    )
    links = ", ".join(
        f"({end(source, 'output_i')}, {end(target, 'input_i')})" for source, target in edges
    )
    shown = ", ".join(f"(({n}), Some({end(slot, 'output_i')}))" for n, slot in enumerate(outputs))
    body = f"(transforms: [{transforms}], edges: [{links}], outputs: [{shown}])"
    return body if subs is None else f"(dst: (main: {body}, subs: [{subs}]))"


def function(name, *stored):
    return f'Function("{name}", 1, 0, 0)', ", ".join(f"Some({s})" if s else "None" for s in stored)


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
    return Analysis(convert_text(text, old("golden"), installed())[0]).run()["output_0"]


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
    cube = fits.getdata(old("golden/cube.fits")).astype(float)
    edges = [((source, 0), (5, slot)) for slot, source in enumerate(sources)]
    ours = run_original([function(name, *stored)], edges, (5, 0))
    np.testing.assert_allclose(ours.data, expected(cube, cube[28], cube[5]), rtol=1e-5, atol=1e-6)


def in_windows_around_the_peak(name):
    nodes = [function("peak_based_wavelength_range", *RANGE, "Integer(4)"), function(name)]
    edges = [((1, 0), (5, 0)), ((1, 0), (6, 0)), ((5, 0), (6, 1)), ((5, 1), (6, 2))]
    return run_original(nodes, edges, (6, 0)).data


def test_each_spaxel_s_centroid_is_taken_in_its_own_window():
    cube, header = fits.getdata(old("golden/cube.fits"), header=True)
    channel = np.arange(len(cube))[:, None, None]
    offset = channel - (22 + np.nanargmax(cube[22:36], 0))
    weights = np.where((offset >= -4) & (offset < 4), np.nan_to_num(cube), 0)
    centres = WCS(header).spectral.pixel_to_world(channel.ravel()).to_value("Angstrom")
    np.testing.assert_allclose(
        in_windows_around_the_peak("extract_centrobaric_wavelength_with_mask"),
        np.tensordot(centres, weights, 1) / weights.sum(0),
        rtol=1e-6,
    )


def test_a_gaussian_finds_the_same_line_in_either_window():
    plain = run_original([function("gaussian", *RANGE)], [((1, 0), (5, 0))], (5, 0)).data
    np.testing.assert_allclose(in_windows_around_the_peak("gaussian_with_mask"), plain, atol=1.25)
    assert 6560 < plain.mean() < 6566


def test_a_plane_is_built_from_its_constants():
    nodes = [
        ("Constant(Float(28.9))", ""),
        function("make_float3"),
        function("make_plane3d", "", "", "", "Integer(9)", "Integer(6)"),
        function("slice_3d_to_2d"),
    ]
    edges = [((5, 0), (6, 0)), ((6, 0), (7, 0)), ((1, 0), (8, 0)), ((7, 0), (8, 1))]
    np.testing.assert_array_equal(
        run_original(nodes, edges, (8, 0)).data, fits.getdata(old("golden/cube.fits"))[28]
    )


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


def macros(count, uses):
    """Each macro holds `uses` of the one before it, or of the last if it is the first."""
    bodies = (
        ron_graph(
            [(f'Macro("m{(n - 1) % count}")', "")] * uses[bool(n)]
            or [function("ratio_from_bands")][: uses[2]],
            subs=None,
        )
        for n in range(count)
    )
    subs = ", ".join(f'(id: "m{n}", name: "M{n}", dst: {body})' for n, body in enumerate(bodies))
    return ron_graph([(f'Macro("m{count - 1}")', "")], subs=subs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("(" * 100_000, "nests more than 64", id="deep"),
        pytest.param(" " * (2 << 20), "over the limit", id="huge"),
        pytest.param('"' + "\\" * 500_001, "not RON", id="unclosed"),
        pytest.param("/*" * 200_000, "not RON", id="comments"),
        pytest.param(macros(30, (0, 2, 1)), "more than 500 inputs", id="exponential ports"),
        pytest.param(macros(30, (0, 2, 0)), "nodes at most", id="exponential nodes"),
        pytest.param(macros(3, (1, 1, 0)), "contains itself", id="recursion"),
        pytest.param(ron_graph([function("negation")], [((0, 0), (0, 0))]), "cycle", id="loop"),
        pytest.param(
            ron_graph([function("volume_render")]),
            '"volume_render" has no counterpart',
            id="unknown",
        ),
        pytest.param(
            '(dst: (transforms: [((1), Function("open_fits"))], edges: [], outputs: []))',
            "G1",
            id="G1",
        ),
        pytest.param(
            '(dst: (transforms: [((1), (t: Function("a", 1, 0, 0)))]), scrolling: (0, 0))',
            "G5",
            id="G5",
        ),
    ],
)
def test_a_hostile_or_old_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.ron").write_text(text)
    done = aflakpy("convert", tmp_path / "bad.ron", "-o", tmp_path / "new.aflak")
    assert done.status == 1
    assert cause in done.err
    assert not (tmp_path / "new.aflak").exists()


def test_an_output_s_name_cannot_leave_its_folder(tmp_path):
    text = old("G9_waveform.ron").read_text().replace('"Spectrum"', '"../../x"')
    graph, _ = convert_text(text, tmp_path, installed())
    assert next(iter(graph.outputs.values())).name == "x"


NAMES = st.from_regex(r"[A-Z][a-z]{0,3}x", fullmatch=True)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**17), 10**17)
    | st.floats(allow_nan=False)
    | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(NAMES, inner, min_size=1)
        | st.builds(ron.Tagged, NAMES, st.lists(inner).map(tuple))
    ),
    max_leaves=12,
)


def written(value):
    if isinstance(value, ron.Tagged):
        return value.tag + written(value.items)
    if isinstance(value, dict):
        return (
            "("
            + "".join(f"{key}: {written(item)}, // a note\n" for key, item in value.items())
            + ")"
        )
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(",".join(map(written, value)))
    if isinstance(value, str):
        return (
            '"'
            + "".join(
                f"\\{c}" if c in '"\\' else c if c.isascii() else f"\\u{{{ord(c):x}}}"
                for c in value
            )
            + '"'
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


@given(VALUES)
def test_ron_reads_back_what_is_written(value):
    assert ron.parse(written(value)) == value


@given(st.data())
def test_a_damaged_file_converts_or_gets_a_message(data):
    text = old(
        data.draw(st.sampled_from(["nested_macros.ron", "G9_equivalent_width.ron"]))
    ).read_text()
    text = "".join(text.split())
    for _ in range(3):
        at = data.draw(st.integers(0, len(text) - 1))
        with contextlib.suppress(AflakError):
            convert_text(
                text[:at]
                + data.draw(st.sampled_from(["", "9", "None", "()", "-", '""']))
                + text[at + 1 :],
                old(""),
                installed(),
            )
