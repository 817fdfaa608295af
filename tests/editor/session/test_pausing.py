import subprocess
import sys

import pytest

from aflakpy.editor.session import recovery
from aflakpy.editor.session.document import Document
from aflakpy.engine.engine import output_address
from aflakpy.formats.document import read_graph, write_graph
from aflakpy.graph import edits
from tests.support.outside import ROOT
from tests.support.toys import REGISTRY, Builder, gate, until

OUT = output_address("out")

DYING = """
import os, sys, time
from pathlib import Path
from aflakpy import node
from aflakpy.editor.session.document import Document
from aflakpy.editor.workspace import Workspace
from aflakpy.formats.document import read_graph
from aflakpy.packs.registry import Registry

@node("toy.wait", version=1)
def wait(x: float = 0.0) -> float:
    "Stand in for a node that crashes, or else end at once."
    if sys.argv[3] == "computing":
        time.sleep(0.5 if sys.argv[2] == "unsaved" else 0)
        os._exit(1)
    return x

(registry := Registry()).add([wait])
document = Document(read_graph(Path(sys.argv[1])), registry, Path(sys.argv[1]))
document.saved = None if sys.argv[2] == "unsaved" else document.saved
workspace, end = Workspace(document, registry), time.monotonic() + 1.5
while time.monotonic() < end:
    workspace.update(), time.sleep(0.01)
os._exit(1)
"""


def test_a_pause_cancels_starts_nothing_and_passes_nothing_old_for_new(edit):
    built = Builder().node("slow", "wait", x=1.0, seconds=0.0).output("out", "slow")
    hands = edit(built.graph).settle()
    live = hands.session.live
    hands.document.edit("Set", lambda _: built.set("slow", x=2.0, seconds=60.0).graph)
    [job] = until(lambda: hands.update() or list(live.running.values()))
    hands.key("Ctrl+P")
    hands.settle()
    assert (job.context.cancelled, live.running, live.is_current(OUT)) == (True, {}, False)
    hands.key("Ctrl+Z")  # what is cached still shows
    assert (hands.settle().viewer("out").value, live.is_current(OUT)) == (1, True)
    hands.key("Ctrl+Shift+Z")
    gate.set()
    assert (hands.settle().viewer("out").value, live.is_current(OUT)) == (1, False)
    hands.key("Ctrl+P")
    assert hands.settle().viewer("out").value == 2


def after_death(path, state, doing):
    write_graph(Builder().node("slow", "wait", x=7.0).output("out", "slow").graph, path)
    subprocess.run([sys.executable, "-c", DYING, path, state, doing], cwd=ROOT)
    gate.set()
    return Document(read_graph(path), REGISTRY, path)


@pytest.mark.parametrize("doing", ["computing", "nothing"])
def test_work_is_recovered_paused_if_it_was_being_computed(edit, tmp_path, doing):
    after_death(tmp_path / "g.aflak", "unsaved", doing)
    hands = edit(Builder().node("a", "add").graph)
    hands.choose("Recover")
    assert hands.settle().session.live.paused == (doing == "computing")
    assert hands.session.live.results.get(OUT) == (None if doing == "computing" else 7)


def test_a_saved_graph_that_killed_the_editor_opens_paused_once(edit, tmp_path):
    document = after_death(tmp_path / "g.aflak", "saved", "computing")
    hands = edit(document).settle()
    assert (hands.session.live.paused, hands.session.live.results, hands.session.dialog) == (
        True,
        {},
        None,
    )
    assert "paused" in hands.notice
    other = edits.set_input(document.root, "slow", "x", 8.0, REGISTRY)
    hands.workspace.present(Document(other, REGISTRY))
    assert hands.settle().viewer("out").value == 8
    assert not edit(Document(document.root, REGISTRY, document.path)).session.live.paused
    assert not recovery.orphans()
