import colorsys

import astropy.units as u
import numpy as np
import pytest

from aflakpy import Array
from aflakpy_nodes import colour
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of


def test_hsv_agrees_with_colorsys_both_ways():
    pixels = np.random.default_rng(0).random((3, 1, 40))
    pixels[:, 0, :2] = 0.5, 0
    parts = colour.split(colour.rgb(*map(Array.of, pixels)))
    expected = np.transpose([colorsys.rgb_to_hsv(*pixel) for pixel in pixels[:, 0].T])
    assert_agree([part.data[0] for part in parts[3:]], expected, rtol=1e-7)
    assert_agree(
        colour.hsv(parts.hue, parts.value, parts.saturation).data, pixels, rtol=1e-7, atol=1e-12
    )


@pytest.mark.parametrize(("kind", "unit", "reddest"), [("WAVE", u.nm, 2), ("FREQ", u.Hz, 0)])
def test_the_longest_wavelengths_are_red(kind, unit, reddest):
    assert (
        colour.spectral_colours(cube_of([0.0, 1, 2], [1, 2, 3], unit, kind)).data[0].item()
        == reddest
    )
