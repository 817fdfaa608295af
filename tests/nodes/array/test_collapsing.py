import numpy as np
import pytest

from aflakpy_nodes import array
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of, noisy


@pytest.mark.parametrize("over", ["planes", "y", "x", "image"])
@pytest.mark.parametrize("statistic", ["sum", "mean", "median", "min", "max", "deviation"])
def test_collapsing_agrees_with_numpy(statistic, over):
    data = noisy(30, 7, 6).astype(np.float32)
    axis = {"planes": 0, "y": 1, "x": 2, "image": (1, 2)}[over]
    peer = (
        (lambda *a: np.nanstd(*a, ddof=1))
        if statistic == "deviation"
        else getattr(np, f"nan{statistic}")
    )
    ours = array.collapse_axis(cube_of(data), statistic=statistic, over=over)
    assert_agree(ours.data, peer(data.astype(float), axis), rtol=1e-5)
    blank = array.collapse_axis(cube_of(np.full((3, 2, 2), np.nan)), statistic=statistic, over=over)
    assert np.isnan(blank.data).all()


@pytest.mark.parametrize("valid", [1, 2, 3, 4, 7, 20])
def test_a_median_s_error_is_its_scatter_however_few_planes_are_valid(valid):
    data = np.random.default_rng(valid).standard_normal((20, 150, 150))
    data[valid:] = np.nan
    median = array.collapse_axis(array.set_error(cube_of(data), 1.0), statistic="median")
    assert_agree(np.sqrt(median.read_variance()).mean(), median.data.std(), rtol=0.03)
