"""The manual's examples run."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy.editor.session.opening import document_for
from aflakpy.formats.document import write_graph
from aflakpy.library.bundled import sample_graphs
from aflakpy.packs.registry import Registry, installed
from scripts import reference
from tests.support import commands
from tests.support.manual import examples, follow
from tests.support.outside import ROOT, program, shared
from tests.support.toys import Builder

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "pages", [("../README.md", "provenance.md"), ("running.md",), ("scale.md",)]
)
def test_the_commands(workplace, pages):
    for page in pages:
        follow(page)
    assert list(Path("maps").rglob("*.fits"))


def test_the_commands_for_aflak_s_files(workplace):
    shutil.copy(shared("data/aflak_files/G9_waveform.ron"), "old.ron")
    follow("original-aflak.md")
    assert aflakpy.load("new.aflak").outputs


def test_the_commands_for_sharing(workplace):
    subprocess.run([program("git"), "init", "-q", "--bare", "macros.git"], check=True)
    mine = Builder("Line ratio").value("x", 1.0).output("y", "x").graph
    write_graph(Builder().node("ratio", mine).graph, Path("work.aflak"))
    follow("sharing.md", {"git@example.org:group/": ""})
    assert "Line ratio" in commands.aflakpy("macro", "search", "ratio", "--from", "macros.git").out


def test_the_commands_for_c(workplace):
    """In a process of their own, since a plug-in stays loaded."""
    program("cc")
    Path("examples").symlink_to(ROOT / "examples")
    script = examples("writing-nodes.md", "sh")[0].replace(
        "aflakpy", f"{sys.executable} -m aflakpy"
    )
    assert b"ridge" in subprocess.check_output(["sh", "-ec", script])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_gallery_has_every_sample_and_the_methods_name_real_nodes():
    shown = re.findall(r"gallery/(\w+)\.webp", (ROOT / "docs/gallery.md").read_text("utf-8"))
    assert sorted(shown) == sorted(sample_graphs())
    named = re.findall(r"`([a-z]+\.\w+)`", (ROOT / "docs/methods.md").read_text("utf-8"))
    assert set() < set(named) <= {node.id for node in installed().all()}


def test_the_python_example(capsys):
    exec(examples("running.md", "python")[0], {})
    assert capsys.readouterr().out == "(96, 96) Angstrom\n"


def test_the_examples_of_pipelines(workplace):
    exec("\n".join(examples("pipelines.md", "python")), {})
    assert commands.aflakpy("reproduce", "flux.fits").status == 0
    assert aflakpy.load("line_map.aflak").outputs == ["flux"]
    assert Path("maps/flux.fits").exists()


def test_the_notebook_runs_on_a_jupyter_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLATFORM_DIRS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = ROOT / "docs/hdu_to_map.ipynb"
    command = [sys.executable, "-m", "jupyter", "execute", "--inplace", notebook.name]
    shutil.copy(notebook, tmp_path)
    subprocess.run(command, cwd=tmp_path, check=True)
    cells = json.loads((tmp_path / notebook.name).read_text("utf-8"))["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [output for output in outputs if output.get("name") == "stderr"]
    flux, header = fits.getdata(tmp_path / "flux.fits", header=True)
    # The notebook's line peaks at 1 K in the middle, with a sigma of 20 km/s.
    peak = flux[24, 24] * u.Unit(header["BUNIT"]).to("K km/s")
    assert peak == pytest.approx(20 * np.sqrt(2 * np.pi), rel=0.05)
    assert (header["CTYPE1"], header["OBJECT"]) == ("RA---SIN", "Model disc")
    saved = aflakpy.load(tmp_path / "line_maps.aflak")
    np.testing.assert_array_equal(saved.run(cube=tmp_path / "disc.fits")["flux"].data, flux)


def test_the_example_graph(tmp_path):
    (tmp_path / "example.aflak").write_text(examples("files.md", "json")[0])
    assert aflakpy.load(tmp_path / "example.aflak").run()["map"].shape == (96, 96)


def test_the_example_node():
    exec(examples("writing-nodes.md", "python")[0], namespace := {})
    assert namespace["clip"](aflakpy.Array.of(np.arange(101.0)[None])).data.max() == 99


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.reference()


def test_the_example_of_a_reader(workplace):
    Path("mine.py").write_text(examples("writing-nodes.md", "python")[-1])
    Path("a.trace").write_text("1 2 4")
    aflakpy.load_plugin("mine.py", registry := Registry())
    results = aflakpy.Analysis(document_for("a.trace", registry).root, registry).run()
    assert list(results["data"].scene(None).layers[0].y) == [1, 2, 4]


def test_the_example_of_a_type_for_another_s_class(workplace):
    """In a process of its own, since a type stays registered."""
    Path("mine.py").write_text(
        next(text for text in examples("writing-nodes.md", "python") if "FractionType" in text)
    )
    script = (
        "import aflakpy; from fractions import Fraction; from aflakpy.types import codec;"
        "aflakpy.load_plugin('mine.py'); print(repr(codec.decode(codec.encode(Fraction(1, 3)))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "Fraction(1, 3)\n"
