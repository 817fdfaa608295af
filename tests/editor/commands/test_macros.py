from dataclasses import replace

import pytest

from aflakpy.disk.settings import Settings
from aflakpy.editor.controls.rows import Listing
from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph import edits
from aflakpy.graph.model import About, Graph, Requirement, Transform
from aflakpy.library import macro_library
from aflakpy.library.publishing import publish
from tests.support.editing import result
from tests.support.toys import REGISTRY, Builder, doubler


def two_instances():
    built = Builder().value("x", 3).node("first", doubler(), x="@x")
    return built.node("second", doubler(), x="@first.y").output("y", "second.y").graph


def open_macro(hands, id):
    hands.drag(hands.canvas, hands.node(id), double=True)


def test_inside_a_macro_values_are_those_of_that_instance(edit):
    hands = edit(two_instances())
    open_macro(hands, "second")
    hands.select("twice")
    assert hands.settle().workspace.gallery.preview.picture.main.text == "14.0"
    assert hands.canvas.passed_in() == {"x": "from Add"}
    assert [item.label for item in hands.canvas.breadcrumb()] == ["Untitled", "Doubler"]


def test_an_edit_reaches_every_instance_until_one_is_made_unique(edit):
    hands = edit(two_instances())
    open_macro(hands, "first")
    hands.select("plus")
    hands.fill("b", 0)
    assert result(hands) == 12
    hands.key("Ctrl+Up")
    hands.choose("Macro", "Make unique")
    hands.key("Ctrl+Down")
    hands.select("plus")
    hands.fill("b", 10)
    assert result(hands) == 32


def test_undo_goes_back_to_where_the_edit_was_made(edit):
    hands = edit(two_instances())
    open_macro(hands, "first")
    hands.select("plus")
    hands.fill("b", 0)
    hands.key("Ctrl+Up", "Ctrl+Z")
    assert (hands.document.trail, result(hands)) == (("first",), 15)


def test_a_port_is_exposed_and_renamed_without_breaking_a_wire(edit):
    hands = edit(two_instances())
    open_macro(hands, "first")
    hands.select("twice")
    hands.choose("▾", "Make it a parameter", among=hands.inspector())
    hands.select("x")
    hands.fill("name", "seed")
    hands.key("Ctrl+Up")
    hands.canvas.toggle_fold("first")
    assert [s.port.name for s in hands.canvas.board.boxes["first"].inputs.values()] == [
        "seed", "factor",
    ]  # fmt: skip
    hands.fill("factor", 10)
    assert result(hands) == 63


def test_a_new_macro_gets_ports_for_what_was_left_unlinked(edit):
    hands = edit(Graph())
    hands.choose("Macro", "New macro")
    hands.key("Shift+A")
    hands.enter("scale")
    hands.key("Ctrl+Up")
    assert list(hands.canvas.board.boxes["macro"].inputs) == ["x"]


def test_an_exported_macro_is_imported_elsewhere_and_names_no_folder(edit, tmp_path):
    (tmp_path / "number.txt").write_text("5")
    built = Builder().node("read", "read", file=str(tmp_path / "number.txt"))
    hands = edit(built.node("m", doubler(), x="@read").output("y", "m.y").graph)
    hands.select("read", "m")
    hands.key("Ctrl+G")
    hands.choose("Macro", "Export macro…")
    hands.enter(tmp_path / "mine")
    hands.settle()
    assert tmp_path.name not in (tmp_path / "mine.aflakmacro").read_text()
    other = edit(Graph())
    other.choose("Macro", "Import macro…")
    other.enter(tmp_path / "mine.aflakmacro")
    assert other.settle().workspace.gallery.preview.picture.main.text == "11.0"


def test_a_trace_leads_down_into_the_macro_that_failed(edit):
    inner = Builder("Inner").value("x", None).node("flip", "invert", x="@x").output("y", "flip")
    outer = Builder("Outer").node("in", inner.graph, x=0).output("y", "in.y")
    hands = edit(Builder().node("out", outer.graph).output("y", "out.y").graph).settle()
    hands.key("Ctrl+T")
    rows = hands.viewer("y").rows()
    [trace] = [row for row in rows if isinstance(row, Listing)]
    hands.choose(trace.items[0].label, among=rows)
    assert trace.items[0].label == "in Outer > Inner > Invert"
    assert (hands.document.trail, hands.document.selection) == (("out", "in"), ("flip",))
    assert not hands.workspace.turnkey


