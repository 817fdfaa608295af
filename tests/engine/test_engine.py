import itertools
import sys
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import InputFile, node
from aflakpy.engine.engine import Engine, output_address
from aflakpy.engine.faults import find_faults
from aflakpy.engine.outcome import Failure, Outcome
from aflakpy.engine.store import Store
from aflakpy.graph import edits
from aflakpy.graph.model import Graph, Link, Output, Transform
from aflakpy.packs.registry import Registry
from tests.support.random_edits import FAILED, by_recursion, random_edit, starting_graph
from tests.support.toys import REGISTRY, Builder, add, zeros


def results(engine, graph):
    found = engine.evaluate(graph).results
    return {id: found[output_address(id)] for id in graph.outputs}


def plainly(found):
    return {id: FAILED if isinstance(value, Failure) else value for id, value in found.items()}


@given(st.integers(0, 10**9), st.sampled_from([0, 5_000, 10**8]))
def test_after_any_edits_the_cached_result_equals_a_fresh_one(tmp_path_factory, seed, budget):
    random, file = Random(seed), tmp_path_factory.mktemp("input") / "number"
    file.write_text("1")
    engine, history = Engine(REGISTRY, budget=budget), [starting_graph(file)]
    for _ in range(40):
        roll = random.random()
        if roll < 0.04:
            file.write_text(str(random.randint(0, 9)))
        elif roll < 0.2:
            history.append(random.choice(history))
        else:
            history.append(random_edit(history[-1], random))
        cached = plainly(results(engine, history[-1]))
        assert cached == plainly(results(Engine(REGISTRY), history[-1]))
        assert cached == by_recursion(history[-1])
        assert engine.store.used <= budget


def test_a_chain_far_deeper_than_the_recursion_limit_evaluates_and_fails_cleanly():
    length = max(5000, sys.getrecursionlimit() * 2)
    nodes = {"end": Output("end", {"value": Link(f"n{length}", "result")})}
    for n in range(length, 0, -1):
        nodes[f"n{n}"] = Transform("toy.add", 1, {"b": 1.0}, {"a": Link(f"n{n - 1}", "result")})
    engine = Engine(REGISTRY)
    assert results(engine, Graph(nodes | {"n0": Transform("toy.add", 1)})) == {"end": length}
    failure = results(engine, Graph(nodes | {"n0": Transform("toy.invert", 1)}))["end"]
    assert len(failure.chain) == length + 1
    assert len(str(failure).splitlines()) < 10


def test_a_failure_names_its_macros_and_nodes_while_other_branches_go_on():
    inner = Builder("Inner").value("x", None).node("flip", "invert", x="@x").output("y", "flip")
    outer = Builder("Outer").node("inner", inner.graph, x=0).output("y", "inner.y")
    built = Builder().node("outer", outer.graph).node("after", "scale", x="@outer.y")
    built.output("bad", "after").node("fine", "add", a=1).output("good", "fine")
    found = results(Engine(REGISTRY), built.graph)
    assert found["good"] == 1
    assert found["bad"].origin.path == ("outer", "inner", "flip")
    assert str(found["bad"]).splitlines() == [
        "Zero has no inverse.",
        "  in Outer > Inner > Invert [flip]",
        "  needed by Scale [after]",
    ]


def test_what_only_a_failed_node_needed_is_not_computed():
    built = Builder().node("bad", "invert").node("other", "add", a=1)
    built.node("sum", "add", a="@bad", b="@other").output("out", "sum")
    assert Engine(REGISTRY).evaluate(built.graph).executed == [("bad",)]


@pytest.mark.parametrize(("error", "calls"), [(MemoryError, 2), (ValueError, 1), (SystemExit, 1)])
def test_only_a_failure_of_the_machine_is_tried_again(error, calls):
    counter = itertools.count()

    @node("toy.fail", version=1)
    def fail() -> float:
        next(counter)
        raise error

    registry = Registry()
    registry.add([fail])
    graph = Builder(registry=registry).node("n", "fail").output("out", "n").graph
    engine = Engine(registry)
    cause = "not enough memory" if error is MemoryError else error.__name__
    assert [cause in results(engine, graph)["out"].cause for _ in range(2)] == [True, True]
    assert next(counter) == calls


def test_a_file_that_changes_while_a_node_reads_it_is_an_error_not_a_result(tmp_path):
    @node("toy.race", version=1)
    def race(file: InputFile) -> str:
        old = file.path.read_text()
        file.path.write_text("new")
        return old

    (tmp_path / "file").write_text("old")
    registry = Registry()
    registry.add([race])
    built = Builder(registry=registry).node("n", "race", file=tmp_path / "file").output("out", "n")
    assert "changed on disk" in results(Engine(registry), built.graph)["out"].cause


def test_a_warning_survives_caching():
    built = Builder().node("n", "doubt").node("after", "add", a="@n").output("out", "after")
    engine = Engine(REGISTRY)
    assert [list(engine.evaluate(built.graph).warnings) for _ in range(2)] == [
        ["A unit was assumed."]
    ] * 2


def test_a_new_version_or_new_source_changes_the_fingerprint():
    def fingerprint(function, digest):
        registry = Registry()
        registry.add([function], digest=digest)
        return Engine(registry).snapshot(Builder().node("n", "add").graph).fingerprints["n",]

    @node("toy.add", version=2)
    def newer(a: float = 0.0, b: float = 0.0) -> float:
        return a + b

    assert fingerprint(add, "one") == fingerprint(add, "one")
    assert len({fingerprint(add, "one"), fingerprint(add, "two"), fingerprint(newer, "one")}) == 3


def test_the_store_evicts_what_is_cheapest_to_recompute_per_byte():
    store = Store(budget=35_000)
    for name, size, seconds in [("slow", 10_000, 9), ("quick", 10_000, 1), ("small", 100, 1)]:
        store.put(name, Outcome({"result": zeros(size)}, seconds))
    store.put("new", Outcome({"result": zeros(15_000)}, 5))
    store.put("too large", Outcome({"result": zeros(40_000)}, 1000))
    names = ["slow", "quick", "small", "new", "too large"]
    assert [name for name in names if store.peek(name)] == ["slow", "small", "new"]


def test_a_costly_value_that_is_never_used_again_leaves_in_the_end():
    store = Store(budget=25_000)
    store.put("slow", Outcome({"result": zeros(10_000)}, 10))
    for n in range(30):
        store.put(str(n), Outcome({"result": zeros(10_000)}, 1))
    assert store.peek("slow") is None


def test_faults_are_found_without_computing(tmp_path):
    built = Builder().node("bare", "scale").node("read", "read", file=tmp_path / "absent")
    built.node("text", "shout").node("sum", "add").node("slow", "wait")
    graph = edits.add(built.graph, "out", Output("out"))
    graph = edits.add(graph, "alien", Transform("other.thing", 1))
    mistyped = replace(graph.nodes["sum"], links={"a": Link("text", "result")})
    faults = "\n".join(find_faults(edits.with_node(graph, "sum", mistyped), REGISTRY))
    for cause in ('"x" has no value', "does not exist", "Nothing is linked", "other.thing", "str"):
        assert cause in faults
    assert len(faults.splitlines()) == 5
