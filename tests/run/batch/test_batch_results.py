"""What a batch does to earlier results, and what its summary says."""

import json
import shutil
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph import edits
from aflakpy.packs.registry import installed
from aflakpy.provenance.privacy import without_paths
from aflakpy.run.batch import worker
from tests.support import commands
from tests.support.cubes import write_cube
from tests.support.toys import Builder


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    (tmp_path / "my project" / "data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "my project")
    cube("a", "Jy"), cube("b", "mJy")
    built = Builder(registry=installed()).value("cube", None, "InputFile")
    built.value("band", "0:2", "Band").node("read", "io.read_fits", file="@cube")
    built.node("mean", "astro.band_mean", cube="@read", band="@band")
    built.node("flux", "astro.aperture_flux", image="@mean.image")
    built.output("map", "mean.image").output("total", "flux")
    built.output("centre", "mean.centre").output("width", "mean.width")
    write_graph(built.graph, Path("g.aflak"))


def cube(name, unit, **cards):
    data = np.random.default_rng(0).normal(10, 2, (5, 3, 4))
    write_cube(f"data/{name}.fits", data, {"BUNIT": unit} | cards, STAT=np.full(data.shape, 4.0))


def batch(*words, graph="g.aflak"):
    return commands.aflakpy("batch", graph, "--each", "cube=data/*.fits", "-j1", *words)


def contents():
    files = (path for path in Path("results").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != ".lock"}


def edited(name, band):
    write_graph(edits.set_value(read_graph(Path("g.aflak")), "band", band), Path(name))


def summary():
    return Table.read("results/summary.ecsv")


@pytest.mark.parametrize("more", [(), ("--sweep", "band=1:3")], ids=["folders", "summary"])
def test_another_graph_s_results_are_replaced_only_with_overwrite(more):
    batch(), edited("variant.aflak", "1:4")
    before = contents()
    for graph in ("variant.aflak", "moment_maps"):
        done = batch(*more, graph=graph)
        assert (done.status, "another graph" in done.err, contents() == before) == (1, True, True)
    assert "2 done" in batch(*more, "--overwrite", graph="variant.aflak").out


def test_a_graph_that_is_edited_moved_or_copied_with_its_project_is_the_same(monkeypatch):
    batch(), edited("g.aflak", "1:4")
    assert "2 done" in batch().out
    shutil.copy("g.aflak", "h.aflak")
    assert "2 up to date" in batch(graph="h.aflak").out
    monkeypatch.chdir(shutil.copytree(".", "../copy"))
    assert "2 up to date" in batch().out
    edited("g.aflak", "2:4")
    assert "2 done" in batch().out


def test_a_copy_of_a_graph_does_not_come_to_own_its_results():
    batch(), shutil.copy("g.aflak", "copy.aflak")
    assert "2 done" in batch("--set", "band=1:2", graph="copy.aflak").out
    edited("copy.aflak", "1:4")
    assert "another graph" in batch(graph="copy.aflak").err


def test_the_results_of_another_input_file_are_not_out_of_date():
    for name in "ab":
        commands.aflakpy("batch", "g.aflak", f"--set=cube=data/{name}.fits", "--sweep=band=0:2")
    units = {fits.getval(path, "BUNIT") for path in Path("results").rglob("map.fits")}
    assert units == {"Jy", "mJy"}


def test_a_worker_whose_batch_has_ended_publishes_nothing(monkeypatch):
    batch()
    before, export = contents(), worker.export

    def overtaken(*arguments, **options):
        Path("results/.running").write_text("a later batch")
        return export(*arguments, **options)

    monkeypatch.setattr(worker, "export", overtaken)
    assert "stopped" in batch("--set", "band=0:5").err
    assert all(contents()[path] == before[path] for path in before if path.suffix == ".fits")


def test_whole_numbers_stay_exact_beside_a_failed_run():
    built = Builder(registry=installed()).value("id", 0, "int").value("cube", None, "InputFile")
    built.node("read", "io.read_fits", file="@cube").output("data", "read").output("name", "id")
    write_graph(built.graph, Path("g.aflak")), Path("data/c.fits").touch()
    batch("--set", "id=1237648720693755918")
    assert summary()["name"].tolist() == [1237648720693755918] * 2 + [None]


def test_only_leaves_the_other_outputs_and_does_just_what_is_due():
    batch("--png")
    before = contents()
    assert "2 up to date" in batch("--only", "width").out
    assert "total" in summary().colnames
    done = batch("--only", "width", "--set", "band=0:5")
    assert "left out of date: map, total, centre" in done.err
    assert contents().keys() == before.keys()
    assert all(path.read_bytes() == before[path] for path in Path("results").rglob("map.*"))
    [entries, _] = (json.loads(path.read_text()) for path in Path("results").rglob("values.json"))
    assert (entries["width"], entries["centre"], "total" in summary().colnames) == (10, 5001, False)
    assert "2 done" in batch("--set", "band=0:5").out
    assert (list(summary()["centre"]), list(Path("results").rglob("*.png"))) == ([5004] * 2, [])


def test_a_result_that_the_user_has_changed_is_set_aside():
    batch()
    [changed, _] = sorted(Path("results").rglob("map.fits"))
    fits.append(changed, np.zeros(3))
    mine = changed.read_bytes()
    assert "1 done, 1 up to date" in batch().out
    assert [path.read_bytes() for path in Path("results").glob("*.old-*/map.fits")] == [mine]


def test_a_change_to_the_core_or_a_library_makes_runs_out_of_date(monkeypatch):
    batch()
    monkeypatch.setattr(worker, "software_digest", lambda: "another")
    assert "2 done" in batch().out


def test_the_summary_has_errors_warnings_and_provenance():
    cube("c", "Jy", CUNIT3="")
    batch()
    table = summary()
    assert (table["total"].unit, table["total_error"].unit) == (u.Jy, u.Jy)
    np.testing.assert_allclose(table["total_error"], np.sqrt(12 * 4 / 2) * np.array([1, 1e-3, 1]))
    assert ["assumed" in text for text in table["warnings"].filled("")] == [False, False, True]
    shown = commands.aflakpy("provenance", "show", "results/summary.ecsv").out
    assert all(word in shown for word in ("b.fits", "astro.aperture_flux", "numpy"))
    assert "sums up a batch" in commands.aflakpy("reproduce", "results/summary.ecsv").err


def test_numbers_in_units_that_do_not_convert_stay_numbers():
    cube("c", "K")
    batch()
    table = summary()
    assert (table["total"].dtype.kind, list(table["total_unit"])) == ("f", ["Jy", "mJy", "K"])
    assert len(set(table["total"])) == 1


def test_no_folder_is_named_in_the_summary_or_the_runs(tmp_path):
    built = Builder(registry=installed())
    built.graph = read_graph(Path("g.aflak"))
    built.node("flat", "io.read_fits", file=tmp_path / "lost folder" / "flat.fits")
    write_graph(built.output("other", "flat").graph, Path("g.aflak"))
    assert batch().status == 1
    assert "flat.fits" in summary()["error"][0]
    batch("--only", "map")
    for content in contents().values():
        assert (tmp_path.name.encode() in content, b"lost folder" in content) == (False, False)


def test_paths_are_cut_from_messages_and_units_are_not():
    message = f'Cannot read "{Path.cwd()}/data/a b.fits" (/no/such/x.fits) in erg /s/cm2 or km/s.'
    assert without_paths(message) == 'Cannot read "a b.fits" (x.fits) in erg /s/cm2 or km/s.'
