import numpy as np
import pytest

from aflakpy import Array
from aflakpy_nodes import colour
from aflakpy_nodes.colour.tones import ToneCurve
from tests.support.agreement import assert_agree


def test_stretches():
    picture = colour.rgb(*(Array.of([[0, 0.01 * n, 5.0 * n]]) for n in (3, 2, 1)))
    stretched = colour.asinh_stretch(picture).data[:, 0]
    assert_agree(stretched[:, 1].mean(), np.arcsinh(0.2) / np.arcsinh(10), rtol=1e-7)
    np.testing.assert_allclose(stretched[:, [0, 2]].T, [(0, 0, 0), (1, 2 / 3, 1 / 3)])
    ramp = Array.of([[0.0, 10, 12, 20, 30]])
    np.testing.assert_allclose(
        colour.midtones(ramp, shadows=10, midtone=0.2, highlights=20).data, [[0, 0, 0.5, 1, 1]]
    )
    curve = ToneCurve.parse("20:1, 0:0, 12:0.9")
    assert ToneCurve.parse(str(curve)) == curve
    np.testing.assert_allclose(colour.tone_curve(ramp, curve).data[0, 2:], (0.9, 1, 1))
    np.testing.assert_allclose(
        colour.normalise(ramp, black=25, white=75).data, [[-1, 0, 0.2, 1, 2]]
    )


@pytest.mark.parametrize("stretch", [colour.asinh_stretch, colour.midtones, colour.tone_curve])
def test_a_photograph_is_stretched_between_its_own_black_and_white(stretch):
    levels = np.array([[0.0, 51, 102, 204]])
    expected = stretch(Array.of(levels / 255)).data
    for values in (levels, levels / 255):  # dividing leaves the header as it was
        np.testing.assert_allclose(stretch(Array.of(values).as_picture(255)).data, expected)


def test_limits_in_a_photographs_own_levels_are_taken_as_they_stand():
    photograph = Array.of([[0.0, 50, 200]]).as_picture(255)
    np.testing.assert_allclose(colour.midtones(photograph, highlights=100).data, [[0, 0.5, 1]])
    curve = ToneCurve.parse("0:0, 200:1")
    np.testing.assert_allclose(colour.tone_curve(photograph, curve).data, [[0, 0.25, 1]])
