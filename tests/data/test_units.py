import astropy.units as u
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError, parse_unit
from aflakpy.data.units import parse_quantity, unit_to_text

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


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("\N{MICRO SIGN}Jy", u.uJy),
        ("\N{GREEK SMALL LETTER MU}Jy/beam", u.uJy / u.beam),
        ("\N{MICRO SIGN}S/cm", u.uS / u.cm),
        ("\N{MICRO SIGN}m", u.um),
        ("deg C", u.deg_C),
        ("degrees Celsius", u.deg_C),
        ("°C/min", u.deg_C / u.min),
        ("°", u.deg),
    ],
)
def test_prefixes_and_degrees_are_read_as_people_type_them(text, unit):
    assert parse_unit(text) == unit


def test_what_astropy_lacks_is_not_taken_for_a_unit_that_looks_like_it():
    assert not parse_unit("\N{MICRO SIGN}M").is_equivalent(u.m)
    assert parse_unit("deg F") == parse_unit("°F") != u.deg * u.F


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ('5"', 5 * u.arcsec),
        ("2'", 2 * u.arcmin),
        ("\N{MINUS SIGN}5 km/s", -5 * u.km / u.s),
        ("3 1/s", 3 / u.s),
    ],
)
def test_a_quantity_may_be_typed_as_it_is_printed(text, quantity):
    assert parse_quantity(text) == quantity


@pytest.mark.parametrize("text", ["1,5 km/s", "1,000", "10^5 K", "3x10^5 m", "10**-3 Jy", "1/3 s"])
def test_the_rest_of_a_number_is_not_taken_for_its_unit(text):
    with pytest.raises(AflakError, match="not a number with a unit"):
        parse_quantity(text)
