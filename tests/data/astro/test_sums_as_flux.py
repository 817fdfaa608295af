"""Sums of surface brightness where pixels, or channels' beams, differ in area."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits

from aflakpy import AflakWarning, Array, Beam
from aflakpy_nodes import array, astro
from tests.support.radio import line_cube


def whole_sky(values):
    header = fits.Header({"BUNIT": "Jy/sr"})
    header.update(CTYPE1="GLON-CAR", CDELT1=-1.0, CRPIX1=180.5, CRVAL1=0)
    header.update(CTYPE2="GLAT-CAR", CDELT2=1.0, CRPIX2=90.5, CRVAL2=0)
    header.update(CTYPE3="VRAD", CUNIT3="km/s", CDELT3=1.0, CRPIX3=1.0, CRVAL3=0.0)
    return Array.of(fits.PrimaryHDU(values, header), variance=np.ones(values.shape))


@pytest.mark.parametrize(
    "total",
    [
        lambda sky: array.collapse_axis(sky, statistic="sum", over="image").data.mean(),
        lambda sky: array.collapse_axis(sky[0], statistic="sum", over="y").data.sum(),
        lambda sky: array.bin_pixels(sky, pixels=6, statistic="sum").data[0].sum(),
        lambda sky: array.statistics(sky[0]).total.to_value(u.Jy),
        lambda sky: astro.region_spectrum(sky).data[0],
        lambda sky: astro.aperture_flux(sky[0]).data,
    ],
)
def test_the_whole_sky_is_four_pi_steradians(total):
    assert total(whole_sky(np.ones((2, 180, 360)))) == pytest.approx(4 * np.pi, rel=1e-4)


def test_a_patch_near_the_pole_has_its_own_area_above_a_background():
    values = np.full((2, 180, 360), 3.0)
    values[:, 160:170, 100:120] += 1
    flux = astro.aperture_flux(
        whole_sky(values)[0], "box(109.5, 164.5, 24, 14)", "circle(200, 90, 30)"
    )
    area = np.radians(20) * (np.sin(np.radians(80)) - np.sin(np.radians(70)))
    assert flux.data == pytest.approx(area, rel=1e-3)


def source_under_two_beams(folder):
    """Return a point source of 1 Jy in channels 0 to 2 of 8, the first two with a wider beam."""
    like, widths = line_cube(folder), np.array([5.0, 5, 3, 3, 3, 3, 3, 3])
    y, x = np.mgrid[-15:16, -15:16]
    values = np.exp(-4 * np.log(2) * (x**2 + y**2) / widths[:, None, None] ** 2)
    values[3:] = 0
    degrees = widths * like.sky.pixel_area**0.5
    axis = replace(like[:8].spectral, beams=np.column_stack([degrees, degrees, 0 * degrees]))
    cube = Array.of(values, axes=(axis, *like.axes[1:]), unit="Jy/beam")
    return replace(cube, beam=Beam.typical(axis.beams))


@pytest.mark.parametrize(
    "total",
    [
        lambda cube: astro.region_spectrum(cube).data.sum(),
        lambda cube: astro.aperture_flux(array.collapse_axis(cube, statistic="sum")).data,
        lambda cube: 4 * astro.region_spectrum(array.bin_pixels(cube, pixels=1, planes=4)).data[0],
        lambda cube: 4 * astro.region_spectrum(astro.resample(cube, step="8 km/s")).data[0],
    ],
)
def test_channels_with_their_own_beams_keep_their_flux_when_added(tmp_path, total):
    assert total(source_under_two_beams(tmp_path)) == pytest.approx(3, rel=1e-4)


def test_so_they_do_in_a_band_s_mean(tmp_path):
    with pytest.warns(AflakWarning, match="The beam varies"):
        mean = astro.band_mean(source_under_two_beams(tmp_path), "0:8").image
    assert astro.aperture_flux(mean).data == pytest.approx(3 / 8, rel=1e-4)


def test_so_they_do_in_a_line_s_map(tmp_path):
    cube = source_under_two_beams(tmp_path)
    with pytest.warns(AflakWarning, match="The beam varies"):
        maps = astro.moments(cube).moment0, astro.line_flux(cube, "0:8")
    assert [astro.aperture_flux(each).data for each in maps] == pytest.approx([6, 6], rel=1e-4)


@pytest.mark.filterwarnings("ignore:The beam varies")
def test_an_equivalent_width_has_no_beam(tmp_path):
    cube = source_under_two_beams(tmp_path)
    width = astro.integrated_width(cube, "0:8", cube.derive(np.ones(cube.shape)))
    assert width.data[15, 15] == pytest.approx(5 * 2)


def test_a_source_near_the_pole_has_its_own_area():
    values = np.zeros((8, 180, 360))
    values[3, 160:170, 100:120] = 1
    sky = whole_sky(values)
    table = astro.measure_sources(sky, replace(sky.derive(values), unit=u.one)).catalogue
    area = np.radians(20) * (np.sin(np.radians(80)) - np.sin(np.radians(70)))
    assert table.columns["flux"] == pytest.approx([area], rel=1e-3)
