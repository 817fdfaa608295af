"""A node that asks for a host gets it only on the user's word. No test here makes a request."""

import pytest

import aflakpy
from aflakpy.editor.session.document import Document
from aflakpy.editor.workspace import Workspace
from aflakpy.engine.outcome import Failure
from aflakpy.formats.document import write_graph
from aflakpy.packs.registry import installed
from tests.support import commands
from tests.support.hands import Hands, items_of
from tests.support.toys import Builder

PLUGIN = '''
import aflakpy

@aflakpy.node("asking.ask", version=1)
def ask(x: float = 1.0) -> float:
    """Ask for a host."""
    aflakpy.ensure_may_fetch("Models.invalid", "A model")
    return 2 * x
'''


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    (path := tmp_path_factory.mktemp("asking") / "asking.py").write_text(PLUGIN)
    return path


@pytest.fixture
def graph(plugin):
    aflakpy.load_plugin(plugin)
    built = Builder(registry=installed())
    built.value("x", 3.0)
    built.node("ask", "asking.ask", x="@x")
    built.output("y", "ask")
    return built.graph


def test_in_python_a_refusal_is_not_remembered_and_nor_is_a_permission(graph):
    analysis = aflakpy.Analysis(graph)
    for hosts in ("other.invalid",), ():
        with pytest.raises(
            aflakpy.RunError, match=r"A model has to be fetched from Models\.invalid"
        ):
            analysis.run(x=len(hosts))
        with aflakpy.fetching("other.invalid"), pytest.raises(aflakpy.RunError, match="--fetch"):
            analysis.run(x=len(hosts))
        with aflakpy.fetching(*(["models.invalid"] if hosts else [])):
            assert analysis.run(x=len(hosts))["y"] == 2 * len(hosts)


@pytest.mark.parametrize("command", [["run"], ["batch", "--sweep", "x=1,2"]])
def test_headless_it_takes_fetch(command, graph, plugin, tmp_path):
    write_graph(graph, path := tmp_path / "graph.aflak")
    words = [*command, path, "--plugin", plugin, "-o", tmp_path / "out"]
    refused = commands.aflakpy(*words)
    assert refused.status
    assert "--fetch" in refused.err + refused.out
    assert not commands.aflakpy(*words, "--fetch").status


def test_the_editor_names_the_host_and_asks_again_for_another_graph(graph):
    workspace = Workspace()
    try:
        for x in 1.0, 2.0:
            own = aflakpy.Analysis(graph).configured({"x": x})
            workspace.present(Document(own, installed()))
            hands = Hands(workspace).settle()
            hands.update()
            question = workspace.session.dialog
            assert "models.invalid" in question.text
            workspace.session.answer(question.accept)  # Enter allows nothing
            assert isinstance(hands.settle().viewer("y").value, Failure)
            [allow] = workspace.session.hosts.items()
            assert "Allow" in [item.label for item in items_of(question.rows())]
            allow.action()
            assert hands.settle().viewer("y").value == 2 * x
    finally:
        workspace.close()
