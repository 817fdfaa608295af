import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import Array
from aflakpy_nodes import array
from aflakpy_nodes.array import ranking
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


@given(
    st.lists(st.floats(-1e30, 1e30) | st.sampled_from([1.0, 1.0001, -2.5]), min_size=1),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from([0, 2, 1000]),
)
def test_the_median_is_exact_however_few_pixels_may_be_held(values, dtype, most_held):
    values = np.array(values, dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "_MOST_HELD", most_held)
        found = array.statistics(Array.of(np.r_[values, np.nan].astype(dtype))).median.value
    assert found == np.median(values.astype(float))
