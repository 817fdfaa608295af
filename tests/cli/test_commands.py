import json
import shutil
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import pytest
from astropy.io import fits

import aflakpy
from aflakpy.cli import main
from aflakpy.library.bundled import built_in_macros, sample_graphs
from tests.support.agreement import assert_agree

BANDS = ["--set", "blue=3098:3118", "--set", "line=3133:3153", "--set", "red=3173:3193"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_installed_program_writes_what_the_python_api_computes():
    program = Path(sys.executable).with_name("aflakpy")
    done = subprocess.run(
        [program, "run", "equivalent_width", "-o", "out", "--png"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    names = ("continuum", "equivalent_width", "spectrum")
    assert files() == [f"{name}.{suffix}" for name in names for suffix in ("fits", "png")]
    data, header = fits.getdata("out/equivalent_width.fits", 0, header=True)
    assert_agree(data, aflakpy.load("equivalent_width").run()["equivalent_width"].data)
    assert (u.Unit(header["BUNIT"]), header["CTYPE1"]) == (u.Angstrom, "RA---TAN")


def test_a_macro_file_runs_like_a_graph(manga_cube):
    for graph, folder in ((built_in_macros()["equivalent_width"], "a"), ("equivalent_width", "b")):
        arguments = [str(graph), f"--set=cube={manga_cube}", *BANDS, "--only", "equivalent_width"]
        assert main(["run", *arguments, "-o", folder]) == 0
        assert files(folder) == ["equivalent_width.fits"]
    assert_agree(*(fits.getdata(f"{f}/equivalent_width.fits") for f in "ab"))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["equivalent_width", "--set", "cube=absent.fits"], 1, "absent.fits: No such file"),
        (["equivalent_width", "--set", "cube=cut.fits", *BANDS], 1, "cut.fits is truncated"),
        (["equivalent_width", "--set", "cube=notes.txt"], 1, "notes.txt is not a FITS file"),
        (["equivalent_width", "--set", "cube=."], 1, "is a folder"),
        (["equivalent_width", "--set", "red=400:420"], 1, "channels 0:360, 6640 to 6999 Angstrom"),
        (["equivalent_width", "--set", "red=wide"], 2, '"red": "wide" is not a band'),
        (["equivalent_width", "--set", "lien=1:2"], 2, 'no parameter "lien". Did you mean "line"'),
        (["equivalent_width", "--set", "line"], 2, "NAME=VALUE"),
        (["equivalent_width", "--only", "map"], 2, 'no output "map"'),
        (["damaged.aflak"], 1, "damaged.aflak: It is damaged"),
        (["absent.aflak"], 1, "absent.aflak: No such file"),
        (["equivalent_widht"], 1, 'Did you mean "equivalent_width"'),
    ],
)
def test_bad_input_gives_one_message_and_no_output(arguments, status, cause, manga_cube, capsys):
    Path("cut.fits").write_bytes(manga_cube.read_bytes()[:8_000_000])
    Path("notes.txt").write_text("flux 1 2 3\n" * 500)
    Path("damaged.aflak").write_bytes(sample_graphs()["equivalent_width"].read_bytes()[:900])
    assert main(["run", *arguments, "-o", "out"]) == status
    out, error = capsys.readouterr()
    assert cause in error.splitlines()[0]
    assert all(line.startswith("  ") for line in error.splitlines()[1:])
    assert "Traceback" not in error
    assert not out
    assert not Path("out").exists()


def test_debug_shows_the_traceback_of_the_node(capsys):
    assert main(["run", "equivalent_width", "--set", "red=400:420", "--debug"]) == 1
    assert "in band_mean" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["spectrum.fits", "spectrum.png"])
def test_results_are_replaced_only_with_overwrite(name, capsys):
    Path("out").mkdir()
    Path("out", name).write_text("precious")
    assert main(["run", "equivalent_width", "-o", "out", "--png"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (files(), Path("out", name).read_text()) == ([name], "precious")
    assert main(["run", "equivalent_width", "-o", "out", "--png", "--overwrite"]) == 0
    assert Path("out", name).stat().st_size > 1000


def test_not_even_overwrite_replaces_an_input(manga_cube, capsys):
    shutil.copy(manga_cube, "spectrum.fits")
    arguments = ["--set", "cube=spectrum.fits", *BANDS, "-o", ".", "--overwrite"]
    assert main(["run", "equivalent_width", *arguments]) == 1
    assert "is an input" in capsys.readouterr().err
    assert Path("spectrum.fits").read_bytes() == manga_cube.read_bytes()


def test_check_lists_parameters_outputs_and_faults(capsys):
    assert main(["check", "equivalent_width"]) == 0
    listed = capsys.readouterr().out
    assert all(word in listed for word in ("sample:galaxy", "blue", "continuum", "No faults"))
    assert main(["check", "equivalent_width", "--set", "cube=absent.fits"]) == 1
    assert "absent.fits does not exist" in capsys.readouterr().err


def test_nodes_and_samples_are_listed(capsys):
    assert main(["nodes", "--json"]) == 0
    described = {entry["id"]: entry for entry in json.loads(capsys.readouterr().out)}
    assert [port["name"] for port in described["astro.band_mean"]["outputs"]] == [
        "image",
        "centre",
        "width",
    ]
    assert described["io.read_fits"]["version"] == 2
    assert main(["samples"]) == 0
    assert "equivalent_width" in capsys.readouterr().out


def test_the_editor_without_a_display_says_what_to_do(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    assert main(["equivalent_width"]) == 1
    assert "aflakpy run" in capsys.readouterr().err
