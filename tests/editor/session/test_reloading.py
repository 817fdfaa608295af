"""Plug-ins are written, saved, broken and mended while the editor runs."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from aflakpy import AflakError, load_plugin, node_function
from aflakpy.editor.canvas.wiring import End
from aflakpy.editor.commands.new_node import starter
from aflakpy.editor.controls.rows import Note
from aflakpy.editor.session import reloading
from aflakpy.editor.session.document import Document
from aflakpy.editor.session.opening import document_for
from aflakpy.formats.document import dumps, loads, write_graph
from aflakpy.graph.model import Graph, Link
from aflakpy.graph.rules import check_structure
from aflakpy.packs.identity import digests_are_true
from aflakpy.packs.registry import Registry, installed
from aflakpy.run import disk_cache
from tests.support.agreement import assert_agree
from tests.support.editing import result
from tests.support.monkey import Monkey
from tests.support.toys import TOYS, Builder, until

PLUGIN = '''\
from typing import NamedTuple

from aflakpy import node
from helper import OFFSET

class Both(NamedTuple):
    total: float
    other: float

@node("mine.shift", version=1)
def shift(x: float, by: float = 0.0) -> Both:
    """Add."""
    return Both(x + by + OFFSET, 0.0)
'''
WAIT = """
import os, time
def wait(go=os.path.abspath("go")):
    while not os.path.exists(go):
        time.sleep(0.01)
