import io
import struct

import numpy as np
import open3d
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plyfile import PlyData, PlyElement

from aflakpy import AflakError, AflakWarning
from aflakpy_nodes import clouds
from tests.support.agreement import assert_agree
from tests.support.files import file

XYZ = ["float x", "float y", "float z"]


def ply(properties, *rows, count=None):
    lines = ["ply", "format ascii 1.0", f"element vertex {len(rows) if count is None else count}"]
    return "\n".join([*lines, *(f"property {p}" for p in properties), "end_header", *rows, ""])


def read(folder, content, suffix=".ply"):
    return clouds.read(file(folder / f"a{suffix}", content))


@st.composite
def meshes(draw):
    """A file as plyfile writes it, and its vertices."""
    random, count = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(1, 6))
    precision = draw(st.sampled_from(["f4", "f8", "i2", "i4"]))
    fields = [(name, precision) for name in "xyz"] + [(c, "u1") for c in ("red", "green", "blue")]
    fields += [(f"list{n}", "O") for n in range(draw(st.integers(0, 2)))]
    vertices = np.empty(count, draw(st.permutations(fields)))
    least = draw(st.sampled_from([0, 3]))
    for name, kind in fields:
        for row in range(count):
            is_list = kind == "O"
            vertices[name][row] = (
                np.arange(random.integers(least, 4)) if is_list else random.uniform(0, 255)
            )
    faces = np.array([(np.arange(3),), (np.arange(4),)], [("vertex_indices", "O")])
    lengths = {"list0": draw(st.sampled_from(["u1", "i4"]))}
    elements = [
        PlyElement.describe(vertices, "vertex", lengths),
        PlyElement.describe(faces, "face"),
    ]
    elements = draw(st.sampled_from([elements, elements[::-1], elements[:1]]))
    is_text, order = draw(st.booleans()), draw(st.sampled_from("<>"))
    if not is_text and any(kind == "O" for _, kind in fields):
        order = "<"  # plyfile does not swap the bytes of scalars beside lists
    PlyData(elements, is_text, order, comments=["by end_header"]).write(stream := io.BytesIO())
    return stream.getvalue(), vertices


@pytest.mark.filterwarnings("ignore:a.ply also has list")
@given(meshes())
def test_any_layout_that_plyfile_writes(tmp_path_factory, mesh):
    content, vertices = mesh
    cloud = read(tmp_path_factory.getbasetemp(), content)
    assert_agree(cloud.xyz.T, [vertices[name] for name in "xyz"], rtol=1e-15)
    assert_agree(cloud.colours.T, [vertices[name] for name in ("red", "green", "blue")])


def test_big_endian_lists_of_uneven_length(tmp_path):
    header = ply(["list short int views", *XYZ], count=2).replace("ascii", "binary_big_endian")
    body = struct.pack(">hi3f", 1, 7, 1, 2, 3) + struct.pack(">h3f", 0, 4, 5, 6)
    with pytest.warns(AflakWarning, match="also has views"):
        assert read(tmp_path, header.encode() + body).xyz.tolist() == [[1, 2, 3], [4, 5, 6]]


def pcd(fields, types, *rows, more=""):
    header = f"VERSION .7\nFIELDS {fields}\nSIZE{' 4' * len(types)}\nTYPE {' '.join(types)}\n{more}"
    return "\n".join([f"{header}POINTS {len(rows)}", "DATA ascii", *rows])


PCDS = st.sampled_from(
    [
        pcd("x y z rgb", "FFFU", "1 2 3 66051", "4 5 6 7").encode(),
        clouds.Cloud(np.eye(3), np.eye(3), labels=np.arange(3)).formats()[".pcd"](),
        b"FIELDS x y z\nPOINTS 1\nDATA binary_compressed\n"
        + struct.pack("<IIB3f", 13, 12, 11, 1, 2, 3),
    ]
)


