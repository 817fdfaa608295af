import astropy.units as u
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import parse_unit
from aflakpy.data.units import unit_to_text

FLUX = u.erg / u.s / u.cm**2 / u.Angstrom


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("1E-17 erg/s/cm^2/Ang/spaxel", 1e-17 * FLUX / u.pix),
        ("erg/cm2/s/A", FLUX),
        ("10**(-16) erg /s /cm**2 /angstrom /pixel", 1e-16 * FLUX / u.pix),
        ("10**(-20)*erg/s/cm**2/Angstrom", 1e-20 * FLUX),
        ("FLAM16", 1e-16 * FLUX),
        ("JY/BEAM", u.Jy / u.beam),
        ("Jy/beam.km/s", u.Jy / u.beam * u.km / u.s),
        ("MJy/sr", u.MJy / u.sr),
        ("mJy", u.mJy),
        ("HZ", u.Hz),
        ("KM/S", u.km / u.s),
        ("m s-1", u.m / u.s),
        ("K(Tmb)", u.K),
        ("Angstroms", u.Angstrom),
        ("", u.one),
    ],
)
def test_survey_spellings_are_understood_and_written_back(text, unit):
    assert parse_unit(text) == u.Unit(unit)
    assert parse_unit(unit_to_text(parse_unit(text))) == u.Unit(unit)


def test_an_unknown_unit_is_kept_by_name_and_takes_part_in_arithmetic():
    assert str(parse_unit("widgets/s") * u.s) == "widgets"
    assert str(parse_unit("per cent (approx")) == "per cent (approx"


@given(st.text("mKJys/*^()-.12e ", max_size=12))
def test_no_text_makes_the_parser_fail(text):
    assert isinstance(unit_to_text(parse_unit(text)), str)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("JY/B", u.Jy / u.beam),
        ("JY/B*M/S", u.Jy / u.beam * u.m / u.s),
        ("JY/B*HZ", u.Jy / u.beam * u.Hz),
        ("Jy/beam.Hz", u.Jy / u.beam * u.Hz),
        ("MJy/sr um", u.MJy / u.sr * u.um),
    ],
)
def test_radio_packages_abbreviate_the_beam_and_multiply_after_a_slash(text, unit):
    assert parse_unit(text) == unit
