"""The programs in the manual of 0.1.0 run unchanged. `0.1.0/manual` has their text."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy.formats.document import write_graph
from tests.support import commands
from tests.support.agreement import assert_agree
from tests.support.manual import examples, follow
from tests.support.outside import program, real_fits, shared
from tests.support.toys import Builder

MANUAL = Path(__file__).parent / "0.1.0" / "manual"


@pytest.mark.parametrize("pages", [("README.md", "provenance.md"), ("running.md",), ("scale.md",)])
def test_the_commands(workplace, pages):
    for page in pages:
        follow(MANUAL / page)
    assert list(Path("maps").rglob("*.fits"))


def test_the_commands_for_aflak_s_files(workplace):
    shutil.copy(shared("data/aflak_files/G9_waveform.ron"), "old.ron")
    follow(MANUAL / "original-aflak.md")
    assert aflakpy.load("new.aflak").outputs


def test_the_commands_for_sharing(workplace):
    subprocess.run([program("git"), "init", "-q", "--bare", "macros.git"], check=True)
    mine = Builder("Line ratio").value("x", 1.0).output("y", "x").graph
    write_graph(Builder().node("ratio", mine).graph, Path("work.aflak"))
    follow(MANUAL / "sharing.md", {"git@example.org:group/": ""})
    assert aflakpy.load("Line ratio").run()["y"] == 1


def test_the_tutorial_s_commands_on_the_graph_that_it_built(workplace):
    shutil.copy(real_fits("muse_abell478_halpha_cut.fits"), "muse.fits")
    shutil.copy(MANUAL / "ratio.aflak", ".")
    follow(MANUAL / "tutorial.md")
    assert_agree(fits.getdata("theirs/result.fits"), fits.getdata("abell/ratio.fits"))


def test_the_python_example(capsys):
    exec(examples(MANUAL / "running.md", "python")[0], {})
    assert capsys.readouterr().out == "(96, 96) Angstrom\n"


def test_a_script_that_it_wrote():
    results = runpy.run_path(MANUAL / "script.py")["results"]
    bands = {"blue": "6690:6720", "line": "6753:6771", "red": "6810:6840"}
    now = aflakpy.load("equivalent_width").run(**{k: f"{v} Angstrom" for k, v in bands.items()})
    assert_agree(results["equivalent_width"].data, now["equivalent_width"].data)


@pytest.mark.filterwarnings("ignore:.*was saved at version")
def test_the_example_graph(tmp_path):
    (tmp_path / "example.aflak").write_text(examples(MANUAL / "files.md", "json")[0])
    assert aflakpy.load(tmp_path / "example.aflak").run()["map"].shape == (96, 96)


def test_the_example_node_and_its_migration(tmp_path):
    (tmp_path / "mine.py").write_text("".join(examples(MANUAL / "writing-nodes.md", "python")))
    listed = commands.as_user(tmp_path)("nodes", "--plugin", "mine.py")
    assert ("mine.clip" in listed.out, listed.err) == (True, "")


def test_a_plug_in_that_uses_each_name_in_it(tmp_path):
    cube = MANUAL.parent / "cube.fits"
    words = "run", MANUAL / "pack.aflak", "--plugin", MANUAL / "pack.py", "-f", cube, "--png"
    assert commands.as_user(tmp_path)(*words).status == 0
    data = fits.getdata(cube).astype(float)
    expected = {
        "doubled": 2 * data,
        "negated": -data,
        "squared": data**2,
        "mean": data.mean(axis=0),
        "ramp": np.tensordot(np.arange(len(data)), data, 1),
    }
    for name, values in expected.items():
        assert_agree(fits.getdata(tmp_path / f"results/{name}.fits"), values, rtol=1e-5)
    levels = json.loads((tmp_path / "results/values.json").read_text())["levels"]
    assert_agree(np.array(levels.split(), float), data.max(axis=(1, 2)), rtol=1e-6)
