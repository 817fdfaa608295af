import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy.engine.engine import Engine, output_address
from aflakpy.graph import grouping
from aflakpy.graph.rules import EditError, check_structure
from tests.support.toys import REGISTRY, Builder, doubler


def results(graph):
    evaluation = Engine(REGISTRY).evaluate(graph)
    return {node.name: evaluation.results[output_address(id)] for id, node in graph.outputs.items()}


def group(graph, ids):
    return grouping.group(graph, ids, grouping.new_about("Part"), REGISTRY)


def random_graph(rng):
    built, sources = Builder().value("x", 3).value("w", 5), ["x", "w"]
    for n in range(10):
        a, b = (f"@{rng.choice(sources)}" for _ in range(2))
        if n % 4 == 3:
            built.node(f"n{n}", doubler(), x=a if n == 3 else 1.5)
        else:
            built.node(f"n{n}", "add", a=a, b=b)
        sources.append(f"n{n}" + ".y" * (n % 4 == 3))
    for n, source in enumerate(rng.sample(sources, 4)):
        built.output(f"out{n}", source)
    return built.graph


@given(st.integers())
def test_grouping_and_ungrouping_change_no_result(seed):
    rng = random.Random(seed)
    graph = random_graph(rng)
    expected = results(graph)
    for _ in range(8):
        if graph.instances and rng.random() < 0.5:
            graph, _ = grouping.ungroup(graph, rng.choice(list(graph.instances)))
        else:
            try:
                graph, _ = group(graph, rng.sample(list(graph.nodes), 4))
            except EditError:
                continue
        check_structure(graph)
        assert results(graph) == expected
        assert [node.name for node in graph.parameters.values()] == ["x", "w"]


def test_ports_take_the_names_of_the_parameters_and_outputs_left_outside():
    built = Builder().value("seed", 3).node("a", "add", a="@seed", b="@seed").output("total", "a")
    graph, id = group(built.graph, built.graph.nodes)
    macro = graph.instances[id].macro
    assert [node.name for node in (*macro.parameters.values(), *macro.outputs.values())] == [
        "seed", "total",
    ]  # fmt: skip


def test_a_selection_with_a_gap_in_it_is_refused():
    built = Builder().node("a", "add").node("b", "add", a="@a").node("c", "add", a="@b")
    with pytest.raises(EditError, match="comes back into it"):
        group(built.graph, ["a", "c"])


def test_ungrouping_a_macro_that_only_passes_a_value_on_keeps_the_link():
    wire = Builder("Wire").value("x", None).output("y", "x").graph
    graph = Builder().value("x", 4).node("m", wire, x="@x").output("y", "m.y").graph
    assert results(grouping.ungroup(graph, "m")[0]) == {"y": 4}
