import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import directed_hausdorff

from aflakpy_nodes import sketch
from aflakpy_nodes.sketch.recognisers.ink import resampled
from aflakpy_nodes.sketch.streaming import Simplifier
from tests.support.agreement import assert_agree
from tests.support.pen import strokes_of


def walk(seed, steps):
    return np.cumsum(np.random.default_rng(seed).normal(size=(steps, 2)) @ (1, 1j))


def distances(first, second):
    return [getattr(sketch, n)(first, second).columns[n][0] for n in ("hausdorff", "frechet")]


def test_only_the_frechet_distance_sees_a_stroke_double_back():
    doubled, straight = strokes_of([0, 8, 2, 10]), strokes_of([4j, 10 + 4j])
    assert distances(doubled, straight) == pytest.approx([4, 5], abs=0.01)


def test_the_hausdorff_distance_is_scipy_s():
    paths = walk(0, 30), walk(1, 20)
    a, b = (resampled(path, 5000).view(float).reshape(-1, 2) for path in paths)
    theirs = max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0])
    assert distances(*map(strokes_of, paths))[0] == pytest.approx(theirs, abs=0.02)


@given(st.integers(0, 99), st.integers(2, 30), st.integers(1, 50), st.booleans())
def test_the_parts_in_which_points_arrive_do_not_matter(seed, most, parts, frechet):
    path, (whole, piecemeal) = walk(seed, 200), (Simplifier(most, frechet=frechet) for _ in "ab")
    whole.push(path)
    for part in np.array_split(path, parts):
        piecemeal.push(part)
    kept = whole.kept()
    assert piecemeal.kept() == kept == sorted(set(kept))
    assert (len(kept), kept[0], kept[-1]) == (most, 0, 199)


def test_a_polyline_keeps_its_vertices_and_a_turn_back_counts_for_frechet():
    vertices = [0, 8, 2, 10, 10 + 1j]
    dense = strokes_of(np.interp(np.arange(401) / 100, range(5), vertices))
    kept = sketch.simplify(dense, points=5, error="frechet").strokes
    assert_agree(kept.paths[0], vertices, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(sketch.simplify(dense, points=3).strokes.paths[0], [0, 10, 10 + 1j])


def test_a_circle_is_within_twice_the_error_of_the_best_with_half_the_points():
    circle = strokes_of(np.exp(1j * np.linspace(0, 2 * np.pi, 5000)))
    error = distances(circle, sketch.simplify(circle, points=33).strokes)[0]
    assert 1 - np.cos(np.pi / 32) <= error <= 2 * (1 - np.cos(np.pi / 16))
