from aflakpy.graph import queries
from tests.support.toys import Builder


def diamond():
    built = Builder().node("top", "add").node("left", "add", a="@top").node("long", "add", a="@top")
    built.node("right", "add", a="@long").node("end", "add", a="@left", b="@right")
    return built.output("out", "end").node("spare", "add", a="@top").graph


def test_paths_and_descendants_follow_the_links():
    graph = diamond()
    assert queries.path_between(graph, "top", "out") == ["top", "left", "end", "out"]
    assert queries.path_between(graph, "left", "right") is None
    assert queries.downstream(graph, "long") == {"right", "end", "out"}
    assert queries.passed_between(graph, {"long", "end"}) == ["right"]


def test_each_node_is_in_the_layer_before_the_first_that_needs_it():
    assert queries.layers(diamond()) == [
        ["top"], ["long"], ["left", "right"], ["end", "spare"], ["out"],
    ]  # fmt: skip
