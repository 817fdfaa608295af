import numpy as np
import pytest

from aflakpy.formats.fits import open_fits
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import radio_cube, write_cube


@pytest.mark.parametrize("method", ["bilinear", "exact"])
def test_reprojection_keeps_a_source_s_place_and_flux(tmp_path, method):
    y, x = np.indices((60, 60))
    blob = np.exp(-0.5 * ((x - 33) ** 2 + (y - 25) ** 2) / 16)
    cube = open_fits(write_cube(tmp_path / "a.fits", [blob, 2 * blob], {"BUNIT": "Jy/pixel"}))
    cards = {"CDELT1": -1.5e-4, "CDELT2": 1.5e-4, "CROTA2": 30.0, "CRPIX1": 20.0, "CRPIX2": 25.0}
    like = open_fits(write_cube(tmp_path / "b.fits", np.zeros((1, 80, 80)), cards))
    moved = astro.reproject(cube, like, method=method)
    assert_agree(astro.region_spectrum(moved).data, astro.region_spectrum(cube).data, rtol=2e-3)
    weights = np.nan_to_num(moved.data[0]) / np.nansum(moved.data[0])
    centroid = (np.indices(weights.shape) * weights).sum(axis=(1, 2))[::-1]
    assert_agree(centroid, cube.sky.onto(like.sky, 33, 25), rtol=1e-7, atol=0.02)


def test_a_crop_by_sky_takes_limits_in_either_order(tmp_path):
    cube = radio_cube(tmp_path)
    one, other = (
        astro.crop_sky(cube, ra, "30.5, 30.7") for ra in ("51.3, 51.5", "03:26:00, 03:25:12")
    )
    assert_agree(one.data, other.data)
    x, y = np.round(one.sky.onto(cube.sky, 0, 0)).astype(int)
    assert_agree(one.data[:, 0, 0], cube.data[:, y, x])
    assert_agree(one.sky.to_world(0, 0), cube.sky.to_world(x, y), rtol=1e-7, atol=1e-10)
    assert 20 < one.shape[2] < 35
