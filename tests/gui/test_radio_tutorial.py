"""The radio tutorial, word for word, in the real window and then on a cube from elsewhere."""

import pytest
from astropy.table import Table

from aflakpy.editor.session.document import Document
from aflakpy.graph.model import Graph
from aflakpy_nodes.astro.sources.samples import GALAXIES
from tests.support.discs import Galaxy
from tests.support.exhibits import REGISTRY
from tests.support.manual import examples, follow


def assert_measured(folder, **truths):
    [row] = Table.read(f"{folder}/summary.ecsv")
    for name, truth in truths.items():
        assert abs(row[name] - truth) < 2 * row[f"{name}_error"] + 0.01 * truth


def test_the_radio_tutorial(user, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (own := Galaxy()).radio_cube().writeto("hi.fits")
    user.open(Document(Graph(), REGISTRY))
    user.key("ctrl+n")

    def add(name, *source):
        spot = user.empty_spot()
        user.drag(user.socket(*source, False), spot) if source else user.double_click(spot)
        user.type(name)
        user.key("Return")
        user.settle()
        user.key("ctrl+l")

    add("read fits")
    user.fill("file", "sample:radio_field")
    user.choose_beside("file", "Make it a parameter")
    add("find sources", "read_fits", "result")
    add("output", "find_sources", "catalogue")

    add("map a source", "find_sources", "mask")
    user.drag(user.socket("read_fits", "result", False), user.socket("map_a_source", "cube", True))
    user.choose_beside("source", "Make it a parameter")
    add("tilted rings", "map_a_source", "velocity")
    add("output", "tilted_rings", "curve")
    add("output", "tilted_rings", "summary")
    add("plot table", "tilted_rings", "curve")
    add("output", "plot_table", "result")
    user.fill("name", "plot")
    user.key("ctrl+s")
    user.type("rings")
    user.key("Return")

    follow("radio-tutorial.md")
    exec(examples("radio-tutorial.md", "python")[0], {})
    assert "Jy km / s" in capsys.readouterr().out
    assert len(Table.read("first/catalogue.ecsv")) == len(GALAXIES) == 6
    assert (tmp_path / "first/plot.png").exists()
    assert_measured("first", position_angle=305, inclination=58, outer_velocity=150)
    assert_measured("second", x=GALAXIES[1][0], systemic=GALAXIES[1][2])
    for folder in "mine", "rotation":
        assert_measured(folder, position_angle=own.angle, outer_velocity=own.flat)
    [source] = Table.read("sources/catalogue.ecsv")
    assert (source["x"], source["y"]) == pytest.approx(own.centre, abs=1)
