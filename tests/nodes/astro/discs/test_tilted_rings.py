from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

import aflakpy
from aflakpy import AflakError, AflakWarning, Array, Region
from aflakpy_nodes.astro import reproject, tilted_rings
from aflakpy_nodes.io import read_fits
from tests.support.discs import C_KMS, Galaxy, misses
from tests.support.outside import real_fits, shared

pytestmark = pytest.mark.filterwarnings("ignore:The disc is under 5 beams")

DISC = Galaxy()
UNTOLD = "do not tell the inclination"


def fitted(hdu, **settings):
    return tilted_rings(Array.of(hdu), **settings)._asdict()


def with_data(hdu, data):
    return fits.PrimaryHDU(data, hdu.header)


def error(number):
    return float(np.sqrt(number.variance))


def assert_recovered(galaxy, results):
    angle, inclination, percent = np.abs(misses(galaxy, results)[:, 0])
    assert angle < 2
    assert inclination < 5
    assert percent < 5


@pytest.mark.parametrize("seed", range(8))
def test_a_disc_is_recovered_on_turned_mirrored_and_oblong_grids_despite_outliers(seed):
    galaxy = Galaxy.at_random(seed)
    results = fitted(galaxy.field(seed, outliers=0.2))
    assert_recovered(galaxy, results)
    assert results["centre"].shapes[0].numbers == pytest.approx(galaxy.centre, abs=0.3)
    assert results["systemic"].data == pytest.approx(galaxy.systemic, abs=2)


@pytest.mark.filterwarnings("ignore:H-alpha is so wide")
@pytest.mark.parametrize("kind", ["radio_cube", "optical_cube"])
@pytest.mark.parametrize("seed", [4, 7])
def test_the_sample_recovers_a_disc_from_a_smoothed_noisy_cube_alone(kind, seed):
    galaxy = Galaxy.at_random(seed)
    assert_recovered(galaxy, aflakpy.load("rotation_curve").run(cube=getattr(galaxy, kind)(seed)))


def test_the_sample_takes_the_line_that_a_header_does_not_name():
    cube = DISC.radio_cube()
    hertz, speed = cube.header.pop("RESTFRQ"), cube.header["CRVAL3"]
    step = -hertz * cube.header["CDELT3"] / C_KMS
    cube.header.update(CTYPE3="FREQ", CUNIT3="Hz", CRVAL3=hertz * (1 - speed / C_KMS), CDELT3=step)
    assert_recovered(DISC, aflakpy.load("rotation_curve").run(cube=cube, line="CO 1-0"))


def test_errors_match_the_scatter_of_noise_that_a_beam_correlates():
    """Independent pixels would give errors a third as large."""
    pulls, rings = [], []
    for seed in range(20):
        results = fitted(DISC.field(seed, noise=8, has_beam=True), resolution=0, width=3)
        pulls.append(np.divide(*misses(DISC, results).T))
        curve = results["curve"].columns
        rings += [*(curve["velocity"] - DISC.speed_at(curve["radius"])) / curve["velocity_error"]]
    assert np.sqrt(np.mean(np.square(pulls), axis=0)) == pytest.approx(1, abs=0.4)
    assert np.std(rings) == pytest.approx(1, abs=0.25)


def test_the_inclination_s_error_is_in_the_curve_s():
    field = replace(DISC, inclination=35).field(noise=8, has_beam=True)
    free, held = fitted(field), fitted(field, inclination=35)
    tilting = np.radians(error(free["inclination"])) / np.tan(np.radians(35))
    assert error(free["outer_velocity"]) / DISC.flat == pytest.approx(tilting, rel=0.25)
    assert error(held["outer_velocity"]) < error(free["outer_velocity"]) / 2


def test_without_noise_the_model_is_the_field_and_the_centre_is_on_the_sky():
    field = DISC.field(noise=0)
    results = fitted(field, resolution=0)
    assert np.nanmax(np.abs(results["model_field"].data - field.data)) < 1.5
    np.testing.assert_allclose(results["model_field"].data + results["residual"].data, field.data)
    row = results["summary"].columns
    centre = SkyCoord.from_pixel(*DISC.centre, WCS(field.header))
    assert SkyCoord(row["ra"], row["dec"], unit="deg").separation(centre) < 0.02 * u.arcsec


