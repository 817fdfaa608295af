import signal
import subprocess
import sys
import time

import pytest

from aflakpy import migration, node
from aflakpy.editor.session import recovery
from aflakpy.editor.session.document import Document
from aflakpy.editor.workspace import Workspace
from aflakpy.formats.document import dumps, write_graph
from aflakpy.graph import edits
from aflakpy.graph.model import Graph, Link, Output, Transform
from aflakpy.packs.registry import Registry
from tests.support.editing import number, on_disk
from tests.support.exhibits import REGISTRY
from tests.support.outside import ROOT
from tests.support.toys import until

EDITS_FOREVER = """
import itertools, sys, time
from pathlib import Path
from aflakpy.editor.session.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.graph import edits

workspace = Workspace(document_for(sys.argv[1]))
for count in itertools.count():
    now = time.time()
    workspace.document.edit("Set", lambda graph: edits.set_value(graph, "x", now))
    workspace.update()
    if count == 150:
        print(flush=True)
    time.sleep(0.01)
"""


def test_after_sigkill_the_last_seconds_of_work_are_recovered(edit, tmp_path):
    write_graph(number(0), path := tmp_path / "mine.aflak")
    command = [sys.executable, "-c", EDITS_FOREVER, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as editor:
        try:
            editor.stdout.readline()
            assert recovery.orphans() == []  # its editor is alive
        finally:
            killed_at = time.time()
            editor.send_signal(signal.SIGKILL)
    hands = edit(Graph())
    hands.choose("Recover")
    assert killed_at - hands.graph.nodes["x"].value < 5
    assert (hands.document.path, hands.document.dirty) == (path, True)
    hands.key("Ctrl+S")
    assert on_disk(path) == hands.graph.nodes["x"].value
    until(lambda: hands.update() or not list(recovery.recovery_folder().glob("*.aflak")))


def test_a_second_ctrl_c_spares_the_last_edit(monkeypatch, ctrl_c):
    workspace = Workspace(Document(number(1), REGISTRY), REGISTRY)
    workspace.document.edit("Set", lambda graph: edits.set_value(graph, "x", 2))
    with monkeypatch.context() as patch:
        patch.setattr(workspace.document.history, "flush", ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            workspace.files.close()
    workspace.session.close(), workspace.thumbnails.close()
    assert [on_disk(orphan.file) for orphan in recovery.orphans()] == [2]


@pytest.mark.parametrize(("quits", "copies"), [(True, 0), (False, 1)])
def test_only_an_editor_that_goes_down_unasked_leaves_a_copy(quits, copies):
    workspace = Workspace(Document(number(1), REGISTRY), REGISTRY)
    for value in (2, 3):
        workspace.document.edit("Set", lambda graph, v=value: edits.set_value(graph, "x", v))
        workspace.update()
    workspace.files.has_quit = quits
    workspace.close()
    assert [on_disk(orphan.file) for orphan in recovery.orphans()] == [3] * copies


@node("toy.share", version=2)
def share(of: float = 0.0) -> float:
    return of


@migration("toy.share", from_version=1)
def per_cent_became_a_fraction(settings):
    return {"of": settings["of"] / 100}


@pytest.mark.parametrize("way", ["recovered", "pasted"])
def test_nodes_of_an_earlier_version_are_migrated_however_they_come(edit, way):
    (registry := Registry()).add([share, per_cent_became_a_fraction])
    nodes = {"n": Transform("toy.share", 1, {"of": 50.0})}
    old = Graph(nodes | {"y": Output("y", {"value": Link("n", "result")})})
    old = edits.move(old, {"n": (0, 0), "y": (300, 0)})
    if way == "recovered":
        (left := Document(old, registry)).saved = None
        recovery.Recovery().close(left)
        (hands := edit(Graph(), registry)).choose("Recover")
    else:
        (hands := edit(Graph(), registry)).workspace.session.clipboard.write(
            dumps(old, None).decode()
        )
        hands.key("Ctrl+V")
    assert hands.graph.nodes["n"] == Transform("toy.share", 2, {"of": 0.5})
