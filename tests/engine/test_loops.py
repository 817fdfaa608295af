"""For each: every item is cached by itself and fails by itself."""

import threading
from dataclasses import replace

import pytest

from aflakpy import AflakError, Files, InputFile, Items, node
from aflakpy.engine.engine import Engine, output_address
from aflakpy.engine.faults import find_faults
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Address
from aflakpy.formats.document import dumps, loads
from aflakpy.graph import edits, loops
from aflakpy.graph.model import Instance
from aflakpy.graph.rules import WrongTypeError
from aflakpy.packs.registry import Registry
from aflakpy.run import disk_cache
from aflakpy.runtime.errors import Cancelled
from tests.support.toys import TOYS, Builder, doubler, gate, until

calls = []


@node("toy.note", version=1)
def note(x: float) -> float:
    """Say that it ran."""
    calls.append(x)
    return x


@node("toy.count", version=1)
def count(up_to: float) -> list[float]:
    """Make a list."""
    return [float(n) for n in range(int(up_to))]


@node("toy.names", version=1)
def names(text: str) -> list[object]:
    """Make a list of text."""
    return [text]


@node("toy.total", version=1)
def total(values: list[float]) -> float:
    """Add up a list."""
    return sum(value for value in values if value is not None)


(REGISTRY := Registry()).add([*TOYS, note, count, names, total])


@pytest.fixture(autouse=True)
def afresh():
    calls.clear(), gate.clear()


def builder(name=""):
    return Builder(name, REGISTRY)


def looping(built, id, macro, *each, **inputs):
    return built._add(id, Instance(macro, each=each)).set(id, **inputs)


def inverse():
    macro = builder("Inverse").value("x", None).value("factor", 1.0).node("note", "note", x="@x")
    macro.node("invert", "invert", x="@note").node("scale", "scale", x="@invert", factor="@factor")
    return macro.output("y", "scale").graph


def reading():
    macro = builder("Reading").value("file", None, "InputFile").node("read", "read", file="@file")
    return macro.node("note", "note", x="@read").output("y", "note").graph


def over(macro, *each, **inputs):
    return looping(builder(), "loop", macro, *each, **inputs).output("ys", "loop.y").graph


def run(graph, engine=None):
    evaluation = (engine or Engine(REGISTRY)).evaluate(graph)
    return evaluation.results[output_address("ys")], list(evaluation.warnings)


def files(folder, **contents):
    for name, content in contents.items():
        (folder / f"{name}.txt").write_text(str(content))
    return str(folder / "*.txt")


def test_a_failed_item_is_blank_and_says_why_while_the_others_go_on():
    values, warnings = run(over(inverse(), "x", x="2, 0, 4"))
    assert (values, values.errors) == ([0.5, None, 0.25], ["", "Zero has no inverse.", ""])
    assert (values.name, values.sources) == ("y", {"x": [2.0, 0.0, 4.0]})
    assert warnings == ["Failed on 0: Zero has no inverse."]


def test_a_loop_fails_if_all_its_items_do():
    failure, _ = run(over(inverse(), "x", x="0, 0"))
    assert failure.cause == "All 2 items failed. The first, 0: Zero has no inverse."


def test_only_new_items_are_computed_wherever_they_come():
    engine = Engine(REGISTRY)
    run(over(inverse(), "x", x="1..3"), engine)
    assert run(over(inverse(), "x", x="4, 2, 1"), engine)[0] == [0.25, 0.5, 1]
    assert calls == [1, 2, 3, 4]


def test_a_change_late_in_the_macro_keeps_each_item_s_earlier_steps():
    engine = Engine(REGISTRY)
    run(over(inverse(), "x", x="1, 2"), engine)
    assert run(over(inverse(), "x", x="1, 2", factor=4), engine)[0] == [4, 2]
    assert calls == [1, 2]