def test_the_angle_is_from_the_equator_s_north_on_a_galactic_grid():
    field = Array.of(DISC.field(noise=1))
    centre = SkyCoord.from_pixel(*DISC.centre, WCS(DISC.header)).galactic
    header = DISC.header
    header.update(CTYPE1="GLON-TAN", CTYPE2="GLAT-TAN", CRVAL1=centre.l.deg, CRVAL2=centre.b.deg)
    like = Array.of(fits.PrimaryHDU(np.zeros((64, 64)), header))
    assert_recovered(DISC, tilted_rings(reproject(field, like))._asdict())


def test_with_no_coordinates_north_is_up_and_radii_are_in_pixels():
    results = tilted_rings(Array.of(DISC.field().data * 1000, unit="m/s"))._asdict()
    assert_recovered(DISC, results)
    assert results["curve"].units["radius"] == u.pix


@pytest.mark.parametrize(("kind", "sign"), [("Optical", 1), ("Radio", -1)])
def test_the_curve_is_in_the_frame_of_a_distant_galaxy(kind, sign):
    field, redshift = DISC.field(noise=1), 0.2
    stretch = (1 + redshift) * (1 + (field.data - DISC.systemic) / C_KMS)
    distant = Array.of(with_data(field, sign * C_KMS * (stretch**sign - 1)))
    assert_recovered(DISC, tilted_rings(distant.labelled(f"{kind} velocity"))._asdict())


def test_what_the_user_fixes_is_kept_with_no_error():
    given = {"systemic": 1503.0, "position_angle": 128.0, "inclination": 50.0}
    results = fitted(DISC.field(), centre=Region.parse("point(33, 38)"), **given)
    assert results["centre"].shapes[0].numbers == (33, 38)
    for name, value in given.items():
        assert (results[name].data, error(results[name])) == pytest.approx((value, 0))
    expected = DISC.flat * np.sin(np.radians(55)) / np.sin(np.radians(50))
    assert results["outer_velocity"].data == pytest.approx(expected, rel=0.04)


def test_an_angle_of_the_approaching_side_is_pointed_out():
    with pytest.warns(AflakWarning, match="approaching side"):
        fitted(DISC.field(), position_angle=DISC.angle + 180)


def test_rings_follow_a_warp_if_they_may():
    galaxy = replace(DISC, twist=25)
    curve = fitted(galaxy.field(), warp=True)["curve"].columns
    np.testing.assert_allclose(curve["position_angle"], galaxy.angle_at(curve["radius"]), atol=2)
    np.testing.assert_allclose(curve["inclination"], galaxy.inclination, atol=5)
    np.testing.assert_allclose(curve["velocity"][2:], galaxy.speed_at(curve["radius"][2:]), 0.05)


@pytest.mark.parametrize(
    ("changes", "source"),
    [
        ({"turnover": 1e5, "flat": 7e5, "radius": 200}, "nothing"),
        ({"turnover": 1e5, "flat": 7e5}, "outline"),
        ({"inclination": 8}, "nothing"),
    ],
    ids=["a solid body that fills the field", "one with a rim", "face-on"],
)
def test_an_inclination_that_cannot_be_told_is_flagged_and_has_errors_to_match(changes, source):
    galaxy = replace(DISC, **changes)
    with pytest.warns(AflakWarning, match=UNTOLD):
        results = fitted(galaxy.field(has_beam=True))
    assert results["summary"].column("inclination_from") == [source]
    assert error(results["inclination"]) > 3
    assert abs(results["inclination"].data - galaxy.inclination) < 2 * error(results["inclination"])
    assert results["position_angle"].data == pytest.approx(galaxy.angle, abs=2)


