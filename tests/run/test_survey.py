"""Two hundred cubes go through For each."""

import shutil
import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import aflakpy
from aflakpy import AflakWarning, InputFile, each
from aflakpy.run.reproduce import lineage_in, reproduce
from aflakpy_nodes import array, astro, io
from tests.support import commands
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.files import real
from tests.support.outside import shared

COUNT, SHAPE = 200, (6, 100, 100)


@aflakpy.pipeline
def one_flux(file: InputFile):
    cube = io.read_fits(file)
    return {"flux": astro.aperture_flux(array.collapse_axis(cube, statistic="sum"))}


def fluxes(**options):
    @aflakpy.pipeline(**options)
    def all_fluxes(cubes: aflakpy.Files):
        return {"table": array.gather_table(one_flux(each(cubes))["flux"])}

    return all_fluxes


def write(folder, number):
    values = np.full(SHAPE, number + 1, np.float32)
    return write_cube(folder / f"{number:03}.fits", values, STAT=values * 0 + 1)


@pytest.fixture(scope="module")
def cubes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cubes")
    for number in range(COUNT):
        write(folder, number)
    return folder


def test_one_more_file_is_one_more_item_and_a_broken_one_is_one_failed_row(cubes, monkeypatch):
    pipeline, pattern = fluxes(), f"{cubes}/*.fits"
    table = pipeline.run(cubes=pattern)["table"]
    assert_agree(table.column("flux"), np.arange(1, COUNT + 1) * np.prod(SHAPE))
    assert_agree(table.column("flux_error"), np.full(COUNT, np.prod(SHAPE) ** 0.5))
    monkeypatch.setattr("aflakpy_nodes.io.fits.open_fits", opening := Mock(wraps=aflakpy.open_fits))
    added, broken = write(cubes, COUNT), cubes / "050b.fits"
    broken.write_bytes(added.read_bytes()[:5000])
    with pytest.warns(AflakWarning, match="Failed on 050b.fits"):
        table = pipeline.run(cubes=pattern)["table"]
    added.unlink(), broken.unlink()
    assert [call.args[0].name for call in opening.call_args_list] == [broken.name, added.name]
    assert table.column("file")[table.column("error") != ""].tolist() == ["050b.fits"]
    assert np.flatnonzero(np.isnan(table.column("flux"))).tolist() == [51]
    assert str(cubes) not in table.column("error")[51]


def test_memory_does_not_grow_with_what_each_item_worked_on(cubes, tmp_path_factory, monkeypatch):
    def peak(pattern):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        tracemalloc.start()
        fluxes(budget="1 MiB").run(cubes=f"{cubes}/{pattern}")
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak("000.fits")
    one_map = SHAPE[1] * SHAPE[2] * (4 + 8)
    assert peak("*.fits") - peak("0[0-4]*.fits") < 150 * one_map / 4


