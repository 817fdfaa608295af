import contextlib
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, Band, SpectralAxis
from aflakpy.formats.fits import open_fits
from tests.support.outside import real_fits

AXIS = SpectralAxis.from_centres(6000.0 + np.arange(100), u.Angstrom)


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("10:20", range(10, 20)),
        (" 10 : 20 ", range(10, 20)),
        (":", range(100)),
        ("90:", range(90, 100)),
        ("6010:6020 Angstrom", range(10, 21)),
        ("6020:6010 Angstrom", range(10, 21)),
        ("6009.5:6010.4A", range(10, 11)),
        ("601:602 nm", range(10, 21)),
        ("0.601:0.602 micron", range(10, 21)),
        ("6.01e-7:6.02e-7 m", range(10, 21)),
        ("498:498.8 THz", range(11, 20)),
        (":6003 \N{LATIN CAPITAL LETTER A WITH RING ABOVE}", range(4)),
        ("5999.5:6099.5 Angstrom", range(100)),
    ],
)
def test_a_band_picks_its_channels(text, channels):
    assert Band.parse(text).channels(AXIS) == channels


def test_a_narrow_band_in_microns_on_a_real_cube():
    axis = open_fits(real_fits("kmos_gum43.fits.gz")).spectral
    assert Band.parse("2.165:2.167 um").channels(axis) == range(855, 862)


def test_a_velocity_band_on_a_falling_frequency_axis_needs_the_rest_frequency():
    axis = SpectralAxis.from_centres([1401, 1400, 1399], u.MHz, "FREQ")
    band = Band.parse("4306.8:4306.9 km/s")
    with pytest.raises(AflakError, match="rest frequency"):
        band.channels(axis)
    assert band.channels(replace(axis, rest_frequency=1420.405752e6)) == range(1, 2)


@pytest.mark.parametrize("text", ["90:101", "100:", "7000:7010 Angstrom", "5990:6010 Angstrom"])
def test_a_band_even_partly_outside_is_an_error_that_gives_the_range(text):
    with pytest.raises(AflakError, match="channels 0:100, 6000 to 6099 Angstrom"):
        Band.parse(text).channels(AXIS)


@pytest.mark.parametrize(
    "text",
    ["", "10", "20:10", "5:5", "-1:4", "1.5:3", "1:2:3", "1:2 kg", "1,5:2,5 um", "1e999:2 m"],
)
def test_nonsense_is_refused(text):
    with pytest.raises(AflakError):
        Band.parse(text)


@given(st.text("0123456789:.e-+ mAnHz/()*^", max_size=14))
def test_any_text_is_refused_or_round_trips(text):
    with contextlib.suppress(AflakError):
        band = Band.parse(text)
        assert Band.parse(str(band)) == band


@given(
    st.integers(0, 99),
    st.integers(1, 100),
    st.sampled_from(["", "Angstrom", "um", "GHz"]),
    st.booleans(),
)
def test_a_dragged_band_holds_exactly_the_channels_chosen(start, length, unit, falling):
    axis = SpectralAxis.from_centres(
        np.geomspace(3621.6, 3700, 100)[:: -1 if falling else 1], u.Angstrom
    )
    channels = range(start, min(100, start + length))
    moved = Band(unit=unit).moved_to(channels, axis)
    assert Band.parse(str(moved)).channels(axis) == channels
