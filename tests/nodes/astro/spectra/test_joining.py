import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, SpectralAxis, vacuum_to_air
from aflakpy_nodes import array, astro, io
from tests.support.outside import real_fits, shared


def arm(angstrom, unit=u.Angstrom, kind="WAVE", scale=1.0):
    """Its flux is its wavelength in vacuum, in Jy."""
    x = (vacuum_to_air(angstrom) if kind == "AWAV" else angstrom) * u.Angstrom
    axis = SpectralAxis.from_centres(x.to_value(unit, u.spectral()), unit, kind)
    return Array.of(scale * angstrom, axes=(axis,), unit="Jy", variance=angstrom / 100)


@pytest.mark.parametrize("start", [4950.0, 5000.0, 5000.9, 5003.0, 5400.0, 9000.0])
@pytest.mark.parametrize(("unit", "kind"), [(u.nm, "AWAV"), (u.THz, "FREQ")])
def test_each_channel_keeps_its_place_its_value_and_its_error(start, unit, kind):
    blue, red = arm(np.arange(4000.0, 5000)), arm(start + np.arange(0, 600, 0.6), unit, kind)
    joined = astro.join_arms(blue, red.to(u.mJy))
    x, is_there = joined.spectral.centres, np.isfinite(joined.data)
    assert (np.diff(x) > 0.29).all()
    assert (x[0], x[-1]) == pytest.approx((4000, start + 599.4))
    np.testing.assert_allclose(joined.data[is_there], x[is_there], rtol=1e-8)
    np.testing.assert_allclose(joined.variance[is_there], x[is_there] / 100, rtol=1e-8)
    assert (is_there | ((x > 4999) & (x < start))).all()
    np.testing.assert_array_equal(joined[::-7].data, joined.data[::-7])
    assert np.nansum(astro.join_arms(red, blue).data) == pytest.approx(
        np.nansum(joined.data), rel=1e-3
    )


def test_arms_that_do_not_match_are_named():
    blue = arm(np.arange(4000.0, 5000))
    with pytest.warns(AflakWarning, match=r"1\.30 times"):
        astro.join_arms(blue, arm(np.arange(4900.0, 5500), scale=1.3))
    with pytest.raises(AflakError, match="within the other"):
        astro.join_arms(blue, blue[100:200])


def test_each_arm_keeps_the_correlation_of_its_channels():
    red = array.smooth(arm(np.arange(5100.0, 5300)), width=3)
    joined = astro.join_arms(arm(np.arange(4000.0, 5000)), red)
    for band, alone in (
        (joined[-150:-50], red[-150:-50]),
        (joined[:99], arm(np.arange(4000.0, 4099))),
    ):
        ours, theirs = (aflakpy.collapse(each, (0,), mean=False).variance for each in (band, alone))
        assert ours == pytest.approx(theirs)


def test_sami_s_arms_are_read_back_by_astropy_with_their_own_resolutions(tmp_path):
    paths = (
        shared("data/sami/209807_A_sectors_blue.fits.gz"),
        real_fits("sami_209807_sectors_red.fits.gz"),
    )
    blue, red = (io.read_fits(path)[:, 24:26, 24:26] for path in paths)
    joined = astro.join_arms(blue, red)
    with pytest.warns(AflakWarning, match="not known to come from a node"):
        aflakpy.save(joined[:], tmp_path / "both.fits")
    with fits.open(tmp_path / "both.fits") as hdus:
        last = WCS(hdus[0].header, hdus).wcs_pix2world(0, 0, joined.shape[0] - 1, 0)[2]
        np.testing.assert_array_equal(hdus[0].data[-2048:], red.data)
    assert last == pytest.approx(7460e-10) or last == pytest.approx(7460)
    pairs = np.array(
        [p.split(":") for p in io.read_fits(tmp_path / "both.fits").card("RESPOWER").split()], float
    )
    widths = np.array([5000, 6900]) / np.interp([5000, 6900], *pairs.T)
    assert widths == pytest.approx([2.65, 1.61], rel=0.01)


def test_an_arm_without_errors_has_them_measured():
    red = arm(np.arange(5100.0, 5600))
    bare = red.derive(red.data + np.random.default_rng(0).normal(0, 3, 500), variance=None)
    joined = astro.join_arms(arm(np.arange(4000.0, 5000)), bare)
    assert joined.variance[0] == pytest.approx(40)
    assert np.sqrt(np.median(joined.variance[-500:])) == pytest.approx(3, rel=0.15)
