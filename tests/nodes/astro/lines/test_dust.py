import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from dust_extinction.parameter_averages import CCM89

import aflakpy
from aflakpy import Array
from aflakpy_nodes import astro, io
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


def test_the_errors_of_dereddened_balmer_lines_match_their_scatter():
    random = np.random.default_rng(0)
    h_alpha, h_beta = (
        Array.of(random.normal(flux, error, (100, 100)), variance=np.full((100, 100), error**2))
        for flux, error in ((100, 2), (20, 0.4))
    )
    excess = astro.balmer_extinction(h_alpha, h_beta)
    for name, line in ("H-alpha", h_alpha), ("H-beta", h_beta):
        found = astro.deredden(line, excess, line=name)
        assert found.data.std() == pytest.approx(np.sqrt(found.variance.mean()), rel=0.03)


def test_a_map_s_band_tells_that_it_is_not_h_alpha():
    cube = cube_of(np.ones(50), np.linspace(4840, 4890, 50))
    with pytest.raises(aflakpy.AflakError, match="4865 Angstrom, names no line"):
        astro.deredden(astro.moments(cube).moment0, 0.3)
    flux = astro.moments(astro.convert_axis(cube, rest="H-beta")).moment0
    named = astro.deredden(flux, 0.3, line="H-beta")
    assert astro.deredden(flux, 0.3).data == pytest.approx(named.data, rel=1e-3)


def test_another_exposure_of_h_alpha_is_independent_of_the_excess(tmp_path):
    def exposure(seed, flux, error):
        values = np.random.default_rng(seed).normal(flux, error, (100, 100))
        hdus = fits.PrimaryHDU(values), fits.ImageHDU(0 * values + error, name="ERR")
        fits.HDUList(list(hdus)).writeto(tmp_path / f"{seed}.fits")
        return io.read_fits(tmp_path / f"{seed}.fits")

    first, second = exposure(0, 100, 2), exposure(1, 100, 2)
    excess = astro.balmer_extinction(first, exposure(2, 20, 0.4))
    for h_alpha in first, second:
        found = astro.deredden(h_alpha, excess, line="H-alpha")
        assert found.data.std() == pytest.approx(np.sqrt(found.variance.mean()), rel=0.03)
