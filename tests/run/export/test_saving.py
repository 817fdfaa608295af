import json

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import QTable
from PIL import Image
from prov.model import ProvDocument

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, InputFile, pipeline, save
from aflakpy.run.reproduce import lineage_in
from aflakpy_nodes import array, astro, io
from tests.support import commands
from tests.support.cubes import write_cube
from tests.support.toys import add

PIXELS = np.arange(1.0, 61.0).reshape(5, 3, 4)


@pipeline
def line_map(cube: InputFile, band="1:4"):
    return {"flux": astro.moments(io.read_fits(cube), band).moment0}


@pytest.fixture(autouse=True)
def cube(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_cube(tmp_path / "cube.fits", PIXELS)
    fits.setval(path, "INSTRUME", value="MUSE")
    return path


def shown(name):
    ProvDocument.deserialize(content=commands.aflakpy("provenance", "show", name, "--json").out)
    return commands.aflakpy("provenance", "show", name).out


def test_a_saved_result_is_read_by_astropy_and_reproduced(cube):
    save(flux := line_map(cube, "0:2")["flux"], "flux.fits")
    np.testing.assert_array_equal(fits.getdata("flux.fits"), flux.data)
    assert "band=0:2" in shown("flux.fits")
    assert commands.aflakpy("reproduce", "flux.fits").status == 0


def test_the_record_says_that_an_input_was_in_memory_and_a_file_can_stand_in(cube, tmp_path):
    with fits.open(cube) as hdus:
        flux = line_map(hdus[0])["flux"]
    save(flux, "flux.fits")
    assert "file: PrimaryHDU in memory (MUSE, " in shown("flux.fits")
    assert lineage_in(tmp_path / "flux.fits").inputs == {}
    refused = commands.aflakpy("reproduce", "flux.fits")
    assert "not a file, but PrimaryHDU in memory" in refused.err
    assert "--set cube=PATH" in refused.err
    assert commands.aflakpy("reproduce", "flux.fits", "--set", f"cube={cube}").status == 0
    other = write_cube(tmp_path / "other.fits", 2 * PIXELS)
    assert commands.aflakpy("reproduce", "flux.fits", "--set", f"cube={other}").status == 1


def test_a_result_that_is_passed_on_brings_its_lineage(cube):
    twice = pipeline(lambda data: array.arithmetic(data, np.full((3, 4), 2), operation="multiply"))
    save(flux := line_map(cube)["flux"], "flux.fits")
    save(twice(flux), "twice.fits")
    with fits.open("flux.fits") as hdus:
        save(pipeline(lambda file: io.read_fits(file))(hdus), "again.fits")
    save(array.arithmetic(flux, 2), "called.fits")
    for name in "twice.fits", "again.fits", "called.fits":
        assert all(part in shown(name) for part in ("in memory", "astro.moments", "cube.fits"))


def test_nodes_that_were_called_as_functions_are_recorded_and_reproduced(cube):
    maps = astro.moments("cube.fits", "1:4")
    save(array.arithmetic(maps.moment1, maps.moment0, operation="divide"), "ratio.fits")
    assert all(part in shown("ratio.fits") for part in ("operation=divide", "band=1:4", "MUSE"))
    assert commands.aflakpy("reproduce", "ratio.fits").status == 0
    with fits.open(cube) as hdus:
        save(astro.moments(hdus, "1:4").moment0, "flux.fits")
    assert "HDUList in memory" in shown("flux.fits")
    assert commands.aflakpy("reproduce", "flux.fits", "--set", "data=cube.fits").status == 0


@pytest.mark.parametrize("make", [io.read_table, pipeline(lambda file: io.read_table(file))])
def test_a_table_that_was_changed_is_not_passed_off_as_a_result(make):
    QTable({"x": [1.0, 2] * u.m}).write("given.ecsv")
    save(table := make("given.ecsv"), "same.ecsv")
    assert "given.ecsv" in shown("same.ecsv")
    table.columns["x"][0] = 9
    with pytest.warns(AflakWarning, match="has been changed"):
        save(table, "changed.ecsv")
    assert "given.ecsv" not in shown("changed.ecsv")
    assert list(QTable.read("changed.ecsv")["x"]) == [9 * u.m, 2 * u.m]


def test_data_that_no_node_made_are_saved_as_such():
    with pytest.warns(AflakWarning, match="not known to come from a node"):
        save(PIXELS * u.Jy, "plain.fits")
    assert fits.getval("plain.fits", "BUNIT") == "Jy"
    assert "in memory" in shown("plain.fits")


def test_numbers_pictures_and_whole_runs_are_saved(cube, tmp_path):
    save(pipeline(lambda x=1.5: {"sum": add(x, 1)})()["sum"], "sum.json")
    assert json.loads((tmp_path / "sum.json").read_text()) == {"sum": 2.5}
    assert "toy.add" in shown("sum.json")
    save(results := line_map.run(cube=aflakpy.open_fits(cube)), "maps")
    assert "Array in memory" in shown("maps/flux.fits")
    save(results["flux"], "flux.png")
    with Image.open("flux.png") as picture:
        assert np.asarray(picture).std() > 0
    assert "astro.moments" in shown("flux.png")


def test_nothing_is_replaced_unasked_and_an_input_never_is(cube):
    results = line_map.run(cube=cube)
    save(results["flux"], "flux.fits")
    save(results, "maps")
    for what, path, message in [
        (results["flux"], "flux.fits", "overwrite=True"),
        (results, "maps", "overwrite=True"),
        (results["flux"], "flux.csv", r"end the name in \.fits, \.tif, \.png"),
        (results, "all.fits", r'results\["flux"\]'),
        (results["flux"], "missing/flux.fits", "Cannot write"),
    ]:
        with pytest.raises(AflakError, match=message):
            save(what, path)
    for result in results["flux"], astro.moments(cube, "1:4").moment0:
        with pytest.raises(AflakError, match="is an input"):
            save(result, cube, overwrite=True)
    save(results["flux"], "flux.fits", overwrite=True)
    assert isinstance(aflakpy.open_fits("flux.fits"), Array)
