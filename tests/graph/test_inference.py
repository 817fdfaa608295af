"""Links are checked before anything runs, through nodes that keep axes and through macros."""

from dataclasses import replace

import pytest

from aflakpy import AflakError, Cube
from aflakpy.engine.faults import find_faults
from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph import edits, grouping, macros
from aflakpy.graph.inference import Inference
from aflakpy.graph.interface import interface_of
from aflakpy.graph.model import Link
from aflakpy.graph.rules import WrongTypeError
from aflakpy.library.bundled import built_in_macros, sample_graphs
from aflakpy.packs.registry import installed
from aflakpy.types.ports import PortType, Range
from tests.support import commands
from tests.support.toys import Builder


def with_a_map():
    built = Builder(registry=installed()).node("read", "io.read_fits", file="sample:galaxy")
    return built.node("mean", "astro.band_mean", cube="@read", band="10:20")


def smoother(depth=1):
    inner = smoother(depth - 1) if depth > 1 else "array.smooth"
    built = Builder(f"Smoother {depth}", installed()).value("array", None, "Array")
    return built.node("step", inner, array="@array").output("result", "step").graph


def forced(graph, id, port, source):
    """As 0.1.0 would have linked it."""
    node = graph.nodes[id]
    return edits.with_node(graph, id, replace(node, links={**node.links, port: Link(*source)}))


@pytest.mark.parametrize(("type", "port"), [("astro.band_mean", "cube"), ("astro.moments", "data")])
def test_a_map_is_refused_by_a_cube_s_port_with_the_reason(type, port):
    with pytest.raises(WrongTypeError, match=r'first spectral\), but "Band mean" gives .*two axes'):
        with_a_map().node("next", type, **{port: "@mean.image"})


@pytest.mark.parametrize(
    "between", ["array.smooth", smoother(), smoother(3)], ids=["node", "macro", "nested"]
)
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_axes_are_followed_whichever_link_is_made_first(between, order):
    built = with_a_map().node("smooth", between).node("moments", "astro.moments")
    first, last = [("smooth", {"array": "@mean.image"}), ("moments", {"data": "@smooth"})][::order]
    built.set(first[0], **first[1])
    with pytest.raises(WrongTypeError, match='"data" of "Moments'):
        built.set(last[0], **last[1])
    built.set("smooth", array="@read").set("moments", data="@smooth")
    assert not find_faults(built.graph, installed())


def test_a_macro_refuses_what_a_node_inside_it_cannot_take():
    inner = Builder("Width", installed()).value("cube", None, "Array")
    inner.node("smooth", "array.smooth", array="@cube").node("m", "astro.moments", data="@smooth")
    built = with_a_map().node("macro", inner.output("y", "m.moment0").graph)
    with pytest.raises(WrongTypeError, match="Further on"):
        built.set("macro", cube="@mean.image")


def test_an_edit_inside_a_macro_may_not_break_a_link_outside():
    built = with_a_map().node("macro", smoother(), array="@read")
    graph = built.node("moments", "astro.band_mean", cube="@macro").graph

    def to_a_map(macro):
        (inner := Builder(registry=installed())).graph = macro
        return (
            inner.node("mean", "astro.band_mean", cube="@array")
            .set("result", value="@mean.image")
            .graph
        )

    with pytest.raises(WrongTypeError, match="outside the macro"):
        macros.edit_at(graph, ["macro"], to_a_map, installed())


def test_a_map_stretched_over_a_cube_is_a_cube():
    built = with_a_map().node("crop", "astro.crop_band", data="@read")
    built.node("sum", "array.arithmetic", a="@mean.image", b="@crop")
    assert built.node("moments", "astro.moments", data="@sum").graph.nodes["moments"].links


def test_a_setting_decides_the_axes_and_a_change_to_it_is_a_fault():
    built = with_a_map().node("crop", "astro.crop_band", data="@read")
    built.node("cube", "array.section", cube="@crop").node(
        "sum", "array.collapse", array="@crop", over="x"
    )
    built.node("plane", "array.plane", array="@crop").node("noise", "astro.noise", data="@sum")
    with pytest.raises(WrongTypeError):
        built.set("noise", data="@plane")
    [fault] = Inference(built.set("sum", over="planes").graph, installed()).faults()
    assert (fault.path, fault.port) == (("noise",), "data")


def test_an_old_graph_with_such_a_link_opens_and_check_names_the_fault(tmp_path):
    built = with_a_map().node("macro", smoother(2), array="@mean.image").node("m", "astro.moments")
    write_graph(
        forced(built.output("y", "m.moment0").graph, "m", "data", ("macro", "result")),
        path := tmp_path / "old.aflak",
    )
    assert read_graph(path).nodes["m"].links == {"data": Link("macro", "result")}
    done = commands.aflakpy("check", path)
    assert (done.status, done.err.count("takes Array"), "[m]" in done.err) == (1, 1, True)


def test_no_bundled_graph_has_a_link_that_cannot_fit():
    paths = [*sample_graphs().values(), *built_in_macros().values()]
    assert [f for path in paths for f in Inference(read_graph(path), installed()).faults()] == []


def test_an_exposed_setting_keeps_its_choices_range_and_unit_at_any_depth(tmp_path):
    registry, graph, id = installed(), with_a_map().node("fit", "astro.fit_lines").graph, "fit"
    graph = edits.add(graph, "sum", edits.new_transform("array.collapse", registry))
    graph = replace(graph, about=grouping.new_about("Inner"))
    for node, port in (("fit", "max_velocity"), ("fit", "degree"), ("sum", "over")):
        graph = macros.expose(graph, node, port, registry)
    outer = Builder("Outer", registry).node(id, graph).graph
    for port in ("max_velocity", "degree", "over"):
        outer = macros.expose(outer, id, port, registry)
    write_graph(Builder(registry=registry).node("m", outer).graph, tmp_path / "g.aflak")
    root = read_graph(tmp_path / "g.aflak")
    ports, declared = interface_of(root, "m", registry).inputs, registry.find("astro.fit_lines")
    assert (ports["max_velocity"].type.unit, ports["over"].type.choices[0]) == ("km/s", "planes")
    [limits] = ports["degree"].type.constraints
    assert (type(limits), (limits,)) == (Range, declared.inputs["degree"].type.constraints)
    for port, value in (("degree", 999), ("over", "sideways")):
        with pytest.raises(AflakError, match="must be"):
            edits.set_input(root, "m", port, value, registry)


@pytest.mark.parametrize(("over", "fits"), [(None, False), ("planes", False), ("x", True)])
def test_a_setting_that_is_exposed_on_a_macro_still_decides_the_axes(over, fits):
    inner = Builder("Sum", installed()).value("array", None, "Array").value("over", "planes", "str")
    inner.node("sum", "array.collapse", array="@array", over="@over").output("result", "sum")
    built = Builder(registry=installed()).value("cube", None, "Array")
    built.node("sum", inner.graph, array="@cube", **({"over": over} if over else {}))
    graph = built.node("moments", "astro.moments").graph
    inference = Inference(graph, installed(), {"cube": PortType.from_annotation(Cube)})
    refusal = inference.link_refusal(Link("sum", "result"), "moments", "data")
    assert (refusal is None) == fits
