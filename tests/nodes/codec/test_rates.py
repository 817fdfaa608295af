import numpy as np
import pytest

from aflakpy_nodes import codec
from aflakpy_nodes.codec.coding import Curves
from tests.support.agreement import assert_agree


def test_bd_rate_of_a_curve_with_a_tenth_fewer_bits():
    def curve(share, levels):
        return np.array([share * 2 ** (levels / 6), levels])

    points = {
        "adaptive": curve(0.9, np.arange(30.0, 40, 3)),
        "zero-run": curve(1, np.arange(28.0, 38, 3)),
    }
    assert codec.bd_rate(Curves(points)) == pytest.approx(-10)


def test_the_broken_stick_predicts_random_runs():
    firsts = np.random.default_rng(0).integers(256, size=(100_000, 4)).min(axis=1)
    predicted = codec.broken_stick().probabilities.data
    assert_agree(np.bincount(firsts, minlength=256) / 1e5, predicted, rtol=1e-7, atol=0.002)
    assert codec.broken_stick(coefficients=1).entropy == pytest.approx(8)