"""


@pytest.fixture
def registry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (registry := Registry()).add(TOYS)
    return registry


@pytest.fixture
def hands(edit, registry):
    """An editor on y = 2 (2 x + by + OFFSET), which is 252."""
    Path("mine.py").write_text(PLUGIN), Path("helper.py").write_text("OFFSET = 100")
    load_plugin("mine.py", registry)
    built = Builder(registry=registry).value("x", 3).node("before", "scale", x="@x")
    built.node("shift", "mine.shift", x="@before", by=20).node("after", "scale", x="@shift.total")
    hands = edit(built.output("y", "after").node("loose", "mine.shift", x=1).graph, registry)
    assert result(hands) == 252
    return hands


def save(hands, name, text):
    revision = hands.session.registry.revision
    Path(name).write_text(text) if text is not None else Path(name).unlink()
    until(lambda: hands.update() or hands.session.registry.revision != revision)
    return result(hands)


def fault(hands, id="shift"):
    status = hands.workspace.statuses[id]
    return status.messages[0] if status.phase == "failed" else None


def idle(hands, seconds):
    end = time.monotonic() + seconds
    until(lambda: hands.update() or time.monotonic() > end)


def test_saving_a_plug_in_or_its_module_recomputes_what_follows_it(hands):
    assert save(hands, "helper.py", "OFFSET = 200") == 452
    assert hands.session.live.evaluation.executed == [("shift",), ("after",)]
    assert save(hands, "mine.py", PLUGIN.replace("+ by", "- by")) == 372
    assert save(hands, "mine.py", PLUGIN) == 452
    assert (hands.session.live.evaluation.executed, hands.document.dirty) == ([], False)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("mine.py", PLUGIN.replace("-> Both:", "-> Both"), "Line 11 of mine.py: SyntaxError"),
        ("mine.py", PLUGIN[:-12], "Line 13 of mine.py: SyntaxError"),
        ("mine.py", PLUGIN[:45], "Line 3 of mine.py: SyntaxError"),
        ("mine.py", PLUGIN + "raise SystemExit", "Line 14 of mine.py: SystemExit"),
        ("mine.py", PLUGIN + "raise KeyboardInterrupt", "Line 14 of mine.py: KeyboardInterrupt"),
        ("mine.py", PLUGIN.replace("x: float", "x"), "Line 10 of mine.py: TypeError"),
        ("mine.py", PLUGIN.replace("+ by", "+ bye"), "Line 13 of mine.py: NameError"),
        ("mine.py", PLUGIN.replace("return ", ""), "Line 10 of mine.py: This node returned"),
        ("mine.py", PLUGIN + PLUGIN.replace("def shift", "def two"), "Line 23 of mine.py: There"),
        ("mine.py", PLUGIN.replace("mine.shift", "toy.add"), "Line 10 of mine.py: There is"),
        ("mine.py", PLUGIN.replace("mine.shift", "mine.move"), "mine.py no longer has the node"),
        ("mine.py", PLUGIN.replace("by", "step"), "Line 10 of mine.py: This node no longer"),
        ("mine.py", PLUGIN.replace("total", "whole"), "Line 10 of mine.py: This node no longer"),
        ("mine.py", "", "mine.py failed to load: it declares no node"),
        ("mine.py", "\0" * 40, "mine.py failed to load"),
        ("mine.py", None, "mine.py failed to load"),
        ("helper.py", "\nOFFSET = 1 / 0", "Line 2 of helper.py: ZeroDivisionError"),
        ("helper.py", None, "Line 4 of mine.py: ModuleNotFoundError: No module named 'helper'"),
    ],
    ids=range(18),
)
def test_a_mistake_shows_on_the_node_and_loses_nothing(hands, monkeypatch, name, text, expected):
    monkeypatch.setattr(reloading, "GAP_PATIENCE", 0)
    graph, wires, good = hands.graph, set(hands.canvas.board.wires), Path(name).read_text()
    assert save(hands, name, text).cause
    assert fault(hands).startswith(expected)
    assert (hands.graph, set(hands.canvas.board.wires)) == (graph, wires)
    hands.select("shift")
    assert Note(fault(hands), "error") in hands.inspector()
    assert save(hands, name, good) == 252
    assert (fault(hands), hands.document.dirty, digests_are_true()) == (None, False, True)
    assert [notice for notice in hands.session.notices if notice.tone == "error"] == []


def test_a_node_that_nothing_needs_shows_a_mistake_too_and_so_does_its_macro(hands):
    hands.select("shift"), hands.key("Ctrl+G", "Escape")
    save(hands, "helper.py", "(")
    assert fault(hands, "loose") == fault(hands, "macro") != None  # noqa: E711


def test_the_line_of_an_error_follows_an_edit_above_it(hands):
    wrong = PLUGIN.replace("+ by", "/ 0")
    assert save(hands, "mine.py", wrong).cause.startswith("Line 13 ")
    assert save(hands, "mine.py", "# A comment\n" + wrong).cause.startswith("Line 14 ")


@pytest.mark.parametrize("gap", [Path.unlink, lambda path: path.write_text("")])
def test_a_file_that_is_briefly_gone_is_no_mistake(hands, monkeypatch, gap):
    monkeypatch.setattr(reloading, "GAP_PATIENCE", 60)
    gap(Path("mine.py")), idle(hands, 0.5)
    assert (fault(hands), hands.session.notices) == (None, ())
    assert save(hands, "mine.py", PLUGIN.replace("+ by", "")) == 212


def test_an_import_that_hangs_gives_way_to_the_next_save(hands, monkeypatch):
    monkeypatch.setattr(reloading, "LOAD_PATIENCE", 0.1)
    Path("helper.py").write_text(f"{WAIT}\nopen('hung', 'w').close()\nwait()\nOFFSET = 1")
    until(lambda: hands.update() or Path("hung").exists())
    assert save(hands, "helper.py", "OFFSET = 200") == 452
    Path("go").touch(), idle(hands, 0.3)
    assert result(hands) == 452


@pytest.mark.parametrize("is_on_path", [False, True])
def test_a_node_that_runs_across_a_reload_leaves_no_mixed_result(
    edit, registry, monkeypatch, is_on_path
):
    monkeypatch.setattr(disk_cache, "SLOW_SECONDS", 0)
    monkeypatch.setattr(disk_cache, "_BYTES_PER_SECOND", 1e15)
    monkeypatch.setattr(sys, "path", [*sys.path, *([str(Path.cwd())] if is_on_path else [])])
    text = f"""{WAIT}
from aflakpy import node

@node("mine.slow", version=1)
def slow() -> int:
    wait()
    import imported_late
    return imported_late.N
