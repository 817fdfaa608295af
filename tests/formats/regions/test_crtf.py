import numpy as np
import pytest
import regions

from aflakpy import AflakError, AflakWarning, Region, open_regions
from tests.support.agreement import assert_agree
from tests.support.files import file
from tests.support.outside import shared
from tests.support.skies import cards, image


@pytest.fixture
def weights(tmp_path):
    data = image(tmp_path / "a.fits", cards(CRPIX1=41.0))
    return lambda text: open_regions(file(tmp_path / "a.crtf", f"#CRTFv0\n{text}").path).weights(
        data
    )


# The angles and the box of pixels are those of the masks that CASA 6.7 makes.
@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("circle[[10:00:00.0, +060.00.00.0], 9arcsec] coord=ICRS", "circle(40, 35, 9)"),
        ("circle [[10h00m00s, 60d00m00s], 9pix]", "circle(40, 35, 9)"),
        ("circle[[30pix, 20pix], 0.1arcmin], label='a [b], coord=c'", "circle(30, 20, 6)"),
        ("annulus[[2.617993878rad, 60deg], [3arcsec, 9arcsec]]", "annulus(40, 35, 3, 9)"),
        ("ellipse[[150deg, 60deg], [30arcsec, 10arcsec], 20deg]", "ellipse(40, 35, 30, 10, 110)"),
        ("ellipse[[40pix, 35pix], [10pix, 30pix], 20deg]", "ellipse(40, 35, 30, 10, 20)"),
        ("rotbox[[150deg, 60deg], [60arcsec, 20arcsec], 20deg]", "box(40, 35, 60, 20, 20)"),
        ("centerbox[[40pix, 35pix], [20pix, 6pix]]", "box(40, 35, 20, 6, 0)"),
        ("box[[10pix, 20pix], [30pix, 25pix]]", "box(20, 22.5, 21, 6, 0)"),
        ("box[[10.3pix, 20.3pix], [30.3pix, 25.7pix]]", "box(20.5, 23, 20, 5, 0)"),
        ("box[[149.995deg, 59.999deg], [150.005deg, 60.001deg]]", "box(40, 35, 18, 7.2, 0)"),
        ("symbol[[150deg, 60deg], .]", "point(40, 35)"),
        (
            "circle[[40pix,35pix],20pix]\n-circle[[40pix,35pix],10pix]\ncircle[[40pix,35pix],5pix]",
            "annulus(40, 35, 10, 20); circle(40, 35, 5)",
        ),
    ],
)
def test_shapes_lie_where_casa_puts_them(weights, text, same):
    assert_agree(weights(text), Region.parse(same).weights((70, 80)), atol=1e-3)


def test_a_file_of_carta_s_has_the_corners_that_the_regions_package_finds():
    path = shared("data/casa/CRTF_CARTA.crtf")
    for shape, peer in zip(open_regions(path).shapes, regions.Regions.read(path), strict=True):
        assert shape.frame == "icrs"
        assert_agree(shape.vertices, np.transpose([peer.vertices.ra.deg, peer.vertices.dec.deg]))


def test_a_global_frame_holds_until_a_shape_names_another(tmp_path):
    text = (
        "global coord=GALACTIC\ncircle[[1deg, 2deg], 1deg]\ncircle[[1deg, 2deg], 1deg], coord=B1950"
    )
    shapes = open_regions(file(tmp_path / "a.txt", text).path).shapes
    assert [shape.frame for shape in shapes] == ["galactic", "fk4"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ann circle[[9pix, 9pix], 9pix]\ntext[[1pix, 1pix], 'a']", "1 annotation, 1 text"),
        ("circle[[40pix, 35pix], 1pix], range=[1GHz, 2GHz]", "spectral ranges"),
        ("circle[[10:00:00, 60:00:00], 1pix]", "CASA would read hours"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(weights, text, said):
    with pytest.warns(AflakWarning, match=said):
        assert weights(f"circle[[40pix, 35pix], 2pix]\n{text}").sum() == pytest.approx(4 * np.pi)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("circle[[1, 2], 3]", "Line 2: Each number needs a unit"),
        ("circle[[1deg, 2deg], 3deg] coord=AZEL", "AZEL"),
        ("ellipse[[1deg, 2deg], 3deg]", "Write ellipse"),
        ("circle[[1deg, 2deg], 3de", "not a shape"),
    ],
)
def test_a_fault_is_named(weights, text, cause):
    with pytest.raises(AflakError, match=cause):
        weights(text)
