import astropy.units as u
import numpy as np
import pytest

from aflakpy import Array
from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import noisy


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1001, 1000])
def test_statistics_and_histograms_agree_with_numpy(dtype, count):
    values = (noisy(count, blanks=0) - 5.2).astype(dtype)
    data, exact = Array.of(np.r_[values, dtype(np.nan)], unit="K"), values.astype(float)
    *found, valid = array.statistics(data)
    expected = (
        exact.mean(),
        np.median(exact),
        exact.std(ddof=1),
        exact.min(),
        exact.max(),
        exact.sum(),
    )
    assert ([q.to_value(u.K) for q in found], valid) == (pytest.approx(expected, rel=1e-12), count)
    counts, edges = np.histogram(exact, 20)
    ours = array.histogram(data, bins=20)
    assert_agree(ours.data, counts)
    assert ours.axes[0].first == pytest.approx(edges[:2].mean())