"""
    Path("mine.py").write_text(text), Path("imported_late.py").write_text("N = 1")
    load_plugin("mine.py", registry)
    hands = edit(Builder(registry=registry).node("n", "mine.slow").output("y", "n").graph, registry)
    [first] = until(lambda: list(hands.session.live.running.values()))
    Path("imported_late.py").write_text("N = 22")
    until(lambda: hands.update() or first.context.cancelled)
    Path("go").touch()
    assert result(hands) == 22
    idle(hands, 0.3)
    assert save(hands, "imported_late.py", "N = 1") == 1
    script = (
        "import aflakpy; aflakpy.load_plugin('mine.py'); print(aflakpy.load('g.aflak').run()['y'])"
    )
    write_graph(hands.graph, Path("g.aflak"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"
    sys.modules.pop("imported_late", None)


def test_what_a_renamed_port_had_is_moved_to_the_new_one(hands):
    renamed = PLUGIN.replace("by", "step").replace("total", "whole").replace("(x", "(start")
    save(hands, "mine.py", renamed)
    assert hands.canvas.board.wires[End("after", "x", True)].is_leftover
    hands.wire(hands.inlet("shift", "x"), hands.inlet("shift", "start"))
    hands.select("shift")
    hands.choose("Move to…", "step", among=hands.inspector())
    hands.choose("Move to…", "whole", among=hands.inspector())
    assert (result(hands), hands.canvas.board.boxes["shift"].has_leftovers) == (252, False)
    hands.key("Ctrl+Z")
    assert hands.canvas.board.boxes["shift"].has_leftovers
    hands.choose("Drop it", among=hands.inspector())
    assert hands.graph.nodes["after"].links == {}


def test_a_renamed_node_is_replaced_with_its_links_and_settings(hands):
    save(hands, "mine.py", PLUGIN.replace("mine.shift", "mine.move"))
    hands.select("shift")
    hands.choose("Replace with…", "mine.move", among=hands.inspector())
    assert (result(hands), hands.graph.nodes["loose"].type) == (252, "mine.move")


@pytest.mark.parametrize("old", ["by", "total", "mine.shift", "-> Both:"])
def test_a_graph_with_a_mistake_can_still_be_edited_and_saved(hands, old):
    save(hands, "mine.py", PLUGIN.replace(old, old + "_2").replace("(x", "(z"))
    hands.session.registry.loads.clear()  # so that no button opens a text editor
    monkey = Monkey(hands, len(old))
    for _ in range(200):
        monkey.act()
        check_structure(hands.document.root)
    saved = dumps(hands.document.whole, None)
    assert dumps(loads(saved, Path("/")), None) == saved


def test_a_new_version_is_migrated_as_an_edit(hands):
    migration = """
