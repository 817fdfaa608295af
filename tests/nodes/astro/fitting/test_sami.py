"""Line fits to a real SAMI cube, against the survey's own maps and SciPy."""

import numpy as np
import pytest
from astropy.io import fits
from scipy.optimize import curve_fit

import aflakpy
from aflakpy import Band
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from tests.support.line_peer import C, bump, fit_with_scipy
from tests.support.outside import real_fits, shared

SAMI_Z = 0.05386


@pytest.fixture(scope="module")
def sami():
    path = real_fits("sami_209807_sectors_red.fits.gz")
    flux, velocity = (
        fits.getdata(real_fits(f"sami_209807_{n}_map.fits"))[0] for n in ("halpha", "gas_velocity")
    )
    ours = aflakpy.load("line_fit").run(cube=path, redshift=SAMI_Z)
    return open_fits(path), ours, flux, velocity, flux > np.nanmedian(flux)


def test_sami_agrees_with_the_survey_s_own_maps(sami):
    _, ours, flux, velocity, bright = sami
    assert np.corrcoef(ours["velocity"].data[bright], velocity[bright])[0, 1] >= 0.99
    assert np.median(ours["flux"].data[bright] / flux[bright]) == pytest.approx(1, abs=0.1)
    theirs = fits.getdata(shared("data/sami/209807_A_gas-vdisp_sectors_1-comp.fits"))[0]
    assert np.median(ours["dispersion"].data[bright] / theirs[bright]) == pytest.approx(1, abs=0.1)


def test_sami_s_velocity_offset_is_that_of_the_sky_lines_in_its_cube(sami):
    """The cube's wavelengths have been shifted from the observed ones, and the map's have not."""
    cube, _, _, velocity, bright = sami
    ours = astro.fit_lines(cube, redshift=SAMI_Z, absorption=0)._asdict()
    x, airglow = cube.spectral.centres, 6300.304
    near = np.flatnonzero(np.abs(x - airglow) < 3)
    noise = np.median(cube[near[0] : near[-1] + 1].variance[:, bright], axis=1)
    (_, centre, *_), _ = curve_fit(
        lambda x, a, m, s, c: bump(x, a, m, s) + c,
        x[near],
        noise / noise.max(),
        (1, airglow, 0.7, 0),
    )
    offset = np.median(ours["velocity"].data[bright] - velocity[bright])
    assert offset == pytest.approx(C * (centre / airglow - 1), abs=3)


def test_sami_agrees_with_curve_fit_on_the_same_model(sami):
    cube, *_, bright = sami
    ours = astro.fit_lines(cube, redshift=SAMI_Z, absorption=0)._asdict()
    near = astro.crop_band(cube, Band.parse("6859:6980 Angstrom"))
    data, variance = near.data[:, bright], near.variance[:, bright]
    for n in np.unique(data[0], return_index=True)[1]:
        flux, speed, _ = fit_with_scipy(
            near.spectral.centres, data[:, n], variance[:, n], 6562.80 * (1 + SAMI_Z)
        )
        assert ours["flux"].data[bright][n] == pytest.approx(flux, rel=0.02)
        assert ours["velocity"].data[bright][n] == pytest.approx(speed, abs=1)
