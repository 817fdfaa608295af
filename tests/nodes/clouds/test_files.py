from dataclasses import replace

import numpy as np
import open3d
import pytest

from aflakpy import AflakError, InputFile
from aflakpy_nodes import clouds
from tests.support import commands
from tests.support.agreement import assert_agree
from tests.support.outside import shared

RANDOM = np.random.default_rng(0)
CLOUD = clouds.Cloud(
    RANDOM.normal(5e6, 1, (50, 3)),
    np.tile([0.6, 0, 0.8], (50, 1)),
    RANDOM.integers(0, 256, (50, 3), np.uint8),
    np.arange(50) - 1,
)


def read(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return clouds.read(InputFile(str(path)))


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".xyz", ".npz"])
def test_what_is_written_is_read_back_by_us_and_by_open3d(tmp_path, suffix):
    back = read(path := tmp_path / f"nuage é{suffix}", CLOUD.formats()[suffix]())
    assert_agree(back.xyz, CLOUD.xyz)
    for name in ("normals", "colours", "labels") if suffix != ".xyz" else ():
        assert_agree(getattr(back, name), getattr(CLOUD, name), rtol=1e-6)
    if suffix in (".ply", ".pcd"):
        assert_agree(open3d.t.io.read_point_cloud(path).point.positions.numpy(), CLOUD.xyz)


@pytest.mark.parametrize("name", ["planes/room_scan1.pcd", "registration/bunny/bun000.ply"])
def test_real_files_read_as_open3d_reads_them_and_not_at_all_when_cut_short(name, tmp_path):
    path = shared(f"data/{name}")
    assert_agree(read(path).xyz, open3d.io.read_point_cloud(path).points, rtol=1e-6)
    with pytest.raises(AflakError, match="truncated"):
        read(tmp_path / path.name, path.read_bytes()[:300_000])


@pytest.mark.parametrize("suffix", [".ply", ".pcd"])
def test_open3d_s_text_files_keep_their_colours(tmp_path, suffix):
    peer = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(CLOUD.normals))
    peer.colors = open3d.utility.Vector3dVector(CLOUD.colours / 255)
    open3d.io.write_point_cloud(path := tmp_path / f"a{suffix}", peer, write_ascii=True)
    assert_agree(read(path, path.read_bytes().replace(b"\n", b"\r\n")).colours, CLOUD.colours)


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3\nnan 0 0\n4 5 6\n",
        "\ufeffZ;Y;X\r\n3;2;1,5\r\n\r\n6;5;4\r\n",
        "//X,Y,Z\n1.5,2,3\n4,5,6",
    ],
)
def test_tables_of_points(tmp_path, text):
    assert read(tmp_path / "a.xyz", text.encode()).xyz.tolist() == [[1.5, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xyz", b"nan nan nan", "no valid points"),
        ("a.xyz", b"", "three columns"),
        ("a.ply", b"", "header is missing"),
        (
            "a.ply",
            b"ply\nformat ascii 1.0\nelement vertex 9999999999\nproperty float x\nend_header\n",
            "truncated",
        ),
        ("a.npz", b"PK\x03\x04 and no more", "a.npz"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, cause):
    with pytest.raises(AflakError, match=cause):
        read(tmp_path / name, content)


def test_a_cloud_is_exported_in_its_format_and_reproduced(tmp_path):
    assert next(iter(clouds.save_as(CLOUD, format="pcd").formats())) == ".pcd"
    (tmp_path / "in.ply").write_bytes(clouds.simulate_room(width=160).cloud.formats()[".ply"]())
    assert (
        commands.aflakpy("run", "plane_detection", "-f", tmp_path / "in.ply", "-o", tmp_path).status
        == 0
    )
    assert read(tmp_path / "segmented.ply").labels.max() >= 4
    assert commands.aflakpy("reproduce", tmp_path / "segmented.ply").status == 0


def test_everyday_nodes_on_a_lattice():
    lattice = clouds.Cloud(np.repeat(np.indices((20, 20, 1)).reshape(3, -1).T * 0.5, 2, axis=0))
    assert clouds.resolution(lattice) == 0.5
    assert clouds.downsample(lattice, voxel=1).xyz[0].tolist() == [0.25, 0.25, 0]
    turned = clouds.transform(clouds.normals(lattice), scale=2, about_x=90, z=1)
    np.testing.assert_allclose(turned.xyz[-1], (19, 0, 20), atol=1e-12)
    np.testing.assert_allclose(np.abs(turned.normals[:, 1]), 1)
    both = clouds.merge(replace(lattice, normals=None), turned)
    assert (np.bincount(both.labels).tolist(), both.normals) == ([800, 800], None)
