import numpy as np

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
