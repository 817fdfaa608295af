import astropy.units as u
import numpy as np

from aflakpy import Array, Region
from aflakpy_nodes import array
from tests.support.agreement import assert_agree


def test_masks():
    image = Array.of([[1.0, 2, 3, np.nan]], unit="m")
    nan = np.nan
    cases = [
        (array.threshold(image, low=2, high=250 * u.cm), [nan, 2, nan, nan]),
        (array.threshold(image, high=0, judged_by=Array.of([[0.0, 1, 0, 0]])), [1, nan, 3, nan]),
        (array.mask(image, Array.of([[1.0, 0, nan, 1]]), invert=True), [nan, 2, 3, nan]),
        (array.mask_region(image, Region.parse("box(1.5, 0, 2, 1, 0)")), [nan, 2, 3, nan]),
        (array.fill(image, 1 * u.km), [1, 2, 3, 1000]),
    ]
    for result, expected in cases:
        assert_agree(result.data[0], expected)
