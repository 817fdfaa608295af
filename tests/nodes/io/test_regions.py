import numpy as np
import pytest

from aflakpy import AflakError
from aflakpy.formats.fits import open_fits
from aflakpy_nodes import io as nodes
from tests.support.cubes import write_cube
from tests.support.files import file


def test_ds9_regions_in_pixels_and_on_the_sky(tmp_path):
    cube = open_fits(write_cube(tmp_path / "cube.fits", np.zeros((2, 9, 9))))
    text = """# Region file format: DS9 version 4.1
global color=green dashlist=8 3 width=1 font="helvetica 10 normal roman" include=1 source=1
physical
box(3,4,2,6,30)
# text(1,1) text={a label}
image
ellipse(3,4,5,2,10) # color=red
polygon(1,1,4,1,4,5)
icrs
circle(02:00:00,+60:00:00,0.72")
"""
    shapes = nodes.read_regions(file(tmp_path / "a.reg", text), cube).shapes
    assert [shape.kind for shape in shapes] == ["box", "ellipse", "polygon", "circle"]
    expected = (2, 3, 2, 6, 30), (2, 3, 5, 2, 10), (0, 0, 3, 0, 3, 4), (1, 2, 2)
    for shape, numbers in zip(shapes, expected, strict=True):
        assert shape.numbers == pytest.approx(numbers, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image\ncircle(3,3,2)\n-circle(3,3,1)", "excludes"),
        ("image\ncircle(3,3,2)\npanda(3,3,0,360,4,1,2,1)", "panda"),
        ('fk5\ncircle(10,10,2")', "on the sky"),
        ("circle(3,3,2)", "frame"),
    ],
)
def test_regions_that_would_give_a_wrong_area_are_refused(tmp_path, text, cause):
    with pytest.raises(AflakError, match=cause):
        nodes.read_regions(file(tmp_path / "a.reg", text))
