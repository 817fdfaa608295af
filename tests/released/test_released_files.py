"""Files that each release stored open whole. `scripts/release_files.py` writes a release's set."""

import json
import re
import shutil
from pathlib import Path

import astropy.table
import msgpack
import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy import InputFile, node_function
from aflakpy.editor.session import recovery
from aflakpy.formats.document import dumps, read_graph
from aflakpy.graph.display import Display
from aflakpy.packs.registry import installed
from aflakpy.run.reproduce import reproduce
from aflakpy.scenes.compose import compose
from aflakpy.scenes.scene import View
from aflakpy.types.codec import encode
from aflakpy.types.registry import kind_of
from tests.support import commands
from tests.support.agreement import assert_agree

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
VALUES = [path for release in RELEASES for path in sorted(release.glob("values/*"))]


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    return request.param.name


def assert_holds(new, old, where="the file"):
    """All that `old` said, `new` says too."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for number, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}/{number}")
    else:
        assert new == old or (new != new and old != old), where


@pytest.mark.parametrize("name", ["views.aflak", "nested.aflakmacro"])
def test_a_graph_keeps_its_nodes_macros_views_and_handles(release, name):
    saved_again = json.loads(dumps(read_graph(Path(name)), Path.cwd()))
    stored = json.loads(Path(name).read_bytes())
    assert_holds(saved_again["graph"], stored["graph"])
    assert_holds(saved_again["macros"], stored["macros"])
    results = aflakpy.load(name).compute((), {"cube": "cube.fits", "band": "10:24"})
    assert_agree(results["map"].data, fits.getdata("run/map.fits"), rtol=1e-5)


@pytest.mark.parametrize("path", VALUES, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_saved_value_keeps_every_field_and_can_be_drawn(path):
    value = aflakpy.load_value(path)
    assert kind_of(value) == path.stem
    again, stored = (
        msgpack.unpackb(content, strict_map_key=False)["value"]
        for content in (encode(value), path.read_bytes())
    )
    assert_holds(again, stored)
    assert compose(value, View(), Display(), {}).layers


def test_a_stream_decodes_to_the_same_picture(release):
    stream = node_function("codec.read_stream")(InputFile("picture.afs"))
    codebook = aflakpy.load_value("values/codec.Codebook.msgpack")
    picture = node_function("codec.decode")(stream, codebook)
    assert_agree(picture.data, np.load("picture.npy"))


@pytest.mark.parametrize("name", ["map", "spectrum"])
def test_a_fits_result_reads_as_astropy_reads_it(release, name):
    array = node_function("io.read_fits")(InputFile(f"run/{name}.fits"))
    with fits.open(f"run/{name}.fits") as hdus:
        assert_agree(array.data, hdus[0].data)
        assert_agree(array.variance, hdus["VARIANCE"].data)
        assert array.unit == hdus[0].header["BUNIT"]
        assert array.beam.major == hdus[0].header["BMAJ"]
    assert array.sky if name == "map" else array.spectral


@pytest.mark.parametrize("name", ["run/table.ecsv", "batch/summary.ecsv"])
def test_a_table_reads_as_astropy_reads_it(release, name):
    ours, theirs = node_function("io.read_table")(InputFile(name)), astropy.table.Table.read(name)
    assert list(ours.columns) == theirs.colnames
    for column in theirs.filled("").itercols():
        np.testing.assert_array_equal(ours.columns[column.name], column)
        assert ours.units.get(column.name) == column.unit


@pytest.mark.parametrize("name", ["map.fits", "table.ecsv", "values.json"])
def test_a_result_shows_its_lineage_and_is_reproduced(release, name):
    shown = commands.aflakpy("provenance", "show", f"run/{name}").out
    assert ("patterns.balloon_model" if name == "table.ecsv" else "cube.fits") in shown
    verdict = reproduce(Path("run", name), {}, installed())
    # 0.1.0 took the pixels of a beam as independent, and so gave the smoothed map too small errors.
    was_wrong = (release, name) == ("0.1.0", "map.fits")
    assert [text.split(" differ")[0] for text in verdict.differences] == (
        ["The errors"] if was_wrong else []
    )
    assert bool(verdict.corrected) == was_wrong


def test_a_correction_is_given_as_the_cause_only_when_nothing_else_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASES[0], tmp_path / "release"))
    said = commands.aflakpy("reproduce", "run/map.fits").err
    assert re.search(r"differs because .* has since been corrected: .*array\.smooth", said)
    said = commands.aflakpy("reproduce", "run/map.fits", "--set", "band=12:20").err
    assert ("The values differ" in said, "corrected" in said) == (True, False)
    fits.setval("cube.fits", "OBSERVER", value="another")
    said = commands.aflakpy("reproduce", "run/map.fits").err
    assert ("cube.fits differs" in said, "corrected" in said) == (True, False)


def test_a_recovery_copy_is_offered_and_opens(release):
    shutil.copytree("recovery", recovery.recovery_folder())
    [orphan], keeper = recovery.orphans(), recovery.Recovery()
    document = keeper.adopt(orphan, installed())
    keeper.close(None)
    [stored] = Path("recovery").glob("*.aflak")
    assert_holds(json.loads(dumps(document.whole, None)), json.loads(stored.read_bytes()))
    assert document.dirty


def test_a_finished_batch_is_brought_up_to_date_in_place(release):
    folders = sorted(Path("batch").glob("*/"))
    done = commands.aflakpy("batch", "views.aflak", "--sweep", "band=10:24,12:20", "-o", "batch")
    assert (done.status, sorted(Path("batch").glob("*/"))) == (0, folders)
    assert list(astropy.table.Table.read("batch/summary.ecsv")["status"]) == ["ok", "ok"]
