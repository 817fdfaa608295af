"""Our SVG, as another program traces it."""

import io

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from svgelements import SVG, Path, Shape

from aflakpy_nodes.sketch.drawn import Piece, Sketch
from tests.support.agreement import assert_agree
from tests.support.pen import strokes_of

TURN = np.exp(0.5j)


def shapes_of(value):
    """Return the shapes in the drawing's own coordinates, and the corners of what is in view."""
    content = value.formats()[".svg"]()
    box = SVG.parse(io.BytesIO(content)).viewbox
    document = SVG.parse(io.BytesIO(content), width=box.width, height=box.height)
    shapes = [each for each in document.elements() if isinstance(each, Shape)]
    return [abs(Path(shape) * f"translate({box.x},{box.y})") for shape in shapes], box


def test_strokes_keep_their_points_and_a_dot_is_drawn():
    paths = [-40 + 7j, 1234.5678 + 9j, 3 - 200j], [5 + 5j]
    (line, dot), box = shapes_of(strokes_of(*paths))
    assert_agree([complex(segment.end) for segment in line], paths[0], atol=1e-6)
    assert_agree([complex(segment.end) for segment in dot], [5 + 5j] * 2, atol=1e-6)
    assert dot.values["stroke-linecap"] == "round"
    assert box.x < -40 < 1234.6 < box.x + box.width
    assert box.y < -200 < 9 < box.y + box.height


@pytest.mark.parametrize(
    ("kind", "points"),
    [
        ("line", [0, 100 + 30j]),
        ("circle", [0, 50, 50j]),
        ("ellipse", [0, 80 * TURN, 30j * TURN]),
        ("arc", 50 * np.exp([0j, 1j, 2j])),
        ("arc", 50 * np.exp([0j, -2.5j, -5j])),
        ("curve", [0, 40 + 90j, 60 - 90j, 100]),
        ("curve", [0, 40 + 90j, 60 - 90j, 80 + 50j, 100]),
        ("triangle", [0, 100, 40 + 70j]),
    ],
)
def test_each_primitive_is_traced_where_we_show_it(kind, points):
    piece = Piece(kind, np.array(points, complex) + (300 - 20j), 0)
    [shape], _ = shapes_of(Sketch((), (piece,), np.zeros(0, complex)))
    theirs = np.array([s.npoint(np.linspace(0, 1, 1025)) for s in list(shape)[1:]]).reshape(-1, 2)
    ours = np.column_stack([piece.outline().real, piece.outline().imag])
    assert cdist(ours, theirs).min(axis=1).max() < 0.1
    length = np.abs(np.diff(piece.outline())).sum()
    assert shape.length(error=1e-4) == pytest.approx(length, rel=0.005)
