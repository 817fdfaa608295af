from dataclasses import replace

import pytest

from aflakpy.graph import edits, macros
from aflakpy.graph.interface import interface_of
from aflakpy.graph.model import Instance, Output
from aflakpy.graph.rules import CycleError, EditError, MacroRecursionError, WrongTypeError
from tests.support.toys import REGISTRY, Builder, doubler, link


def inside(graph, path, edit):
    return macros.edit_at(graph, path, edit, REGISTRY)


def test_a_link_that_closes_a_loop_is_refused_and_the_loop_named():
    built = Builder().node("a", "add").node("b", "add", a="@a").node("c", "add", a="@b")
    with pytest.raises(CycleError, match="a -> b -> c -> a"):
        built.set("a", b="@c")
    with pytest.raises(CycleError):
        built.set("a", b="@a")


def test_a_link_of_the_wrong_type_is_refused_and_both_types_named():
    built = Builder().node("text", "shout").node("sum", "add").node("macro", doubler())
    with pytest.raises(WrongTypeError, match='"a" of "Add" takes float, but "Shout" gives str'):
        built.set("sum", a="@text")
    with pytest.raises(WrongTypeError):
        built.set("macro", x="@text")
    with pytest.raises(WrongTypeError):
        built.set("text", text="@macro.y")


def test_a_whole_number_may_feed_a_float():
    built = Builder().value("n", 2, "int").node("sum", "add", a="@n")
    assert built.graph.nodes["sum"].links == {"a": link("n")}


@pytest.mark.parametrize(
    ("type", "setting", "cause"),
    [
        ("scale", {"factor": 101}, "must be -100 to 100"),
        ("scale", {"factor": "two"}, '"two" is not a number'),
        ("scale", {"factor": True}, "expected a number"),
        ("shout", {"how": "loud"}, "one of upper, title"),
        ("shout", {"volume": 1}, "no setting"),
    ],
)
def test_a_bad_setting_is_refused(type, setting, cause):
    with pytest.raises(EditError, match=cause):
        Builder().node("n", type, **setting)


def test_removing_a_node_removes_its_links_and_leaves_the_old_graph_whole():
    before = Builder().node("a", "add").node("b", "add", a="@a").graph
    after = edits.remove(before, ["a"])
    assert (list(after.nodes), after.nodes["b"].links) == (["b"], {})
    assert list(after.layout.positions) == ["b"]
    assert before.nodes["b"].links == {"a": link("a")}


@pytest.mark.parametrize("name", ["../x", "a/b", "a=b", ".hidden", "", "x" * 65, "MAP", "a\n"])
def test_an_output_name_must_be_a_safe_and_distinct_file_name(name):
    with pytest.raises(EditError):
        edits.add(Builder().node("n", "add").output("map", "n").graph, "new", Output(name))


def test_a_macro_cannot_come_to_contain_itself_at_any_depth():
    middle = Builder("Middle").node("inner", doubler()).graph
    outer = Builder("Outer").node("middle", middle).graph
    root = Builder().node("outer", outer).graph
    for macro in (doubler(), middle, outer):
        with pytest.raises(MacroRecursionError):
            inside(
                root,
                ["outer", "middle", "inner"],
                lambda g, m=macro: edits.add(g, "m", Instance(m)),
            )


def test_renaming_a_port_breaks_no_wire():
    root = Builder().node("a", "add").node("m", doubler(), x="@a").output("out", "m.y").graph
    root = inside(root, ["m"], lambda g: edits.rename(edits.rename(g, "x", "in"), "y", "out"))
    interface = interface_of(root, "m", REGISTRY)
    assert (interface.inputs["x"].name, interface.outputs["y"].name) == ("in", "out")
    assert (root.nodes["m"].links, root.nodes["out"].links) == (
        {"x": link("a")},
        {"value": link("m.y")},
    )


def test_removing_a_port_drops_the_wires_to_it():
    root = Builder().node("a", "add").node("m", doubler(), x="@a").output("out", "m.y").graph
    root = inside(root, ["m"], lambda g: edits.remove(g, ["x", "y"]))
    assert root.nodes["m"].links == root.nodes["out"].links == {}


def test_an_edit_that_would_mistype_a_wire_outside_the_macro_is_refused():
    macro = Builder("M").node("n", "add").node("text", "shout").output("y", "n").graph
    root = Builder().node("m", macro).node("after", "add", a="@m.y").graph
    with pytest.raises(WrongTypeError, match="outside the macro"):
        inside(root, ["m"], lambda g: edits.connect(g, link("text"), "y", "value", REGISTRY))


def test_two_revisions_of_a_macro_live_side_by_side():
    newer = edits.set_input(doubler(), "plus", "b", 9, REGISTRY)
    root = Builder().node("old", doubler()).node("new", newer).graph
    root = inside(root, ["new"], lambda g: edits.set_input(g, "plus", "b", 10, REGISTRY))
    assert [root.nodes[id].macro.nodes["plus"].settings["b"] for id in ("old", "new")] == [1, 10]


def test_a_revision_ignores_the_layout_but_not_the_description():
    macro = doubler()
    assert edits.move(macro, {"x": (9, 9)}).revision == macro.revision
    assert replace(macro, about=replace(macro.about, author="A")).revision != macro.revision


def test_an_input_with_no_value_gets_a_port_by_itself_and_others_on_request():
    macro = macros.expose_missing(Builder("M").node("n", "scale").graph, REGISTRY)
    assert [(p.name, p.value) for p in macro.parameters.values()] == [("x", None)]
    macro = macros.expose(macro, "n", "factor", REGISTRY)
    assert macro.parameters["factor"].value == 2.0
    assert macro.nodes["n"].links == {"x": link("x"), "factor": link("factor")}
