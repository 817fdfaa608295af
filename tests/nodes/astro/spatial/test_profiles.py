import numpy as np
import pytest
from astropy.io import fits

from aflakpy import Array, Region
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import array, astro
from tests.support.agreement import assert_agree
from tests.support.cubes import noisy, write_cube


def test_a_cut_and_a_profile_follow_a_known_field(tmp_path):
    channel, y, x = np.indices((3, 41, 41))
    ramp = open_fits(write_cube(tmp_path / "ramp.fits", 100.0 * channel + 2 * x + y))
    cut = astro.position_velocity(ramp, Region.parse("line(5, 8, 11, 16)"), width=3)
    assert_agree(cut.data, 100 * np.arange(3)[:, None] + 18 + 2 * np.arange(11), rtol=1e-7)
    assert (cut.axes[1].step, cut.axes[1].first, cut.axes[0]) == (
        pytest.approx(0.36),
        pytest.approx(-1.8),
        ramp.spectral,
    )
    radius = np.hypot((y - 20)[0], 2 * (x - 22)[0])
    profile = astro.radial_profile(
        Array.of(radius), Region.parse("ellipse(22, 20, 18, 9, 90)"), step=3
    )
    assert_agree(
        profile.data,
        2 * np.diff(np.arange(7) ** 3) / np.diff(np.arange(7) ** 2),
        rtol=1e-7,
        atol=0.2,
    )


@pytest.mark.parametrize("smoothing", [0, 1.5])
@pytest.mark.parametrize("outline", ["all", "circle(-3, 20.5, 17)", "ellipse(30, 12, 6, 14, 25)"])
def test_an_images_rings_are_those_of_the_same_plane_in_a_cube(outline, smoothing):
    values = noisy(2, 40, 50)
    cube = Array.of(values, variance=values / 7)
    cube = array.smooth(cube, width=smoothing) if smoothing else cube
    ours, truth = (astro.radial_profile(each, Region.parse(outline)) for each in (cube[1], cube))
    assert_agree(ours.data, truth.data[1], rtol=1e-12)
    assert_agree(ours.variance, truth.variance[1], rtol=1e-12)


def test_an_ellipse_that_is_longer_across_reaches_its_far_ends():
    y, x = np.indices((60, 40))
    radius = np.hypot(x - 20, (y - 30) / 4)
    found = astro.radial_profile(Array.of(y**2.0), Region.parse("ellipse(20, 30, 6, 24, 0)"))
    assert_agree(found.data, [np.mean(y[radius.astype(int) == n] ** 2) for n in range(6)])


@pytest.mark.parametrize("storage", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize("index", [np.s_[:], np.s_[::-2, 5:, ::-1], np.s_[3], np.s_[:, :, 7]])
def test_a_cut_through_a_file_is_that_through_the_same_pixels_in_memory(tmp_path, storage, index):
    rng = np.random.default_rng(0)
    layers = {"SCI": (30, 50), "IVAR": (0, 9), "DQ": (-20, 2)}
    hdus = [
        storage(rng.integers(*ends, (40, 150, 160), np.int16).clip(0), name=name)
        for name, ends in layers.items()
    ]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "cube.fits")
    stored = open_fits(tmp_path / "cube.fits")[index]
    held, path = stored.derive(stored.data, variance=stored.variance), "line(2, 3, 140, 139.5)"
    ours, expected = (astro.position_velocity(x, Region.parse(path)) for x in (stored, held))
    assert 0.1 < np.isnan(stored.data).mean() < 0.2
    assert_agree(ours.data, expected.data)
    assert_agree(ours.variance, expected.variance)
