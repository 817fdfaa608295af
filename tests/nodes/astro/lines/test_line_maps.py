import astropy.units as u
import numpy as np
import pytest

from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cube_peer import OPEN_IN_PEER, peer_cube
from tests.support.cubes import cube_of, gaussian, reread
from tests.support.files import real

KMS = u.km / u.s


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPEN_IN_PEER)
def test_moments_agree_with_spectral_cube(name):
    peer = peer_cube(name)
    peer.beam_threshold = 1.0
    theirs = [peer.moment(order=order) for order in range(3)]
    cube = real(name, use_mask=False, as_cube=True)
    ours = astro.moments(cube)
    to_ours = cube.spectral.unit
    total = theirs[0].value * (theirs[0].unit / peer.unit).to(to_ours)
    if "logcube" in name:  # spectral-cube gives every channel of a logarithmic axis one width
        widths = np.gradient(peer.spectral_axis.to_value(to_ours), edge_order=2)
        total = np.tensordot(widths, peer.filled_data[:].value, 1)
    is_steady = np.abs(total) > 1e-3 * np.nanmax(np.abs(total))
    span = np.ptp(cube.spectral.centres)
    assert_agree(ours.moment0.data, total, rtol=1e-4, where=is_steady)
    centre, spread = theirs[1].to_value(to_ours), theirs[2].to_value(to_ours**2)
    assert_agree(ours.moment1.data, centre, atol=1e-3 * span, where=is_steady)
    # Where there is only noise, many second moments are negative.
    is_real = is_steady & (spread > 1e-4 * span**2)
    assert_agree(ours.dispersion.data**2, spread, rtol=1e-3, where=is_real, least_share=0.1)


def test_windows_keep_noise_out_of_a_centroid():
    x, truth = np.arange(300.0)[:, None, None], np.linspace(60, 240, 40)
    data = np.exp(-0.5 * ((x - truth) / 2) ** 2) + np.random.default_rng(0).normal(
        0, 0.03, (300, 1, 40)
    )
    cube = cube_of(data)
    centre = astro.moments(astro.window(cube, astro.peak(cube).position, 7.0)).moment1
    assert_agree(centre.data[0], 5000 + truth, rtol=1e-7, atol=0.45)
    alone = astro.moments(cube, mask=astro.signal_mask(cube, smoothing=0)).moment1
    assert_agree(alone.data[0], 5000 + truth, rtol=1e-7, atol=0.45)
    np.testing.assert_allclose(astro.noise(cube).data, 0.03, rtol=0.3)


def test_a_descending_axis_gives_a_positive_integral_whose_unit_is_saved(tmp_path):
    maps = astro.moments(cube_of([1.0, 2, 1], [2, 1, 0], KMS, "VRAD", unit="K"))
    saved = [reread(maps[n], tmp_path / f"{n}.fits") for n in range(2)]
    assert [(m.data.item(), m.unit) for m in saved] == [(4, u.K * KMS), (1, KMS)]


def test_moments_in_velocity():
    maps = astro.moments(astro.convert_axis(gaussian(6564.9891, 1.09456), rest="6562.8 Angstrom"))
    assert (maps.moment1.data.item(), maps.dispersion.data.item()) == pytest.approx(
        (100, 50), abs=2e-3
    )


@pytest.mark.parametrize("offset", [0, 2.3e11])
def test_dispersion_is_exact_far_from_zero_and_nan_when_imaginary(offset):
    def sigma(values):
        cube = cube_of(np.float32(values), offset + np.array([-1, 0, 1]), u.Hz, "FREQ")
        return astro.moments(cube).dispersion.data.item()

    assert sigma([1, 2, 1]) == pytest.approx(0.7071, abs=1e-4)
    assert np.isnan(sigma([-1, 4, -1]))
