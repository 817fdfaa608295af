"""The absorption under the Balmer lines."""

import numpy as np
import pytest
from astropy.io import fits

import aflakpy
from aflakpy import open_fits
from aflakpy_nodes import astro
from tests.support import sami
from tests.support.galaxies import observed, population, rotating
from tests.support.outside import real_fits

X = np.arange(4800, 7000, 1.25)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("gyr", [0.3, 1, 3, 14])
def test_fluxes_on_real_populations(gyr, stated):
    data = observed(rotating(X, 0.03, h_alpha=12, stars=population(gyr)), X, 0.04, stated=stated)
    fitted, plain = (
        np.median(astro.fit_lines(data, "Ha, Hb", redshift=0.03, absorption=a).fluxes.data, 1)
        for a in (None, 0)
    )
    assert fitted == pytest.approx([12, 3.6], rel=0.1)
    assert plain[1] < 0.85 * 3.6


@pytest.mark.parametrize("continuum", [0, 0.2, 1, 20])
def test_with_no_stars_the_fluxes_stay(continuum):
    values = rotating(X, 0.03, stars=lambda x: continuum * (x / 6000) ** -1.5)
    fit = astro.fit_lines(observed(values, X, 0.05), "Ha, Hb", redshift=0.03)
    assert fit.fluxes.data.mean(axis=1) == pytest.approx([30, 9], rel=0.02)


@pytest.mark.parametrize("blue_lines", ["H-beta", "H-beta, [O III]"])
def test_sami_s_h_beta_and_decrement(blue_lines):
    red, blue = open_fits(sami.red_arm()), open_fits(sami.blue_arm())
    their_alpha, their_beta = sami.survey_map("Halpha"), sami.survey_map("Hbeta")
    bright = sami.brighter_half()
    alpha = (astro.fit_lines(red, redshift=0.05386).flux.data / their_alpha)[bright]
    beta = (astro.fit_lines(blue, blue_lines, redshift=0.05386).flux.data / their_beta)[bright]
    assert [np.median(beta), np.median(alpha / beta)] == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize("lines", ["H-alpha", "H-beta", "H-beta, H-alpha, [N II], [O III]"])
def test_the_sdss_spectrum_agrees_with_its_pipeline(lines):
    path = real_fits("sdss_spectrum_table.fits")
    theirs = {row["LINENAME"].replace("_", "-"): row["LINEAREA"] for row in fits.getdata(path, 3)}
    fluxes = astro.fit_lines(open_fits(path), lines, redshift=0.0818).fluxes
    for name, flux in list(zip(fluxes.axes[0].labels, fluxes.data, strict=True))[:2]:
        assert flux == pytest.approx(theirs[name], rel=0.2)


def test_the_sdss_spectrum_has_its_pipeline_s_place_on_the_bpt_diagram():
    path = real_fits("sdss_spectrum_table.fits")
    area = {row["LINENAME"]: row["LINEAREA"] for row in fits.getdata(path, 3)}
    theirs = area["[N_II] 6583"] / area["H_alpha"], area["[O_III] 5007"] / area["H_beta"]
    diagram = aflakpy.load("bpt_diagram").run(cube=path)["diagram"]
    assert np.r_[diagram.x, diagram.y] == pytest.approx(np.log10(theirs), abs=0.15)
