import numpy as np
import pytest
from astropy.convolution import Gaussian2DKernel, convolve
from scipy import ndimage

from aflakpy import Array
from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy


def test_smoothing_agrees_with_astropy_and_scipy():
    image = noisy(120, 210)
    kernel = Gaussian2DKernel(2, x_size=17, y_size=17)
    theirs = convolve(image, kernel, boundary="fill", fill_value=np.nan, preserve_nan=True)
    assert_agree(array.smooth(Array.of(image), width=2).data, theirs, rtol=1e-7)
    spectrum = noisy(300, blanks=0)
    for kind, width, weights in (("hanning", 2, (1, 2, 1)), ("box", 3, (1, 1, 1))):
        ours = array.smooth(Array.of(spectrum), width=width, kernel=kind).data
        assert_agree(
            ours[1:-1], ndimage.convolve1d(spectrum, weights)[1:-1] / sum(weights), rtol=1e-7
        )


@pytest.mark.parametrize("along", ["image", "planes"])
def test_smoothing_spreads_no_nan_and_dims_no_edge(along):
    data = np.full((9, 12, 12), 7.0)
    data[4, 5, 5] = data[:, :, :3] = np.nan
    assert_agree(array.smooth(cube_of(data), width=2, along=along).data, data, rtol=1e-7)
