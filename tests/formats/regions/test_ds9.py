import json

import astropy.units as u
import numpy as np
import pytest
import regions
from hypothesis import given

import aflakpy
from aflakpy import Region
from aflakpy.data.regions.syntax import parse_ds9
from aflakpy.formats.regions.ds9 import ds9_text
from aflakpy.packs.registry import installed
from aflakpy.run.export.folder import export
from tests.support.agreement import assert_agree
from tests.support.regions import REGIONS
from tests.support.skies import cards, image
from tests.support.toys import Builder

CONVERTED = "ecliptic", "supergalactic"


def peer(text):
    return regions.Regions.parse(ds9_text(Region.parse(text)), format="ds9")


def test_the_regions_package_reads_our_shapes_in_pixels():
    text = (
        "circle(9.1, 8, 4); annulus(30, 8, 2, 5); ellipse(10, 22, 6, 2, 30); "
        "box(30, 22, 8, 3, 70); polygon(18, 2, 23, 3, 20, 9); pixels(20, 15, 21, 15, 20, 16); "
        "ellipse(20, 33, 2, 1, 6, 3, 10)"
    )
    y, x = (np.indices((400, 400)) + 0.5) / 10 - 0.5
    inside = np.any([shape.contains(regions.PixCoord(x, y)) for shape in peer(text)], axis=0)
    expected = inside.reshape(40, 10, 40, 10).mean(axis=(1, 3))
    assert_agree(Region.parse(text).weights((40, 40)), expected, atol=0.06)


def test_the_regions_package_reads_our_shapes_on_the_sky():
    oval, hole, line = peer(
        'galactic; ellipse(10.5, -2.25, 30", 0.2\', 25); fk5; -circle(10:00:00, 2, 1e-5"); '
        "icrs; line(1, 2, 3, 4)"
    )
    assert (oval.center.l.deg, oval.center.b.deg, oval.angle) == (10.5, -2.25, 25 * u.deg)
    assert (oval.width, oval.height) == (60 * u.arcsec, 24 * u.arcsec)
    assert (hole.center.name, hole.center.ra.deg, hole.radius) == ("fk5", 150, 1e-5 * u.arcsec)
    assert [bool(each.meta["include"]) for each in (oval, hole, line)] == [True, False, True]
    assert (line.end.name, line.end.dec.deg) == ("icrs", 4)


@given(REGIONS)
def test_any_region_comes_back_from_its_file(region):
    for shape, found in zip(region.shapes, parse_ds9(ds9_text(region)).sources, strict=True):
        assert found == shape or (shape.frame in CONVERTED and found.frame == "icrs")


@pytest.mark.parametrize("frame", CONVERTED)
def test_a_frame_that_ds9_would_mistake_is_written_as_icrs(tmp_path, frame):
    data = image(tmp_path / "a.fits", cards())
    region = Region.parse(
        "box(20, 20, 20, 6, 30); sector(50, 40, 3, 12, 0, 70); line(5, 60, 70, 60)"
    )
    text = ds9_text(region.to_sky(data, frame))
    assert frame not in text
    assert_agree(Region.parse(text).weights(data), region.weights(data), atol=1e-4)


def test_a_run_writes_a_region_for_ds9_beside_its_text(tmp_path):
    text = 'icrs; circle(150, 2, 3")'
    graph = Builder(registry=installed()).value("r", text, "Region").output("aperture", "r").graph
    export(aflakpy.Analysis(graph, installed()).run(), tmp_path, png=True, overwrite=False)
    [circle] = regions.Regions.read(tmp_path / "aperture.reg")
    assert (circle.center.ra.deg, circle.radius) == (150, 3 * u.arcsec)
    assert json.loads((tmp_path / "values.json").read_text()) == {"aperture": text}
