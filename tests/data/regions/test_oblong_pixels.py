"""Distances that nodes report in arcseconds, on pixels that are twice as tall as they are wide."""

import numpy as np
import pytest
from astropy.wcs import WCS

from aflakpy import AflakError, Region
from aflakpy_nodes import astro
from tests.support.skies import GRIDS, PLACE, image, offsets

OBLONG = GRIDS["oblong"]
WEST, NORTH = offsets(OBLONG, PLACE, fine=1)


def coordinates(profile):
    return profile.axes[0].first + profile.axes[0].step * np.arange(profile.shape[0])


@pytest.mark.parametrize(
    ("outline", "squashed", "degrees"),
    [
        ("point(39.3, 35)", 1, 0),
        ("icrs; point(150, 60)", 1, 0),
        ('icrs; circle(150, 60, 20")', 1, 0),
        ('icrs; ellipse(150, 60, 20", 14", 70)', 0.7, 70),
    ],
)
def test_each_ring_of_a_profile_lies_at_its_radius_on_the_sky(tmp_path, outline, squashed, degrees):
    turned = (WEST + 1j * NORTH) * np.exp(-1j * np.radians(degrees))
    radii = image(tmp_path / "a.fits", OBLONG, np.hypot(turned.real, turned.imag / squashed))
    profile = astro.radial_profile(radii, Region.parse(outline))
    assert np.nanmax(np.abs(profile.data - coordinates(profile))) <= profile.axes[0].step / 2


@pytest.mark.parametrize(
    "path", ["polygon(10, 10, 40, 10, 40, 50)", "line(10, 10, 40, 10); line(40, 10, 40, 50)"]
)
def test_a_bent_cut_is_sampled_evenly_on_the_sky(tmp_path, path):
    start, bend, end = WCS(OBLONG).pixel_to_world([10, 40, 40], [10, 10, 50])
    first, second = start.separation(bend).arcsec, bend.separation(end).arcsec
    y, x = np.indices(WEST.shape)
    along = (x - 10) * first / 30 + (y - 10) * second / 40 - (first + second) / 2
    cut = astro.position_velocity(image(tmp_path / "a.fits", OBLONG, along), Region.parse(path))
    assert cut.data == pytest.approx(coordinates(cut), abs=1e-4)


def test_lines_that_do_not_meet_are_no_path(tmp_path):
    path = Region.parse("line(1, 1, 9, 1); line(9, 5, 9, 9)")
    with pytest.raises(AflakError, match="takes one line"):
        astro.position_velocity(image(tmp_path / "a.fits", OBLONG), path)
