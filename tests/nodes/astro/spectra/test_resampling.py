import astropy.units as u
import numpy as np
import pytest

from aflakpy_nodes import astro
from tests.support.cubes import cube_of


def test_resampling_keeps_the_integral_and_the_line_s_place():
    x = np.arange(5000.0, 5200)
    cube = cube_of(np.exp(-0.5 * ((x - 5090.3) / 4) ** 2), x, kind="AWAV")
    like = astro.convert_axis(cube_of(np.ones(70), np.linspace(5010, 5190, 70)), "nm")
    total, centre, _ = (m.data.item() for m in astro.moments(cube))
    for moved in (
        astro.resample(cube, step=1.7 * u.Angstrom),
        astro.resample(cube, logarithmic=True),
    ):
        assert [m.data.item() for m in astro.moments(moved)[:2]] == pytest.approx(
            [total, centre], abs=0.01
        )
    in_vacuum = astro.moments(astro.resample(cube, like)).moment1
    assert in_vacuum.data.item() == pytest.approx(centre * 1.000279 / 10, abs=0.003)
