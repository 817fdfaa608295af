import astropy.units as u
import numpy as np
import pytest
from dust_extinction.parameter_averages import CCM89

from aflakpy import Array
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of


def test_dust_agrees_with_dust_extinction_and_is_undone():
    x = np.linspace(1300, 30_000, 500)
    factor = astro.deredden(cube_of(np.ones(500), x), 0.3).data.ravel()
    assert_agree(1 / factor, CCM89(Rv=3.1).extinguish(x * u.Angstrom, Ebv=0.3), rtol=1e-6)
    dimmed = CCM89(Rv=3.1).extinguish([6564.61, 4862.68] * u.Angstrom, Ebv=0.4) * (2.86, 1)
    h_alpha, h_beta = (Array.of([[flux]]) for flux in dimmed)
    excess = astro.balmer_extinction(h_alpha, h_beta)
    assert (
        excess.data.item(),
        astro.deredden(h_alpha, excess, line="Ha").data.item(),
    ) == pytest.approx((0.4, 2.86))
    assert np.log10(
        astro.deredden(Array.of(1.0), 2.5, line="5500 Angstrom", law="Calzetti").data
    ) == pytest.approx(4.05, abs=0.01)
