from dataclasses import replace

import numpy as np
import pytest

from aflakpy import Array, Beam, Sky, SkyAxis
from aflakpy.scenes.arrays import array_scene
from aflakpy.scenes.scene import View


@pytest.mark.parametrize(
    ("first", "second", "angle"), [("RA---TAN", "DEC--TAN", 90), ("DEC--TAN", "RA---TAN", 0)]
)
def test_a_beam_that_points_north_lies_along_the_axis_of_declination(first, second, angle):
    cards = {"CTYPE1": first, "CTYPE2": second, "CD1_1": -1e-3, "CD1_2": 0, "CD2_1": 0}
    sky = Sky(cards | {"CD2_2": 1e-3, "CRVAL1": 10, "CRVAL2": 10, "CRPIX1": 1, "CRPIX2": 1})
    image = Array.of(np.ones((9, 9)), axes=(SkyAxis(sky, 1), SkyAxis(sky, 0)))
    scene = array_scene(replace(image, beam=Beam(4e-3, 2e-3, 0)), View())
    assert scene.beam == pytest.approx((4, 2, angle))
