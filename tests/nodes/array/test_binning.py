import numpy as np

from aflakpy import Array, LinearAxis
from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy


def test_binning_keeps_the_total_of_data_per_pixel_and_centres_its_channels():
    data = noisy(7, 6, 9, blanks=0)
    binned = array.bin_pixels(cube_of(data, unit="Jy/pixel"), pixels=3, planes=2)
    assert_agree(binned.data.sum((1, 2)), data[:6].sum((1, 2)).reshape(3, 2).mean(1), rtol=1e-7)
    assert (binned.spectral.centres[0], binned.spectral.steps[0]) == (5000.5, 2)


def test_a_block_of_classes_takes_the_commonest_and_not_one_between_them():
    values = np.array([[1, 3, np.nan, np.nan, 1, np.nan], [3, 3, np.nan, np.nan, np.nan, np.nan]])
    classes = Array.of(values).as_classes({1: "Star formation", 2: "Composite", 3: "Seyfert"})
    binned = array.bin_pixels(classes)
    np.testing.assert_array_equal(binned.data, [[3, np.nan, 1]])
    assert binned.classes == classes.classes


def test_a_block_of_named_planes_is_named_for_its_own():
    lines = LinearAxis("Line", labels=tuple("abcde"), wavelengths=(1.0, 2.0, 3.0, 4.0, 5.0))
    stack = Array.of(np.ones((5, 2, 2)), axes=(lines, LinearAxis(), LinearAxis()))
    binned = array.bin_pixels(stack, pixels=1, planes=2, statistic="sum")
    assert (binned.axes[0].labels, binned.axes[0].wavelengths) == (("a + b", "c + d"), ())
