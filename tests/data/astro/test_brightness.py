import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

from aflakpy import AflakError, AflakWarning, Array, Band, brightness, parse_unit
from aflakpy_nodes import array, astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, reread
from tests.support.files import real
from tests.support.radio import C_KMS, CO_1_0, line_cube

SPELLINGS = {
    "pixel": (
        *("10**(-20)*erg/s/cm**2/Angstrom", "1E-17 erg/s/cm^2/Ang/spaxel", "FLAM16", "JY/PIXEL"),
        *("mJy", "Jy km/s", "W/m2", "ELECTRONS/S", "ADU", "DN/s", "nanomaggy", "counts", "solMass"),
    ),
    "beam": ("JY/BEAM", "Jy/beam.km/s", "uJy/beam"),
    "solid angle": ("MJy/sr", "mJy/arcsec^2", "erg/cm2/s/A/arcsec2", "Jy/deg2"),
    "temperature": ("K(Tmb)", "mK", "K km/s"),
    None: ("", "km/s", "Angstrom", "deg", "mag", "keV", "cm-2", "solMass/pc2", "erg/s/kpc2"),
}


@pytest.mark.parametrize("basis", SPELLINGS)
def test_a_unit_says_what_its_values_are_spread_over(basis):
    assert [t for t in SPELLINGS[basis] if brightness.basis(parse_unit(t)) != basis] == []
    assert brightness.basis(u.ABmag) is None


def test_every_sum_of_a_real_surface_brightness_is_in_jansky():
    cube = real("spitzer_ngc7023_tab.fits")
    pixel = cube.sky.wcs.proj_plane_pixel_area()
    expected = (np.nansum(cube.data, (1, 2), float) * cube.unit * pixel).to_value(u.Jy)
    for total in (
        astro.region_spectrum(cube),
        array.collapse_axis(cube, statistic="sum", over="image"),
    ):
        assert total.unit == u.Jy
        assert_agree(total.data, expected, rtol=1e-6)
    for total in astro.aperture_flux(cube[77]).to_quantity(), array.statistics(cube[77]).total:
        assert total.to_value(u.Jy) == pytest.approx(expected[77])
    assert array.collapse_axis(cube, statistic="sum").unit == cube.unit


def test_a_sum_that_cannot_become_a_flux_says_so(tmp_path):
    with pytest.warns(AflakWarning, match="no size for a pixel"):
        assert astro.region_spectrum(cube_of([1.0, 2], unit="MJy/sr")).unit == u.MJy / u.sr
    with pytest.warns(AflakWarning, match="no beam"):
        astro.region_spectrum(line_cube(tmp_path, BMAJ=-1.0))


def test_flux_densities_convert_channel_by_channel_as_astropy_s_do():
    microns = np.linspace(1, 5, 9)
    cube = cube_of(np.arange(1.0, 10), microns, u.um, unit="mJy", variance=4.0)
    ours = array.convert_unit(cube, "erg/s/cm2/Angstrom")
    factors = u.mJy.to(ours.unit, 1, u.spectral_density(microns * u.um))
    assert_agree(ours.data.ravel(), np.arange(1, 10) * factors, rtol=1e-9)
    assert_agree(np.sqrt(ours.variance.ravel()), 2 * factors, rtol=1e-9)
    assert_agree(array.convert_unit(ours, "mJy").data, cube.data, rtol=1e-9)


def test_a_line_s_integral_becomes_a_power_whatever_its_axis(tmp_path):
    """1 Jy, with a sigma of 8 km/s."""
    cube = line_cube(tmp_path, BUNIT="Jy")
    expected = 1e-23 * np.sqrt(2 * np.pi) * 8 / C_KMS * CO_1_0
    optical = astro.convert_axis(cube, convention="optical")
    for each in cube, optical, *(astro.convert_axis(cube, unit) for unit in ("GHz", "um")):
        for flux in astro.moments(each).moment0, astro.line_flux(each, Band()):
            assert_agree(array.convert_unit(flux, "erg/s/cm2").data, expected, rtol=1e-6)


def test_a_line_in_jwst_s_units_becomes_a_power_per_solid_angle_or_per_pixel(tmp_path):
    cube = astro.convert_axis(line_cube(tmp_path, BUNIT="MJy/sr"), "um")
    expected = 1e-17 * np.sqrt(2 * np.pi) * 8 / C_KMS * CO_1_0
    flux = astro.line_flux(cube, Band())
    assert_agree(array.convert_unit(flux, "erg/s/cm2/sr").data, expected, rtol=1e-6)
    in_pixel = array.convert_unit(flux, "erg/s/cm2/pixel").data
    assert_agree(in_pixel, expected * np.radians(1e-4) ** 2, rtol=1e-6)


def test_conversions_that_have_no_one_answer_are_refused(tmp_path):
    wide = astro.moments(cube_of(np.ones(9), np.linspace(1, 5, 9), u.um, unit="Jy")).moment0
    with pytest.raises(AflakError, match="band is too wide"):
        array.convert_unit(wide, "erg/s/cm2")
    for old, new in ("Jy/beam", "Jy"), ("Jy", "erg/s/cm2"), ("erg/s/cm2", "erg/s/cm2/Angstrom"):
        with pytest.raises(AflakError, match="cannot be converted"):
            array.convert_unit(line_cube(tmp_path, BUNIT=old), new)


