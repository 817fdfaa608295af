import numpy as np
import pytest

from aflakpy import Array
from tests.support.cubes import radio_cube


@pytest.mark.parametrize(
    ("given", "held"), [(">f4", "f4"), ("i2", "f4"), ("?", "f4"), ("i4", "f8"), (">f8", "f8")]
)
def test_pixels_come_out_as_native_floats_that_lose_nothing(given, held):
    assert Array.of(np.ones(3, given)).data.dtype == np.dtype(held)


def test_pixels_cannot_be_changed_through_an_array():
    with pytest.raises(ValueError, match="read-only"):
        Array.of(np.ones((2, 2)))[0].data[0] = 5


def test_masked_pixels_become_nan():
    array = Array.of(np.ma.array([1, 2], mask=[False, True]))
    np.testing.assert_array_equal(array.data, [1, np.nan])


def test_reversed_and_strided_slices_keep_their_coordinates(tmp_path):
    cube = radio_cube(tmp_path)
    assert cube[::-1].spectral.centres[[0, -1]] == pytest.approx([5880, 2500], abs=1e-4)
    assert cube[::2].spectral.centres[0] == pytest.approx(2500, abs=1e-4)
    assert cube[:, 10:, 50:20:-3].sky.to_world(2, 5) == pytest.approx(
        cube.sky.to_world(44, 15), abs=1e-11
    )


def test_a_large_image_is_computed_in_parts():
    sizes = []

    def doubled(index):
        sizes.append((part := image.read(index)).size)
        return part * 2

    image = Array.of(np.arange(3000 * 3000, dtype="f4").reshape(3000, 3000))
    result = image.computed(doubled)
    np.testing.assert_array_equal(result.read(np.s_[::-1, 5:]), image.data[::-1, 5:] * 2)
    assert max(sizes) < 1_000_000