def test_a_computed_list_that_grows_computes_only_its_new_items():
    def graph(length):
        built = builder().node("count", "count", up_to=length).node("two", "add", a=2)
        looping(built, "loop", inverse(), "x", x="@count", factor="@two")
        return built.output("ys", "loop.y").graph

    engine = Engine(REGISTRY)
    assert run(graph(3), engine)[0] == [None, 2, 1]
    assert run(graph(5), engine)[0] == [None, 2, 1, 2 / 3, 0.5]
    assert calls == [0, 1, 2, 3, 4]
    assert run(graph(0), engine)[0] == []


def test_files_that_come_go_and_change_are_seen(tmp_path):
    graph, engine = over(reading(), "file", file=files(tmp_path, b=2, a=1)), Engine(REGISTRY)
    assert run(graph, engine)[0].labels == ["a.txt", "b.txt"]
    files(tmp_path, c=3, a=10), (tmp_path / "b.txt").unlink()
    assert engine.snapshot(graph).files_changed() is False
    assert run(graph, engine)[0] == [10, 3]
    assert calls == [1, 2, 10, 3]


def test_a_file_that_the_macro_itself_names_is_watched(tmp_path):
    files(tmp_path, offset=1)
    macro = (
        builder("Offset").value("x", None).node("read", "read", file=str(tmp_path / "offset.txt"))
    )
    graph = over(
        macro.node("add", "add", a="@x", b="@read").output("y", "add").graph, "x", x="1, 2"
    )
    assert run(graph, engine := Engine(REGISTRY))[0] == [2, 3]
    files(tmp_path, offset=10)
    assert run(graph, engine)[0] == [11, 12]


def test_a_pattern_that_matches_nothing_is_a_fault_until_it_does(tmp_path):
    graph, engine = over(reading(), "file", file=files(tmp_path)), Engine(REGISTRY)
    assert run(graph, engine)[0].cause == f"No file matches {tmp_path}/*.txt."
    assert "No file matches" in find_faults(graph, REGISTRY)[0]
    files(tmp_path, a=1)
    assert run(graph, engine)[0] == [1]


def test_an_item_that_the_machine_failed_is_tried_again_and_so_is_what_follows(
    tmp_path, monkeypatch
):
    built = looping(builder(), "loop", reading(), "file", file=files(tmp_path, a=1, b=2))
    graph, engine = (
        built.node("sum", "total", values="@loop.y").output("ys", "sum").graph,
        Engine(REGISTRY),
    )
    with monkeypatch.context() as patch:
        read = type(tmp_path).read_text
        patch.setattr(type(tmp_path), "read_text", lambda p: read(p if p.stem == "a" else p / "x"))
        assert run(graph, engine)[0] == 1
    assert run(graph, engine)[0] == 3


def test_another_process_finds_the_items_on_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "SLOW_SECONDS", 0)
    monkeypatch.setattr(disk_cache, "_BYTES_PER_SECOND", 1e15)
    saving, cache = disk_cache.DiskCache.save, disk_cache.DiskCache(tmp_path / "cache", 1 << 20)
    is_items = lambda outcome: all(" " in port for port in outcome.outputs)  # noqa: E731
    monkeypatch.setattr(
        cache, "save", lambda key, made: is_items(made) and saving(cache, key, made)
    )
    graph = over(reading(), "file", file=files(tmp_path, a=1, b=2))
    run(graph, Engine(REGISTRY, disk=cache))
    files(tmp_path, c=3)
    assert run(graph, Engine(REGISTRY, disk=cache))[0] == [1, 2, 3]
    assert calls == [1, 2, 3]


def test_several_lists_go_in_step():
    values, _ = run(over(inverse(), "x", "factor", x="1, 2", factor="10, 30"))
    assert (values, values.labels) == ([10, 15], ["1, 10", "2, 30"])
    failure, _ = run(over(inverse(), "x", "factor", x="1, 2", factor="1..3"))
    assert '"x" has 2 and "factor" has 3' in failure.cause


def test_a_second_loop_keeps_the_first_s_items_and_failures():
    built = looping(builder(), "first", inverse(), "x", x="0, 4")
    values, _ = run(
        looping(built, "next", doubler(), "x", x="@first.y").output("ys", "next.y").graph
    )
    assert (values, values.sources) == ([None, 1.5], {"x": [0.0, 4.0]})
    assert values.errors[0] == "Zero has no inverse."