def test_a_moment_map_s_temperature_is_by_its_band_s_frequency(tmp_path):
    cube = line_cube(tmp_path, 30_000.0)
    equivalency = u.brightness_temperature(
        CO_1_0 * (1 - 3e4 / C_KMS) * u.Hz, cube.beam.area * u.deg**2
    )
    total = astro.moments(cube).moment0
    expected = total.data * u.Jy.to(u.K, 1, equivalency)
    assert_agree(astro.convert_brightness(total).data, expected, rtol=1e-7)


def test_a_line_s_flux_is_exact_however_wide_its_band():
    line = cube_of(np.eye(1001)[100], np.linspace(1.9, 2.9, 1001), u.um, unit="Jy")
    flux = array.convert_unit(astro.line_flux(line, Band.parse("1.95:2.5 um")), "erg/s/cm2")
    assert_agree(flux.data, 7.494811e-13, rtol=1e-6)


def test_the_moments_of_a_cube_in_frequency_become_those_in_velocity(tmp_path):
    cube = line_cube(tmp_path, 9000.0)
    ours, theirs = astro.moments(astro.convert_axis(cube, "Hz")), astro.moments(cube)
    for found, expected in zip(ours, theirs, strict=True):
        for one, other in (found, expected), (expected, found):
            saved = reread(one, tmp_path / "map.fits")
            assert_agree(array.convert_unit(saved, str(other.unit)).data, other.data, rtol=1e-6)
    kelvin = astro.moments(astro.convert_brightness(cube)).moment0
    for found in astro.convert_brightness(ours.moment0), array.convert_unit(ours.moment0, "K km/s"):
        assert found.unit == kelvin.unit
        assert_agree(found.data, kelvin.data, rtol=1e-6)
    difference = array.arithmetic(theirs.moment1, ours.moment1, operation="subtract")
    assert_agree(difference.data, 0, atol=1e-6)
    with pytest.raises(AflakError, match="Position to velocity"):
        array.expression(ours.moment1, theirs.moment1, formula="a - b")


def test_another_program_s_moment_becomes_a_power_by_its_rest_frequency():
    total = Array.of([[2.0]], unit="Jy.km/s").with_card("RESTFRQ", CO_1_0)
    with pytest.warns(AflakWarning, match="taken to be radio"):
        assert_agree(array.convert_unit(total, "erg/s/cm2").data, 2e-23 * CO_1_0 / C_KMS, rtol=1e-9)


def infrared_line(microns, first):
    """Return 1 Jy um, in a band of 1.5 um."""
    centres = first + 0.001 * np.arange(1500)
    line = np.exp(-0.5 * ((centres - microns) / 0.002) ** 2) / (0.002 * np.sqrt(2 * np.pi))
    return cube_of(line, centres, u.um, unit="Jy")


def test_a_moment_over_a_wide_band_becomes_a_power_at_its_line_s_wavelength(tmp_path):
    total = reread(astro.moments(infrared_line(5.34, 5)).moment0, tmp_path / "map.fits")
    expected = 1e-23 * C_KMS * 1e9 / 5.34**2
    assert_agree(array.convert_unit(total, "erg/s/cm2").data, expected, rtol=1e-5)


def test_integrals_over_wavelength_meet_as_powers_and_those_over_velocity_as_they_are(tmp_path):
    short, long = (astro.moments(infrared_line(*x)).moment0 for x in ((5.34, 5), (16.15, 16)))
    with pytest.warns(AflakWarning, match="different wavelengths"):
        ratios = astro.line_ratio(short, long), array.arithmetic(short, long, operation="divide")
    for ratio in ratios:
        assert_agree(ratio.data, (16.15 / 5.34) ** 2, rtol=1e-5)
    low, high = (astro.moments(line_cube(tmp_path, RESTFRQ=n * CO_1_0)).moment0 for n in (1, 2))
    assert_agree(astro.line_ratio(low, high).data, 1)


@pytest.mark.parametrize("shape", [(2, 180, 360), (540, 1080)])
def test_each_pixel_of_a_map_of_the_whole_sky_has_its_own_area(shape):
    header, rows = fits.Header({"BUNIT": "Jy/sr"}), shape[-2]
    header.update(CTYPE1="GLON-CAR", CDELT1=-180 / rows, CRPIX1=rows + 0.5, CRVAL1=0)
    header.update(CTYPE2="GLAT-CAR", CDELT2=180 / rows, CRPIX2=rows / 2 + 0.5, CRVAL2=0)
    sky = Array.of(fits.PrimaryHDU(np.ones(shape), header))
    per_pixel = brightness.converted(sky, u.Jy / u.pix)
    assert per_pixel.data.sum((-2, -1)) == pytest.approx(4 * np.pi, rel=1e-4)
    assert_agree(brightness.converted(per_pixel, sky.unit).data, sky.data, rtol=1e-6)
