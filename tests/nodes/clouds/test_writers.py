"""What we write, as other programs read it."""

from dataclasses import replace

import numpy as np
import open3d
import pytest
from plyfile import PlyData

from aflakpy_nodes import clouds
from tests.support.agreement import assert_agree
from tests.support.files import file

RANDOM = np.random.default_rng(0)
NEAR = clouds.Cloud(
    RANDOM.normal(size=(50, 3)),
    np.tile([0.6, 0, 0.8], (50, 1)),
    RANDOM.integers(0, 256, (50, 3), np.uint8),
    np.arange(50) - 1,
)
UTM = (500_000, 4_649_776, 30)
FAR = {
    "a site": NEAR.xyz + UTM,
    "a country": NEAR.xyz * 2e5 + UTM,
    "a stray point at the origin": np.vstack([NEAR.xyz[1:] + UTM, [0, 0, 0]]),
    "degrees and metres": NEAR.xyz * (1e-3, 1e-3, 50) + (139.7, 35.6, 0),
    "a grain on a table": NEAR.xyz * 1e-5 + 1,
}


def written(folder, cloud, suffix):
    (path := folder / f"a{suffix}").write_bytes(cloud.formats()[suffix]())
    return path


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".xyz"])
@pytest.mark.parametrize("place", ["near", *FAR])
def test_both_of_open3d_s_readers_get_every_value(tmp_path, suffix, place):
    cloud = replace(NEAR, xyz=FAR.get(place, NEAR.xyz))
    path, rounding = (
        written(tmp_path, cloud, suffix),
        2**-24 if (place, suffix) == ("near", ".pcd") else 0,
    )
    legacy = open3d.io.read_point_cloud(path)
    assert_agree(legacy.points, cloud.xyz, rtol=rounding)
    assert_agree(clouds.read(file(path)).xyz, cloud.xyz, rtol=rounding)
    if suffix != ".xyz":
        assert_agree(legacy.normals, cloud.normals, rtol=1e-7)
        assert_agree(legacy.colors, cloud.colours / 255)
        tensor = open3d.t.io.read_point_cloud(path).point
        assert_agree(tensor.positions.numpy(), cloud.xyz, rtol=rounding)
        assert_agree(tensor.colors.numpy(), cloud.colours)
        assert_agree(tensor.label.numpy()[:, 0], cloud.labels)


@pytest.mark.parametrize("xyz", [NEAR.xyz, NEAR.xyz * (1, 1, 0) + 2.1, NEAR.xyz * 1000])
def test_an_ordinary_pcd_file_has_the_floats_that_pcl_wants(xyz):
    header = clouds.Cloud(xyz).formats()[".pcd"]()
    assert b"SIZE 4 4 4\nTYPE F F F\n" in header
    assert b"DATA binary\n" in header


@pytest.mark.parametrize("labels", [NEAR.labels, NEAR.labels + 2**32])
def test_plyfile_and_numpy_get_every_value(tmp_path, labels):
    cloud = replace(NEAR, xyz=FAR["a site"], labels=labels)
    expected = np.column_stack([cloud.xyz, cloud.normals.astype("f4"), cloud.colours, labels])
    vertices = PlyData.read(written(tmp_path, cloud, ".ply"), mmap=False)["vertex"]
    names = ["x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "label"]
    assert_agree(np.column_stack([vertices[name] for name in names]), expected)
    assert_agree(np.loadtxt(written(tmp_path, cloud, ".xyz")), cloud.xyz)
    assert_agree(clouds.read(file(written(tmp_path, cloud, ".pcd"))).labels, labels)
    with np.load(written(tmp_path, cloud, ".npz")) as arrays:
        for key, name in zip(arrays, ("xyz", "normals", "colours", "labels"), strict=True):
            assert_agree(arrays[key], getattr(cloud, name))


def test_binary_colours_are_declared_a_float_as_pcl_s_tools_need():
    header = NEAR.formats()[".pcd"]().partition(b"DATA")[0].decode()
    lines = {key: words for key, *words in map(str.split, header.splitlines())}
    assert lines["TYPE"][lines["FIELDS"].index("rgb")] == "F"
