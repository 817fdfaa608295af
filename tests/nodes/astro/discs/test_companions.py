"""A disc that is not alone in its map."""

from dataclasses import replace

import numpy as np
import pytest

from aflakpy import AflakWarning, Array, Region
from aflakpy_nodes.astro import tilted_rings
from tests.support.discs import Galaxy, blended, misses, with_a_companion

pytestmark = pytest.mark.filterwarnings("ignore:The disc is under 5 beams")

LARGE = Galaxy(size=150, centre=(40, 45))


def assert_recovered(galaxy, results):
    np.testing.assert_array_less(np.abs(misses(galaxy, results._asdict())[:, 0]), [2, 5, 5])


@pytest.mark.parametrize("seed", range(4))
def test_a_companion_that_overlaps_the_disc_is_left_out(seed):
    main, other, field = with_a_companion(seed)
    with pytest.warns(AflakWarning, match="taken for a companion"):
        results = tilted_rings(Array.of(field))
    assert_recovered(main, results)
    assert results.curve.column("radius").max() < 1.1 * main.radius
    assert np.isnan(results.model_field.data[round(other.centre[1]), round(other.centre[0])])


def test_a_distant_galaxy_is_not_in_the_residual_and_a_centre_chooses_it():
    small = replace(LARGE, centre=(120, 115), radius=18, systemic=2100, angle=20, flat=120)
    field = Array.of(blended(np.random.default_rng(0), LARGE, small))
    assert np.nanmax(np.abs(tilted_rings(field).residual.data)) < 50
    assert_recovered(small, tilted_rings(field, centre=Region.parse("point(120, 115)")))


def test_the_largest_of_a_group_of_like_discs_is_fitted():
    others = (
        replace(LARGE, centre=at, radius=24, systemic=speed, angle=angle)
        for at, speed, angle in [((115, 40), 1900, 20), ((70, 115), 1200, 250)]
    )
    field = Array.of(blended(np.random.default_rng(0), LARGE, *others))
    with pytest.warns(AflakWarning, match="taken for a companion"):
        assert_recovered(LARGE, tilted_rings(field))


@pytest.mark.parametrize("twist", [25, 50])
def test_a_warp_is_no_companion(twist):
    field = Galaxy(twist=twist).field()
    model = tilted_rings(Array.of(field), warp=True).model_field
    np.testing.assert_array_equal(np.isnan(model.data), np.isnan(field.data))


def test_a_galaxy_that_is_seen_through_the_disc_is_left_out():
    behind = replace(LARGE, centre=(49, 39), radius=11, systemic=2000, flat=50, inclination=40)
    field = Array.of(blended(np.random.default_rng(0), LARGE, behind))
    with pytest.warns(AflakWarning, match="taken for a companion"):
        assert_recovered(LARGE, tilted_rings(field))