def test_a_differing_import_asks_and_a_graph_keeps_its_version_until_updated(edit, tmp_path):
    macro_library.add(doubler())
    write_graph(edits.set_input(doubler(), "plus", "b", 0, REGISTRY), tmp_path / "new.aflakmacro")
    hands = edit(two_instances())
    hands.choose("Macro", "Import macro…")
    hands.enter(tmp_path / "new.aflakmacro")
    assert "~ plus: b: 1.0 -> 0.0" in hands.session.dialog.text
    hands.choose("Update mine")
    assert result(hands) == 15
    hands.select("first")
    hands.choose("Differs from the library…", among=hands.inspector())
    hands.choose("Update")
    assert result(hands) == 12


def test_a_macro_is_published_and_then_installed_from_the_palette(edit, tmp_path):
    hands = edit(two_instances())
    hands.choose("Macro", "Shared macros…")
    hands.settle().fill("Subscribe to", tmp_path)
    hands.settle().settle().key("Escape")
    hands.select("first")
    hands.choose("Macro", "Publish…")
    hands.choose(str(tmp_path))
    hands.settle()
    other = edit(Graph())
    other.key("Shift+A")
    other.enter("shared")
    other.settle().choose("Doubler ")
    assert other.graph.instances["doubler"].macro.revision == doubler().revision


def test_a_first_macro_is_published_without_subscribing(edit, tmp_path):
    hands = edit(two_instances())
    hands.select("first")
    hands.choose("Macro", "Publish…")
    hands.fill("Add", tmp_path)
    hands.key("Enter")
    assert not list(tmp_path.glob("*.aflakmacro"))
    hands.choose(str(tmp_path))
    hands.settle()
    [published] = map(read_graph, tmp_path.glob("*.aflakmacro"))
    assert published.revision == doubler().revision


def notices(hands):
    return " ".join(notice.text for notice in hands.session.notices)


def subscribe(folder):
    Settings(collections=[str(folder / "lost"), str(folder)]).save()


def doubler_adding(number, version):
    macro = edits.set_input(doubler(), "plus", "b", number, REGISTRY)
    return replace(macro, about=replace(macro.about, version=version))


def test_a_changed_macro_is_compared_and_published_only_under_a_new_version(edit, tmp_path):
    subscribe(tmp_path)
    publish(doubler_adding(1, "1.0"), str(tmp_path), REGISTRY, update=False)
    hands = edit(Builder().node("m", doubler_adding(5, "1.0"), x=1).graph)
    hands.select("m")
    hands.choose("Macro", "Compare with the collection…")
    assert "~ plus: b: 5.0 -> 1.0" in hands.settle().session.dialog.rows()[0].text
    hands.choose("Close")
    hands.choose("Macro", "Publish…")
    hands.choose(str(tmp_path))
    assert "version 1.0, and other content" in hands.settle().session.dialog.text
    hands.choose("Publish as 1.1")
    assert "It needs the pack toy." in notices(hands.settle())
    [published] = map(read_graph, tmp_path.glob("*.aflakmacro"))
    assert published.key == hands.graph.instances["m"].macro.key == doubler_adding(5, "1.1").key


@pytest.mark.parametrize(("own", "answer"), [(1, "Update"), (7, "Update mine")])
def test_the_library_is_updated_after_a_look_at_the_change(edit, tmp_path, own, answer):
    subscribe(tmp_path)
    publish(doubler_adding(1, "1"), str(tmp_path), REGISTRY, update=False)
    macro_library.add(doubler_adding(own, "1"))
    publish(doubler_adding(2, "2"), str(tmp_path), REGISTRY, update=False)
    hands = edit(Graph())
    hands.choose("Macro", "Update your library…")
    hands.settle().choose("Doubler")
    assert f"~ plus: b: {own}.0 -> 2.0" in hands.session.dialog.text
    hands.choose(answer)
    assert macro_library.entries()[-1].macro.key == doubler_adding(2, "2").key
    assert hands.session.dialog.rows()[0].text == "No collection has anything newer."


def test_installing_says_which_plugin_is_lacking(edit, tmp_path):
    subscribe(tmp_path)
    needs = (Requirement("lab", ("lab.gain",), plugin="mine.py"),)
    macro = Graph({"n": Transform("lab.gain", 1)}, About("Gain", uuid="g"), requires=needs)
    write_graph(macro, tmp_path / "gain.aflakmacro")
    hands = edit(Graph())
    hands.choose("Macro", "Shared macros…")
    hands.settle().choose("Gain ")
    assert "Get mine.py from the macro's author" in notices(hands)
    assert hands.graph.instances["gain"].macro.requires == needs
