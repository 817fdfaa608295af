"""The original aflak's files, against what the original itself computed from them."""

import shutil

import numpy as np
import pytest
from astropy.io import fits

from aflakpy import load
from aflakpy.editor.session.opening import document_for
from aflakpy.original import ron
from tests.support.agreement import assert_agree
from tests.support.commands import aflakpy
from tests.support.ron_graphs import old

pytestmark = pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
TEMPLATES = [
    *(f"G{n}_equivalent_width" for n in (6, 7, 9)),
    *(f"G{n}_{name}" for n in (7, 9) for name in ("fits_cleaning", "velocity_field")),
    *(f"G{n}_waveform" for n in (7, 8, 9)),
]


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
    assert_agree(ours, theirs, rtol=3e-6, atol=tolerance, where=comparable)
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
        assert_agree(direct, converted)
    placed = {state["pos"] for _, state in ron.parse(source.read_text())["node_states"]}
    graph = document_for(source).root
    assert len(placed & set(graph.layout.positions.values())) >= len(graph.nodes) - 1


def test_nested_macros_and_a_macro_file_give_the_probe_s_average(tmp_path, probe):
    cube = old("golden/cube.fits")
    shutil.copy(cube, tmp_path), shutil.copy(old("nested_macros.ron"), tmp_path)
    nested = load(tmp_path / "nested_macros.ron").run()
    macro = load(old("band.macro")).run(path=cube, start=22, end=36)
    for results in (nested, macro):
        assert_agree(results["output_1"].data, probe["output_1"].data)
    assert aflakpy("macro", "import", old("band.macro")).status == 0


@pytest.mark.parametrize("flags", [("-t", "velocity_field"), ("--ron", "G9_waveform.ron"), ()])
def test_the_original_s_flags_open_the_editor_on_the_file(monkeypatch, manga_cube, flags):
    opened = []
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setattr("aflakpy.gui.app.run_editor", lambda document, *_: opened.append(document))
    if "--ron" in flags:
        monkeypatch.chdir(old(""))
    assert aflakpy(*flags, "-f", manga_cube).status == 0
    assert manga_cube in [
        getattr(node.value, "path", None) for node in opened[0].root.parameters.values()
    ]
