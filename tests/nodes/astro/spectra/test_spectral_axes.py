import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, Band
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cube_peer import peer_cube
from tests.support.cubes import cube_of, gaussian
from tests.support.files import real


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("convention", ["radio", "optical", "relativistic"])
def test_velocity_axes_agree_with_spectral_cube(convention):
    theirs = peer_cube("alma_m17sw.fits").with_spectral_unit(u.km / u.s, convention).spectral_axis
    ours = astro.convert_axis(real("alma_m17sw.fits"), convention=convention)
    assert_agree(ours.spectral.centres, theirs.value, rtol=1e-7, atol=1e-6)
    back = astro.convert_axis(ours, "Hz").spectral.centres
    assert_agree(
        back, peer_cube("alma_m17sw.fits").with_spectral_unit(u.Hz).spectral_axis.value, rtol=1e-12
    )


def test_a_rest_frame_and_a_line_s_band_agree():
    cube = aflakpy.load_sample("galaxy", aflakpy.Array)
    bands = astro.line(cube, redshift=0.03).band, astro.line(astro.rest_frame(cube, 0.03)).band
    assert (
        bands[0].channels(cube.spectral)
        == bands[1].channels(astro.rest_frame(cube, 0.03).spectral)
        == range(113, 131)
    )


@pytest.mark.parametrize("rest", ["6562.80 Angstrom", "H-alpha"])
def test_a_line_at_rest_in_air_has_no_velocity(rest):
    cube = gaussian(6562.80, 1, kind="AWAV")
    by_axis = astro.moments(astro.convert_axis(cube, rest=rest)).moment1
    by_map = astro.velocity(astro.moments(cube).moment1, rest)
    by_fit = astro.fit_lines(cube, rest).velocity
    in_vacuum = astro.velocity(astro.moments(astro.air_vacuum(cube)).moment1, "6564.61 Angstrom")
    for result in (by_axis, by_map, by_fit, in_vacuum):
        assert result.data.item() == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize(("convention", "speed"), [("radio", 4306.861), ("optical", 4369.636)])
def test_a_velocity_names_its_convention(convention, speed):
    cube = cube_of([1.0, 0], [1400, 1401], u.MHz, "FREQ")
    axis = astro.convert_axis(cube, rest="1420.405752 MHz", convention=convention).spectral
    by_map = astro.velocity(astro.peak(cube).position, "H I 21 cm", convention=convention)
    assert (axis.centres[0], by_map.data.item()) == pytest.approx((speed, speed), abs=1e-3)
    assert axis.name == by_map.quantity == f"{convention.title()} velocity"


def test_a_narrow_band_and_one_outside_the_cube():
    cube = cube_of(np.ones(2048), 1.925 + 2.808e-4 * np.arange(2048), u.um)
    narrow = astro.crop_band(cube, Band.parse("2.165:2.167 um"))
    assert_agree(narrow.spectral.centres, cube.spectral.centres[855:862])
    with pytest.raises(AflakError, match=r"channels 0:2048, 1\.92.* to 2\.[45]"):
        astro.moments(cube, Band.parse("3:4 um"))
