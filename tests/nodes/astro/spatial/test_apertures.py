import numpy as np
import pytest
from astropy.io import fits

from aflakpy import Array, Region
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array, astro
from tests.support.cubes import write_cube


def test_a_sky_annulus_is_taken_from_every_valid_spaxel():
    image = np.full((30, 30), 4.0)
    image[15, 15], image[14, 14] = 104, np.nan
    flux = astro.aperture_flux(
        Array.of(image), *map(Region.parse, ("circle(15, 15, 4)", "annulus(15, 15, 7, 10)"))
    )
    assert flux.data == pytest.approx(100)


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


def test_an_aperture_has_its_exact_area():
    flux = astro.aperture_flux(Array.of(np.ones((20, 20))), Region.parse("circle(9.3, 10.1, 5)"))
    assert flux.data == pytest.approx(78.5398, abs=1e-4)


def test_an_aperture_far_from_the_equator_has_its_own_pixels_area():
    header = fits.Header({"BUNIT": "Jy/deg2"})
    header.update(CTYPE1="GLON-CAR", CDELT1=-0.1, CRPIX1=50, CRVAL1=0)
    header.update(CTYPE2="GLAT-CAR", CDELT2=0.1, CRPIX2=1, CRVAL2=0)
    sky = Array.of(fits.PrimaryHDU(np.ones((700, 100)), header))
    flux = astro.aperture_flux(sky, "galactic; circle(0, 60, 0.4)")
    assert flux.data == pytest.approx(np.pi * 0.4**2, rel=0.005)
