import gzip

import pytest

from aflakpy import AflakError
from aflakpy.runtime.context import Context
from aflakpy_nodes import clouds
from tests.support.files import file

POINTS = [[1.5, 2, 3], [4, 5, 6], [7, 8, 9]]


@pytest.mark.parametrize(
    ("content", "is_assumed"),
    [
        ("id,X (m),Y (m),Z (m)\n1,1.5,2,3\n2,4,5,6\n3,7,8,9\n", False),
        ("z;x [m];y [m]\n3;1,5;2\n6;4;5\n9;7;8\n", False),
        ("x [m],y [m],z [cm]\n1.5,2,300\n4,5,600\n7,8,900\n", False),
        ("# z y x\n3 2 1.5\n6 5 4\n9 8 7\n", False),
        ("Point,Northing,Easting,Elevation\nA,2,1.5,3\nB,5,4,6\nC,8,7,9\n", False),
        ("t,pos_x,pos_y,pos_z\n0,1.5,2,3\n0,4,5,6\n0,7,8,9\n", False),
        ("3\n1.5 2 3 0\n4 5 6 0\n7 8 9 0\n", False),
        (gzip.compress(b"1.5 2 3\n4 5 6\n7 8 9\n"), False),
        ("1 1.5 2 3\n2 4 5 6\n3 7 8 9\n", True),
        ("P1 1.5 2 3\nP2 4 5 6\nP3 7 8 9\n", True),
        ("id,u,v,w\n9,1.5,2,3\n2,4,5,6\n5,7,8,9\n", True),
    ],
)
def test_the_coordinates_are_found_among_the_columns(tmp_path, content, is_assumed):
    with (context := Context()).active():
        assert clouds.read(file(tmp_path / "a.xyz", content)).xyz.tolist() == POINTS
    assert bool(context.warnings) == is_assumed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,x,y,t\n1,2,3,4\n", "no column z"),
        ("3\n1 2 3\n4 5 6\n", "promises 3"),
        ("x (m),x (ft),y,z\n1,2,3,4\n", "both"),
    ],
)
def test_a_table_that_does_not_say_where_its_points_are_is_refused(tmp_path, text, cause):
    with pytest.raises(AflakError, match=cause):
        clouds.read(file(tmp_path / "a.csv", text))
