import numpy as np
import pytest
from scipy import ndimage

from aflakpy import AflakError
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array, astro
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy, radio_cube, reread, write_cube


def test_slices_sections_stacks_and_shifts():
    data = noisy(6, 7, 8, blanks=0)
    cube = cube_of(data)
    assert_agree(array.slice_array(cube, "[-2, 1:5:2, ::-1]").data, data[-2, 1:5:2, ::-1])
    cut = array.section(cube, origin="0, 1, 1", across="0, 1, 1", width=7, height=6).data
    assert_agree(cut, np.c_[data[:, range(1, 7), range(1, 7)], np.full(6, np.nan)])
    pile = array.stack(array.stack(cube[0], cube[1]), cube[2], cube[3])
    assert_agree(pile[::-1].data, data[3::-1])
    moved = array.shift(cube, y=2, x=-1)[:, ::-2].data
    assert_agree(moved, ndimage.shift(data, (0, 2, -1), order=0, cval=np.nan)[:, ::-2])
    for text in ("9:12", "3:3", "::0", "1, 2, 3, 4", "a"):
        with pytest.raises(AflakError, match=r"slice|outside|parts"):
            array.slice_array(cube, text)


def test_reversed_and_strided_slices_keep_their_velocities(tmp_path):
    cube = radio_cube(tmp_path)
    backwards = reread(array.slice_array(cube, "::-1"), tmp_path / "a.fits")
    assert backwards.spectral.centres[[0, -1]] == pytest.approx([5880, 2500], abs=1e-3)
    alternate = reread(array.slice_array(cube, "::2"), tmp_path / "b.fits")
    assert alternate.spectral.centres[0] == pytest.approx(2500, abs=1e-3)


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


@pytest.mark.parametrize("unit", ["Jy", "Jy/pixel", "MJy/sr"])
def test_steps_across_an_image_keep_a_smooth_source_s_flux(tmp_path, unit):
    y, x = np.indices((60, 60))
    blob = np.exp(-((x - 29.3) ** 2 + (y - 30.6) ** 2) / 32)
    cube = open_fits(write_cube(tmp_path / "a.fits", [blob] * 3, {"BUNIT": unit}))
    total = astro.region_spectrum(array.slice_array(cube, "::2, ::-2, ::3"))
    assert total.data == pytest.approx(astro.region_spectrum(cube).data[::2])
    bare = array.slice_array(cube, "0, ::2, ::2", keep_flux=False)
    assert np.array_equal(bare.data, blob[::2, ::2])
