"""Exactly which nodes run after each kind of edit."""

import os

import pytest

from aflakpy.engine.engine import Engine, output_address
from aflakpy.graph import edits, macros
from tests.support.toys import REGISTRY, Builder, doubler


class Live(Builder):
    def __init__(self):
        super().__init__()
        self.engine = Engine(REGISTRY)

    def run(self):
        self.last = self.engine.evaluate(self.graph)
        return ["/".join(path) for path in self.last.executed]

    def result(self, id):
        return self.last.results[output_address(id)]

    def updated_on(self, *path):
        return self.engine.stamps.marks[path].updated_on


@pytest.fixture
def file(tmp_path):
    (tmp_path / "number").write_text("10")
    return tmp_path / "number"


@pytest.fixture
def live(file):
    live = Live().node("old", "add", a=100).node("read", "read", file=file)
    live.node("scaled", "scale", x="@read", factor=3).node("macro", doubler(), x="@scaled")
    live.node("idle", "add", a=7).output("main", "macro.y").output("side", "old")
    assert sorted(live.run()) == ["macro/plus", "macro/twice", "old", "read", "scaled"]
    assert live.result("main") == 61
    return live


def test_an_unchanged_graph_runs_nothing(live):
    assert live.run() == []
    assert live.result("main") == 61


def test_a_setting_reruns_its_node_and_what_follows(live):
    assert live.set("scaled", factor=4).run() == ["scaled", "macro/twice", "macro/plus"]
    assert live.result("main") == 81


def test_relinking_to_an_older_node_reruns_what_follows(live):
    live.set("scaled", factor=4).run()
    before = live.updated_on("macro", "twice")
    assert live.updated_on("old") < before
    assert live.set("macro", x="@old").run() == ["macro/twice", "macro/plus"]
    assert live.result("main") == 201
    assert live.updated_on("macro", "twice") > before


def test_an_edit_inside_a_macro_reruns_from_there_in_every_instance(live):
    live.node("second", doubler(), x="@old").output("other", "second.y").run()
    live.graph = macros.edit_at(
        live.graph, ["macro"], lambda g: edits.set_input(g, "plus", "b", 5, REGISTRY), REGISTRY
    )
    assert sorted(live.run()) == ["macro/plus", "second/plus"]
    assert (live.result("main"), live.result("other")) == (65, 205)


def test_a_file_changed_on_disk_reruns_its_reader_even_if_size_and_mtime_are_kept(live, file):
    before = file.stat()
    file.write_text("20")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert live.run() == ["read", "scaled", "macro/twice", "macro/plus"]
    assert live.result("main") == 121


def test_a_file_that_comes_back_is_read_again(live, file):
    file.unlink()
    live.run()
    assert "No such file" in live.result("main").cause
    file.write_text("1")
    live.run()
    assert live.result("main") == 7


def test_undo_takes_a_fresh_stamp_and_runs_nothing(live):
    before = live.graph
    live.set("scaled", factor=4).run()
    stamp = live.updated_on("scaled")
    live.graph = before
    assert live.run() == []
    assert live.result("main") == 61
    assert live.updated_on("scaled") > stamp


def test_an_edit_leaves_the_stamps_upstream_and_aside_alone(live):
    before = live.updated_on("read"), live.updated_on("old")
    live.set("scaled", factor=4).run()
    assert (live.updated_on("read"), live.updated_on("old")) == before


def test_moving_renaming_or_stating_a_default_runs_nothing(live):
    live.graph = edits.rename(edits.move(live.graph, {"read": (5, 5)}), "main", "renamed")
    live.graph = macros.edit_at(
        live.graph, ["macro"], lambda g: edits.rename(g, "x", "input"), REGISTRY
    )
    assert live.set("old", b=0).run() == []
    assert live.result("main") == 61


def test_the_same_calls_outside_the_macro_share_its_results(live):
    live.node("twice", "scale", x="@scaled").node("plus", "add", a="@twice", b=1)
    assert live.output("flat", "plus").run() == []
    assert live.result("flat") == 61


def test_twin_nodes_run_once(live):
    live.node("one", "add", a=9).node("two", "add", a=9).node("both", "add", a="@one", b="@two")
    assert len(live.output("sum", "both").run()) == 2
    assert live.result("sum") == 18