def around(field, outside):
    return np.where(np.isnan(field), outside, field)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda field, noise: around(field, 1500 + 200 * noise),
        lambda field, noise: around(field, 0),
        lambda field, noise: np.where(noise > 0.8, field, np.nan),
        lambda field, noise: np.where(field > 1470, field, np.nan),
        lambda field, noise: np.round(field / 20) * 20,
        lambda field, noise: around(
            field, np.where(np.indices(field.shape).max(0) < 9, 1900, np.nan)
        ),
    ],
    ids=["no mask", "zeros for blanks", "patches", "one side", "whole channels", "a companion"],
)
@pytest.mark.filterwarnings("ignore:.*taken for a companion")
def test_maps_as_they_come_give_the_same_disc(spoil):
    field = DISC.field()
    spoilt = spoil(field.data, DISC.noise(np.random.default_rng(1)))
    assert_recovered(DISC, fitted(with_data(field, spoilt)))


def test_a_binned_map_is_compared_bin_by_bin():
    field = DISC.field(noise=0)
    means = field.data.reshape(12, 6, 12, 6).mean(axis=(1, 3))
    results = fitted(with_data(field, np.kron(means, np.ones((6, 6)))), resolution=0)
    assert_recovered(DISC, results)
    assert np.nanmax(np.abs(results["residual"].data)) < 3


def test_a_large_map_is_thinned_but_modelled_whole():
    galaxy = replace(DISC, size=400, scales=(-0.16, 0.16), centre=(190, 205))
    results = fitted(field := galaxy.field())
    assert_recovered(galaxy, results)
    np.testing.assert_array_equal(np.isnan(results["model_field"].data), np.isnan(field.data))


def test_noise_alone_is_not_passed_off_as_a_disc():
    noise = Array.of(np.random.default_rng(0).normal(0, 30, (40, 40)), unit="km/s")
    with pytest.warns(AflakWarning, match=UNTOLD), pytest.warns(match="explains little"):
        speed = tilted_rings(noise).outer_velocity
    assert abs(speed.data) < 3 * error(speed)


@pytest.mark.parametrize(
    ("data", "unit", "settings", "message"),
    [
        (np.full((9, 9), np.nan), "km/s", {}, "this map has 0"),
        (np.ones((9, 9)), "km/s", {}, "no rotation"),
        (np.ones((9, 9)), "Angstrom", {}, "Position to velocity"),
        (None, "km/s", {"centre": Region.parse("line(1, 1, 5, 5)")}, "one point"),
        (None, "km/s", {"width": 0}, "over 500 rings"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, unit, settings, message):
    with pytest.raises(AflakError, match=message):
        tilted_rings(Array.of(DISC.field().data if data is None else data, unit=unit), **settings)


@pytest.mark.filterwarnings("ignore:.*no unit", f"ignore:.*{UNTOLD}")
def test_ngc_4324_is_near_the_model_that_kinms_gives_for_it():
    """That has 230 and 65 degrees and 175 km/s, with no errors. The ring is two beams wide."""
    results = aflakpy.load("rotation_curve").run(cube=real_fits("ngc4324_co_4d.fits"))
    assert results["position_angle"].data == pytest.approx(230, abs=15)
    for name, theirs in ("inclination", 65), ("outer_velocity", 175):
        assert abs(results[name].data - theirs) < 2 * error(results[name]) < theirs / 4


@pytest.mark.filterwarnings("ignore:.*no unit", "ignore:The HDU", f"ignore:.*{UNTOLD}")
def test_the_gas_and_the_stars_of_a_sami_galaxy_turn_together():
    stars = shared("data/sami/209807_A_stellar-velocity_sectors_two-moment.fits")
    gas = real_fits("sami_209807_gas_velocity_map.fits")
    one, other = (tilted_rings(read_fits(path)) for path in (stars, gas))
    for name in "position_angle", "inclination":
        a, b = getattr(one, name), getattr(other, name)
        assert abs(a.data - b.data) < 2 * np.hypot(error(a), error(b))
    assert error(one.position_angle) < 5
