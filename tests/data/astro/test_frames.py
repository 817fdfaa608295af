"""Standards of rest, against astropy's SpectralCoord and closed forms."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import EarthLocation, SkyCoord, SpectralCoord
from astropy.time import Time
from astropy.utils import iers

from aflakpy import AflakError, AflakWarning
from aflakpy_nodes import astro
from tests.support.agreement import assert_agree
from tests.support.cubes import reread
from tests.support.files import real
from tests.support.radio import C_KMS, line_cube, towards_the_apex

METRE_A_SECOND = 1e-3 / C_KMS


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("frame", "peer"),
    [
        ("LSRK", "lsrk"),
        ("LSRD", "lsrd"),
        ("BARYCENT", "icrs"),
        ("HELIOCEN", "hcrs"),
        ("GEOCENTR", "gcrs"),
    ],
)
def test_a_telescope_s_frequencies_shift_as_astropy_s_do(frame, peer):
    cube = real("alma_perplanebeam.fits")
    site = EarthLocation(*(cube.card(f"OBSGEO-{axis}") for axis in "XYZ"), unit="m")
    place = cube.sky.wcs.pixel_to_world(9.5, 10).icrs
    still = {"pm_ra_cosdec": 0 * u.mas / u.yr, "pm_dec": 0 * u.mas / u.yr}
    target = SkyCoord(place.ra, place.dec, 1 * u.Mpc, radial_velocity=0 * u.km / u.s, **still)
    with iers.conf.set_temp("auto_download", False):
        time = Time(cube.card("DATE-OBS"))
        seen = SpectralCoord(
            cube.spectral.centres * u.Hz, observer=site.get_gcrs(time), target=target
        )
        rest = SkyCoord(0 * u.deg, 0 * u.deg, frame=peer, obstime=time).frame
        theirs = seen.with_observer_stationary_relative_to(rest.replicate_without_data())
    ours = astro.convert_frame(cube, to=frame).spectral
    assert_agree(ours.centres, theirs.value, rtol=3 * METRE_A_SECOND)
    assert (ours.frame, ours.rest_frequency) == (frame, cube.spectral.rest_frequency)


@pytest.mark.parametrize("kind", ["VRAD", "VOPT", "VELO"])
def test_a_velocity_gains_the_sun_s_motion_with_or_without_a_rest_frequency(tmp_path, kind):
    cube = line_cube(tmp_path, 0.0, CTYPE3=kind, SPECSYS="BARYCENT", RESTFRQ=0)
    gain = towards_the_apex(cube)
    moved = astro.convert_frame(cube)
    assert astro.moments(moved).moment1.data[4, 4] == pytest.approx(gain, abs=1e-3)
    as_map = astro.convert_frame(astro.moments(cube).moment1)
    assert as_map.data[4, 4] == pytest.approx(gain, abs=1e-3)
    assert as_map.lost_axis.frame == "LSRK"
    back = astro.convert_frame(moved, to="BARYCENT").spectral
    assert_agree(back.centres, cube.spectral.centres, atol=1e-8)


@pytest.mark.parametrize(
    ("frame", "weights"),
    [("GALACTOC", (9, 232, 7)), ("LOCALGRP", (0, 300, 0)), ("CMBDIPOL", (-26.25, -243.64, 274.55))],
)
def test_the_wider_frames_follow_their_definitions(tmp_path, frame, weights):
    cube = line_cube(tmp_path, 0.0, CTYPE3="VELO", SPECSYS="BARYCENT")
    expected = cube.sky.wcs.pixel_to_world(4, 4).galactic.cartesian.xyz.value @ weights
    velocity = astro.moments(astro.convert_frame(cube, to=frame)).moment1
    assert velocity.data[4, 4] == pytest.approx(expected, abs=0.01)


def test_what_a_shift_needs_is_asked_for(tmp_path):
    cube = line_cube(tmp_path, 0.0, SPECSYS="")
    with pytest.raises(AflakError, match=r'does not give.*"source"'):
        astro.convert_frame(cube)
    with pytest.raises(AflakError, match="needs the date"):
        astro.convert_frame(cube, source="TOPOCENT")
    with pytest.raises(AflakError, match="neither spectra nor"):
        astro.convert_frame(astro.moments(cube).dispersion, source="BARYCENT")
    spectrum = replace(astro.region_spectrum(cube), header=())
    with pytest.raises(AflakError, match='set "towards"'):
        astro.convert_frame(spectrum, source="BARYCENT")
    moved = astro.convert_frame(spectrum, source="BARYCENT", towards="02:00:00, +60:00:00")
    assert astro.moments(moved).moment1.data == pytest.approx(towards_the_apex(cube), abs=1e-3)


def test_a_field_too_wide_for_one_shift_says_so(tmp_path):
    with pytest.warns(AflakWarning, match="At a corner"):
        moved = astro.convert_frame(line_cube(tmp_path, CDELT1=-1.0, CDELT2=1.0), to="BARYCENT")
    assert np.isfinite(moved.spectral.centres).all()


@pytest.mark.parametrize(
    "cards", [{}, {"CRPIX1": 9000.0}, {"CTYPE1": "GLON-CAR", "CTYPE2": "GLAT-CAR"}]
)
def test_a_spectrum_keeps_its_place_on_the_sky(tmp_path, cards):
    cube = line_cube(tmp_path, **cards)
    place = cube.sky.wcs.pixel_to_world(4, 4).icrs
    expected = astro.convert_frame(cube, to="BARYCENT").spectral.centres
    saved = reread(astro.region_spectrum(cube), tmp_path / "spectrum.fits")
    for spectrum in saved, cube[:, 4, 4], astro.mean_spectrum(cube):
        found = spectrum.card("RA"), spectrum.card("DEC")
        assert found == pytest.approx((place.ra.deg, place.dec.deg), abs=1e-6)
        moved = astro.convert_frame(spectrum, to="BARYCENT")
        assert moved.spectral.centres == pytest.approx(expected, abs=1e-6)
        assert astro.resample(spectrum, moved).spectral.frame == "BARYCENT"


def test_the_time_of_day_and_the_site_may_be_in_other_cards():
    cube = real("alma_perplanebeam.fits")
    site = EarthLocation(*(cube.card(f"OBSGEO-{axis}") for axis in "XYZ"), unit="m")
    day, clock = cube.card("DATE-OBS").split("T")
    cards = {"DATE-OBS": day, "TIME-OBS": clock, "OBSGEO-L": site.lon.deg, "OBSGEO-B": site.lat.deg}
    other = replace(cube, header=tuple((key, value, "") for key, value in cards.items()))
    ours, usual = (astro.convert_frame(each).spectral.centres for each in (other, cube))
    assert_agree(ours, usual, rtol=METRE_A_SECOND)
