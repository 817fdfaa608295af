import numpy as np
import pytest

from aflakpy_nodes import array, astro
from tests.support.cubes import cube_of
from tests.support.line_peer import C, bump


@pytest.mark.parametrize(
    "step",
    [
        lambda cube: array.bin_pixels(cube, pixels=1, planes=2),
        lambda cube: array.bin_pixels(cube, pixels=1, planes=3),
        lambda cube: astro.resample(cube, step="1.3 Angstrom"),
        lambda cube: astro.resample(cube, step="0.8 Angstrom", logarithmic=True),
        lambda cube: astro.resample(cube, cube_of(np.zeros(400), 6460.25 + np.arange(400) / 2)),
    ],
)
def test_a_fit_takes_what_new_channels_add_off_an_intrinsic_dispersion(step):
    x = np.arange(6450, 6680, 0.5)
    line = bump(x, 200, 6564.6, np.hypot(30 / C * 6564.6, 1.8 / 2.3548))
    line += np.random.default_rng(0).normal(0, 0.05, len(x))
    cube = step(astro.set_resolution(cube_of(line, x), "1.8 Angstrom"))
    fit = astro.fit_lines(cube, "H-alpha", redshift=0.0, absorption=0)
    assert fit.dispersion.data.item() == pytest.approx(30, rel=0.05)  # a box is no Gaussian