from aflakpy import migration
@migration("mine.shift", from_version=1, ports={"by": "step"})
def same(settings): return settings
"""
    assert (
        save(hands, "mine.py", PLUGIN.replace("by", "step").replace("=1", "=2") + migration) == 252
    )
    assert [step.label for step in hands.document.history.past] == ["Upgrade nodes"]


def test_a_setting_of_the_plug_in_s_own_type_takes_its_new_methods(edit, registry):
    text = '''
from dataclasses import dataclass
from aflakpy import node, value_type

@value_type("mine.Length")
@dataclass(frozen=True)
class Length:
    metres: float
    parse = classmethod(lambda cls, text: cls(float(text)))
    __str__ = lambda self: str(self.metres)
    area = lambda self: self.metres ** 2

@node("mine.area", version=1)
def area(side: Length) -> float:
    """Square it."""
    return side.area() if isinstance(side, Length) else -1.0
'''
    Path("mine.py").write_text(text), load_plugin("mine.py", registry)
    built = Builder(registry=registry).node("n", "mine.area", side="3").output("y", "n")
    assert result(hands := edit(built.graph, registry)) == 9
    assert save(hands, "mine.py", text.replace("** 2", "** 3")) == 27


def test_a_plug_in_that_failed_at_the_start_is_taken_up_once_it_is_mended(hands, edit):
    (registry := Registry()).add(TOYS)
    Path("helper.py").write_text("OFFSET = (")
    with pytest.raises(AflakError):
        load_plugin("mine.py", registry)
    later = edit(hands.graph, registry).settle()
    assert fault(later) == later.notice
    assert later.notice.startswith("Line 1 of helper.py")
    assert save(later, "helper.py", "OFFSET = 100") == 252


def test_a_node_may_move_to_another_plug_in_in_either_order(hands):
    Path("other.py").write_text(PLUGIN.replace("+ by", ""))
    hands.choose("Plug-ins", "Load a plug-in…"), hands.enter("other.py"), hands.settle()
    assert "already a node" in hands.notice
    assert save(hands, "mine.py", PLUGIN.replace("mine.shift", "mine.rest")) == 212
    hands.choose("Plug-ins", "other.py", "Unload")
    assert "--plugin" in result(hands).cause


def test_only_the_user_s_word_loads_a_plug_in_even_one_that_was_loaded_before(hands, edit):
    write_graph(hands.graph, Path("g.aflak"))
    hands.choose("Plug-ins", "mine.py", "Reload"), hands.settle()
    (registry := Registry()).add(TOYS)
    later = edit(document_for("g.aflak", registry))
    Path("mine.py").write_text(PLUGIN + "open('ran', 'w').close()")
    idle(later, 0.5), later.select("shift")
    assert ("--plugin" in result(later).cause, Path("ran").exists()) == (True, False)
    later.choose("Plug-ins", "Load again", str(Path("mine.py").absolute()))
    assert result(later) == 252


def test_a_new_node_is_written_loaded_and_linked_to_the_wire_that_was_dropped(edit, registry):
    registry.add(node.function for node in installed().all())
    built = Builder(registry=registry).node("read", "io.read_fits", file="sample:galaxy")
    Path("graphs").mkdir()
    hands = edit(
        Document(built.output("y", "read").graph, registry, Path("graphs/g.aflak").absolute())
    )
    cube = result(hands)
    hands.wire(hands.outlet("read"), hands.on_canvas(300, 300))
    hands.enter("new node"), hands.enter("Sky level"), hands.settle()
    assert hands.graph.nodes["sky_level"].links == {"data": Link("read", "result")}
    hands.fill("factor", 3), hands.settle()
    text = (file := Path("graphs/sky_level_node.py")).read_text()
    save(hands, file, text.replace("# variance=", "variance="))
    made = hands.workspace.gallery.preview.value
    assert_agree(made.data, 3 * cube.data)
    assert_agree(made.read_variance(), 9 * cube.read_variance())
    assert made.unit == cube.unit

    # A cube is lazy, so these are met by the viewer, and then by the next node.
    save(hands, file, text.replace("factor * pixels", "factor * pixel"))
    line = 1 + text[: text.index("factor * pixels")].count("\n")
    assert fault(hands, "sky_level").startswith(f"Line {line} of {file.name}: NameError")
    built.graph = hands.graph
    built.node("mean", "astro.band_mean", cube="@sky_level", band="1:9")
    hands.document.edit("Add", lambda _: built.set("y", value="@mean.image").graph)
    hands.key("Escape")
    assert result(hands).origin.path == ("mean",)
    assert fault(hands, "sky_level").startswith(f"Line {line} of {file.name}: NameError")


def test_a_new_node_replaces_no_file_and_takes_no_id_that_the_graph_uses(edit, registry):
    Path("my_node.py").write_text("mine")
    hands = edit(Graph(), registry)
    for _ in range(2):
        hands.choose("Plug-ins", "New node…"), hands.key("Enter"), hands.settle()
        hands.choose("Plug-ins", next(iter(registry.loads)).name, "Unload")
        Path("my_node_2.py").unlink(missing_ok=True)
    assert [node.type for node in hands.graph.nodes.values()] == [
        "mine.my_node_2",
        "mine.my_node_3",
    ]
    hands.choose("Plug-ins", "New node…"), hands.choose("Another file…"), hands.enter("my_node")
    assert ("exists" in hands.notice, Path("my_node.py").read_text()) == (True, "mine")


@pytest.mark.parametrize(
    "title", ["Hβ / Hδ", "3 Å clip", "class", "node", 'a "b" {c} \\', "名前", "numpy", "BPT class"]
)
def test_any_name_gives_a_node_with_that_title(edit, registry, title):
    hands = edit(Graph(), registry)
    hands.choose("Plug-ins", "New node…"), hands.enter(title), hands.settle()
    assert [box.title.lower() for box in hands.canvas.board.boxes.values()] == [title.lower()]
    assert not Path("numpy.py").exists()


@pytest.mark.parametrize("kind", ["Table", "Region", "float", "Quantity", "InputFile", "a.Thing"])
def test_a_starter_for_any_kind_of_wire_loads(registry, kind):
    Path("mine.py").write_text(starter("mine", "", kind))
    assert load_plugin("mine.py", registry) == ["mine.mine"]
    assert registry.find("mine.mine").inputs["data"].kind in (kind, "any", "object")


def test_a_node_s_function_follows_its_plug_in(hands, registry, monkeypatch):
    monkeypatch.setattr("aflakpy.packs.plugins.installed", lambda: registry)
    shift = node_function("mine.shift")
    save(hands, "helper.py", "OFFSET = 7")
    assert shift(1.0).total == 8
