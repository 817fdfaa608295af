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
        (gzip.compress(b"1.5 2 3\n4 5 6\n7 8 9\n", mtime=0), False),
        ("1 1.5 2 3\n2 4 5 6\n3 7 8 9\n", True),
        ("P1 1.5 2 3\nP2 4 5 6\nP3 7 8 9\n", True),
        ("id,u,v,w\n9,1.5,2,3\n2,4,5,6\n5,7,8,9\n", True),
    ],
)
def test_the_coordinates_are_found_among_the_columns(tmp_path, content, is_assumed):
    with (context := Context()).active():
        assert clouds.read(file(tmp_path / "a.xyz", content)).xyz.tolist() == POINTS
    assert any("are taken for" in warning for warning in context.warnings) == is_assumed


def test_columns_that_a_cloud_does_not_keep_are_named(tmp_path):
    with pytest.warns(UserWarning, match="also has id, intensity, which"):
        clouds.read(file(tmp_path / "a.csv", "id,x,y,z,intensity\n1,1.5,2,3,9\n"))


@pytest.mark.parametrize(
    ("content", "setting", "value"),
    [
        ("x\ty\tz\n1,500\t2\t3\n", "decimal", "comma"),
        ("1\n1,500\t2\t3\n", "decimal", "comma"),
        ("x (µm),y,z\n1.5,2,3\n".encode("cp1252"), "encoding", "cp1252"),
    ],
)
def test_the_setting_that_a_refusal_names_mends_it(tmp_path, content, setting, value):
    with pytest.raises(AflakError, match=f'"{setting}"'):
        clouds.read(cloud := file(tmp_path / "a.xyz", content))
    assert clouds.read(cloud, **{setting: value}).xyz.tolist() == POINTS[:1]


def test_a_warning_names_no_setting_that_the_node_lacks(tmp_path):
    with pytest.warns(UserWarning, match="for a title, and not for headings.$"):
        clouds.read(file(tmp_path / "a.xyz", "Scan\n1.5 2 3\n4 5 6\n"))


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
