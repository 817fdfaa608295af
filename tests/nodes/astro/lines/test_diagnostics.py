import numpy as np

from aflakpy import Array
from aflakpy_nodes import astro


def test_bpt_classes():
    x, y = np.array([[-0.6, -0.2, 0.0, 0.2, 0.6, -0.5], [0.0, 0.0, 1.0, 0.1, 0.0, np.nan]])[:, None]
    one = Array.of(np.ones_like(x))
    classes = astro.bpt(Array.of(10**x), one, Array.of(10**y), one).classes
    np.testing.assert_array_equal(classes.data[0], [1, 2, 3, 4, 4, np.nan])