@pytest.mark.filterwarnings("ignore::aflakpy.AflakWarning")
@given(meshes().map(lambda mesh: mesh[0]) | PCDS, st.data())
def test_damage_gives_a_cloud_or_a_message_of_ours(tmp_path_factory, whole, data):
    content = bytearray(whole[: data.draw(st.just(len(whole)) | st.integers(1, len(whole)))])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
        st.sampled_from(b"09 \nx-\xff")
    )
    cause, suffix = None, ".ply" if whole.startswith(b"ply") else ".pcd"
    try:
        assert np.isfinite(read(tmp_path_factory.getbasetemp(), bytes(content), suffix).xyz).all()
    except AflakError as error:
        cause = error.__cause__
    assert isinstance(cause, AflakError | None)


@pytest.mark.parametrize(
    ("kind", "names", "row"),
    [
        ("float", "red green blue", "0.2 0.4 1"),
        ("double", "r g b", "51 102 255"),
        ("ushort", "Red Green Blue", "13107 26214 65535"),
        ("ushort", "red green blue", "51 102 255"),
        ("uint8", "diffuse_red diffuse_green diffuse_blue", "51.0 102.0 255.0"),
        ("char", "red green blue", "51 102 -1"),
        ("uchar", "blue green red alpha", "255 102 51 255"),
        ("uint", "rgba", str(0xFF3366FF)),
    ],
)
def test_the_ways_to_give_a_colour(tmp_path, kind, names, row):
    content = ply([*XYZ, *(f"{kind} {name}" for name in names.split())], f"1 2 3 {row}")
    assert read(tmp_path, content).colours.tolist() == [[51, 102, 255]]


def test_text_keeps_its_digits_though_it_says_float(tmp_path):
    point = [[500000.123, 4649776.224, 3]]
    assert read(tmp_path, ply(XYZ, "500000.123 4649776.224 3")).xyz.tolist() == point
    assert (
        read(tmp_path, pcd("x y z", "FFF", "500000.123 4649776.224 3"), ".pcd").xyz.tolist()
        == point
    )


@pytest.mark.parametrize("module", [open3d, open3d.t], ids=["legacy", "tensor"])
@pytest.mark.parametrize("options", [{}, {"write_ascii": True}, {"compressed": True}])
@pytest.mark.parametrize("suffix", [".ply", ".pcd"])
def test_every_form_that_open3d_writes(tmp_path, module, options, suffix):
    random = np.random.default_rng(0)
    xyz, colours = random.normal(size=(40, 3)), random.integers(0, 256, (40, 3))
    normals = xyz / np.linalg.norm(xyz, axis=1, keepdims=True)
    peer = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz))
    peer.normals, peer.colors = map(open3d.utility.Vector3dVector, (normals, colours / 255))
    peer = peer if module is open3d else open3d.t.geometry.PointCloud.from_legacy(peer)
    module.io.write_point_cloud(path := tmp_path / f"a{suffix}", peer, **options)
    cloud = clouds.read(file(path))
    assert_agree(np.hstack([cloud.xyz, cloud.normals]), np.hstack([xyz, normals]), atol=1e-5)
    assert_agree(cloud.colours, colours)


@pytest.mark.parametrize(
    "content",
    [
        "# .PCD v.5\nCOLUMNS x y z\nWIDTH 1\nHEIGHT 2\nDATA ascii\n1 2 3\nnan nan nan",
        pcd("x y z", "FFF", "1.#QNAN -nan(ind) 1.#INF", "1 2 3").replace("\n", "\r\n"),
        pcd("x _ y z", "FUFF", "1 2 3", more="COUNT 1 4 1 1\n"),
        b"FIELDS x y _ z _\nSIZE 8 2 1 4 1\nTYPE F I U F U\n"
        b"COUNT 1 1 3 1 2\nPOINTS 1\nDATA binary\n" + struct.pack("<dh3xf2x4000x", 1, 2, 3),
    ],
    ids=["old", "windows", "padded text", "padded binary"],
)
def test_other_forms_of_pcd(tmp_path, content):
    assert read(tmp_path, content, ".pcd").xyz.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("text", [repr(struct.unpack("f", b"\3\2\1\0")[0]), str(0xFF010203)])
