import pytest

from aflakpy.editor.canvas.search import Searchable, score
from aflakpy.graph.model import Graph
from aflakpy.packs.registry import installed


@pytest.fixture
def palette(edit):
    hands = edit(Graph(), installed())
    hands.key("Shift+A")
    return hands


def titles(hands, query):
    hands.fill("", query)
    return [offer.title for offer in hands.session.dialog.matches]


def test_names_and_initials_are_found_but_not_scattered_letters():
    assert score("bm", Searchable("Band mean"))
    assert score("sbt", Searchable("Subtract")) is None
    assert score("log", Searchable("Circles on a catalogue")) is None
    assert score("gzip", Searchable("Read FITS", help="Reads gzip too."))


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("difference", "Arithmetic: subtract"),
        ("subtract", "Arithmetic: subtract"),
        ("-", "Arithmetic: subtract"),
        ("remove background", "Background"),
        ("extract spectrum", "Region spectrum"),
        ("pv diagram", "Position-velocity cut"),
        ("open csv", "Read table"),
        ("csv", "Read table"),
        ("xlsx", "Read table"),
        ("jpg", "Read image"),
        ("ROI", "Region"),
        ("crossmatch", "Cross-match"),
        ("square root", "Expression"),
        ("gausian", "Fit Gaussians"),
        ("divide two maps", "Arithmetic: divide"),
        ("blur", "Smooth"),
        ("subtract continuum", "Fit continuum"),
        ("open fits", "Read FITS"),
        ("regrid", "Reproject"),
        ("voronoi", "Adaptive bins"),
        ("photometry", "Aperture flux"),
        ("pv", "Position-velocity cut"),
        ("smoothing", "Smooth"),
        ("astro.line_ratio", "Line ratio"),
    ],
)
def test_a_node_is_found_by_what_it_does(palette, query, wanted):
    assert wanted in titles(palette, query)[:3]


def test_an_operation_that_was_asked_for_is_set(palette):
    palette.enter("difference")
    [node] = palette.graph.nodes.values()
    assert (node.type, node.settings) == ("array.arithmetic", {"operation": "subtract"})


def test_every_node_can_be_reached_by_browsing_the_subjects(palette):
    subjects, found = titles(palette, ""), set()
    assert subjects[1:3] == ["Files ▸", "Astronomy: archives ▸"]
    for subject in subjects:
        palette.choose(subject)
        found |= {offer.title for offer in palette.session.dialog.matches}
        palette.choose("◂ All subjects")
    assert found >= {declared.title for declared in installed().all()}
