import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, Array, InputFile, Table
from aflakpy_nodes import io, patterns
from tests.support.agreement import assert_agree
from tests.support.outside import shared
from tests.support.patterns import has_head_at, head_of, kimia, silhouette_of
from tests.support.people import person, slim_person


def joints(table):
    """Return each vertex in its parent's frame and semi-axes."""
    c = table.columns
    vertices, centres = c["vertex_x"] + 1j * c["vertex_y"], c["centre_x"] + 1j * c["centre_y"]
    parents = [list(c["name"]).index(name) for name in c["parent"][1:]]
    axes = (centres - vertices)[parents]
    local = (vertices[1:] - centres[parents]) / axes
    return local.real, local.imag * np.abs(axes) / c["b"][parents]


@pytest.mark.parametrize("name", ["upper body", "person", "hand", "fish", "chain"])
def test_a_figure_is_recovered_with_its_joints(name):
    model = patterns.balloon_model(name=name)
    fit = patterns.balloon_fit(patterns.random_figure(model, bend=15), model, starts=0)
    assert fit.overlap > 0.8
    assert_agree(joints(fit.ellipses), joints(model), rtol=1e-7, atol=1e-9)


def test_one_ellipse_gets_its_true_axes():
    y, x = np.indices((200, 300))
    shape = Array.of(((x - 140) / 90) ** 2 + ((y - 100) / 30) ** 2 <= 1)
    row = {
        "name": "a",
        "parent": "",
        "vertex_x": 0,
        "vertex_y": 0,
        "centre_x": 2,
        "centre_y": 1,
        "b": 1,
    }
    found = patterns.balloon_fit(shape, Table({k: np.array([v]) for k, v in row.items()}), starts=0)
    np.testing.assert_allclose(
        found.ellipses.matrix(list(row)[2:])[0], (50, 100, 140, 100, 30), atol=0.2
    )


def test_a_real_hand_fits_alike_in_black_and_in_white(tmp_path):
    path = shared("data/silhouettes/kimia99/hand.png")
    np.save(tmp_path / "white.npy", 255 - io.read_array(InputFile(str(path)), grey=True).data)
    black, white = (
        aflakpy.load("balloon_fit").run(silhouette=p)["overlap"]
        for p in (path, tmp_path / "white.npy")
    )
    assert white == pytest.approx(black, abs=0.02)
    assert black > 0.8


def test_bad_input_is_named():
    model = patterns.balloon_model()
    with pytest.raises(AflakError, match="blank"):
        patterns.silhouette(Array.of(np.ones((9, 9))))
    with pytest.raises(AflakError, match="too small"):
        patterns.balloon_fit(Array.of(np.eye(4)), model)
    with pytest.raises(AflakError, match="earlier row"):
        patterns.random_figure(model.take(np.arange(6)[::-1]))


def test_the_sample_puts_the_head_on_the_head_of_kimia_s_people():
    sample, right = aflakpy.load("balloon_fit"), []
    for path in kimia("person"):
        ellipses = sample.run(silhouette=path, model="person")["ellipses"]
        right.append(has_head_at(ellipses, head_of(silhouette_of(path).data)))
    assert np.mean(right) >= 0.9


def test_a_person_lying_down_in_a_large_picture_with_a_speck_is_found():
    shape, head, radius = person(200)
    picture = np.pad(shape.T, ((0, 600), (0, 600)))
    picture[-1, -1] = True
    fit = patterns.balloon_fit(Array.of(picture), patterns.balloon_model(name="person"))
    assert has_head_at(fit.ellipses, head.imag + 1j * head.real, radius)


@pytest.mark.parametrize("seed", range(200, 204))
def test_raised_arms_are_not_taken_for_legs(seed):
    shape, head, radius = slim_person(seed)
    fit = patterns.balloon_fit(Array.of(shape), patterns.balloon_model(name="person"))
    assert has_head_at(fit.ellipses, head, radius)


@pytest.mark.parametrize("kind", ["person", "hand", "fish"])
def test_with_only_its_file_the_sample_chooses_the_model(kind):
    assert aflakpy.load("balloon_fit").run(silhouette=kimia(kind)[0])["figure"] == kind


def test_a_shape_that_no_model_covers_gets_none():
    radius = np.hypot(*np.ogrid[-50:50, -50:50])
    ring = Array.of((radius > 32) & (radius < 40))
    with pytest.raises(AflakError, match="No built-in figure fits"):
        patterns.choose_model(ring)
    assert patterns.choose_model(ring, name="chain").name == "chain"
