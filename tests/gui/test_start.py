from aflakpy.editor.panels import start
from aflakpy.editor.session.document import Document
from aflakpy.graph.model import Graph
from tests.support.exhibits import REGISTRY


def test_samples_whose_pictures_are_missing_or_damaged_are_still_offered(
    user, tmp_path, monkeypatch
):
    (tmp_path / "equivalent_width").write_bytes(b"RIFF")
    monkeypatch.setattr(start, "sample_picture", lambda name: tmp_path / name)
    user.open(Document(Graph(), REGISTRY))
    user.workspace.at_start = True
    user.settle()
    user.choose("Equivalent width")
    assert user.graph.about.name == "Equivalent width"
