"""A colleague's macro, on a folder as an instrument and a desktop leave it."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits

import aflakpy
from aflakpy.packs.registry import installed
from aflakpy.run.batch.jobs import Choices
from aflakpy.types.lists import Files
from aflakpy_nodes import array, io
from tests.support import commands

FOLDER = "Run 2.1 [März]"
STACKS = ["a 1.tif", "b, ü.TIF"]


@aflakpy.pipeline(name="Déclin")
def of_image(image: aflakpy.Array, region: aflakpy.Region):
    return {"part": array.crop(image, region), "mean": array.collapse_axis(image)}


@aflakpy.pipeline
def of_file(image: aflakpy.InputFile):
    return {"data": io.read_image(image)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / FOLDER).mkdir()
    for level, name in enumerate(STACKS, 1):
        tifffile.imwrite(folder / name, np.full((5, 6, 8), level, "u2"))
    for name in ("Thumbs.db", "notes.txt", "._a 1.tif", "~$notes.xlsx"):
        (folder / name).write_text("not a picture")
    of_image.save("m.aflakmacro")


def chosen(pipeline, pattern):
    choices = Choices(pipeline.graph, installed(), Path("out"))
    choices.add_files("image", pattern)
    return [Path(job.varied["image"]).name for job in choices.jobs()], choices.notes


def test_a_pattern_takes_its_folder_as_named_and_its_suffix_in_any_case():
    assert chosen(of_image, f"{FOLDER}/*.tif") == (STACKS, [])
    assert [f.path.name for f in Files.parse(f"{FOLDER}/*.tif").matched().patterns] == STACKS


@pytest.mark.parametrize("pipeline", [of_image, of_file])
def test_a_folder_stands_for_the_files_that_can_be_read(pipeline):
    names, [note] = chosen(pipeline, FOLDER)
    assert names == STACKS
    assert note.endswith(": notes.txt")


def test_a_folder_with_nothing_that_is_known_is_one_item():
    Path("whole").mkdir(), Path("whole/table.f0").touch()
    assert chosen(of_image, "whole") == (["whole"], [])


def test_the_file_option_feeds_a_macro_and_a_folder_of_pictures_is_stacked():
    run = "run", "m.aflakmacro", "--only", "mean", "--overwrite", "-f"
    assert not commands.aflakpy(*run, f"{FOLDER}/{STACKS[1]}").status
    assert fits.getdata("results/mean.fits").tolist() == [[2] * 8] * 6
    assert not commands.aflakpy(*run, FOLDER).status
    assert fits.getdata("results/mean.fits").mean() == 1.5


@pytest.mark.parametrize("words", [("run", "--set"), ("batch", "--each")])
def test_an_empty_parameter_is_refused_once_with_the_way_to_give_it(words):
    done = commands.aflakpy(words[0], "m.aflakmacro", words[1], f"image={FOLDER}")
    assert (done.status, done.err.count("--set region=VALUE")) == (1, 1)
    assert not Path("results").exists()


def test_a_macro_is_found_without_its_accents():
    commands.aflakpy("macro", "import", "m.aflakmacro")
    assert "Déclin" in commands.aflakpy("macro", "search", "declin").out
    assert "Déclin" in commands.aflakpy("macro", "show", "declin").out


def test_a_macro_whose_name_has_a_slash_runs_by_that_name():
    aflakpy.pipeline(name="Ratio 340/380")(of_file.__wrapped__).save("ratio.aflakmacro")
    for file in ("ratio.aflakmacro", "m.aflakmacro"):
        commands.aflakpy("macro", "import", file)
    assert not commands.aflakpy("run", "ratio 340/380", "-f", f"{FOLDER}/{STACKS[0]}").status
    assert "No such file" in commands.aflakpy("run", "./Déclin").err


def test_a_failed_run_tells_of_the_cell_that_made_a_column_text():
    @aflakpy.pipeline
    def doubled(table: aflakpy.Table):
        rows = array.filter_rows(table, condition='well != "A3"')
        return {"twice": array.compute_column(rows, name="twice", formula="2 * OD")}

    doubled.save("twice.aflakmacro")
    Path("plate.csv").write_text("well,OD\nA1,0.1\nA2,0.2\nA3,OVRFLW\n")
    said = commands.aflakpy("run", "twice.aflakmacro", "-f", "plate.csv").err
    assert "was read as text." in said
    assert 'row 3 has "OVRFLW"' in said