def test_a_colour_in_a_float_is_its_bits_or_the_integer_printed(tmp_path, text):
    assert read(tmp_path, pcd("x y z rgb", "FFFF", f"0 0 0 {text}"), ".pcd").colours.tolist() == [
        [1, 2, 3]
    ]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (ply([*XYZ, "float intensity"], "1 2 3 4"), "also has intensity"),
        (ply(XYZ, "1 2 3", "4 5 6", count=1), "2 rows, but only the 1"),
        (ply([*XYZ, "float label"], "1 2 3 0.5"), "not whole"),
        (pcd("x y z nx ny nz", "F" * 6, "1 2 3 0 0 1", "1 2 3 nan 0 0"), "no normal at 1"),
        (pcd("x y z", "FFF", "1 2 3", more="VIEWPOINT 5 0 0 1 0 0 0\n"), "VIEWPOINT"),
        (pcd("x y z fpfh", "FFFF", "1 2 3 4 5", more="COUNT 1 1 1 2\n"), "also has fpfh"),
    ],
    ids=range(6),
)
def test_what_is_left_out_is_mentioned(tmp_path, content, note):
    with pytest.warns(AflakWarning, match=note):
        cloud = read(tmp_path, content, ".ply" if content.startswith("ply") else ".pcd")
    assert cloud.xyz[0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ply(XYZ, "1 2 3", "4,5 5 6"), "line 9 has '4,5'"),
        (ply(XYZ, "1 2 3 4"), "line 8 has 4 numbers, where the header describes 3"),
        (ply([*XYZ, "list uchar int n"], "1 2 3 2 0"), "line 9 has 5 numbers"),
        (ply([*XYZ, "float x"], "1 2 3 4"), '"x" twice'),
        (ply(["real x"], "1"), 'the type "real"'),
        (ply(["float u", "float v"], "1 2"), "no x, y and z, only u, v"),
    ],
    ids=range(6),
)
def test_a_bad_file_names_its_line_or_its_fault(tmp_path, content, cause):
    with pytest.raises(AflakError, match=cause):
        read(tmp_path, content)


def test_arrays_of_another_length_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", xyz=np.eye(3), colors=np.ones((2, 3)))
    with pytest.raises(AflakError, match='"colors" is of 2 points'):
        clouds.read(file(tmp_path / "a.npz"))


def test_a_column_that_starts_with_a_whole_number_keeps_later_fractions(tmp_path):
    cloud = read(tmp_path, ply(XYZ, "0 1 2", "0.5 -1 1e-3"))
    assert cloud.xyz.tolist() == [[0, 1, 2], [0.5, -1, 0.001]]


def binary_ply(body, following):
    header = ply(XYZ, count=2).replace("ascii", "binary_little_endian")
    return header.replace("end_header", f"{following}\nend_header").encode() + body


@pytest.mark.parametrize(("faces", "stored"), [(0, 0), (2, 2), (2, 1), (2, 0)])
def test_whole_vertices_are_read_whatever_is_left_of_the_faces(tmp_path, faces, stored):
    body = struct.pack("<6f", *range(6)) + struct.pack("<B3i", 3, 0, 1, 0) * stored
    content = binary_ply(body, f"element face {faces}\nproperty list uchar int vertex_indices")
    assert read(tmp_path, content).xyz.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_rows_wider_than_their_header_are_found_before_pcl_s_camera(tmp_path):
    body = struct.pack("<3fB3fBf", 1, 2, 3, 0, 4, 5, 6, 0, 1)
    with pytest.raises(AflakError, match="a byte more than its header"):
        read(tmp_path, binary_ply(body, "element camera 1\nproperty float focal"))
