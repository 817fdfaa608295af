import json
import runpy
from pathlib import Path

import pytest

import aflakpy
from aflakpy.engine.faults import find_faults
from aflakpy.formats.document import dumps, loads, write_graph
from aflakpy.graph import edits
from aflakpy.graph.rules import WrongTypeError
from aflakpy.packs.registry import installed
from aflakpy.run.script import script_of
from tests.support.agreement import assert_agree
from tests.support.commands import aflakpy as command
from tests.support.toys import REGISTRY, Builder, doubler


def run(graph, *bypassed):
    return dict(aflakpy.Analysis(edits.bypass(graph, bypassed), REGISTRY).run())


def smoothed_map():
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:small_galaxy")
    built.node("plane", "array.plane", array="@read", index=5)
    return built.node("smooth", "array.smooth", array="@plane").output("map", "smooth")


def test_nodes_and_macros_in_a_row_pass_their_input_on():
    built = Builder().value("x", 3).node("m", doubler(), x="@x").node("s", "scale", x="@m.y")
    graph = built.node("sum", "add", a="@s", b=1).output("y", "sum").graph
    assert [run(graph, *ids)["y"] for ids in ([], ["m"], ["s"], ["m", "s"])] == [15, 7, 8, 4]


def test_an_output_with_nothing_to_pass_on_fails_unless_it_can_be_done_without():
    built = Builder().value("x", 3.5).node("parts", "split", x="@x")
    second = list(REGISTRY.find("toy.split").outputs)[1]
    graph = built.node("sum", "add", a="@x", b=f"@parts.{second}").output("y", "sum").graph
    assert run(graph, "parts") == {"y": 3.5}
    assert find_faults(edits.bypass(graph, ["parts"]), REGISTRY) == []
    graph = built.output("z", f"parts.{second}").graph
    with pytest.raises(aflakpy.AflakError, match='"Split" is bypassed'):
        run(graph, "parts")
    assert len(find_faults(edits.bypass(graph, ["parts"]), REGISTRY)) == 1


def test_the_type_of_what_is_passed_on_decides_what_can_be_linked():
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:galaxy")
    built.node("smooth", "astro.crop_band", data="@read").node(
        "mean", "astro.band_mean", cube="@smooth"
    )
    built.node("moments", "astro.moments")
    with pytest.raises(WrongTypeError):
        built.set("moments", data="@mean.image")
    built.graph = edits.bypass(built.graph, ["mean"])
    assert built.set("moments", data="@mean.image").graph.nodes["moments"].links


def test_it_is_saved_in_a_version_that_older_releases_refuse():
    graph = smoothed_map().graph
    saved = dumps(edits.bypass(graph, ["smooth"]), None)
    assert [json.loads(each)["format_version"] for each in (dumps(graph, None), saved)] == [1, 3]
    assert loads(saved, Path("/")).nodes["smooth"].bypassed


def test_a_run_its_script_and_its_reproduction_all_leave_the_node_out(tmp_path):
    built = smoothed_map()
    graph = edits.bypass(built.graph, ["smooth"])
    plain = aflakpy.Analysis(built.output("plain", "plane").graph, installed()).run()["plain"]
    write_graph(graph, tmp_path / "graph.aflak")
    (tmp_path / "script.py").write_text(script_of(graph, installed()))
    assert_agree(runpy.run_path(str(tmp_path / "script.py"))["results"]["map"].data, plain.data)
    assert not command("run", tmp_path / "graph.aflak", "-o", tmp_path / "out").status
    assert_agree(aflakpy.open_fits(tmp_path / "out" / "map.fits").data, plain.data)
    assert not command("reproduce", tmp_path / "out" / "map.fits").status


def test_a_cube_does_not_pass_for_its_own_mask():
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:small_galaxy")
    built.node("mask", "astro.signal_mask", data="@read")
    built.node("m", "astro.moments", data="@read", mask="@mask").output("masked", "m.moment0")
    built.node("p", "astro.moments", data="@read").output("plain", "p.moment0")
    results = aflakpy.Analysis(edits.bypass(built.graph, ["mask"]), installed()).run()
    assert_agree(results["masked"].data, results["plain"].data)
