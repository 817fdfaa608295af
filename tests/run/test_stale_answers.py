"""No edit to code, to a file or to a value in the caller's hands brings back an old answer."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import astropy.table
import astropy.units as u
import numpy as np
import pytest
from astropy.units import imperial

import aflakpy
from aflakpy import AflakError, Analysis, Array, InputFile, Table, load_plugin, node
from aflakpy.formats.document import dumps, loads, write_graph
from aflakpy.formats.ecsv import parse_ecsv, write_ecsv
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy.graph.model import Graph
from aflakpy.packs import identity
from aflakpy.packs.registry import Registry
from aflakpy.run import disk_cache
from aflakpy.types.codec import decode, encode
from tests.packs.test_plugins import graph_of
from tests.support.agreement import assert_agree
from tests.support.outside import ROOT, program
from tests.support.toys import Builder

PLUGIN = '''
import importlib, sys
from pathlib import Path
from aflakpy import node
LIB = Path(__file__).parent / "lib"
{top}

@node("mine.answer", version=1)
def answer() -> int:
    """Give a number."""
    {inside}
    return shallow.number()
'''
REACH = "sys.path.insert(0, str(LIB)); "
WAYS_TO_IMPORT = {
    "at the top": (REACH + "import shallow", ""),
    "in the node": (REACH, "import shallow"),
    "by a path that the node adds": ("", REACH + "import shallow"),
    "by a computed name": (REACH + "shallow = importlib.import_module('shal' + 'low')", ""),
    "as a script": (
        REACH + "import runpy, types; "
        "shallow = types.SimpleNamespace(**runpy.run_path(str(LIB / 'shallow.py')))",
        "",
    ),
}


@pytest.fixture(params=WAYS_TO_IMPORT)
def deep(request, tmp_path, monkeypatch):
    """Returns a module that mine.py reaches through two others."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    top, inside = WAYS_TO_IMPORT[request.param]
    Path("mine.py").write_text(PLUGIN.format(top=top, inside=inside))
    Path("lib/tools").mkdir(parents=True)
    Path("lib/shallow.py").write_text("from tools import (\n    number,\n)")
    Path("lib/tools/__init__.py").write_text("from .deep import number")
    Path("lib/tools/deep.py").write_text("number = lambda: 1")
    yield tmp_path / "lib/tools/deep.py"
    for name in ("shallow", "tools", "tools.deep"):
        sys.modules.pop(name, None)


def test_loading_a_plug_in_again_takes_up_every_edit_past_both_caches(deep, monkeypatch):
    monkeypatch.setattr(disk_cache, "SLOW_SECONDS", 0)
    monkeypatch.setattr(disk_cache, "_BYTES_PER_SECOND", 1e15)
    load_plugin("mine.py", registry := Registry())
    analysis = Analysis(graph_of("mine.answer"), registry)
    assert analysis.run()["y"] == 1
    for number in (2, 3):  # of the same length, and within the second
        InputFile(str(next(deep.parent.glob("__pycache__/deep*")))).identity()  # waits for a tick
        deep.write_text(f"number = lambda: {number}")
        load_plugin("mine.py", registry)
        assert analysis.run()["y"] == Analysis(analysis.graph, registry).run()["y"] == number
    Path("mine.py").write_text(Path("mine.py").read_text().replace("return", "return -"))
    load_plugin("mine.py", registry)
    assert analysis.run()["y"] == -3


def test_a_batch_is_out_of_date_after_an_edit_at_any_depth(deep):
    built = Builder().value("unused", 0.0)
    write_graph(Graph(built.graph.nodes | graph_of("mine.answer").nodes), Path("g.aflak"))

    def batch():
        words = "batch", "g.aflak", "--plugin=mine.py", "--sweep=unused=1"
        said = subprocess.check_output([sys.executable, "-m", "aflakpy", *words], text=True)
        return said.partition(".")[0], astropy.table.Table.read("results/summary.ecsv")["y"][0]

    assert (batch(), batch()) == (("1 done", 1), ("1 up to date", 1))
    deep.write_text("number = lambda: 2")
    assert batch() == ("1 done", 2)


