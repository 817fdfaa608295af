import numpy as np
import pytest

from aflakpy import Band
from aflakpy_nodes import array, astro
from tests.support.agreement import assert_agree
from tests.support.files import real


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["muse_abell478_halpha_cut.fits", "kmos_gum43.fits.gz"])
def test_adaptive_bins_are_compact_and_near_their_target(name):
    cube = real(name)
    signal = astro.band_mean(
        cube, Band.parse("2.165:2.167 um") if "kmos" in name else Band(40, 60)
    ).image
    ratio = array.uncertainty(signal).signal_to_noise.data
    target = (2 if "kmos" in name else 3) * float(np.nanpercentile(ratio, 75))
    bins, reached = astro.adaptive_bins(signal, target=target)
    measured = array.uncertainty(astro.apply_bins(signal, bins)).signal_to_noise.data
    assert_agree(measured, reached.data, rtol=1e-4)
    members = [np.argwhere(bins.data == n) for n in range(int(np.nanmax(bins.data)) + 1)]
    grouped = np.array([measured[tuple(m[0])] for m in members if len(m) > 1]) / target
    assert len(grouped) >= 5
    assert grouped.min() >= 0.8
    assert np.median(grouped) == pytest.approx(1, abs=0.15)
    roundness = [np.sqrt(m.var(axis=0).sum() * 2 * np.pi / len(m)) for m in members if len(m) > 5]
    assert np.median(roundness) < 1.25
