import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, Array, Band, SpectralAxis
from aflakpy_nodes import array, astro
from aflakpy_nodes.astro.spectra.channels import resolution_of
from tests.support.agreement import assert_agree
from tests.support.cube_peer import peer_cube
from tests.support.cubes import cube_of, gaussian
from tests.support.files import real
from tests.support.radio import C_KMS, CO_1_0, line_cube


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


def test_h_alpha_is_assumed_only_near_where_it_would_be():
    def at(angstrom):
        return astro.peak(cube_of([1.0, 0], [angstrom, angstrom + 1])).position

    assert astro.velocity(at(6564.61 * 1.05)).data.item() == pytest.approx(0.05 * C_KMS)
    assert astro.velocity(at(6564.61 * 3), redshift=2).data.item() == pytest.approx(0, abs=1e-3)
    for position in at(4862.68), at(53_400), Array.of([[5.34]], unit="um"):
        with pytest.raises(AflakError, match='Set "rest"'):
            astro.velocity(position)


@pytest.mark.parametrize("convention", ["radio", "optical", "relativistic"])
@pytest.mark.parametrize("unit", ["km/s", "GHz", "um"])
def test_maps_of_position_and_width_convert_as_their_cube_does(tmp_path, unit, convention):
    cube, settings = line_cube(tmp_path, 30_000.0), {"redshift": 0.02, "convention": convention}
    ours = astro.moments(astro.convert_axis(cube, unit))
    theirs = astro.moments(astro.convert_axis(cube, **settings))
    for found, expected in zip(ours[1:], theirs[1:], strict=True):
        converted = astro.velocity(found, **settings)
        assert converted.quantity == expected.quantity
        assert_agree(converted.data, expected.data, rtol=1e-5)
    back = array.convert_unit(astro.velocity(ours.moment1, **settings), "Hz")
    assert_agree(back.data, CO_1_0 * (1 - 30_000 / C_KMS), rtol=1e-8)


def test_a_velocity_changes_its_convention_only_if_it_has_one():
    bare = Array.of([[C_KMS / 5]], unit="km/s")
    optical = astro.velocity(bare.labelled("Radio velocity"), convention="optical")
    assert optical.data.item() == pytest.approx(C_KMS / 4)
    with pytest.raises(AflakError, match="Set unit"):
        astro.velocity(bare, convention="optical")


def test_in_the_rest_frame_each_channel_keeps_its_resolution():
    observed = astro.set_resolution(cube_of(np.zeros((3000, 1, 1))), 2.5 * u.Angstrom)
    at_rest = astro.rest_frame(observed, 0.4)
    blur = np.interp(at_rest.spectral.centres, *resolution_of(at_rest, None).T)
    assert_agree(blur, C_KMS * 2.5 / 2.3548 / observed.spectral.centres, rtol=1e-3)


def test_velocities_with_no_rest_frequency_take_a_redshift_and_a_convention():
    optical = np.array([2900.0, 3000.0, 3100.0])
    spectrum = Array.of(np.ones(3), axes=(SpectralAxis.from_centres(optical, u.km / u.s, "VOPT"),))
    shifted = astro.convert_axis(spectrum, redshift=0.01).spectral
    np.testing.assert_allclose(shifted.centres, (optical - 0.01 * C_KMS) / 1.01)
    radio = astro.convert_axis(spectrum, convention="radio").spectral
    np.testing.assert_allclose(radio.centres, optical / (1 + optical / C_KMS))
    assert (shifted.rest_frequency, radio.rest_frequency) == (None, None)
