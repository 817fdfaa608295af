import numpy as np
import pytest
from astropy.stats import sigma_clipped_stats
from scipy import ndimage

from aflakpy import Array
from aflakpy_nodes import array
from tests.support.agreement import assert_agree


def test_a_background_is_found_under_sources():
    rng, (y, x) = np.random.default_rng(0), np.indices((200, 300))
    stars = ndimage.gaussian_filter(4000.0 * (rng.random(y.shape) < 1e-3), 1.5) + rng.normal(
        0, 1, y.shape
    )
    truth = 100 + 0.1 * x - 2e-4 * x * y
    found = array.background(Array.of(truth + stars), degree=2)
    assert_agree(found.model.data, truth, rtol=1e-7, atol=0.2)
    flat = array.background(Array.of(stars))
    mean, _, deviation = sigma_clipped_stats(stars, stdfunc="mad_std", maxiters=15)
    assert (flat.model.data[0, 0], flat.noise.data) == pytest.approx((mean, deviation), abs=0.01)


@pytest.mark.parametrize("level", [0.02, 0.1, 0.3, 0.6, 2])
@pytest.mark.parametrize("unit", ["", "count/pixel", "e-", "cts", "ct/s"])
def test_a_faint_background_of_counted_photons_is_not_clipped_away(level, unit):
    counts = np.random.default_rng(0).poisson(level, (400, 400)).astype("f4")
    counts[:60, :60] += 30
    found = array.background(Array.of(counts, unit=unit))
    assert found.model.data[0, 0] == pytest.approx(level, rel=0.05)
