"""What a run does to the results that are in its folder already."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from prov.model import ProvDocument

import aflakpy
from aflakpy.disk.atomic import Staging
from aflakpy.formats.document import write_graph
from aflakpy.packs.registry import Registry, installed
from aflakpy.run.export.folder import export
from tests.support import commands
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.toys import Builder, until

SLOW_TO_WRITE = '''
import time
from pathlib import Path
import numpy as np
from aflakpy import Array, node

@node("mine.lazy", version=1)
def lazy() -> Array:
    """Give a cube whose pixels come only once the file "go" is there."""
    def pixels(index):
        Path("writing").touch()
        while not Path("go").exists():
            time.sleep(0.01)
        return 1.0
    return Array.of(np.zeros((2, 2, 2))).computed(pixels)
'''


@pytest.fixture(autouse=True)
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cube("cube.fits", np.arange(60.0).reshape(5, 3, 4), STAT=np.full((5, 3, 4), 4.0))
    built = Builder(registry=installed()).value("cube", "cube.fits", "InputFile")
    built.value("band", "0:2", "Band").node("read", "io.read_fits", file="@cube")
    built.node("mean", "astro.band_mean", cube="@read", band="@band")
    built.node("flux", "astro.aperture_flux", image="@mean.image")
    built.output("map", "mean.image").output("total", "flux")
    built.output("centre", "mean.centre").output("width", "mean.width")
    write_graph(built.graph, Path("g.aflak"))


def run(*words):
    return commands.aflakpy("run", "g.aflak", "-o", "out", *words)


def names():
    return sorted(path.name for path in Path("out").iterdir())


def values():
    return json.loads(Path("out/values.json").read_text())


def test_an_earlier_picture_goes_with_its_data_but_the_user_s_own_files_stay():
    run("--png")
    Path("out/total.png").write_text("mine"), Path("out/map.reg").write_text("mine")
    done = run("--overwrite", "--set", "band=2:5")
    assert "Removed out/map.png" in done.out
    assert [name for name in names() if name.startswith(("map", "total"))] == [
        "map.fits", "map.reg", "total.fits", "total.png",
    ]  # fmt: skip


def test_only_replaces_just_its_own_entry_and_each_entry_is_reproduced():
    run("--png")
    assert run("--overwrite", "--only", "width", "--set", "band=0:5").status == 0
    assert (values()["centre"], values()["width"], "map.png" in names()) == (5001, 10, True)
    assert commands.aflakpy("reproduce", "out/values.json").status == 0
    shown = commands.aflakpy("provenance", "show", "out/values.json").out
    assert (shown.count("band=0:2"), shown.count("band=0:5")) == (1, 1)
    assert ProvDocument.deserialize("out/values.json.prov.json").records
    Path("out/values.json").write_text(json.dumps(values() | {"centre": 1}))
    assert "centre" in commands.aflakpy("reproduce", "out/values.json").err


def test_a_record_does_not_grow_as_its_entries_are_replaced():
    run()
    sizes = []
    for _ in range(3):
        run("--overwrite", "--only", "width")
        sizes.append(Path("out/values.json.prov.json").stat().st_size)
    assert sizes == [sizes[0]] * 3


def test_new_entries_join_the_old_but_none_is_replaced_unasked():
    assert [run("--only", name).status for name in ("width", "centre", "width")] == [0, 0, 1]
    assert {"width", "centre"} <= values().keys()
    Path("out/values.json.prov.json").unlink(), Path("out/values.json").write_text('{"mine": 1}')
    assert (run("--only", "width").status, values()) == (1, {"mine": 1})


def test_a_result_that_has_changed_its_kind_leaves_nothing_of_the_old():
    run("--only", "width", "--only", "map")
    built = Builder(registry=installed()).value("number", 3.0).output("map", "number")
    built.node("model", "patterns.balloon_model").output("width", "model")
    write_graph(built.graph, Path("g.aflak"))
    assert run().status == 1
    assert run("--overwrite").status == 0
    assert (names(), values()) == (
        ["values.json", "values.json.prov.json", "width.ecsv"],
        {"map": 3},
    )


def test_of_two_runs_into_one_folder_the_later_is_refused(monkeypatch):
    first, second = (aflakpy.load("g.aflak").run(band=band) for band in ("0:2", "2:5"))
    write = Staging.write

    def overtaken(*arguments):
        monkeypatch.setattr(Staging, "write", write)
        export(first, Path("out"), png=False, overwrite=False)
        write(*arguments)

    monkeypatch.setattr(Staging, "write", overtaken)
    with pytest.raises(aflakpy.AflakError, match="--overwrite"):
        export(second, Path("out"), png=False, overwrite=False)
    assert_agree(fits.getdata("out/map.fits"), first["map"].data)
    assert (values()["width"], [name for name in names() if name[0] == "."]) == (4, [])


def test_ctrl_c_among_the_replacements_leaves_no_old_file_beside_the_new(monkeypatch, ctrl_c):
    def files():
        return {path.name: path.stat().st_ino for path in Path("out").iterdir()}

    run()
    old, results, replace = files(), aflakpy.load("g.aflak").run(), Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (replace(*paths), ctrl_c()))
    with pytest.raises(KeyboardInterrupt):
        export(results, Path("out"), png=False, overwrite=True)
    assert (files().keys(), files().items() & old.items()) == (old.keys(), set())


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_run_that_is_ended_leaves_no_partial_file_for_long(blow):
    Path("mine.py").write_text(SLOW_TO_WRITE), Path("out").mkdir()
    aflakpy.load_plugin("mine.py", registry := Registry())
    built = Builder(registry=registry).node("lazy", "mine.lazy").output("cube", "lazy")
    write_graph(built.graph, Path("slow.aflak"))
    command = [sys.executable, "-m", "aflakpy", "run", "slow.aflak", "--plugin=mine.py", "-oout"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(1, signal.SIG_DFL)) as process:
        until(Path("writing").exists, 60)
        run("--only", "width")
        assert len([name for name in names() if name[0] == "."]) == 1  # still in use
        process.send_signal(blow)
    assert process.returncode == -blow
    if blow == signal.SIGKILL:
        run("--only", "centre")
    assert names() == ["values.json", "values.json.prov.json"]


def test_a_number_keeps_its_uncertainty_and_reproduce_misses_it():
    run()
    with fits.open("out/total.fits") as hdus:
        assert hdus["VARIANCE"].data == pytest.approx([12 * 4 / 2])
        del hdus["VARIANCE"]
        hdus.writeto("out/bare.fits")
    assert commands.aflakpy("reproduce", "out/total.fits").status == 0
    assert "uncertainty, which the file lacks" in commands.aflakpy("reproduce", "out/bare.fits").err


def test_reproduce_notices_other_errors_behind_a_picture():
    run("--png")
    write_cube("other.fits", fits.getdata("cube.fits"), STAT=np.full((5, 3, 4), 9.0))
    done = commands.aflakpy("reproduce", "out/total.png", "--set", "cube=other.fits")
    assert "The errors behind the file differ" in done.err


def test_a_result_in_amperes_is_reproduced():
    built = Builder(registry=installed()).node("read", "io.read_fits", file="cube.fits")
    built.node("unit", "array.set_unit", array="@read", unit="ampere").output("current", "unit")
    write_graph(built.graph, Path("g.aflak")), run()
    assert commands.aflakpy("reproduce", "out/current.fits").status == 0
