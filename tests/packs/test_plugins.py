import itertools
import json
import subprocess

import numpy as np
import pytest

from aflakpy import AflakError, AflakWarning, Analysis, load_plugin, migration, node
from aflakpy.formats.document import write_graph
from aflakpy.graph.model import Graph, Link, Output, Transform
from aflakpy.packs.registry import Registry
from tests.support.agreement import assert_agree
from tests.support.commands import as_user
from tests.support.cubes import cube_of
from tests.support.outside import ROOT, program
from tests.support.toys import Builder

PLUGIN = '''
from pathlib import Path
from aflakpy import node

Path("ran").touch()

@node("mine.answer", version={version})
def answer() -> int:
    """Give a number."""
    return {number}
'''


def graph_of(type, version=1, **settings):
    return Graph(
        {"n": Transform(type, version, settings), "y": Output("y", {"value": Link("n", "result")})}
    )


def test_only_the_user_s_word_loads_a_plug_in_and_a_broken_one_stops_nothing(tmp_path):
    run = as_user(tmp_path)
    (tmp_path / "mine.py").write_text(PLUGIN.format(version=1, number=42))
    (tmp_path / "broken.py").write_text("raise SystemExit('no')")
    write_graph(graph_of("mine.answer"), tmp_path / "g.aflak")
    refused = run("run", "g.aflak")
    assert (refused.status, "--plugin" in refused.err, (tmp_path / "ran").exists()) == (
        1,
        True,
        False,
    )
    done = run(
        "run", "g.aflak", "--plugin", "broken.py", "--plugin=mine.py", "--plugin", "absent.so"
    )
    assert (done.status, done.err.count("failed to load")) == (0, 2)
    assert json.loads((tmp_path / "results" / "values.json").read_text()) == {"y": 42}
    (tmp_path / "mine.py").write_text(PLUGIN.format(version=2, number=43))
    failed = run("--plugin", "mine.py", "reproduce", "results/values.json")
    assert (failed.status, "mine.answer was at version 1, and is now at 2" in failed.err) == (
        1,
        True,
    )


def test_a_plug_in_cannot_replace_a_node(tmp_path):
    (tmp_path / "thief.py").write_text(
        PLUGIN.replace('Path("ran").touch()', "")
        .replace("mine.answer", "array.plane")
        .format(version=1, number=0)
    )
    with pytest.raises(AflakError, match=r'already a node "array\.plane"'):
        load_plugin(tmp_path / "thief.py")


def test_the_c_example_compiles_and_runs(tmp_path):
    flags = "-shared", "-fPIC", "-O2", "-std=c99", "-Wall", "-Wextra", "-Werror"
    subprocess.run(
        [program("gcc"), *flags, ROOT / "examples/ridge.c", "-o", tmp_path / "ridge.so", "-lm"],
        check=True,
    )
    registry = Registry()
    assert load_plugin(tmp_path / "ridge.so", registry) == ["ridge.longest_run"]
    declared, data = registry.find("ridge.longest_run"), np.random.default_rng(0).random((30, 4, 5))
    assert declared.inputs["level"].help == "What a channel must exceed."
    data[:, 0, 0] = np.nan

    def longest(spectrum):
        runs = (len(list(run)) for is_high, run in itertools.groupby(spectrum > 0.4) if is_high)
        return float(max(runs, default=np.nan))

    expected = np.apply_along_axis(longest, 0, data)
    assert_agree(declared.call({"cube": cube_of(data), "level": 0.4})["result"].data, expected)
    with pytest.raises(AflakError, match="The level must be a number"):
        declared.call({"cube": cube_of(data), "level": np.nan})


@node("mine.span", version=3)
def span(metres: float = 0.0, extra: float = 0.0) -> float:
    """Add."""
    return metres + extra


@migration("mine.span", from_version=1, ports={"km": "metres", "out": "result"})
def to_metres(settings):
    return settings | {"metres": 1000 * settings.get("metres", 0)}


def test_an_old_node_is_migrated_inside_macros_and_the_change_is_said():
    (registry := Registry()).add([span, to_metres])
    macro = Builder("Old").graph
    nodes = {
        "n": Transform("mine.span", 1, {"km": 2.0}),
        "y": Output("y", {"value": Link("n", "out")}),
    }
    graph = Builder(registry=registry).node("m", Graph(nodes, macro.about)).output("y", "m.y").graph
    with pytest.warns(AflakWarning, match="saved at version 1, and is at 3"):
        assert Analysis(graph, registry).run()["y"] == 2000
    with pytest.warns(AflakWarning, match="Upgrade its pack"):
        Analysis(graph_of("mine.span", 4), registry).run()
