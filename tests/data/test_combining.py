"""What is converted, what is refused and what is let be, when two arrays meet."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest

from aflakpy import AflakError, AflakWarning, Band, Beam, matched, open_fits
from aflakpy.types.codec import decode, encode
from aflakpy_nodes import array, astro
from tests.support.agreement import assert_agree
from tests.support.cubes import gaussian, reread, write_cube
from tests.support.files import real
from tests.support.radio import C_KMS, CO_1_0, CO_2_1, line_cube, towards_the_apex

DIFFERENCES = {
    "arithmetic": lambda a, b: array.arithmetic(a, b, operation="subtract").data,
    "expression": lambda a, b: array.expression(a, b, formula="(2 * a - b * 2) / 2").data,
    "stack": lambda a, b: -np.diff(array.stack(a, b).data, axis=0),
}
MEETINGS = {
    "ratio": lambda a, b: array.arithmetic(a, b, operation="divide"),
    "colour": lambda a, b: array.expression(a, b, formula="log10(a) - log10(b)"),
    "test": lambda a, b: array.expression(a, b, formula="a > 2 * b"),
    "stack": array.stack,
    "line ratio": astro.line_ratio,
    "width": lambda a, b: astro.equivalent_width(a, b, 1 * u.km / u.s),
}


def velocity(cube):
    return astro.moments(cube).moment1


@pytest.mark.parametrize("difference", DIFFERENCES.values(), ids=DIFFERENCES)
def test_one_line_in_two_frames_or_conventions_has_one_velocity(tmp_path, difference):
    local = line_cube(tmp_path)
    solar = 1500 - towards_the_apex(local) * (1 - 1500 / C_KMS)
    optical = 1500 / (1 - 1500 / C_KMS)
    for other in (
        line_cube(tmp_path, solar, SPECSYS="Barycentric"),
        line_cube(tmp_path, optical, CTYPE3="VOPT"),
        line_cube(tmp_path, 1e3 * optical, CTYPE3="VOPT", CUNIT3="m/s", RESTFRQ=CO_2_1),
    ):
        assert abs(velocity(other).to(u.km / u.s).data[0, 0] - 1500) > 1
        saved = reread(decode(encode(velocity(other))), tmp_path / "map.fits")
        assert_agree(difference(velocity(local), saved), 0, atol=1e-3)


def test_a_converted_velocity_s_error_follows_it(tmp_path):
    optical = array.set_error(velocity(line_cube(tmp_path, C_KMS / 4, CTYPE3="VOPT")), 1.0)
    radio = matched(optical, velocity(line_cube(tmp_path)))
    assert radio.quantity == "Radio velocity"
    assert_agree(radio.data, C_KMS / 5, rtol=1e-9)
    assert_agree(np.sqrt(radio.variance), 1 / 1.25**2, rtol=1e-6)


def test_a_wavelength_in_air_is_brought_to_a_vacuum():
    vacuum, air = velocity(gaussian(6564.61, 1)), velocity(gaussian(6562.797, 1, "AWAV"))
    assert_agree(array.arithmetic(vacuum, air, operation="subtract").data, 0, atol=1e-3)


def test_widths_and_fluxes_are_the_same_in_any_frame(tmp_path):
    local, solar = (astro.moments(line_cube(tmp_path, SPECSYS=f)) for f in ("LSRK", "BARYCENT"))
    for name in "moment0", "dispersion":
        assert_agree(DIFFERENCES["arithmetic"](getattr(local, name), getattr(solar, name)), 0)
    with pytest.raises(AflakError, match='"Velocity" or "Dispersion" with "Set unit"'):
        array.arithmetic(local.moment1, solar.moment1.labelled("Intensity"))
    named = array.set_unit(solar.moment1, "km/s", name="Velocity")
    assert_agree(matched(named, local.moment1).data, matched(solar.moment1, local.moment1).data)


@pytest.mark.parametrize("cards", [{"SPECSYS": "BARYCENT"}, {"CTYPE3": "VOPT"}])
def test_cubes_whose_channels_only_look_alike_are_refused_until_resampled(tmp_path, cards):
    cube, other = line_cube(tmp_path), line_cube(tmp_path, **cards)
    with pytest.raises(AflakError, match=r"LSRK radio velocity\. Resample"):
        array.arithmetic(cube, other)
    assert array.arithmetic(cube, astro.resample(other, cube)).spectral.frame == "LSRK"


def test_cubes_whose_channels_only_look_different_are_combined(tmp_path):
    cube = line_cube(tmp_path)
    for other in (
        astro.convert_frame(cube, to="BARYCENT"),
        astro.convert_axis(cube, "GHz"),
        astro.convert_axis(cube, convention="optical"),
        line_cube(tmp_path, RESTFRQ=CO_2_1),
        line_cube(tmp_path, SPECSYS=""),
    ):
        assert_agree(DIFFERENCES["arithmetic"](cube, other), 0)


@pytest.mark.parametrize("meet", MEETINGS.values(), ids=MEETINGS)
@pytest.mark.parametrize("unit", ["Jy/beam", "K"])
def test_brightnesses_in_two_beams_are_refused_until_smoothed(tmp_path, meet, unit):
    one, other = (line_cube(tmp_path, BUNIT=unit, BMAJ=4e-4, BPA=pa)[40] for pa in (0.0, 60.0))
    with pytest.raises(AflakError, match=r'beams differ.*"Smooth to beam"'):
        meet(one, other)
    one, other = astro.smooth_to_beam(one, like=other), astro.smooth_to_beam(other, like=one)
    assert np.isfinite(meet(one, other).data).all()


def test_a_mask_or_a_weight_may_come_from_a_smoothed_copy(tmp_path):
    cube = line_cube(tmp_path)
    smooth = array.set_error(astro.smooth_to_beam(cube, 3 * u.arcsec), 0.1)
    error, significance = array.uncertainty(smooth)
    bright, weight = smooth.data > 0.3, array.expression(smooth, formula="1 / (a > 0.3)")
    for kept in (
        array.mask(cube, array.expression(smooth, formula="a > 0.3")),
        array.threshold(cube, low=0.3, judged_by=smooth),
        array.expression(cube, significance, formula="where(b > 3, a, nan)"),
        array.expression(smooth, error, cube, formula="where(a > 3 * b, c, nan)"),
        array.expression(smooth, error, cube, formula="c * (a / b) / (a / b) / (a > 0.3)"),
        array.arithmetic(weight, cube, operation="multiply"),
    ):
        assert_agree(kept.data, np.where(bright, cube.data, np.nan), rtol=1e-12)
        assert kept.beam == cube.beam
    assert_agree(DIFFERENCES["arithmetic"](velocity(cube), velocity(smooth)), 0, atol=1e-6)


def test_a_spectrum_and_a_map_meet_over_a_cube(tmp_path):
    cube = line_cube(tmp_path)
    assert_agree(array.expression(cube, cube[:, 4, 4], cube[40], formula="b * c").data, cube.data)


def test_a_cube_with_a_beam_for_each_channel_goes_with_its_own_maps():
    cube = real("alma_perplanebeam.fits")
    continuum = astro.band_mean(cube, Band(0, 3)).image
    assert array.arithmetic(cube, continuum).spectral.beams is cube.spectral.beams
    with pytest.warns(AflakWarning, match="differ by 7%"):
        array.arithmetic(cube[0], cube[9])
    with pytest.raises(AflakError, match="beams differ"):
        array.arithmetic(cube, replace(continuum, beam=Beam(cube.beam.major * 2, cube.beam.minor)))


@pytest.mark.parametrize("meet", [array.arithmetic, array.stack, astro.line_ratio])
def test_other_kinds_of_brightness_name_their_node(tmp_path, meet):
    with pytest.raises(AflakError, match='"Convert brightness"'):
        meet(line_cube(tmp_path), line_cube(tmp_path, BUNIT="K"))


def test_a_map_remembers_the_axis_as_it_was_and_not_the_file_s(tmp_path):
    cube = astro.convert_axis(astro.convert_frame(line_cube(tmp_path), to="LSRD"), redshift=0.01)
    for made in cube[3], array.collapse_axis(cube), astro.position_velocity(cube)[3]:
        axis = made.lost_axis
        assert (axis.frame, axis.kind, axis.rest_frequency) == ("LSRD", "VRAD", CO_1_0 / 1.01)
    assert cube[3].lost_axis.centres == pytest.approx(cube.spectral.centres[3])


def test_an_unsharp_mask_of_even_emission_per_beam_is_zero(tmp_path):
    cards = {"BUNIT": "Jy/beam", "BMAJ": 3e-4, "BMIN": 3e-4}
    cube = open_fits(write_cube(tmp_path / "a.fits", np.ones((3, 12, 12)), cards))
    rough = array.arithmetic(cube, array.smooth(cube, width=2), operation="subtract")
    assert rough.data == pytest.approx(0, abs=1e-9)
    with pytest.raises(AflakError, match="beams differ"):
        array.arithmetic(cube, array.smooth(cube, width=2), operation="divide")