@pytest.fixture(scope="module")
def galaxies(manga_cube, tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxies")
    with fits.open(manga_cube) as hdus:
        for name in "c", "b", "a":
            hdus.writeto(folder / f"{name}.fits")
            hdus["FLUX"].data *= 2
    (folder / "broken.fits").write_text("Not found")
    return folder


def test_the_sample_finds_the_true_fluxes(galaxies, manga_cube):
    with pytest.warns(AflakWarning):
        table = aflakpy.load("survey").run("table", cubes=galaxies)["table"]
    amplitude, _, sigma, _ = fits.getdata(manga_cube, "TRUTH")
    truth = np.nansum(amplitude * sigma) * np.sqrt(2 * np.pi)
    assert table.column("file").tolist() == ["a.fits", "b.fits", "broken.fits", "c.fits"]
    assert_agree(table.column("flux"), truth * np.array([4, 2, np.nan, 1]), rtol=0.01)


def test_a_radio_cube_gives_the_sum_of_its_line():
    cube = aflakpy.load_sample("radio_disc", aflakpy.Array)
    pixels_in_a_beam = cube.beam.area / cube.sky.pixel_area
    assert_agree(
        astro.total_flux(cube).flux.data, np.nansum(cube.data) * 10 / pixels_in_a_beam, rtol=0.01
    )


def test_a_real_galaxy_has_the_flux_of_the_survey_s_own_map():
    with aflakpy.quietly():
        flux = astro.total_flux(real("sami_209807_sectors_red.fits.gz")).flux
    theirs = fits.getdata(shared("data/fits/sami_209807_halpha_map.fits"))[0]
    assert_agree(flux.data, np.nansum(theirs), rtol=0.1)


def test_the_record_covers_every_item_and_is_reproduced_after_more_files_come(galaxies, tmp_path):
    folder = shutil.copytree(galaxies, tmp_path / "private" / "cubes")
    done = commands.aflakpy("run", "survey", f"--set=cubes={folder}/*.fits", "-o", tmp_path / "out")
    assert done.status == 0, done.err
    result = tmp_path / "out" / "table.ecsv"
    lineage = lineage_in(result)
    assert len(Table.read(result)) == 4
    assert sorted(lineage.inputs) == ["a.fits", "b.fits", "broken.fits", "c.fits"]
    assert {"astro.total_flux", "io.read_fits"} <= lineage.nodes.keys()
    items = {each["voprov:name"]: each for each in lineage.record["activity"].values()}
    assert [name for name in items if items[name].get("aflakpy:failed")] == ["broken.fits"]
    assert "b.fits" in items
    assert "private" not in result.read_text()

    shutil.copy(folder / "a.fits", folder / "later.fits")
    assert commands.aflakpy("reproduce", result).status == 0
    (folder / "later.fits").unlink()
    moved = folder.rename(tmp_path / "moved")
    assert "--set cubes=" in commands.aflakpy("reproduce", result).err
    assert commands.aflakpy("reproduce", result, f"--set=cubes={moved}").status == 0
    shutil.copy(moved / "a.fits", moved / "b.fits")
    changed = commands.aflakpy("reproduce", result, f"--set=cubes={moved}")
    assert changed.status == 1
    assert "b.fits differs" in changed.out + changed.err


def test_data_in_memory_go_where_a_pattern_does(cubes, tmp_path):
    with fits.open(cubes / "001.fits") as hdus:
        table = fluxes().run(cubes=[cubes / "000.fits", hdus])["table"]
    assert_agree(table.column("flux"), np.array([1, 2]) * np.prod(SHAPE))
    aflakpy.save(table, tmp_path / "table.ecsv")
    assert lineage_in(tmp_path / "table.ecsv").inputs_in_memory


def test_a_batch_gathers_its_runs_tables(cubes, tmp_path):
    @aflakpy.pipeline
    def planes(cube: InputFile):
        return {"means": array.gather_table(array.statistics(each(io.read_fits(cube))).mean)}

    planes.save(graph := tmp_path / "planes.aflak")
    batch = "batch", graph, "-j1", "-o", tmp_path / "out"
    done = commands.aflakpy(*batch, f"--each=cube={cubes}/00[01].fits", "--gather=means")
    assert done.status == 0, done.err
    table = Table.read(path := tmp_path / "out" / "summary-means.ecsv")
    assert list(table["cube"]) == ["000.fits"] * 6 + ["001.fits"] * 6
    assert (list(table["mean"]), table["mean"].unit) == ([1] * 6 + [2] * 6, "Jy")
    assert commands.aflakpy(*batch, f"--each=cube={cubes}/00[012].fits").status == 0
    assert not path.exists()


def test_files_with_the_same_bytes_are_reproduced_as_two(tmp_path):
    (folder := tmp_path / "twins").mkdir()
    shutil.copy(write(folder, 0), folder / "copy.fits")

    @aflakpy.pipeline
    def twins(cubes: aflakpy.Files):
        return array.gather_stack(io.read_fits(each(cubes)))

    aflakpy.save(twins(folder), tmp_path / "stack.fits")
    assert not reproduce(tmp_path / "stack.fits", {}, twins.registry).differences