def test_loops_nest():
    row = looping(builder("Row").value("k", None), "loop", inverse(), "x", x="1, 2", factor="@k")
    graph = over(row.output("y", "loop.y").graph, "k", k="2, 4")
    assert run(graph)[0] == [[2, 1], [4, 2]]
    shown = loops.showing(graph, {("loop",): 1, ("loop", "loop"): 1})
    inner = Address(("loop", "loop", "scale"), "result")
    assert Engine(REGISTRY).evaluate(shown, [inner]).results[inner] == 2


def test_the_item_that_is_shown_shares_the_loop_s_results():
    graph, engine = over(inverse(), "x", x="1, 2, 4"), Engine(REGISTRY)
    run(graph, engine)
    inner = Address(("loop", "invert"), "result")
    for index, expected in (1, 0.5), (99, 0.25):
        evaluation = engine.evaluate(
            loops.showing(graph, {("loop",): index}), [inner, output_address("ys")]
        )
        assert (evaluation.results[inner], evaluation.executed) == (expected, [])


def test_an_output_that_nothing_uses_costs_nothing_and_fails_nothing():
    macro = builder("Two").value("x", None).node("invert", "invert", x="@x")
    graph = over(macro.output("y", "x").output("other", "invert").graph, "x", x="0, 2")
    assert run(graph) == ([0, 2], [])
    other = Address(("loop",), "other")
    assert Engine(REGISTRY).evaluate(graph, [other]).results[other] == [None, 0.5]


def test_text_from_a_node_never_names_a_file(tmp_path):
    files(tmp_path, secret=1)
    built = builder().node("names", "names", text=str(tmp_path / "secret.txt"))
    graph = looping(built, "loop", reading(), "file", file="@names").output("ys", "loop.y").graph
    assert "not text that a node has made" in run(graph)[0].cause
    inner = Address(("loop", "read"), "result")
    assert isinstance(Engine(REGISTRY).evaluate(graph, [inner]).results[inner], Failure)


def test_cancelling_a_loop_stops_the_node_that_is_running():
    macro = (
        builder("Slow")
        .value("x", None)
        .node("note", "note", x="@x")
        .node("wait", "wait", x="@note")
    )
    graph, contexts = over(macro.output("y", "wait").graph, "x", x="1, 2"), []
    threading.Thread(
        target=lambda: until(lambda: calls) and setattr(contexts[0], "cancelled", True)
    ).start()
    with pytest.raises(Cancelled):
        Engine(REGISTRY).evaluate(graph, watcher=lambda _, context: contexts.append(context))
    assert calls == [1]


def test_a_list_does_not_fit_a_single_value_nor_one_of_another_kind():
    built = looping(builder(), "loop", inverse(), "x", x="1").node("add", "add")
    with pytest.raises(WrongTypeError, match="Gather it first"):
        built.set("add", a="@loop.y")
    with pytest.raises(WrongTypeError):
        looping(built, "files", reading(), "file", file="@loop.y")


def test_a_saved_loop_opens_whole_with_its_pattern_beside_it(tmp_path):
    graph = over(reading(), "file", file=f"{tmp_path}/cubes/*.txt | {tmp_path}/one.txt")
    opened = loads(content := dumps(graph, tmp_path), tmp_path / "moved")
    assert b'"format_version": 2' in content
    moved = Files.parse(f"{tmp_path}/moved/cubes/*.txt | {tmp_path}/moved/one.txt")
    assert opened == edits.with_node(
        graph, "loop", replace(graph.nodes["loop"], settings={"file": moved})
    )
    with pytest.raises(AflakError, match='no input "lost"'):
        loads(content.replace(b'"each": [\n          "file"', b'"each": ["lost"'), tmp_path)


def test_namesakes_are_told_apart_by_their_folders():
    items = Items.of([InputFile(f"/data/{name}") for name in ("a/cube.fits", "b/cube.fits")])
    assert items.labels == ["a/cube.fits", "b/cube.fits"]
