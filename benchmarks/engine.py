"""What the engine itself costs on large graphs."""

import statistics

import aflakpy
from aflakpy.graph.model import Graph, Link, Output, Transform, Value
from aflakpy.packs.registry import Registry
from benchmarks.harness import Figure, seconds


@aflakpy.node("bench.increment", version=1)
def increment(x: int) -> int:
    return x + 1


def chain(length):
    nodes = {"n0": Value("int", 0, "start")}
    for n in range(1, length + 1):
        nodes[f"n{n}"] = Transform("bench.increment", 1, links={"x": Link(f"n{n - 1}", "result")})
    nodes["end"] = Output("end", {"value": Link(f"n{length}", "result")})
    registry = Registry()
    registry.add([increment])
    return aflakpy.Analysis(Graph(nodes), registry)


def measure():
    analysis = chain(1000)
    assert analysis.run()["end"] == 1000
    again = statistics.median(seconds(analysis.run) for _ in range(200))
    yield Figure("An unchanged 1,000-node graph", again * 1e3, "ms", at_most=1)

    analysis = chain(5000)
    first = seconds(analysis.run)
    assert analysis.run()["end"] == 5000
    yield Figure("A 5,000-node chain, from nothing", first * 1e3, "ms")
