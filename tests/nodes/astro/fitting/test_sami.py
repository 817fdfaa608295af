"""Line fits to a real SAMI cube, against the survey's own maps and SciPy."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import aflakpy
from aflakpy import Band
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from tests.support import sami
from tests.support.line_peer import C, bump, fit_with_scipy


@pytest.fixture
def cube():
    return open_fits(sami.red_arm())


@pytest.fixture
def bright():
    return sami.brighter_half()


def test_sami_agrees_with_the_survey_s_own_maps(bright):
    ours = aflakpy.load("line_fit").run(cube=sami.red_arm(), redshift=sami.REDSHIFT)
    flux, velocity, theirs = map(sami.survey_map, ("Halpha", "gas-velocity", "gas-vdisp"))
    assert np.corrcoef(ours["velocity"].data[bright], velocity[bright])[0, 1] >= 0.99
    assert np.median(ours["flux"].data[bright] / flux[bright]) == pytest.approx(1, abs=0.1)
    assert np.median(ours["dispersion"].data[bright] / theirs[bright]) == pytest.approx(1, abs=0.1)


def test_sami_s_velocity_offset_is_that_of_the_sky_lines_in_its_cube(cube, bright):
    """The cube's wavelengths have been shifted from the observed ones, and the map's have not."""
    velocity = sami.survey_map("gas-velocity")
    ours = astro.fit_lines(cube, redshift=sami.REDSHIFT, absorption=0)._asdict()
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


def test_sami_agrees_with_curve_fit_on_the_same_model(cube, bright):
    ours = astro.fit_lines(cube, redshift=sami.REDSHIFT, absorption=0)._asdict()
    near = astro.crop_band(cube, Band.parse("6859:6980 Angstrom"))
    data, variance = near.data[:, bright], near.variance[:, bright]
    for n in np.unique(data[0], return_index=True)[1]:
        flux, speed, _ = fit_with_scipy(
            near.spectral.centres, data[:, n], variance[:, n], 6562.80 * (1 + sami.REDSHIFT)
        )
        assert ours["flux"].data[bright][n] == pytest.approx(flux, rel=0.02)
        assert ours["velocity"].data[bright][n] == pytest.approx(speed, abs=1)
