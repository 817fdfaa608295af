import pytest

from aflakpy.editor.session.document import Document
from aflakpy.editor.session.opening import document_for
from aflakpy.editor.workspace import Workspace
from aflakpy.graph.model import Graph
from tests.support.hands import Hands
from tests.support.toys import REGISTRY, gate


@pytest.fixture
def edit(no_faults):
    """Open an editor on a graph of toy nodes, or on whatever the command line would accept."""
    opened = []

    def open_editor(what, registry=REGISTRY, **options):
        if isinstance(what, Graph):
            what = Document(what, registry)
        document = what if what is None or isinstance(what, Document) else document_for(what)
        opened.append(Workspace(document, document and document.registry, **options))
        hands = Hands(opened[-1])
        hands.update()
        return hands

    gate.clear()
    yield open_editor
    gate.set()
    for workspace in opened:
        workspace.close()
