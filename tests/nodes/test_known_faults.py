"""Faults that users have met in other programs, each with its right answer."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, Band, Beam, InputFile, Region
from aflakpy.formats.fits import open_fits, write_fits
from aflakpy.run.export.folder import export
from aflakpy_nodes import array, astro
from aflakpy_nodes.io import read_fits
from tests.support.cubes import cube_of, write_cube
from tests.support.outside import real_fits

KMS = u.km / u.s


def real(name, **options):
    return read_fits(InputFile(str(real_fits(name))), **options)


def reread(data, path):
    with path.open("wb") as stream:
        write_fits(data, stream)
    return open_fits(path)


def gaussian(centre, sigma, kind="WAVE"):
    x = np.arange(6540, 6590, 0.25)
    return cube_of(np.exp(-0.5 * ((x - centre) / sigma) ** 2), x, kind=kind)


def test_a_descending_axis_gives_a_positive_integral_whose_unit_is_saved(tmp_path):
    maps = astro.moments(cube_of([1.0, 2, 1], [2, 1, 0], KMS, "VRAD", unit="K"))
    saved = [reread(maps[n], tmp_path / f"{n}.fits") for n in range(2)]
    assert [(m.data.item(), m.unit) for m in saved] == [(4, u.K * KMS), (1, KMS)]


def test_reversed_and_strided_slices_keep_their_velocities(tmp_path):
    cube = real("l1448_13co.fits")
    backwards = reread(array.slice_array(cube, "::-1"), tmp_path / "a.fits")
    assert backwards.spectral.centres[[0, -1]] == pytest.approx([5982.2226, 2528.1949], abs=1e-3)
    alternate = reread(array.slice_array(cube, "::2"), tmp_path / "b.fits")
    assert alternate.spectral.centres[0] == pytest.approx(2528.1949, abs=1e-3)


def test_a_crop_by_sky_takes_limits_in_either_order():
    cube = real("l1448_13co.fits")
    one, other = (
        astro.crop_sky(cube, ra, "30.5, 30.7") for ra in ("51.3, 51.5", "03:26:00, 03:25:12")
    )
    np.testing.assert_array_equal(one.data, other.data)
    x, y = np.round(one.sky.onto(cube.sky, 0, 0)).astype(int)
    np.testing.assert_array_equal(one.data[:, 0, 0], cube.data[:, y, x])
    np.testing.assert_allclose(one.sky.to_world(0, 0), cube.sky.to_world(x, y), atol=1e-10)
    assert 20 < one.shape[2] < 35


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


def test_an_assumed_unit_is_said_aloud_and_can_be_overridden():
    with pytest.warns(AflakWarning, match="m/s is assumed"):
        cube = real("ngc4324_co_4d.fits")
    assert astro.convert_axis(cube, "km/s").spectral.centres[0] == pytest.approx(1450)
    assert real("nro45_cnd_aflak.fits", spectral_unit="km/s").spectral.unit == KMS


def test_moments_in_velocity():
    maps = astro.moments(astro.convert_axis(gaussian(6564.9891, 1.09456), rest="6562.8 Angstrom"))
    assert (maps.moment1.data.item(), maps.dispersion.data.item()) == pytest.approx(
        (100, 50), abs=2e-3
    )


@pytest.mark.parametrize("offset", [0, 2.3e11])
def test_dispersion_is_exact_far_from_zero_and_nan_when_imaginary(offset):
    def sigma(values):
        cube = cube_of(np.float32(values), offset + np.array([-1, 0, 1]), u.Hz, "FREQ")
        return astro.moments(cube).dispersion.data.item()

    assert sigma([1, 2, 1]) == pytest.approx(0.7071, abs=1e-4)
    assert np.isnan(sigma([-1, 4, -1]))


def test_flagged_spaxels_are_left_out(tmp_path):
    data, flags = np.float32([[[1, 1, 1, 1000]]] * 2), np.int16([[[0, 0, 0, 1]], [[1, 1, 1, 1]]])
    cube = open_fits(write_cube(tmp_path / "cube.fits", data, DQ=flags))
    np.testing.assert_array_equal(astro.region_spectrum(cube).data, [3, np.nan])
    np.testing.assert_array_equal(astro.region_spectrum(cube, statistic="mean").data, [1, np.nan])


@pytest.mark.parametrize(("name", "value"), [("IVAR", 4), ("VAR", 0.25), ("ERR", 0.5)])
def test_the_error_of_a_sum_is_the_same_however_it_is_stated(tmp_path, name, value):
    path = write_cube(
        tmp_path / "cube.fits", np.ones((2, 2, 2)), **{name: np.full((2, 2, 2), float(value))}
    )
    assert array.uncertainty(astro.region_spectrum(open_fits(path))).error.data.tolist() == [1, 1]


def test_data_move_with_their_variance_and_flags(tmp_path):
    data, variance, flags = (
        np.zeros((20, 1, 2)),
        np.ones((20, 1, 2)),
        np.zeros((20, 1, 2), np.int16),
    )
    data[10], variance[10], flags[10, 0, 1] = 5, 9, 1
    moved = array.shift(
        open_fits(write_cube(tmp_path / "c.fits", data, VAR=variance, DQ=flags)), planes=3
    )
    assert np.nanargmax(moved.data[:, 0, 0]) == np.nanargmax(moved.variance[:, 0, 0]) == 13
    assert np.flatnonzero(np.isnan(moved.data[:, 0, 1])).tolist() == [0, 1, 2, 13]


@pytest.mark.parametrize("along", ["image", "planes"])
def test_smoothing_spreads_no_nan_and_dims_no_edge(along):
    data = np.full((9, 12, 12), 7.0)
    data[4, 5, 5] = data[:, :, :3] = np.nan
    np.testing.assert_allclose(array.smooth(cube_of(data), width=2, along=along).data, data)


def test_a_point_source_keeps_its_peak_and_its_total_in_a_wider_beam(tmp_path):
    y, x = np.indices((61, 61)) - 30
    source = np.exp(-4 * np.log(2) * (x**2 + y**2) * 0.18**2)
    cards = {
        "BUNIT": "Jy/beam",
        "BMAJ": 1 / 3600,
        "BMIN": 1 / 3600,
        "CDELT1": -5e-5,
        "CDELT2": 5e-5,
    }
    smoothed = astro.smooth_to_beam(
        open_fits(write_cube(tmp_path / "c.fits", [source] * 2, cards)), 2 * u.arcsec
    )
    total = astro.region_spectrum(smoothed)
    assert (smoothed.data.max(), total.data[0]) == pytest.approx((1, 1), abs=1e-5)
    assert (total.unit, smoothed.beam.major) == (u.Jy, pytest.approx(2 / 3600))


def test_each_channel_s_temperature_is_by_its_own_beam():
    cube = cube_of([1.0, 1.0], [100, 100 + 1e-9], u.GHz, "FREQ", unit="Jy/beam")
    beams = np.array([[1, 1, 0], [2, 2, 0]]) / 3600
    cube = replace(
        cube, axes=(replace(cube.spectral, beams=beams), *cube.axes[1:]), beam=Beam.typical(beams)
    )
    assert astro.convert_brightness(cube).data.ravel() == pytest.approx([122.212, 30.553], abs=1e-3)
    assert astro.convert_brightness(cube[0]).data.item() == pytest.approx(122.212, abs=1e-3)


def test_extra_axes_are_found_and_chosen_from():
    with pytest.warns(AflakWarning, match="assumed"):
        both, idle = real("stokes_before_spectral_4d.fits"), real("g035_n2hp_4d.fits")
    assert (both.shape[:2], idle.shape[0]) == ((2, 5), 1000)
    np.testing.assert_array_equal(astro.stokes(both, "Q").data, both.data[1])


def test_a_click_a_spectrum_and_an_exported_map_agree_on_a_spaxel(tmp_path):
    data = np.zeros((4, 3, 5), np.float32)
    data[:, 1, 4] = 9
    path = write_cube(tmp_path / "cube.fits", data)
    results = aflakpy.load("cube_explorer").run(cube=path, region="point(4, 1)")
    export(results, tmp_path, png=False, overwrite=False)
    plane = open_fits(tmp_path / "plane.fits")
    assert results["spectrum"].data.tolist() == [9] * 4
    assert np.argwhere(plane.data).tolist() == [[1, 4]]
    np.testing.assert_allclose(
        plane.sky.to_world(4, 1), open_fits(path).sky.to_world(4, 1), atol=1e-12
    )


def test_an_aperture_has_its_exact_area():
    flux = astro.aperture_flux(Array.of(np.ones((20, 20))), Region.parse("circle(9.3, 10.1, 5)"))
    assert flux.data == pytest.approx(78.5398, abs=1e-4)


@pytest.mark.parametrize("window", [Band(4, 7), Band(2, 9), Band(0, 11)])
def test_an_absorption_line_has_the_same_width_in_any_window(window):
    cube, level = cube_of([1] * 4 + [0.5] * 3 + [1] * 4), Array.of([[1.0]])
    mean = astro.band_mean(cube, window)
    for width in (
        astro.integrated_width(cube, window, level),
        astro.equivalent_width(mean.image, level, mean.width),
    ):
        assert (width.data.item(), width.unit) == (pytest.approx(1.5), u.Angstrom)


def test_a_width_is_integrated_against_a_sloping_continuum():
    width = astro.integrated_width(cube_of([0.5, 2, 3]), Band(), cube_of([1.0, 2, 3]))
    assert width.data.item() == pytest.approx(0.5)


def test_a_fit_in_a_window_is_in_the_cube_s_own_channels():
    fit = astro.fit_continuum(cube_of(2 + 0.1 * np.arange(30)), Band(10, 20))
    assert fit.coefficients.data.ravel() == pytest.approx([2, 0.1])
    np.testing.assert_allclose(fit.residual.data, 0, atol=1e-12)


def test_a_narrow_band_and_one_outside_the_cube():
    cube = real("kmos_gum43.fits.gz")
    narrow = astro.crop_band(cube, Band.parse("2.165:2.167 um"))
    np.testing.assert_array_equal(narrow.spectral.centres, cube.spectral.centres[855:862])
    with pytest.raises(AflakError, match=r"channels 0:2048, 1\.92.* to 2\.[45]"):
        astro.moments(cube, Band.parse("3:4 um"))
