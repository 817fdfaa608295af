from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy


def test_binning_keeps_the_total_of_data_per_pixel_and_centres_its_channels():
    data = noisy(7, 6, 9, blanks=0)
    binned = array.bin_pixels(cube_of(data, unit="Jy/pixel"), pixels=3, planes=2)
    assert_agree(binned.data.sum((1, 2)), data[:6].sum((1, 2)).reshape(3, 2).mean(1), rtol=1e-7)
    assert (binned.spectral.centres[0], binned.spectral.steps[0]) == (5000.5, 2)
