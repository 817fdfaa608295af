import contextlib

import pytest
from astropy.coordinates import Angle
from hypothesis import example, given
from hypothesis import strategies as st

from aflakpy import AflakError, Region, Shape
from aflakpy.data.regions.quantities import measure
from aflakpy.data.regions.syntax import parse_ds9
from aflakpy.formats.regions.crtf import parse_crtf
from aflakpy.formats.regions.ds9 import ds9_text
from aflakpy.types.codec import decode, encode
from tests.support.regions import REGIONS

CIRCLE = Shape("circle", (150.5, -0.25, 90), "icrs")


@pytest.mark.parametrize(
    "text",
    [
        'icrs; circle(150.5, -0.25, 90")',
        "ICRS circle 150.5 -.25 0.025",
        "circle(10:02:00, -00:15:00, 1.5')",
        "circle(10h02m00s, -0d15m, 90 arcsec)",
        "circle(150.5deg, \u22120\u00b015\u203200\u2033, 1.5\u2032)",
        "circle(10 02 00.0 -00 15 00, 90 arcseconds)",
        "circle(10h 02m 00s, -0\u00b0 15' 00\", 1.5 arcmins)",
        "icrs\ncircle(150.5d,-0.25d,90000mas) # color=red text={a; b}",
    ],
)
def test_a_circle_on_the_sky_is_typed_in_many_ways(text):
    [shape] = Region.parse(text).shapes
    assert (shape.kind, shape.frame) == ("circle", "icrs")
    assert shape.numbers == pytest.approx(CIRCLE.numbers)


def test_colons_are_hours_only_in_right_ascension():
    assert Region.parse("galactic; point(10:30:00, 2:30:00)").shapes[0].numbers == (10.5, 2.5)


def test_corners_copied_from_a_catalogue_keep_their_minutes_and_seconds():
    [shape] = Region.parse("polygon(10 00 00 +02 30 00, 10 02 00, 02 30 00, 151, 3)").shapes
    assert (shape.frame, shape.numbers) == ("icrs", (150, 2.5, 150.5, 2.5, 151, 3))
    assert Region.parse("polygon(10 20 30 -15 10 20)").shapes[0].frame == "pixel"


@pytest.mark.parametrize(
    ("text", "area"),
    [
        ("+box(9, 9, 4, 4)", 16),
        ("+box(9, 9, 4, 4); -box(9, 9, 2, 2); +box(9, 9, 1, 1)", 13),
        ("all; -box(9, 9, 4, 4)", 384),
    ],
)
def test_a_region_starts_from_the_whole_field_only_if_it_is_meant_to(text, area):
    assert Region.parse(text).weights((20, 20)).sum() == pytest.approx(area)


def test_ds9_s_frames_count_from_one_even_when_typed():
    typed = Region.parse("circle(9.1, 4, 2); image; circle(10.1, 5, 2)").shapes
    assert typed[0] == typed[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('circle(150, 2, 3")', "degrees or in pixels"),
        ('icrs; circle(2, 150, 3")', "past the pole"),
        ('icrs; circle(10:75:00, 2, 3")', "60 minutes"),
        ("icrs; circle(150, 2, 3 furlongs)", "furlongs"),
        ('icrs; circle(150:06:00, 2, 3")', "more than 24"),
        ("circle(10:00:02, +02:12:30, 4)", "pixels, degrees or arcseconds"),
        ("circle(9, 9, 3); annulus(9, 9, 5, 8) # background", "region of their own"),
        ("stars.reg", "Read regions"),
        ("circle[[5pix, 8pix], 3pix]", "not a region"),
        ("icrs", "not a region"),
        ("text(1, 2)", "not a region"),
        ("circle(1, 2, 3", "not a region"),
        ("icrs; pixels(1, 2)", "Single pixels"),
    ],
)
def test_what_is_unclear_is_refused_by_name(text, cause):
    with pytest.raises(AflakError, match=cause):
        Region.parse(text)


@given(st.sampled_from("+-"), st.integers(0, 89), st.integers(0, 59), st.integers(0, 59_999))
def test_sexagesimal_is_read_as_astropy_reads_it(sign, degrees, minutes, milliseconds):
    parts = f"{sign}{degrees:02}", f"{minutes:02}", f"{milliseconds / 1000:06.3f}"
    expected = Angle(":".join(parts), "deg").deg
    for text in ":".join(parts), ".".join(parts), "{}d{}m{}s".format(*parts):
        assert measure(text).degrees == pytest.approx(expected, abs=1e-12)


@given(REGIONS)
@example(Region.parse('pixel; point(1, 2); circle(1, 2, 3")'))
def test_any_region_comes_back_from_its_text_and_from_a_saved_value(region):
    assert Region.parse(str(region)) == region == decode(encode(region))


WORDS = """circle box annulus panda epanda polygon poly rotbox ellipse text field global fk5 image
physical ann coord= n= range= background ( ) [ ] [[ ]] { } , ; # - + | " ' = : 1 -2.5 1e999 nan 0
10:20:30 3deg 4pix 5" (1,2,3) (1,2,3,4,5,6,7,8) [[1pix,2pix],[3deg,1e999deg]]"""


@given(st.lists(st.sampled_from([*WORDS.split(), " ", "\n"]), max_size=12).map("".join))
def test_any_text_is_read_or_refused_with_our_own_error(text):
    for parse in Region.parse, parse_ds9, parse_crtf:
        with contextlib.suppress(AflakError):
            parse(text)


@given(REGIONS, st.data())
def test_a_damaged_file_is_read_or_refused_with_our_own_error(region, data):
    text = ds9_text(region)
    at, word = data.draw(st.integers(38, len(text))), data.draw(st.sampled_from(WORDS.split()))
    with contextlib.suppress(AflakError):
        parse_ds9(text[:at] + word + text[at + data.draw(st.integers(0, 3)) :])