def test_a_result_is_not_kept_if_its_node_imported_what_was_not_foreseen(tmp_path):
    for folder in ("project", "elsewhere"):
        (tmp_path / folder).mkdir()
    inside = "import os; sys.path.append(os.environ['MY_LIB']); import shallow"
    (tmp_path / "project/mine.py").write_text(PLUGIN.format(top="", inside=inside))
    nodes = Builder().value("unused", 0.0).graph.nodes | graph_of("mine.answer").nodes
    write_graph(Graph(nodes), tmp_path / "project/g.aflak")
    words = "batch", "g.aflak", "--plugin=mine.py", "--sweep=unused=1"
    for number in (1, 22):
        (tmp_path / "elsewhere/shallow.py").write_text(f"number = lambda: {number}")
        environment = os.environ | {"MY_LIB": str(tmp_path / "elsewhere")}
        subprocess.check_output(
            [sys.executable, "-m", "aflakpy", *words], cwd=tmp_path / "project", env=environment
        )
        assert astropy.table.Table.read(tmp_path / "project/results/summary.ecsv")["y"] == [number]


def test_a_compiled_loop_follows_an_edit_to_the_module_that_it_imports(tmp_path):
    kernel = "from aflakpy import compiled\nfrom constants import N\nf = compiled(lambda: N)"
    (tmp_path / "kernel.py").write_text(kernel)
    for number in (1, 22):
        (tmp_path / "constants.py").write_text(f"N = {number}")
        command = [sys.executable, "-c", "import kernel; print(kernel.f())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == number


def test_a_loop_is_compiled_where_nothing_can_be_written(tmp_path):
    (tmp_path / "kernel.py").write_text("from aflakpy import compiled\nf = compiled(lambda: 7)")
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()  # even root can make no folder here
    homeless = {"HOME": f"{tmp_path}/home", "XDG_CACHE_HOME": f"{tmp_path}/home/cache"}
    command = [sys.executable, "-c", "import kernel; print(kernel.f())"]
    assert int(subprocess.check_output(command, cwd=tmp_path, env=os.environ | homeless)) == 7


def test_a_c_library_that_is_built_again_is_loaded_again(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    source, registry = tmp_path / "ridge.c", Registry()
    for name in ("longest_run", "renamed"):
        source.write_text(source.read_text().replace("ridge.longest_run", f"ridge.{name}"))
        command = [program("gcc"), "-shared", "-fPIC", source, "-o", tmp_path / "ridge.so", "-lm"]
        subprocess.run(command, check=True)
        load_plugin(tmp_path / "ridge.so", registry)
        assert [declared.id for declared in registry.all()] == [f"ridge.{name}"]


def test_the_software_s_identity_covers_the_core_and_a_package_installed_anew(
    tmp_path, monkeypatch
):
    core, metadata = tmp_path / "core", tmp_path / "site/mine-1.0.dist-info"
    (core / "engine").mkdir(parents=True), (core / "gui").mkdir(), metadata.mkdir(parents=True)
    (metadata / "direct_url.json").write_text(json.dumps({"url": "file:///mine", "dir_info": {}}))
    monkeypatch.setattr(identity, "CORE", core)
    monkeypatch.syspath_prepend(metadata.parent)
    digests = []
    for path in (core / "gui/a.py", metadata / "RECORD", core / "engine/a.py", core / "gui/b.py"):
        path.write_text("changed")
        digests.append(identity.software_digest.__wrapped__())
    assert [digests.index(digest) for digest in digests] == [0, 1, 2, 2]


@node("mine.same", version=1)
def same(table: Table) -> Table:
    """Pass it on."""
    return table


@node("mine.spoil", version=1)
def spoil(table: Table) -> Table:
    """Break the rules."""
    table.columns["x"].sort()
    return table


@node("mine.total", version=1)
def total(files: list[InputFile]) -> float:
    """Add up the numbers in some files."""
    return sum(float(file.path.read_text()) for file in files)


@node("mine.members", version=1)
def members(folder: InputFile, elsewhere: str = "") -> list[InputFile]:
    """List a folder."""
    return [InputFile(str(path)) for path in Path(elsewhere or folder.path).iterdir()]


def builder():
    (registry := Registry()).add([same, spoil, total, members])
    return Builder(registry=registry)


def test_the_caller_may_change_what_it_gave_and_what_it_got():
    built = builder().value("table", None, "Table").node("n", "mine.same", table="@table")
    analysis = Analysis(built.output("y", "n").graph, built.registry)
    mine = Table({"x": np.array([2.0, 1.0])})
    got = analysis.run(table=mine)["y"]
    got.columns["x"][0], got.columns["new"] = 99, np.zeros(2)
    assert analysis.run(table=mine)["y"].to_astropy().as_array().tolist() == [(2,), (1,)]
    mine.columns["x"][0] = 5
    assert analysis.run(table=mine)["y"].columns["x"][0] == 5
    assert analysis.run(table=Table({"x": np.array([2.0, 1.0])}))["y"].columns["x"][0] == 2


def test_changing_a_result_s_coordinates_changes_no_other():
    analysis = aflakpy.load("equivalent_width")
    sky = analysis.run()["continuum"].sky
    before = sky.to_world(0, 0)
    sky.wcs.wcs.crval += 1
    sky.cards["CRVAL1"] += 1
    assert_agree(analysis.run()["continuum"].sky.to_world(0, 0), before)


def test_a_node_cannot_change_a_cached_value():
    built = builder().value("table", None, "Table").node("n", "mine.same", table="@table")
    built.node("bad", "mine.spoil", table="@n").output("y", "bad")
    with pytest.raises(AflakError, match="read-only"):
        Analysis(built.graph, built.registry).run(table=Table({"x": np.array([2.0, 1.0])}))


@pytest.mark.parametrize("given", [InputFile, str, Path])
def test_the_files_in_a_list_are_watched(tmp_path, given):
    built = builder().value("files", None, "list").node("n", "mine.total", files="@files")
    analysis = Analysis(built.output("y", "n").graph, built.registry)
    files = [given(str(tmp_path / name)) for name in "ab"]
    (tmp_path / "a").write_text("1")
    for number in (2, 3):
        (tmp_path / "b").write_text(str(number))
        assert analysis.run(files=files)["y"] == 1 + number


def test_a_node_may_give_only_files_that_are_watched(tmp_path):
    (tmp_path / "in").mkdir()
    built = builder().value("where", "", "str")
    built.node("list", "mine.members", folder=tmp_path / "in", elsewhere="@where")
    built.node("n", "mine.total", files="@list").output("y", "n")
    analysis = Analysis(built.graph, built.registry)
    for number in (2, 3):
        (tmp_path / "in/a").write_text(str(number))
        assert analysis.run()["y"] == number
    (tmp_path / "stray").touch()
    with pytest.raises(AflakError, match="no change to that would be seen"):
        analysis.run(where=str(tmp_path))


UNITS = [u.A, u.S, u.aA, u.A / u.m**2, u.Angstrom, u.Jy / u.beam / (u.km / u.s), u.ct, u.mHz]


@pytest.mark.parametrize("unit", UNITS, ids=str)
def test_a_unit_comes_back_from_every_format_as_it_went_in(unit, tmp_path):
    assert decode(encode(2 * unit)) == 2 * unit
    write_ecsv(Table({"x": np.ones(1)}, {"x": unit}), stream := io.BytesIO())
    assert parse_ecsv(stream.getvalue().decode()).units["x"] == unit
    with (tmp_path / "a.fits").open("wb") as file:
        write_fits(Array.of(np.ones(3), unit=unit), file, record="{}")
    assert open_fits(tmp_path / "a.fits").unit == unit
    graph = Builder().value("q", 2 * unit, "Quantity").graph
    assert loads(dumps(graph, None), tmp_path).nodes["q"].value == 2 * unit


@pytest.mark.parametrize(
    "unit", [imperial.mile / u.s, aflakpy.parse_unit("odd (unit!") * u.km, u.Unit(np.pi * u.A)]
)
def test_the_codec_keeps_units_that_astropy_cannot_parse(unit):
    assert decode(encode(unit)) == unit
